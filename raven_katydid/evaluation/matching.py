"""Which detections are true and which calls were found, for one class on one channel of one recording.

Annotations come before detections in every call. A call can be found by several detections together, and
one detection can find several calls.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from raven_katydid.dataset.labels import with_duration
from raven_katydid.spans import Spans, covered_s

_ROUNDING_S = 1e-7


@dataclass(frozen=True)
class Matches:
    is_found: NDArray[np.bool_]
    """For each call."""
    is_true: NDArray[np.bool_]
    """For each detection."""


def match(calls: Spans, detections: Spans, *, segment_s: float, advance_s: float) -> Matches:
    """Matching that allows for the detector's resolution.

    A call reaches as far as any segment that holds it whole, and at least one advance beyond its ends. A
    detection is true if half of it lies within such reach. A call is found if half of it lies within an
    advance of true detections, so one endless detection finds nothing.
    """
    calls, detections = with_duration(calls), with_duration(detections)
    reach = calls.widened(np.maximum(segment_s - calls.duration_s, advance_s))
    is_true = covered_s(detections, reach) >= detections.duration_s / 2 - _ROUNDING_S
    is_found = covered_s(calls, detections[is_true].widened(advance_s)) >= calls.duration_s / 2 - _ROUNDING_S
    return Matches(is_found, is_true)
