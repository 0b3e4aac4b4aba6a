"""Delimited text as Raven, R and spreadsheets save it, split into a header and columns of cells."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raven_katydid.annotations.header_words import UNITS, unit_of
from raven_katydid.annotations.headers import NUMERIC_FIELDS, find_fields
from raven_katydid.errors import TableError

SEPARATORS = "\t,;| "
MAX_COLUMNS = 2000
_MAX_TITLE_LINES = 50
_SAMPLE_LINES = 50
_MISSING = {"", "NA", "N/A", "NaN", "nan", "#N/A"}
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '\xa0\u202f]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '\xa0\u202f]\d{3})+(,\d*)?"),
}
_COMMA_NUMBERS = re.compile(r"(?:[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?;?)*+|NA")
# A quoted cell may hold tabs or line breaks but not both: that is two rows with a ditto mark in each.
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:(?:[^"\t]|"")*+"|(?:[^"\n]|"")*+")(?![^\t\n])')
_OPENING_QUOTE = re.compile(r'(?<![^\t\n])"')

Fields = Callable[[tuple[str, ...]], dict[str, int]]


@dataclass(frozen=True)
class Cells:
    path: Path
    headers: tuple[str, ...]
    columns: list[NDArray[Any]]
    """Text, except that a known numeric column with nothing odd in it is already numbers."""
    lines: NDArray[np.int64]
    decimal: str

    def error(self, row: int, column: int, cause: str) -> TableError:
        return TableError(f'{self.path}, line {self.lines[row]}, column "{self.headers[column]}": {cause}.')

    def numbers(self, column: int) -> NDArray[np.float64]:
        """A column as numbers, NaN where it is blank."""
        cells = self.columns[column]
        if cells.dtype != object:
            return cells.astype(np.float64, copy=False)
        numbers = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                numbers[row] = parse_number(str(cell), self.decimal)
            except ValueError:
                raise self.error(row, column, f'"{str(cell)[:60]}" is not a number') from None
        return numbers

    def text(self, column: int) -> NDArray[np.object_]:
        """A column without padding. One that holds only numbers gets decimal points."""
        codes, distinct = pd.factorize(self.columns[column])
        texts = [cell.strip() if isinstance(cell, str) else f"{cell:.15g}" for cell in distinct]
        if self.decimal == "," and all(map(_COMMA_NUMBERS.fullmatch, texts)):
            texts = [text.replace(",", ".") for text in texts]
        return np.array([*texts, ""], object)[codes]


def parse_number(text: str, decimal: str) -> float:
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    if text in _MISSING:
        return np.nan
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^-\d{decimal}]", "", text)
    if "_" in text or (decimal == "," and "." in text):
        raise ValueError(text)
    return float(text.replace(decimal, "."))


def split_cells(
    path: Path, text: str, *, is_header: Callable[[Sequence[str]], bool], fields_of: Fields = find_fields
) -> Cells | None:
    """None if no line near the top is a header. `fields_of` finds the times and bands among the headers."""
    start = 0
    for line_number in range(1, _MAX_TITLE_LINES + 1):
        end = text.find("\n", start)
        line = text[start:end] if end >= 0 else text[start:]
        body_start = start + len(line) + 1
        if len(line) > csv.field_size_limit():
            return None
        for is_wrapped in (False, True):
            for separator in SEPARATORS:
                headers = [cell.strip() for cell in _split(_unwrap(line) if is_wrapped else line, separator)]
                if is_header(headers) and (separator != " " or _heads_a_row(line, text[body_start:], len(headers))):
                    body = text[body_start:]
                    if is_wrapped:
                        body = "\n".join(map(_unwrap, body.split("\n")))
                    return _parse(path, headers, body, separator, line_number + 1, fields_of)
        if end < 0:
            return None
        start = body_start
    return None


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator), []) if '"' in line else line.split(separator)


def _heads_a_row(line: str, body: str, width: int) -> bool:
    """Split at its spaces, a sentence about the start and end of a night would pass for a header."""
    row = _split(body[: csv.field_size_limit()].lstrip("\n").partition("\n")[0].rstrip(), " ")
    return line.startswith('"') or (len(row) - width in (0, 1) and sum(cell[:1].isdigit() for cell in row) > 1)


def _unwrap(line: str) -> str:
    """Undo what a spreadsheet does to a line that it took for a single cell."""
    line = line.rstrip(";,\t") if line.startswith('"') else line
    return line[1:-1].replace('""', '"') if len(line) > 1 and line[0] == line[-1] == '"' else line


def _parse(path: Path, headers: list[str], body: str, separator: str, first_line: int, fields_of: Fields) -> Cells:
    if len(headers) > MAX_COLUMNS:
        raise TableError(f"{path}: has {len(headers)} columns, and the limit is {MAX_COLUMNS}.")
    first_lines = body[: csv.field_size_limit()].split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    sample = [cells for line in first_lines if any(cells := _split(line, separator))]
    if _has_row_names(headers, sample):
        headers = ["", *headers]
    fields = fields_of(tuple(headers))
    numeric = {at for field, at in fields.items() if field in NUMERIC_FIELDS}
    # In milliseconds, 1,200 is a whole number.
    telling = {field: at for field, at in fields.items() if separator == ";" or unit_of(headers[at]) != UNITS["ms"]}
    decimal = _decimal_mark(telling, sample, separator)
    # Raven never quotes, so between tabs a quotation mark is usually the user's own.
    is_quoted = '"' in body and (separator != "\t" or not _OPENING_QUOTE.search(_QUOTED_CELL.sub("", body)))

    def read(rows: str) -> pd.DataFrame:
        # The empty first row fixes the width, so that pandas reports longer rows and pads shorter ones.
        return pd.read_csv(
            io.BytesIO((separator * (len(headers) - 1) + "\n" + rows).encode()),
            sep=separator,
            header=None,
            dtype={at: object for at in range(len(headers)) if at not in numeric},
            decimal=decimal,
            quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            low_memory=False,
        )

    try:
        try:
            frame = read(body)
        except pd.errors.ParserError:
            frame = read("\n".join(line.rstrip(separator + " ") for line in body.split("\n")))
    except pd.errors.ParserError as error:
        raise _shape_error(path, str(error), first_line) from error

    columns = [series.to_numpy()[1:] for _, series in frame.items()]
    lines = np.arange(len(frame) - 1) + first_line
    if is_quoted:
        for column in (column for column in columns if column.dtype == object):
            breaks = [cell.count("\n") if isinstance(cell, str) else 0 for cell in column]
            lines += np.cumsum([0, *breaks])[:-1]
    return Cells(path, tuple(headers), columns, lines, decimal)


def _has_row_names(headers: list[str], sample: list[list[str]]) -> bool:
    """R writes a first column of row names and leaves it out of the header."""
    if not sample or any(len(cells) != len(headers) + 1 for cells in sample):
        return False
    if (view := find_fields(tuple(headers)).get("view")) is not None:
        return all(cells[view].isdigit() for cells in sample)
    return all(cells[0].isdigit() and cells[-1] for cells in sample)


def _decimal_mark(fields: dict[str, int], sample: list[list[str]], separator: str) -> str:
    def marks(*names: str) -> set[str]:
        cells = [row[fields[name]] for name in names if name in fields for row in sample if fields[name] < len(row)]
        return {"," if cell.rfind(",") > cell.rfind(".") else "." for cell in cells if "," in cell or "." in cell}

    # Times decide, because a frequency such as 12,000 could be read either way.
    if in_times := marks("begin", "end", "offset", "delta"):
        return "," if in_times == {","} else "."
    cells = [cell for row in sample for cell in row if re.fullmatch(r"-?\d+,\d+", cell)]
    return "," if any(separator == ";" or not _GROUPED["."].fullmatch(cell) for cell in cells) else "."


def _shape_error(path: Path, message: str, first_line: int) -> TableError:
    if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", message):
        line = int(found[2]) + first_line - 2
        return TableError(f"{path}, line {line}, column {found[3]}: the header has only {found[1]} columns.")
    if found := re.search(r"EOF inside string starting at row (\d+)", message):
        return TableError(f"{path}, line {int(found[1]) + first_line - 1}: a quotation mark is never closed.")
    return TableError(f"{path}: cannot be split into columns ({message.strip()}).")
