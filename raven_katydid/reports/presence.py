"""ROC and precision-recall curves of one or more test sets."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from raven_katydid.reports.pictures import figure_url, literal


def presence_curves(sets: Mapping[str, Mapping[str, Any]]) -> str:
    figure = Figure(figsize=(9.5, 4.4), layout="constrained")
    roc, recalled = figure.subplots(1, 2)
    roc.plot([0, 1], [0, 1], ":", color="0.6")
    for name, figures in sets.items():
        curve, label = figures["curve"], literal(name)
        (line,) = roc.plot(
            [0, *curve["false_positive_rate"]], [0, *curve["recall"]], label=f"{label}: {figures['auroc']:.3f}"
        )
        style = {"color": line.get_color(), "label": f"{label}: {figures['average_precision']:.3f}"}
        detected = len(curve["threshold"]) - (curve["threshold"][-1] == 0)  # every clip reaches a threshold of 0
        recall, precision = [0, *curve["recall"]], [curve["precision"][0], *curve["precision"]]
        recalled.step(recall[: detected + 1], precision[: detected + 1], **style)
        recalled.axhline(figures["present"] / (figures["present"] + figures["absent"]), ls=":", color=line.get_color())
    roc.set(title="ROC", xlabel="False positive rate", ylabel="Recall")
    recalled.set(title="Precision against recall", xlabel="Recall", ylabel="Precision")
    for axes, corner in [(roc, "lower right"), (recalled, "lower left")]:
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        axes.grid(alpha=0.3)
        axes.legend(title="Area", loc=corner)
    return figure_url(figure)
