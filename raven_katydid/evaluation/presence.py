"""Presence and absence: whether a class's best score in a clip says that it calls there.

A recording is one clip if it is labelled as a whole or lasts up to about `CLIP_S`, and is otherwise cut into equal
clips. Each clip is an example for each class. Without both kinds of example, there are no figures.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from raven_katydid.dataset.labels import soft_labels, with_duration
from raven_katydid.detection.readout import Timeline
from raven_katydid.evaluation.areas import auroc, average_precision, passing
from raven_katydid.evaluation.detectors import Detector
from raven_katydid.evaluation.metrics import RESAMPLES, Figures, plain, with_intervals
from raven_katydid.evaluation.reference import Reference
from raven_katydid.spans import Spans, covered_s, expand_ranges

CLIP_S = 10
_CURVE_POINTS = 500


def _average_precision_of_detected(positives: NDArray[np.floating], negatives: NDArray[np.floating]) -> float:
    """A clip that scores 0 has no detection, and no threshold finds it."""
    detected = positives[positives > 0]
    return average_precision(detected, negatives) * len(detected) / len(positives) if len(detected) else 0.0


AREAS = {"auroc": auroc, "average_precision": _average_precision_of_detected}


@dataclass(frozen=True)
class Examples:
    scores: NDArray[np.float32]
    is_present: NDArray[np.bool_]
    recording: NDArray[np.intp]
    repeats: NDArray[np.int64]
    """[draws, recordings]. Sets that are compared must be drawn with different seeds."""

    @classmethod
    def of(cls, reference: Reference, detector: Detector, seed: int = 0) -> "Examples":
        """A clip that holds under half of a call, or ignored time, or lies within earshot of a call, is left out."""
        clips = _clips(reference)
        earshot = clips.widened(reference.resolution.segment_s / 2)
        parts = []
        for number, one in enumerate(detector.classes):
            calls = with_duration(reference.calls(one.name))
            is_present = soft_labels(clips, calls, np.zeros(len(calls)), 1)[:, 0] >= 0.5
            is_checked = covered_s(clips, reference.ignored_for(one.name)) == 0
            is_known = is_present | (is_checked & (covered_s(earshot, calls) == 0))
            is_known &= reference.is_analysed(one.name)[reference.recording_at(clips)]
            columns = _best_scores(detector, number, clips), is_present, reference.recording_at(clips)
            parts.append([column[is_known] for column in columns])
        scores, is_present, recording = map(np.concatenate, zip(*parts, strict=True))
        return cls(scores, is_present, recording, reference.resampled(RESAMPLES, seed))

    @property
    def has_both(self) -> bool:
        return 0 < int(self.is_present.sum()) < len(self.is_present)

    @cached_property
    def areas(self) -> NDArray[np.float64]:
        """[draws, AREAS]. The first row is the set itself, and the others resample its recordings."""
        sides = [(self.scores[side], self.recording[side]) for side in (self.is_present, ~self.is_present)]
        areas = np.full((1 + RESAMPLES, len(AREAS)), np.nan)
        for row, repeats in zip(areas, self.repeats, strict=False):
            positives, negatives = (np.repeat(scores, repeats[recording]) for scores, recording in sides)
            if len(positives) and len(negatives):
                row[:] = [area(positives, negatives) for area in AREAS.values()]
        return areas


def presence_metrics(examples: Examples) -> Figures | None:
    if not examples.has_both:
        return None
    positives, negatives = examples.scores[examples.is_present], examples.scores[~examples.is_present]
    levels = np.linspace(0, 1, _CURVE_POINTS)
    thresholds = np.unique([np.quantile(side, levels, method="nearest") for side in (positives, negatives)])[::-1]
    true, false = passing(positives, thresholds), passing(negatives, thresholds)
    curve = {
        "threshold": plain(thresholds),
        "recall": plain(true / len(positives)),
        "false_positive_rate": plain(false / len(negatives)),
        "precision": plain(true / (true + false)),
    }
    return {
        "present": len(positives),
        "absent": len(negatives),
        **with_intervals(AREAS, examples.areas),
        "curve": curve,
    }


def gap(first: Examples, other: Examples) -> Figures:
    """How far each area of `other` falls below that of `first`."""
    return with_intervals(AREAS, first.areas - other.areas)


def _clips(reference: Reference) -> Spans:
    tracks = reference.extents
    is_whole = reference.is_folder_labelled[reference.recording_at(tracks)]
    counts = np.where(is_whole, 1, np.maximum(1, np.round(tracks.duration_s / CLIP_S)))
    steps, track = expand_ranges(np.zeros(len(tracks)), counts)
    clip_s = (tracks.duration_s / counts)[track]
    return Spans(tracks.begin_s[track] + steps * clip_s, tracks.begin_s[track] + (steps + 1) * clip_s)


def _best_scores(detector: Detector, number: int, clips: Spans) -> NDArray[np.float32]:
    """A segment counts for the clip that holds its middle, and another program's detection for all that it touches."""
    if isinstance(detector, Timeline):
        segments, scores = detector.grid.segments, detector.values[number]
        clip = np.searchsorted(clips.begin_s, segments.begin_s + segments.duration_s / 2) - 1
    else:
        found = detector.detections(number, 0)
        spans, scores = Spans.of_rows(found), found["score"]
        first = np.searchsorted(clips.end_s, spans.begin_s, "right")
        clip, detection = expand_ranges(first, np.searchsorted(clips.begin_s, with_duration(spans).end_s))
        scores = scores[detection]
    best = np.zeros(len(clips), np.float32)
    np.maximum.at(best, clip, scores)
    return best
