"""The figures of an evaluation, as the plain data of metrics.json. What is undefined is None."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from raven_katydid.annotations.frame import take
from raven_katydid.annotations.verdicts import CONFIRMED, UNSURE, VERDICT, Verdicts
from raven_katydid.dataset.labels import soft_labels
from raven_katydid.detection.readout import NOT_ANALYSED, Timeline
from raven_katydid.evaluation.areas import auroc, average_precision, macro_f1
from raven_katydid.evaluation.boxes import band_iou, best_of_each, overlapping, time_iou
from raven_katydid.evaluation.detectors import Detector
from raven_katydid.evaluation.matching import MATCHINGS, mostly_within
from raven_katydid.evaluation.reference import Reference
from raven_katydid.evaluation.sweep import THRESHOLDS, Counts, Judged, completeness, ratio, sweep
from raven_katydid.spans import Spans, covered_s, overlap_s

Figures = dict[str, Any]

NOTHING = "(nothing annotated)"
RESAMPLES = 400


def plain(values: Any, decimals: int = 4) -> Any:
    """Numbers, or nested lists of them, that JSON can hold."""
    rounded = np.round(np.asarray(values, float), decimals)
    return np.where(np.isnan(rounded), None, rounded).tolist()  # type: ignore[call-overload]


def with_intervals(names: Collection[str], values: np.ndarray) -> Figures:
    """From [draws, names], in which the first row is the test set itself. Draws that never differ give no interval."""
    defined = (draws[~np.isnan(draws)] for draws in values[1:].T)
    intervals = [
        np.percentile(draws, [2.5, 97.5]) if len(draws) and np.ptp(draws) > 1e-6 else [np.nan] * 2 for draws in defined
    ]
    return dict(zip(names, plain(values[0]), strict=True)) | {
        "intervals": dict(zip(names, plain(intervals), strict=True))
    }


def call_metrics(reference: Reference, detector: Detector, matching: str) -> Figures:
    """Pooled and for each class: at the class's own threshold, and against threshold."""
    # Every segment of a model reaches a threshold of 0, whatever the audio holds.
    first = int(isinstance(detector, Timeline))
    counts = sweep(reference, detector, [[*THRESHOLDS[first:], one.threshold] for one in detector.classes], matching)
    is_complete = completeness(reference, detector)
    weights = reference.resampled(RESAMPLES).astype(np.float32)
    everywhere = counts.weighted(weights)
    complete = everywhere if is_complete.all() else counts.where(is_complete).weighted(weights)
    is_analysed = np.column_stack([reference.is_analysed(one.name) for one in detector.classes])
    is_tight = MATCHINGS[matching].is_tight
    known = np.column_stack([_hours(reference, reference.ignored_for(one.name, is_tight)) for one in detector.classes])
    hours = known * (is_analysed & is_complete)

    groups = np.array([recording.group for recording in reference.recordings])

    def draws(calls: np.ndarray) -> slice:
        """Calls that are all in one recording cannot show how the figures vary between recordings."""
        return slice(1 if len(set(groups[calls > 0])) == 1 else None)

    def of_class(number: int) -> Figures:
        rows = draws(counts.calls[:, number, -1])
        return _figures(everywhere[rows, number], complete[rows, number], weights[rows] @ hours[:, number])

    rows = draws(counts.calls[:, :, -1].sum(axis=1))
    pooled = _figures(everywhere[rows].summed(1), complete[rows].summed(1), weights[rows] @ hours.max(axis=1))
    classes = {
        one.name: {"threshold": one.threshold, "calibrated": bool(one.calibration)}
        | {"recordings_not_analysed": int((~is_analysed[:, number]).sum())}
        | of_class(number)
        for number, one in enumerate(detector.classes)
    }
    precisions = [one["average_precision"] for one in classes.values() if one["average_precision"] is not None]
    return {
        "recordings": len(reference.recordings),
        "recordings_partly_annotated": int((~is_complete.all(axis=1)).sum()),
        "hours": plain(known.max(axis=1).sum()),
        "pooled": pooled,
        "mean_average_precision": plain(np.mean(precisions)) if precisions else None,
        "classes": classes,
    }


def _hours(reference: Reference, ignored: Spans) -> np.ndarray:
    tracks = reference.extents
    return np.bincount(reference.recording_at(tracks), tracks.duration_s - covered_s(tracks, ignored)) / 3600


def _figures(counts: Counts, complete: Counts, hours: np.ndarray) -> Figures:
    """Counts are [resamples, thresholds], with the class's own threshold last.

    Only recall is taken from all the audio. The rest needs the `complete` part, in which every call is marked.
    """
    own = complete[:, -1]
    # If the calls all lie elsewhere, that part has only the false detections.
    known = np.where((own.calls == 0) & (counts.calls[:, -1] > 0), np.nan, 1)
    estimates = {
        "precision": own.precision * known,
        "recall": counts[:, -1].recall,
        "f1": own.f1,
        "average_precision": complete[:, :-1].average_precision,
        "false_per_hour": ratio(own.detections - own.true, np.where(hours > 0, hours, np.nan)),
    }
    curves = {"precision": complete[0, :-1].precision * known[0], "recall": counts[0, :-1].recall}
    untried = [None] * (len(THRESHOLDS) - len(curves["recall"]))
    return {
        **{name: int(values[0, -1]) for name, values in vars(counts).items()},
        **with_intervals(estimates, np.column_stack(list(estimates.values()))),
        "curve": {"threshold": plain(THRESHOLDS)} | {key: untried + plain(values) for key, values in curves.items()},
    }


def fit(judged: Sequence[Judged]) -> Figures | None:
    """How closely detections follow the calls that they are paired with, as both were drawn. Errors are unsigned."""
    values = [
        [
            np.abs(found.begin_s - calls.begin_s),
            np.abs(found.end_s - calls.end_s),
            time_iou(calls, found),
            np.abs(found.low_hz - calls.low_hz),
            np.abs(found.high_hz - calls.high_hz),
            band_iou(calls, found),
        ]
        for calls, found in (one.pairs for one in judged)
    ]
    names = "onset_error_s", "offset_error_s", "time_iou", "low_error_hz", "high_error_hz", "band_iou"
    known = {name: row[~np.isnan(row)] for name, row in zip(names, np.hstack(values), strict=True)}
    if not len(known["time_iou"]):
        return None
    return {
        "pairs": len(known["time_iou"]),
        **{name: plain(np.median(row), 6) if len(row) else None for name, row in known.items()},
        "time_iou_over_half": plain(np.mean(known["time_iou"] >= 0.5 - 1e-6)),
    }


def confusions(reference: Reference, names: Sequence[str], judged: Sequence[Judged], matching: str) -> list[Figures]:
    """False detections, counted by the class of the call that they overlap most. The commonest come first."""
    calls = reference.all_calls
    calls = calls if MATCHINGS[matching].is_tight else calls.during(reference.resolution.reach(calls))
    rows = []
    for name, one in zip(names, judged, strict=True):
        false = one.detections[~one.is_true]
        call, detection = overlapping(calls, false)
        nearest = call[best_of_each(detection, overlap_s(calls[call], false[detection]))]
        counts = Counter({NOTHING: len(false) - len(nearest)}) + Counter(reference.selections["label"][nearest])
        rows += [{"detected": name, "annotated": label, "count": count} for label, count in counts.items()]
    return sorted(rows, key=lambda row: -row["count"])


def segment_metrics(reference: Reference, detector: Timeline) -> Figures:
    """A segment is positive from a soft label of a half, negative at zero, and left out between."""
    segments = detector.grid.segments
    is_timed = ~reference.is_folder_labelled[reference.recording_at(segments)]
    classes = {}
    for one, values in zip(detector.classes, detector.values, strict=True):
        calls = reference.calls(one.name)
        labels = soft_labels(segments, calls, np.zeros(len(calls)), 1)[:, 0]
        counts = is_timed & (values != NOT_ANALYSED) & (covered_s(segments, reference.ignored_for(one.name)) == 0)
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
    """Each folder-labelled recording is named by its best mean score, or else by its best detection.

    One with several classes is named rightly by any of them.
    """
    pairs = zip(reference.recordings, reference.not_analysed, strict=True)
    labelled = np.flatnonzero([bool(set(one.folder_classes) - set(unheard)) for one, unheard in pairs])
    if not len(labelled):
        return None
    evidence = np.zeros((len(detector.classes), len(reference.recordings)))
    for number, row in enumerate(evidence):
        if isinstance(detector, Timeline):
            row[:] = np.bincount(reference.recording_at(detector.grid.segments), detector.values[number])
        else:
            found = detector.detections(number, 0)
            np.maximum.at(row, reference.recording_at(Spans.of_rows(found)), found["score"])
    named = np.array(
        [detector.classes[column.argmax()].name if column.any() else NOTHING for column in evidence.T[labelled]]
    )
    rights = [reference.recordings[number].folder_classes for number in labelled.tolist()]
    truth = np.array([name if name in right else right[0] for name, right in zip(named, rights, strict=True)])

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
