"""Commands for an archive that has no model yet."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import raven_katydid
from raven_katydid.cli.detection import archive_options, combine_option
from raven_katydid.cli.options import audio_argument, label_column_option
from raven_katydid.cli.output import PATH, exit_if_any, shown, spoken_duration, typed
from raven_katydid.wording import counted

if TYPE_CHECKING:
    from raven_katydid.search.publishing import Listened

out_option = click.option("--out", required=True, metavar="DIR", type=PATH, help="Becomes a results folder.")
_shared = archive_options("Listen to one share; end with a run without it.")


@click.command()
@click.argument("examples", type=PATH)
@audio_argument
@out_option
@click.option("--count", type=click.IntRange(1), default=100, show_default=True, help="Matches to keep of each label.")
@click.option("--folder-labels", is_flag=True, help="Each example is a whole recording, of its folder's class.")
@label_column_option
@combine_option
@_shared
def search(examples: Path, audio: tuple[Path, ...], **options: Any) -> None:
    """Find the calls most like a few examples.

    EXAMPLES is a table of boxes, a folder of audio with tables, a reviewed results folder, or an audio file. Run it
    again after `browse`, and it learns from your verdicts.
    """
    result = raven_katydid.search(examples, audio, **options)
    matches = ", ".join(f"{label} ({count:,})" for label, count in result.detections.items())
    _sum_up(result, f"Matches: {matches}", is_shard=bool(options["shard"]))


@click.command()
@audio_argument
@out_option
@click.option("--band", nargs=2, type=float, metavar="LOW HIGH", help="In hertz. [default: all above 1000]")
@click.option("--model", metavar="MODEL", type=PATH, help="Leave out what this model detects.")
@click.option("--hours", type=float, default=10, show_default=True, help="Of more audio, a sample this long is heard.")
@_shared
def discover(audio: tuple[Path, ...], **options: Any) -> None:
    """Group the sounds that recur into types, without any labels.

    DIR/types.html shows each type. Name or merge them with `browse`.
    """
    result = raven_katydid.discover(audio, **options)
    found = f"Types: {len(result.detections):,}, shown in {shown(result.out / 'types.html')}"
    _sum_up(result, found, is_shard=bool(options["shard"]))


def _sum_up(result: "Listened", found: str, *, is_shard: bool) -> None:
    click.echo(
        f"Listened to: {counted(result.analysed, 'new recording')}, {spoken_duration(result.analysed_s)} of audio"
    )
    if is_shard:
        click.echo("When all shards are done, run the same command without --shard.")
    else:
        click.echo(f"{found}\nNext: raven-katydid browse {typed(result.out)}")
    exit_if_any(result.failures)
