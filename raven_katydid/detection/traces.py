"""From a trace, which says how sure each frame is to be inside a call, to boxes.

A call reaches as far as its trace stays above about half of its own peak. So a faint call is boxed as tightly as a
clear one, and no box depends on the threshold. A trace is reduced at once to its runs above a few fixed levels,
which take little room, and which join up exactly wherever the audio was cut into blocks.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, take

LEAST_SCORE = 0.05
"""No call with a lower score is boxed."""

_LEAST_PEAKS = np.array([0.75, 0.5, 0.33, 0.2, 0.1, LEAST_SCORE], np.float32)
_LEVELS = 0.6 * _LEAST_PEAKS
LOWEST_LEVEL = float(_LEVELS[-1])
_SUMS = ("weight", "low", "high")


def runs_of(
    numbers: NDArray[np.intp], frames: NDArray[np.intp], values: NDArray[np.floating], bands: NDArray[np.floating]
) -> Columns:
    """Given the class, frame, value and two band edges of each point that is above `LOWEST_LEVEL`.

    The points come by class, and then by frame.
    """
    is_above = values >= _LEVELS[:, np.newaxis]
    is_next = (frames[1:] - frames[:-1] == 1) & (numbers[1:] == numbers[:-1])
    is_joined = np.zeros((len(_LEVELS), len(values) + 1), bool)  # to the point before
    is_joined[:, 1:-1] = is_above[:, 1:] & is_above[:, :-1] & is_next
    levels, starts = np.divmod(np.flatnonzero(is_above > is_joined[:, :-1]), max(1, len(values)))
    stops = np.flatnonzero(is_above > is_joined[:, 1:]) % max(1, len(values)) + 1
    weighted = np.zeros((len(_SUMS), len(values) + 1))
    weighted[0, 1:], weighted[1:, 1:] = values, values * bands.T
    sums = weighted.cumsum(axis=1)
    peaks = np.maximum.reduceat(np.append(values, values[:1]), np.column_stack([starts, stops]).ravel())[::2]
    edges = {"key": numbers[starts] + (levels << 32), "first": frames[starts], "stop": frames[stops - 1] + 1}
    return edges | {"peak": peaks.astype(float)} | dict(zip(_SUMS, sums[:, stops] - sums[:, starts], strict=True))


def boxes_of(parts: Sequence[Columns], gaps: NDArray[np.floating]) -> Columns:
    """`number`, `first` and `stop` frame, `peak`, and the mean `low` and `high`. `gaps` has each class's, in frames."""
    runs = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    runs = take(runs, np.lexsort([runs["first"], runs["key"]]))
    runs = _joined(runs, gaps[runs["key"][1:] % 2**32])
    level, number = np.divmod(runs["key"], 2**32)
    is_own_level = np.searchsorted(-_LEAST_PEAKS, -runs["peak"]) == level
    edges = {edge: runs[edge] / runs["weight"] for edge in ("low", "high")}
    return take(
        {"number": number, "first": runs["first"], "stop": runs["stop"], "peak": runs["peak"]} | edges, is_own_level
    )


def _joined(runs: Columns, gaps: NDArray[np.floating]) -> Columns:
    if not len(key := runs["key"]):
        return runs
    reach = np.maximum.accumulate(np.cumsum(is_new := np.r_[True, key[1:] != key[:-1]]) * 2**40 + runs["stop"]) % 2**40
    is_break = is_new[1:] | (runs["first"][1:] - reach[:-1] > gaps)
    starts = np.concatenate([[0], np.flatnonzero(is_break) + 1])
    return (
        {"key": key[starts], "first": runs["first"][starts]}
        | {name: np.maximum.reduceat(runs[name], starts) for name in ("stop", "peak")}
        | {name: np.add.reduceat(runs[name], starts) for name in _SUMS}
    )
