"""Reading many tables at once, and joining each to its recordings."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from raven_katydid.annotations.archive import Archive
from raven_katydid.annotations.formats.audacity import read_audacity
from raven_katydid.annotations.frame import (
    UNCHECKED,
    Coverage,
    Table,
    complete,
    is_filled,
    rows_by_value,
    to_frame,
)
from raven_katydid.annotations.headers import GAPS_HEADER, RUN_SUMMARIES, SOURCE_HEADER, UNREVIEWED_HEADER
from raven_katydid.annotations.pairing import AudioIndex, lies_beside_audio, recording_name
from raven_katydid.annotations.reading import TABLE_SUFFIXES, BlankFileError, read_table
from raven_katydid.annotations.roles import Named, named_roles
from raven_katydid.audio.finding import find_recordings
from raven_katydid.errors import KatydidError, NotATableError, TableError
from raven_katydid.files import StrPath, absolute, as_names, find_files
from raven_katydid.progress import track

UNPLACED_FILE = "Sequence File"
"""Holds the file's name while `file` is blank, because the times are not yet known within it."""


def read_archive(
    sources: Iterable[Path],
    *,
    label_columns: Sequence[str] = (),
    columns: Sequence[str] = (),
    audio: AudioIndex | None = None,
    leaving_out: Path | None = None,
    may_be_other_text: bool = False,
) -> Archive:
    """Read tables and folders of tables. One that fails is recorded, and the rest go on.

    `leaving_out` is a folder inside a source that is not to be searched. With `may_be_other_text`, even a file
    that was named itself is passed over if it is not a table.
    """
    archive = Archive(audio, named=(named := named_roles(columns)))
    label_columns = [*(one.header for one in named if one.role == "label"), *label_columns]
    is_named = tables_in(sources, leaving_out, archive.failures)
    with track("Reading tables", len(is_named)) as advance:
        for path, was_named in is_named.items():
            try:
                table = _read(path, label_columns, named, audio)
                if table.is_our_detections and not was_named:
                    archive.our_detections.append(path)
                else:
                    archive.tables.append(_paired(table, archive, is_named))
            except KatydidError as error:
                if isinstance(error, NotATableError) and (may_be_other_text or not was_named):
                    archive.not_tables.append(path)
                else:
                    is_named_in_it = str(error).startswith(str(path))
                    archive.failures[path] = str(error) if is_named_in_it else f"{path}: {error}"
            advance(1)
    return archive


def _read(path: Path, label_columns: Sequence[str], named: tuple[Named, ...], audio: AudioIndex | None) -> Table:
    try:
        return read_table(path, label_columns, named)
    except BlankFileError:
        if audio.for_table(path) if audio else lies_beside_audio(path):
            return read_audacity(path, "")
        raise


def tables_in(
    sources: Iterable[Path], leaving_out: Path | None = None, unlisted: dict[Path, str] | None = None
) -> dict[Path, bool]:
    """Each file that may be a table, and whether it was named itself rather than found in a folder."""
    is_named: dict[Path, bool] = {}
    for source in sources:
        if source.is_dir():
            found = find_files(source, TABLE_SUFFIXES, unlisted=unlisted)
            if leaving_out and source in leaving_out.parents:
                found = [path for path in found if leaving_out not in path.parents]
            is_named |= {path: False for path in found if path not in is_named}
        else:
            is_named[source] = True
    return is_named


def detection_tables_in(sources: Iterable[Path]) -> list[Path]:
    """A run's summaries repeat its tables, so they count only when they are named."""
    return [path for path, is_named in tables_in(sources).items() if is_named or path.name not in RUN_SUMMARIES]


def _paired(table: Table, archive: Archive, all_tables: Container[Path]) -> Table:
    """The table with `file` set to each recording found, and otherwise to the best name that there is."""
    audio, files = archive.audio, table.columns["file"].copy()
    found, missing = [], []
    rows_of = rows_by_value(files)
    if "" in rows_of and len(rows_of) > 1:
        line = table.columns["line"][rows_of[""]][0]
        raise TableError(f"{table.path}, line {line}: this row names no recording, though others do.")
    rows_of = dict.fromkeys(table.coverage, np.arange(0)) | rows_of or {"": np.arange(0)}
    coverage = {}
    for written, rows in rows_of.items():
        path = audio and (audio.find(written, table.path) if written else audio.for_table(table.path))
        if audio and not path and len(rows_of) == 1 and not table.columns["file_start_s"].any():
            path = audio.for_table(table.path)  # the recording was renamed, and its table with it
        if (
            path
            and len(rows_of) == 1
            and path.parent != table.path.parent
            and path.with_name(table.path.name) in all_tables
        ):
            path = None  # a namesake from another site, which has its own table
        name = written or recording_name(table.path)
        files[rows] = str(path or name)
        if written in table.coverage:
            coverage[str(path or name)] = table.coverage[written]
        if path:
            found.append(path)
        elif audio:
            missing.append(name)

    columns = table.columns | {"file": files}
    if table.needs_audio and audio and not missing:
        table = replace(table, columns=audio.place_sequence(table.path, columns), needs_audio=False)
    elif table.needs_audio:
        table, found = replace(table, columns=complete({**columns, "file": "", UNPLACED_FILE: files})), []
    else:
        table = replace(table, columns=columns)
    # Only a person who scrolled through the whole sequence vouches for its files without rows.
    is_ours = table.is_our_detections or GAPS_HEADER in table.columns or SOURCE_HEADER in table.columns
    if audio and found and not missing and not is_ours:
        passed = audio.run_through(table.columns)
        is_automatic = is_filled(table.columns, UNREVIEWED_HEADER).any()
        coverage |= dict.fromkeys(map(str, passed), UNCHECKED if is_automatic else Coverage())
        found += passed
    archive.recordings_of[table.path] = found
    if missing:
        archive.missing_audio[table.path] = missing
    return replace(table, coverage=coverage)


def read_annotations(
    source: StrPath,
    *,
    label_column: str | Sequence[str] | None = None,
    columns: Sequence[str] = (),
    audio: StrPath | None = None,
) -> pd.DataFrame:
    """The selections of one table, or of all the tables under a folder, as the annotation frame.

    With `audio`, a folder, `file` holds the path of each recording found there. Raises `TableError` if any
    table cannot be read.
    """
    index = AudioIndex(find_recordings(absolute(audio))) if audio is not None else None
    archive = read_archive([absolute(source)], label_columns=as_names(label_column), columns=columns, audio=index)
    if archive.failures:
        raise TableError("\n".join(archive.failures.values()))
    archive.report()
    return to_frame(archive.without_repeats().columns)
