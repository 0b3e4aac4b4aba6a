"""Counting the pulses in a call's envelope."""

import math

import numpy as np
from numpy.typing import NDArray

from raven_katydid.audio.fourier import autocorrelation

_SHORTEST_PERIOD_S = 0.002
_MOST_LAGS = 1000
_LEAST_LIKENESS = 0.2
"""Of the envelope and itself one period later. A short one needs more, as chance could give it that."""
_LEAST_SWING = 0.12
"""Of the mean amplitude. Less than this is a steady sound."""
_DIP = 0.7
"""Between two pulses, the amplitude falls below this share of the weaker."""
_FAINTEST = 0.15

Values = NDArray[np.floating]


def count_pulses(power: Values, step_s: float, noise: float) -> tuple[float, float]:
    """How many there are, and how many a second. A single pulse has no rate."""
    amplitude = np.sqrt(power, dtype=float)
    period = _period(amplitude, math.ceil(_SHORTEST_PERIOD_S / step_s))
    shortest = _SHORTEST_PERIOD_S / step_s
    reach = int(period / 8 if period else max(len(power) / 16, shortest / 4))
    smooth = smoothed(amplitude, reach)
    if smooth.max() ** 2 < 3 * noise and not period:
        return math.nan, math.nan
    peaks = _peaks(smooth, max(_FAINTEST * float(smooth.max()), 1.3 * math.sqrt(noise)), 0.6 * period or shortest)
    if len(peaks) < 2:  # a beat can be plain where no one pulse is
        return (math.nan, 1 / (step_s * period)) if len(power) > 8 * period > 0 else (len(peaks) or math.nan, math.nan)
    intervals = np.diff(peaks)
    if not period:
        return len(peaks), 1 / (step_s * intervals.mean())
    # Pauses between chirps, and pulses that were missed, say nothing of the rate.
    regular = intervals[np.abs(intervals - period) < 0.35 * period]
    return len(peaks), 1 / (step_s * (regular.mean() if len(regular) > 8 else period))


def smoothed(values: Values, reach: int) -> Values:
    """By a triangle that reaches twice that far to either side, with nothing beyond the ends."""
    if not reach:
        return values
    width = 2 * reach + 1
    sums = np.zeros(len(values) + 2 * width)
    sums[width + 1 : width + 1 + len(values)] = values
    sums = sums.cumsum().cumsum()
    return (sums[2 * width :] - 2 * sums[width:-width] + sums[: len(values)]) / width**2


def _period(amplitude: Values, shortest: int) -> float:
    """In steps, or 0 if it does not repeat."""
    if (count := len(amplitude)) < 2 * shortest + 2:
        return 0
    size = 1 << (count + min(count, _MOST_LAGS)).bit_length()
    # Without its slow swell, which would outweigh the beat of a long song.
    swing = amplitude - (amplitude.mean() if count < 1200 else smoothed(amplitude, 200))
    if np.square(swing).sum() * count < (_LEAST_SWING * amplitude.sum()) ** 2:
        return 0
    likeness = autocorrelation(swing, size)[:_MOST_LAGS]
    rise = likeness - np.minimum.accumulate(likeness)
    middle = likeness[1:-1]
    lags = 1 + np.flatnonzero((middle > likeness[:-2]) & (middle >= likeness[2:]) & (rise[1:-1] > 0.25 * likeness[0]))
    lags = lags[lags >= shortest]
    if not len(lags) or (best := likeness[lags].max()) < max(_LEAST_LIKENESS, 2.5 / math.sqrt(count)) * likeness[0]:
        return 0
    first = lags[likeness[lags] >= 0.7 * best][0]
    near = lags[(lags >= first) & (lags < 1.4 * first)]
    return top_of(likeness, int(near[likeness[near].argmax()]))


def top_of(values: Values, at: int) -> float:
    """Where the parabola through a peak and its two neighbours is highest."""
    if not 0 < at < len(values) - 1:
        return at
    before, top, after = values[at - 1 : at + 2].tolist()
    return at + (after - before) / (2 * (2 * top - before - after) or 1)


def _peaks(values: Values, least: float, distance: float) -> list[int]:
    """Neighbours that are nearer than `distance`, or have no dip between them, are one."""
    rises = np.concatenate([[True], values[1:] > values[:-1], [False]])
    (tops,) = (rises[:-1] & ~rises[1:] & (values >= least)).nonzero()
    if not len(tops):
        return []
    peaks, height, dip = [int(tops[0])], float(values[tops[0]]), math.inf
    for top, value, before in zip(
        tops[1:].tolist(), values[tops[1:]].tolist(), np.minimum.reduceat(values, tops).tolist(), strict=False
    ):
        dip = min(dip, before)
        if dip < _DIP * min(height, value) and top - peaks[-1] >= distance:
            peaks.append(top)
        elif value > height:
            peaks[-1] = top
        else:
            continue
        height, dip = value, math.inf
    return peaks
