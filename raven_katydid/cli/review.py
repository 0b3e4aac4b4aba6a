"""Commands for judging detections."""

from pathlib import Path
from typing import Any

import click

import raven_katydid
from raven_katydid.cli.options import (
    column_option,
    folder_argument,
    label_column_option,
    tables_option,
    time_expansion_option,
)
from raven_katydid.cli.output import PATH, exit_if_any, shown
from raven_katydid.wording import counted

_audio_option = click.option(
    "--audio", metavar="DIR", type=PATH, help="Where the recordings are now, if they have moved."
)
_timezone_option = click.option("--timezone", metavar="ZONE", help="The sites' own, in which nights are counted.")


@click.command()
@folder_argument
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), default=0, help="[default: any that is free]")
@click.option("--no-open", is_flag=True, help="Print the address without opening it.")
@_audio_option
@_timezone_option
def browse(folder: Path, **options: Any) -> None:
    """Look at detections in the browser, listen, and judge them.

    DIR is the --out folder of `detect`. The page is served to this computer alone, and needs no internet.
    """
    with raven_katydid.browse(folder, **options) as browsing:
        click.echo(f"The page is at {browsing.address}")
        click.echo(f"Each verdict is saved at once in {shown(browsing.table)}. Press Ctrl+C here when you are done.")
        browsing.wait()


@click.command()
@click.argument("sources", metavar="DETECTIONS...", nargs=-1, required=True, type=PATH)
@click.option("--out", required=True, metavar="DIR", type=PATH, help="A new folder for the table.")
@click.option(
    "--pick",
    type=click.Choice(["bands", "best", "uncertain", "nights", "random", "unmatched"]),
    default="bands",
    show_default=True,
    help="Evenly across scores, the highest, those nearest 0.5, the best of each site and night, any, or those that "
    "no annotation accounts for.",
)
@click.option(
    "--count", type=click.IntRange(1), help="The most for each class.  [default: 30, or 1 for each site and night]"
)
@click.option("--clips", is_flag=True, help="Also write each as a band-passed, slowed sound file.")
@_audio_option
@_timezone_option
@tables_option
@label_column_option
@column_option
@click.option("--model", type=PATH, help="The detections' own, if it renamed labels and is not near them.")
@time_expansion_option
@click.option("--seed", type=click.IntRange(0), default=0, help="The same seed gives the same pick.")
@click.option("--compare", is_flag=True, help="Take two reviewers' tables, and write their disputes for a referee.")
def review(sources: tuple[Path, ...], **options: Any) -> None:
    """Pick detections to judge in Raven."""
    result = raven_katydid.review(sources, **options)
    if agreed := result.agreement:
        kappa = f"Cohen's kappa {agreed.kappa:.2f}"
        click.echo(f"The reviewers agree on {agreed.share:.0%} of {agreed.reviewed_by_both:,} detections ({kappa}).")
    click.echo(f"Wrote {counted(result.selections, 'selection')} to {shown(result.table)}.")
    click.echo(
        "Open it in Raven as a sound selection table. Under Verdict type confirmed, unsure, false or the right class."
    )
    exit_if_any(result.failures)
