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
def evaluate(model: Path, audio: tuple[Path, ...], **options: Any) -> None:
    """Measure a detector on annotated audio.

    The audio is always taken as fully annotated. MODEL may also be a folder of results or of stored scores, or any
    detector's tables. To measure the gap between test sets, write each AUDIO as NAME=PATH.
    """
    from raven_katydid.cli.figures import print_classes, print_gaps  # `--help` must not wait for pandas

    result = raven_katydid.evaluate(model, _test_sets(audio) or audio, **options)
    if "sets" in result.metrics:
        print_gaps(result.metrics)
    else:
        print_classes(result.metrics)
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


@click.command()
@folder_argument
@click.argument("audio", nargs=-1, type=PATH)
@click.option("--scenario", multiple=True, metavar="NAME", help="Run only those named. [default: all]")
@click.option("--seeds", type=click.IntRange(1), help="How many to train each scenario with. [default: 5]")
@click.option("--epochs", type=click.IntRange(1), help="Rounds of training. [default: the recipe's]")
@_annotation_options
def experiment(folder: Path, audio: tuple[Path, ...], **options: Any) -> None:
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
def calibrate(model: Path, audio: tuple[Path, ...], **options: Any) -> None:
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
