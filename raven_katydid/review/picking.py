"""The orders in which detections are put to a person, in `review` and in `browse`."""

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, rows_by_value, take
from raven_katydid.annotations.verdicts import VERDICT, WEIGHT

ORDERS = ("best", "uncertain", "bands", "nights", "random")
PICKS = (*ORDERS, "unmatched")
_BANDS = 10

Rows = NDArray[np.intp]


def ordered(scores: NDArray[np.float64], how: str, seed: int | np.random.Generator = 0) -> Rows:
    """The order of one class's detections. Ties are shuffled, so that no recording or site comes first.

    "uncertain" begins nearest 0.5, "bands" takes from each tenth of the scores in turn, and "nights" is as "best".
    """
    rows = np.random.default_rng(seed).permutation(len(scores))
    scores = np.nan_to_num(scores[rows], nan=1)
    if how in ("best", "nights"):
        return rows[np.argsort(-scores, kind="stable")]
    if how == "uncertain":
        return rows[np.argsort(np.abs(scores - 0.5), kind="stable")]
    return rows[np.argsort(turns(_bands(scores)), kind="stable")] if how == "bands" else rows


def turns(groups: NDArray[np.int64]) -> Rows:
    """For each, how many of its group come before it."""
    order = np.argsort(groups, kind="stable")
    in_order, turn = groups[order], np.empty(len(groups), np.intp)
    turn[order] = np.arange(len(groups)) - np.searchsorted(in_order, in_order)
    return turn


def pick_detections(detections: Columns, how: str, count: int, seed: int, visits: NDArray[np.int64] | None) -> Columns:
    """Up to `count` of each class, or of each class in each of `visits`, with the number that each stands for."""
    random = np.random.default_rng(seed)
    weights = np.zeros(len(detections["score"]))
    for rows in rows_by_value(detections["label"]).values():
        rows = rows[ordered(detections["score"][rows], how, random)]
        if visits is not None:
            weights[rows[turns(visits[rows]) < count]] = 1
        elif how in ("best", "uncertain"):
            weights[rows[:count]] = 1
        else:
            bands = _bands(np.nan_to_num(detections["score"][rows], nan=1)) * (how == "bands")
            weights[rows[:count]] = np.bincount(bands)[bands[:count]] / np.bincount(bands[:count])[bands[:count]]
    texts = np.array([f"{weight:.6g}" for weight in weights[weights > 0]], object)
    return take(detections, weights > 0) | {VERDICT: np.full(len(texts), "", object), WEIGHT: texts}


def _bands(scores: NDArray[np.float64]) -> NDArray[np.int64]:
    return (scores * _BANDS).clip(0, _BANDS - 1).astype(np.int64)
