"""`evaluate`: how well a detector does on annotated audio."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from model_bundle.bundle import is_bundle
from raven_katydid.annotations.archive import as_names, listing
from raven_katydid.annotations.pairing import AudioIndex
from raven_katydid.annotations.verdicts import read_verdicts
from raven_katydid.dataset.koogu_clips import CLASSES_FILE
from raven_katydid.dataset.sources import Survey, report_survey, sources_from, survey
from raven_katydid.detection.grouping import GROUPINGS
from raven_katydid.errors import KatydidError, require_choice
from raven_katydid.evaluation import metrics
from raven_katydid.evaluation.detectors import FromScores
from raven_katydid.evaluation.matching import MATCHINGS
from raven_katydid.evaluation.sweep import judge
from raven_katydid.evaluation.trial import Trial, try_model, try_stored_scores, try_tables
from raven_katydid.files import Paths, StrPath, absolute, as_paths, require_existing, write_text
from raven_katydid.model.card import CARD_FILE, ModelCard, read_card
from raven_katydid.model.scorer import Scorer
from raven_katydid.reports import evaluation as pictures
from raven_katydid.reports.pages import claim, write_page
from raven_katydid.settings import ClassSettings

log = logging.getLogger(__name__)

REPORT_FILE, METRICS_FILE = "report.html", "metrics.json"
METRICS_FORMAT = 1


@dataclass(frozen=True)
class Evaluated:
    metrics: metrics.Figures
    """The content of metrics.json."""
    report: Path
    failures: list[str]


def evaluate(
    model: StrPath,
    audio: Paths,
    *,
    out: StrPath,
    label_column: str | Sequence[str] | None = None,
    folder_labels: bool = False,
    tables: StrPath | None = None,
    ignore: str | Sequence[str] = (),
    grouping: str | None = None,
    matching: str | None = None,
    verdicts: Paths = (),
) -> Evaluated:
    """Write metrics.json and report.html. The audio is taken as fully annotated, apart from ignored labels.

    `model` may also be a folder of stored scores, or any detector's tables.
    """
    tested, out = absolute(model), absolute(out)
    require_existing([tested, *as_paths(verdicts)])
    claim(out / REPORT_FILE, METRICS_FILE)
    is_stored = (tested / CLASSES_FILE).exists()
    has_card = (tested / CARD_FILE).exists()
    scorer = Scorer(tested) if not is_stored and (has_card or is_bundle(tested)) else None
    card = scorer.card if scorer else read_card(tested) if has_card else None
    grouping = require_choice(grouping or (card.grouping if card else "default"), GROUPINGS, "grouping")
    matching = require_choice(matching or (card.matching if card else "default"), MATCHINGS, "matching")

    found = annotated_audio(audio, card, label_column, folder_labels, tables, ignore)
    if scorer:
        trial = try_model(scorer, found.recordings, grouping)
    else:
        trial = (
            try_stored_scores(tested, card, found.recordings, grouping)
            if is_stored
            else try_tables(tested, found.recordings)
        )
    reference, detector = trial.reference, trial.detector
    if not detector.classes:
        raise KatydidError(f"{tested}: reports no class, so there is nothing to evaluate.")
    names = [one.name for one in detector.classes]
    judged = [
        judge(reference, detector, number, one.threshold, matching) for number, one in enumerate(detector.classes)
    ]

    figures = {
        "format_version": METRICS_FORMAT,
        "detector": scorer.name if scorer else tested.name,
        "grouping": grouping if isinstance(detector, FromScores) else "the detector's own",
        "matching": matching,
        "channels": sorted({channel for _, channel in reference.tracks}),
        "warnings": cautions(trial, card),
        **metrics.call_metrics(reference, detector, matching),
        "confusions": metrics.confusions(reference, names, judged),
        "segments": metrics.segment_metrics(reference, detector) if isinstance(detector, FromScores) else None,
        "files": metrics.file_metrics(reference, detector),
        "assessments": None,
    }
    if reviewed := as_paths(verdicts):
        index = AudioIndex(recording.path for recording in found.recordings)
        figures["assessments"] = metrics.assessments(reference, names, judged, read_verdicts(reviewed, index))
    misses, false_alarms = pictures.worst(reference, detector, judged)
    write_page(
        REPORT_FILE,
        out / REPORT_FILE,
        metrics=figures,
        overview=pictures.overview(figures["pooled"], judged),
        curves=pictures.class_curves(figures["classes"]),
        misses=misses,
        false_alarms=false_alarms,
    )
    write_text(out / METRICS_FILE, json.dumps(figures, indent=1, ensure_ascii=False, allow_nan=False) + "\n")
    return Evaluated(figures, out / REPORT_FILE, found.failures + trial.failures)


def annotated_audio(
    audio: Paths,
    card: ModelCard | None,
    label_column: str | Sequence[str] | None,
    folder_labels: bool,
    tables: StrPath | None,
    ignore: str | Sequence[str],
) -> Survey:
    """Labels are renamed, merged and ignored as they were for training."""
    as_trained = card.settings.get("classes", {}) if card else {}
    rules = ClassSettings(**{key: value for key, value in as_trained.items() if key in ClassSettings.model_fields})
    sources = sources_from([("field", path) for path in as_paths(audio)], as_names(label_column), folder_labels, True)
    if tables is not None:
        sources = [source.model_copy(update={"tables": absolute(tables)}) for source in sources]
    found = survey(sources, rules.model_copy(update={"ignore": (*rules.ignore, *as_names(ignore))}))
    report_survey(found)
    if not found.recordings:
        raise KatydidError("No recording has a table. Name their folder with --tables, or add --folder-labels.")
    return found


def cautions(trial: Trial, card: ModelCard | None) -> list[str]:
    known = {*(card.class_names if card else ()), *(one.name for one in trial.detector.classes)}
    groups: list[tuple[str, Sequence[object]]] = [
        ("Recordings that the model was trained on, which flatter it", [path.name for path in trial.heard_in_training]),
        ("Annotated labels that are not among the detector's classes", sorted(trial.reference.rows_of.keys() - known)),
    ]
    warnings = [listing(title, items) for title, items in groups if items]
    for warning in warnings:
        log.warning(warning)
    return warnings
