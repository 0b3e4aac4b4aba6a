"""Adding a review to a project."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from raven_katydid.atomic import write_bytes, write_text
from raven_katydid.dataset.verdicts import reviewed_files
from raven_katydid.errors import KatydidError, TableError
from raven_katydid.files import StrPath, common_folder, read_text, require_existing
from raven_katydid.project.folder import PROJECT_FILE, Project, as_toml, checked_time_expansion, load_project, portable
from raven_katydid.project.settings import Source

log = logging.getLogger(__name__)


def reviewed_source(verdicts: Path, time_expansion: int | None = None) -> Source:
    """Of the recordings that a reviewed table or a results folder is about."""
    require_existing([verdicts])
    files = reviewed_files([verdicts])
    if lost := sorted(file for file in files if not file.is_file()):
        raise KatydidError(
            f"{verdicts}: cannot find {lost[0]}. Is its drive connected? If the recordings have moved, add a "
            f"[[source]] to {PROJECT_FILE} with their folder as `path`, and this under `verdicts`."
        )
    if not files:
        raise KatydidError(f"{verdicts}: holds no verdicts yet.")
    if not (folder := common_folder([file.parent for file in files])):
        raise KatydidError(f"{verdicts}: is about recordings on several drives. Review each drive's on its own.")
    expansion = checked_time_expansion(time_expansion)
    return Source(kind="field", path=folder, verdicts=(verdicts,), only_verdicts=True, time_expansion=expansion)


@contextmanager
def verdicts_added(folder: StrPath, reviews: Sequence[Path]) -> Iterator[None]:
    """To project.toml. It is put back as it was if they turn out to be unreadable."""
    path = load_project(folder).folder / PROJECT_FILE
    before = path.read_bytes()
    try:
        for verdicts in reviews:
            record_verdicts(load_project(folder), verdicts)
        yield
    except TableError:
        if reviews:
            write_bytes(path, before)
        raise


def record_verdicts(project: Project, verdicts: Path) -> None:
    """As a source in project.toml, unless it is there already."""
    if any(verdicts in source.verdicts for source in project.settings.source):
        return
    source, path = portable(reviewed_source(verdicts), project.folder), project.folder / PROJECT_FILE
    keys = ("kind", "path", "verdicts", "only_verdicts")
    table = "".join(["[[source]]\n", *(f"{key} = {as_toml(getattr(source, key))}\n" for key in keys), "\n"])
    text = read_text(path)
    if not (first := re.search(r"^[ \t]*\[\[\s*source\s*\]\]", text, re.MULTILINE)):
        raise KatydidError(f"{path}: has no [[source]] table to add this beside:\n{table}")
    write_text(path, text[: first.start()] + table + text[first.start() :])
    log.info("Adding %s to %s.", verdicts, PROJECT_FILE)
