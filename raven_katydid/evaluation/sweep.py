"""Counting true detections and found calls, for every class at every threshold.

A precision without detections, or a recall without calls, is NaN. A detection that is mostly in ignored
time, and is not true, is not counted.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from raven_katydid.evaluation.detectors import Detector
from raven_katydid.evaluation.matching import MATCHINGS, mostly_within
from raven_katydid.evaluation.reference import Reference
from raven_katydid.spans import Spans, covered_s

THRESHOLDS = np.linspace(0, 1, 21).round(2)

Array = NDArray[np.floating]


@dataclass(frozen=True)
class Judged:
    """One class at one threshold."""

    calls: Spans
    is_found: NDArray[np.bool_]
    detections: Spans
    scores: NDArray[np.float32]
    is_true: NDArray[np.bool_]


@dataclass(frozen=True)
class Counts:
    """Arrays of one shape, whose last axis is the thresholds."""

    calls: Array
    found: Array
    detections: Array
    true: Array

    def __getitem__(self, index: object) -> "Counts":
        return Counts(*(counts[index] for counts in vars(self).values()))

    def summed(self, axis: int) -> "Counts":
        return Counts(*(counts.sum(axis) for counts in vars(self).values()))

    def weighted(self, weights: Array) -> "Counts":
        """Sums over the first axis, one for each row of weights."""
        return Counts(*(np.tensordot(weights, counts, 1) for counts in vars(self).values()))

    @property
    def precision(self) -> Array:
        return ratio(self.true, self.detections)

    @property
    def recall(self) -> Array:
        return ratio(self.found, self.calls)

    @property
    def f1(self) -> Array:
        precision = np.nan_to_num(self.precision)
        return 2 * precision * self.recall / np.maximum(precision + self.recall, 1e-12)

    @property
    def average_precision(self) -> Array:
        """The area under precision against recall, each precision raised to the best at any higher recall.

        Recall need not fall as the threshold rises, since a low threshold joins calls into one false detection.
        """
        order = np.argsort(-self.recall, axis=-1)
        recall, precision = (
            np.take_along_axis(values, order, -1) for values in (self.recall, np.nan_to_num(self.precision))
        )
        return np.sum(-np.diff(recall, append=0) * np.maximum.accumulate(precision, axis=-1), axis=-1)


def ratio(part: ArrayLike, whole: ArrayLike) -> Array:
    with np.errstate(invalid="ignore"):
        return np.divide(part, whole, dtype=float)


def judge(reference: Reference, detector: Detector, number: int, threshold: float, matching: str) -> Judged:
    calls = reference.calls(detector.classes[number].name)
    found = detector.detections(number, threshold)
    detections, scores = Spans.of_rows(found), found["score"]
    matches = MATCHINGS[matching](calls, detections, reference.resolution)
    is_found = matches.is_found
    if reference.is_folder_labelled.any():  # a folder says only that its class calls somewhere
        is_found = is_found | (
            reference.is_folder_labelled[reference.recording_at(calls)] & (covered_s(calls, detections) > 0)
        )
    counts = matches.is_true | ~mostly_within(detections, reference.ignored)
    return Judged(calls, is_found, detections[counts], scores[counts], matches.is_true[counts])


def judge_all(reference: Reference, detector: Detector, matching: str) -> list[Judged]:
    """Each class at its own threshold."""
    return [judge(reference, detector, number, one.threshold, matching) for number, one in enumerate(detector.classes)]


def sweep(
    reference: Reference, detector: Detector, thresholds: Sequence[Sequence[float]] | Array, matching: str
) -> Counts:
    """Counts as [recordings, classes, thresholds], given a row of thresholds for each class."""
    recordings = len(reference.recordings)
    counts = np.zeros((4, recordings, *np.shape(thresholds)), np.float32)
    for (number, column), threshold in np.ndenumerate(np.asarray(thresholds)):
        judged = judge(reference, detector, number, float(threshold), matching)
        calls, detections = reference.recording_at(judged.calls), reference.recording_at(judged.detections)
        for row, where in enumerate([calls, calls[judged.is_found], detections, detections[judged.is_true]]):
            counts[row, :, number, column] = np.bincount(where, minlength=recordings)
    return Counts(*counts)
