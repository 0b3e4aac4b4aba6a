"""report.html and metrics.json: of one test set, or comparing several."""

import json
from collections.abc import Mapping
from pathlib import Path

from raven_katydid.annotations.verdicts import Verdicts
from raven_katydid.errors import KatydidError
from raven_katydid.evaluation import metrics
from raven_katydid.evaluation.detectors import FromScores
from raven_katydid.evaluation.metrics import Figures
from raven_katydid.evaluation.presence import Examples, gap, presence_metrics
from raven_katydid.evaluation.sweep import judge
from raven_katydid.evaluation.trial import Trial
from raven_katydid.files import write_text
from raven_katydid.reports import evaluation as pictures
from raven_katydid.reports.pages import write_page
from raven_katydid.reports.presence import presence_curves

REPORT_FILE, METRICS_FILE = "report.html", "metrics.json"
METRICS_FORMAT = 1


def report_trial(trial: Trial, name: str, matching: str, out: Path, reviewed: Verdicts | None = None) -> Figures:
    reference, detector = trial.reference, trial.detector
    names = [one.name for one in detector.classes]
    judged = [
        judge(reference, detector, number, one.threshold, matching) for number, one in enumerate(detector.classes)
    ]
    figures: Figures = {
        "format_version": METRICS_FORMAT,
        "detector": name,
        "warnings": trial.warnings,
        "grouping": detector.grouping if isinstance(detector, FromScores) else "the detector's own",
        "matching": matching,
        "channels": sorted({channel for _, channel in reference.tracks}),
        **metrics.call_metrics(reference, detector, matching),
        "confusions": metrics.confusions(reference, names, judged),
        "segments": metrics.segment_metrics(reference, detector) if isinstance(detector, FromScores) else None,
        "files": metrics.file_metrics(reference, detector),
        "presence": presence_metrics(Examples.of(reference, detector)) if len(names) == 1 else None,
        "assessments": reviewed and metrics.assessments(reference, names, judged, reviewed),
    }
    misses, false_alarms = pictures.worst(reference, detector, judged)
    _write(
        REPORT_FILE,
        out,
        figures,
        overview=pictures.overview(figures["pooled"], judged),
        curves=pictures.class_curves(figures["classes"]),
        presence=figures["presence"] and presence_curves({names[0]: figures["presence"]}),
        misses=misses,
        false_alarms=false_alarms,
    )
    return figures


def compare_trials(sets: Mapping[str, Trial], detector: str, out: Path) -> Figures:
    examples = {
        name: Examples.of(trial.reference, trial.detector, seed) for seed, (name, trial) in enumerate(sets.items())
    }
    if lacking := [name for name in sets if not examples[name].has_both]:
        raise KatydidError(
            f'Test set "{lacking[0]}" needs clips both with and without calls, to be compared. '
            f"Its own report is in {out / lacking[0]}."
        )
    first, *others = sets
    figures: Figures = {
        "format_version": METRICS_FORMAT,
        "detector": detector,
        "warnings": [f"{name}: {warning}" for name, trial in sets.items() for warning in trial.warnings],
        "sets": {name: presence_metrics(one) for name, one in examples.items()},
        "gaps": {name: gap(examples[first], examples[name]) for name in others},
    }
    _write("comparison.html", out, figures, curves=presence_curves(figures["sets"]))
    return figures


def _write(template: str, out: Path, figures: Figures, **shown: object) -> None:
    write_page(template, out / REPORT_FILE, metrics=figures, **shown)
    write_text(out / METRICS_FILE, json.dumps(figures, indent=1, ensure_ascii=False, allow_nan=False) + "\n")
