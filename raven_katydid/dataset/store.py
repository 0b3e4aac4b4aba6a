"""Prepared audio on disk: the useful stretches of one recording at the model's rate, read a segment at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raven_katydid.atomic import atomic_file
from raven_katydid.audio.filters import filter_blocks, highpass_taps
from raven_katydid.audio.front_end import Framing, FrontEnd
from raven_katydid.audio.recording import Samples
from raven_katydid.spans import Spans

# Half floats need no pass to find the peak, and round 70 dB below the signal at any level.
STORED_TYPE = np.dtype(np.float16)
_LARGEST = float(np.finfo(STORED_TYPE).max)
_VALUE_OF_BITS = np.arange(2**16, dtype=np.uint16).view(STORED_TYPE).astype(np.float32)
"""Looking faint samples up is three times as fast as converting them."""

EVERYTHING = np.array([[0, np.iinfo(np.int64).max]])


@dataclass(frozen=True)
class StoredAudio:
    path: Path
    channels: int
    length: int
    """Of the whole recording, in samples at the model's rate."""
    stretches: NDArray[np.int64]
    """The first sample of each stretch that was kept, and the one just past it."""

    def read(self, channel: int, first: int, count: int) -> Samples:
        """`count` samples of a channel counted from 0, with silence past the end of the stretch."""
        stretch = np.searchsorted(self.stretches[:, 0], first, side="right") - 1
        begin, stop = self.stretches[stretch]
        samples = np.zeros(count, np.float32)
        if stretch >= 0 and (available := min(count, stop - first)) > 0:
            position = np.diff(self.stretches[:stretch]).sum() + first - begin
            # Opened anew each time: thousands of recordings would run out of file handles.
            offset = int(position) * self.channels * STORED_TYPE.itemsize
            bits = np.fromfile(self.path, np.uint16, int(available) * self.channels, offset=offset)
            samples[:available] = _VALUE_OF_BITS.take(bits[channel :: self.channels])
        return samples


def prefilter_hz(front_end: FrontEnd) -> float | None:
    """Augmentations set their levels by a segment's peak, so sound below the band must be gone by then.

    For a network without a filter of its own, the cutoff lies low enough to leave its spectrogram unchanged.
    """
    if front_end.highpass_hz is None and front_end.first_bin >= 16:
        return 0.6 * front_end.low_hz
    return front_end.highpass_hz


def prefiltered(blocks: Iterable[Samples], front_end: FrontEnd) -> Iterable[Samples]:
    cutoff_hz = prefilter_hz(front_end)
    return filter_blocks(blocks, highpass_taps(cutoff_hz, front_end.sample_rate)) if cutoff_hz else blocks


def stretches_near(selections: Spans, framing: Framing) -> NDArray[np.int64]:
    """All that a segment which touches one of the selections can hold."""
    reach = selections.widened(framing.segment_s + 0.01).merged(0.01)
    return (np.column_stack([reach.begin_s, reach.end_s]) * framing.sample_rate).clip(0, 2**62).astype(np.int64)


def store(blocks: Iterable[Samples], wanted: NDArray[np.int64], path: Path) -> StoredAudio:
    """Keep the `wanted` stretches of a stream. They are sorted and disjoint."""
    length = channels = 0
    with atomic_file(path) as partial, partial.open("wb") as file:
        for block in blocks:
            channels, stop = len(block), length + block.shape[1]
            for first, last in wanted[(wanted[:, 0] < stop) & (wanted[:, 1] > length)].clip(length, stop) - length:
                file.write(_as_stored(block[:, first:last].T).data)
            length = stop
    return StoredAudio(path, channels, length, wanted[wanted[:, 0] < length].clip(0, length))


def _as_stored(samples: Samples) -> NDArray[np.float16]:
    # NumPy signals underflow for each faint sample that it must round, which is slow. Adding 0.75 rounds them first.
    rounded = samples.clip(-_LARGEST, _LARGEST)
    rounded += 0.75
    rounded -= 0.75
    return rounded.astype(STORED_TYPE, order="C")
