"""What the audio in a box is like. Whatever cannot be told is NaN."""

import math

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns
from raven_katydid.annotations.measured import MEASURED
from raven_katydid.audio.recording import Samples
from raven_katydid.audio.sounds import sound_in
from raven_katydid.audio.tracks import Track
from raven_katydid.detection.pulses import count_pulses, smoothed, top_of

_PEAK_WIDTH = 0.03
"""The spectrum is smoothed over this share of the frequency, or the peak of a rasp would be chance."""
_BAND_RANGE = 10 ** (15 / 10)


def measured(track: Track, boxes: Columns) -> Columns:
    """The columns of `MEASURED`, for boxes in true time. One without a band has all frequencies."""
    edges = zip(*(boxes[edge].tolist() for edge in ("begin_s", "end_s", "low_hz", "high_hz")), strict=True)
    values = np.array([_measure(track, *box) for box in edges], float).reshape(-1, len(MEASURED))
    return {name: values[:, at].round(one.decimals) for at, (name, one) in enumerate(MEASURED.items())}


def band_in(track: Track, begin_s: float, end_s: float, low_hz: float, high_hz: float) -> tuple[float, float]:
    """Within the band given, that of the sound which stands out most from what comes before and after it."""
    box = sound_in(track, begin_s, end_s, low_hz, high_hz)
    if box is None or not (spectrum := box.spectrum).any():
        return low_hz, high_hz
    width_hz = len(spectrum) * box.bin_hz
    cells = min(len(spectrum), int(np.clip(width_hz * box.duration_s / 4, 16, 96)))
    own, *sides = (_coarse(one, cells) for one in (spectrum, *box.sides))
    noise = np.min(sides or [own], axis=0)
    excess = np.where(own > 4 * noise, own - noise, 0)
    level = excess if excess.any() else own  # a steady song is its own background
    inside = np.flatnonzero(level >= level.max() / _BAND_RANGE)
    # Harmonics and other singers lie beyond a wide gap.
    parts = np.split(inside, np.flatnonzero(np.diff(inside) > 1 + cells // 8) + 1)
    best, cell_hz = max(parts, key=lambda part: level[part].sum()), width_hz / cells
    return max(low_hz, box.low_hz + (best[0] - 0.5) * cell_hz), min(high_hz, box.low_hz + (best[-1] + 1.5) * cell_hz)


def _measure(track: Track, begin_s: float, end_s: float, low_hz: float, high_hz: float) -> list[float]:
    box = sound_in(track, begin_s, end_s, low_hz, high_hz)
    if box is None or not (share := box.spectrum.cumsum(dtype=float))[-1]:
        return [end_s - begin_s] + [math.nan] * (len(MEASURED) - 1)
    low, middle, high = share.searchsorted([0.05 * share[-1], 0.5 * share[-1], 0.95 * share[-1]]).tolist()
    reach = int(_PEAK_WIDTH / 2 * (box.low_hz / box.bin_hz + middle))
    peak_hz = box.low_hz + box.bin_hz * top_of(smooth := smoothed(box.spectrum, reach), int(smooth.argmax()))
    noise = min(box.sides.sum(axis=1).tolist(), default=0)  # another call may be on one side
    excess = float(box.envelope.sum()) / len(box.envelope) - noise
    snr_db = 10 * math.log10(excess / noise) if noise > 0 and excess > 0 else math.nan
    pulses = count_pulses(box.envelope, box.duration_s / len(box.envelope), noise)
    return [end_s - begin_s, peak_hz, (high - low + 1) * box.bin_hz, snr_db, *pulses]


def _coarse(spectrum: Samples, cells: int) -> NDArray[np.floating]:
    sums = np.concatenate([[0], spectrum.cumsum(dtype=float)])
    edges = np.linspace(0, len(spectrum), cells + 1)
    return np.diff(np.interp(edges, np.arange(len(sums)), sums)) * cells / len(spectrum)
