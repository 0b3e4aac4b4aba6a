"""Which selections go in which output file: a file for each table, one for each recording, or one for all."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path, PurePosixPath

import numpy as np

from raven_katydid.annotations.archive import Archive
from raven_katydid.annotations.frame import Columns, Table, concatenate, rows_by_value, take
from raven_katydid.annotations.headers import GAPS_HEADER, UNREVIEWED_HEADER
from raven_katydid.annotations.pairing import AudioIndex, path_parts, recording_name, without_audio_suffix
from raven_katydid.annotations.writing import CSV_FORMATS, has_one_clock
from raven_katydid.errors import TableError
from raven_katydid.files import natural_order, relative_name
from raven_katydid.wording import listing


@dataclass(frozen=True)
class Part:
    """The content of one output file."""

    name: PurePosixPath
    """Relative to the output folder, and still without an ending."""
    columns: Columns
    recording: Path | None = None
    """If it is of one recording, and that was found."""
    table: Path | None = None
    """If it is one whole table."""


def parts_of(
    archive: Archive, to: str, root: Path | None, audio_root: Path | None, *, is_one: bool, combine: bool, split: bool
) -> list[Part]:
    if is_one:
        columns = all_together(archive, root)
        has_clock = has_one_clock(columns) and (len(archive.tables) == 1 or len(set(columns["file"])) <= 1)
        if to not in CSV_FORMATS and (not has_clock or (combine and archive.audio)):
            columns = end_to_end(archive, columns)
        return [Part(PurePosixPath("combined"), columns)]
    # A Raven table of several recordings needs their places on one clock. Without them it is split.
    stays_whole = [not split and (to in CSV_FORMATS or _is_one_table(table)) for table in archive.tables]
    whole, rest = (
        replace(
            archive, tables=[table for table, stays in zip(archive.tables, stays_whole, strict=True) if stays == how]
        )
        for how in (True, False)
    )
    return [*by_table(whole, root), *by_recording(rest, root, audio_root)]


def _is_one_table(table: Table) -> bool:
    is_sequence = table.columns["file_start_s"].any()
    return has_one_clock(table.columns) and bool(is_sequence or len(table.coverage) < 2)


def by_table(archive: Archive, root: Path | None) -> Iterator[Part]:
    for table in archive.tables:
        yield Part(_folder_of(table, root) / recording_name(table.path), table.columns, table=table.path)


def by_recording(archive: Archive, root: Path | None, audio_root: Path | None) -> Iterator[Part]:
    """Tables of one recording are joined. An empty table still says that its recording was checked."""
    pieces: dict[tuple[PurePosixPath, str], list[Columns]] = defaultdict(list)
    for table in archive.tables:
        found = {str(path): path for path in archive.recordings_of[table.path]}
        rows_of = dict.fromkeys([*found, *table.coverage], np.arange(0)) | rows_by_value(table.columns["file"])
        for file, rows in (rows_of or {recording_name(table.path): np.arange(0)}).items():
            if file in found:
                place = PurePosixPath(relative_name(found[file], audio_root).as_posix())
            else:
                place = _folder_of(table, root) / safe_name(
                    "".join(path_parts(file)[-1:]) or recording_name(table.path)
                )
            columns = take(table.columns, rows)
            if not len(rows) and file in table.coverage and table.coverage[file].checked is None:
                columns.pop(UNREVIEWED_HEADER, None)  # over no rows, it would say that nobody checked
            pieces[place, file].append(columns)
    found_anywhere = set(map(str, archive.checked_recordings))
    namesakes = defaultdict(set)
    for place, _ in pieces:
        namesakes[place.parent, without_audio_suffix(place.name).casefold()].add(place.name)
    for (place, file), parts in pieces.items():
        stem = without_audio_suffix(place.name)
        columns = concatenate(parts)
        yield Part(
            place if len(namesakes[place.parent, stem.casefold()]) > 1 else place.with_name(stem),
            columns | {"file_start_s": np.zeros(len(columns["file"]))},
            Path(file) if file in found_anywhere else None,
        )


def end_to_end(archive: Archive, columns: Columns) -> Columns:
    """The selections on one clock, on which every recording in their folders takes up its length."""
    lost = sorted(set(columns["file"]) - set(map(str, archive.checked_recordings)))
    if lost or archive.audio is None:
        raise TableError(
            listing("One table of several recordings needs their lengths, but these were not found", lost)
            + "\nName their folder with --audio, or use --split."
        )
    folders = {path.parent for path in archive.checked_recordings}
    recordings = sorted((path for path in archive.audio.recordings if path.parent in folders), key=natural_order)
    if set(recordings) - {path for path, one in archive.coverage.items() if one.checked is None}:
        columns = columns | {GAPS_HEADER: np.full(len(columns["file"]), "not all checked", object)}
    return laid_end_to_end(columns, archive.audio, recordings)


def laid_end_to_end(columns: Columns, audio: AudioIndex, recordings: Sequence[Path]) -> Columns:
    starts_s, clock_s = {}, Fraction()
    for path in recordings:
        starts_s[str(path)] = float(clock_s)
        clock_s += Fraction(audio.info(path).frames, audio.info(path).sample_rate)
    file_start_s = np.array([starts_s[file] for file in columns["file"]], float)
    return take(columns | {"file_start_s": file_start_s}, np.lexsort([columns["begin_s"], file_start_s]))


def all_together(archive: Archive, root: Path | None) -> Columns:
    """All selections. Bare names that occur in several folders of tables gain the folder, to stay distinct."""
    folders_with: dict[str, set[Path]] = defaultdict(set)
    for table in archive.tables:
        for file in set(table.columns["file"]):
            if len(path_parts(file)) == 1:
                folders_with[file].add(table.path.parent)

    def qualified(table: Table) -> Columns:
        files = table.columns["file"]
        if all(len(folders_with.get(file, ())) < 2 for file in set(files)):
            return table.columns
        folder = _folder_of(table, root)
        named = [str(folder / file) if len(folders_with.get(file, ())) > 1 else file for file in files]
        return table.columns | {"file": np.array(named, object)}

    return concatenate([qualified(table) for table in archive.tables])


def _folder_of(table: Table, root: Path | None) -> PurePosixPath:
    return PurePosixPath(relative_name(table.path, root).parent.as_posix())


def safe_name(name: str) -> str:
    """Text from inside a table, as a name that any system can give a file without hiding it."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]|^\.', "_", name).rstrip(". ") or "_"
    return f"_{name}" if re.match(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name, re.I) else name
