"""Changing the sample rate of a stream without colouring the band that a model listens to."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from raven_katydid.audio.filters import lowpass_taps
from raven_katydid.audio.fourier import irfft, quick_size, rfft
from raven_katydid.audio.recording import SAMPLES_PER_READ, Recording, Samples
from raven_katydid.audio.resampler import resampled_blocks
from raven_katydid.audio.windows import overlapping_windows

SOXR_FLAT_SHARE = 0.91
"""soxr leaves this share of the band below the Nyquist frequency untouched."""
_PIECE_FILTERS = 4
"""A piece is this many times as long as the filter."""


def read_at_rate(recording: Recording, sample_rate: int, *, flat_to_hz: float) -> Iterator[Samples]:
    """The recording's blocks at `sample_rate`, with all below `flat_to_hz` at its true level.

    A network could otherwise tell resampled focal recordings from field ones by the filter's slope alone.
    """
    source_rate = recording.info.sample_rate
    if source_rate == sample_rate:
        return recording.blocks()
    if source_rate < sample_rate or flat_to_hz <= SOXR_FLAT_SHARE * sample_rate / 2:
        return resampled_blocks(recording.blocks(), source_rate, sample_rate)
    return _reduce_steeply(recording, sample_rate, flat_to_hz)


def _reduce_steeply(recording: Recording, to_rate: int, flat_to_hz: float) -> Iterator[Samples]:
    """By overlap-save: each piece's spectrum is filtered, cut short, and turned back into fewer samples."""
    # A period is the shortest time that holds a whole number of samples at both rates.
    old, new = (rate // math.gcd(recording.info.sample_rate, to_rate) for rate in (recording.info.sample_rate, to_rate))
    # The stop band mirrors the pass band, so whatever aliases lands above `flat_to_hz`.
    taps = lowpass_taps(flat_to_hz, to_rate - flat_to_hz, 2 * to_rate)
    margin = math.ceil(len(taps) / 4 / new)
    periods = 5 * quick_size(math.ceil(max(4 * margin, _PIECE_FILTERS * len(taps) / 2 / new) / 5))  # 2**n is slower
    size, step = periods * new, periods - 2 * margin
    centred = np.roll(np.pad(taps, (0, 2 * size - len(taps))), -(len(taps) // 2))
    gains = rfft(centred).real[: min(size, periods * old // 2) + 1] * np.float32(new / old)
    gains = gains[: math.ceil(size * (1 - flat_to_hz / to_rate)) + 1]
    mirrored = slice(size + 1 - len(gains), size // 2 + 1)

    span = step * old * max(1, 2 * SAMPLES_PER_READ // recording.info.channels // (step * old))
    stream = chain([np.zeros((recording.info.channels, margin * old), np.float32)], recording.blocks())
    for _, window in overlapping_windows(stream, span + 2 * margin * old, span):
        length = span
        if window.shape[1] < span + 2 * margin * old:
            length = window.shape[1] - margin * old
            window = np.pad(window, [(0, 0), (0, margin * old + -length % (step * old))])
        if count := (round(2 * length * new / old) + 1) // 2:
            waves = rfft(sliding_window_view(window, periods * old, axis=1)[:, :: step * old])[..., : len(gains)]
            waves *= gains
            waves[..., mirrored] += waves[..., : size - size // 2 - 1 : -1].conj()
            pieces = irfft(waves[..., : size // 2 + 1], size)[..., margin * new : -margin * new]
            yield pieces.reshape(len(window), -1)[:, :count]
