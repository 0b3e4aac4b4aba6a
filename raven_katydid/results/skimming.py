"""Detections without their ids and measurements, which are most of the time and memory that reading them takes."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raven_katydid.annotations.frame import CORE, Columns
from raven_katydid.errors import KatydidError
from raven_katydid.results.entries import Entry
from raven_katydid.results.frames import objects, stored_detections
from raven_katydid.results.journal import Journal
from raven_katydid.results.plan import JOURNAL_FOLDER
from raven_katydid.spans import expand_ranges

_NUMBERS = ("channel", "begin_s", "end_s", "low_hz", "high_hz", "score")
_RECORDINGS_AT_ONCE, _ROWS_AT_ONCE = 500, 20_000


class Skimmer:
    """Of each recording it keeps only where its line is, so that the journal's memory can be used again."""

    def __init__(self, out: Path, entries: Sequence[Entry]) -> None:
        self._out, self._journal = out, Journal(out / JOURNAL_FOLDER)  # an empty one, which can still read lines
        self._others = tuple(dict.fromkeys(chain(*{entry.other_columns: None for entry in entries})))
        self._line_of = {entry.id: (entry.journal, entry.position, entry.count) for entry in entries if entry.count}

    def _entries(self, recordings: Iterable[str]) -> list[Entry]:
        lines = ((recording, *self._line_of[recording]) for recording in recordings)
        return [
            Entry(recording, journal=journal, position=position, count=count, other_columns=self._others)
            for recording, journal, position, count in lines
        ]

    def detections(self) -> Columns:
        """Each has its `number` within its recording, and an `id` of None."""
        ids = list(self._line_of)
        counts = np.array([count for _, _, count in self._line_of.values()], int)
        columns: Columns = {name: np.empty(counts.sum(), int if name == "channel" else float) for name in _NUMBERS}
        labels, done = np.empty(counts.sum(), object), 0
        for first in range(0, len(ids), _RECORDINGS_AT_ONCE):
            values: dict[str, list[object]] = {name: [] for name in (*_NUMBERS, "label")}
            for _, stored in self._journal.with_detections(self._entries(ids[first : first + _RECORDINGS_AT_ONCE])):
                for name, column in values.items():
                    column += stored[name]
            rows = slice(done, done := done + len(values["label"]))
            for name in _NUMBERS:
                columns[name][rows] = np.fromiter(values[name], columns[name].dtype, done - rows.start)
            codes, names = pd.factorize(objects(values["label"]))
            labels[rows] = names[codes]
        numbers = expand_ranges(0 * counts, counts)[0].astype(np.int32)
        recordings = np.repeat(objects(ids), counts)
        return {
            "id": np.broadcast_to(objects([None]), done),
            "recording": recordings,
            **columns,
            "label": labels,
            "number": numbers,
        }

    @staticmethod
    def to_fill(detections: Columns) -> Columns:
        return detections | {"id": detections["id"].copy()}

    def fill(self, detections: Columns, rows: NDArray[np.intp]) -> None:
        """Give these rows their ids and measurements."""
        rows = rows[~detections["id"][rows].astype(bool)]
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            self._fill(detections, rows[first : first + _ROWS_AT_ONCE])

    def _fill(self, detections: Columns, rows: NDArray[np.intp]) -> None:
        entries = self._entries(pd.unique(detections["recording"][rows]))
        changed = KatydidError(f"{self._out}: `detect` has changed it meanwhile. Start `browse` again.")
        try:
            stored = stored_detections(self._journal, entries)
        except (KatydidError, OSError, ValueError, TypeError) as error:  # its lines are no longer where they were
            raise changed from error
        first_of = dict(
            zip((e.id for e in entries), np.cumsum([0, *(e.count for e in entries)]).tolist(), strict=False)
        )
        at = np.array([first_of[recording] for recording in detections["recording"][rows]]) + detections["number"][rows]
        if not np.array_equal(stored["begin_s"][at], detections["begin_s"][rows]):
            raise changed
        detections["id"][rows] = stored["id"][at]
        for name in (name for name in stored if name not in CORE and stored[name].dtype == float):
            if name not in detections:
                detections[name] = np.full(len(detections["id"]), np.nan, np.float32)
            detections[name][rows] = stored[name][at]
