"""The katydid paper's comparison: recall against threshold, with a band over the seeds."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from raven_katydid.evaluation.metrics import Figures
from raven_katydid.reports.evaluation import class_panels
from raven_katydid.reports.pictures import figure_url, literal

Runs = Mapping[str, Sequence[Figures]]
"""For each scenario, the metrics of each seed."""


def pooled_curves(runs: Runs) -> str:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    for axes, key in zip(figure.subplots(1, 2), ("recall", "precision"), strict=True):
        _bands(axes, {name: [one["pooled"] for one in seeds] for name, seeds in runs.items()}, key)
        axes.set(xlabel="Threshold", ylabel=f"Pooled {key}")
    axes.legend(loc="lower right")
    return figure_url(figure)


def recall_by_class(runs: Runs) -> str | None:
    calls = {name: own["calls"] for seeds in runs.values() for one in seeds for name, own in one["classes"].items()}

    def draw(axes: Axes, name: str) -> None:
        own = {title: [one["classes"].get(name) for one in seeds] for title, seeds in runs.items()}
        _bands(axes, {title: list(filter(None, seeds)) for title, seeds in own.items()}, "recall")

    return class_panels(calls, draw)


def _bands(axes: Axes, runs: Runs, key: str) -> None:
    for number, (name, seeds) in enumerate(runs.items()):
        if seeds:
            thresholds = seeds[0]["curve"]["threshold"]
            values = np.array([one["curve"][key] for one in seeds], float)
            axes.plot(thresholds, values.mean(axis=0), color=f"C{number}", label=literal(name))
            axes.fill_between(thresholds, values.min(axis=0), values.max(axis=0), color=f"C{number}", alpha=0.2, lw=0)
    axes.set(xlim=(0, 1), ylim=(-0.02, 1.02))
    axes.grid(alpha=0.3)
