"""Which detections are true and which calls were found, for one class on one clock.

Annotations come before detections in every call. A call can be found by several detections together, and
one detection can find several calls. With no calls every detection is false, and with no detections no
call is found.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from raven_katydid.dataset.labels import with_duration
from raven_katydid.spans import Spans, covered_s, summed_overlap_s

_ROUNDING_S = 1e-7


@dataclass(frozen=True)
class Resolution:
    segment_s: float = 0.8
    advance_s: float = 0.2

    def reach(self, calls: Spans) -> Spans:
        """As far as any segment that holds the call whole, and at least one advance beyond its ends."""
        return calls.widened(np.maximum(self.segment_s - calls.duration_s, self.advance_s))


@dataclass(frozen=True)
class Matches:
    is_found: NDArray[np.bool_]
    """For each call."""
    is_true: NDArray[np.bool_]
    """For each detection."""


def mostly_within(spans: Spans, cover: Spans) -> NDArray[np.bool_]:
    spans = with_duration(spans)
    return covered_s(spans, cover) >= spans.duration_s / 2 - _ROUNDING_S


def match(calls: Spans, detections: Spans, resolution: Resolution) -> Matches:
    """Matching that allows for the detector's resolution.

    A detection is true if half of it lies within the reach of calls. A call is found if true detections
    cover half its length, looking an advance beyond its ends or, if that is more, through the segment centred
    on it. So one endless detection finds nothing.
    """
    is_true = mostly_within(detections, resolution.reach(calls))
    calls = with_duration(calls)
    nearby = calls.widened(np.maximum(0, (resolution.segment_s - calls.duration_s) / 2 - resolution.advance_s))
    heard_s = covered_s(nearby, detections[is_true].widened(resolution.advance_s))
    return Matches(heard_s >= calls.duration_s / 2 - _ROUNDING_S, is_true)


def match_as_the_paper(calls: Spans, detections: Spans, resolution: Resolution) -> Matches:
    """A detection is true if its overlaps sum to over 60% of it, and a call found if its own reach 50%."""
    calls, detections = with_duration(calls), with_duration(detections)
    is_found = summed_overlap_s(calls, detections) >= 0.5 * calls.duration_s - _ROUNDING_S
    return Matches(is_found, summed_overlap_s(detections, calls) > 0.6 * detections.duration_s + _ROUNDING_S)


MATCHINGS: dict[str, Callable[[Spans, Spans, Resolution], Matches]] = {"default": match, "paper": match_as_the_paper}
