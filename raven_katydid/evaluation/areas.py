"""Figures for scores or names against known truth. Both kinds of example must be present.

scikit-learn has these, but takes longer to import than an evaluation takes to run.
"""

import numpy as np
from numpy.typing import NDArray


def auroc(positives: NDArray[np.floating], negatives: NDArray[np.floating]) -> float:
    """The chance that a positive scores above a negative, a tie counting half."""
    ranked = np.sort(negatives)
    below = np.searchsorted(ranked, positives, "left") + np.searchsorted(ranked, positives, "right")
    return float(below.mean() / 2 / len(ranked))


def average_precision(positives: NDArray[np.floating], negatives: NDArray[np.floating]) -> float:
    """The mean precision, with each positive's score in turn as the threshold."""
    true, false = passing(positives, positives), passing(negatives, positives)
    return float(np.mean(true / (true + false)))


def passing(scores: NDArray[np.floating], thresholds: NDArray[np.floating]) -> NDArray[np.intp]:
    """How many scores reach each threshold."""
    return len(scores) - np.searchsorted(np.sort(scores), thresholds)


def macro_f1(truth: NDArray[np.str_], named: NDArray[np.str_]) -> float:
    """The mean F1 of the classes that occur in `truth`."""
    is_true, is_named = (names == np.unique(truth)[:, np.newaxis] for names in (truth, named))
    return float(np.mean(2 * (is_true & is_named).sum(axis=1) / (is_true.sum(axis=1) + is_named.sum(axis=1))))
