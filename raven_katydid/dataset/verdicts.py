"""Adding verdicts, and the types that were named, to a survey."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from raven_katydid.annotations.frame import (
    Columns,
    complete,
    concatenate,
    rows_by_value,
    slowed,
    take,
)
from raven_katydid.annotations.pairing import AudioIndex
from raven_katydid.annotations.verdicts import DENIED, read_verdicts, reviewed_tables
from raven_katydid.audio.finding import original_recordings
from raven_katydid.audio.recording import audio_info
from raven_katydid.dataset.labelled import IGNORED, REVIEWED, LabelledRecording, Survey, class_of, group_of
from raven_katydid.errors import AudioError, KatydidError
from raven_katydid.project.settings import BACKGROUND, ClassSettings, Source
from raven_katydid.results.named_types import typical_of_named_types
from raven_katydid.spans import Spans, covered_s
from raven_katydid.wording import listing

_MOST_OF_A_NAMED_TYPE = 300


def reviewed_files(verdicts: Sequence[Path]) -> set[Path]:
    """Where the tables, and the types that were named, say that their recordings are."""
    return _files_of(verdicts, _of_named_types(verdicts))


def _files_of(verdicts: Sequence[Path], named: Columns) -> set[Path]:
    judged = {table.path.parent / file for table in reviewed_tables(verdicts) for file in set(table.columns["file"])}
    return judged | set(map(Path, named["file"]))


def _of_named_types(verdicts: Sequence[Path]) -> Columns:
    return concatenate([typical_of_named_types(folder, _MOST_OF_A_NAMED_TYPE) for folder in verdicts])


def add_verdicts(found: Survey, source: Source, classes: ClassSettings) -> None:
    """To the recordings that are there already, or else as new ones."""
    files = _files_of(source.verdicts, named := _of_named_types(source.verdicts))
    # A whole archive is slow to list.
    if not all(file.is_relative_to(source.path) and file.is_file() for file in files):
        within = set(map(Path, original_recordings(source.path, {}))) if source.path.is_dir() else {source.path}
        # The review may have gone on, at other sites, since it was added to the project.
        stems = {file.stem for file in within}
        beyond = {file for file in files if not file.is_relative_to(source.path) and file.is_file()}
        files = within | {file for file in beyond if file.stem not in stems and not source.keep_together}
    audio, known_labels = AudioIndex(sorted(files)), [*found.labels, *found.class_names, *set(named["label"])]
    reviewed = read_verdicts(source.verdicts, audio, classes=known_labels).as_annotations()
    for file, rows in rows_by_value(named["file"]).items():
        if not (path := audio.find(file, source.verdicts[0])):
            raise KatydidError(f"{source.path}: lacks {file}, which holds sounds of a type that you named.")
        named["file"][rows] = str(path)
    if counts := [f"{name} ({count})" for name, count in sorted(Counter(named["label"]).items())]:
        found.notices.append(listing("Types that you named, whose typical sounds count though unreviewed", counts))
        reviewed = concatenate([reviewed, complete({**named, DENIED: ""})])
    found.labels.update(reviewed["label"])
    for column in ("label", DENIED):
        reviewed[column] = np.array([class_of(label, classes) for label in reviewed[column]], object)
    # A false detection of a class that is no longer trained says nothing of the others.
    reviewed["label"][(reviewed["label"] == BACKGROUND) & (reviewed[DENIED] == IGNORED)] = IGNORED
    reviewed[REVIEWED] = np.ones(len(reviewed["label"]), bool)
    number_of = {one.path: number for number, one in enumerate(found.recordings)}
    for file, rows in rows_by_value(reviewed["file"]).items():
        if (path := Path(file)) not in number_of:
            group = group_of(path, source.path, source.keep_together) if source.keep_together else file
            number_of[path] = len(found.recordings)
            found.recordings.append(
                LabelledRecording(path, source.kind, group, concatenate([]), False, (), source.time_expansion)
            )
        known, selections = found.recordings[number_of[path]], take(reviewed, rows)
        if known.folder_classes:  # its calls are found from the audio
            continue
        with suppress(AudioError):  # reported when its audio is read
            selections = slowed(selections, 1 / audio_info(path, known.time_expansion).time_expansion)
        selections = _without_known_calls(selections, known.selections)
        found.recordings[number_of[path]] = replace(known, selections=concatenate([known.selections, selections]))


def _without_known_calls(new: Columns, known: Columns) -> Columns:
    """A call that is confirmed in a second review is still one call."""
    is_known = np.zeros(len(new["label"]), bool)
    for name, channel in set(zip(known["label"], known["channel"], strict=True)):
        if name not in (IGNORED, BACKGROUND):
            rows, own = ((one["label"] == name) & (one["channel"] == channel) for one in (new, known))
            spans = Spans.of_rows(new)[rows]
            is_known[rows] = covered_s(spans, Spans.of_rows(known)[own]) > spans.duration_s / 2
    return take(new, ~is_known)
