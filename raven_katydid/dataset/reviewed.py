"""Adding a review to a project."""

import json
import logging
import os
import re
from pathlib import Path

from raven_katydid.atomic import write_text
from raven_katydid.dataset.sources import reviewed_files, survey
from raven_katydid.errors import KatydidError
from raven_katydid.files import read_text, require_existing
from raven_katydid.project.folder import PROJECT_FILE, Project
from raven_katydid.project.settings import Source

log = logging.getLogger(__name__)


def record_verdicts(project: Project, verdicts: Path) -> None:
    """As a source in project.toml, unless it is there already. Nothing is written if it cannot be read."""
    require_existing([verdicts])
    sources, path = project.settings.source, project.folder / PROJECT_FILE
    if any(verdicts in source.verdicts for source in sources):
        return
    files = reviewed_files([verdicts])
    if lost := sorted(file for file in files if not file.is_file()):
        raise KatydidError(
            f"{verdicts}: cannot find {lost[0]}. If the recordings have moved, add a [[source]] to {path} with their "
            "folder as `path`, and this under `verdicts`."
        )
    if not files:
        raise KatydidError(f"{verdicts}: holds no verdicts yet.")
    by_drive = [[file.parent for file in files if file.anchor == drive] for drive in {file.anchor for file in files}]
    if len(by_drive) > 1:
        raise KatydidError(f"{verdicts}: is about recordings on several drives. Review each drive's on its own.")
    added = Source(kind="field", path=Path(os.path.commonpath(by_drive[0])), verdicts=(verdicts,), only_verdicts=True)
    survey([*sources, added], project.settings.classes)

    def quoted(one: Path) -> str:
        portable = one.relative_to(project.folder) if one.is_relative_to(project.folder) else one
        return json.dumps(portable.as_posix(), ensure_ascii=False)

    table = f'[[source]]\nkind = "field"\npath = {quoted(added.path)}\n'
    table += f"verdicts = [{quoted(verdicts)}]\nonly_verdicts = true\n\n"
    text = read_text(path)
    if not (first := re.search(r"^[ \t]*\[\[\s*source\s*\]\]", text, re.MULTILINE)):
        raise KatydidError(f"{path}: has no [[source]] table to add this beside:\n{table}")
    write_text(path, text[: first.start()] + table + text[first.start() :])
    log.info("Added %s to %s.", verdicts, PROJECT_FILE)
