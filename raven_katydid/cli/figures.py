"""An evaluation's figures, as they are printed."""

from typing import Any

import click
import pandas as pd

from raven_katydid.cli.output import print_table
from raven_katydid.model.card import shown_threshold


def _estimate(figures: dict[str, Any] | None, key: str) -> str:
    if figures is None:
        return ""
    low, high = figures["intervals"][key]
    return f"{figures[key]:.3f}" + ("" if low is None else f" ({low:.3f} to {high:.3f})")


def print_gaps(metrics: dict[str, Any]) -> None:
    rows = [
        {"set": name, "present": figures["present"], "absent": figures["absent"]}
        | {"AUROC": _estimate(figures, "auroc"), "gap": _estimate(metrics["gaps"].get(name), "auroc")}
        | {"average_precision": figures["average_precision"]}
        for name, figures in metrics["sets"].items()
    ]
    print_table(pd.DataFrame(rows))


def _print_fit(metrics: dict[str, Any]) -> None:
    fits = [(name, figures["fit"]) for name, figures in [*metrics["classes"].items(), ("All", metrics["pooled"])]]
    keys = ["time_iou", "time_iou_over_half", "band_iou"]
    rows = [
        [name, fit["pairs"], 1000 * fit["onset_error_s"], 1000 * fit["offset_error_s"], *map(fit.get, keys)]
        for name, fit in fits
        if fit
    ]
    if rows:
        click.echo("\nHow well the boxes fit, as medians:")
        columns = ["class", "pairs", "onset_error_ms", "offset_error_ms", *keys]
        print_table(pd.DataFrame(rows, columns=columns).astype({"band_iou": float}))
        click.echo()


def print_classes(metrics: dict[str, Any]) -> None:
    keys = ["calls", "detections", "precision", "recall", "f1", "average_precision", "false_per_hour"]
    untested = [name for name, figures in metrics["classes"].items() if not (figures["calls"] or figures["detections"])]
    rows = [
        [name, shown_threshold(figures["threshold"], figures["calibrated"]), *map(figures.get, keys)]
        for name, figures in metrics["classes"].items()
        if name not in untested
    ]
    rows.append(["All", "", *map(metrics["pooled"].get, keys)])
    print_table(pd.DataFrame(rows, columns=["class", "threshold", *keys]).astype(dict.fromkeys(keys[2:], float)))
    if untested:
        click.echo(f"Neither calls nor detections in this audio: {', '.join(untested)}")
    _print_fit(metrics)
    click.echo(f"Matching: {metrics['matching']}. {metrics['matching_rule']}")
    if clips := metrics["presence"]:
        click.echo(f"Of {clips['present']:,} clips with calls and {clips['absent']:,} without: ", nl=False)
        click.echo(f"AUROC {_estimate(clips, 'auroc')}")
    elif files := metrics["files"]:
        shares = f"accuracy {files['accuracy']:.2f}, macro F1 {files['macro_f1']:.2f}"
        click.echo(f"Of {files['count']:,} recordings named by their best class: {shares}")
    for name, figures in (metrics["assessments"] or {}).items():
        click.echo(f"Assessment {name.replace('_', ' ')}: precision {figures['precision']}, recall {figures['recall']}")
