"""Choosing each class's threshold, from annotated audio or from reviewers' verdicts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from raven_katydid.annotations.verdicts import CONFIRMED, UNSURE, Verdicts
from raven_katydid.evaluation.detectors import Detector
from raven_katydid.evaluation.reference import Reference
from raven_katydid.evaluation.sweep import Counts, completeness, sweep
from raven_katydid.model.card import Calibration, ModelCard

CANDIDATES = np.arange(5, 100) / 100
FEWEST_CALLS = 5
_AS_GOOD = 0.01


@dataclass(frozen=True)
class Choice:
    threshold: float | None
    """None if the evidence supports none."""
    calibration: Calibration | None
    note: str


def from_annotations(
    reference: Reference,
    detector: Detector,
    precision: float | None,
    matching: str,
    *,
    limits: tuple[float, float] = (0, 1),
) -> dict[str, Choice]:
    """From fully annotated audio alone. Elsewhere no detection is known to be false, so all look precise."""
    # Beyond a limit all candidates score as the limit does, and so lose to it, as it is nearer 0.5.
    thresholds = np.tile(CANDIDATES.clip(*limits), (len(detector.classes), 1))
    counts = sweep(reference, detector, thresholds, matching).where(completeness(reference, detector)).summed(0)
    choices = {}
    for number, one in enumerate(detector.classes):
        choices[one.name] = choose(counts[number], precision, int(counts.calls[number, 0]), "annotated calls")
        if not choices[one.name].calibration and counts.calls[number, 0] < len(reference.calls(one.name)):
            choices[one.name] = Choice(None, None, "precision is unknown: the audio is not fully annotated")
        if not reference.is_analysed(one.name).any():
            choices[one.name] = Choice(None, None, "not analysed: the sample rate is too low")
    return choices


def from_verdicts(verdicts: Verdicts, names: Sequence[str], precision: float | None) -> dict[str, Choice]:
    """Each verdict stands for as many detections as its sampling weight. Unsure ones are left out."""
    reviewed, weights = verdicts.detections, verdicts.weights
    is_decided = ~np.isin(verdicts.verdict, ["", UNSURE]) & ~np.isnan(reviewed["score"])
    choices = {}
    for name in names:
        rows = is_decided & (reviewed["label"] == name)
        scores, is_true = reviewed["score"][rows], verdicts.verdict[rows] == CONFIRMED
        # Nothing is known of scores below the lowest that was reviewed.
        passes = (scores >= CANDIDATES[:, np.newaxis]) & (CANDIDATES[:, np.newaxis] > scores.min(initial=1) - 0.01)
        true = passes @ (weights[rows] * is_true)
        counts = Counts(np.full(len(CANDIDATES), weights[rows] @ is_true), true, passes @ weights[rows], true)
        choices[name] = choose(counts, precision, int(is_true.sum()), "confirmed detections", knows_recall=False)
    return choices


def choose(counts: Counts, precision: float | None, evidence: int, noun: str, *, knows_recall: bool = True) -> Choice:
    """The best F1, or the most recall at the wanted precision. Of thresholds about as good, the nearest to 0.5."""
    # Nine right of nine cannot show that a tenth would be wrong.
    needed = FEWEST_CALLS if precision is None else max(FEWEST_CALLS, math.ceil(1 / max(1 - precision, 0.01) - 1e-9))
    if evidence < needed:
        return Choice(None, None, f"too thin: {evidence} {noun}, and {needed} are needed")
    if precision is None:
        merit = counts.f1
    else:
        # A threshold counts only if those just above it are precise too, and not just lucky.
        precise = np.r_[~(counts.precision < precision), [True] * 5]
        steady = np.lib.stride_tricks.sliding_window_view(precise, 6).all(axis=1)
        merit = np.where(steady & (counts.true >= FEWEST_CALLS), counts.recall, 0)
    if not merit.max() > 0:
        return Choice(None, None, "no threshold finds its calls" + ("" if precision is None else " that precisely"))
    # One error moves F1 by about 1 / (2 * evidence), and is no reason to leave 0.5.
    slack = max(_AS_GOOD, 0.6 / evidence) if precision is None else _AS_GOOD
    good = np.flatnonzero(merit >= merit.max() * (1 - slack))
    best = good[np.abs(CANDIDATES[good] - 0.5).argmin()]
    measured = Calibration(
        evidence=f"{evidence} {noun}",
        precision=round(float(counts.precision[best]), 4),
        recall=round(float(counts.recall[best]), 4) if knows_recall else None,
    )
    return Choice(float(CANDIDATES[best]), measured, measured.evidence)


def with_choices(card: ModelCard, choices: dict[str, Choice]) -> ModelCard:
    classes = tuple(
        one.model_copy(update={"threshold": choice.threshold, "calibration": choice.calibration})
        if (choice := choices.get(one.name)) and choice.calibration
        else one
        for one in card.classes
    )
    return card.model_copy(update={"classes": classes})
