"""The paper's soft labels and its penalty for short calls near a segment's edge."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from raven_katydid.spans import Spans, expand_ranges, overlap_s

UNKNOWN = -1.0
"""The label of a class that could not have been heard in a segment."""

_INSTANT_S = 1e-4
"""The duration given to a point selection."""
_ROUNDING_S = 1e-9


def overlap_fraction(segments: Spans, calls: Spans) -> NDArray[np.float64]:
    """Overlap of each pair, as a share of the shorter of the two."""
    return overlap_s(segments, calls) / np.minimum(segments.duration_s, calls.duration_s)


def centralization(segments: Spans, calls: Spans) -> NDArray[np.float64]:
    """For each pair: 1 if the call lies in the segment's middle half or spans its midpoint, else less by distance."""
    half_s = segments.duration_s / 2
    midpoint_s = segments.begin_s + half_s
    distance_s = np.maximum(0, np.maximum(calls.begin_s - midpoint_s, midpoint_s - calls.end_s))
    is_central = np.maximum(midpoint_s - calls.begin_s, calls.end_s - midpoint_s) <= half_s / 2 + _ROUNDING_S
    return np.where(is_central, 1, np.maximum(0, 1 - distance_s / half_s))


def with_duration(calls: Spans) -> Spans:
    return Spans(calls.begin_s, np.maximum(calls.end_s, calls.begin_s + _INSTANT_S))


def soft_labels(
    segments: Spans, calls: Spans, classes: ArrayLike, class_count: int, *, centralize: ArrayLike = False
) -> NDArray[np.float32]:
    """Labels as [segments, classes]. Each class takes its best call.

    Segments begin and end in order of time. `classes` holds each call's class number. `centralize`,
    one value or one for each call, applies the penalty to calls shorter than half a segment.
    """
    calls = with_duration(calls)
    first = np.searchsorted(segments.end_s, calls.begin_s + _ROUNDING_S)
    stop = np.searchsorted(segments.begin_s, calls.end_s - _ROUNDING_S)
    segment, call = expand_ranges(first, stop)

    pairs = segments[segment], calls[call]
    is_short = pairs[1].duration_s < pairs[0].duration_s / 2 - _ROUNDING_S
    is_penalised = np.broadcast_to(centralize, len(calls))[call] & is_short
    values = overlap_fraction(*pairs) * np.where(is_penalised, centralization(*pairs), 1)
    labels = np.zeros((len(segments), class_count), np.float32)
    np.maximum.at(labels, (segment, np.asarray(classes, int)[call]), values.astype(np.float32))
    return labels
