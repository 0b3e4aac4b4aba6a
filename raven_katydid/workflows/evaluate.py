"""`evaluate`: how well a detector does on annotated audio."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from model_bundle.bundle import is_bundle
from raven_katydid.annotations.pairing import AudioIndex
from raven_katydid.annotations.verdicts import read_verdicts
from raven_katydid.conversion.foreign import open_any_model
from raven_katydid.dataset.koogu_clips import CLASSES_FILE
from raven_katydid.dataset.labelled import LabelledRecording, Survey
from raven_katydid.detection.grouping import GROUPINGS
from raven_katydid.errors import KatydidError, UsageError, require_choice
from raven_katydid.evaluation import metrics
from raven_katydid.evaluation.annotated import AnnotationOptions, annotated_audio, class_rules
from raven_katydid.evaluation.detectors import matching_for
from raven_katydid.evaluation.matching import MATCHINGS
from raven_katydid.evaluation.summary import comparison_metrics, trial_metrics
from raven_katydid.evaluation.trial import Trial, try_model, try_results, try_stored_scores, try_tables
from raven_katydid.files import Paths, StrPath, absolute, as_paths, require_existing
from raven_katydid.model.card import CARD_FILE, read_card
from raven_katydid.project.folder import PROJECT_FILE
from raven_katydid.project.settings import FOLDER_NAME
from raven_katydid.reports.pages import claim
from raven_katydid.reports.trials import METRICS_FILE, REPORT_FILE, report_comparison, report_trial
from raven_katydid.results.journal import journal_files
from raven_katydid.results.plan import Plan
from raven_katydid.results.reading import read_results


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
    columns: Sequence[str] = (),
    time_expansion: int | None = None,
    grouping: str | None = None,
    matching: str | None = None,
    verdicts: Paths = (),
) -> Evaluated:
    """Write metrics.json and report.html. The audio is taken as fully annotated, apart from ignored labels.

    `model` may also be a folder of results or of stored scores, or any detector's tables. Given a mapping of named
    test sets, each gets a folder of its own under `out`, and the two files compare them with the first.
    Without `matching`, the rule is chosen to suit the detector.
    """
    tested, out = absolute(model), absolute(out)
    sets = {name: as_paths(paths) for name, paths in audio.items()} if isinstance(audio, Mapping) else {}
    require_existing([tested, *as_paths(verdicts)])
    _check_set_names(list(sets))
    for folder in (out, *(out / name for name in sets)):
        claim(folder / REPORT_FILE, METRICS_FILE)
    results = read_results(tested) if journal_files(tested) else None
    is_stored = (tested / CLASSES_FILE).exists()
    # A project must fail as a model. Taken for a folder of tables, its annotations would pass as perfect detections.
    has_card = not results and any((tested / name).exists() for name in (CARD_FILE, PROJECT_FILE))
    opened = open_any_model(tested) if not is_stored and (has_card or is_bundle(tested)) else None
    card = opened.card if opened else read_card(tested) if has_card else None
    if grouping is not None and not (opened or is_stored):
        raise UsageError(f"{tested}: holds finished detections, and --grouping is for a model or its stored scores.")
    grouping = require_choice(grouping or (card.grouping if card else "default"), GROUPINGS, "grouping")
    if matching is not None:
        require_choice(matching, MATCHINGS, "matching")
    elif results and (plan := Plan.load(tested)):
        matching = plan.matching

    inputs = [path for paths in sets.values() for path in paths] or as_paths(audio)
    how = AnnotationOptions(label_column, folder_labels, labels, tables, ignore, columns, time_expansion)
    found = annotated_audio(inputs, class_rules(card), how)
    index = AudioIndex(recording.path for recording in found.recordings)
    known = [*found.labels, *(card.class_names if card else ())]
    reviewed = read_verdicts(as_paths(verdicts), index, classes=known) if as_paths(verdicts) else None
    detector = opened.name if opened else tested.name

    def test(recordings: Sequence[LabelledRecording]) -> Trial:
        if opened:
            trial = try_model(opened, recordings, grouping)
        elif results:
            trial = try_results(results, recordings)
        elif is_stored:
            trial = try_stored_scores(tested, card, recordings, grouping)
        else:
            trial = try_tables(tested, recordings)
        if not trial.detector.classes:
            raise KatydidError(f"{tested}: reports no class, so there is nothing to evaluate.")
        trial.warn()
        return trial

    def report(trial: Trial, folder: Path) -> metrics.Figures:
        figures = trial_metrics(trial, detector, matching or matching_for(trial.detector, card), reviewed)
        report_trial(trial, figures, folder)
        return figures

    if not sets:
        trial = test(found.recordings)
        return Evaluated(report(trial, out), out / REPORT_FILE, found.failures + trial.failures)
    members = {name: _recordings_of(name, paths, found) for name, paths in sets.items()}
    trials = {name: test(recordings) for name, recordings in members.items()}
    for name, trial in trials.items():
        report(trial, out / name)
    figures = comparison_metrics(trials, detector)
    report_comparison(figures, out)
    failures = [failure for trial in trials.values() for failure in trial.failures]
    return Evaluated(figures, out / REPORT_FILE, found.failures + failures)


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
