"""The two ways of evening out classes: drawing rare ones more often, or weighting their loss."""

import numpy as np
from numpy.typing import NDArray

from raven_katydid.dataset.segments import Segments

_REAL_BACKGROUND_SHARE = 0.2
_GENERATED_SHARE = 0.04
_DENIAL_SHARE = 0.3
"""Each against all calls together. A denial is a mistake that a model has made, and so teaches much."""
_LARGEST_WEIGHT = 20


def sampling_odds(segments: Segments) -> NDArray[np.float64]:
    """The chance of drawing each segment. Every class is drawn about as often, however few its segments.

    Within a class, a recording with ten times the segments is drawn twice as often.
    """
    rarity = 1 / np.maximum(segments.per_class, 1).astype(np.float32)
    odds = np.where(segments.labels > 0, rarity, 0).max(axis=1).astype(np.float64)
    odds = _evened_over_recordings(odds / odds.sum(), segments)
    is_generated = segments.kinds == "generated"
    is_real, usual = segments.is_background & ~is_generated, odds[segments.has_calls].mean()
    # With few classes, noise would otherwise be far rarer than any of them.
    odds[is_generated] = max(_GENERATED_SHARE, 0.3 / len(rarity)) / max(1, is_generated.sum())
    # Each kind of source gets an equal part, but a handful of segments must not be repeated to fill it.
    _, kind, sizes = np.unique(segments.kinds[is_real], return_inverse=True, return_counts=True)
    part = max(_REAL_BACKGROUND_SHARE, 1 / len(rarity)) / max(1, len(sizes))
    odds[is_real] = np.minimum(part / sizes[kind], 2 * usual)
    is_denial = ~segments.has_calls & ~segments.is_background
    odds[is_denial] = min(_DENIAL_SHARE / max(1, int(is_denial.sum())), 2 * usual)
    return odds / odds.sum()


def _evened_over_recordings(odds: NDArray[np.float64], segments: Segments) -> NDArray[np.float64]:
    classes = np.where(segments.has_calls, segments.labels.argmax(axis=1), segments.labels.shape[1])
    _, pair, sizes = np.unique(
        classes * len(segments.recordings) + segments.recording, return_inverse=True, return_counts=True
    )
    evened = odds * sizes[pair] ** -0.7
    return evened * (np.bincount(classes, odds) / np.maximum(np.bincount(classes, evened), 1e-300))[classes]


def class_weights(counts: NDArray[np.integer]) -> NDArray[np.float32]:
    """The weight of each class's positives: how much rarer it is than the average class."""
    counts = np.maximum(counts, 1)
    return np.clip(counts.mean() / counts, 1 / _LARGEST_WEIGHT, _LARGEST_WEIGHT).astype(np.float32)
