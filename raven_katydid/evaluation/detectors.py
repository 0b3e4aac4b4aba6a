"""What is tested: a `Timeline` of scores to group at any threshold, or finished detections."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from raven_katydid.annotations.frame import Columns, rows_by_value, take
from raven_katydid.detection.readout import Timeline
from raven_katydid.evaluation.reference import Reference
from raven_katydid.evaluation.windows import window_length
from raven_katydid.model.card import ModelCard, ModelClass


class Detector(Protocol):
    @property
    def classes(self) -> Sequence[ModelClass]:
        """Those that it reports."""

    def detections(self, number: int, threshold: float) -> Columns:
        """Of one class, on the reference's clock: their boxes and scores."""


class FromTables:
    """A threshold only drops detections. One without a score always stays."""

    def __init__(self, reference: Reference, detections: Columns, names: Iterable[str] = ()) -> None:
        """`names` are classes that it is known to report."""
        found = reference.on_clock(detections)
        rows_of = rows_by_value(found["label"])
        names = sorted({*rows_of, *reference.rows_of, *names})
        self.classes = [
            ModelClass(name=name, threshold=0, low_hz=0, high_hz=np.finfo(float).max, duration_s=0) for name in names
        ]
        boxes = {edge: found[edge] for edge in ("begin_s", "end_s", "low_hz", "high_hz")}
        boxes["score"] = np.nan_to_num(found["score"], nan=1).astype(np.float32)
        self._of_class = [take(boxes, rows_of.get(name, slice(0))) for name in names]
        drawn = reference.boxes(found)
        self.window_s = window_length(drawn, reference.extents[reference.track_at(drawn)], reference.all_calls)

    def detections(self, number: int, threshold: float) -> Columns:
        return take(self._of_class[number], self._of_class[number]["score"] >= np.float32(threshold))


def matching_for(detector: Detector, card: ModelCard | None) -> str:
    """`windows` for a detector that does not try to draw a box around each call."""
    if isinstance(detector, FromTables):
        return "windows" if detector.window_s else "default"
    # Scores without a card are Koogu's own.
    return card.matching_under(detector.grouping) if card and isinstance(detector, Timeline) else "windows"
