"""Tables and detections.csv as the user has edited them: with detections deleted, changed or added, or more columns."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from raven_katydid.annotations.frame import CORE, Columns, concatenate, extras, take
from raven_katydid.annotations.headers import ID_HEADER, LABEL_HEADER, header_key
from raven_katydid.annotations.measured import MEASURED
from raven_katydid.annotations.reading import read_table
from raven_katydid.errors import TableError
from raven_katydid.results.csvs import FROM_RECORDING
from raven_katydid.results.edited_recordings import id_by_file, is_edited
from raven_katydid.results.entries import Entry
from raven_katydid.results.frames import index_of, objects
from raven_katydid.results.ids import box_ids

_ID_KEYS = {header_key(ID_HEADER), "id"}
_NOT_THE_USERS = {*_ID_KEYS, "recording", *map(header_key, [*FROM_RECORDING, *MEASURED])}
_NOT_THE_USERS |= {header_key(one.header) for one in MEASURED.values()}
_EXCELS_MOST_ROWS = 2**20
_ROUNDING = {"begin_s": 1e-3, "end_s": 1e-3, "low_hz": 1, "high_hz": 1, "score": 1e-4, "channel": 0}


def read_edited_table(path: Path, entry: Entry) -> Columns:
    columns = entry.playback.to_true(read_table(path, [LABEL_HEADER]).columns)
    # In Raven, a box that was drawn and not yet named is no detection of any class.
    columns = take(columns, columns["label"] != "")
    return with_ids(columns, [entry.id] * len(columns["file"]))


def read_edited_csv(path: Path, id_of: Mapping[str, str]) -> Columns:
    columns = read_table(path, ["label"]).columns
    if len(columns["file"]) == _EXCELS_MOST_ROWS - 1:
        raise TableError(f"{path}: ends at Excel's last row, so saving it lost the rest. Move it away.")
    if (is_blank := (columns["label"] == "") | (columns["file"] == "")).any():
        raise TableError(f"{path}, line {columns['line'][is_blank][0]}: its label or its file is blank.")
    cells = {name: pd.Series(columns.get(name, ""), range(len(is_blank)), "str") for name in MEASURED}
    measured = {name: pd.to_numeric(own.str.replace(",", "."), "coerce").to_numpy(float) for name, own in cells.items()}
    return with_ids(columns, recordings_of(columns, id_of)) | measured


def recordings_of(columns: Columns, id_of: Mapping[str, str]) -> list[str]:
    """By each row's id or, if it has none that is known, by its file."""
    by_file = {file: id_by_file(file, id_of) for file in set(columns["file"])}
    pairs = zip(_written_ids(columns), columns["file"], strict=True)
    return [id_of.get(said.partition("-")[0]) or by_file[file] for said, file in pairs]


def with_ids(columns: Columns, recordings: Sequence[str]) -> Columns:
    """A row that was copied keeps its original's id in Raven and Excel, so each but the first gets one of its own."""
    boxes = objects([said.partition("-")[2] for said in _written_ids(columns)])
    recording = objects(recordings)
    is_new = (boxes == "") | index_of(recording + boxes).duplicated()
    boxes[is_new] = box_ids(take(columns, is_new))
    own = {name: columns[name] for name in extras(columns) if header_key(name) not in _NOT_THE_USERS}
    return {"id": recording + "-" + boxes, "recording": recording, **{name: columns[name] for name in CORE[1:]}, **own}


def with_edited_detections(stored: Columns, views: Sequence[tuple[Columns, Collection[str]]]) -> Columns:
    """Each view comes with the recordings that it speaks for. Only what differs in it counts, so two can be joined."""
    result = {name: values.copy() for name, values in stored.items()}
    index, is_deleted, added = index_of(stored["id"]), np.zeros(len(stored["id"]), bool), []
    for view, recordings in views:
        rows = index.get_indexer(index_of(view["id"]))
        is_missing = index_of(stored["recording"]).isin(recordings)
        is_missing[rows[rows >= 0]] = False
        is_deleted |= is_missing
        added.append(take(view, rows < 0))
        known, rows = take(view, rows >= 0), rows[rows >= 0]
        for name, values in known.items():
            if name in _ROUNDING:
                is_changed = np.abs(values - stored[name][rows]) > _ROUNDING[name]
                for measure in MEASURED if name != "score" else ():  # they were of the box as it was
                    result[measure][rows[is_changed]] = np.nan
            elif name == "label":
                is_changed = values != (was := stored[name][rows])
                is_changed[is_changed] = list(map(is_edited, was[is_changed], values[is_changed]))
            elif name in stored:
                continue
            else:
                is_changed = values.astype(bool)
                result.setdefault(name, np.full(len(index), "", object))
            result[name][rows[is_changed]] = values[is_changed]
    computed = [name for name in stored if name not in ("id", "recording", *CORE) and stored[name].dtype != object]
    # A new row's are those of the row that it was copied from, unless the CSV is all that there is.
    blanks = [{name: np.full(len(rows["id"]), np.nan) for name in computed} for rows in added]
    added = [rows | blank if len(index) else blank | rows for rows, blank in zip(added, blanks, strict=True)]
    result = concatenate([take(result, ~is_deleted), *added])
    return take(result, ~index_of(result["id"]).duplicated())


def _written_ids(columns: Columns) -> list[str]:
    name = next((name for name in extras(columns) if header_key(name) in _ID_KEYS), None)
    return [text or "" for text in columns[name]] if name else [""] * len(columns["file"])
