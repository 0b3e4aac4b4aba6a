"""One annotation file of any format that we know, told apart by its content."""

import re
from collections.abc import Sequence
from pathlib import Path

from raven_katydid.annotations.cells import split_cells
from raven_katydid.annotations.formats.audacity import is_audacity, read_audacity
from raven_katydid.annotations.formats.sonic_visualiser import read_sonic_visualiser
from raven_katydid.annotations.formats.tabular import selections_from
from raven_katydid.annotations.frame import Table
from raven_katydid.errors import KatydidError, NotATableError, TableError
from raven_katydid.files import read_text

TABLE_SUFFIXES = frozenset({".txt", ".csv", ".tsv", ".svl"})
MAX_TABLE_MB = 512


def read_table_text(path: Path) -> str:
    try:
        text = read_text(path, most_mb=MAX_TABLE_MB)
    except OSError as error:
        raise TableError(f"{path}: cannot be read ({error.strerror}).") from error
    except KatydidError as error:
        raise TableError(f"{error} Split it.") from error

    if "\0" in text:
        raise _unrecognised(path, text)(f"{path}: holds binary data. Is it damaged, or a workbook? Save it as text.")
    return text


def read_table(path: Path, label_columns: Sequence[str] = ()) -> Table:
    text = read_table_text(path)
    if re.match(r"\s*<(\?xml|sv|!DOCTYPE)", text):
        return read_sonic_visualiser(path, text)
    if is_audacity(text):
        return read_audacity(path, text)
    if cells := split_cells(path, text):
        return selections_from(cells, label_columns)
    if not text.strip():
        raise _unrecognised(path, text)(f"{path}: is empty, without even a header.")
    raise _unrecognised(path, text)(
        f'{path}: has no header with "Begin Time (s)" and "End Time (s)", or with "File Offset (s)" and '
        '"Delta Time (s)", and is not an Audacity, Sonic Visualiser, Kaleidoscope or BirdNET file.'
    )


def _unrecognised(path: Path, text: str) -> type[TableError]:
    """Archives hold notes and logs beside their tables. Only what was meant as a table counts as broken."""
    was_meant = "selection" in path.name.lower() or re.match(r"\W*selection\W+(view|channel|begin)", text, re.I)
    return TableError if was_meant else NotATableError
