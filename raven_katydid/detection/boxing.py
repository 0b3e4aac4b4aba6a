"""A recording's calls: a box with a score for each, whatever the threshold."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, take
from raven_katydid.audio.tracks import Track
from raven_katydid.dataset.labels import overlap_fraction
from raven_katydid.detection.measurements import band_in
from raven_katydid.detection.scores import Scores
from raven_katydid.detection.tightening import tightened
from raven_katydid.detection.traces import LEAST_SCORE
from raven_katydid.model.card import ModelClass
from raven_katydid.spans import Spans, expand_ranges, overlap_s, overlapping_pairs

_BAND_LEEWAY = 1.25
"""How far outside its class's usual band a call's own is sought."""
_SEGMENTS_AVERAGED = 12
_SAME_CALL_OVERLAP = 0.6
_RIVALS_SHARE = 0.5

Array = NDArray[np.float64]


def calls_in(
    scores: Scores,
    at: int,
    track: Track,
    classes: Sequence[ModelClass],
    least: Array,
    is_heard: NDArray[np.bool_],
) -> Columns:
    """Those of the channel at place `at` in the scores.

    `least` has the lowest score that is wanted of each class, or infinity. Those of a class not heard mean nothing.
    """
    segments, values = scores.segments, scores.values[at]
    if scores.boxes is None:
        boxes = tightened(track, segments, values, classes, least)
        score = boxes["peak"]
    else:
        boxes = take(scores.boxes[at], is_heard[scores.boxes[at]["number"]])
        # The cells know whether a call is at this very place, and the segments know best whose it is.
        score = boxes["peak"] * np.sqrt(_by_segments(Spans.of_rows(boxes), boxes["number"], segments, values))
        score = _less_rivals(boxes, score, classes, segments.duration_s[0])
    calls = {name: column for name, column in boxes.items() if name != "peak"} | {"score": score.round(4)}
    calls = take(calls, calls["score"] >= least[calls["number"]])
    for row in sorted(np.flatnonzero(np.isnan(calls["low_hz"])).tolist(), key=calls["begin_s"].__getitem__):
        one, times_s = classes[calls["number"][row]], (calls["begin_s"][row], calls["end_s"][row])
        sought_hz = one.low_hz / _BAND_LEEWAY, min(one.high_hz, track.sample_rate) * _BAND_LEEWAY
        calls["low_hz"][row], calls["high_hz"][row] = band_in(track, *times_s, *sought_hz)
    return calls | {edge: calls[edge].round() for edge in ("low_hz", "high_hz")}


def _by_segments(boxes: Spans, numbers: NDArray[np.intp], segments: Spans, values: NDArray[np.float32]) -> Array:
    """What the segments that hold a box make of it on average or, if it is long, in its best few seconds."""
    first, stop = segments.end_s.searchsorted(boxes.begin_s, "right"), segments.begin_s.searchsorted(boxes.end_s)
    rows, box = expand_ranges(first, stop)
    parts = -(-(stop - first) // _SEGMENTS_AVERAGED)
    part = (parts.cumsum() - parts)[box] + (rows - first[box]) * parts[box] // (stop - first)[box]
    # A segment was taught to score its share of the call.
    share = overlap_fraction(segments[rows], boxes[box])
    estimates = np.bincount(part, share * values[rows, numbers[box]]) / (np.bincount(part, share * share) + 1e-9)
    best = np.zeros(len(boxes))
    np.maximum.at(best, np.repeat(np.arange(len(boxes)), parts), np.minimum(estimates, 1))
    return best


def _less_rivals(boxes: Columns, score: Array, classes: Sequence[ModelClass], longest_s: float) -> Array:
    """Where two classes box one short call, or a pulse of it, the likelier takes a share of the other's score.

    Long songs are left alone, as two species may well sing through the same minute.
    """
    spans = Spans.of_rows(boxes)
    rows = np.flatnonzero((spans.duration_s < longest_s) & (score >= LEAST_SCORE))
    one, other = (rows[side] for side in overlapping_pairs(spans[rows]))
    usual_hz = np.array([(known.low_hz, known.high_hz) for known in classes])[boxes["number"]]
    drawn_hz = np.column_stack([boxes["low_hz"], boxes["high_hz"]])
    bands = Spans.of(np.where(np.isnan(drawn_hz), usual_hz, drawn_hz))
    is_same = overlap_fraction(spans[one], spans[other]) >= _SAME_CALL_OVERLAP
    is_same &= overlap_s(bands[one], bands[other]) > 0
    one, other = one[is_same], other[is_same]
    weaker, result = np.where(score[one] < score[other], one, other), score.copy()
    np.minimum.at(result, weaker, score[weaker] * (1 - _RIVALS_SHARE * score[one + other - weaker]))
    return result
