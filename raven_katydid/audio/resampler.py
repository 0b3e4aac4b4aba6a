"""soxr or, on Windows on ARM, for which that is not built, FFmpeg's resampler with much the same filter."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from raven_katydid.audio.recording import Samples

try:
    import soxr
except ModuleNotFoundError:
    soxr = None

_LIKE_SOXR = {"filter_size": "160", "cutoff": "0.955", "kaiser_beta": "11"}
_MARGIN = 200
"""In samples at the lower rate, more than that filter is long."""


def resampled(samples: Samples, from_rate: int, to_rate: int) -> Samples:
    """Of [channels, samples]."""
    return np.concatenate(list(resampled_blocks([samples.astype(np.float32, copy=False)], from_rate, to_rate)), axis=1)


def resampled_blocks(blocks: Iterable[Samples], from_rate: int, to_rate: int) -> Iterator[Samples]:
    blocks = iter(blocks)
    if (first := next(blocks, None)) is not None:
        resample = _by_soxr if soxr else _by_ffmpeg
        yield from resample(chain([first], blocks), len(first), from_rate, to_rate)


def _by_soxr(blocks: Iterable[Samples], channels: int, from_rate: int, to_rate: int) -> Iterator[Samples]:
    stream = soxr.ResampleStream(from_rate, to_rate, channels, dtype="float32")
    for block in blocks:
        yield stream.resample_chunk(block.T).T
    yield stream.resample_chunk(np.zeros((0, channels), np.float32), last=True).T


def _by_ffmpeg(blocks: Iterable[Samples], channels: int, from_rate: int, to_rate: int) -> Iterator[Samples]:
    import av

    streams = [av.AudioResampler("flt", "mono", to_rate, options=_LIKE_SOXR) for _ in range(channels)]

    def through(stream: Any, track: Samples) -> Samples:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(track[np.newaxis]), "flt", "mono")
        frame.sample_rate = from_rate
        return np.concatenate([track[:0], *(one.to_ndarray()[0] for one in stream.resample(frame))])

    taken = given = 0
    for block in blocks:
        if block.size:
            yield (changed := np.stack(list(map(through, streams, block))))
            taken, given = taken + block.shape[1], given + changed.shape[1]
    silence = np.zeros(_MARGIN * (from_rate // to_rate + 1), np.float32)
    left = (2 * taken * to_rate + from_rate) // (2 * from_rate) - given
    yield np.stack([through(stream, silence)[:left] for stream in streams])
