"""Only what sorts and filters detections, as the rest is most of the time and memory that reading them takes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import batched, chain
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns
from raven_katydid.errors import KatydidError
from raven_katydid.results.entries import Entry
from raven_katydid.results.frames import objects, stored_detections
from raven_katydid.results.journal import Journal
from raven_katydid.results.lines import detections_text
from raven_katydid.results.plan import JOURNAL_FOLDER
from raven_katydid.spans import expand_ranges

_UNREAD = {"id": None, "channel": 1, "end_s": np.nan, "low_hz": np.nan, "high_hz": np.nan}
_BUFFER_BYTES = 1 << 18
_RECORDINGS_AT_ONCE, _ROWS_AT_ONCE = 500, 20_000


class _Skimmed(msgspec.Struct, gc=False):
    begin_s: list[float]
    score: list[float | None]
    label: list[str]


class Skimmer:
    """Of each recording it keeps only where its line is, so that the journal's memory can be used again."""

    def __init__(self, out: Path, entries: Sequence[Entry], edited: Columns) -> None:
        """`edited` are the detections of other recordings, whose tables the user has changed."""
        self._edited = edited
        self._out, self._journal = out, Journal(out / JOURNAL_FOLDER)  # an empty one, which can still read lines
        self._others = tuple(dict.fromkeys(chain(*{entry.other_columns: None for entry in entries})))
        in_order = sorted(sorted(entries, key=attrgetter("position")), key=attrgetter("journal"))  # spares seeking
        self._line_of = {entry.id: (entry.journal, entry.position, entry.count) for entry in in_order if entry.count}

    def detections(self) -> Columns:
        """Each has its `number` within its recording or, below 0, from the end of those that were edited.

        Its `id` is None, and its box unknown, until it is filled in.
        """
        counts, edited = np.array([count for _, _, count in self._line_of.values()], int), self._edited
        stored, done, lines = int(counts.sum()), 0, self._skimmed()
        total = stored + len(edited["id"])
        columns: Columns = {"begin_s": np.empty(total), "score": np.empty(total), "label": np.empty(total, object)}
        for name, column in columns.items():
            column[stored:] = edited[name]
        for batch in batched(lines, _RECORDINGS_AT_ONCE, strict=False):
            first = done
            for name, column in columns.items():
                values = np.fromiter(chain.from_iterable(map(attrgetter(name), batch)), column.dtype)
                if name == "label":  # one string for each class, and not for each detection
                    codes, labels = pd.factorize(values)
                    values = labels[codes]
                column[first : (done := first + len(values))] = values
        columns["recording"] = np.append(np.repeat(objects(list(self._line_of)), counts), edited["recording"])
        columns["number"] = np.append(expand_ranges(0 * counts, counts)[0], np.arange(stored - total, 0)).astype("i4")
        return columns | {name: np.broadcast_to(np.array(blank), total) for name, blank in _UNREAD.items()}

    def _skimmed(self) -> Iterator[_Skimmed]:
        decoder, files = msgspec.json.Decoder(_Skimmed), dict[str, BinaryIO]()
        with ExitStack() as stack:
            for journal, position, _ in self._line_of.values():
                if journal not in files:
                    files[journal] = stack.enter_context(Path(journal).open("rb", buffering=_BUFFER_BYTES))
                files[journal].seek(position)
                try:
                    yield decoder.decode(detections_text(files[journal].readline()))
                except msgspec.DecodeError as error:
                    raise KatydidError(f"{journal}: is damaged at byte {position:,}.") from error

    @staticmethod
    def to_fill(detections: Columns) -> Columns:
        return detections | {name: detections[name].copy() for name in _UNREAD}

    def fill(self, detections: Columns, rows: NDArray[np.intp]) -> None:
        """Give these rows their ids, boxes and measurements."""
        rows = rows[~detections["id"][rows].astype(bool)]
        if len(edited := rows[detections["number"][rows] < 0]):
            _copy(self._edited, detections["number"][edited], detections, edited)
            rows = np.setdiff1d(rows, edited)
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            self._fill(detections, rows[first : first + _ROWS_AT_ONCE])

    def _fill(self, detections: Columns, rows: NDArray[np.intp]) -> None:
        codes, recordings = pd.factorize(detections["recording"][rows])
        entries = [
            Entry(recording, journal=journal, position=position, count=count, other_columns=self._others)
            for recording in recordings
            for journal, position, count in [self._line_of[recording]]
        ]
        changed = KatydidError(f"{self._out}: `detect` has changed it meanwhile. Start `browse` again.")
        try:
            stored = stored_detections(self._journal, entries)
        except (KatydidError, OSError, ValueError, TypeError) as error:  # its lines are no longer where they were
            raise changed from error
        at = np.cumsum([0, *(entry.count for entry in entries)])[codes] + detections["number"][rows]
        if not np.array_equal(stored["begin_s"][at], detections["begin_s"][rows]):
            raise changed
        _copy(stored, at, detections, rows)


def _copy(source: Columns, at: NDArray[np.intp], detections: Columns, rows: NDArray[np.intp]) -> None:
    for name, values in source.items():
        if name not in detections and values.dtype == float:
            detections[name] = np.full(len(detections["id"]), np.nan, np.float32)
        if name in detections and name != "label":  # it may have been renamed
            detections[name][rows] = values[at]
