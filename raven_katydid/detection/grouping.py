"""From runs of high-scoring segments to the calls that caused them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, complete, concatenate, take
from raven_katydid.detection.scanning import Scores
from raven_katydid.model.card import ModelClass
from raven_katydid.spans import Spans, runs


def call_extents(first: Spans, last: Spans, *, threshold: float, typical_s: float, advance_s: float) -> Spans:
    """Where the call lies, given the first and last segment of each run.

    Training scores a segment by its share of the call, or of itself if the call is longer. So the first
    segment to pass the threshold ends just that far into the call, give or take half an advance.
    """
    segment_s = first.duration_s
    run_s = last.end_s - first.begin_s
    inset_s = segment_s - threshold * np.minimum(segment_s, typical_s) - advance_s / 2
    # A short call can lie anywhere in the time that its segments share.
    shared_s = first.end_s - last.begin_s
    least_s = np.maximum(shared_s, np.clip(typical_s, 1.5 * advance_s, segment_s))
    duration_s = np.minimum(run_s, np.maximum(run_s - 2 * inset_s, least_s))
    middle_s = first.begin_s + run_s / 2
    return Spans(middle_s - duration_s / 2, middle_s + duration_s / 2)


def group(scores: Scores, classes: Sequence[ModelClass], *, advance_s: float) -> Columns:
    """Detections in order of time. Each takes the best score of its run."""
    segments, duration_s = scores.segments, scores.info.duration_s
    thresholds = np.array([model_class.threshold for model_class in classes], np.float32)
    parts = []
    for channel, number in np.argwhere(scores.values.max(axis=1) >= thresholds):
        model_class, values = classes[number], scores.values[channel, :, number]
        if model_class.suppress or not is_audible(model_class, scores.info.sample_rate):
            continue
        firsts, stops = runs(values >= thresholds[number])
        first, last = segments[firsts], segments[stops - 1]
        calls = call_extents(
            first,
            last,
            threshold=model_class.threshold,
            typical_s=model_class.duration_s,
            advance_s=advance_s,
        )
        # No segment starts before the recording or ends after it, so there the call may reach the edge.
        begin_s = np.where(firsts == 0, 0, calls.begin_s)
        end_s = np.where(stops == len(values), duration_s, np.minimum(calls.end_s, duration_s))
        found = {
            "begin_s": begin_s,
            "end_s": end_s,
            "score": _best_of_runs(values, firsts),
            "channel": channel + 1,
        }
        band = {
            "low_hz": model_class.low_hz,
            "high_hz": min(model_class.high_hz, scores.info.sample_rate / 2),
        }
        parts.append(complete({**found, **band, "label": model_class.name, "file": str(scores.path)}))
    detections = concatenate(parts)
    return take(detections, np.argsort(detections["begin_s"], kind="stable"))


def is_audible(model_class: ModelClass, sample_rate: int) -> bool:
    return model_class.low_hz < sample_rate / 2


def _best_of_runs(values: NDArray[np.float32], firsts: NDArray[np.intp]) -> NDArray[np.float64]:
    # What lies between two runs is below the threshold, so it cannot be the maximum.
    return np.maximum.reduceat(values, firsts).astype(np.float64).round(4)
