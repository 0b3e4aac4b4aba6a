"""Between life and a file as Raven plays it, which may be slowed down, or lack its silent stretches."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, slowed, take
from raven_katydid.spans import Spans, expand_ranges, overlap_s


@dataclass(frozen=True)
class Playback:
    time_expansion: float = 1
    pauses_s: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 2)))
    """For each stretch that a triggered recorder left out, where in the file it falls and how long it was."""

    @property
    def skipped_s(self) -> float:
        return float(self.pauses_s[:, 1].sum())

    def to_played(self, selections: Columns) -> Columns:
        if len(self.pauses_s):
            begins_s = self.pauses_s[:, 0] + self._skipped_before[:-1]
            edges_s = np.column_stack([begins_s, begins_s + self.pauses_s[:, 1]]).ravel()
            skipped_s = np.repeat(self._skipped_before, 2)[1:-1]
            selections = selections | {
                edge: selections[edge] - np.interp(selections[edge], edges_s, skipped_s)
                for edge in ("begin_s", "end_s")
            }
        return slowed(selections, self.time_expansion)

    def to_true(self, selections: Columns) -> Columns:
        """One that runs across a pause keeps its length, and goes by where most of it lies."""
        selections = slowed(selections, 1 / self.time_expansion)
        shift_s = self.skipped_by((selections["begin_s"] + selections["end_s"]) / 2)
        return selections | {edge: selections[edge] + shift_s for edge in ("begin_s", "end_s")}

    def skipped_by(self, times_s: NDArray[np.float64]) -> NDArray[np.float64]:
        return self._skipped_before[np.searchsorted(self.pauses_s[:, 0], times_s, "right")]

    def cut_at_pauses(self, detections: Columns) -> Columns:
        """Each keeps its longest piece, and any that fills most of the time between two pauses."""
        if not len(self.pauses_s) or not len(detections["begin_s"]):
            return detections
        edges_s, whole = np.r_[0, self.pauses_s[:, 0], np.inf], Spans.of_rows(detections)
        first = np.searchsorted(edges_s, whole.begin_s, "right") - 1
        stretch, rows = expand_ranges(first, np.maximum(first + 1, np.searchsorted(edges_s, whole.end_s)))
        heard = Spans(edges_s[stretch], edges_s[stretch + 1])
        pieces_s = overlap_s(whole[rows], heard)
        longest_s = np.maximum.reduceat(pieces_s, np.flatnonzero(np.diff(rows, prepend=-1)))[rows]
        times = {
            "begin_s": np.maximum(whole.begin_s[rows], heard.begin_s),
            "end_s": np.minimum(whole.end_s[rows], heard.end_s),
        }
        return take(take(detections, rows) | times, (pieces_s == longest_s) | (pieces_s > heard.duration_s / 2))

    @property
    def _skipped_before(self) -> NDArray[np.float64]:
        return np.r_[0, np.cumsum(self.pauses_s[:, 1])]
