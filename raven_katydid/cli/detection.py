"""Commands that run a model over an archive."""

import re
import time
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

import raven_katydid
from raven_katydid.cli.options import (
    audio_argument,
    grouping_option,
    model_argument,
    time_expansion_option,
    time_pattern_option,
)
from raven_katydid.cli.output import PATH, exit_if_any, shown, spoken_duration
from raven_katydid.wording import counted

combine_option = click.option("--combine", is_flag=True, help="Also write one Raven table of all recordings.")


def _numbers(pattern: str, example: str) -> Callable[..., tuple[int, ...] | None]:
    def parse(_context: object, _parameter: object, text: str | None) -> tuple[int, ...] | None:
        if text is not None and not re.fullmatch(pattern, text):
            raise click.BadParameter(f"write it like {example}")
        return None if text is None else tuple(map(int, re.findall(r"\d+", text)))

    return parse


def archive_options(shard_help: str) -> Callable[[Any], Any]:
    """Those of every command that listens to an archive."""
    options = [
        click.option(
            "--channels",
            metavar="1,2",
            callback=_numbers(r"\d+(, ?\d+)*", "1,3"),
            help="Those to listen to. [default: all]",
        ),
        time_expansion_option,
        click.option("--timezone", metavar="ZONE", help="Of the recorders' clocks, where the files do not say."),
        time_pattern_option,
        click.option(
            "--clock-offset", metavar="TIME", help="Add this to a wrong clock: +1h30m, -2d, -00:05:30, or seconds."
        ),
        click.option("--workers", type=click.IntRange(1, 1024), help="Threads. [default: one for each core]"),
        click.option("--scheduler", metavar="ADDRESS", help="Score on this Dask cluster."),
        click.option("--shard", metavar="I/N", callback=_numbers(r"\d+/\d+", "2/10"), help=shard_help),
    ]
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


@click.command()
@model_argument
@audio_argument
@click.option("--out", required=True, metavar="DIR", type=PATH, help="Gets one table for each recording.")
@click.option("--threshold", type=click.FloatRange(0, 1), help="Replaces every class's own threshold.")
@click.option("--only", multiple=True, metavar="CLASS", help="Report only the classes named. [default: all]")
@grouping_option
@click.option("--scores", is_flag=True, help="Keep every segment's scores, so that a new threshold needs no new run.")
@combine_option
@archive_options("Do one share; end with `merge`.")
def detect(model: Path, audio: tuple[Path, ...], **options: Any) -> None:
    """Find calls in recordings, and write Raven tables.

    AUDIO is any number of files and folders. Running it again does only what is missing or has changed.
    """
    started = time.perf_counter()
    result = raven_katydid.detect(model, audio, **options)
    took, heard = spoken_duration(time.perf_counter() - started), spoken_duration(result.analysed_s)
    click.echo(f"Analysed: {counted(result.analysed, 'recording')}, {heard} of audio, in {took}")
    if result.regrouped:
        click.echo(f"Grouped again from stored scores: {result.regrouped:,}")
    if (done_before := len(result.tables) - result.analysed - result.regrouped) > 0:
        click.echo(f"Already done: {done_before:,}")
    click.echo(f"Detections: {sum(result.detections.values()):,}, in {shown(result.out)}")
    exit_if_any(result.failures)


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@combine_option
def merge(folder: Path, combine: bool) -> None:
    """Check and sum up the shards of a run."""
    merged = raven_katydid.merge(folder, combine=combine)
    click.echo(
        f"All {merged.recordings:,} recordings are accounted for. Detections: {sum(merged.detections.values()):,}"
    )
    exit_if_any(merged.failures)
