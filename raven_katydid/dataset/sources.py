"""What each recording of a source is known to hold, from its tables or its folder's name."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from raven_katydid.annotations.clip_labels import read_clip_labels
from raven_katydid.annotations.frame import (
    UNCHECKED,
    Columns,
    Coverage,
    complete,
    concatenate,
    is_filled,
    rows_by_value,
    slowed,
    take,
)
from raven_katydid.annotations.gathering import read_archive
from raven_katydid.annotations.headers import SOURCE_HEADER, UNREVIEWED_HEADER
from raven_katydid.annotations.label_column import NO_LABELS
from raven_katydid.annotations.pairing import AudioIndex
from raven_katydid.annotations.verdicts import DENIED
from raven_katydid.audio.finding import find_recordings, original_recordings
from raven_katydid.audio.recording import AudioInfo, audio_info
from raven_katydid.dataset.folder_labels import WholeLabels, labels_by_folder
from raven_katydid.dataset.labelled import (
    IGNORED,
    NO_CALLS,
    LabelledRecording,
    Survey,
    class_of,
    group_of,
    is_doubtful,
)
from raven_katydid.dataset.spellings import similar_names
from raven_katydid.dataset.verdicts import add_verdicts
from raven_katydid.errors import AudioError, KatydidError, UsageError
from raven_katydid.files import as_names, require_existing
from raven_katydid.project.folder import checked_time_expansion
from raven_katydid.project.settings import BACKGROUND, ClassSettings, Source, SourceKind
from raven_katydid.spans import Spans, covered_s
from raven_katydid.wording import counted, listing

log = logging.getLogger(__name__)


def sources_from(
    folders: Sequence[tuple[SourceKind, Path]],
    label_columns: tuple[str, ...],
    folder_labels: bool,
    fully_annotated: bool,
    labels: Sequence[Path] = (),
    columns: Sequence[str] = (),
    time_expansion: int | None = None,
) -> list[Source]:
    """Folder labels go to the folders that have no tables or, if all have some, to all."""
    require_existing([*labels, *(path for _, path in folders)])
    for _, path in folders:
        if path.is_dir() and not find_recordings(path, unlisted={}):
            raise UsageError(f"{path}: holds no audio files.")
    labelled = [path for kind, path in folders if kind != "noise" and folder_labels]
    has_tables = cache(
        lambda folder: bool(read_archive([folder], label_columns=[NO_LABELS], columns=columns).as_annotations().tables)
    )
    by_folder = [path for path in labelled if not has_tables(path if path.is_dir() else path.parent)] or labelled
    return [
        Source(
            kind=kind,
            path=path,
            label_columns=() if path in by_folder else label_columns,
            columns=as_names(columns),
            time_expansion=checked_time_expansion(time_expansion),
            folder_labels=path in by_folder,
            labels=() if kind == "noise" else tuple(labels),
            fully_annotated=fully_annotated,
        )
        for kind, path in folders
    ]


def survey(sources: Sequence[Source], classes: ClassSettings) -> Survey:
    """Read the tables, but not yet the audio. A recording under two sources belongs to the inner one."""
    found = Survey()
    taken: set[Path] = set()
    # Single recordings are gathered by folder, so that its tables are read once.
    named: dict[Source, list[Path]] = defaultdict(list)
    for source in sorted(sources, key=lambda source: -len(source.path.parts)):
        for path in filter(None, [source.path, source.tables, *source.labels, *source.verdicts]):
            if not path.exists():
                raise KatydidError(f"{path}: does not exist. Was it moved, or is its drive not connected?")
        if source.only_verdicts:
            continue
        is_folder = source.path.is_dir()
        unlisted: dict[Path, str] = {}
        paths = list(map(Path, original_recordings(source.path, unlisted))) if is_folder else [source.path]
        paths = [path for path in paths if path not in taken]
        taken.update(paths)
        if is_folder:
            _add_source(found, source, paths, classes)
            found.archives[-1].failures |= unlisted
        else:
            named[source.model_copy(update={"path": source.path.parent})] += paths
    for source, paths in named.items():
        _add_source(found, source, paths, classes)
        found.archives[-1].keep_only_tables_of(paths)
    for source in (source for source in sources if source.verdicts):
        add_verdicts(found, source, classes)
    _account_for_clip_labels(found, sources)
    if doubtful := sorted(label for label in found.labels if is_doubtful(label, classes)):
        found.notices.append(listing("Labels with a question mark, whose time is left out", doubtful, most=5))
    if classes.merge_into:
        merged = sorted(label for label in found.labels if class_of(label, classes) == classes.merge_into)
        if len(merged) > 1:
            found.notices.append(listing(f'Labels that count as "{classes.merge_into}"', merged, most=5))
    return found


def report_survey(found: Survey) -> None:
    for archive in found.archives:
        archive.report()
    for notice in found.notices:
        log.warning(notice)
    if alike := [f'"{one}" and "{other}"' for one, other in similar_names(found.class_names)]:
        log.warning(listing("Classes spelt alike, which classes.rename can join", alike, most=5))


def audio_infos(recordings: Sequence[LabelledRecording]) -> tuple[dict[Path, AudioInfo], list[str]]:
    """Of those that can be read, and a message for each that cannot."""
    infos, failures = {}, []
    for recording in recordings:
        try:
            infos[recording.path] = audio_info(recording.path, recording.time_expansion)
        except AudioError as error:
            failures.append(str(error))
    return infos, failures


def expansion_notice(infos: Mapping[Path, AudioInfo]) -> str | None:
    counts = Counter(info.time_expansion for info in infos.values() if info.time_expansion > 1)
    which = ", ".join(f"{counted(count, 'recording')} by {factor} times" for factor, count in sorted(counts.items()))
    how = "Their tables are read as Raven shows them. Classes' bands and durations are the true ones."
    return f"Time-expanded: {which}. {how}" if counts else None


def _add_source(found: Survey, source: Source, paths: list[Path], classes: ClassSettings) -> None:
    root = source.path
    whole_labels = {
        path: WholeLabels((label,)) for path, label in _listed_labels(found, source, paths, classes).items()
    }
    tables = [] if whole_labels else [source.tables or root]
    if source.folder_labels and not whole_labels:
        whole_labels = labels_by_folder(paths, {*classes.rename, *classes.keep, *classes.ignore, *classes.suppress})
    background = {
        path
        for path in paths
        if source.kind == "noise"
        or not NO_CALLS.isdisjoint(map(str.casefold, path.parent.relative_to(root.parent).parts))
        or (path in whole_labels and {class_of(name, classes) for name in whole_labels[path].present} == {BACKGROUND})
    }
    label_columns = (NO_LABELS,) if source.folder_labels or source.kind == "noise" else source.label_columns
    archive = read_archive(tables, label_columns=label_columns, columns=source.columns, audio=AudioIndex(paths))
    archive = archive.as_annotations()
    archive.unlabelled_by_design = background | set(whole_labels)
    found.archives.append(archive)

    columns, coverage = archive.without_repeats().columns, archive.coverage
    rows_of = rows_by_value(columns["file"])
    if source.verdicts and not coverage:  # the rest of an archive is not expected to have tables
        archive.unlabelled_by_design.update(paths)
    known_labels = {*classes.rename, *(label for one in whole_labels.values() for label in one.present)}
    for path in paths:
        selections, whole = take(columns, rows_of.get(str(path), slice(0))), whole_labels.get(path)
        covered = Coverage() if path in background else coverage.get(path, UNCHECKED)
        is_complete = source.fully_annotated or not len(selections["label"]) or path in background
        fully_annotated = is_complete and covered.checked is None and not (whole and whole.denied)
        selections = _relabelled(selections, whole, path in background)
        if covered.checked and not whole:
            selections = concatenate([selections, _checked_background(covered.checked, selections, source)])
        found.labels.update(selections["label"], whole.present if whole else [""])
        selections["label"] = np.array([class_of(label, classes) for label in selections["label"]], object)

        time_expansion = source.time_expansion or coverage.get(path, covered).time_expansion
        denied = _denied_classes(whole.denied, known_labels, classes) if whole else []
        if len(selections["label"]) or denied:
            with suppress(AudioError):  # reported when its audio is read
                info = audio_info(path, time_expansion)
                selections = slowed(selections, 1 / info.time_expansion)
                selections = concatenate([selections, *(_denial(name, info) for name in denied)])
        folder_classes: tuple[str, ...] = ()
        if not fully_annotated and not denied and not len(selections["label"]):
            names = (class_of(label, classes) for label in (whole.present if whole else ()))
            folder_classes = tuple(dict.fromkeys(name for name in names if name not in (IGNORED, BACKGROUND)))
            if not folder_classes:
                continue
        cut_from = next(filter(None, selections.get(SOURCE_HEADER, ())), str(path))
        group = group_of(path, root, source.keep_together) if source.keep_together else cut_from
        found.recordings.append(
            LabelledRecording(path, source.kind, group, selections, fully_annotated, folder_classes, time_expansion)
        )


def _relabelled(selections: Columns, whole: WholeLabels | None, is_background: bool) -> Columns:
    """Where the recording has labels as a whole, its table gives only their times."""
    if is_background:
        is_named = is_filled(selections, "label") & (whole is None)
        return selections | {"label": np.where(is_named, selections["label"], BACKGROUND)}
    if whole is None:
        return selections
    is_unreviewed = is_filled(selections, UNREVIEWED_HEADER)
    return concatenate(
        [selections | {"label": np.where(is_unreviewed, "", label).astype(object)} for label in whole.present]
    )


def _checked_background(checked: Spans, selections: Columns, source: Source) -> Columns:
    """Each stretch that was checked is as a recording of its own: background if empty, or if fully annotated."""
    marked = Spans.of_rows(selections).merged()
    if not source.fully_annotated:
        checked = checked[covered_s(checked, marked.widened(1e-6)) == 0]
    checked = checked.merged()
    edges_s = np.unique(np.concatenate([checked.begin_s, checked.end_s, marked.begin_s, marked.end_s]))
    pieces = Spans(edges_s[:-1], edges_s[1:])
    free = pieces[covered_s(pieces, checked) - covered_s(pieces, marked) > pieces.duration_s / 2]
    return complete({"begin_s": free.begin_s, "end_s": free.end_s, "label": BACKGROUND})


def _denied_classes(denied: Sequence[str], known_labels: set[str], classes: ClassSettings) -> list[str]:
    """To deny one of the labels that share a class says nothing of that class."""
    shared = {class_of(label, classes) for label in known_labels.difference(denied)} if denied else set()
    return sorted({class_of(label, classes) for label in denied} - shared - {IGNORED, BACKGROUND})


def _denial(name: str, info: AudioInfo) -> Columns:
    channels = np.arange(info.channels) + 1
    span = {"begin_s": np.zeros(info.channels), "end_s": info.duration_s}
    return complete({**span, "channel": channels, "label": BACKGROUND, DENIED: name})


def _listed_labels(found: Survey, source: Source, paths: list[Path], classes: ClassSettings) -> dict[Path, str]:
    """Of a recording's several rows, one with a class beats any that are background."""
    listed: dict[Path, str] = {}
    audio = AudioIndex(paths if source.labels else [])
    for row in (row for table in source.labels for row in read_clip_labels(table, source.label_columns)):
        path = row.recording(audio)
        found.clip_labels[row] = bool(path) or found.clip_labels.get(row, False)
        if path:
            found.labels.add(row.label)
            old, new = (class_of(label, classes) for label in (listed.setdefault(path, row.label), row.label))
            if old in (BACKGROUND, IGNORED) and new != BACKGROUND:
                listed[path] = row.label
            elif new not in (old, BACKGROUND, IGNORED):
                raise KatydidError(
                    f'{row.table}, line {row.line}: {row.file} is already "{listed[path]}". A recording labelled as '
                    "a whole can have one class; mark the calls of several in a Raven table."
                )
    return listed


def _account_for_clip_labels(found: Survey, sources: Sequence[Source]) -> None:
    """A row about a recording that exists outside the sources is no fault: one CSV may list a whole study."""
    tables = {table for source in sources for table in source.labels}
    if unused := sorted(tables - {row.table for row, is_placed in found.clip_labels.items() if is_placed}):
        raise KatydidError(f"{unused[0]}: labels none of the recordings in the folders given.")
    rows = [row for row, is_placed in found.clip_labels.items() if not is_placed]
    if lost := [f"{row.table}, line {row.line} ({row.file})" for row in rows if not row.beside.is_file()]:
        found.notices.append(listing("Labelled recordings that were not found", lost))
