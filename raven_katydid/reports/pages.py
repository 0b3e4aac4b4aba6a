"""Offline HTML pages. Every value is escaped, so users' text stays text."""

from pathlib import Path
from typing import Any

import jinja2

from raven_katydid.errors import UsageError
from raven_katydid.files import write_text

_OUR_MARK = b'<meta name="generator" content="raven-katydid">'


def claim(page: Path, *companions: str) -> None:
    """Refuse unless the page, and the files of these names beside it, are ours to replace."""
    is_ours = page.is_file() and _OUR_MARK in page.read_bytes()
    for path in (page, *map(page.with_name, companions)):
        if path.exists() and not is_ours:
            raise UsageError(f"{path}: is not from one of our reports, so it is kept. Move it, or write elsewhere.")


def write_page(template: str, path: Path, **values: Any) -> None:
    claim(path)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["figure"] = _figure
    write_text(path, templates.get_template(template).render(values))


def _figure(value: float | None, pattern: str = ".2f") -> str:
    return "\N{EN DASH}" if value is None or value != value else format(value, pattern)
