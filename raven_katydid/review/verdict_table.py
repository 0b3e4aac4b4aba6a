"""A results folder's table of verdicts, held as its lines so that writing it again takes no time."""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from raven_katydid.annotations.frame import CORE, Columns, complete, concatenate, free_name
from raven_katydid.annotations.headers import ID_HEADER, MODEL_HEADER
from raven_katydid.annotations.playback import Playback
from raven_katydid.annotations.verdict_words import SEVERAL
from raven_katydid.annotations.verdicts import (
    CHOSEN,
    VERDICT,
    VERDICTS_TABLE,
    Verdicts,
    column_called,
    opinions_in,
    read_verdicts,
    reviewed_tables,
)
from raven_katydid.annotations.writing import encoded, render_raven
from raven_katydid.atomic import atomic_file
from raven_katydid.files import file_stamp
from raven_katydid.results.frames import objects
from raven_katydid.results.reading import Results
from raven_katydid.results.verdicts import PLACE
from raven_katydid.review.recordings import Recordings

SAID = (*PLACE, "verdict", "classes")
_OURS = (VERDICT, CHOSEN, ID_HEADER, MODEL_HEADER)

Said = dict[str, Any]
"""One verdict, with the fields of `SAID`."""


@dataclass(frozen=True)
class Row:
    said: Said
    others: Mapping[str, str]
    """The text of any columns that the user has added."""
    line: str
    """Without its number."""


def as_columns(rows: list[Said]) -> Columns:
    kinds = {name: values.dtype for name, values in complete({"begin_s": []}).items()}
    return {name: np.fromiter((row[name] for row in rows), kinds.get(name, object), len(rows)) for name in SAID}


def as_rows(said: Columns) -> list[Said]:
    return [dict(zip(SAID, row, strict=True)) for row in zip(*(said[name].tolist() for name in SAID), strict=True)]


class VerdictTable:
    """Its rows go by their detections' ids. Those of the recordings' own tables count too, and are never changed."""

    def __init__(self, results: Results, recordings: Recordings) -> None:
        self.path, self._results, self._recordings = results.folder / VERDICTS_TABLE, results, recordings
        self.stamp = file_stamp(self.path)
        self.rows: dict[str, Row] = {}
        self._ids_in: dict[str, dict[str, None]] = defaultdict(dict)
        self._starts_s: dict[str, float] = {}
        self._length_s = 0.0
        self._others: list[str] = []
        self._in_own_tables: dict[str, dict[str, Said]] = defaultdict(dict)
        own = read_verdicts(results.tables_with_verdicts, classes=results.classes, renames=results.renames)
        for said in as_rows(results.placed(own)):
            self._in_own_tables[said["recording"]][said["id"]] = said
        if self.stamp:
            self._read()

    def _read(self) -> None:
        (table,) = reviewed_tables([self.path])
        labels, opinions = opinions_in([table], self._results.classes, self._results.renames)
        verdicts, classes = (objects([one[at] for one in opinions]) for at in (0, 1))
        said = self._results.placed(Verdicts(table.columns | {VERDICT: verdicts}, classes, []))
        ours = {name: column_called(name, table.columns) for name in _OURS}
        self._others = [name for name in said if name in table.columns and name not in (*CORE, *ours.values())]
        texts = {name: table.columns[name] for name in self._others}
        texts |= {name: table.columns[found] for name, found in ours.items() if found and name != ID_HEADER}
        lines = self._lines(said, texts)
        for at, one in enumerate(as_rows(said)):
            one["label"] = labels[at]
            others = {name: texts[name][at] for name in self._others}
            self._put(free_name(one["id"], self.rows), Row(one, others, lines[at]))

    @property
    def recordings(self) -> set[str]:
        return {*self._ids_in, *self._in_own_tables}

    def said(self, recording: str, key: str) -> Said:
        """Empty if there is no such verdict."""
        return self.rows[key].said if key in self.rows else self._in_own_tables.get(recording, {}).get(key, {})

    def said_of(self, recording: str) -> dict[str, Said]:
        own = {key: self.rows[key].said for key in self._ids_in.get(recording, ())}
        return self._in_own_tables.get(recording, {}) | own

    def new_rows(self, verdicts: list[Said], replaced: list[Row | None]) -> list[Row]:
        """Each keeps the user's own columns of the row that it replaces."""
        others = [row.others if row else {} for row in replaced]
        texts = {name: objects([kept.get(name, "") for kept in others]) for name in self._others}
        named = [SEVERAL.join(one["classes"]) if set(one["classes"]) - {one["label"]} else "" for one in verdicts]
        texts[VERDICT] = objects([name or one["verdict"] for name, one in zip(named, verdicts, strict=True)])
        texts[CHOSEN] = objects(named)
        texts[MODEL_HEADER] = objects(["" if np.isnan(one["score"]) else self._results.model for one in verdicts])
        said = as_columns(verdicts) | {"file": np.full(len(verdicts), "", object)}
        return list(map(Row, verdicts, others, self._lines(said, texts)))

    def written_again(self, rows: Mapping[str, Row | None]) -> dict[str, Row | None]:
        """Rows of an earlier time, when the table may have had other columns."""
        old = {key: row for key, row in rows.items() if row}
        new = self.new_rows([row.said for row in old.values()], list(old.values()))
        return {**rows, **dict(zip(old, new, strict=True))}

    def save(self, changes: Mapping[str, Row | None]) -> None:
        """They are on disk when this returns. If it fails, nothing has changed."""
        rows = (row for row in {**self.rows, **changes}.values() if row)
        text = "".join([self._rendered({}, {})[0], *(f"\n{at}\t{row.line}" for at, row in enumerate(rows, 1)), "\n"])
        with atomic_file(self.path) as partial:
            with partial.open("wb") as file:
                file.write(encoded(text, "raven"))
                file.flush()
                os.fsync(file.fileno())
            stamp = file_stamp(partial)
        self.stamp = stamp
        for key, row in changes.items():
            self._put(key, row)

    def _put(self, key: str, row: Row | None) -> None:
        if row:
            self.rows[key] = row
            self._ids_in[row.said["recording"]][key] = None
        elif old := self.rows.pop(key, None):
            del self._ids_in[old.said["recording"]][key]

    def _lines(self, said: Columns, texts: Columns) -> list[str]:
        """Recordings lie end to end in the order of their first verdicts, so that no line ever has to change."""
        ids = said["recording"].tolist()
        played = self._results.retimed({name: said[name] for name in CORE}, ids, Playback.to_played)
        for at, recording in enumerate(ids):
            if recording not in self._starts_s:
                self._starts_s[recording] = self._length_s
                self._length_s += self._recordings.played_s(recording) or played["end_s"][at]
            played["file"][at] = self._recordings.file(recording) or played["file"][at]
        played["file_start_s"] = np.array([self._starts_s[recording] for recording in ids])
        return [line.partition("\t")[2] for line in self._rendered(played, texts | {ID_HEADER: said["id"]})[1:]]

    def _rendered(self, played: Columns, texts: Columns) -> list[str]:
        """The header and the lines. A first row, which is dropped, gives every table the same columns."""
        rows = complete({"begin_s": [], **played, **dict.fromkeys([*_OURS, *self._others], ""), **texts})
        first = complete({"begin_s": [0], "file": "a/a.wav", "score": 1, **dict.fromkeys([*_OURS, *self._others], "")})
        header, _, *lines, _ = render_raven(concatenate([first, rows])).text.split("\n")
        return [header, *lines]
