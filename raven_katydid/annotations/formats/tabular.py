"""From the cells of a Raven table or any CSV of events to selections."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.cells import Cells, parse_number
from raven_katydid.annotations.formats.programs import find_labels
from raven_katydid.annotations.formats.views import SPECTRUM, merge_views, view_ranks
from raven_katydid.annotations.frame import (
    CORE,
    ORIGIN,
    UNCHECKED,
    Columns,
    Table,
    complete,
    free_name,
    rows_by_value,
    take,
)
from raven_katydid.annotations.headers import (
    MODEL_HEADER,
    OFFSET_ROUNDING_S,
    UNREVIEWED_HEADER,
    WEIGHT_HEADER,
    header_key,
    is_kaleidoscope,
)
from raven_katydid.annotations.label_column import asked_column
from raven_katydid.annotations.pairing import are_recordings
from raven_katydid.annotations.roles import Named, Roles, find_roles, likely_fields
from raven_katydid.annotations.spreadsheet import unguard
from raven_katydid.errors import NotATableError


def selections_from(cells: Cells, label_columns: Sequence[str], named: tuple[Named, ...]) -> Table:
    keys = set(map(header_key, cells.headers))
    if "analyseds" in keys:
        raise NotATableError(f"{cells.path}: lists the recordings of a run, and holds no selections.")
    cells = _without_blank_rows(cells, likely_fields(cells.headers, named))
    roles = find_roles(cells, named)
    fields = dict(roles.fields)
    count = len(cells.lines)
    views = cells.text(fields["view"]) if "view" in fields else np.full(count, "", object)
    ranks = view_ranks(views)

    columns = _times(cells, roles, ranks != SPECTRUM) | _band(cells, roles) | _score(cells, fields)
    columns |= {"file": _files(cells, fields), "channel": _channels(cells, fields), "line": cells.lines}
    others = _other_columns(cells, fields)
    if "label" in fields or is_kaleidoscope(cells.headers):  # the two CSVs that we write
        others = {name: unguard(values) for name, values in others.items()}
        columns["file"] = unguard(columns["file"])
    if "label" in fields:
        label_columns = [asked_column(others, label_columns) or cells.headers[fields["label"]]]
    score_header = cells.headers[fields["score"]] if "score" in fields else ""
    labelling = find_labels(cells.path, others, label_columns, count, score_header)
    columns["label"] = labelling.labels
    for name, values in labelling.others.items():
        columns[free_name(name, {*CORE, *ORIGIN, *columns})] = values
    columns = complete({**columns, "table": str(cells.path)})

    if "view" in fields:
        numbers = _numbers(cells, fields, "selection")
        cause = "this selection has only a spectrum view, which does not give its box"
        columns = merge_views(columns, numbers, views, ranks, lambda row: cells.error(row, fields["view"], cause))
    if {"commonname", "confidence"} <= keys:  # BirdNET fills an empty table with a made-up row
        columns = take(columns, columns["label"] != "nocall")
    is_sequence = "selection" in fields and "offset" not in fields and _runs_across_files(columns)
    is_ours = header_key(MODEL_HEADER) in keys or header_key(WEIGHT_HEADER) in keys
    coverage = {"": UNCHECKED} if UNREVIEWED_HEADER in columns and not len(columns["file"]) else {}
    return Table(cells.path, columns, labelling.column, is_sequence, is_ours, coverage, roles.headers)


def _without_blank_rows(cells: Cells, fields: dict[str, int]) -> Cells:
    def is_blank(cell: object) -> bool:
        return cell.strip() in ("", "NA") if isinstance(cell, str) else cell != cell

    time_column = fields.get("begin", fields.get("offset", 0))
    times = cells.columns[time_column]
    suspects = np.arange(len(times)) if times.dtype == object else np.flatnonzero(np.isnan(times))
    # Tables joined end to end repeat their header.
    unwanted = [
        row
        for row in suspects
        if times[row] == cells.headers[time_column] or all(is_blank(column[row]) for column in cells.columns)
    ]
    if (
        len(times) > 1
        and str(cells.columns[0][-1]).strip().lower() == "total"
        and are_recordings(cells.columns[0][:-1])
    ):
        unwanted.append(np.intp(len(times) - 1))  # a spreadsheet's row of sums
    if not unwanted:
        return cells
    columns = [np.delete(column, unwanted) for column in cells.columns]
    return replace(cells, columns=columns, lines=np.delete(cells.lines, unwanted))


def _numbers(cells: Cells, fields: dict[str, int], field: str) -> NDArray[np.float64]:
    if field not in fields:
        return np.full(len(cells.lines), np.nan)
    numbers = cells.numbers(fields[field])
    _refuse(cells, np.isinf(numbers), fields[field], "the number is infinite")
    return numbers


def _measured(cells: Cells, roles: Roles, field: str) -> NDArray[np.float64]:
    """In seconds or hertz."""
    numbers, unit = _numbers(cells, roles.fields, field), roles.units.get(field, 1)
    return numbers if unit == 1 else np.round(numbers * unit, 9)


def _refuse(cells: Cells, is_wrong: NDArray[np.bool_], column: int, cause: str) -> None:
    if is_wrong.any():
        raise cells.error(int(is_wrong.argmax()), column, cause)


def _times(cells: Cells, roles: Roles, gives_box: NDArray[np.bool_]) -> Columns:
    fields = roles.fields
    begin, end, offset = (_measured(cells, roles, field) for field in ("begin", "end", "offset"))
    duration = end - begin
    if np.isnan(duration).any():  # Delta Time is rounded, so it comes second
        duration = np.where(np.isnan(duration), _measured(cells, roles, "delta"), duration)
    # File Offset is rounded too, so Begin Time stands wherever the two agree.
    is_elsewhere = ~np.isnan(offset) & ~(np.abs(begin - offset) <= OFFSET_ROUNDING_S)
    begin_s = np.where(is_elsewhere, offset, begin)
    end_s = np.where(is_elsewhere | np.isnan(end), begin_s + duration, end)

    begin_column = fields.get("begin", fields.get("offset", 0))
    end_column = fields["end" if {"begin", "end"} <= fields.keys() else "delta"]
    _refuse(cells, gives_box & np.isnan(begin_s), begin_column, "the time is missing")
    _refuse(cells, gives_box & np.isnan(end_s), end_column, "the time is missing")
    _refuse(cells, gives_box & (begin_s < 0), begin_column, "the time is negative")
    _refuse(cells, gives_box & (end_s < begin_s), end_column, "the selection ends before it begins")
    return {"begin_s": begin_s, "end_s": end_s, "file_start_s": begin - begin_s}


def _band(cells: Cells, roles: Roles) -> Columns:
    low, high = (_measured(cells, roles, edge) for edge in ("low", "high"))
    is_unknown = (low == 0) & (high == 0)
    return {"low_hz": np.where(is_unknown, np.nan, low), "high_hz": np.where(is_unknown, np.nan, high)}


def _score(cells: Cells, fields: dict[str, int]) -> Columns:
    """The score, if the column holds one. A person's "Confidence" of "high" or 3 is left as text."""
    if "score" not in fields:
        return {}
    try:
        scores = np.array([parse_number(str(cell), cells.decimal) for cell in cells.columns[fields["score"]]])
    except ValueError:
        scores = None
    is_confidence = header_key(cells.headers[fields["score"]]) == "confidence"
    if scores is None or np.isinf(scores).any() or (is_confidence and (scores > 1).any()):
        del fields["score"]
        return {}
    return {"score": scores}


def _channels(cells: Cells, fields: dict[str, int]) -> NDArray[np.int64]:
    field = "channel_from_0" if "channel_from_0" in fields else "channel"
    channels = _numbers(cells, fields, field)
    # Scripts write 0 for the first channel, and in a Raven table only for a mono file.
    is_from_0 = not (channels > 0).any() if "selection" in fields or "label" in fields else (channels == 0).any()
    if field == "channel_from_0" or is_from_0:
        channels = channels + 1
    channels = np.where(np.isnan(channels), 1, channels)
    is_wrong = (channels < 1) | (channels > 1 << 16) | (channels % 1 != 0)
    _refuse(cells, is_wrong, fields.get(field, 0), "a channel is a whole number, counted from 1")
    return channels.astype(np.int64)


def _files(cells: Cells, fields: dict[str, int]) -> NDArray[np.object_]:
    files = np.full(len(cells.lines), "", object)
    if "name" in fields:
        files = cells.text(fields["name"])
    if "folder" in fields and "name" in fields:
        pairs = zip(cells.text(fields["folder"]), files, strict=True)
        files = np.array([PureWindowsPath(folder, name).as_posix() if name else "" for folder, name in pairs], object)
    if "path" in fields:
        paths = cells.text(fields["path"])
        files = np.where(paths != "", paths, files)
    return files


def _other_columns(cells: Cells, fields: dict[str, int]) -> Columns:
    others: Columns = {}
    for column, header in enumerate(cells.headers):
        is_row_names = column == 0 and header in ("", "X", "Unnamed: 0")
        if any(at == column and field not in ("delta", "label") for field, at in fields.items()) or is_row_names:
            continue
        values = cells.text(column)
        if header or values.any():
            others[free_name(header or f"Column {column + 1}", others)] = values
    return others


def _runs_across_files(columns: Columns) -> bool:
    """Whether the times can be those of files laid end to end. In a merge of tables they start afresh."""
    begins = [columns["begin_s"][rows] for rows in rows_by_value(columns["file"]).values()]
    extents = sorted((times.min(), times.max()) for times in begins)
    return len(extents) > 1 and all(last < first for (_, last), (first, _) in pairwise(extents))
