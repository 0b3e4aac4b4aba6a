"""How far two people's verdicts agree."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, take
from raven_katydid.annotations.verdicts import FIRST_OPINION, SECOND_OPINION, VERDICT, Verdicts
from raven_katydid.errors import KatydidError


@dataclass(frozen=True)
class Agreement:
    reviewed_by_both: int
    share: float
    kappa: float
    """Cohen's: 1 is full agreement, and 0 no more than chance would give."""
    disputes: Columns


def agreement_of(verdicts: Verdicts, first: Path, second: Path) -> Agreement:
    rows = np.array([row for row, said in enumerate(verdicts.opinions) if {first, second} <= said.keys()], int)
    if not len(rows):
        raise KatydidError(f"{first} and {second}: no detection has a verdict in both.")
    one, other = (np.array([verdicts.opinions[row][table] for row in rows], object) for table in (first, second))
    share = float(np.mean(one == other))
    chance = _chance_agreement(one, other)
    opinions = {VERDICT: np.full(len(rows), "", object), FIRST_OPINION: one, SECOND_OPINION: other}
    disputes = take(take(verdicts.detections, rows) | opinions, one != other)
    return Agreement(len(rows), share, (share - chance) / (1 - chance) if chance < 1 else 1.0, disputes)


def _chance_agreement(one: NDArray[np.object_], other: NDArray[np.object_]) -> float:
    counts = Counter(other)
    return sum(counts[verdict] for verdict in one) / len(one) ** 2
