"""Training audio as a recorder at a lower sample rate would have caught it.

A network that has only ever heard its whole band misses calls, or invents them, when the top of that band is empty.
"""

from collections.abc import Sequence

import numpy as np

from raven_katydid.audio.front_end import Framing
from raven_katydid.audio.recording import Samples
from raven_katydid.audio.resampler import resampled

_RECORDERS_RATES = [8_000, 11_025, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000, 64_000, 96_000]
_RECORDERS_RATES += [125_000, 192_000, 250_000, 384_000]
_COMMONEST_RATES = (44_100, 48_000)
_COMMONEST_WEIGHT = 3


def lower_rates(front_end: Framing, class_tops_hz: Sequence[float]) -> list[int]:
    """Those that lack part of the network's band, and still hold some class."""
    return [
        rate
        for rate in _RECORDERS_RATES
        if not front_end.is_whole_at(rate) and front_end.holds(min(class_tops_hz), rate)
    ]


def rate_odds(rates: Sequence[int]) -> np.ndarray:
    weights = np.where(np.isin(rates, _COMMONEST_RATES), _COMMONEST_WEIGHT, 1)
    return weights / weights.sum()


def through_rate(clip: Samples, sample_rate: int, lower_rate: int) -> Samples:
    """Down and up again, by the resampler that detection uses."""
    heard = resampled(resampled(clip[np.newaxis], sample_rate, lower_rate), lower_rate, sample_rate)[0, : len(clip)]
    return np.pad(heard, (0, len(clip) - len(heard)))
