"""Audacity's label files."""

import math
import re
from pathlib import Path

from raven_katydid.annotations.formats.rows import Row, check_times, finite_number, table_of
from raven_katydid.annotations.frame import Table

_TIME = r'"?-?\d+([.,]\d+)?([eE][-+]?\d+)?"?'
_AUDACITY_START = re.compile(rf"\s*{_TIME} *\t *{_TIME} *(\t|\n|$)")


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
            low, high = (finite_number(cells[at], f"{place} {at + 1}") for at in (1, 2))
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
            begin, end = (finite_number(cells[at], f"{place} {at + 1}") for at in (0, 1))
            check_times(begin, end, f"{place} 2")
            rows.append((begin, end, math.nan, math.nan, cells[2].strip(), line))
    return table_of(path, rows)
