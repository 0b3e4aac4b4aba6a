"""Commands about bundles for other programs."""

from pathlib import Path
from typing import Any

import click

import raven_katydid
from raven_katydid.cli.options import model_argument
from raven_katydid.cli.output import PATH, shown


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
    """Check that a Raven, PAMGuard or Koogu bundle runs."""
    verified = raven_katydid.verify(bundle)
    said = verified.description
    click.echo(f"{bundle} is a sound {verified.format} bundle.")
    click.echo(f"It scores {len(said.classes)} classes from {said.samples} samples at {said.sample_rate} Hz.")
    click.echo("Its files agree with its graph, which runs in a TensorFlow session for one segment and for many.")
