"""Audacity label files and Sonic Visualiser layers, which are not tables with a header."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

from raven_katydid.annotations.frame import Table, complete
from raven_katydid.errors import NotATableError, TableError

_NAMES = ("begin_s", "end_s", "low_hz", "high_hz", "label", "line")
_TIME = r'"?-?\d+([.,]\d+)?([eE][-+]?\d+)?"?'
_AUDACITY_START = re.compile(rf"\s*{_TIME} *\t *{_TIME} *(\t|\n|$)")

Row = tuple[float, float, float, float, str, int]


def is_audacity(text: str) -> bool:
    return bool(_AUDACITY_START.match(text))


def read_audacity(path: Path, text: str) -> Table:
    """Each label is `begin, end, text` between tabs. A line `\\, low, high` after it gives its band."""
    rows: list[Row] = []
    for line, content in enumerate(text.split("\n"), 1):
        if not content.strip():
            continue
        cells = [*content.split("\t", 2), "", ""]
        if content.startswith('"'):  # a spreadsheet quoted every cell
            cells = [cell.strip().removeprefix('"').removesuffix('"').replace('""', '"') for cell in cells]
        place = f"{path}, line {line}, column"
        if cells[0].strip() == "\\":
            low, high = (_number(cells[at], f"{place} {at + 1}") for at in (1, 2))
            begin, end, _, _, label, first_line = rows[-1]
            # Audacity writes -1 for a limit that was not set.
            rows[-1] = (
                begin,
                end,
                low if low >= 0 else math.nan,
                high if high >= 0 else math.nan,
                label,
                first_line,
            )
        else:
            begin, end = (_number(cells[at], f"{place} {at + 1}") for at in (0, 1))
            _check_times(begin, end, f"{place} 2")
            rows.append((begin, end, math.nan, math.nan, cells[2].strip(), line))
    return _table(path, rows)


def read_sonic_visualiser(path: Path, text: str) -> Table:
    """A layer of boxes, regions or instants. `line` counts the layer's points."""
    if "<!ENTITY" in text:
        raise TableError(f"{path}: defines XML entities, which no Sonic Visualiser layer does.")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise TableError(f"{path}: is not well-formed XML ({error}).") from error
    model = root.find("data/model")
    if model is None:
        raise NotATableError(f"{path}: is not a Sonic Visualiser annotation layer.")
    sample_rate = _number(model.get("sampleRate", ""), f"{path}, sampleRate")
    if sample_rate <= 0:
        raise TableError(f"{path}: its sampleRate is not positive.")

    rows: list[Row] = []
    for count, point in enumerate(root.iterfind("data/dataset/point"), 1):
        place = f"{path}, point {count}"
        values = {
            key: _number(point.get(key, default), f"{place}, {key}")
            for key, default in [("frame", ""), ("duration", "0"), ("value", "0"), ("extent", "0")]
        }
        begin, end = values["frame"] / sample_rate, (values["frame"] + values["duration"]) / sample_rate
        _check_times(begin, end, place)
        low = values["value"] if "extent" in point.attrib else math.nan
        rows.append((begin, end, low, low + values["extent"], point.get("label", "").strip(), count))
    return _table(path, rows)


def _number(text: str, place: str) -> float:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise TableError(f'{place}: "{text.strip()[:60]}" is not a number.')
    return number


def _check_times(begin_s: float, end_s: float, place: str) -> None:
    if not 0 <= begin_s <= end_s:
        raise TableError(f"{place}: the selection ends before it begins, or begins before the recording.")


def _table(path: Path, rows: list[Row]) -> Table:
    columns = {name: [row[at] for row in rows] for at, name in enumerate(_NAMES)}
    return Table(path, complete({**columns, "table": str(path), "file_start_s": 0.0}))
