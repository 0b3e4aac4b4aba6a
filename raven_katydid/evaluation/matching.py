"""The rules for which detections are true and which calls were found, for one class on one clock.

Annotations come before detections in every call. Only the default rule pairs them one to one: under the others a call
can be found by several detections together, and one detection can find several calls. With no calls every detection is
false, and with no detections no call is found.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from raven_katydid.dataset.labels import with_duration
from raven_katydid.evaluation.boxes import ROUNDING_S, Boxes, Rows, overlapping
from raven_katydid.evaluation.pairing import LEAST_IOU, SHORTEST_S, pair
from raven_katydid.spans import Spans, covered_s, summed_overlap_s

_TOUCH_S, _LONGEST_PULSE_S = 0.005, 0.1


@dataclass(frozen=True)
class Resolution:
    segment_s: float = 0.8
    advance_s: float = 0.2
    window_s: float | None = None
    """Set if each detection is a whole window, or several joined, with no attempt to place the call in it."""

    def reach(self, calls: Spans) -> Spans:
        """As far as any segment that holds the call whole, and at least one advance beyond its ends."""
        return calls.widened(np.maximum(self.segment_s - calls.duration_s, self.advance_s))

    def tight_reach(self, calls: Spans) -> Spans:
        """No further than is needed to hold half of any box that could be paired with the call."""
        return calls.widened(np.minimum(calls.duration_s / 3 + SHORTEST_S, self.advance_s))


@dataclass(frozen=True)
class Matches:
    is_found: NDArray[np.bool_]
    """For each call."""
    is_true: NDArray[np.bool_]
    """For each detection."""
    pairs: tuple[Rows, Rows] = field(default_factory=lambda: (np.arange(0), np.arange(0)))
    """The rows of calls and of their detections, if the rule pairs them."""


def mostly_within(spans: Spans, cover: Spans) -> NDArray[np.bool_]:
    spans = with_duration(spans)
    return covered_s(spans, cover) >= spans.duration_s / 2 - ROUNDING_S


def match_one_to_one(calls: Boxes, detections: Boxes, resolution: Resolution) -> Matches:
    call, detection = pair(calls, detections)
    return Matches(_is_among(call, calls), _is_among(detection, detections), (call, detection))


def match_windows(calls: Boxes, detections: Boxes, resolution: Resolution) -> Matches:
    """A window is true if it overlaps a call, and a call is found if true windows hold half of it.

    Of windows that were joined, half the time must lie within a window's length of calls.
    """
    if resolution.window_s is None:
        is_true = _is_among(overlapping(calls.during(resolution.reach(calls)), detections)[1], detections)
        in_band = match(calls, detections[is_true], resolution)
        is_true[is_true.copy()] = in_band.is_true
        return Matches(in_band.is_found, is_true)
    call, detection = overlapping(calls, detections)
    is_true = _is_among(detection, detections) & mostly_within(detections, calls.widened(resolution.window_s))
    return Matches(_is_among(call, calls) & mostly_within(calls, detections[is_true]), is_true)


def match_touching(calls: Boxes, detections: Boxes, resolution: Resolution) -> Matches:
    """For annotations that split some pulses into pieces."""
    call, detection = overlapping(calls.widened(_TOUCH_S + 2 * ROUNDING_S), detections)
    is_pulse = detections.duration_s[detection] <= _LONGEST_PULSE_S + ROUNDING_S
    return Matches(_is_among(call[is_pulse], calls), _is_among(detection[is_pulse], detections))


def match(calls: Spans, detections: Spans, resolution: Resolution) -> Matches:
    """Matching in time alone, for detections that are rows of overlapping segments.

    A detection is true if half of it lies within the reach of calls. A call is found if true detections
    cover half its length, looking an advance beyond its ends or, if that is more, through the segment centred
    on it. So one endless detection finds nothing.
    """
    is_true = mostly_within(detections, resolution.reach(calls))
    calls = with_duration(calls)
    nearby = calls.widened(np.maximum(0, (resolution.segment_s - calls.duration_s) / 2 - resolution.advance_s))
    heard_s = covered_s(nearby, detections[is_true].widened(resolution.advance_s))
    return Matches(heard_s >= calls.duration_s / 2 - ROUNDING_S, is_true)


def match_as_the_paper(calls: Spans, detections: Spans, resolution: Resolution) -> Matches:
    """A detection is true if its overlaps sum to over 60% of it, and a call found if its own reach 50%."""
    calls, detections = with_duration(calls), with_duration(detections)
    is_found = summed_overlap_s(calls, detections) >= 0.5 * calls.duration_s - ROUNDING_S
    return Matches(is_found, summed_overlap_s(detections, calls) > 0.6 * detections.duration_s + ROUNDING_S)


def _is_among(rows: Rows, spans: Spans) -> NDArray[np.bool_]:
    return np.bincount(rows, minlength=len(spans)) > 0


@dataclass(frozen=True)
class Rule:
    match: Callable[[Boxes, Boxes, Resolution], Matches]
    wording: str
    is_tight: bool = False
    """It expects a box around each call."""


MATCHINGS = {
    "default": Rule(
        match_one_to_one,
        "Calls and detections are paired one to one. A pair overlaps in frequency and has a time IoU of at least "
        f"{LEAST_IOU}. Boxes under {SHORTEST_S * 1000:.0f} ms are first lengthened to that.",
        is_tight=True,
    ),
    "windows": Rule(
        match_windows,
        "A detection is true if its window holds a call, and it may find several. How well boxes fit is not tested.",
    ),
    "paper": Rule(
        match_as_the_paper,
        "A detection is true if calls cover over 60% of it, and a call is found if detections cover half of it.",
    ),
    "touch": Rule(
        match_touching,
        f"A call and a detection of at most {_LONGEST_PULSE_S} s match if they overlap in frequency and come within "
        f"{_TOUCH_S * 1000:.0f} ms in time. Each may match several.",
        is_tight=True,
    ),
}
