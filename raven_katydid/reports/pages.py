"""Offline HTML pages. Every value is escaped, so users' text stays text."""

from pathlib import Path
from typing import Any

import jinja2

from raven_katydid.errors import KatydidError
from raven_katydid.files import write_text

_OUR_MARK = b'<meta name="generator" content="raven-katydid">'


def write_page(template: str, path: Path, **values: Any) -> None:
    if path.exists() and _OUR_MARK not in path.read_bytes():
        raise KatydidError(f"{path}: is not one of our reports, so it is kept. Move it to get the report.")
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
