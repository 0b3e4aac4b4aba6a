"""Fixed weights that gather many bins into fewer, overlapping bands."""

import numpy as np
from numpy.typing import NDArray

Weights = NDArray[np.float32]
"""[bins, bands]. Each band's weights sum to 1."""


def triangles(corners: NDArray[np.floating], bins: int) -> Weights:
    """A band peaks at each corner but the first and last, and falls to nothing at its neighbours, or a bin away."""
    below, peak, above = corners[:-2], corners[1:-1], corners[2:]
    distance = np.arange(bins)[:, np.newaxis] - peak.clip(0, bins - 1)
    weights = np.maximum(0, 1 - np.abs(distance) / np.maximum(1, np.where(distance < 0, peak - below, above - peak)))
    return (weights / weights.sum(axis=0)).astype(np.float32)


def mel_bands(low_hz: float, bin_hz: float, bins: int, count: int) -> Weights:
    """On Slaney's scale: even steps up to 1 kHz, and even ratios above."""
    hertz = low_hz + bin_hz * np.arange(-1, bins + 1)
    mels = np.where(hertz < 1000, hertz * 3 / 200, 15 + 27 * np.log(np.maximum(hertz, 1) / 1000) / np.log(6.4))
    return triangles(np.interp(np.linspace(mels[0], mels[-1], count + 2), mels, np.arange(-1, bins + 1)), bins)


def log_bands(first_bin: int, bins: int, count: int) -> Weights:
    """At most `count` bands: single bins at the bottom, and above them bands at even ratios."""
    count = min(count, bins)
    for singles in range(count + 1):
        spread = np.geomspace(max(first_bin + singles - 1, 0.5), first_bin + bins, count - singles + 2)
        if spread[1] - spread[0] >= 1 - 1e-9:
            break
    return triangles(np.r_[np.arange(-1, singles - 1), spread - first_bin], bins)
