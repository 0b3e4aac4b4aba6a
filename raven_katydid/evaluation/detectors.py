"""What is tested: scores to group at any threshold, or another program's finished detections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, rows_by_value
from raven_katydid.detection.grouping import Grid, find_calls, is_audible
from raven_katydid.detection.scanning import Scores
from raven_katydid.evaluation.reference import Reference
from raven_katydid.model.card import ModelClass
from raven_katydid.spans import Spans


class Detector(Protocol):
    @property
    def classes(self) -> Sequence[ModelClass]:
        """Those that it reports."""

    def detections(self, number: int, threshold: float) -> tuple[Spans, NDArray[np.float32]]:
        """Of one class, on the reference's clock, with their scores."""


@dataclass(frozen=True)
class FromScores:
    classes: Sequence[ModelClass]
    grid: Grid
    values: NDArray[np.float32]
    """[classes, segments]. Where a class lies above a recording's Nyquist frequency, -1."""
    grouping: str

    @classmethod
    def of(
        cls, reference: Reference, scores: Mapping[Path, Scores], classes: Sequence[ModelClass], grouping: str
    ) -> "FromScores":
        reported = [number for number, one in enumerate(classes) if not one.suppress]
        begins, ends, values = [], [], []
        for (number, channel), start_s in zip(reference.tracks, reference.extents.begin_s, strict=True):
            scored = scores[reference.recordings[number].path]
            begins.append(start_s + scored.segments.begin_s)
            ends.append(np.full(len(scored.first), start_s + scored.info.duration_s))
            rows = scored.values[scored.channels.index(channel)].T[reported]
            rows[[not is_audible(classes[one], scored.info.sample_rate) for one in reported]] = -1
            values.append(rows)
        begin_s = np.concatenate(begins)
        opens = np.concatenate([np.arange(len(track)) == 0 for track in begins])
        resolution = reference.resolution
        grid = Grid(Spans(begin_s, begin_s + resolution.segment_s), resolution.advance_s, opens, np.concatenate(ends))
        return cls([classes[number] for number in reported], grid, np.hstack(values), grouping)

    def detections(self, number: int, threshold: float) -> tuple[Spans, NDArray[np.float32]]:
        typical_s = self.classes[number].duration_s
        return find_calls(
            self.values[number], self.grid, threshold=threshold, typical_s=typical_s, grouping=self.grouping
        )


class FromTables:
    """A threshold only drops detections. One without a score always stays."""

    def __init__(self, reference: Reference, detections: Columns) -> None:
        found = reference.on_clock(detections)
        rows_of = rows_by_value(found["label"])
        names = sorted(rows_of.keys() | reference.rows_of.keys())
        self.classes = [
            ModelClass(name=name, threshold=0, low_hz=0, high_hz=np.finfo(float).max, duration_s=0) for name in names
        ]
        self._rows = [rows_of.get(name, slice(0)) for name in names]
        self._spans, self._scores = Spans.of_rows(found), np.nan_to_num(found["score"], nan=1).astype(np.float32)

    def detections(self, number: int, threshold: float) -> tuple[Spans, NDArray[np.float32]]:
        spans, scores = self._spans[self._rows[number]], self._scores[self._rows[number]]
        return spans[scores >= np.float32(threshold)], scores[scores >= np.float32(threshold)]
