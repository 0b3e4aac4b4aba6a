"""recordings.csv as the user has edited it. They may change a site, start or flag, delete rows, and add columns."""

import json
from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from raven_katydid.annotations.cells import Cells, split_cells
from raven_katydid.annotations.frame import Columns, concatenate, take
from raven_katydid.annotations.headers import header_key
from raven_katydid.annotations.reading import read_table_text
from raven_katydid.annotations.spreadsheet import unguard
from raven_katydid.errors import TableError
from raven_katydid.results.csvs import RECORDING_COLUMNS
from raven_katydid.results.entries import ANALYSED
from raven_katydid.results.frames import NUMBERS, objects
from raven_katydid.results.ids import recording_id

_EDITABLE = ("site", "start", "flag")
_NEEDED = ("file", "site", "start", "analysed_s")
_OURS = {header_key(name): name for name in RECORDING_COLUMNS}
_NOT_THE_USERS = {*RECORDING_COLUMNS, "table", "line", "utc_offset_s"}
_LONGEST_RECORDING_S = 1e8


def read_recordings_csv(path: Path, id_of: Mapping[str, str]) -> Columns:
    """Each recording once, with its `line`. `id_of` knows stored recordings by their ids, former ids and paths."""
    cells = split_cells(path, read_table_text(path), is_header=_is_header, fields_of=lambda headers: {})
    if cells is None:
        raise TableError(f"{path}: has no header with the columns {', '.join(_NEEDED)}.")
    at = {_OURS.get(header_key(header), header): number for number, header in enumerate(cells.headers) if header}
    blank = np.full(len(cells.lines), "", object)
    columns = dict.fromkeys(RECORDING_COLUMNS, blank) | {name: unguard(cells.text(at[name])) for name in at}
    is_filled = np.any([(columns[name] != "") & (columns[name] != "NA") for name in at], axis=0)
    for name in (*NUMBERS, "detections"):
        columns[name] = cells.numbers(at[name]) if name in at else np.full(len(blank), np.nan)
    columns["outcome"] = np.where(columns["outcome"] == "", ANALYSED, columns["outcome"])
    columns["flag"] = np.where(columns["flag"] == "NA", "", columns["flag"])
    for is_wrong, name, cause in [
        (is_filled & (columns["file"] == ""), "file", "the recording is not named"),
        (is_filled & (columns["site"] == ""), "site", "the site is blank"),
        (np.abs(columns["analysed_s"]) > _LONGEST_RECORDING_S, "analysed_s", "no recording is that long"),
    ]:
        if is_wrong.any():
            raise cells.error(int(is_wrong.argmax()), at[name], cause)
    columns["start"] = _parsed(cells, columns, "start", at, _start, "is not like 2024-05-28T22:00:00-05:00")
    for name in ("classes_not_analysed", "copies"):
        columns[name] = _parsed(cells, columns, name, at, _names, 'is not a list like ["one", "two"]')
    pairs = zip(columns["id"], columns["file"], strict=True)
    columns["id"] = objects([id_of.get(said) or id_by_file(file, id_of, said) for said, file in pairs])
    columns = take(columns | {"table": blank, "line": cells.lines}, is_filled)
    return take(columns, np.sort(np.unique(columns["id"], return_index=True)[1]))


def id_by_file(file: str, id_of: Mapping[str, str], otherwise: str = "") -> str:
    """Format 1 wrote no ids, and its recordings' paths made their first ones."""
    return id_of.get(file) or id_of.get(first := recording_id(file, "")) or otherwise or first


def with_edited_recordings(
    stored: Columns, edited: Columns, unedited: Columns | None, listed: Collection[str]
) -> Columns:
    """`listed` are those that the CSV was written with. Rows that the journal does not know keep their `line`."""
    row_of = {recording: row for row, recording in enumerate(stored["id"])}
    is_known = np.array([recording in row_of for recording in edited["id"]], bool)
    known, before = take(edited, is_known), unedited or stored
    rows = np.array([row_of[recording] for recording in known["id"]], int)
    result = stored | {"line": np.zeros(len(row_of), int)}
    for name in _EDITABLE:
        was = dict(zip(before["id"], before[name], strict=True))
        is_changed = np.array(
            [is_edited(was.get(key), now) for key, now in zip(known["id"], known[name], strict=True)], bool
        )
        result[name] = stored[name].copy()
        result[name][rows[is_changed]] = known[name][is_changed]
    for name in [name for name in edited if name not in _NOT_THE_USERS]:
        result[name] = np.full(len(row_of), "", object)
        result[name][rows] = known[name]
    deleted = set(listed) - set(known["id"])
    result = take(result, np.array([recording not in deleted for recording in stored["id"]], bool))
    return concatenate([result | {"detections": np.full(len(result["id"]), np.nan)}, take(edited, ~is_known)])


def is_edited(was: str | None, now: str) -> bool:
    """Saving as a plain CSV, Excel writes ? for each letter that its code page lacks. That is no edit."""
    return was is None or now not in (was, was.encode("cp1252", "replace").decode("cp1252"))


def _is_header(headers: Collection[str]) -> bool:
    return set(map(header_key, _NEEDED)) <= set(map(header_key, headers))


def _parsed(cells: Cells, columns: Columns, name: str, at: Mapping[str, int], parse: Any, cause: str) -> Any:
    values = []
    for row, text in enumerate(columns[name]):
        try:
            values.append(parse("" if text == "NA" else text))
        except ValueError:
            raise cells.error(row, at[name], f'"{text[:60]}" {cause}') from None
    return objects(values)


def _start(text: str) -> str:
    if 0 < len(text) <= len("2024-05-28"):  # midnight would put it in the night before
        raise ValueError(text)
    return text and datetime.fromisoformat(text).isoformat(timespec="milliseconds")


def _names(text: str) -> tuple[str, ...]:
    if not isinstance(names := json.loads(text or "[]"), list):
        raise ValueError(text)
    return tuple(map(str, names))
