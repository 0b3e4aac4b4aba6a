"""Stretches of time, many at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Spans:
    begin_s: NDArray[np.float64]
    end_s: NDArray[np.float64]

    @classmethod
    def of(cls, pairs: ArrayLike) -> "Spans":
        """From (begin, end) pairs."""
        table = np.asarray(pairs, dtype=np.float64).reshape(-1, 2)
        return cls(table[:, 0], table[:, 1])

    @classmethod
    def of_rows(cls, selections: Any) -> "Spans":
        """From anything with `begin_s` and `end_s` columns."""
        return cls(np.asarray(selections["begin_s"], float), np.asarray(selections["end_s"], float))

    def __len__(self) -> int:
        return len(self.begin_s)

    def __getitem__(self, rows: Any) -> "Spans":
        return Spans(self.begin_s[rows], self.end_s[rows])

    @property
    def duration_s(self) -> NDArray[np.float64]:
        return self.end_s - self.begin_s

    def widened(self, margin_s: ArrayLike) -> "Spans":
        return Spans(self.begin_s - np.asarray(margin_s), self.end_s + np.asarray(margin_s))

    def merged(self, gap_s: float = 0.0) -> "Spans":
        """The same time as sorted, disjoint spans, with gaps of up to `gap_s` closed."""
        if not len(self):
            return self
        order = np.argsort(self.begin_s)
        begin_s, reach_s = self.begin_s[order], np.maximum.accumulate(self.end_s[order])
        breaks = np.flatnonzero(begin_s[1:] > reach_s[:-1] + gap_s)
        return Spans(begin_s[np.append(0, breaks + 1)], reach_s[np.append(breaks, -1)])


def overlap_s(first: Spans, second: Spans) -> NDArray[np.float64]:
    """Time shared by each pair."""
    return np.maximum(0, np.minimum(first.end_s, second.end_s) - np.maximum(first.begin_s, second.begin_s))


def summed_overlap_s(spans: Spans, others: Spans) -> NDArray[np.float64]:
    """For each span, the sum of its overlaps with all of `others`."""
    if not len(others):
        return np.zeros(len(spans))
    edges_s = np.concatenate([others.begin_s, others.end_s])
    order = np.argsort(edges_s, kind="stable")
    edges_s, depth = edges_s[order], np.cumsum(np.where(order < len(others), 1, -1))
    so_far_s = np.concatenate([[0], np.cumsum(depth[:-1] * np.diff(edges_s))])
    return np.interp(spans.end_s, edges_s, so_far_s) - np.interp(spans.begin_s, edges_s, so_far_s)


def covered_s(spans: Spans, cover: Spans) -> NDArray[np.float64]:
    """Time of each span that lies in at least one span of `cover`."""
    return summed_overlap_s(spans, cover.merged())


def expand_ranges(first: NDArray[Any], stop: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Every integer of each range(first, stop), and the number of the range that it came from."""
    counts = np.maximum(stop - first, 0).astype(np.int64)
    owners = np.repeat(np.arange(len(counts)), counts)
    steps = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return first.astype(np.int64)[owners] + steps, owners


def overlapping_pairs(spans: Spans) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows of each two that share any time, once, with the one that begins first on the left."""
    order = np.argsort(spans.begin_s, kind="stable")
    later, earlier = expand_ranges(np.arange(len(order)) + 1, spans.begin_s[order].searchsorted(spans.end_s[order]))
    return order[earlier], order[later]


def streaks(mask: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first index of each unbroken row of True, and the index just past it."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]
