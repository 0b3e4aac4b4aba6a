"""Selections as the text of a Raven table, our CSV, Kaleidoscope's or an Audacity label file."""

import locale
import logging
import ntpath
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import CORE, Columns, extras, free_name, from_frame, is_filled
from raven_katydid.annotations.headers import (
    LABEL_HEADER,
    MODEL_HEADER,
    UNREVIEWED_HEADER,
    header_key,
    standard_case,
)
from raven_katydid.annotations.measured import MEASURED
from raven_katydid.annotations.pairing import path_parts
from raven_katydid.annotations.spreadsheet import csv_bytes, guard
from raven_katydid.atomic import write_bytes
from raven_katydid.audio.recording import AUDIO_SUFFIXES
from raven_katydid.errors import UsageError, require_choice
from raven_katydid.files import StrPath, encode

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

CSV_FORMATS = ("csv", "kaleidoscope")
"""Their times are within each file, so one table can hold any recordings."""
_WESTERN = "cp1252"
_BREAKS = re.compile(r"[\t\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


@dataclass(frozen=True)
class Rendered:
    text: str
    losses: set[str]
    """What the format could not hold, each a phrase to follow "cannot hold"."""


def write_annotations(
    frame: "pd.DataFrame",
    path: StrPath,
    *,
    to: Literal["raven", "csv", "audacity", "kaleidoscope"] = "raven",
    overwrite: bool = False,
) -> None:
    """Write an annotation frame as one file. Of its columns only `begin_s` and `end_s` are required."""
    require_choice(to, RENDERERS, "format")
    if not {"begin_s", "end_s"} <= set(frame.columns) or frame[["begin_s", "end_s"]].isna().any(axis=None):
        raise UsageError("Every row of an annotation frame needs a begin_s and an end_s.")
    if Path(path).exists() and not overwrite:
        raise UsageError(f"{path}: already exists. Pass overwrite=True to replace it.")
    columns = from_frame(frame)
    if to not in CSV_FORMATS and not has_one_clock(columns):
        raise UsageError(
            f"{path}: these selections are from several recordings, whose lengths are not known. "
            "Write one file for each, or use convert(..., combine=True)."
        )
    rendered = RENDERERS[to](columns)
    write_bytes(Path(path), encoded(rendered.text, to))
    for loss in sorted(rendered.losses):
        log.warning("%s cannot hold %s.", path, loss)


def encoded(text: str, to: str) -> bytes:
    if to in CSV_FORMATS:
        return csv_bytes(text)
    if to != "audacity" and _has_western_code_page():
        with suppress(UnicodeEncodeError):
            return text.encode(_WESTERN)
    return encode(text)


def write_raven_pieces(path: Path, pieces: Callable[[], Iterable[str]]) -> None:
    """The same bytes as `encoded`, without holding them all."""
    if _has_western_code_page():
        with suppress(UnicodeEncodeError), path.open("wb") as file:
            return file.writelines(piece.encode(_WESTERN) for piece in pieces())
    with path.open("wb") as file:
        return file.writelines(map(encode, pieces()))


def _has_western_code_page() -> bool:
    """Raven and Koogu keep tables in the system's code page. This is the only one that we could read back."""
    return locale.getencoding() == _WESTERN


def has_one_clock(columns: Columns) -> bool:
    """Whether `file_start_s` lays the files end to end, so that one table can hold them all."""
    files = len(set(columns["file"]))
    if files <= 1:
        return True
    starts = np.round(columns["file_start_s"], 2)
    one_start_each = dict(zip(columns["file"], starts, strict=True))
    return not np.isnan(starts).any() and len(set(one_start_each.values())) == files


def render_raven(columns: Columns, *, first_number: int = 1) -> Rendered:
    losses: set[str] = set()
    count = len(columns["file"])
    file_start_s = np.nan_to_num(columns["file_start_s"])
    cells: dict[str, list[str]] = {
        "Selection": [str(number) for number in range(first_number, first_number + count)],
        "View": ["Spectrogram 1"] * count,
        "Channel": _decimals(columns["channel"], 0),
        "Begin Time (s)": _decimals(file_start_s + columns["begin_s"], 9),
        "End Time (s)": _decimals(file_start_s + columns["end_s"], 9),
        "Low Freq (Hz)": _decimals(np.nan_to_num(columns["low_hz"]), 6),
        "High Freq (Hz)": _decimals(np.nan_to_num(columns["high_hz"]), 6),
    }
    files = set(columns["file"])
    # A name guessed from the table's has no suffix, and Raven could not open it.
    if len(files) != 1 or file_start_s.any() or Path(*files).suffix.lower() in AUDIO_SUFFIXES:
        cells["Begin File"] = _each_distinct(
            columns["file"], lambda file: _tabless("".join(path_parts(file)[-1:]), losses)
        )
        if not files or any(len(path_parts(file)) > 1 for file in files):
            cells["Begin Path"] = _each_distinct(columns["file"], lambda file: _tabless(file, losses))
        cells["File Offset (s)"] = _decimals(columns["begin_s"], 9)
    cells[LABEL_HEADER] = _each_distinct(columns["label"], lambda label: _tabless(label, losses))
    if not count or not np.isnan(columns["score"]).all():
        cells["Score"] = _decimals(columns["score"], 9)
    for name in extras(columns):
        header = free_name(_tabless(name, losses), cells)
        cells[header] = _each_distinct(columns[name], lambda text: _tabless(text, losses))
    return Rendered(_lines(cells, "\t"), losses)


def render_csv(columns: Columns) -> Rendered:
    cells = {
        name: _each_distinct(columns[name], csv_cell) if columns[name].dtype == object else _decimals(columns[name], 9)
        for name in CORE
    }
    # One spelling for each header, so that "Notes" and "notes" in different tables are one column.
    merged: Columns = {}
    for name in extras(columns):
        header, values = name if name in MEASURED else standard_case(name), columns[name]
        if header in merged and not (merged[header].astype(bool) & values.astype(bool)).any():
            merged[header] = np.where(values.astype(bool), values, merged[header])
        else:
            merged[free_name(header, merged)] = values
    cells |= {csv_cell(header): _each_distinct(values, csv_cell) for header, values in merged.items()}
    return Rendered(_lines(cells, ","), set())


def render_kaleidoscope(columns: Columns) -> Rendered:
    """A person's label is the manual ID, and a program's the automatic one."""
    losses = set()
    if any(Path(file).suffix.lower() not in AUDIO_SUFFIXES for file in set(columns["file"])):
        losses.add("the full names of recordings that were not found")
    others = {header_key(name): name for name in extras(columns)}
    blank = np.full(len(columns["file"]), "", object)
    is_automatic = is_filled(columns, MODEL_HEADER) | is_filled(columns, UNREVIEWED_HEADER)
    automatic = np.where(is_automatic, columns["label"], columns.get(others.pop("autoid", ""), blank))
    cells = {
        "INDIR": _each_distinct(columns.get(others.pop("indir", ""), blank), csv_cell),
        "FOLDER": _each_distinct(columns["file"], lambda file: csv_cell(ntpath.dirname(file))),
        "IN FILE": _each_distinct(columns["file"], lambda file: csv_cell(ntpath.basename(file))),
        "CHANNEL": _decimals(columns["channel"] - 1, 0),
        "OFFSET": _decimals(columns["begin_s"], 9),
        "DURATION": _decimals(columns["end_s"] - columns["begin_s"], 9),
    }
    for header, name in {"Fmin": "low_hz", "Fmax": "high_hz", "SCORE": "score"}.items():
        if not np.isnan(columns[name]).all():
            cells[header] = _decimals(columns[name], 6)
    if automatic.astype(bool).any() or UNREVIEWED_HEADER in columns:
        cells["AUTO ID"] = _each_distinct(automatic, csv_cell)
    cells["MANUAL ID"] = _each_distinct(np.where(is_automatic, "", columns["label"]), csv_cell)
    for name in others.values():
        cells[csv_cell(free_name(name, cells))] = _each_distinct(columns[name], csv_cell)
    return Rendered(_lines(cells, ","), losses)


def render_audacity(columns: Columns) -> Rendered:
    losses = {f'the column "{name}"' for name in extras(columns) if columns[name].any()}
    if (columns["channel"] != 1).any():
        losses.add("channels")
    if not np.isnan(columns["score"]).all():
        losses.add("scores")
    # Audacity opens one recording, unless the user lays several end to end.
    file_start_s = columns["file_start_s"] if len(set(columns["file"])) > 1 else 0.0
    if np.any(file_start_s):
        losses.add("file names, so times run across the recordings laid end to end")
    begins, ends = (_decimals(file_start_s + columns[edge], 9) for edge in ("begin_s", "end_s"))
    lows, highs = (_decimals(columns[edge], 6) for edge in ("low_hz", "high_hz"))
    labels = _each_distinct(columns["label"], lambda label: _unbroken(label, losses))
    lines = (
        f"{begin}\t{end}\t{label}\n" + (f"\\\t{low or -1}\t{high or -1}\n" if low or high else "")
        for begin, end, label, low, high in zip(begins, ends, labels, lows, highs, strict=True)
    )
    return Rendered("".join(lines), losses)


RENDERERS: dict[str, Callable[[Columns], Rendered]] = {
    "raven": render_raven,
    "csv": render_csv,
    "audacity": render_audacity,
    "kaleidoscope": render_kaleidoscope,
}


def _decimals(numbers: NDArray[Any], places: int) -> list[str]:
    """Plain decimals without trailing zeros. NaN is blank."""
    if numbers.dtype.kind == "i":
        return [str(number) for number in numbers.tolist()]
    texts = (f"{number:.{places}f}".rstrip("0") for number in numbers.tolist())
    return [text + "0" if text[-1] == "." else "" if text == "nan" else text for text in texts]


def _each_distinct(texts: Iterable[str | None], change: Callable[[str], str]) -> list[str]:
    changed = {text: change(text or "") for text in set(texts)}
    return [changed[text] for text in texts]


def _unbroken(text: str, losses: set[str]) -> str:
    if _BREAKS.search(text):
        losses.add("tabs or line breaks in text, which became spaces")
    return _BREAKS.sub(" ", text)


def _tabless(text: str, losses: set[str]) -> str:
    if text.startswith('"'):
        losses.add("text that opens with a quotation mark, which became an apostrophe")
        text = text.replace('"', "'")
    return _unbroken(text, losses)


def csv_cell(text: str) -> str:
    text = guard(text)
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\n\r]', text) else text


def _lines(cells: Mapping[str, list[str]], separator: str) -> str:
    rows = map(separator.join, zip(*cells.values(), strict=True))
    return "\n".join([separator.join(cells), *rows, ""])
