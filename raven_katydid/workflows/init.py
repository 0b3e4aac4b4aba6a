"""`init`: a new project from folders of labelled audio."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from raven_katydid.annotations.archive import as_names, read_archive
from raven_katydid.annotations.label_column import NO_LABELS
from raven_katydid.audio.recording import AudioInfo, audio_info, find_recordings
from raven_katydid.dataset.audio_choice import choose_audio
from raven_katydid.dataset.sources import Survey, report_survey, survey
from raven_katydid.errors import AudioError, KatydidError, UsageError
from raven_katydid.files import Paths, StrPath, absolute, as_paths, require_existing, write_text
from raven_katydid.project import PROJECT_FILE, did_you_mean, settings_from
from raven_katydid.recipes import RECIPES
from raven_katydid.settings import (
    BACKGROUND,
    PROJECT_FORMAT,
    AudioSettings,
    ClassSettings,
    Source,
    SourceKind,
)
from raven_katydid.spans import Spans

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NewProject:
    path: Path
    """Of project.toml."""
    recordings: int
    classes: list[str]
    audio: AudioSettings
    background_s: float
    """Real background found, not counting the pauses in folder-labelled recordings."""
    failures: list[str]


def init(
    folder: StrPath,
    *,
    focal: Paths = (),
    field: Paths = (),
    playback: Paths = (),
    noise: Paths = (),
    label_column: str | Sequence[str] | None = None,
    folder_labels: bool = False,
    fully_annotated: bool = False,
    recipe: str = "default",
) -> NewProject:
    """Write a commented `folder`/project.toml for the given folders of audio."""
    folder = absolute(folder)
    path = folder / PROJECT_FILE
    if path.exists():
        raise UsageError(f"{path}: already exists. Edit it, or choose another folder.")
    if recipe not in RECIPES:
        raise UsageError(f"There is no recipe {recipe!r}. {did_you_mean(recipe, list(RECIPES))}")
    given: dict[SourceKind, Paths] = {"focal": focal, "field": field, "playback": playback, "noise": noise}
    folders = [(kind, one) for kind, several in given.items() for one in as_paths(several)]
    if all(kind == "noise" for kind, _ in folders):
        raise UsageError("Name at least one folder of labelled audio with --focal, --field or --playback.")
    sources = sources_from(folders, as_names(label_column), folder_labels, fully_annotated)

    found = survey(sources, ClassSettings())
    report_survey(found)
    infos, failures = _audio_infos(found)
    if not found.class_names or not any(one.path in infos and one.kind != "noise" for one in found.recordings):
        raise KatydidError(
            "No labelled call was found in readable audio. Tables belong beside their recordings, with the labels "
            "in a column of their own. If each recording is instead labelled by its folder, add --folder-labels."
        )

    written: dict[str, Any] = {"recipe": recipe, "source": sources}
    if "audio" not in RECIPES[recipe]:
        written["audio"] = choose_audio(found.recordings, infos)
    settings = settings_from(written, place="These recordings")
    # Audio inside the project is named relative to it, so that the two can move together.
    moved = [
        one.model_copy(update={"path": one.path.relative_to(folder)}) if one.path.is_relative_to(folder) else one
        for one in sources
    ]
    write_text(
        path,
        _render(
            format=PROJECT_FORMAT,
            recipe=recipe,
            sources=moved,
            audio=settings.audio,
            training=settings.training,
        ),
    )
    background_s = _background_s(found, infos)
    return NewProject(path, len(infos), found.class_names, settings.audio, background_s, found.failures + failures)


def sources_from(
    folders: Sequence[tuple[SourceKind, Path]],
    label_columns: tuple[str, ...],
    folder_labels: bool,
    fully_annotated: bool,
) -> list[Source]:
    """Folder labels go to the folders that have no tables or, if all have some, to all."""
    require_existing(path for _, path in folders)
    for _, path in folders:
        if path.is_dir() and not find_recordings(path):
            raise UsageError(f"{path}: holds no audio files.")
    labelled = [path for kind, path in folders if kind != "noise" and folder_labels]
    by_folder = [path for path in labelled if not _has_tables(path)] or labelled
    return [
        Source(
            kind=kind,
            path=path,
            label_columns=() if path in by_folder else label_columns,
            folder_labels=path in by_folder,
            fully_annotated=fully_annotated,
        )
        for kind, path in folders
    ]


def _has_tables(path: Path) -> bool:
    return bool(read_archive([path if path.is_dir() else path.parent], label_columns=[NO_LABELS]).tables)


def _audio_infos(found: Survey) -> tuple[dict[Path, AudioInfo], list[str]]:
    infos, failures = {}, []
    for recording in found.recordings:
        try:
            infos[recording.path] = audio_info(recording.path)
        except AudioError as error:
            log.error("%s", error)
            failures.append(str(error))
    return infos, failures


def _background_s(found: Survey, infos: dict[Path, AudioInfo]) -> float:
    total_s = 0.0
    for recording in (recording for recording in found.recordings if recording.path in infos):
        spans, is_background = (
            Spans.of_rows(recording.selections),
            recording.selections["label"] == BACKGROUND,
        )
        if recording.fully_annotated:
            total_s += max(0, infos[recording.path].duration_s - spans[~is_background].merged().duration_s.sum())
        else:
            total_s += spans[is_background].merged().duration_s.sum()
    return float(total_s)


def _render(**values: Any) -> str:
    def toml(value: Any) -> str:
        return json.dumps(value.as_posix() if isinstance(value, Path) else value, ensure_ascii=False)

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["toml"] = toml
    return templates.get_template(PROJECT_FILE).render(values)
