"""Where a recording's calls lie in time and frequency, when nobody has marked that."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from raven_katydid.audio.front_end import FrontEnd, power
from raven_katydid.audio.recording import Samples
from raven_katydid.spans import Spans, streaks

FRAMES_PER_STEP = 8
"""Spectrogram frames averaged into one step: 20 ms, which steadies noise and still shows a click."""

_STANDS_OUT_DB = 10
_CALL_RANGE_DB = 20
_BAND_RANGE_DB = 15
_GAP_WITHIN_CALL_S = 0.25


@dataclass(frozen=True)
class Singing:
    calls: Spans
    pauses: Spans
    """Time that is surely quiet. What is neither call nor pause is left out of training."""
    band_hz: tuple[float, float]
    level_db: float


def coarse_power(samples: Samples, front_end: FrontEnd) -> Samples:
    """Power density as [steps, bins]. The last step is completed with silence."""
    step = FRAMES_PER_STEP * front_end.hop
    steps = max(1, -(-(len(samples) - front_end.hop) // step))
    padded = np.pad(samples, (0, max(0, steps * step + front_end.hop - len(samples))))
    return power(padded, front_end).reshape(steps, FRAMES_PER_STEP, -1).mean(axis=1)


def dominant_band(coarse: Samples, front_end: FrontEnd) -> tuple[float, float]:
    band, _ = _prominent_peak(coarse.max(axis=0))
    return _hertz(band, front_end)


def find_singing(coarse: Samples, front_end: FrontEnd) -> Singing:
    """Calls are what is loud in the band that stands out most. A level that never changes is one long song."""
    band, _ = _prominent_peak(coarse.max(axis=0))
    level_db = _db(coarse[:, band].mean(axis=1))
    quiet_db, loud_db = np.percentile(level_db, [10, 98])
    if loud_db - quiet_db < _STANDS_OUT_DB:
        # Either calls are rare, or the song is steady and its loudest moment is a knock on the microphone.
        steady_band, prominence_db = _prominent_peak(np.median(coarse, axis=0))
        is_song = prominence_db >= _STANDS_OUT_DB and band.start < steady_band.stop and steady_band.start < band.stop
        loud_db = loud_db if is_song else level_db.max()

    contrast_db = loud_db - quiet_db
    is_call = level_db >= max(loud_db - _CALL_RANGE_DB, quiet_db + max(6, contrast_db / 3))
    if contrast_db < _STANDS_OUT_DB:
        is_call = level_db > quiet_db - _STANDS_OUT_DB
    is_pause = ~is_call & (level_db < min(quiet_db + 6, loud_db - 12))
    # If something above the band is as loud as the calls, it may be the song, and they something else.
    is_pause &= _db(coarse[:, band.start :].max(axis=1)) < max(loud_db, _db(coarse[:, band].max()) - 6)

    step_s = FRAMES_PER_STEP * front_end.hop / front_end.sample_rate
    calls, pauses = (Spans.of(np.column_stack(streaks(mask)) * step_s) for mask in (is_call, is_pause))
    long_pauses = pauses[pauses.duration_s >= front_end.segment_s]
    return Singing(calls.merged(_GAP_WITHIN_CALL_S), long_pauses, _hertz(band, front_end), float(loud_db))


def _db(power_density: Samples | np.float32) -> NDArray[np.floating]:
    return 10 * np.log10(power_density + 1e-20)


def _hertz(band: slice, front_end: FrontEnd) -> tuple[float, float]:
    low_hz, high_hz = (front_end.low_hz + (edge - 0.5) * front_end.bin_hz for edge in (band.start, band.stop))
    return low_hz, high_hz


def _prominent_peak(spectrum: Samples) -> tuple[slice, float]:
    """The bins around the peak that rises most above its surroundings, and by how many dB it does."""
    from scipy import ndimage, signal

    smooth_db = _db(ndimage.uniform_filter1d(spectrum.astype(float), 3).clip(0))
    # Recorders fall silent near the Nyquist frequency, which must not make a peak of all that lies below.
    smooth_db = np.maximum(smooth_db, np.percentile(smooth_db, 20))
    # A song may run off the top of the band. What runs off the bottom is wind.
    closed_db = np.append(smooth_db, smooth_db.min() - 1e-6)
    peaks, found = signal.find_peaks(closed_db, prominence=0)
    if not len(peaks):
        return slice(0, len(spectrum)), 0.0
    peak, prominence_db = peaks[found["prominences"].argmax()], float(found["prominences"].max())
    firsts, stops = streaks(smooth_db >= smooth_db[peak] - min(_BAND_RANGE_DB, 0.75 * prominence_db))
    streak = np.searchsorted(firsts, peak, side="right") - 1
    return slice(int(firsts[streak]), int(stops[streak])), prominence_db
