"""For formats without a header, which are read a selection at a time."""

import math
from pathlib import Path

from raven_katydid.annotations.frame import Table, complete
from raven_katydid.errors import TableError

_NAMES = ("begin_s", "end_s", "low_hz", "high_hz", "label", "line")

Row = tuple[float, float, float, float, str, int]


def finite_number(text: str, place: str) -> float:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise TableError(f'{place}: "{text.strip()[:60]}" is not a number.')
    return number


def check_times(begin_s: float, end_s: float, place: str) -> None:
    if not 0 <= begin_s <= end_s:
        raise TableError(f"{place}: the selection ends before it begins, or begins before the recording.")


def table_of(path: Path, rows: list[Row]) -> Table:
    columns = {name: [row[at] for row in rows] for at, name in enumerate(_NAMES)}
    return Table(path, complete({**columns, "table": str(path), "file_start_s": 0.0}))
