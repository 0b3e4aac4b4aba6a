"""From runs of high-scoring segments to the calls that caused them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, complete, concatenate, take
from raven_katydid.detection.scanning import Scores
from raven_katydid.model.card import ModelClass
from raven_katydid.spans import Spans


@dataclass(frozen=True)
class Grid:
    """The segments of one or more channels of audio, in order, on one clock."""

    segments: Spans
    advance_s: float
    opens: NDArray[np.bool_]
    """Whether each segment is the first of its channel."""
    audio_end_s: NDArray[np.float64]
    """Where each segment's audio ends."""

    @classmethod
    def of(cls, scores: Scores, advance_s: float) -> "Grid":
        count = len(scores.first)
        return cls(scores.segments, advance_s, np.arange(count) == 0, np.full(count, scores.info.duration_s))


@dataclass(frozen=True)
class Runs:
    grid: Grid
    firsts: NDArray[np.intp]
    lasts: NDArray[np.intp]
    threshold: float
    typical_s: float


def by_duration(runs: Runs) -> Spans:
    """Training scores a segment by its share of the call, or of itself if the call is longer.

    So the first segment to pass the threshold ends just that far into the call, give or take half an advance.
    """
    grid = runs.grid
    first, last = grid.segments[runs.firsts], grid.segments[runs.lasts]
    segment_s, run_s = first.duration_s, last.end_s - first.begin_s
    inset_s = segment_s - runs.threshold * np.minimum(segment_s, runs.typical_s) - grid.advance_s / 2
    # A short call can lie anywhere in the time that its segments share.
    shared_s = first.end_s - last.begin_s
    least_s = np.maximum(shared_s, np.clip(runs.typical_s, 1.5 * grid.advance_s, segment_s))
    duration_s = np.minimum(run_s, np.maximum(run_s - 2 * inset_s, least_s))
    middle_s = first.begin_s + run_s / 2
    # No segment starts before the audio or ends after it, so there the call may reach the edge.
    closes = grid.opens[(runs.lasts + 1) % len(grid.opens)]
    begin_s = np.where(grid.opens[runs.firsts], first.begin_s, middle_s - duration_s / 2)
    return Spans(begin_s, np.where(closes, last.end_s, middle_s + duration_s / 2))


def by_shared_time(runs: Runs) -> Spans:
    """The paper's rule: the time that most of the run's segments share."""
    first, last = runs.grid.segments[runs.firsts], runs.grid.segments[runs.lasts]
    advance_s = runs.grid.advance_s
    return Spans(np.minimum(last.begin_s, first.end_s - advance_s), np.maximum(first.end_s, last.begin_s + advance_s))


GROUPINGS: dict[str, Callable[[Runs], Spans]] = {"default": by_duration, "paper": by_shared_time}


def find_calls(
    values: NDArray[np.float32], grid: Grid, *, threshold: float, typical_s: float, grouping: str
) -> tuple[Spans, NDArray[np.float32]]:
    """One class's detections, and the best score in each."""
    passing = np.flatnonzero(values >= np.float32(threshold))
    starts = np.flatnonzero((np.diff(passing, prepend=-2) > 1) | grid.opens[passing])
    firsts, lasts = passing[starts], passing[np.roll(starts, -1) - 1]
    calls = GROUPINGS[grouping](Runs(grid, firsts, lasts, threshold, typical_s))
    # A recording shorter than a segment was padded.
    end_s = np.minimum(calls.end_s, grid.audio_end_s[lasts])
    return Spans(np.minimum(calls.begin_s, end_s), end_s), np.maximum.reduceat(values[passing], starts)


def group(scores: Scores, classes: Sequence[ModelClass], *, advance_s: float, grouping: str) -> Columns:
    """A recording's detections in order of time, in true seconds and hertz."""
    grid = Grid.of(scores, advance_s)
    thresholds = np.array([one.threshold for one in classes], np.float32)
    parts = []
    for channel, number in np.argwhere(scores.values.max(axis=1) >= thresholds):
        one = classes[number]
        if not one.suppress and is_audible(one, scores.info.sample_rate):
            values = scores.values[channel, :, number]
            calls, best = find_calls(values, grid, threshold=one.threshold, typical_s=one.duration_s, grouping=grouping)
            found = {"begin_s": calls.begin_s, "end_s": calls.end_s, "score": best.astype(float).round(4)}
            band = {"low_hz": one.low_hz, "high_hz": min(one.high_hz, scores.info.sample_rate / 2)}
            parts.append(complete({**found, **band, "channel": scores.channels[channel], "label": one.name}))
    detections = concatenate(parts)
    return take(detections, np.argsort(detections["begin_s"], kind="stable"))


def is_audible(model_class: ModelClass, sample_rate: int) -> bool:
    return model_class.low_hz < sample_rate / 2
