"""Telling a detector's fixed windows from boxes that were drawn around calls."""

import numpy as np

from raven_katydid.evaluation.boxes import Boxes
from raven_katydid.spans import Spans

_USUAL_S = (3.0, 5.0)
"""BirdNET's and Perch's. One such box is evidence enough."""
_SHORTEST_S, _FEWEST = 0.5, 3
_ROUNDING_S = 0.011


def window_length(detections: Boxes, tracks: Spans, calls: Spans) -> float | None:
    """Windows have no band, or a wide one, and one length, unless they were joined or the audio ended.

    `tracks` are the recordings that hold each detection.
    """
    is_narrow = (detections.high_hz < 8 * detections.low_hz) | (detections.high_hz < 2000)
    if not len(detections) or is_narrow.any():
        return None
    is_last = detections.end_s >= tracks.end_s - _ROUNDING_S
    is_whole_file = is_last & (detections.begin_s <= tracks.begin_s + _ROUNDING_S)
    lengths_s, counts = np.unique(detections.duration_s[~is_whole_file].round(2), return_counts=True)
    candidates = list(_USUAL_S)
    if counts.max(initial=0) >= _FEWEST and (commonest_s := float(lengths_s[counts.argmax()])) >= _SHORTEST_S:
        # If the calls have that length too, it is theirs and not the detector's.
        candidates += [commonest_s] * int(_lasts(calls, commonest_s).sum() <= len(calls) / 2)
    for window_s in candidates:
        is_regular = is_last | _lasts(detections, window_s * np.maximum(1, np.round(detections.duration_s / window_s)))
        is_one = _lasts(detections, window_s)
        if is_one.any() and (is_regular.all() or is_one.mean() > 0.8):
            return window_s
    return None


def _lasts(spans: Spans, duration_s: float | np.ndarray) -> np.ndarray:
    return np.abs(spans.duration_s - duration_s) < _ROUNDING_S
