"""Audacity's label files."""

import math
import re
from pathlib import Path

from raven_katydid.annotations.formats.programs import BIRDNET
from raven_katydid.annotations.formats.rows import Row, check_times, finite_number, table_of
from raven_katydid.annotations.frame import UNCHECKED, Table

_TIME = r'"?-?\d+([.,]\d+)?([eE][-+]?\d+)?"?'
_SCORED = re.compile(r"(.+)\t *(0([.,]\d+)?|1([.,]0+)?)")
_AUDACITY_START = re.compile(rf"\s*{_TIME} *\t *{_TIME} *(\t|\n|$)")


def is_audacity(text: str) -> bool:
    return bool(_AUDACITY_START.match(text))


def read_audacity(path: Path, text: str) -> Table:
    """Each label is `begin, end, text` between tabs. A line `\\, low, high` after it gives its band.

    BirdNET adds a tab and a score to each. A recording without labels gives an empty file.
    """
    rows: list[Row] = []
    for line, content in enumerate(text.split("\n"), 1):
        if not content.strip():
            continue
        cells = [*content.split("\t"), "", ""]
        if content.startswith('"'):  # a spreadsheet quoted every cell
            cells = [cell.strip().removeprefix('"').removesuffix('"').replace('""', '"') for cell in cells]
        place = f"{path}, line {line}, column"
        if cells[0].strip() == "\\":
            low, high = (finite_number(cells[at], f"{place} {at + 1}") for at in (1, 2))
            # Audacity writes -1 for a limit that was not set.
            rows[-1] = rows[-1]._replace(low_hz=low if low >= 0 else math.nan, high_hz=high if high >= 0 else math.nan)
        else:
            begin, end = (finite_number(cells[at], f"{place} {at + 1}") for at in (0, 1))
            check_times(begin, end, f"{place} 2")
            rows.append(Row(line, begin, end, "\t".join(cells[2:]).strip()))
    scored = [(row, found) for row in rows if (found := _SCORED.fullmatch(row.label))]
    if len(scored) < len(rows) or not (rows or ".birdnet." in path.name.lower()):
        return table_of(path, rows)
    detections = [
        row._replace(label=found[1].strip(), score=float(found[2].replace(",", ".")), unreviewed_by=BIRDNET)
        for row, found in scored
    ]
    return table_of(path, detections, "label", {"": UNCHECKED})
