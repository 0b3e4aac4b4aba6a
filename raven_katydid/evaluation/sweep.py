"""Counting true detections and found calls, for every class at every threshold.

A precision without detections, or a recall without calls, is NaN. A detection that is mostly in ignored
time, and is not true, is not counted.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from raven_katydid.evaluation.boxes import Boxes
from raven_katydid.evaluation.detectors import Detector, FromTables
from raven_katydid.evaluation.matching import MATCHINGS, mostly_within
from raven_katydid.evaluation.reference import Reference

THRESHOLDS = np.linspace(0, 1, 21).round(2)

Array = NDArray[np.floating]


@dataclass(frozen=True)
class Judged:
    """One class at one threshold."""

    calls: Boxes
    is_found: NDArray[np.bool_]
    detections: Boxes
    scores: NDArray[np.float32]
    is_true: NDArray[np.bool_]
    pairs: tuple[Boxes, Boxes]
    """Calls and their detections, if the rule pairs them."""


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

    def where(self, keep: NDArray[np.bool_]) -> "Counts":
        """Nothing is counted where `keep`, which has every axis but the thresholds, is false."""
        return Counts(*(counts * keep[..., np.newaxis] for counts in vars(self).values()))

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


class Judge:
    """Of one class's detections, at any threshold."""

    def __init__(self, reference: Reference, detector: Detector, number: int, matching: str) -> None:
        self._reference, self._detector, self._number, self._rule = reference, detector, number, MATCHINGS[matching]
        name = detector.classes[number].name
        window_s = detector.window_s if isinstance(detector, FromTables) and matching == "windows" else None
        self._resolution = replace(reference.resolution, window_s=window_s)
        self._ignored = reference.ignored_for(name, self._rule.is_tight).widened((window_s or 0) / 2)
        self._calls = reference.calls(name)
        self._is_timed = ~reference.is_folder_labelled[reference.recording_at(self._calls)]

    def at(self, threshold: float) -> Judged:
        found = self._detector.detections(self._number, threshold)
        detections, timed = self._reference.boxes(found), self._calls[self._is_timed]
        matches = self._rule.match(timed, detections, self._resolution)
        # A folder says only that its class calls somewhere: any detection there finds it, and each is true.
        labelled, detected = map(self._reference.track_at, (self._calls[~self._is_timed], detections))
        is_found = np.empty(len(self._calls), bool)
        is_found[self._is_timed], is_found[~self._is_timed] = matches.is_found, np.isin(labelled, detected)
        is_true = matches.is_true | np.isin(detected, labelled)
        counts = is_true | ~mostly_within(detections, self._ignored)
        pairs = timed[matches.pairs[0]], detections[matches.pairs[1]]
        return Judged(self._calls, is_found, detections[counts], found["score"][counts], is_true[counts], pairs)


def judge_all(reference: Reference, detector: Detector, matching: str) -> list[Judged]:
    """Each class at its own threshold."""
    return [
        Judge(reference, detector, number, matching).at(one.threshold) for number, one in enumerate(detector.classes)
    ]


def completeness(reference: Reference, detector: Detector) -> NDArray[np.bool_]:
    """As [recordings, classes]. Precision can be measured only where this is true."""
    return np.column_stack([reference.is_complete(one.name) for one in detector.classes])


def sweep(
    reference: Reference, detector: Detector, thresholds: Sequence[Sequence[float]] | Array, matching: str
) -> Counts:
    """Counts as [recordings, classes, thresholds], given a row of thresholds for each class."""
    recordings = len(reference.recordings)
    counts = np.zeros((4, recordings, *np.shape(thresholds)), np.float32)
    for number, row in enumerate(np.asarray(thresholds)):
        judge = Judge(reference, detector, number, matching)
        for threshold in np.unique(row):
            judged = judge.at(float(threshold))
            calls, detections = reference.recording_at(judged.calls), reference.recording_at(judged.detections)
            for kind, where in enumerate([calls, calls[judged.is_found], detections, detections[judged.is_true]]):
                counts[kind, :, number][:, row == threshold] = np.bincount(where, minlength=recordings)[:, np.newaxis]
    return Counts(*counts)
