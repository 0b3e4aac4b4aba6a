"""Commands that judge and sum up what a model finds."""

from pathlib import Path
from typing import Any

import click

import raven_katydid
from raven_katydid.cli.models import audio_argument, grouping_option, model_argument
from raven_katydid.cli.output import PATH, exit_if_any, print_table, shown
from raven_katydid.cli.projects import label_column_option, label_options

tables_option = click.option(
    "--tables", metavar="DIR", type=PATH, help="The annotations, if they are not beside the audio."
)
ignore_option = click.option(
    "--ignore", multiple=True, metavar="LABEL", help="Its time is neither call nor background."
)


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
    """Measure a detector on annotated audio, which is always taken as fully annotated.

    MODEL may also be a folder of stored scores, or any detector's Raven tables.
    """
    import pandas as pd

    result = raven_katydid.evaluate(model, audio, **options)
    metrics = result.metrics
    keys = ["calls", "detections", "precision", "recall", "f1", "average_precision", "false_per_hour"]
    rows = [
        [
            name,
            f"{figures['threshold']:.2f}{'' if figures['calibrated'] else ' (uncalibrated)'}",
            *map(figures.get, keys),
        ]
        for name, figures in metrics["classes"].items()
    ]
    rows.append(["All", "", *map(metrics["pooled"].get, keys)])
    print_table(pd.DataFrame(rows, columns=["class", "threshold", *keys]).astype(dict.fromkeys(keys[2:], float)))
    if files := metrics["files"]:
        shares = f"accuracy {files['accuracy']:.2f}, macro F1 {files['macro_f1']:.2f}"
        click.echo(f"Of {files['count']:,} recordings named by their best class: {shares}")
    for name, figures in (metrics["assessments"] or {}).items():
        click.echo(f"Assessment {name.replace('_', ' ')}: precision {figures['precision']}, recall {figures['recall']}")
    click.echo(f"The report is {shown(result.report)}.")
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
    """Set each class's threshold from annotated audio or from verdicts."""
    result = raven_katydid.calibrate(model, audio, **options)
    print_table(result.classes)
    click.echo(f"`detect` and `export` now use these thresholds with {shown(result.model)}.")
    exit_if_any(result.failures)


@click.command()
@click.argument("sources", metavar="DETECTIONS...", nargs=-1, required=True, type=PATH)
@click.option("--out", required=True, metavar="DIR", type=PATH, help="A new folder for the table.")
@click.option(
    "--pick",
    type=click.Choice(["bands", "uncertain", "unmatched"]),
    default="bands",
    show_default=True,
    help="Evenly across scores, those nearest 0.5, or those that no annotation accounts for.",
)
@click.option("--count", type=click.IntRange(1), default=30, show_default=True, help="The most for each class.")
@click.option("--clips", is_flag=True, help="Also write each as a band-passed, slowed sound file.")
@click.option("--audio", metavar="DIR", type=PATH, help="Where the recordings are now, if they have moved.")
@tables_option
@label_column_option
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--compare", is_flag=True, help="Take two reviewers' tables, and write their disputes for a referee.")
def review(sources: tuple[Path, ...], **options: Any) -> None:
    """Pick detections to judge in Raven."""
    result = raven_katydid.review(sources, **options)
    if agreed := result.agreement:
        kappa = f"Cohen's kappa {agreed.kappa:.2f}"
        click.echo(f"The reviewers agree on {agreed.share:.0%} of {agreed.reviewed_by_both:,} detections ({kappa}).")
    click.echo(f"Wrote {result.selections:,} selection(s) to {shown(result.table)}.")
    click.echo(
        "Open it in Raven as a sound selection table. Under Verdict type confirmed, unsure, false or the right class."
    )
    exit_if_any(result.failures)


@click.command()
@click.argument("detections", type=PATH)
@click.option(
    "--out", required=True, metavar="DIR", type=PATH, help="Gets activity.html, activity.csv and occupancy.csv."
)
@click.option("--timezone", metavar="ZONE", help="The sites' own, such as America/Panama or UTC-5.")
@click.option("--location", nargs=2, type=float, metavar="LAT LON", help="Adds sunset, sunrise and the moon.")
@click.option("--min-score", type=click.FloatRange(0, 1), default=0, help="Leave out detections below this.")
@click.option("--min-detections", type=click.IntRange(1), default=1, show_default=True, help="For presence on a night.")
@click.option(
    "--min-calling-s", type=click.FloatRange(0), default=0, help="Seconds of calling, for presence on a night."
)
def activity(detections: Path, **options: Any) -> None:
    """Show which species calls when and where.

    DETECTIONS is the --out folder of `detect`.
    """
    result = raven_katydid.activity(detections, **options)
    print_table(result.totals)
    click.echo(f"The report is {shown(result.report)}, with activity.csv and occupancy.csv beside it.")
