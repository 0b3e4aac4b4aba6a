"""`calibrate`: each class's threshold, from annotated audio or from verdicts."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

from raven_katydid.annotations.headers import MODEL_HEADER
from raven_katydid.annotations.verdicts import read_verdicts
from raven_katydid.atomic import atomic_folder, is_free
from raven_katydid.conversion.foreign import open_any_model
from raven_katydid.errors import KatydidError, UsageError
from raven_katydid.evaluation.annotated import AnnotationOptions, annotated_audio, class_rules
from raven_katydid.evaluation.calibration import from_annotations, from_verdicts, with_choices
from raven_katydid.evaluation.detectors import matching_for
from raven_katydid.evaluation.trial import try_model
from raven_katydid.files import Paths, StrPath, absolute, as_paths, require_existing
from raven_katydid.model.card import write_card


@dataclass(frozen=True)
class Calibrated:
    model: Path
    classes: pd.DataFrame
    """For each class its threshold before and now, what that gave, and the evidence or the lack of it."""
    failures: list[str]
    changed: list[str]
    """The classes whose thresholds moved."""


def calibrate(
    model: StrPath,
    audio: Paths = (),
    *,
    verdicts: Paths = (),
    precision: float | None = None,
    out: StrPath | None = None,
    label_column: str | Sequence[str] | None = None,
    folder_labels: bool = False,
    labels: Paths = (),
    tables: StrPath | None = None,
    ignore: str | Sequence[str] = (),
    columns: Sequence[str] = (),
    time_expansion: int | None = None,
) -> Calibrated:
    """Set thresholds for the wanted `precision`, or else for the best F1, in the model or in a copy at `out`.

    A class with too little evidence keeps its threshold. model.json keeps a record of the earlier ones.
    """
    inputs, reviewed = as_paths(audio), as_paths(verdicts)
    how = AnnotationOptions(label_column, folder_labels, labels, tables, ignore, columns, time_expansion)
    if bool(inputs) == bool(reviewed):
        raise UsageError("Give either annotated audio or --verdicts.")
    if reviewed:
        how.refuse_without_audio()
    if precision is not None and not 0 < precision <= 1:
        raise UsageError(f"The precision must be above 0 and at most 1, not {precision}.")
    require_existing(reviewed)
    if out is not None and not is_free(absolute(out)):
        raise UsageError(f"{out}: already exists. Choose another --out.")
    opened = open_any_model(model)
    card, failures = opened.card, []
    if out is None and opened.folder != absolute(model):
        raise UsageError(f"{model}: is another program's model, and is not changed. Name a new folder with --out.")

    if reviewed:
        said = read_verdicts(reviewed, classes=card.class_names)
        models = said.detections.get(MODEL_HEADER, np.full(len(said.verdict), "", object))
        is_others = models.astype(bool) & (models != opened.name)
        if is_others.any() and not (models == opened.name).any():
            raise KatydidError(
                f"{reviewed[0]}: has the scores of another model ({models[is_others][0]}) than {model} ({opened.name})."
            )
        said.detections["score"][is_others] = np.nan  # verdicts outlive a model, and its scores do not
        choices = from_verdicts(said, [one.name for one in card.classes if not one.suppress], precision)
    else:
        found = annotated_audio(inputs, class_rules(card), how)
        trial = try_model(opened, found.recordings, card.grouping)
        trial.warn()
        choices = from_annotations(trial.reference, trial.detector, precision, matching_for(trial.detector, card))
        failures = found.failures + trial.failures

    before = {one.name: one.threshold for one in card.classes}
    card = with_choices(card, choices)
    if changed := [one.name for one in card.classes if one.threshold != before[one.name]]:
        history = [
            *card.provenance.get("earlier_thresholds", []),
            {"until": f"{datetime.now(UTC):%FT%TZ}", "thresholds": before},
        ]
        card = card.model_copy(update={"provenance": card.provenance | {"earlier_thresholds": history}})
    if out is None:
        if card != opened.card:
            write_card(card, opened.folder)
    else:
        with atomic_folder(absolute(out)) as partial:
            shutil.copytree(opened.folder, partial, dirs_exist_ok=True, copy_function=shutil.copyfile)
            write_card(card, partial)
    rows = [
        (
            one.name,
            before[one.name],
            one.shown_threshold,
            *(getattr(choice.calibration, key, None) for key in ("precision", "recall")),
            choice.note,
        )
        for one in card.classes
        if (choice := choices.get(one.name))
    ]
    table = pd.DataFrame(rows, columns=["class", "before", "threshold", "precision", "recall", "evidence"])
    return Calibrated(absolute(out or model), table.astype({"precision": float, "recall": float}), failures, changed)
