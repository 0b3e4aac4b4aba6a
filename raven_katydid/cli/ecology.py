"""Commands that sample an archive, and sum up what calls in it."""

from pathlib import Path
from typing import Any

import click

import raven_katydid
from raven_katydid.cli.options import audio_argument, time_expansion_option, time_pattern_option
from raven_katydid.cli.output import PATH, exit_if_any, print_table, shown


@click.command()
@audio_argument
@click.option("--out", required=True, metavar="DIR", type=PATH, help="A new folder for the clips and their table.")
@click.option(
    "--by",
    default="recorder,hour",
    show_default=True,
    metavar="LIST",
    callback=lambda _context, _option, text: text.replace(",", " ").split(),
    help="The strata: any of recorder, hour, date and month.",
)
@click.option("--count", type=click.IntRange(1), default=1, show_default=True, help="Recordings from each stratum.")
@click.option("--clip-s", default=3.0, show_default=True, help="Seconds in each clip.")
@click.option("--most-s", default=60.0, show_default=True, help="The most seconds to take from a recording.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The same seed gives the same sample.")
@click.option("--timezone", metavar="ZONE", help="The sites' own, such as America/Panama or UTC-5.")
@time_pattern_option
@time_expansion_option
def sample(audio: tuple[Path, ...], **options: Any) -> None:
    """Draw clips to label from every recorder and hour."""
    result = raven_katydid.sample(audio, **options)
    filled = int((result.strata["sampled"] > 0).sum())
    click.echo(
        f"Wrote {result.clips:,} clips from {filled:,} of {len(result.strata):,} strata, and {shown(result.table)}."
    )
    click.echo("Open it in Raven as a sound selection table. Under Tags type the class, or absent.")
    exit_if_any(result.failures)


@click.command()
@click.argument("detections", type=PATH)
@click.option("--out", required=True, metavar="DIR", type=PATH, help="Gets activity.html and its three CSVs.")
@click.option("--timezone", metavar="ZONE", help="The sites' own, such as America/Panama or UTC-5.")
@click.option("--location", nargs=2, type=float, metavar="LAT LON", help="Adds sunset, sunrise and the moon.")
@click.option("--min-score", type=click.FloatRange(0, 1), default=0, help="Leave out detections below this.")
@click.option("--min-detections", type=click.IntRange(1), default=1, show_default=True, help="For presence on a night.")
@click.option(
    "--min-calling-s", type=click.FloatRange(0), default=0, help="Seconds of calling, for presence on a night."
)
@click.option("--verdicts", multiple=True, type=PATH, help="A reviewed table or results folder, beside its own.")
@click.option("--confirmed-only", is_flag=True, help="Presence needs confirmed calls. Unreviewed nights are NA.")
def activity(detections: Path, **options: Any) -> None:
    """Show which species calls when and where.

    DETECTIONS is the --out folder of `detect`.
    """
    result = raven_katydid.activity(detections, **options)
    print_table(result.sites if result.hourly.empty else result.totals)
    click.echo(f"The report is {shown(result.report)}, with activity.csv, occupancy.csv and sites.csv beside it.")
