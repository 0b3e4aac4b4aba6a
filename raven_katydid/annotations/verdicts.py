"""What reviewers said of detections, in Raven or in `browse`, with each detection once."""

import filecmp
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.class_names import read_class_names, renamed
from raven_katydid.annotations.formats.rows import finite_number
from raven_katydid.annotations.frame import Columns, Table, complete, concatenate, extras, take
from raven_katydid.annotations.gathering import read_archive, tables_in
from raven_katydid.annotations.headers import ID_HEADER, LABEL_HEADER, OFFSET_ROUNDING_S, WEIGHT_HEADER, header_key
from raven_katydid.annotations.label_column import NO_LABELS
from raven_katydid.annotations.pairing import AudioIndex, path_parts, recording_name, without_audio_suffix
from raven_katydid.annotations.verdict_words import CONFIRMED as CONFIRMED
from raven_katydid.annotations.verdict_words import FALSE as FALSE
from raven_katydid.annotations.verdict_words import SEVERAL, Opinion, Vocabulary, declared_in
from raven_katydid.annotations.verdict_words import UNSURE as UNSURE
from raven_katydid.errors import TableError
from raven_katydid.project.settings import BACKGROUND

VERDICTS_TABLE = "verdicts.selections.txt"
"""In a results folder."""
VERDICT, WEIGHT, FIRST_OPINION, SECOND_OPINION = "Verdict", WEIGHT_HEADER, "Verdict 1", "Verdict 2"
CHOSEN = "Chosen Class"
"""Repeats a class that was chosen in `browse`, which makes it known wherever the table is taken."""
DENIED = "denied"
"""A column that selections may have. A background row with a class in it says only that this class is absent."""

_HEADER_BYTES = 1 << 14
_MOST_FAULTS = 10


@dataclass(frozen=True)
class Verdicts:
    detections: Columns
    """Each detection once. Its `VERDICT` is one of the three words, the right classes, or blank."""
    classes: NDArray[np.object_]
    """For each detection, a tuple of the classes that are said to call there."""
    opinions: list[dict[Path, str]]
    """For each detection, what each table but a referee's said of it."""

    @property
    def verdict(self) -> NDArray[np.object_]:
        return self.detections[VERDICT]

    @property
    def weights(self) -> NDArray[np.float64]:
        """How many detections each stands for: 1, unless it was sampled."""
        cells = self.detections.get(WEIGHT, np.full(len(self.verdict), "", object))
        weights = np.ones(len(cells))
        for row in np.flatnonzero(cells.astype(bool) & (cells != "NA")):
            place = f'{self.detections["table"][row]}, line {self.detections["line"][row]}, column "{WEIGHT}"'
            weights[row] = finite_number(cells[row], place)
            if weights[row] <= 0:
                raise TableError(f"{place}: it must be above 0.")
        return weights

    def as_annotations(self) -> Columns:
        """A row for each class that calls. What is unsure or unreviewed gets a blank label.

        What is false is labelled background. It, and what was given another class, has its own under `DENIED`.
        """
        is_false = self.verdict == FALSE
        labels = [names or (BACKGROUND if false else "",) for names, false in zip(self.classes, is_false, strict=True)]
        rows = np.repeat(np.arange(len(labels)), np.array(list(map(len, labels)), int))
        is_wrong = [
            names != ("",) and own not in names for own, names in zip(self.detections["label"], labels, strict=True)
        ]
        columns = take(self.detections | {DENIED: np.where(is_wrong, self.detections["label"], "")}, rows)
        return columns | {"label": np.array([name for names in labels for name in names], object)}


def read_verdicts(
    sources: Iterable[Path],
    audio: AudioIndex | None = None,
    *,
    classes: Iterable[str] = (),
    renames: Mapping[str, str] | None = None,
) -> Verdicts:
    """From reviewed tables, results folders, and other folders that hold reviewed tables.

    A verdict may name the class of any detection in them, one of `classes`, or one that is declared new.
    """
    sources, renames = list(sources), dict(renames or {})
    for source in sources:
        if source.is_dir() or source.name == VERDICTS_TABLE:
            renames = read_class_names(source if source.is_dir() else source.parent) | renames
    return _settled(reviewed_tables(sources, audio), classes, renames)


def reviewed_tables(sources: Sequence[Path], audio: AudioIndex | None = None) -> list[Table]:
    paths = [path for path, is_named in tables_in(sources).items() if is_named or _mentions_verdicts(path)]
    archive = read_archive(paths, label_columns=[LABEL_HEADER, NO_LABELS], audio=audio, may_be_other_text=True)
    tables = [table for table in archive.tables if column_called(VERDICT, table.columns)]
    lost = [
        (table.path, archive.missing_audio[table.path][0]) for table in tables if table.path in archive.missing_audio
    ]
    if failures := [*archive.failures.values(), *(f"{table}: cannot find {name}." for table, name in lost)]:
        raise TableError("\n".join(failures))
    reviewed = {path for table in tables for path in (table.path, *table.path.parents)}
    for source in sources:
        if source not in reviewed and not read_class_names(source):
            raise TableError(f'{source}: holds no table with a "{VERDICT}" column.')
    return tables


def _settled(tables: Sequence[Table], classes: Iterable[str], renames: Mapping[str, str]) -> Verdicts:
    """Where reviewers disagree the verdict is unsure, unless a table of disputes settles it."""
    labels, said = opinions_in(tables, classes, renames)
    columns = concatenate([table.columns for table in tables] or [complete({"begin_s": []})])
    columns = columns | {"label": labels}
    path_of = {str(table.path): table.path for table in tables}
    folders = {table.path.parent for table in tables if table.path.name == VERDICTS_TABLE}
    rank_of = {str(table.path): _rank(table, folders) for table in tables}
    kept, settled, opinions = [], [], []
    for rows in _same_detections(tables, columns):
        latest = {columns["table"][row]: row for row in rows if said[row].verdict}
        opinions.append({path_of[table]: str(said[row]) for table, row in latest.items() if rank_of[table] < 2})
        top = max((rank_of[table] for table in latest), default=0)
        deciding = [row for table, row in latest.items() if rank_of[table] == top] or rows[:1]
        kept.append(deciding[0])
        settled.append(said[deciding[0]] if len({said[row] for row in deciding}) == 1 else Opinion(UNSURE))
    verdicts, names = (np.fromiter((one[at] for one in settled), object, len(settled)) for at in (0, 1))
    return Verdicts(take(columns, np.array(kept, int)) | {VERDICT: verdicts}, names, opinions)


def opinions_in(
    tables: Sequence[Table], classes: Iterable[str], renames: Mapping[str, str]
) -> tuple[NDArray[np.object_], list[Opinion]]:
    """For each row of each table, its class as that is now named and spelt, and its verdict."""
    known, written = set(classes), {label for table in tables for label in table.columns["label"]}
    given = Vocabulary(known, renames)
    renames = {**renames, **{label: name for label in written if (name := given.class_called(label))}}
    for table in tables:
        known.update(table.columns["label"], *map(declared_in, set(_cells(VERDICT, table))))
        for name in (CHOSEN, FIRST_OPINION, SECOND_OPINION):
            known.update(*(text.split(SEVERAL) for text in set(_cells(name, table))))
    understood = cache(Vocabulary(known, renames).opinion)
    all_labels, opinions, faults = [], [], []
    for table in tables:
        labels = renamed(table.columns["label"], renames)
        all_labels += labels.tolist()
        for typed, label, line in zip(_cells(VERDICT, table), labels, table.columns["line"], strict=True):
            try:
                opinions.append(understood(typed, label))
            except ValueError as error:
                faults.append(f'{table.path}, line {line}, column "{VERDICT}": {error}')
                if len(faults) == _MOST_FAULTS:
                    raise TableError("\n".join([*faults, "There may be more."])) from None
    if faults:
        raise TableError("\n".join(faults))
    return np.array(all_labels, object), opinions


def column_called(name: str, columns: Columns) -> str | None:
    return next((found for found in extras(columns) if header_key(found) == header_key(name)), None)


def _cells(name: str, table: Table) -> NDArray[np.object_]:
    found = column_called(name, table.columns)
    return table.columns[found] if found else np.full(len(table), "", object)


def _mentions_verdicts(path: Path) -> bool:
    """A results folder may hold a hundred thousand tables, which would take minutes to read."""
    with suppress(OSError), path.open("rb", buffering=0) as file:
        return VERDICT.lower().encode() in file.read(_HEADER_BYTES).replace(b"\0", b"").lower()
    return True  # reading it will say what is wrong


def _rank(table: Table, results_folders: set[Path]) -> int:
    """A referee overrules reviewers. A results folder's verdicts overrule those in its recordings' own tables."""
    if column_called(FIRST_OPINION, table.columns):
        return 2
    name = recording_name(table.path)
    return int(without_audio_suffix(name) == name or results_folders.isdisjoint(table.path.parents))


def _same_detections(tables: Sequence[Table], columns: Columns) -> list[list[int]]:
    """The rows of each detection, which is known by its box or, in another table, by its id."""
    groups: list[list[int]] = []
    at: dict[tuple[object, ...], list[list[int]]] = defaultdict(list)
    begin_s, end_s, low_hz, high_hz = (columns[edge].tolist() for edge in ("begin_s", "end_s", "low_hz", "high_hz"))

    def is_same_box(one: int, other: int) -> bool:
        is_apart = low_hz[one] > high_hz[other] or low_hz[other] > high_hz[one]
        return not is_apart and max(abs(edge[one] - edge[other]) for edge in (begin_s, end_s)) < OFFSET_ROUNDING_S

    ids = [text for table in tables for text in _cells(ID_HEADER, table)]
    kinds = zip(_recordings(tables), columns["channel"].tolist(), columns["label"], strict=True)
    for row, kind in enumerate(kinds):
        step, table = round(begin_s[row] * 1000), columns["table"][row]
        found = [one for near in (0, -1, 1) for one in at.get((kind, step + near), ()) if is_same_box(one[0], row)]
        if ids[row] and not found:
            found = [one for one in at.get((kind, ids[row]), ()) if table not in columns["table"][one]]
        if found:
            found[0].append(row)
        else:
            groups.append([row])
            at[kind, step].append(groups[-1])
            at[kind, ids[row]].append(groups[-1])
    return groups


def _recordings(tables: Sequence[Table]) -> Iterator[str]:
    """For each row, one name for its recording, though reviewers keep the audio in different places."""
    earlier: dict[str, dict[str, str]] = defaultdict(dict)
    for table in tables:
        ids = (text.partition("-")[0] for text in _cells(ID_HEADER, table))
        id_of = dict.fromkeys(table.columns["file"], "")
        id_of |= {file: said for file, said in zip(table.columns["file"], ids, strict=True) if said}
        known_as = {}
        for file, own_id in id_of.items():
            namesakes = earlier[_tail(file)[0]]
            others = [other for other in namesakes if other not in id_of and file not in namesakes]
            likeness = {other: _likeness(file, own_id, other, namesakes[other]) for other in others}
            best = [other for other, alike in likeness.items() if alike == max(likeness.values()) > 0]
            known_as[file] = best[0] if len(best) == 1 else file
        for file, name in known_as.items():
            earlier[_tail(file)[0]].setdefault(name, id_of[file])
        yield from (known_as[file] for file in table.columns["file"])


def _tail(file: str) -> list[str]:
    return path_parts(file.casefold())[::-1] or [""]


def _likeness(file: str, own_id: str, other: str, other_id: str) -> int:
    """Of two files with one name. 0 if they are different recordings."""
    if own_id and other_id:
        return 1000 * (own_id == other_id)
    shared = len(list(takewhile(bool, map(str.__eq__, _tail(file), _tail(other)))))
    with suppress(OSError):
        return shared * filecmp.cmp(file, other, shallow=False)
    return shared if shared >= min(2, len(_tail(file)), len(_tail(other))) else 0
