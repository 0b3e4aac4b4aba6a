"""One annotation file of any format that we know, told apart by its content."""

import re
from collections.abc import Sequence
from pathlib import Path

from raven_katydid.annotations.cells import split_cells
from raven_katydid.annotations.frame import Table
from raven_katydid.annotations.other_formats import is_audacity, read_audacity, read_sonic_visualiser
from raven_katydid.annotations.tabular import selections_from
from raven_katydid.errors import KatydidError, NotATableError, TableError
from raven_katydid.files import read_text

TABLE_SUFFIXES = frozenset({".txt", ".csv", ".tsv", ".svl"})
MAX_TABLE_BYTES = 512 << 20


def read_table_text(path: Path) -> str:
    try:
        if (size := path.stat().st_size) > MAX_TABLE_BYTES:
            raise TableError(f"{path}: is {size >> 20} MB, and the limit for a table is 512 MB. Split it.")
        text = read_text(path)
    except OSError as error:
        raise TableError(f"{path}: cannot be read ({error.strerror}).") from error
    except TableError:
        raise
    except KatydidError as error:
        raise _unrecognised(path, "")(str(error)) from error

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
