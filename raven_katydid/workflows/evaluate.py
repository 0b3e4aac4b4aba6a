"""`evaluate`: how well a detector does on annotated audio."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from model_bundle.bundle import is_bundle
from raven_katydid.annotations.archive import as_names
from raven_katydid.annotations.pairing import AudioIndex
from raven_katydid.annotations.verdicts import read_verdicts
from raven_katydid.dataset.koogu_clips import CLASSES_FILE
from raven_katydid.dataset.sources import LabelledRecording, Survey, report_survey, sources_from, survey
from raven_katydid.detection.grouping import GROUPINGS
from raven_katydid.errors import KatydidError, UsageError, require_choice
from raven_katydid.evaluation import metrics
from raven_katydid.evaluation.matching import MATCHINGS
from raven_katydid.evaluation.trial import Trial, try_model, try_stored_scores, try_tables
from raven_katydid.files import Paths, StrPath, absolute, as_paths, require_existing
from raven_katydid.model.card import CARD_FILE, ModelCard, read_card
from raven_katydid.model.scorer import Scorer
from raven_katydid.project import PROJECT_FILE
from raven_katydid.reports.pages import claim
from raven_katydid.reports.trials import METRICS_FILE, REPORT_FILE, compare_trials, report_trial
from raven_katydid.settings import FOLDER_NAME, ClassSettings, SourceKind


@dataclass(frozen=True)
class Evaluated:
    metrics: metrics.Figures
    """The content of metrics.json."""
    report: Path
    failures: list[str]


def evaluate(
    model: StrPath,
    audio: Paths | Mapping[str, Paths],
    *,
    out: StrPath,
    label_column: str | Sequence[str] | None = None,
    folder_labels: bool = False,
    labels: Paths = (),
    tables: StrPath | None = None,
    ignore: str | Sequence[str] = (),
    grouping: str | None = None,
    matching: str | None = None,
    verdicts: Paths = (),
) -> Evaluated:
    """Write metrics.json and report.html. The audio is taken as fully annotated, apart from ignored labels.

    `model` may also be a folder of stored scores, or any detector's tables. Given a mapping of named test sets,
    each gets a folder of its own under `out`, and the two files compare them with the first.
    """
    tested, out = absolute(model), absolute(out)
    sets = {name: as_paths(paths) for name, paths in audio.items()} if isinstance(audio, Mapping) else {}
    require_existing([tested, *as_paths(verdicts)])
    _check_set_names(list(sets))
    for folder in (out, *(out / name for name in sets)):
        claim(folder / REPORT_FILE, METRICS_FILE)
    is_stored = (tested / CLASSES_FILE).exists()
    # A project must fail as a model. Taken for a folder of tables, its annotations would pass as perfect detections.
    has_card = any((tested / name).exists() for name in (CARD_FILE, PROJECT_FILE))
    scorer = Scorer(tested) if not is_stored and (has_card or is_bundle(tested)) else None
    card = scorer.card if scorer else read_card(tested) if has_card else None
    grouping = require_choice(grouping or (card.grouping if card else "default"), GROUPINGS, "grouping")
    matching = require_choice(matching or (card.matching if card else "default"), MATCHINGS, "matching")

    inputs = [path for paths in sets.values() for path in paths] or as_paths(audio)
    found = annotated_audio(inputs, class_rules(card), label_column, folder_labels, labels, tables, ignore)
    index = AudioIndex(recording.path for recording in found.recordings)
    reviewed = read_verdicts(as_paths(verdicts), index) if as_paths(verdicts) else None
    detector = scorer.name if scorer else tested.name

    def test(recordings: Sequence[LabelledRecording]) -> Trial:
        if scorer:
            trial = try_model(scorer, recordings, grouping)
        elif is_stored:
            trial = try_stored_scores(tested, card, recordings, grouping)
        else:
            trial = try_tables(tested, recordings)
        if not trial.detector.classes:
            raise KatydidError(f"{tested}: reports no class, so there is nothing to evaluate.")
        trial.warn()
        return trial

    if not sets:
        trial = test(found.recordings)
        figures = report_trial(trial, detector, matching, out, reviewed)
        return Evaluated(figures, out / REPORT_FILE, found.failures + trial.failures)
    members = {name: _recordings_of(name, paths, found) for name, paths in sets.items()}
    trials = {name: test(recordings) for name, recordings in members.items()}
    for name, trial in trials.items():
        report_trial(trial, detector, matching, out / name, reviewed)
    failures = [failure for trial in trials.values() for failure in trial.failures]
    return Evaluated(compare_trials(trials, detector, out), out / REPORT_FILE, found.failures + failures)


def _check_set_names(names: Sequence[str]) -> None:
    for name in names:
        if not re.fullmatch(FOLDER_NAME, name):
            raise UsageError(f'"{name}" cannot name a test set. Use letters, digits, spaces and + - _.')
    if len({name.casefold() for name in names}) < len(names):
        raise UsageError("The names of test sets must differ by more than letter case.")


def _recordings_of(name: str, paths: Sequence[Path], found: Survey) -> list[LabelledRecording]:
    if recordings := [one for one in found.recordings if any(map(one.path.is_relative_to, paths))]:
        return recordings
    raise KatydidError(f'Test set "{name}": none of its recordings has a table or a label.')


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
) -> Survey:
    folders: list[tuple[SourceKind, Path]] = [("field", path) for path in as_paths(audio)]
    sources = sources_from(folders, as_names(label_column), folder_labels, True, as_paths(labels))
    if tables is not None:
        sources = [source.model_copy(update={"tables": absolute(tables)}) for source in sources]
    found = survey(sources, rules.model_copy(update={"ignore": (*rules.ignore, *as_names(ignore))}))
    report_survey(found)
    if not found.recordings:
        raise KatydidError(
            "No recording has a table. Name their folder with --tables, or add --folder-labels or --labels."
        )
    return found
