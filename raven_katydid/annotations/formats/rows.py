"""For formats without a header, which are read a selection at a time."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from raven_katydid.annotations.frame import CORE, ORIGIN, Coverage, Table, complete, free_name
from raven_katydid.annotations.headers import UNREVIEWED_HEADER
from raven_katydid.errors import TableError


class Row(NamedTuple):
    line: int
    """In a format without lines, its number among the selections."""
    begin_s: float
    end_s: float
    label: str
    low_hz: float = math.nan
    high_hz: float = math.nan
    score: float = math.nan
    file: str = ""
    unreviewed_by: str = ""
    others: Mapping[str, str] = {}


def finite_number(text: str, place: str) -> float:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise TableError(f'{place}: "{text.strip()[:60]}" is not a number.')
    return number


def check_times(begin_s: float, end_s: float, place: str) -> None:
    if not math.isfinite(begin_s + end_s):
        raise TableError(f"{place}: a time is missing or infinite.")
    if not 0 <= begin_s <= end_s:
        raise TableError(f"{place}: the selection ends before it begins, or begins before the recording.")


def as_played(row: Row, time_expansion: float) -> Row:
    """From true time to that of the file, in which tables are kept."""
    return row._replace(
        begin_s=row.begin_s * time_expansion,
        end_s=row.end_s * time_expansion,
        low_hz=row.low_hz / time_expansion,
        high_hz=row.high_hz / time_expansion,
    )


def whole_factor(time_expansion: float) -> int | None:
    """The expansion, if it is one that audio can be read at."""
    return int(time_expansion) if time_expansion > 1 and time_expansion % 1 == 0 else None


def table_of(
    path: Path, rows: list[Row], label_column: str | None = None, coverage: Mapping[str, Coverage] | None = None
) -> Table:
    coverage = coverage or {}
    columns = {name: [getattr(row, name) for row in rows] for name in (*CORE, "line") if name != "channel"}
    if any(row.unreviewed_by for row in rows) or any(one.checked is not None for one in coverage.values()):
        columns[UNREVIEWED_HEADER] = [row.unreviewed_by for row in rows]
    for name in dict.fromkeys(name for row in rows for name in row.others):
        columns[free_name(name, {*CORE, *ORIGIN, *columns})] = [row.others.get(name, "") for row in rows]
    return Table(path, complete({**columns, "table": str(path), "file_start_s": 0.0}), label_column, coverage=coverage)
