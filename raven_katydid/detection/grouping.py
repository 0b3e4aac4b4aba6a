"""From streaks of high-scoring segments to the calls that caused them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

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


@dataclass(frozen=True)
class Streaks:
    grid: Grid
    firsts: NDArray[np.intp]
    lasts: NDArray[np.intp]
    threshold: float
    typical_s: float


def by_duration(streaks: Streaks) -> Spans:
    """Training scores a segment by its share of the call, or of itself if the call is longer.

    So the first segment to pass the threshold ends just that far into the call, give or take half an advance.
    """
    grid = streaks.grid
    first, last = grid.segments[streaks.firsts], grid.segments[streaks.lasts]
    segment_s, streak_s = first.duration_s, last.end_s - first.begin_s
    inset_s = segment_s - streaks.threshold * np.minimum(segment_s, streaks.typical_s) - grid.advance_s / 2
    # A short call can lie anywhere in the time that its segments share.
    shared_s = first.end_s - last.begin_s
    least_s = np.maximum(shared_s, np.clip(streaks.typical_s, 1.5 * grid.advance_s, segment_s))
    duration_s = np.minimum(streak_s, np.maximum(streak_s - 2 * inset_s, least_s))
    middle_s = first.begin_s + streak_s / 2
    # No segment starts before the audio or ends after it, so there the call may reach the edge.
    closes = grid.opens[(streaks.lasts + 1) % len(grid.opens)]
    begin_s = np.where(grid.opens[streaks.firsts], first.begin_s, middle_s - duration_s / 2)
    return Spans(begin_s, np.where(closes, last.end_s, middle_s + duration_s / 2))


def by_shared_time(streaks: Streaks) -> Spans:
    """The paper's rule: the time that most of the streak's segments share."""
    first, last = streaks.grid.segments[streaks.firsts], streaks.grid.segments[streaks.lasts]
    advance_s = streaks.grid.advance_s
    return Spans(np.minimum(last.begin_s, first.end_s - advance_s), np.maximum(first.end_s, last.begin_s + advance_s))


GROUPINGS: dict[str, Callable[[Streaks], Spans]] = {"default": by_duration, "paper": by_shared_time}


def find_calls(
    values: NDArray[np.float32], grid: Grid, *, threshold: float, typical_s: float, grouping: str
) -> tuple[Spans, NDArray[np.float32]]:
    """One class's detections, and the best score in each."""
    passing = np.flatnonzero(values >= np.float32(threshold))
    starts = np.flatnonzero((np.diff(passing, prepend=-2) > 1) | grid.opens[passing])
    firsts, lasts = passing[starts], passing[np.roll(starts, -1) - 1]
    calls = GROUPINGS[grouping](Streaks(grid, firsts, lasts, threshold, typical_s))
    # A recording shorter than a segment was padded.
    end_s = np.minimum(calls.end_s, grid.audio_end_s[lasts])
    return Spans(np.minimum(calls.begin_s, end_s), end_s), np.maximum.reduceat(values[passing], starts)
