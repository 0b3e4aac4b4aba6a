"""Choosing detections for a person to judge, and comparing two people's verdicts."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, rows_by_value, take
from raven_katydid.annotations.verdicts import FIRST_OPINION, VERDICT, WEIGHT, Verdicts
from raven_katydid.errors import KatydidError

PICKS = ("bands", "uncertain", "unmatched")
_BANDS = 10


def pick(detections: Columns, how: str, count: int, seed: int) -> Columns:
    """Up to `count` of each class, with the number of detections that each stands for.

    "bands" takes equally from each tenth of the score range, "uncertain" the scores nearest 0.5, and any
    other takes at random.
    """
    random = np.random.default_rng(seed)
    weights = np.zeros(len(detections["score"]))
    for rows in rows_by_value(detections["label"]).values():
        rows = random.permutation(rows)
        scores = np.nan_to_num(detections["score"][rows], nan=1)
        if how == "uncertain":
            weights[rows[np.argsort(np.abs(scores - 0.5), kind="stable")[:count]]] = 1
            continue
        bands = (scores * _BANDS).clip(0, _BANDS - 1).astype(int) * (how == "bands")
        turn = np.zeros(len(rows), int)
        for members in rows_by_value(bands).values():
            turn[members] = np.arange(len(members))
        chosen = np.argsort(turn, kind="stable")[:count]
        weights[rows[chosen]] = np.bincount(bands)[bands[chosen]] / np.bincount(bands[chosen])[bands[chosen]]
    texts = np.array([f"{weight:.6g}" for weight in weights[weights > 0]], object)
    return take(detections, weights > 0) | {VERDICT: np.full(len(texts), "", object), WEIGHT: texts}


@dataclass(frozen=True)
class Agreement:
    reviewed_by_both: int
    share: float
    kappa: float
    """Cohen's: 1 is full agreement, and 0 no more than chance would give."""
    disputes: Columns


def agreement(verdicts: Verdicts, first: Path, second: Path) -> Agreement:
    rows = np.array([row for row, said in enumerate(verdicts.opinions) if {first, second} <= said.keys()], int)
    if not len(rows):
        raise KatydidError(f"{first} and {second}: no detection has a verdict in both.")
    one, other = (np.array([verdicts.opinions[row][table] for row in rows], object) for table in (first, second))
    share = float(np.mean(one == other))
    chance = _chance_agreement(one, other)
    opinions = {VERDICT: np.full(len(rows), "", object), FIRST_OPINION: one, f"{VERDICT} 2": other}
    disputes = take(take(verdicts.detections, rows) | opinions, one != other)
    return Agreement(len(rows), share, (share - chance) / (1 - chance) if chance < 1 else 1.0, disputes)


def _chance_agreement(one: NDArray[np.object_], other: NDArray[np.object_]) -> float:
    counts = Counter(other)
    return sum(counts[verdict] for verdict in one) / len(one) ** 2
