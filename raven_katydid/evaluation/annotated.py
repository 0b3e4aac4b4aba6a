"""The annotated audio that a detector is tested on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from raven_katydid.dataset.labelled import Survey
from raven_katydid.dataset.sources import report_survey, sources_from, survey
from raven_katydid.errors import KatydidError, UsageError
from raven_katydid.files import Paths, StrPath, absolute, as_names, as_paths
from raven_katydid.model.card import ModelCard
from raven_katydid.project.settings import ClassSettings, SourceKind


@dataclass(frozen=True)
class AnnotationOptions:
    """Where the test audio's labels are, and how to read them."""

    label_column: str | Sequence[str] | None = None
    folder_labels: bool = False
    labels: Paths = ()
    tables: StrPath | None = None
    ignore: str | Sequence[str] = ()
    columns: Sequence[str] = ()
    time_expansion: int | None = None

    def refuse_without_audio(self) -> None:
        if given := [name for name, value in vars(self).items() if value]:
            option = "column" if given[0] == "columns" else given[0].replace("_", "-")
            raise UsageError(f"--{option} says how to read annotated audio, and none was given.")


def class_rules(card: ModelCard | None) -> ClassSettings:
    """Labels are renamed, merged and ignored as they were for training."""
    as_trained = card.settings.get("classes", {}) if card else {}
    return ClassSettings(**{key: value for key, value in as_trained.items() if key in ClassSettings.model_fields})


def annotated_audio(audio: Paths, rules: ClassSettings, how: AnnotationOptions) -> Survey:
    folders: list[tuple[SourceKind, Path]] = [("field", path) for path in as_paths(audio)]
    sources = sources_from(
        folders,
        as_names(how.label_column),
        how.folder_labels,
        fully_annotated=True,
        labels=as_paths(how.labels),
        columns=how.columns,
        time_expansion=how.time_expansion,
    )
    if how.tables is not None:
        sources = [source.model_copy(update={"tables": absolute(how.tables)}) for source in sources]
    found = survey(sources, rules.model_copy(update={"ignore": (*rules.ignore, *as_names(how.ignore))}))
    report_survey(found)
    if not found.recordings:
        raise KatydidError(
            "No recording has a table. Name their folder with --tables, or add --folder-labels or --labels."
        )
    return found
