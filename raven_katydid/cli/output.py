"""How commands speak: results on standard output, notices and errors on standard error."""

import logging
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from raven_katydid.cli.windows import TypedPath, with_wildcards_expanded
from raven_katydid.errors import KatydidError, UsageError, cause_of

if TYPE_CHECKING:
    import pandas as pd

PATH = TypedPath(path_type=Path)
SOME_INPUT_FAILED, WRONG_CALL = 1, 2


class Commands(click.Group):
    """Lists commands in the order of use, and turns errors into messages and exit statuses."""

    def main(self, args: Sequence[str] | None = None, *others: Any, **options: Any) -> Any:
        if args is None and os.name == "nt":
            args = with_wildcards_expanded(sys.argv[1:])
        return super().main(args, *others, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):  # a Windows pipe cannot take every species' name
            stream.reconfigure(errors="replace")  # type: ignore[union-attr]
        log, handler = logging.getLogger("raven_katydid"), _Notices()
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        log.propagate = False
        try:
            return super().invoke(ctx)
        except KatydidError as error:
            log.error("%s", error)
            ctx.exit(WRONG_CALL if isinstance(error, UsageError) else SOME_INPUT_FAILED)
        except BrokenPipeError:
            raise
        except OSError as error:
            log.error("%s%s.", f"{error.filename}: " if error.filename else "", cause_of(error))
            ctx.exit(SOME_INPUT_FAILED)
        finally:
            log.removeHandler(handler)
            log.setLevel(logging.NOTSET)
            log.propagate = True


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefixes = {
            logging.WARNING: click.style("Warning: ", "yellow"),
            logging.ERROR: click.style("Error: ", "red"),
        }
        # A progress bar swaps sys.stderr for a stream that prints above it.
        click.echo(prefixes.get(record.levelno, "") + shown(record.getMessage()), file=sys.stderr)


def exit_if_any(failures: Sequence[str]) -> None:
    """Each failure was printed when it happened."""
    if failures:
        click.echo(f"{len(failures):,} of the inputs failed; see the errors above.", err=True)
        click.get_current_context().exit(SOME_INPUT_FAILED)


def shown(text: object) -> str:
    """With each path under the working folder cut down to what the user would type."""
    return re.sub(rf"(?<![^\s(]){re.escape(f'{Path.cwd()}{os.sep}')}", "", str(text))


def typed(path: Path) -> str:
    return f'"{shown(path)}"' if re.search(r"[ &;,'()\[\]]", shown(path)) else shown(path)


def spoken_duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def print_table(frame: "pd.DataFrame") -> None:
    import pandas as pd

    def cell(value: Any) -> str:
        if isinstance(value, str):
            return " ".join(value.split())
        if pd.isna(value):
            return ""
        return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 1000 else f"{value:.3g}"

    columns = []
    for name, series in frame.items():
        cells = [str(name), *map(cell, series.tolist())]
        align = str.rjust if pd.api.types.is_numeric_dtype(series) else str.ljust
        width = max(map(len, cells))
        columns.append([align(text, width) for text in cells])
    for number, row in enumerate(zip(*columns, strict=True)):
        click.secho("  ".join(row).rstrip(), bold=number == 0)
