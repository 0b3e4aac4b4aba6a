"""Every detection of a results folder with what the verdicts make of it, kept in step as they change."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raven_katydid.annotations.frame import take
from raven_katydid.annotations.verdict_words import CONFIRMED, FALSE, UNSURE
from raven_katydid.files import natural_order
from raven_katydid.results.frames import index_of
from raven_katydid.results.reading import Results
from raven_katydid.results.verdicts import PLACE, place
from raven_katydid.review.recordings import Recordings
from raven_katydid.review.verdict_table import VerdictTable, as_columns
from raven_katydid.spans import expand_ranges

UNREVIEWED, RELABELLED = "unreviewed", "relabelled"
STATES = (UNREVIEWED, CONFIRMED, FALSE, UNSURE, RELABELLED)
_STATE_OF = {"": 0} | {word: STATES.index(word) for word in (CONFIRMED, FALSE, UNSURE)}

Rows = NDArray[np.intp]


class Added(NamedTuple):
    """A confirmed call that no detection of its class stands for."""

    recording: str
    key: str
    """Of its verdict."""
    label: str


def state_of(verdict: str) -> int:
    return _STATE_OF.get(verdict, STATES.index(RELABELLED))


class Ledger:
    def __init__(self, results: Results, recordings: Recordings) -> None:
        self.results, self.recordings = results, recordings
        self.found = (
            results.skimmer.to_fill(results.detection_columns) if results.skimmer else results.detection_columns
        )
        self.table = VerdictTable(results, recordings)
        self.recording = recordings.index.get_indexer(index_of(self.found["recording"]))
        """For each detection, its recording's row."""
        self._by_recording = np.argsort(self.recording, kind="stable")
        self._firsts = np.r_[0, np.cumsum(np.bincount(self.recording, minlength=len(recordings.index)))]
        self._label, labels = pd.factorize(self.found["label"])
        self._code_of = {label: code for code, label in enumerate(labels)}

        self.state = np.zeros(len(self._label), np.int8)
        self.key = np.full(len(self._label), None)
        """For each detection, the key of the verdict that speaks for it."""
        self.is_own, self.is_redrawn = np.zeros((2, len(self._label)), bool)
        self._added: dict[str, list[Added]] = {}
        self._counts = np.zeros((len(labels), len(STATES)), np.int64)
        self._counts[:, 0] = np.bincount(self._label)
        self.settle(self.table.recordings)

    def settle(self, recordings: Collection[str]) -> None:
        """Work out anew what the verdicts on these recordings are about."""
        listed = [recording for recording in recordings if recording in self.recordings.index]
        rows = self.rows_in(*listed)
        verdicts = {key: said for recording in listed for key, said in self.table.said_of(recording).items()}
        placed = place(as_columns(list(verdicts.values())), take({name: self.found[name] for name in PLACE}, rows))
        keys = np.array([*verdicts, None], object)
        codes, words = pd.factorize(placed.verdict)
        np.subtract.at(self._counts, (self._label[rows], self.state[rows]), 1)
        self.state[rows] = np.array(list(map(state_of, words)), np.int8)[codes]
        np.add.at(self._counts, (self._label[rows], self.state[rows]), 1)
        self.key[rows], self.is_own[rows], self.is_redrawn[rows] = keys[placed.source], placed.is_own, placed.is_redrawn
        for recording in listed:
            self._added.pop(recording, None)
        for added in map(Added, placed.added["recording"], keys[placed.added["source"]], placed.added["label"]):
            self._added.setdefault(added.recording, []).append(added)

    def rows_in(self, *recordings: str) -> Rows:
        """Only rows that have come from here are sure to have their ids, boxes and measurements."""
        at = np.array(list(map(self.recordings.row, recordings)), int)
        rows = self._by_recording[expand_ranges(self._firsts[at], self._firsts[at + 1])[0]]
        if self.results.skimmer:
            self.results.skimmer.fill(self.found, rows)
        return rows

    def rows_of(self, label: str) -> Rows:
        return np.flatnonzero(self._label == self._code_of.get(label, -1))

    def added(self, recording: str | None = None) -> list[Added]:
        return self._added.get(recording, []) if recording else [one for some in self._added.values() for one in some]

    def counts(self, label: str) -> dict[str, int]:
        counts = self._counts[self._code_of[label]].tolist() if label in self._code_of else [0] * len(STATES)
        return dict(zip(STATES, counts, strict=True))

    @property
    def classes(self) -> list[str]:
        return sorted({*self.results.classes, *(one.label for one in self.added())}, key=natural_order)
