"""Arguments and options that several commands share."""

from typing import Any

import click

from raven_katydid.cli.output import PATH

model_argument = click.argument("model", type=PATH)
audio_argument = click.argument("audio", nargs=-1, required=True, type=PATH)


grouping_option = click.option(
    "--grouping",
    type=click.Choice(["default", "paper"]),
    help="A box for each call, or the paper's rows of segments. [default: the model's]",
)
time_pattern_option = click.option(
    "--time-pattern", metavar="PATTERN", help="The start time in the path, such as %Y-%m-%d_%H%M."
)
tables_option = click.option(
    "--tables", metavar="DIR", type=PATH, help="The annotations, if they are not beside the audio."
)
ignore_option = click.option(
    "--ignore", multiple=True, metavar="LABEL", help="Its time is neither call nor background."
)


time_expansion_option = click.option(
    "--time-expansion",
    metavar="N",
    type=int,
    help="The files play N times slower than life. [default: from their metadata]",
)
folder_argument = click.argument("folder", metavar="DIR", type=PATH)
label_column_option = click.option(
    "--label-column",
    multiple=True,
    metavar="NAME",
    help="The column that holds the labels. Repeat it if tables differ.",
)
column_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="ROLE=NAME",
    help="A CSV's column for recording, begin, end, duration, low, high, label, score or channel. May repeat.",
)


def label_options(command: Any) -> Any:
    command = click.option("--folder-labels", is_flag=True, help="Each recording is of its folder's class.")(command)
    command = click.option("--labels", multiple=True, metavar="CSV", type=PATH, help="Columns of file and label.")(
        command
    )
    return label_column_option(command)
