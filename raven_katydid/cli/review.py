"""Commands for judging detections."""

from pathlib import Path
from typing import Any

import click

import raven_katydid
from raven_katydid.cli.options import (
    label_column_option,
    tables_option,
)
from raven_katydid.cli.output import PATH, exit_if_any, shown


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
