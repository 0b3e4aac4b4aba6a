"""`experiment`: several ways of training, each with several seeds, on one test set."""

import json
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from raven_katydid.annotations.spreadsheet import frame_as_csv
from raven_katydid.annotations.verdicts import DENIED
from raven_katydid.atomic import write_text
from raven_katydid.conversion.foreign import open_any_model
from raven_katydid.conversion.saving import write_model
from raven_katydid.dataset.building import build_dataset, front_end_for
from raven_katydid.dataset.labelled import LabelledRecording
from raven_katydid.dataset.sources import survey
from raven_katydid.errors import KatydidError, UsageError, require_choice
from raven_katydid.evaluation.annotated import AnnotationOptions, annotated_audio
from raven_katydid.evaluation.detectors import matching_for
from raven_katydid.evaluation.matching import MATCHINGS
from raven_katydid.evaluation.metrics import Figures
from raven_katydid.evaluation.summary import trial_metrics
from raven_katydid.evaluation.trial import try_model
from raven_katydid.files import Paths, StrPath, as_names, as_paths, digest, encode, file_stamp
from raven_katydid.model.card import CARD_FILE
from raven_katydid.project.folder import Project, load_project, scenario_project
from raven_katydid.project.scenarios import paper_scenarios
from raven_katydid.reports.experiment import pooled_curves, recall_by_class
from raven_katydid.reports.pages import claim, write_page
from raven_katydid.reports.trials import METRICS_FILE, REPORT_FILE, report_trial
from raven_katydid.tensorflow_start import require_tensorflow
from raven_katydid.training.course import train_project

log = logging.getLogger(__name__)

RESULTS_CSV, _RUN_FILE = "results.csv", "run.json"
_LABELLING = ("channel", "begin_s", "end_s", "low_hz", "high_hz", "label", DENIED)
_TITLES = {"mean_average_precision": "Mean average precision", "precision": "Precision", "recall": "Recall", "f1": "F1"}


@dataclass(frozen=True)
class Experimented:
    results: pd.DataFrame
    """A row for each run that ended well."""
    report: Path
    failures: list[str]


def experiment(
    folder: StrPath,
    audio: Paths = (),
    *,
    scenario: str | Sequence[str] = (),
    seeds: int | None = None,
    epochs: int | None = None,
    label_column: str | Sequence[str] | None = None,
    folder_labels: bool = False,
    labels: Paths = (),
    tables: StrPath | None = None,
    ignore: str | Sequence[str] = (),
    columns: Sequence[str] = (),
    time_expansion: int | None = None,
) -> Experimented:
    """Train and test each scenario with each seed, under `folder`/experiment. Finished runs are not repeated.

    `audio` is the annotated test set. Without it, the recordings that `train` would hold out are.
    """
    require_tensorflow()
    how = AnnotationOptions(label_column, folder_labels, labels, tables, ignore, columns, time_expansion)
    if not as_paths(audio):
        how.refuse_without_audio()
    project = load_project(folder)
    planned = project.settings.experiment
    scenarios = {one.name: one for one in planned.scenario or paper_scenarios(project.settings.source)}
    chosen = [require_choice(name, scenarios, "scenario") for name in dict.fromkeys(as_names(scenario) or scenarios)]
    if seeds is not None and seeds < 1:
        raise UsageError("There must be at least one seed.")
    out = project.folder / "experiment"
    claim(out / REPORT_FILE, RESULTS_CSV)
    # Seed by seed, so that an experiment which is cut short has still tried every scenario.
    runs = {
        (name, seed): scenario_project(project, scenarios[name], seed, out / name / f"seed-{seed}", epochs=epochs)
        for seed in range(seeds or planned.seeds)
        for name in chosen
    }
    classes, failures = project.settings.classes, []
    if as_paths(audio):
        found = annotated_audio(audio, classes, how)
        test_set, failures = found.recordings, found.failures
    else:
        test_set = _held_out(project)

    rows, metrics = [], {name: list[Figures]() for name in chosen}
    for number, ((name, seed), run) in enumerate(runs.items(), 1):
        log.info("Run %d of %d: %s, seed %d", number, len(runs), name, seed)
        try:
            record, figures = _complete(replace(run, left_out=frozenset(one.path for one in test_set)), test_set)
        except KatydidError as error:
            log.error("%s, seed %d: %s", name, seed, error)
            failures.append(str(error))
            continue
        failures += [failure for failure in record["failures"] if failure not in failures]
        metrics[name].append(figures)
        scores = figures | figures["pooled"]
        rows.append([name, seed, *map(scores.get, _TITLES), record["training_s"]])
    if not rows:
        raise KatydidError(f"{out}: no run ended well.")
    results = pd.DataFrame(rows, columns=["scenario", "seed", *_TITLES, "training_s"])
    results = results.astype(dict.fromkeys(_TITLES, float))
    pictures = {"pooled": pooled_curves(metrics), "by_class": recall_by_class(metrics)}
    about = {"name": project.folder.name, "recordings": len(test_set), "titles": _TITLES, "runs": metrics}
    write_page(
        "experiment.html", out / REPORT_FILE, {RESULTS_CSV: frame_as_csv(results)}, results=results, **about, **pictures
    )
    return Experimented(results, out / REPORT_FILE, failures)


def _held_out(project: Project) -> list[LabelledRecording]:
    dataset = build_dataset(project, front_end_for(project.settings))
    # The recordings from outdoors, if any, are those that the scenarios are meant to help with.
    in_field = [one for one in dataset.held_out if one.kind in ("field", "noise")]
    test_set = in_field if any(one.kind == "field" for one in in_field) else dataset.held_out
    if not test_set:
        raise KatydidError(
            f"{project.folder}: has too few recordings to hold any out. Name annotated audio to test on."
        )
    return test_set


def _complete(run: Project, test_set: Sequence[LabelledRecording]) -> tuple[dict[str, Any], Figures]:
    """Do whichever of training and testing has not been done with these same settings and recordings."""
    path, record = run.products / _RUN_FILE, {}
    with suppress(OSError, ValueError):
        record = json.loads(path.read_bytes())
    heard = [
        one for one in survey(run.settings.source, run.settings.classes).recordings if one.path not in run.left_out
    ]
    trained = _identity(run.settings.model_dump_json(), heard)
    if record.get("trained") != trained or not run.model.exists():
        started = time.perf_counter()
        failures = train_project(run, write_model).failures
        record = {"trained": trained, "training_s": round(time.perf_counter() - started), "failures": failures}
        write_text(path, json.dumps(record))
    # Figures from other rules cannot be set beside these.
    rules = [rule.wording for rule in MATCHINGS.values()]
    tested = _identity(repr([file_stamp(run.model / CARD_FILE), rules]), test_set)
    if record.get("tested") != tested or not (run.products / METRICS_FILE).exists():
        model = open_any_model(run.model)
        trial = try_model(model, test_set, model.card.grouping)
        trial.warn()
        report_trial(trial, trial_metrics(trial, model.name, matching_for(trial.detector, model.card)), run.products)
        record |= {"tested": tested, "failures": list(dict.fromkeys(record["failures"] + trial.failures))}
        write_text(path, json.dumps(record))
    return record, json.loads((run.products / METRICS_FILE).read_bytes())


def _identity(settings: str, recordings: Sequence[LabelledRecording]) -> str:
    facts = [
        (
            one.path,
            file_stamp(one.path),
            one.folder_classes,
            one.fully_annotated,
            one.time_expansion,
            *(one.selections[name].tolist() for name in _LABELLING if name in one.selections),
        )
        for one in recordings
    ]
    return digest(encode(repr([settings, facts])))
