"""The whole of metrics.json: of one test set, or comparing several. Nothing here draws."""

from collections.abc import Mapping

from raven_katydid.annotations.verdicts import Verdicts
from raven_katydid.detection.readout import Timeline
from raven_katydid.errors import KatydidError
from raven_katydid.evaluation import metrics
from raven_katydid.evaluation.matching import MATCHINGS
from raven_katydid.evaluation.metrics import Figures
from raven_katydid.evaluation.presence import Examples, gap, presence_metrics
from raven_katydid.evaluation.sweep import judge_all
from raven_katydid.evaluation.trial import Trial

METRICS_FORMAT = 1


def trial_metrics(trial: Trial, name: str, matching: str, reviewed: Verdicts | None = None) -> Figures:
    reference, detector = trial.reference, trial.detector
    names, judged = [one.name for one in detector.classes], judge_all(reference, detector, matching)
    calls = metrics.call_metrics(reference, detector, matching)
    calls["pooled"]["fit"] = metrics.fit(judged)
    for figures, one in zip(calls["classes"].values(), judged, strict=True):
        figures["fit"] = metrics.fit([one])
    return {
        "format_version": METRICS_FORMAT,
        "detector": name,
        "warnings": trial.warnings,
        "grouping": detector.grouping if isinstance(detector, Timeline) else "the detector's own",
        "matching": matching,
        "matching_rule": MATCHINGS[matching].wording,
        "channels": sorted({channel for _, channel in reference.tracks}),
        **calls,
        "confusions": metrics.confusions(reference, names, judged, matching),
        "segments": metrics.segment_metrics(reference, detector) if isinstance(detector, Timeline) else None,
        "files": metrics.file_metrics(reference, detector),
        "presence": presence_metrics(Examples.of(reference, detector)) if len(names) == 1 else None,
        "assessments": reviewed and metrics.assessments(reference, names, judged, reviewed),
    }


def comparison_metrics(sets: Mapping[str, Trial], detector: str) -> Figures:
    examples = {
        name: Examples.of(trial.reference, trial.detector, seed) for seed, (name, trial) in enumerate(sets.items())
    }
    if lacking := [name for name in sets if not examples[name].has_both]:
        raise KatydidError(
            f'Test set "{lacking[0]}" needs clips both with and without calls, to be compared. '
            "Its own report is in the folder of its name."
        )
    first, *others = sets
    return {
        "format_version": METRICS_FORMAT,
        "detector": detector,
        "warnings": [f"{name}: {warning}" for name, trial in sets.items() for warning in trial.warnings],
        "sets": {name: presence_metrics(one) for name, one in examples.items()},
        "gaps": {name: gap(examples[first], examples[name]) for name in others},
    }
