"""What reviewers typed beside detections in Raven."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.archive import read_archive, tables_in
from raven_katydid.annotations.frame import Columns, Table, concatenate, extras, take
from raven_katydid.annotations.headers import LABEL_HEADER, WEIGHT_HEADER, header_key
from raven_katydid.annotations.label_column import NO_LABELS
from raven_katydid.annotations.pairing import AudioIndex, path_parts
from raven_katydid.errors import TableError
from raven_katydid.project.settings import BACKGROUND

VERDICT, WEIGHT, FIRST_OPINION = "Verdict", WEIGHT_HEADER, "Verdict 1"
CONFIRMED, UNSURE, FALSE = "confirmed", "unsure", "false"
_WORDS = dict.fromkeys([CONFIRMED, "confirm", "correct", "true", "yes", "y", "ok"], CONFIRMED)
_WORDS |= dict.fromkeys([UNSURE, "unable to reject", "maybe", "?"], UNSURE)
_WORDS |= dict.fromkeys([FALSE, "wrong", "no", "n", BACKGROUND], FALSE)

Key = tuple[tuple[str, ...], int, float, str]


@dataclass(frozen=True)
class Verdicts:
    detections: Columns
    """Each detection once. Its `VERDICT` is one of the three words, the right class, or blank."""
    opinions: list[dict[Path, str]]
    """For each detection, what each table but a referee's said of it."""

    @property
    def verdict(self) -> NDArray[np.object_]:
        return self.detections[VERDICT]

    def as_annotations(self) -> Columns:
        """What is false becomes background. What is unsure or unreviewed gets a blank label."""
        labels = np.where(self.verdict == CONFIRMED, self.detections["label"], self.verdict)
        labels[self.verdict == FALSE] = BACKGROUND
        labels[self.verdict == UNSURE] = ""
        return self.detections | {"label": labels}


def read_verdicts(sources: Iterable[Path], audio: AudioIndex | None = None) -> Verdicts:
    """Where reviewers disagree the verdict is unsure, unless a table of disputes settles it."""
    sources = list(sources)
    archive = read_archive(
        tables_in(sources), label_columns=[LABEL_HEADER, NO_LABELS], audio=audio, may_be_other_text=True
    )
    tables = [table for table in archive.tables if _column(table, VERDICT)]
    lost = [
        (table.path, archive.missing_audio[table.path][0]) for table in tables if table.path in archive.missing_audio
    ]
    if failures := [*archive.failures.values(), *(f"{table}: cannot find {name}." for table, name in lost)]:
        raise TableError("\n".join(failures))
    if not tables:
        raise TableError(f'{", ".join(map(str, sources))}: holds no table with a "{VERDICT}" column.')

    columns = concatenate([table.columns | {VERDICT: _verdicts_in(table, tables)} for table in tables])
    referees = {str(table.path) for table in tables if _column(table, FIRST_OPINION)}
    rows_of: dict[Key, list[int]] = defaultdict(list)
    for row, (file, channel, begin_s, label) in enumerate(
        zip(*(columns[name] for name in ("file", "channel", "begin_s", "label")), strict=True)
    ):
        # Reviewers keep the audio in different places, and Raven rounds File Offset to four decimals.
        rows_of[tuple(path_parts(file)[-2:]), channel, round(begin_s + 1e-4 / 3, 2), label].append(row)

    settled, opinions = [], []
    for rows in rows_of.values():
        said = {columns["table"][row]: columns[VERDICT][row] for row in rows if columns[VERDICT][row]}
        opinions.append({Path(table): verdict for table, verdict in said.items() if table not in referees})
        final = {verdict for table, verdict in said.items() if table in referees} or set(said.values()) or {""}
        settled.append(final.pop() if len(final) == 1 else UNSURE)
    firsts = np.array([rows[0] for rows in rows_of.values()], int)
    return Verdicts(take(columns, firsts) | {VERDICT: np.array(settled, object)}, opinions)


def _column(table: Table, name: str) -> str | None:
    return next((found for found in extras(table.columns) if header_key(found) == header_key(name)), None)


def _verdicts_in(table: Table, all_tables: Sequence[Table]) -> NDArray[np.object_]:
    classes = {header_key(label): label for one in all_tables for label in set(one.columns["label"])}
    verdicts = []
    for typed, label, line in zip(
        table.columns[_column(table, VERDICT) or ""], table.columns["label"], table.columns["line"], strict=True
    ):
        verdict = classes.get(header_key(typed)) or _WORDS.get(typed.casefold())
        if not verdict and (near := difflib.get_close_matches(typed.casefold(), [CONFIRMED, UNSURE, FALSE], 1, 0.75)):
            raise TableError(f'{table.path}, line {line}, column "{VERDICT}": "{typed}". Did you mean "{near[0]}"?')
        verdicts.append(CONFIRMED if verdict == label else verdict or typed)
    return np.array(verdicts, object)
