"""Commands that measure a detector."""

from pathlib import Path
from typing import Any

import click

import raven_katydid
from raven_katydid.cli.options import (
    audio_argument,
    column_option,
    folder_argument,
    grouping_option,
    ignore_option,
    label_options,
    model_argument,
    tables_option,
    time_expansion_option,
)
from raven_katydid.cli.output import PATH, exit_if_any, print_table, shown


def _annotation_options(command: Any) -> Any:
    return label_options(column_option(tables_option(ignore_option(time_expansion_option(command)))))


@click.command()
@model_argument
@audio_argument
@click.option("--out", required=True, metavar="DIR", type=PATH, help="Gets report.html and metrics.json.")
@_annotation_options
@grouping_option
@click.option(
    "--matching",
    type=click.Choice(["default", "windows", "paper", "touch"]),
    help="One to one, or as for fixed windows, the paper or split pulses. [default: what suits the detector]",
)
@click.option("--verdicts", multiple=True, type=PATH, help="A reviewed table, for the paper's three assessments.")
def evaluate(model: Path, audio: tuple[Path, ...], fully_annotated: bool, **options: Any) -> None:
    """Measure a detector on annotated audio.

    The audio is always taken as fully annotated. MODEL may also be a folder of stored scores, or any detector's
    Raven tables. To measure the gap between test sets, write each AUDIO as NAME=PATH.
    """
    result = raven_katydid.evaluate(model, _test_sets(audio) or audio, **options)
    if "sets" in result.metrics:
        _print_gaps(result.metrics)
    else:
        _print_classes(result.metrics)
    click.echo(f"The report is {shown(result.report)}.")
    exit_if_any(result.failures)


def _test_sets(audio: tuple[Path, ...]) -> dict[str, list[Path]]:
    sets: dict[str, list[Path]] = {}
    for name, _, path in (str(one).partition("=") for one in audio if not one.exists()):
        if path:
            sets.setdefault(name, []).append(Path(path).expanduser())
    if 0 < sum(map(len, sets.values())) < len(audio):
        raise click.UsageError("Name every test set, as NAME=PATH, or none.")
    return sets


def _estimate(figures: dict[str, Any] | None, key: str) -> str:
    if figures is None:
        return ""
    low, high = figures["intervals"][key]
    return f"{figures[key]:.3f}" + ("" if low is None else f" ({low:.3f} to {high:.3f})")


def _print_gaps(metrics: dict[str, Any]) -> None:
    import pandas as pd

    rows = [
        {"set": name, "present": figures["present"], "absent": figures["absent"]}
        | {"AUROC": _estimate(figures, "auroc"), "gap": _estimate(metrics["gaps"].get(name), "auroc")}
        | {"average_precision": figures["average_precision"]}
        for name, figures in metrics["sets"].items()
    ]
    print_table(pd.DataFrame(rows))


def _print_fit(metrics: dict[str, Any]) -> None:
    import pandas as pd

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


def _print_classes(metrics: dict[str, Any]) -> None:
    import pandas as pd

    from raven_katydid.model.card import shown_threshold

    keys = ["calls", "detections", "precision", "recall", "f1", "average_precision", "false_per_hour"]
    rows = [
        [name, shown_threshold(figures["threshold"], figures["calibrated"]), *map(figures.get, keys)]
        for name, figures in metrics["classes"].items()
    ]
    rows.append(["All", "", *map(metrics["pooled"].get, keys)])
    print_table(pd.DataFrame(rows, columns=["class", "threshold", *keys]).astype(dict.fromkeys(keys[2:], float)))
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


@click.command()
@folder_argument
@click.argument("audio", nargs=-1, type=PATH)
@click.option("--scenario", multiple=True, metavar="NAME", help="Run only those named. [default: all]")
@click.option("--seeds", type=click.IntRange(1), help="How many to train each scenario with. [default: 5]")
@click.option("--epochs", type=click.IntRange(1))
@_annotation_options
def experiment(folder: Path, audio: tuple[Path, ...], fully_annotated: bool, **options: Any) -> None:
    """Compare ways of training, each over several seeds.

    AUDIO is the annotated test set. Without it, some of the project's recordings are held out. Running it again
    does only what is missing or has changed.
    """
    result = raven_katydid.experiment(folder, audio, **options)
    print_table(result.results.drop(columns="seed").groupby("scenario", sort=False).mean().reset_index())
    click.echo(f"These are means over the seeds. The report is {shown(result.report)}.")
    exit_if_any(result.failures)


@click.command()
@model_argument
@click.argument("audio", nargs=-1, type=PATH)
@click.option("--precision", type=click.FloatRange(0, 1, min_open=True), help="[default: the best F1 instead]")
@click.option("--verdicts", multiple=True, type=PATH, help="A reviewed table, in place of annotated audio.")
@click.option("--out", type=PATH, help="Write a calibrated copy here, and leave MODEL as it is.")
@_annotation_options
def calibrate(model: Path, audio: tuple[Path, ...], fully_annotated: bool, **options: Any) -> None:
    """Set thresholds from annotated audio or from verdicts."""
    result = raven_katydid.calibrate(model, audio, **options)
    print_table(result.classes)
    lacking = result.classes.precision.isna()
    if result.changed:
        click.echo(f"`detect` and `export` now use these thresholds with {shown(result.model)}.")
    elif lacking.all():
        click.echo("No threshold changed, because no class had the evidence for one. The last column says why.")
    else:
        rest = " The others lacked the evidence: see the last column." if lacking.any() else ""
        click.echo(f"No threshold changed: those that could be measured were already the best.{rest}")
    exit_if_any(result.failures)
