"""`init`: a new project from folders of labelled audio."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from raven_katydid.annotations.frame import is_filled
from raven_katydid.atomic import write_text
from raven_katydid.audio.recording import AudioInfo
from raven_katydid.dataset.audio_choice import LONG_SEGMENT_S, are_long_songs, choose_audio, choose_clip_s
from raven_katydid.dataset.labelled import Survey, class_of
from raven_katydid.dataset.reviewed import reviewed_source
from raven_katydid.dataset.sources import DENIED, audio_infos, expansion_notice, report_survey, sources_from, survey
from raven_katydid.errors import KatydidError, UsageError, require_choice
from raven_katydid.files import Paths, StrPath, absolute, as_names, as_paths
from raven_katydid.project.folder import PROJECT_FILE, as_toml, portable, settings_from
from raven_katydid.project.recipes import RECIPES, overlaid
from raven_katydid.project.settings import (
    BACKGROUND,
    PROJECT_FORMAT,
    AudioSettings,
    ClassSettings,
    SourceKind,
)
from raven_katydid.spans import Spans
from raven_katydid.wording import did_you_mean

log = logging.getLogger(__name__)

_WITHOUT_LABELS = "For audio without labels, start with `raven-katydid discover`, or box one call and use `search`."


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
    verdicts: Paths = (),
    label_column: str | Sequence[str] | None = None,
    columns: Sequence[str] = (),
    folder_labels: bool = False,
    labels: Paths = (),
    fully_annotated: bool = False,
    target: str | Sequence[str] = (),
    recipe: str = "default",
    time_expansion: int | None = None,
) -> NewProject:
    """Write a commented `folder`/project.toml for the given folders of audio, and reviewed results folders."""
    folder = absolute(folder)
    path = folder / PROJECT_FILE
    if path.exists():
        raise UsageError(f"{path}: already exists. Edit it, or choose another folder.")
    require_choice(recipe, RECIPES, "recipe")
    given: dict[SourceKind, Paths] = {"focal": focal, "field": field, "playback": playback, "noise": noise}
    folders = [(kind, one) for kind, several in given.items() for one in as_paths(several)]
    if all(kind == "noise" for kind, _ in folders) and not as_paths(verdicts):
        raise UsageError(
            "Name at least one folder of labelled audio with --focal, --field or --playback, or a reviewed results "
            f"folder with --verdicts. {_WITHOUT_LABELS}"
        )
    if all(kind == "noise" for kind, _ in folders) and (fully_annotated or folder_labels or labels or label_column):
        raise UsageError("The options about labels are for --focal, --field and --playback. Verdicts need none.")
    sources = sources_from(
        folders, as_names(label_column), folder_labels, fully_annotated, as_paths(labels), columns, time_expansion
    )
    sources += [reviewed_source(one, time_expansion) for one in as_paths(verdicts)]

    classes = ClassSettings(**RECIPES[recipe].get("classes", {}), keep=as_names(target))
    found = survey(sources, classes)
    if unknown := [name for name in classes.keep if name not in found.labels]:
        raise UsageError(f'No recording has the label "{unknown[0]}". {did_you_mean(unknown[0], sorted(found.labels))}')
    report_survey(found)
    infos, failures = audio_infos(found.recordings)
    for failure in failures:
        log.error("%s", failure)
    if notice := expansion_notice(infos):
        log.info(notice)
    if not found.class_names or not any(one.path in infos and one.kind != "noise" for one in found.recordings):
        if not folders:
            raise KatydidError("No call has been confirmed yet. Confirm some with `raven-katydid browse`.")
        raise KatydidError(
            "No labelled call was found in readable audio. Name a folder that holds both the recordings and their "
            "tables, with the labels in a column of their own. If each recording has one label instead, add "
            f"--folder-labels or --labels. {_WITHOUT_LABELS}"
        )

    written: dict[str, Any] = {"recipe": recipe, "source": sources}
    if "audio" not in RECIPES[recipe]:
        written["audio"] = choose_audio(found.recordings, infos)
    background_s = _background_s(found, infos)
    if classes.merge_into:
        if not background_s:
            raise KatydidError(
                "A presence detector must also hear absence, and every label here counts as present. Name the "
                "labels that do with --target, call a folder or label `absent`, or add --noise or --fully-annotated."
            )
        present = [label for label in found.labels if class_of(label, classes) == classes.merge_into]
        classes = classes.model_copy(update={"merge_into": present[0] if len(present) == 1 else classes.merge_into})
        written["training"] = {"clip_s": choose_clip_s(found.recordings, infos, RECIPES[recipe]["training"]["clip_s"])}
    settings = settings_from(written, place="These recordings")
    if recipe == "default" and are_long_songs(found.recordings, settings.audio):
        for_songs = {"audio": {"segment_s": LONG_SEGMENT_S}, "training": {"shapes": False}}
        settings = settings_from(overlaid(written, for_songs), place="These recordings")

    write_text(
        path,
        _render(
            format=PROJECT_FORMAT,
            recipe=recipe,
            sources=[portable(one, folder) for one in sources],
            audio=settings.audio,
            classes=classes,
            training=settings.training,
        ),
    )
    names = [classes.merge_into] if classes.merge_into else found.class_names
    return NewProject(path, len(infos), names, settings.audio, background_s, found.failures + failures)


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
            is_background &= ~is_filled(recording.selections, DENIED)
            total_s += spans[is_background].merged().duration_s.sum()
    return float(total_s)


def _render(**values: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["toml"] = as_toml
    return templates.get_template(PROJECT_FILE).render(values)
