"""The figures of an evaluation, as the plain data of metrics.json. What is undefined is None."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from raven_katydid.annotations.frame import take
from raven_katydid.annotations.verdicts import CONFIRMED, UNSURE, VERDICT, Verdicts
from raven_katydid.dataset.labels import soft_labels
from raven_katydid.detection.readout import NOT_ANALYSED, Timeline
from raven_katydid.evaluation.areas import auroc, average_precision, macro_f1
from raven_katydid.evaluation.detectors import Detector
from raven_katydid.evaluation.matching import mostly_within
from raven_katydid.evaluation.reference import Reference
from raven_katydid.evaluation.sweep import THRESHOLDS, Counts, Judged, ratio, sweep
from raven_katydid.spans import Spans, covered_s

Figures = dict[str, Any]

NOTHING = "(nothing annotated)"
RESAMPLES = 400


def plain(values: Any) -> Any:
    """Numbers, or nested lists of them, that JSON can hold."""
    rounded = np.round(np.asarray(values, float), 4)
    return np.where(np.isnan(rounded), None, rounded).tolist()  # type: ignore[call-overload]


def with_intervals(names: Collection[str], values: np.ndarray) -> Figures:
    """From [draws, names], in which the first row is the test set itself."""
    defined = (draws[~np.isnan(draws)] for draws in values[1:].T)
    intervals = [np.percentile(draws, [2.5, 97.5]) if len(draws) else [np.nan] * 2 for draws in defined]
    return dict(zip(names, plain(values[0]), strict=True)) | {
        "intervals": dict(zip(names, plain(intervals), strict=True))
    }


def call_metrics(reference: Reference, detector: Detector, matching: str) -> Figures:
    """Pooled and for each class: at the class's own threshold, and against threshold."""
    counts = sweep(reference, detector, [[*THRESHOLDS, one.threshold] for one in detector.classes], matching)
    tracks = reference.extents
    track_hours = (tracks.duration_s - covered_s(tracks, reference.ignored)) / 3600
    hours = np.bincount(reference.recording_at(tracks), track_hours)
    weights = reference.resampled(RESAMPLES).astype(np.float32)
    resampled = counts.weighted(weights)
    is_analysed = {one.name: reference.is_analysed(one.name) for one in detector.classes}

    classes = {
        one.name: {"threshold": one.threshold, "calibrated": bool(one.calibration)}
        | {"recordings_not_analysed": int((~is_analysed[one.name]).sum())}
        | _figures(resampled[:, number], weights @ (hours * is_analysed[one.name]))
        for number, one in enumerate(detector.classes)
    }
    precisions = [figures["average_precision"] for figures in classes.values() if figures["calls"]]
    return {
        "recordings": len(reference.recordings),
        "hours": plain(hours.sum()),
        "pooled": _figures(resampled.summed(1), weights @ (hours * np.any(list(is_analysed.values()), axis=0))),
        "mean_average_precision": plain(np.mean(precisions)) if precisions else None,
        "classes": classes,
    }


def _figures(counts: Counts, hours: np.ndarray) -> Figures:
    """`counts` are [resamples, thresholds], with the class's own threshold last."""
    own, curve = counts[:, -1], counts[:, :-1]
    estimates = {
        "precision": own.precision,
        "recall": own.recall,
        "f1": own.f1,
        "average_precision": curve.average_precision,
        "false_per_hour": ratio(own.detections - own.true, np.where(hours > 0, hours, np.nan)),
    }
    return {
        **{name: int(values[0]) for name, values in vars(own).items()},
        **with_intervals(estimates, np.column_stack(list(estimates.values()))),
        "curve": {
            "threshold": plain(THRESHOLDS),
            "precision": plain(curve.precision[0]),
            "recall": plain(curve.recall[0]),
        },
    }


def confusions(reference: Reference, names: Sequence[str], judged: Sequence[Judged]) -> list[Figures]:
    """False detections, counted by the annotated class that they overlap most. The commonest come first."""
    labels = [NOTHING, *reference.rows_of]
    reaches = [reference.resolution.reach(reference.calls(label)).merged() for label in labels[1:]]
    rows = []
    for name, one in zip(names, judged, strict=True):
        false = one.detections[~one.is_true]
        overlaps = [np.full(len(false), 1e-6), *(covered_s(false, reach) for reach in reaches)]
        counts = np.bincount(np.argmax(overlaps, axis=0))
        rows += [{"detected": name, "annotated": labels[at], "count": int(counts[at])} for at in np.flatnonzero(counts)]
    return sorted(rows, key=lambda row: -row["count"])


def segment_metrics(reference: Reference, detector: Timeline) -> Figures:
    """A segment is positive from a soft label of a half, negative at zero, and left out between."""
    segments = detector.grid.segments
    is_known = (covered_s(segments, reference.ignored) == 0) & ~reference.is_folder_labelled[
        reference.recording_at(segments)
    ]
    classes = {}
    for one, values in zip(detector.classes, detector.values, strict=True):
        calls = reference.calls(one.name)
        labels = soft_labels(segments, calls, np.zeros(len(calls)), 1)[:, 0]
        counts = is_known & (values != NOT_ANALYSED)
        positives, negatives = values[counts & (labels >= 0.5)], values[counts & (labels == 0)]
        if len(positives) and len(negatives):
            areas = auroc(positives, negatives), average_precision(positives, negatives)
            classes[one.name] = dict(zip(("auroc", "average_precision"), plain(areas), strict=True))
    means = {
        key: plain(np.mean([one[key] for one in classes.values()])) if classes else None
        for key in ("auroc", "average_precision")
    }
    return means | {"classes": classes}


def file_metrics(reference: Reference, detector: Detector) -> Figures | None:
    """Each folder-labelled recording is named by its best mean score, or else by its best detection."""
    pairs = zip(reference.recordings, reference.not_analysed, strict=True)
    labelled = np.flatnonzero([bool(one.folder_class) and one.folder_class not in unheard for one, unheard in pairs])
    if not len(labelled):
        return None
    evidence = np.zeros((len(detector.classes), len(reference.recordings)))
    for number, row in enumerate(evidence):
        if isinstance(detector, Timeline):
            row[:] = np.bincount(reference.recording_at(detector.grid.segments), detector.values[number])
        else:
            found = detector.detections(number, 0)
            np.maximum.at(row, reference.recording_at(Spans.of_rows(found)), found["score"])
    truth = np.array([reference.recordings[number].folder_class for number in labelled.tolist()])
    named = np.array(
        [detector.classes[column.argmax()].name if column.any() else NOTHING for column in evidence.T[labelled]]
    )

    def figures(counts: np.ndarray) -> tuple[float, float]:
        said, true = np.repeat(named, counts), np.repeat(truth, counts)
        return float(np.mean(said == true)), macro_f1(true, said)

    draws = [figures(counts) for counts in reference.resampled(RESAMPLES)[:, labelled] if counts.any()]
    return {"count": len(truth), **with_intervals(("accuracy", "macro_f1"), np.array(draws))}


def assessments(reference: Reference, names: Sequence[str], judged: Sequence[Judged], verdicts: Verdicts) -> Figures:
    """The paper's three: as annotated; with confirmed detections as further calls; and with unsure ones too."""
    reviewed = reference.on_clock(verdicts.detections)
    totals = np.sum(
        [(len(one.calls), one.is_found.sum(), len(one.detections), one.is_true.sum()) for one in judged], axis=0
    )
    results = {}
    for title, accepted in {"base": [], "plus_confirmed": [CONFIRMED], "plus_unsure": [CONFIRMED, UNSURE]}.items():
        rows = take(reviewed, np.isin(reviewed[VERDICT], accepted))
        added = sum(
            int(mostly_within(one.detections[~one.is_true], Spans.of_rows(rows)[rows["label"] == name]).sum())
            for name, one in zip(names, judged, strict=True)
        )
        calls, found, detections, true = totals + np.array([added, added, 0, added])
        results[title] = {
            "added": added,
            "precision": plain(ratio(true, detections)),
            "recall": plain(ratio(found, calls)),
        }
    return results
