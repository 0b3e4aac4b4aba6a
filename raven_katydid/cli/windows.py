"""What a command line needs on Windows, whose shells leave more to the program."""

import glob
import os
import re
from collections.abc import Iterable
from typing import Any

import click


def with_wildcards_expanded(arguments: Iterable[str]) -> list[str]:
    """Click's own way takes brackets for a pattern, so that `site [12]` would become `site 1` and `site 2`."""
    expanded = []
    for argument in map(os.path.expanduser, arguments):
        # A label such as ? is no pattern.
        is_pattern = "*" in argument or ("?" in argument and re.search(r"[./\\]", argument))
        matches = glob.glob(argument.replace("[", "[[]"), recursive=True) if is_pattern else []  # noqa: PTH207
        expanded += matches or [argument]
    return expanded


class TypedPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if os.name == "nt":
            # Windows PowerShell's completion writes 'my folder\', and hands that on with the rest of the line in it.
            if '"' in (text := os.fspath(value)):
                self.fail(f"{text.partition(chr(34))[0]}: leave out the \\ before its closing quote.", param, ctx)
            if os.path.abspath(text).startswith("\\\\.\\"):  # noqa: PTH100
                self.fail(f"{text}: Windows keeps this name for a device. Choose another.", param, ctx)
        return super().convert(value, param, ctx)
