"""One annotation file of any format that we know, told apart by its content."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from raven_katydid.annotations.cells import split_cells
from raven_katydid.annotations.formats.aoef import is_aoef, read_aoef
from raven_katydid.annotations.formats.audacity import is_audacity, read_audacity
from raven_katydid.annotations.formats.avianz import is_avianz, read_avianz
from raven_katydid.annotations.formats.batdetect2 import is_batdetect2, read_batdetect2
from raven_katydid.annotations.formats.sonic_visualiser import read_sonic_visualiser
from raven_katydid.annotations.formats.tabular import selections_from
from raven_katydid.annotations.formats.textgrid import is_textgrid, read_textgrid
from raven_katydid.annotations.frame import Table
from raven_katydid.annotations.headers import UNREVIEWED_HEADER
from raven_katydid.annotations.label_column import asked_column
from raven_katydid.annotations.roles import Named, is_header, likely_fields
from raven_katydid.errors import KatydidError, NotATableError, TableError, cause_of
from raven_katydid.files import read_text

SHARED_SUFFIXES = frozenset({".json", ".data"})
"""Most files with these have nothing to do with annotations."""
TABLE_SUFFIXES = SHARED_SUFFIXES | {".txt", ".csv", ".tsv", ".svl", ".textgrid"}
MAX_TABLE_MB = 512


class BlankFileError(NotATableError):
    """Beside its recording, this is what Audacity saves when there are no labels."""


def read_table_text(path: Path) -> str:
    try:
        text = read_text(path, most_mb=MAX_TABLE_MB) if path.stat().st_size else ""  # the decoder warns of no bytes
    except OSError as error:
        raise TableError(f"{path}: cannot be read ({cause_of(error)}).") from error
    except KatydidError as error:
        raise TableError(f"{error} Split it.") from error

    if "\0" in text:
        raise _unrecognised(path, text)(f"{path}: holds binary data. Is it damaged, or a workbook? Save it as text.")
    return text


def read_table(path: Path, label_columns: Sequence[str] = (), named: tuple[Named, ...] = ()) -> Table:
    """A label column that was asked for is the user's word that its labels can be trusted."""
    table = _parse(path, read_table_text(path), label_columns, named)
    if UNREVIEWED_HEADER not in table.columns or asked_column([table.label_column or ""], label_columns) is None:
        return table
    marks = np.where(table.columns["label"] != "", "", table.columns[UNREVIEWED_HEADER])
    was_automatic = set(table.columns["file"][marks != table.columns[UNREVIEWED_HEADER]])
    coverage = {
        file: replace(one, checked=None) if file in was_automatic and one.is_unchecked else one
        for file, one in table.coverage.items()
    }
    return replace(table, columns=table.columns | {UNREVIEWED_HEADER: marks}, coverage=coverage)


def _parse(path: Path, text: str, label_columns: Sequence[str], named: tuple[Named, ...]) -> Table:
    if re.match(r"\s*<(\?xml|sv|!DOCTYPE)", text):
        return read_sonic_visualiser(path, text)
    if is_textgrid(text):
        return read_textgrid(path, text, label_columns)
    if is_aoef(text):
        return read_aoef(path, text, label_columns)
    if is_batdetect2(text):
        return read_batdetect2(path, text, label_columns)
    if is_avianz(text):
        return read_avianz(path, text, label_columns)
    if path.suffix.lower() in SHARED_SUFFIXES:
        raise NotATableError(f"{path}: holds no annotations of whombat, soundevent, BatDetect2 or AviaNZ.")
    if is_audacity(text):
        return read_audacity(path, text)
    headed = partial(is_header, named=named)
    if cells := split_cells(path, text, is_header=headed, fields_of=partial(likely_fields, named=named)):
        return selections_from(cells, label_columns, named)
    if not text.strip():
        kind = _unrecognised(path, text)
        is_blank = kind is NotATableError and path.suffix.lower() == ".txt"
        raise (BlankFileError if is_blank else kind)(f"{path}: is empty, without even a header.")
    raise _unrecognised(path, text)(
        f'{path}: has no header with a begin and an end or duration, such as "Begin Time (s)" and "End Time (s)", '
        "and is in no other format that can be read. If it has such columns, name them with --column begin=NAME and "
        "--column end=NAME."
    )


def _unrecognised(path: Path, text: str) -> type[TableError]:
    """Archives hold notes and logs beside their tables. Only what was meant as a table counts as broken."""
    if path.suffix.lower() in SHARED_SUFFIXES:
        return NotATableError
    was_meant = re.search(r"selection|\.textgrid$", path.name, re.I) or re.match(
        r"\W*selection\W+(view|channel|begin)", text, re.I
    )
    return TableError if was_meant else NotATableError
