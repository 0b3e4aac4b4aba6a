"""Boxes in time and frequency, many at once. A box without a band has NaN for both limits, and overlaps any band."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from raven_katydid.annotations.frame import Columns
from raven_katydid.dataset.labels import with_duration
from raven_katydid.spans import Spans, expand_ranges, overlap_s

ROUNDING_S = 1e-7
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Boxes(Spans):
    low_hz: NDArray[np.float64]
    high_hz: NDArray[np.float64]

    @classmethod
    def drawn(cls, selections: Columns, nyquist_hz: ArrayLike = np.inf) -> "Boxes":
        """A box over all frequencies says nothing of where its call lies, and so has no band."""
        low_hz, high_hz, top_hz = selections["low_hz"], selections["high_hz"], np.asarray(nyquist_hz)
        has_band = (high_hz > 0) & (low_hz >= 0) & ((low_hz > 0.01 * top_hz) | (high_hz < 0.95 * top_hz))
        band = (np.where(has_band, edge, np.nan) for edge in (low_hz, np.maximum(high_hz, low_hz + 1)))
        return cls(np.asarray(selections["begin_s"], float), np.asarray(selections["end_s"], float), *band)

    def __getitem__(self, rows: Any) -> "Boxes":
        return Boxes(self.begin_s[rows], self.end_s[rows], self.low_hz[rows], self.high_hz[rows])

    def during(self, spans: Spans) -> "Boxes":
        return Boxes(spans.begin_s, spans.end_s, self.low_hz, self.high_hz)

    def widened(self, margin_s: ArrayLike) -> "Boxes":
        return self.during(super().widened(margin_s))

    def lengthened(self, least_s: float) -> "Boxes":
        """About their middles."""
        return self.widened(np.maximum(0, least_s - self.duration_s) / 2)


def time_iou(first: Spans, second: Spans) -> NDArray[np.float64]:
    """For each pair, the time that they share as a part of the time that they cover."""
    first, second = with_duration(first), with_duration(second)
    shared_s = overlap_s(first, second)
    return shared_s / (first.duration_s + second.duration_s - shared_s)


def band_iou(first: Boxes, second: Boxes) -> NDArray[np.float64]:
    return time_iou(Spans(first.low_hz, first.high_hz), Spans(second.low_hz, second.high_hz))


def overlapping(first: Boxes, second: Boxes) -> tuple[Rows, Rows]:
    """The rows of every pair that overlaps in time and in frequency. The work grows with the number of pairs."""
    first, second = (boxes.during(with_duration(boxes)) for boxes in (first, second))
    later, owners = _beginning_within(first, second, "left")
    earlier, others = _beginning_within(second, first, "right")
    rows, columns = np.r_[owners, earlier], np.r_[later, others]
    one, other = first[rows], second[columns]
    is_apart = (one.low_hz >= other.high_hz) | (other.low_hz >= one.high_hz) | (overlap_s(one, other) <= ROUNDING_S)
    return rows[~is_apart], columns[~is_apart]


def best_of_each(groups: Rows, merit: NDArray[np.float64]) -> Rows:
    """Where each group has its highest merit. Of equals, the first."""
    order = np.lexsort((-merit, groups))
    return order[np.diff(groups[order], prepend=-1) > 0]


def _beginning_within(spans: Spans, others: Spans, side: Any) -> tuple[Rows, Rows]:
    """Each of `others` that begins within a span, and that span."""
    order = np.argsort(others.begin_s, kind="stable")
    begin_s = others.begin_s[order]
    places, owners = expand_ranges(np.searchsorted(begin_s, spans.begin_s, side), np.searchsorted(begin_s, spans.end_s))
    return order[places], owners
