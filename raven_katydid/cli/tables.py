"""Commands about annotation tables."""

from pathlib import Path
from typing import Any

import click

import raven_katydid
from raven_katydid.cli.options import column_option, folder_argument, label_column_option, time_expansion_option
from raven_katydid.cli.output import PATH, exit_if_any, print_table, shown
from raven_katydid.wording import counted

_FAULTS_SHOWN = 5


@click.command()
@folder_argument
@time_expansion_option
def audit(folder: Path, **options: Any) -> None:
    """Check a project's tables and audio, and count its calls."""
    audited = raven_katydid.audit(folder, **options)
    print_table(audited.classes)
    for kind, faults in audited.faults.items():
        click.secho(f"\n{kind} ({len(faults):,})", fg="yellow")
        for fault in faults[:_FAULTS_SHOWN]:
            click.echo(f"  {shown(fault)}")
        if len(faults) > _FAULTS_SHOWN:
            click.echo(f"  and {len(faults) - _FAULTS_SHOWN:,} more")
    count = sum(map(len, audited.faults.values()))
    click.echo(f"\nFaults: {count:,}. The report, with example spectrograms, is {shown(audited.report)}.")
    exit_if_any(audited.failures)


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=PATH)
@click.option("--to", required=True, type=click.Choice(["raven", "csv", "audacity", "kaleidoscope", "koogu", "clips"]))
@click.option("--out", required=True, type=PATH, help="A .txt or .csv file, or a folder.")
@label_column_option
@column_option
@click.option("--audio", metavar="DIR", type=PATH, help="Where the recordings are now. Mends stale paths.")
@time_expansion_option
@click.option("--measure", is_flag=True, help="Add each selection's peak frequency, pulse rate and more.")
@click.option("--split", is_flag=True, help="Write a file for each recording.")
@click.option("--combine", is_flag=True, help="Write one file, with the recordings end to end.")
@click.option("--label-map", metavar="FILE", type=PATH, help="Lines of `old,new`. A blank new name drops.")
@click.option("--overwrite", is_flag=True, help="Replace earlier output. Sources are never replaced.")
def convert(sources: tuple[Path, ...], **options: Any) -> None:
    """Convert annotation files, or cut their calls into clips.

    SOURCE is a file or a whole folder: from Raven, Audacity, Sonic Visualiser, Kaleidoscope, BirdNET, whombat,
    BatDetect2, Praat or AviaNZ, or any CSV of events.
    """
    result = raven_katydid.convert(sources, **options)
    if result.written:
        where = (
            shown(result.written[0])
            if len(result.written) == 1
            else f"{len(result.written):,} files in {options['out']}"
        )
        what = f"{counted(result.selections, 'selection')} from {counted(result.tables, 'table')}"
        click.echo(f"Converted {what} to {where}.")
    exit_if_any(result.failures)
