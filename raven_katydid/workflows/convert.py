"""`convert`: annotation files, or whole trees of them, to another format."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from raven_katydid.annotations import layout
from raven_katydid.annotations.archive import Archive, read_archive
from raven_katydid.annotations.headers import RUN_SUMMARIES
from raven_katydid.annotations.label_map import read_label_map, relabelled
from raven_katydid.annotations.layout import Part
from raven_katydid.annotations.output import ENDINGS, KOOGU_LIST, Writer, file_names, koogu_list
from raven_katydid.annotations.pairing import AudioIndex
from raven_katydid.annotations.writing import has_one_clock
from raven_katydid.atomic import remove_leftovers
from raven_katydid.audio.finding import find_recordings
from raven_katydid.errors import KatydidError, UsageError, require_choice
from raven_katydid.files import Paths, StrPath, absolute, as_names, as_paths, common_folder, require_existing
from raven_katydid.progress import track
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
    audio: StrPath | None = None,
    split: bool = False,
    combine: bool = False,
    label_map: StrPath | None = None,
    overwrite: bool = False,
) -> Converted:
    """Convert tables and folders of tables to "raven", "csv", "audacity" or "koogu".

    An `out` ending in .txt or .csv is one file. Any other is a folder, which gets a file for each table, for
    each recording (`split`), or one for all (`combine`). A table that fails is listed, and the rest go on.
    """
    inputs, out = as_paths(sources), absolute(out)
    is_one_file = out.suffix.lower() in (".txt", ".csv", ".tsv") and not out.is_dir()
    split = split or to == "koogu"
    require_choice(to, ENDINGS, "format")
    if split and (combine or is_one_file):
        raise UsageError(
            "--split and --to koogu write a file for each recording: give --out a folder, and no --combine."
        )
    require_existing([*inputs, *as_paths(audio), *as_paths(label_map)])
    renames = {} if label_map is None else read_label_map(absolute(label_map))

    root = common_folder(inputs)
    audio_root = root if audio is None else common_folder([absolute(audio)])
    archive = _read(inputs, as_names(label_column), audio, out, allow_detections=to != "koogu")
    if label_map is not None:
        _relabel(archive, renames, label_map)
    failures = list(archive.failures.values())
    if not archive.tables:
        if not failures:
            raise KatydidError(f"{', '.join(map(str, inputs))}: holds no annotation tables.")
        return Converted(0, 0, [], [], failures)

    if combine or is_one_file or split:
        archive = archive.without_repeats()
    if combine or is_one_file:
        columns = layout.all_together(archive, root)
        has_clock = has_one_clock(columns) and (len(archive.tables) == 1 or len(set(columns["file"])) <= 1)
        if to != "csv" and (not has_clock or (combine and archive.audio)):
            columns = layout.end_to_end(archive, columns)
        parts = [Part(PurePosixPath("combined"), columns)]
    elif split:
        parts = list(layout.by_recording(archive, root, audio_root))
    else:
        # A Raven table of several recordings needs their places on one clock. Without them it is split.
        whole = [table for table in archive.tables if to == "csv" or has_one_clock(table.columns)]
        rest = [table for table in archive.tables if not (to == "csv" or has_one_clock(table.columns))]
        parts = [*layout.by_table(replace(archive, tables=whole), root)]
        parts += layout.by_recording(replace(archive, tables=rest), root, audio_root)

    writer = Writer(to, archive, overwrite, failures, root if audio is None and to == "csv" else None, inputs)
    remove_leftovers(out.parent if is_one_file else out, recursive=not is_one_file)
    if (combine or is_one_file) and len(archive.tables) > 1 and not all(map(len, archive.tables)):
        writer.losses["which recordings were checked and found empty"] = 1
    if to == "koogu":
        parts = writer.for_koogu(parts)
    paths = [out] if is_one_file else [out / name for name in file_names(parts, to)]
    with track("Writing", len(parts)) as advance:
        for part, path in zip(parts, paths, strict=True):
            writer.write_part(part, path)
            advance(1)
    if to == "koogu" and audio_root:
        writer.write(out / KOOGU_LIST, koogu_list(parts, paths, audio_root, out))
    losses = [f"{loss} ({counted(count, 'file')})" for loss, count in sorted(writer.losses.items())]
    if losses:
        log.warning(listing(f"The {to} format cannot hold", losses))
    return Converted(len(archive.tables), writer.selections, writer.written, losses, failures)


def _read(
    inputs: list[Path], label_columns: Sequence[str], audio: StrPath | None, out: Path, *, allow_detections: bool
) -> Archive:
    """Without `audio`, recordings are looked for among the sources themselves."""
    folders = {path if path.is_dir() else path.parent: path.is_dir() for path in as_paths(audio) or inputs}
    unlisted: dict[Path, str] = {}
    recordings = [
        path
        for folder, is_tree in folders.items()
        for path in find_recordings(folder, recursive=is_tree, unlisted=unlisted)
    ]
    index = AudioIndex(dict.fromkeys(recordings)) if recordings or audio is not None else None
    archive = read_archive(inputs, label_columns=label_columns, audio=index, leaving_out=out)
    if allow_detections and archive.our_detections and not archive.tables:
        # With no annotations for them to be mixed up with, the detections are what was meant.
        tables = [path for path in archive.our_detections if path.name not in RUN_SUMMARIES]
        archive = read_archive(
            [*tables, *filter(Path.is_file, archive.failures)], label_columns=label_columns, audio=index
        )
    if not any(path.is_dir() for path in inputs):
        archive.unlabelled_by_design = set(recordings)
    archive.failures |= unlisted
    archive.report()
    return archive


def _relabel(archive: Archive, renames: dict[str, str], label_map: StrPath) -> None:
    labels = {label for table in archive.tables for label in set(table.columns["label"])}
    if unused := [label for label in renames if label not in labels]:
        log.warning(listing(f"Labels in {label_map} that no table has", unused))
    archive.tables = [replace(table, columns=relabelled(table.columns, renames)) for table in archive.tables]
