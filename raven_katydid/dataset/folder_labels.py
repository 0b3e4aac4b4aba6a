"""What the names of folders say of the recordings in them, by BirdNET's conventions for training data."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from raven_katydid.annotations.clips import UNLABELLED, UNSURE_ENDING
from raven_katydid.project.settings import BACKGROUND

_NO_CALLS = ("noise", "silence", "other")
_BETWEEN_CLASSES = re.compile(r",(?![^(]*\))(?!\s*\d)")  # not the comma of (Linnaeus, 1758)


@dataclass(frozen=True)
class WholeLabels:
    """Of a recording as a whole."""

    present: tuple[str, ...]
    denied: tuple[str, ...] = ()


def labels_by_folder(paths: Sequence[Path], literal: Collection[str]) -> dict[Path, WholeLabels]:
    """By the folders at the level where the recordings' paths first differ. `literal` names stay as they are."""
    if not paths:
        return {}
    common = Path(os.path.commonpath([path.parent for path in paths]))
    names = {path: (*path.parent.relative_to(common).parts, common.name)[0].strip() for path in paths}
    said = {name: WholeLabels((name,)) if name in literal else _said_by(name) for name in set(names.values())}
    return {path: said[name] for path, name in names.items()}


def _said_by(folder: str) -> WholeLabels:
    if folder == UNLABELLED or folder.endswith(UNSURE_ENDING):
        return WholeLabels(("",))
    names = [name for part in _BETWEEN_CLASSES.split(folder) if (name := part.strip())]
    present = [BACKGROUND if name.casefold() in _NO_CALLS else name for name in names if name[0] != "-"]
    denied = [name[1:].strip() for name in names if name[0] == "-"]
    return WholeLabels(tuple(present)) if present else WholeLabels((), tuple(denied))
