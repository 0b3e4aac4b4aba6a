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
@click.option("--to", required=True, type=click.Choice(["raven", "pamguard", "koogu"]))
@click.option("--out", required=True, type=PATH, help="A new folder or, for PAMGuard, a .kgu file.")
@click.option("--install", is_flag=True, help="Also copy it into Raven Pro's Models folder.")
def export(model: Path, **options: Any) -> None:
    """Write a model as a bundle for Raven Pro, PAMGuard or Koogu."""
    exported = raven_katydid.export(model, **options)
    click.echo(
        f"Wrote {shown(exported.bundle)}. Its scores are within {exported.largest_difference:.1e} of the model's."
    )
    if exported.installed:
        click.echo(f"Installed as {exported.installed}. Restart Raven Pro to see it.")


@click.command()
@click.argument("bundle", type=PATH)
def verify(bundle: Path) -> None:
    """Check that anybody's Raven, PAMGuard or Koogu bundle loads and runs."""
    verified = raven_katydid.verify(bundle)
    said = verified.description
    click.echo(f"{bundle} is a sound {verified.format} bundle.")
    click.echo(f"It scores {len(said.classes)} classes from {said.samples} samples at {said.sample_rate} Hz.")
    click.echo("Its files agree with its graph, which runs in a TensorFlow session for one segment and for many.")
