"""A detection as a short sound file in which a person can see and hear it."""

import math
import re
from pathlib import Path

import numpy as np

from raven_katydid.annotations.frame import Columns, box_of
from raven_katydid.audio.fourier import irfft, quick_size, rfft
from raven_katydid.audio.front_end import normalise
from raven_katydid.audio.recording import Recording, Samples
from raven_katydid.audio.resampler import resampled
from raven_katydid.audio.writing import wav_bytes
from raven_katydid.cores import map_on_all_cores
from raven_katydid.review.spectrograms import Stretch

_MARGIN_S = 0.4
_LONGEST_S = 10
_COMFORTABLE_HZ = 8000
_ORDER, _RINGING_CYCLES = 6, 50
_PAGE_RATE, _LONGEST_PLAYED_S, _MOST_SAMPLES = 44_100, 30, 1 << 22
_PEAK = 0.7 * 2**15


def write_clips(chosen: Columns, folder: Path, time_expansion: int | None) -> np.ndarray:
    """Returns their names."""

    def write(row: int) -> str:
        stem = folder / f"{row + 1:04}-{re.sub(r'[^A-Za-z0-9]+', '_', chosen['label'][row])[:40]}"
        return write_clip(
            Path(chosen["file"][row]), chosen["channel"][row], box_of(chosen, row), stem, time_expansion
        ).name

    folder.mkdir()
    return np.array(map_on_all_cores(write, range(len(chosen["file"])), "Writing clips"), object)


def write_clip(
    recording: Path, channel: int, box: tuple[float, float, float, float], stem: Path, time_expansion: int | None
) -> Path:
    """Band-passed to `box` (begin, end, low and high, as played), made loud, and slowed until it is audible."""
    begin_s, end_s, low_hz, high_hz = box
    with Recording(recording, time_expansion=1) as source:
        rate, expansion = source.info.sample_rate, time_expansion or source.metadata.time_expansion
        samples = source.excerpt(begin_s - _MARGIN_S, min(end_s, begin_s + _LONGEST_S) + _MARGIN_S)[
            channel - 1 : channel
        ]
    samples, slowing = _in_band(samples, rate, low_hz, high_hz), _slowing(np.fmin(high_hz, rate / 2))
    path = stem.with_name(f"{stem.name}-slowed-{slowing * expansion}x.wav")
    path.write_bytes(_loud_wav(samples, round(rate / slowing)))
    return path


def sound_for_page(recording: Recording, heard: Stretch) -> tuple[bytes, int]:
    """As a clip is, but at a rate that every browser plays, and with how many times it was slowed."""
    rate, channel = recording.info.sample_rate, min(heard.channel, recording.info.channels)
    slowing = _slowing(min(heard.high_hz, rate / 2))
    longest_s = min(_LONGEST_PLAYED_S / slowing, _MOST_SAMPLES / rate)
    samples = recording.excerpt(heard.begin_s, min(heard.end_s, heard.begin_s + longest_s))[channel - 1 : channel]
    samples = resampled(_in_band(samples, rate, heard.low_hz, heard.high_hz), rate, _PAGE_RATE * slowing)
    return _loud_wav(np.pad(samples, [(0, 0), (0, 1)]), _PAGE_RATE), slowing


def _slowing(high_hz: float) -> int:
    return max(1, math.ceil(high_hz / _COMFORTABLE_HZ))


def _in_band(samples: Samples, rate: int, low_hz: float, high_hz: float) -> Samples:
    """A Butterworth response, applied to the spectrum: each call has its own band, and designing a filter is slow."""
    low_hz, high_hz = float(np.fmax(0.9 * low_hz, rate / 1000)), float(np.fmin(1.1 * high_hz, 0.495 * rate))
    if not samples.size:
        return np.zeros((1, 1), np.float32)
    if low_hz >= high_hz:
        return samples
    size = quick_size(samples.shape[1] + round(_RINGING_CYCLES * rate / low_hz))
    hertz = np.maximum(np.fft.rfftfreq(size, 1 / rate).astype(np.float32), 1)
    distance = np.abs(hertz - low_hz * high_hz / hertz) / (high_hz - low_hz)
    spectrum = rfft(samples, size) / (1 + np.minimum(distance, 100) ** (2 * _ORDER))
    return irfft(spectrum, size)[:, : samples.shape[1]]


def _loud_wav(samples: Samples, rate: int) -> bytes:
    return wav_bytes((_PEAK * normalise(samples)).astype(np.int16), rate, "PCM_16")
