"""Choosing detections for a person to judge."""

import numpy as np

from raven_katydid.annotations.frame import Columns, rows_by_value, take
from raven_katydid.annotations.verdicts import VERDICT, WEIGHT

PICKS = ("bands", "uncertain", "unmatched")
_BANDS = 10


def pick_detections(detections: Columns, how: str, count: int, seed: int) -> Columns:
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
