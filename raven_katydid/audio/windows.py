"""Regrouping a stream of blocks into overlapping windows."""

from collections.abc import Iterable, Iterator

import numpy as np

from raven_katydid.audio.recording import Samples


def overlapping_windows(blocks: Iterable[Samples], length: int, step: int) -> Iterator[tuple[int, Samples]]:
    """Windows of `length` samples, `step` apart, each with the number of its first sample.

    The last one holds whatever remains from its start, so it is shorter and may be empty.
    """
    waiting: list[Samples] = []
    first = count = 0
    for block in blocks:
        waiting.append(block)
        count += block.shape[1]
        if count >= length:
            joined = np.concatenate(waiting, axis=1)
            while joined.shape[1] >= length:
                yield first, joined[:, :length]
                joined, first = joined[:, step:], first + step
            waiting, count = [joined], joined.shape[1]
    if waiting:
        yield first, np.concatenate(waiting, axis=1)
