"""report.html, with metrics.json beside it."""

import json
from pathlib import Path

from raven_katydid.evaluation.metrics import Figures
from raven_katydid.evaluation.sweep import judge_all
from raven_katydid.evaluation.trial import Trial
from raven_katydid.files import encode
from raven_katydid.reports import evaluation as pictures
from raven_katydid.reports.pages import write_page
from raven_katydid.reports.presence import presence_curves

REPORT_FILE, METRICS_FILE = "report.html", "metrics.json"


def report_trial(trial: Trial, figures: Figures, out: Path) -> None:
    judged = judge_all(trial.reference, trial.detector, figures["matching"])
    misses, false_alarms = pictures.worst(trial.reference, trial.detector, judged)
    _write(
        REPORT_FILE,
        out,
        figures,
        overview=pictures.overview(figures["pooled"], judged),
        curves=pictures.class_curves(figures["classes"]),
        presence=figures["presence"] and presence_curves({next(iter(figures["classes"])): figures["presence"]}),
        misses=misses,
        false_alarms=false_alarms,
    )


def report_comparison(figures: Figures, out: Path) -> None:
    _write("comparison.html", out, figures, curves=presence_curves(figures["sets"]))


def _write(template: str, out: Path, figures: Figures, **shown: object) -> None:
    text = json.dumps(figures, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
    write_page(template, out / REPORT_FILE, {METRICS_FILE: encode(text)}, metrics=figures, **shown)
