"""`convert`: annotation files, or whole trees of them, to another format."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from raven_katydid.annotations.archive import Archive
from raven_katydid.annotations.clips import write_clips
from raven_katydid.annotations.frame import Coverage, Table, is_filled
from raven_katydid.annotations.gathering import read_archive
from raven_katydid.annotations.headers import RUN_SUMMARIES, UNREVIEWED_HEADER
from raven_katydid.annotations.label_map import read_label_map, relabelled
from raven_katydid.annotations.layout import Part, parts_of
from raven_katydid.annotations.output import KOOGU_LIST, Writer, file_names, koogu_list
from raven_katydid.annotations.pairing import AudioIndex
from raven_katydid.annotations.writing import CSV_FORMATS, RENDERERS
from raven_katydid.atomic import remove_leftovers
from raven_katydid.audio.finding import find_recordings
from raven_katydid.detection.measuring_tables import measure_tables
from raven_katydid.errors import KatydidError, UsageError, require_choice
from raven_katydid.files import Paths, StrPath, absolute, as_names, as_paths, common_folder, require_existing
from raven_katydid.progress import track
from raven_katydid.project.folder import checked_time_expansion
from raven_katydid.results.journal import journal_files
from raven_katydid.results.reading import read_results
from raven_katydid.results.selections import as_selections, locate
from raven_katydid.wording import counted, listing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Converted:
    tables: int
    selections: int
    written: list[Path]
    losses: list[str]
    """What the target format could not hold."""
    failures: list[str]


def convert(
    sources: Paths,
    *,
    to: str,
    out: StrPath,
    label_column: str | Sequence[str] | None = None,
    columns: Sequence[str] = (),
    audio: StrPath | None = None,
    time_expansion: int | None = None,
    measure: bool = False,
    split: bool = False,
    combine: bool = False,
    label_map: StrPath | None = None,
    overwrite: bool = False,
) -> Converted:
    """Convert tables and folders of tables to "raven", "csv", "audacity", "kaleidoscope", "koogu" or "clips".

    An `out` ending in .txt or .csv is one file. Any other is a folder, which gets a file for each table, for
    each recording (`split`), or one for all (`combine`). A table that fails is listed, and the rest go on.
    "clips" cuts a sound file for each selection, and only it has a use for `time_expansion`. `measure` adds
    measurements of the audio in each selection.
    """
    inputs, out = as_paths(sources), absolute(out)
    is_one_file = out.suffix.lower() in (".txt", ".csv", ".tsv") and not out.is_dir()
    split = split or to == "koogu"
    require_choice(to, [*RENDERERS, "koogu", "clips"], "format")
    if to == "clips" and (combine or is_one_file):
        raise UsageError("--to clips writes a file for each selection: give --out a folder, and no --combine.")
    if measure and to not in ("raven", "csv"):
        raise UsageError("--measure adds columns, so it needs --to raven or --to csv.")
    if checked_time_expansion(time_expansion) and to != "clips":
        raise UsageError("--time-expansion is only for --to clips. Tables stay in the time that Raven shows.")
    if split and (combine or is_one_file):
        raise UsageError(
            "--split and --to koogu write a file for each recording: give --out a folder, and no --combine."
        )
    require_existing([*inputs, *as_paths(audio), *as_paths(label_map)])
    renames = {} if label_map is None else read_label_map(absolute(label_map))

    root = common_folder(inputs)
    audio_root = root if audio is None else common_folder([absolute(audio)])
    archive = _read(inputs, as_names(label_column), columns, audio, out, to)
    if label_map is not None:
        _relabel(archive, renames, label_map)
    failures = list(archive.failures.values())
    if not archive.tables:
        if not failures:
            raise KatydidError(f"{', '.join(map(str, inputs))}: holds no annotation tables.")
        return Converted(0, 0, [], [], failures)

    if measure:
        failures += measure_tables(archive, for_raven=to == "raven")
    if combine or is_one_file or split or to == "clips":
        archive = archive.without_repeats()
    relative_to = audio_root if to == "kaleidoscope" else root if audio is None and to == "csv" else None
    writer = Writer(to, archive, overwrite, failures, relative_to, [*inputs, *as_paths(audio if to == "clips" else ())])
    remove_leftovers(out.parent if is_one_file else out, recursive=not is_one_file)
    if to == "clips":
        _cut_clips(archive, time_expansion, out, writer)
    else:
        parts = parts_of(archive, to, root, audio_root, is_one=combine or is_one_file, combine=combine, split=split)
        _count_lost_coverage(writer, is_one=combine or is_one_file, split=split)
        _write_tables(parts, writer, out, is_one_file, audio_root)
    unit = "time" if to == "clips" else "file"
    losses = [f"{loss} ({counted(count, unit)})" for loss, count in sorted(writer.losses.items())]
    if losses:
        log.warning(listing(f"The {to} format cannot hold", losses))
    return Converted(len(archive.tables), writer.selections, writer.written, losses, failures)


def _count_lost_coverage(writer: Writer, *, is_one: bool, split: bool) -> None:
    tables = writer.archive.tables
    is_joined = is_one or (writer.to in CSV_FORMATS and not split)
    has_empty = any(table.coverage.keys() - set(table.columns["file"]) for table in tables if len(table))
    if (is_one and len(tables) > 1 and not all(map(len, tables))) or (is_joined and has_empty):
        writer.losses["which recordings were checked and found empty"] = 1
    for table in tables:
        in_part = {file for file, one in table.coverage.items() if one.checked is not None}
        if in_part.intersection(table.columns["file"][~is_filled(table.columns, UNREVIEWED_HEADER)]):
            writer.losses["which parts of a recording were checked, so do not call it --fully-annotated"] += 1


def _write_tables(parts: list[Part], writer: Writer, out: Path, is_one_file: bool, audio_root: Path | None) -> None:
    if writer.to == "koogu":
        parts = writer.for_koogu(parts)
    paths = [out] if is_one_file else [out / name for name in file_names(parts, writer.to)]
    with track("Writing", len(parts)) as advance:
        for part, path in zip(parts, paths, strict=True):
            writer.write_part(part, path)
            advance(1)
    if writer.to == "koogu" and audio_root:
        writer.write(out / KOOGU_LIST, koogu_list(parts, paths, audio_root, out))


def _cut_clips(archive: Archive, time_expansion: int | None, out: Path, writer: Writer) -> None:
    selections = archive.columns
    if count := int(is_filled(selections, UNREVIEWED_HEADER).sum()):
        log.warning("Check the %s of other programs before you train on them.", counted(count, "unreviewed detection"))
    expansions = {path: time_expansion or one.time_expansion for path, one in archive.coverage.items()}
    write_clips(selections, expansions, out, writer)


def _read(
    inputs: list[Path], label_columns: Sequence[str], columns: Sequence[str], audio: StrPath | None, out: Path, to: str
) -> Archive:
    """Without `audio`, recordings are looked for among the sources themselves."""
    runs = [path for path in inputs if to == "clips" and journal_files(path)]
    inputs = [path for path in inputs if path not in runs]
    folders = {path if path.is_dir() else path.parent: path.is_dir() for path in as_paths(audio) or inputs}
    unlisted: dict[Path, str] = {}
    recordings = [
        path
        for folder, is_tree in folders.items()
        for path in find_recordings(folder, recursive=is_tree, unlisted=unlisted)
        if not (to == "clips" and folder in out.parents and out in path.parents)
    ]
    index = AudioIndex(dict.fromkeys(recordings)) if recordings or audio is not None else None
    read = partial(read_archive, label_columns=label_columns, columns=columns, audio=index)
    archive = read(inputs, leaving_out=out)
    if to == "koogu":
        archive = archive.as_annotations()
    elif archive.our_detections and not archive.tables:
        # With no annotations for them to be mixed up with, the detections are what was meant.
        tables = [path for path in archive.our_detections if path.name not in RUN_SUMMARIES]
        archive = read([*tables, *filter(Path.is_file, archive.failures)])
    for folder in runs:
        _add_run(archive, folder, recordings if audio is not None else None)
    if not any(path.is_dir() for path in inputs):
        archive.unlabelled_by_design = set(recordings) - archive.checked_recordings
    archive.failures |= unlisted
    archive.report()
    return archive


def _add_run(archive: Archive, folder: Path, recordings: list[Path] | None) -> None:
    """A results folder as one table. Without `recordings`, they are looked for where the run found them."""
    results = read_results(folder)
    located = locate(results, recordings or filter(Path.is_file, map(Path, results.recordings.file)))
    factors = results.recordings.set_index("id").time_expansion.fillna(0)
    coverage = {str(path): Coverage(None, int(factors[recording]) or None) for path, recording in located.items()}
    archive.tables.append(Table(folder, as_selections(results, located), is_our_detections=True, coverage=coverage))
    archive.recordings_of[folder] = list(located)


def _relabel(archive: Archive, renames: dict[str, str], label_map: StrPath) -> None:
    labels = {label for table in archive.tables for label in set(table.columns["label"])}
    if unused := [label for label in renames if label not in labels]:
        log.warning(listing(f"Labels in {label_map} that no table has", unused))
    archive.tables = [replace(table, columns=relabelled(table.columns, renames)) for table in archive.tables]
