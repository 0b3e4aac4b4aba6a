"""Offline HTML pages, and the data files beside them. Every value is escaped, so users' text stays text."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from raven_katydid.annotations.frame import free_name
from raven_katydid.atomic import holds_other, remove_leftovers, write_bytes, write_text
from raven_katydid.errors import UsageError
from raven_katydid.files import digest, file_digest

_OUR_MARK = b'<meta name="generator" content="raven-katydid">'
_DIGESTS = re.compile(rb'<meta name="companions" content="([0-9a-f ]*)">')


def claim(page: Path, *companions: str) -> None:
    """Refuse unless the page, and the files of these names beside it, are ours to replace."""
    content = page.read_bytes() if page.is_file() else b""
    written = _DIGESTS.search(content)
    for path in (page, *map(page.with_name, companions)):
        is_edited = written and path != page and path.is_file() and file_digest(path).encode() not in written[1]
        if path.exists() and (is_edited or _OUR_MARK not in content):
            raise UsageError(
                f"{path}: was edited, or is not from one of our reports, so it is kept. Move it, or write elsewhere."
            )


def write_page(template: str, path: Path, companions: Mapping[str, bytes] | None = None, /, **values: Any) -> None:
    """The page holds the digests of its companions, by which `claim` knows that nobody has edited them."""
    files = {path.with_name(name): content for name, content in (companions or {}).items()}
    claim(path, *(file.name for file in files))
    remove_leftovers(path.parent)
    if path.exists() and not _DIGESTS.search(path.read_bytes()):
        _set_aside([file for file, content in files.items() if holds_other(file, content)])
    # The earlier ones too, in case they cannot be replaced just now.
    digests = [*map(digest, files.values()), *(file_digest(file) for file in files if file.exists())]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"figure": _figure, "rate": _rate}
    write_text(path, templates.get_template(template).render(values, companions=" ".join(dict.fromkeys(digests))))
    for file, content in files.items():
        write_bytes(file, content)


def _set_aside(files: list[Path]) -> None:
    """Beside a page without digests, nothing shows whether they were edited."""
    for file in files:
        taken = {other.stem for other in file.parent.iterdir()}
        file.rename(file.with_stem(free_name(f"{file.stem}-earlier", taken)))


def _figure(value: float | None, pattern: str = ".2f") -> str:
    return "\N{EN DASH}" if pd.isna(value) else format(value, pattern)


def _rate(value: float) -> str:
    """A rare call must not be rounded to none."""
    return _figure(value, ".2g" if 0 < value < 1 else ",.1f")
