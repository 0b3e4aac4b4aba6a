"""Grouping sounds that are alike into types."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from raven_katydid.search.sounds import Values, distances

FEWEST = 5
"""A sound recurs if there are so many like it."""
_WIDTH = 1.6
"""Two groups are one if their sounds lie nearer than this on average."""
_REACH = 1.8
_AT_ONCE, _ROUNDS = 3000, 4


def types_of(traits: Values, is_clear: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Each sound's type, counted from 0 with the commonest first, or -1. Also how typical it is, from 0 to 1.

    Clear sounds found the types, a few thousand at a time. Each round takes those that fit none so far, so that a rare
    type is not lost among common ones.
    """
    random, centres = np.random.default_rng(0), np.empty((0, traits.shape[1]), np.float32)
    kind, away = np.full(len(traits), -1), np.full(len(traits), np.inf, np.float32)
    for _ in range(_ROUNDS):
        free = np.flatnonzero((away > _REACH) & is_clear)
        if len(free) < FEWEST:
            break
        drawn = traits[np.sort(random.permutation(free)[:_AT_ONCE])].astype(np.float32)
        group = fcluster(linkage(drawn, "average"), _WIDTH, "distance")
        large = np.flatnonzero(np.bincount(group) >= FEWEST)
        if not len(large):
            break
        centres = np.vstack([centres, *(drawn[group == number].mean(axis=0) for number in large)])
        for first in range(0, len(traits), _AT_ONCE):
            apart = distances(traits[part := slice(first, first + _AT_ONCE)], centres)
            kind[part], away[part] = apart.argmin(axis=1), apart.min(axis=1)
        if len(free) <= _AT_ONCE:
            break
    kind[away > _REACH] = -1
    sizes = np.bincount(kind[kind >= 0], minlength=len(centres))
    rank = np.where(sizes >= FEWEST, np.argsort(np.argsort(-sizes, kind="stable")), -1)
    return np.append(rank, -1)[kind], 1 / (1 + np.square(away / _REACH))
