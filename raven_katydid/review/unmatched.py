"""Detections in annotated recordings that no annotation of their class accounts for."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from raven_katydid.annotations.frame import Columns, rows_by_value, take
from raven_katydid.annotations.gathering import read_archive
from raven_katydid.annotations.headers import MODEL_HEADER
from raven_katydid.annotations.pairing import AudioIndex
from raven_katydid.dataset.labelled import class_of
from raven_katydid.errors import KatydidError
from raven_katydid.evaluation.annotated import class_rules
from raven_katydid.evaluation.boxes import Boxes, overlapping
from raven_katydid.evaluation.matching import Resolution
from raven_katydid.files import StrPath, as_paths
from raven_katydid.model.card import CARD_FILE, ModelCard, read_card
from raven_katydid.model.kinds import open_model
from raven_katydid.project.settings import BACKGROUND
from raven_katydid.wording import listing

log = logging.getLogger(__name__)


def card_behind(detections: Columns, sources: Sequence[Path]) -> ModelCard | None:
    """Of the model that the detections name, if it lies in or beside their folder, or the working one."""
    names = set(detections.get(MODEL_HEADER, ()))
    folders = dict.fromkeys([*(folder for source in sources for folder in source.parents[:2]), Path.cwd()])
    for path in (path for folder in folders for at in ("*", "*/model") for path in folder.glob(f"{at}/{CARD_FILE}")):
        with suppress(KatydidError, OSError):  # another program's file of that name
            if (
                class_rules(card := read_card(path.parent)) != class_rules(None)
                and open_model(path.parent).name in names
            ):
                return card
    return None


def unmatched(
    detections: Columns,
    card: ModelCard | None,
    tables: StrPath | None,
    label_columns: Sequence[str],
    columns: Sequence[str],
) -> Columns:
    """Annotations are renamed as they were to train the model of `card`."""
    rows_of = rows_by_value(detections["file"])
    recordings = [Path(file) for file in rows_of]
    folders = as_paths(tables) or list(dict.fromkeys(path.parent for path in recordings if path.parent.is_dir()))
    archive = read_archive(folders, label_columns=label_columns, columns=columns, audio=AudioIndex(recordings))
    if archive.failures or not archive.checked_recordings:
        raise KatydidError(
            "\n".join(archive.failures.values()) or "No annotations were found. Name their folder with --tables."
        )
    marked, rules, detected = archive.as_annotations().columns, class_rules(card), set(detections["label"])
    classes = {label: class_of(label, rules) for label in set(marked["label"])}
    marked = marked | {"label": np.array([classes[label] for label in marked["label"]], object)}
    if not card and (strange := sorted({*classes.values()} - {*detected, "", BACKGROUND})):
        advice = "If training renamed them, name the model with --model."
        log.warning(f"{listing('Annotated, but no class of these detections', strange, most=5)}\n{advice}")

    is_unmatched, marked_rows = np.zeros(len(detections["file"]), bool), rows_by_value(marked["file"])
    for file in map(str, archive.checked_recordings):
        calls, rows = take(marked, marked_rows.get(file, slice(0))), rows_of[file]
        is_unmatched[rows] = True
        for label, channel in set(zip(detections["label"][rows], detections["channel"][rows], strict=True)):
            alike = rows[(detections["label"][rows] == label) & (detections["channel"][rows] == channel)]
            boxes = Boxes.drawn(take(calls, (calls["label"] == label) & (calls["channel"] == channel)))
            touching = overlapping(boxes.during(Resolution().tight_reach(boxes)), Boxes.drawn(take(detections, alike)))
            is_unmatched[alike[touching[1]]] = False
    return take(detections, is_unmatched)
