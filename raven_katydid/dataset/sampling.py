"""The two ways of evening out classes: drawing rare ones more often, or weighting their loss."""

import numpy as np
from numpy.typing import NDArray

from raven_katydid.dataset.segments import Segments

_REAL_BACKGROUND_SHARE = 0.2
_GENERATED_SHARE = 0.04
_LARGEST_WEIGHT = 20


def sampling_odds(segments: Segments) -> NDArray[np.float64]:
    """The chance of drawing each segment. A class with 16 times the segments is drawn twice as often."""
    rarity = np.maximum(segments.per_class, 1).astype(np.float32) ** -0.75
    odds = np.where(segments.labels > 0, rarity, 0).max(axis=1).astype(np.float64)
    odds /= odds.sum()
    is_generated = segments.kinds == "generated"
    is_real = segments.is_background & ~is_generated
    # With few classes, noise would otherwise be far rarer than any of them.
    odds[is_generated] = max(_GENERATED_SHARE, 0.3 / len(rarity)) / max(1, is_generated.sum())
    # A handful of background segments must not be repeated to fill their share.
    odds[is_real] = min(max(_REAL_BACKGROUND_SHARE, 1 / len(rarity)) / max(1, is_real.sum()), odds.max())
    return odds / odds.sum()


def class_weights(counts: NDArray[np.integer]) -> NDArray[np.float32]:
    """The weight of each class's positives: how much rarer it is than the average class."""
    counts = np.maximum(counts, 1)
    return np.clip(counts.mean() / counts, 1 / _LARGEST_WEIGHT, _LARGEST_WEIGHT).astype(np.float32)
