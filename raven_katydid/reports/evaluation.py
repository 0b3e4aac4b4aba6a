"""The pictures of report.html."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from raven_katydid.annotations.frame import box_of
from raven_katydid.audio.recording import Recording
from raven_katydid.detection.readout import Timeline
from raven_katydid.errors import AudioError
from raven_katydid.evaluation.detectors import Detector
from raven_katydid.evaluation.reference import Reference
from raven_katydid.evaluation.sweep import Judged
from raven_katydid.reports.pictures import Excerpt, excerpt, figure_url, front_end_to_show, window_around
from raven_katydid.spans import Spans

_PRECISION, _RECALL, _FALSE = "#2a6fb0", "#3c8d5a", "#d1603d"
_WORST = 8
_MOST_CURVES = 48
_COLUMNS = 4


def overview(pooled: Mapping[str, Any], judged: Sequence[Judged]) -> str:
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    against_threshold, against_recall, scores = figure.subplots(1, 3)
    _curves(against_threshold, pooled["curve"])
    against_threshold.set(xlabel="Threshold, the same for all classes", title="Pooled")
    against_threshold.legend()
    recall, precision = (np.array(pooled["curve"][key], float) for key in ("recall", "precision"))
    # A threshold that finds nothing has no place on this curve.
    against_recall.plot(recall[recall > 0], precision[recall > 0], ".-", color=_PRECISION)
    against_recall.set(
        xlabel="Recall", ylabel="Precision", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), title="Precision against recall"
    )
    against_recall.grid(alpha=0.3)
    values, is_true = (np.concatenate([getattr(one, name) for one in judged]) for name in ("scores", "is_true"))
    scores.hist(
        [values[is_true], values[~is_true]], np.linspace(0, 1, 21), color=[_RECALL, _FALSE], label=["True", "False"]
    )
    scores.set(xlabel="Score", ylabel="Detections", title="Scores of detections")
    scores.legend()
    return figure_url(figure)


def class_curves(classes: Mapping[str, Any]) -> str | None:
    def draw(axes: Axes, name: str) -> None:
        _curves(axes, classes[name]["curve"])
        axes.axvline(classes[name]["threshold"], color="0.3", lw=1, ls="-" if classes[name]["calibrated"] else ":")

    return class_panels({name: figures["calls"] for name, figures in classes.items()}, draw)


def class_panels(calls: Mapping[str, int], draw: Callable[[Axes, str], None]) -> str | None:
    """A small plot for each of the classes with the most calls."""
    names = sorted(sorted(filter(calls.get, calls), key=lambda name: -calls[name])[:_MOST_CURVES])
    if not names:
        return None
    rows = -(-len(names) // _COLUMNS)
    figure = Figure(figsize=(10, 1.8 * rows + 0.3))
    height = figure.get_figheight()
    margins = {"left": 0.04, "right": 0.99, "top": 1 - 0.3 / height, "bottom": 0.3 / height, "hspace": 0.45}
    grid = figure.add_gridspec(rows, _COLUMNS, **margins)
    for number, name in enumerate(names):
        axes = figure.add_subplot(grid[number], xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        draw(axes, name)
        axes.set_title(f"{name[:30]} ({calls[name]})", size=9, parse_math=False)
    return figure_url(figure)


def _curves(axes: Axes, curve: Mapping[str, Any]) -> None:
    for key, colour in [("precision", _PRECISION), ("recall", _RECALL)]:
        axes.plot(curve["threshold"], np.array(curve[key], float), color=colour, label=key.capitalize())
    axes.set(xlim=(0, 1), ylim=(-0.02, 1.02))
    axes.grid(alpha=0.3)


def worst(reference: Reference, detector: Detector, judged: Sequence[Judged]) -> tuple[list[Excerpt], list[Excerpt]]:
    """The missed calls that scored lowest and the false detections that scored highest, classes taking turns."""
    misses, false_alarms = [], []
    for number, (one, outcome) in enumerate(zip(detector.classes, judged, strict=True)):
        rows = reference.rows_of.get(one.name, np.arange(0))[~outcome.is_found]
        best = _best_scores(detector, number, outcome.calls[~outcome.is_found])
        for turn, at in enumerate(np.argsort(best, kind="stable")[:_WORST]):
            box = box_of(reference.selections, rows[at])
            misses.append(
                (turn, best[at], box, one.name if np.isnan(best[at]) else f"{one.name}, best score {best[at]:.2f}")
            )
        false, scores = outcome.detections[~outcome.is_true], outcome.scores[~outcome.is_true]
        for turn, at in enumerate(np.argsort(-scores, kind="stable")[:_WORST]):
            box = box_of(vars(false), at)
            false_alarms.append((turn, -scores[at], box, f"{one.name}, score {scores[at]:.2f}"))
    return _excerpts(reference, misses), _excerpts(reference, false_alarms)


def _best_scores(detector: Detector, number: int, calls: Spans) -> np.ndarray:
    if not isinstance(detector, Timeline):
        return np.full(len(calls), np.nan)
    segments, values = detector.grid.segments, detector.values[number]
    firsts, stops = (
        np.searchsorted(segments.end_s, calls.begin_s),
        np.searchsorted(segments.begin_s, calls.end_s, "right"),
    )
    return np.array([values[first:stop].max(initial=0) for first, stop in zip(firsts, stops, strict=True)])


def _excerpts(reference: Reference, candidates: list[tuple[Any, ...]]) -> list[Excerpt]:
    pictures = []
    for _, _, (begin_s, end_s, *band), caption in sorted(candidates, key=lambda candidate: candidate[:2])[:_WORST]:
        (track,) = reference.track_at(Spans.of([(begin_s, end_s)]))
        number, channel = reference.tracks[track]
        labelled, start_s = reference.recordings[number], reference.extents.begin_s[track]
        box = (begin_s - start_s, end_s - start_s, *band)
        first_s, last_s = window_around(*box[:2])
        with suppress(AudioError), Recording(labelled.path, time_expansion=labelled.time_expansion) as recording:
            rate, slower = recording.info.sample_rate, recording.info.time_expansion
            samples = recording.excerpt(first_s, last_s)[channel - 1]
            place = f"{caption}. {labelled.path.name} at {box[0] * slower:.2f} s"
            front_end = front_end_to_show(rate, rate / 100, rate / 2, last_s - first_s)
            pictures.append(excerpt(samples, first_s, box, front_end, place, slower))
    return pictures
