"""Changing the sample rate of a stream without colouring the band that a model listens to."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from raven_katydid.audio.filters import filter_blocks, lowpass_taps
from raven_katydid.audio.recording import Recording, Samples

SOXR_FLAT_SHARE = 0.91
"""soxr leaves this share of the band below the Nyquist frequency untouched."""


def read_at_rate(recording: Recording, sample_rate: int, *, flat_to_hz: float) -> Iterator[Samples]:
    """The recording's blocks at `sample_rate`, with all below `flat_to_hz` at its true level.

    A network could otherwise tell resampled focal recordings from field ones by the filter's slope alone.
    """
    source_rate = recording.info.sample_rate
    if source_rate == sample_rate:
        return recording.blocks()
    if source_rate < sample_rate or flat_to_hz <= SOXR_FLAT_SHARE * sample_rate / 2:
        return _resample(recording.blocks(), source_rate, sample_rate)
    # The stop band mirrors the pass band, so whatever aliases lands above `flat_to_hz`.
    steep = lowpass_taps(flat_to_hz, sample_rate - flat_to_hz, 2 * sample_rate)
    return _every_other(filter_blocks(_resample(recording.blocks(), source_rate, 2 * sample_rate), steep))


def _resample(blocks: Iterable[Samples], from_rate: int, to_rate: int) -> Iterator[Samples]:
    stream = None
    for block in blocks:
        stream = stream or soxr.ResampleStream(from_rate, to_rate, len(block), dtype="float32")
        yield stream.resample_chunk(block.T).T
    if stream is not None:
        yield stream.resample_chunk(np.zeros((0, len(block)), np.float32), last=True).T


def _every_other(blocks: Iterable[Samples]) -> Iterator[Samples]:
    seen = 0
    for block in blocks:
        yield block[:, seen % 2 :: 2]
        seen += block.shape[1]
