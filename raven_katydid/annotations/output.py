"""Writing converted selections to files, never over a source, and counting what the format loses."""

import csv
import io
import logging
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from raven_katydid.annotations.archive import Archive
from raven_katydid.annotations.frame import Columns, rows_by_value, take
from raven_katydid.annotations.headers import UNREVIEWED_HEADER
from raven_katydid.annotations.layout import Part
from raven_katydid.annotations.writing import RENDERERS, encoded
from raven_katydid.atomic import holds_other, write_new
from raven_katydid.errors import AudioError, KatydidError, UsageError

log = logging.getLogger(__name__)

KOOGU_LIST = "audio_to_table.csv"
_SUFFIXES = {"csv": ".csv", "kaleidoscope": ".csv", "audacity": ".txt"}


def file_names(parts: Sequence[Part], to: str) -> list[str]:
    """Names by which each file pairs with its recording. A Raven table that stays one keeps its name."""
    names: dict[str, str] = {}
    ending = _SUFFIXES.get(to, ".selections.txt")
    for part in parts:
        if part.table and to == "raven" and part.table.name.lower().endswith(".selections.txt"):
            name = str(part.name.with_name(part.table.name))
        else:
            name = f"{part.name}{'' if to in _SUFFIXES else '.Table.1'}{ending}"
        number = 1
        while name.casefold() in names:
            number += 1
            name = f"{part.name}.Table.{number}{ending}"
        names[name.casefold()] = name
    return list(names.values())


class Writer:
    def __init__(
        self,
        to: str,
        archive: Archive,
        overwrite: bool,
        failures: list[str],
        relative_to: Path | None,
        searched: Sequence[Path],
    ) -> None:
        self.to, self.archive, self.overwrite, self.failures = to, archive, overwrite, failures
        self.relative_to = relative_to
        self.found = set(map(str, archive.checked_recordings))
        self.sources = {
            os.path.realpath(path) for path in [*archive.recordings_of, *archive.failures, *archive.not_tables]
        }
        self.searched = [os.path.realpath(folder) for folder in searched]
        self.losses: Counter[str] = Counter()
        self.written: list[Path] = []
        self.selections = 0

    def for_koogu(self, parts: Sequence[Part]) -> list[Part]:
        if not any(part.recording for part in parts):
            raise UsageError(
                "--to koogu lists each table with its recording, and none was found. Name them with --audio."
            )
        self.losses["tables whose audio was not found"] += sum(not part.recording for part in parts)
        self.losses["selections without a label"] += sum("" in part.columns["label"] for part in parts)
        self.losses = +self.losses
        labelled = [(part, take(part.columns, part.columns["label"] != "")) for part in parts if part.recording]
        # To Koogu, a table without rows says that its recording holds no call.
        return [
            replace(part, columns=columns)
            for part, columns in labelled
            if len(columns["file"]) or not (len(part.columns["file"]) or _is_unchecked(part.columns))
        ]

    def write_part(self, part: Part, path: Path) -> None:
        columns = part.columns
        if self.to == "audacity" and _is_unchecked(columns):
            self.losses["that a recording without labels was not checked by a person, so it gets no file"] += 1
            return
        if self.to in ("raven", "koogu"):
            columns = self._with_full_bands(columns)
        elif self.relative_to and self.found:
            names = [
                Path(file).relative_to(self.relative_to).as_posix() if file in self.found else file
                for file in columns["file"]
            ]
            columns = columns | {"file": np.array(names, object)}
            if self.to == "kaleidoscope":
                columns = columns | {"INDIR": np.full(len(names), str(self.relative_to), object)}
        rendered = RENDERERS["raven" if self.to == "koogu" else self.to](columns)
        if self.write(path, rendered.text):
            self.losses.update(rendered.losses)
            self.selections += len(columns["file"])

    def write(self, path: Path, text: str) -> bool:
        return self.write_bytes(path, encoded(text, self.to))

    def write_bytes(self, path: Path, content: bytes) -> bool:
        try:
            if path.exists() and self._is_among_sources(path, content):
                raise KatydidError(f"{path}: is among the sources, which are never changed. Choose another --out.")
            write_new(path, content, overwrite=self.overwrite)
        except KatydidError as error:
            self.fail(error)
            return False
        self.written.append(path)
        return True

    def fail(self, error: KatydidError) -> None:
        log.error("%s", error)
        self.failures.append(str(error))

    def _is_among_sources(self, path: Path, content: bytes) -> bool:
        real = os.path.realpath(path)
        # An --out inside a source is not read, but the user may have corrected what is there.
        is_inside = any(map(Path(real).is_relative_to, self.searched))
        return real in self.sources or (is_inside and holds_other(path, content))

    def _with_full_bands(self, columns: Columns) -> Columns:
        """Raven needs a top for every box. One that has none gets the highest frequency of its recording."""
        high_hz = columns["high_hz"].copy()
        if self.archive.audio and np.isnan(high_hz).any():
            for file, rows in rows_by_value(columns["file"]).items():
                with suppress(AudioError):
                    if file in self.found:
                        high_hz[rows[np.isnan(high_hz[rows])]] = self.archive.audio.info(Path(file)).sample_rate / 2
        return columns | {"high_hz": high_hz}


def _is_unchecked(columns: Columns) -> bool:
    """Whether it is the empty table of a recording that no person went through whole."""
    return UNREVIEWED_HEADER in columns and not len(columns["file"])


def koogu_list(parts: Sequence[Part], paths: Sequence[Path], audio_root: Path, out: Path) -> str:
    def entry(path: Path, root: Path) -> str:
        name = path.relative_to(root).as_posix()
        return f"./{name}" if name[0] in "=+-@" else name  # the same path, and no formula to a spreadsheet

    text = io.StringIO()
    rows = [
        (entry(part.recording, audio_root), entry(path, out))
        for part, path in zip(parts, paths, strict=True)
        if part.recording
    ]
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
