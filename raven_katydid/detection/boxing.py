"""A recording's calls: a box with a score for each, whatever the threshold."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, take
from raven_katydid.audio.tracks import Track
from raven_katydid.detection.measurements import band_in
from raven_katydid.detection.scores import Scores
from raven_katydid.detection.tightening import tightened
from raven_katydid.detection.traces import LEAST_SCORE
from raven_katydid.model.card import ModelClass
from raven_katydid.spans import Spans, expand_ranges, overlap_s


def K(name, default):
    return type(default)(os.environ.get("K_" + name, default))


_BAND_LEEWAY = 1.25
"""How far outside its class's usual band a call's own is sought."""


def calls_in(
    scores: Scores, at: int, track: Track, classes: Sequence[ModelClass], least: Mapping[int, float]
) -> Columns:
    """Those of the channel at place `at` in the scores. `least` has the lowest score wanted of each class's number."""
    segments, values = scores.segments, scores.values[at]
    if scores.boxes is None:
        boxes = tightened(track, segments, values, classes, least)
        score = boxes["peak"]
    else:
        boxes = scores.boxes[at]
        # The segments know best who calls, and the cells whether a call is at this very place.
        score = boxes["peak"] ** K("P", 1.0) * _by_segments(
            Spans.of_rows(boxes), boxes["number"], segments, values
        ) ** K("Q", 0.5)
        if K("NMS", 0.5):
            score = _less_rivals(boxes, score, segments.duration_s[0])
        if K("ECHO", 0.0):
            score = _less_echoes(boxes, score, np.array([min(one.gap_s or 0, K("ECHO", 0.05)) for one in classes]))
    wanted = np.array([least.get(number, np.inf) for number in range(len(classes))])
    score = score.round(4)
    calls = {name: values for name, values in boxes.items() if name != "peak"} | {"score": score}
    calls = take(calls, score >= wanted[boxes["number"]])
    for row in np.flatnonzero(np.isnan(calls["low_hz"])).tolist():
        one, times_s = classes[calls["number"][row]], (calls["begin_s"][row], calls["end_s"][row])
        sought_hz = one.low_hz / _BAND_LEEWAY, min(one.high_hz, track.sample_rate) * _BAND_LEEWAY
        calls["low_hz"][row], calls["high_hz"][row] = band_in(track, *times_s, *sought_hz)
    return calls | {edge: calls[edge].round() for edge in ("low_hz", "high_hz")}


def _by_segments(
    boxes: Spans, numbers: NDArray[np.intp], segments: Spans, values: NDArray[np.float32]
) -> NDArray[np.float64]:
    """The mean score of the segments that hold a box, each by how much of it they hold."""
    rows, box = expand_ranges(
        np.searchsorted(segments.end_s, boxes.begin_s, "right"), np.searchsorted(segments.begin_s, boxes.end_s)
    )
    if not len(rows):
        return np.zeros(len(boxes))
    from raven_katydid.dataset.labels import overlap_fraction

    share = overlap_fraction(segments[rows], boxes[box])
    if K("MAX", 0):
        best = np.zeros(len(boxes))
        np.maximum.at(best, box, values[rows, numbers[box]])
        return best
    # Each was taught to score just that share.
    total = np.bincount(box, share * values[rows, numbers[box]], len(boxes))
    return np.minimum(1, total / np.maximum(1e-9, np.bincount(box, share * share, len(boxes))))


def _less_rivals(boxes: Columns, score: NDArray[np.float64], longest_s: float) -> NDArray[np.float64]:
    """Where several classes box one short call, each score loses what the best leads it by, times its own."""
    order = np.argsort(boxes["begin_s"], kind="stable")
    order = order[(Spans.of_rows(boxes).duration_s[order] < longest_s) & (score[order] >= LEAST_SCORE)]
    spans = Spans.of_rows(boxes)[order]
    later, earlier = expand_ranges(np.arange(len(order)) + 1, np.searchsorted(spans.begin_s, spans.end_s))
    shared_s = overlap_s(spans[earlier], spans[later])
    one, other = order[earlier], order[later]
    is_same = shared_s >= K("IOU", 0.4) * (spans[earlier].duration_s + spans[later].duration_s - shared_s)
    is_same &= ~(
        np.maximum(boxes["low_hz"][one], boxes["low_hz"][other])
        >= np.minimum(boxes["high_hz"][one], boxes["high_hz"][other])
    )
    one, other = one[is_same], other[is_same]
    result = score.copy()
    loser = np.where(score[one] < score[other], one, other)
    np.minimum.at(result, loser, score[loser] * (1 - K("NMS", 0.5) * score[one + other - loser]))
    return result


def _less_echoes(boxes: Columns, score: NDArray[np.float64], within_s: NDArray[np.float64]) -> NDArray[np.float64]:
    order = np.lexsort([boxes["begin_s"], boxes["number"]])
    order = order[score[order] >= LEAST_SCORE]
    clock_s = boxes["number"][order] * (boxes["end_s"].max(initial=0) + 1)
    begin_s, end_s = boxes["begin_s"][order] + clock_s, boxes["end_s"][order] + clock_s
    later, earlier = expand_ranges(
        np.arange(len(order)) + 1, np.searchsorted(begin_s, end_s + within_s[boxes["number"][order]])
    )
    one, other = order[earlier], order[later]
    result = score.copy()
    loser = np.where(score[one] < K("LEAD", 0.8) * score[other], one, other)
    np.minimum.at(result, loser, score[loser] * (1 - K("EN", 0.7) * score[one + other - loser]))
    return result
