"""Commands that use a trained model."""

import time
from pathlib import Path
from typing import Any

import click

import raven_katydid
from raven_katydid.cli.output import PATH, exit_if_any, shown, spoken_duration

model_argument = click.argument("model", type=PATH)
audio_argument = click.argument("audio", nargs=-1, required=True, type=PATH)


@click.command()
@model_argument
@audio_argument
@click.option("--out", required=True, metavar="DIR", type=PATH, help="Gets one table for each recording.")
@click.option("--threshold", type=click.FloatRange(0, 1), help="Replaces every class's own threshold.")
@click.option("--scores", is_flag=True, help="Also keep every segment's scores, in Koogu's format.")
@click.option("--combine", is_flag=True, help="Also write one table of all recordings.")
@click.option("--workers", type=click.IntRange(1, 1024), help="[default: one for each core]")
def detect(model: Path, audio: tuple[Path, ...], **options: Any) -> None:
    """Find calls in recordings, and write Raven tables.

    AUDIO is any number of files and folders. Running it again does only what is missing or has changed.
    """
    started = time.perf_counter()
    result = raven_katydid.detect(model, audio, **options)
    took = spoken_duration(time.perf_counter() - started)
    click.echo(f"Analysed: {result.analysed:,} recording(s), {spoken_duration(result.analysed_s)} of audio, in {took}")
    if done_before := len(result.tables) - result.analysed:
        click.echo(f"Already done: {done_before:,}")
    click.echo(f"Detections: {sum(result.detections.values()):,}, in {shown(result.out)}")
    exit_if_any(result.failures)


@click.command()
@model_argument
@click.option("--to", required=True, type=click.Choice(["raven"]))
@click.option("--out", required=True, type=PATH)
def export(model: Path, **options: Any) -> None:
    """Write a model as a bundle for Raven Pro, PAMGuard or Koogu."""
    exported = raven_katydid.export(model, **options)
    click.echo(
        f"Wrote {shown(exported.bundle)}. Its scores are within {exported.largest_difference:.0e} of the model's."
    )
