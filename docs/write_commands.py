"""Writes commands.md from the commands' own help: python docs/write_commands.py"""

from pathlib import Path

import click

from raven_katydid.cli import main

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """# Commands

This is what `raven-katydid COMMAND --help` prints. Every command exits with 0 when all went well, 1 when some input
failed, and 2 for a wrong call. An input that fails is named, and the rest go on. Results go to standard output, and
notices and progress to standard error.
"""


def page():
    sections = [INTRODUCTION]
    for name, command in main.commands.items():
        context = click.Context(command, info_name=f"raven-katydid {name}", terminal_width=110, help_option_names=[])
        sections.append(f"## {name}\n\n```text\n{command.get_help(context)}\n```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
