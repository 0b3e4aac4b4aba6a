"""The annotated audio that a detector is tested on."""

from collections.abc import Sequence
from pathlib import Path

from raven_katydid.dataset.sources import Survey, report_survey, sources_from, survey
from raven_katydid.errors import KatydidError
from raven_katydid.files import Paths, StrPath, absolute, as_names, as_paths
from raven_katydid.model.card import ModelCard
from raven_katydid.project.settings import ClassSettings, SourceKind


def class_rules(card: ModelCard | None) -> ClassSettings:
    """Labels are renamed, merged and ignored as they were for training."""
    as_trained = card.settings.get("classes", {}) if card else {}
    return ClassSettings(**{key: value for key, value in as_trained.items() if key in ClassSettings.model_fields})


def annotated_audio(
    audio: Paths,
    rules: ClassSettings,
    label_column: str | Sequence[str] | None,
    folder_labels: bool,
    labels: Paths,
    tables: StrPath | None,
    ignore: str | Sequence[str],
    *,
    columns: Sequence[str] = (),
    time_expansion: int | None = None,
) -> Survey:
    folders: list[tuple[SourceKind, Path]] = [("field", path) for path in as_paths(audio)]
    sources = sources_from(
        folders,
        as_names(label_column),
        folder_labels,
        True,
        as_paths(labels),
        columns=columns,
        time_expansion=time_expansion,
    )
    if tables is not None:
        sources = [source.model_copy(update={"tables": absolute(tables)}) for source in sources]
    found = survey(sources, rules.model_copy(update={"ignore": (*rules.ignore, *as_names(ignore))}))
    report_survey(found)
    if not found.recordings:
        raise KatydidError(
            "No recording has a table. Name their folder with --tables, or add --folder-labels or --labels."
        )
    return found
