"""Scoring sounds by how like each label's examples they are, and how unlike everything else that the user has named."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, concatenate, rows_by_value, take
from raven_katydid.annotations.verdict_words import FALSE
from raven_katydid.search.sounds import BOX, TRAIT_COUNT, Values, box_fit, distances, same_sounds

_HALF_AT = 1.5
_NO_RIVAL = 3.0
"""A rival that is further away counts as this near. Without one, a distance of about 2 scores 0.5."""
_LEAST_SCORE = 0.0001
_CLEAR_DB = 14
"""A fainter call scores less, as noise may happen to resemble anything."""
_LEAST_FIT = 0.3
_AT_ONCE = 2000


@dataclass
class Matcher:
    wanted: dict[str, Values]
    """By label, the traits of its examples and of confirmed calls."""
    rejected: dict[str, Values]

    @classmethod
    def of(cls, examples: Mapping[str, Values]) -> "Matcher":
        return cls(dict(examples), {label: np.empty((0, TRAIT_COUNT), np.float32) for label in examples})

    def learn(self, sounds: Columns, verdicts: Columns, renames: Mapping[str, str]) -> list[str]:
        """From one recording's verdicts, in its sounds' time. Returns the label of each call that it learnt."""
        learnt = []
        for row, (said, verdict, classes) in enumerate(
            zip(verdicts["label"], verdicts["verdict"], verdicts["classes"], strict=True)
        ):
            fit = box_fit(sounds, take(verdicts, [row])) * (sounds["channel"] == verdicts["channel"][row])
            if not len(fit) or fit.max() < _LEAST_FIT:
                continue
            traits = sounds["traits"][[fit.argmax()]]
            for label in self.wanted:
                if (name := renames.get(label, label)) in classes:
                    self.wanted[label] = np.vstack([self.wanted[label], traits])
                    learnt.append(label)
                elif name == said and (verdict == FALSE or classes):
                    self.rejected[label] = np.vstack([self.rejected[label], traits])
        return learnt

    def scores(self, traits: Values) -> Values:
        """From 0 to 1, as [labels, sounds]."""
        traits = traits.astype(np.float32)
        away = np.array([_from_kind(traits, examples) for examples in self.wanted.values()])
        best, second = np.sort(np.vstack([away, np.full((1, len(traits)), np.inf)]), axis=0)[:2]
        rival = np.minimum(np.where(away == best, second, best), _NO_RIVAL)
        for row, rejected in zip(rival, self.rejected.values(), strict=True):
            np.minimum(row, distances(traits, rejected).min(axis=1, initial=np.inf), out=row)
        return 1 / (1 + np.square(away * (away + 0.01) / (rival + 0.01) / _HALF_AT))

    def matches(self, sounds: Columns, labels: Sequence[str], count: Mapping[str, int]) -> Columns:
        """The best `count` of each of these labels in one recording. A call has at most one box of each."""
        firsts = range(0, max(1, len(sounds["traits"])), _AT_ONCE)
        scores = np.hstack([self.scores(sounds["traits"][first : first + _AT_ONCE]) for first in firsts])
        scores *= np.where(sounds["is_song"], 1, np.square(np.minimum(1, sounds["contrast_db"] / _CLEAR_DB)))
        boxes = {name: sounds[name] for name in ("channel", *BOX)}
        (one, other), parts = same_sounds(boxes), []
        for label, score in zip(self.wanted, scores.astype(float), strict=True):
            is_kept = (score >= _LEAST_SCORE) & (label in labels)
            is_kept[np.where(score[one] < score[other], one, other)] = False
            rows = np.flatnonzero(is_kept)
            rows = rows[np.argsort(-score[rows], kind="stable")[: count[label]]]
            parts.append(
                take(boxes, rows) | {"label": np.full(len(rows), label, object), "score": score[rows].round(4)}
            )
        return concatenate(parts)


def _from_kind(traits: NDArray[np.float32], examples: Values) -> NDArray[np.float32]:
    """The distance from the mean of the examples near each sound, which is surer than any one of them."""
    examples = examples.astype(np.float32)
    squares = np.square(distances(traits, examples))
    weights = np.exp((squares.min(axis=1, keepdims=True) - squares) / 2)
    return np.linalg.norm(traits - weights @ examples / weights.sum(axis=1, keepdims=True), axis=1)


def best_of(matches: Iterable[Columns], count: Mapping[str, int]) -> Columns:
    """The best `count` of each label in all the recordings, of which few are held at once."""
    held: list[Columns] = []
    for more in matches:
        held.append(more)
        if len(held) > 50:
            held = [_best(concatenate(held), count)]
    return _best(concatenate(held), count)


def _best(matches: Columns, count: Mapping[str, int]) -> Columns:
    matches = take(matches, np.argsort(-matches["score"], kind="stable"))
    kept = [rows[: count[label]] for label, rows in rows_by_value(matches["label"]).items()]
    return take(matches, np.concatenate([np.empty(0, int), *kept]))
