"""Commands that measure a detector."""

from pathlib import Path
from typing import Any

import click

import raven_katydid
from raven_katydid.cli.options import (
    audio_argument,
    folder_argument,
    grouping_option,
    ignore_option,
    label_options,
    model_argument,
    tables_option,
)
from raven_katydid.cli.output import PATH, exit_if_any, print_table, shown


@click.command()
@model_argument
@audio_argument
@click.option("--out", required=True, metavar="DIR", type=PATH, help="Gets report.html and metrics.json.")
@label_options
@tables_option
@ignore_option
@grouping_option
@click.option("--matching", type=click.Choice(["default", "paper"]), help="[default: the model's recipe's]")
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
@label_options
@tables_option
@ignore_option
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
@label_options
@tables_option
@ignore_option
def calibrate(model: Path, audio: tuple[Path, ...], fully_annotated: bool, **options: Any) -> None:
    """Set thresholds from annotated audio or from verdicts."""
    result = raven_katydid.calibrate(model, audio, **options)
    print_table(result.classes)
    click.echo(f"`detect` and `export` now use these thresholds with {shown(result.model)}.")
    exit_if_any(result.failures)
