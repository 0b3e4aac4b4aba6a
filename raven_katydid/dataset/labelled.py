"""A recording with what is known of it, and the class that each label stands for."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from raven_katydid.annotations.archive import Archive
from raven_katydid.annotations.clip_labels import ClipLabel
from raven_katydid.annotations.frame import (
    Columns,
    concatenate,
)
from raven_katydid.errors import KatydidError
from raven_katydid.project.settings import BACKGROUND, PRESENT, ClassSettings, SourceKind

IGNORED = ""
"""The class of a selection whose time is neither positive nor negative."""
REVIEWED = "reviewed"
"""A column that selections may have: whether the row is a verdict."""
NO_CALLS = frozenset({BACKGROUND, "absent"})
_DENIAL = re.compile(r"0|false|none|negatives?|noise|silence|empty|absence|no[nt]?([ _-].*|birds?|calls?)?", re.I)
"""Labels that a presence detector takes for absence."""


@dataclass(frozen=True)
class LabelledRecording:
    path: Path
    kind: SourceKind
    group: str
    """Recordings of one group stay on one side of the split."""
    selections: Columns
    """`label` holds each one's class, `BACKGROUND` or `IGNORED`. Times and bands are the true ones."""
    fully_annotated: bool
    folder_classes: tuple[str, ...] = ()
    """Set when all that we know is that these classes call somewhere in the recording."""
    time_expansion: int | None = None

    def mixed_down(self) -> "LabelledRecording":
        return replace(self, selections=self.selections | {"channel": np.ones_like(self.selections["channel"])})


@dataclass
class Survey:
    recordings: list[LabelledRecording] = field(default_factory=list)
    archives: list[Archive] = field(default_factory=list)
    labels: set[str] = field(default_factory=set)
    """As the user wrote them, before any renaming."""
    clip_labels: dict[ClipLabel, bool] = field(default_factory=dict)
    """Whether each row's recording is among these."""
    notices: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[str]:
        return [message for archive in self.archives for message in archive.failures.values()]

    @property
    def selections(self) -> Columns:
        return concatenate([recording.selections for recording in self.recordings])

    @property
    def class_names(self) -> list[str]:
        names = {*self.selections["label"], *(name for one in self.recordings for name in one.folder_classes)}
        return sorted(name for name in names if name and name != BACKGROUND)


def class_of(label: str, classes: ClassSettings) -> str:
    label = unicodedata.normalize("NFC", label)
    name = classes.rename.get(label, label)
    if not name or label in classes.ignore or name in classes.ignore or is_doubtful(label, classes):
        return IGNORED
    if name.casefold() in NO_CALLS:
        return BACKGROUND
    if classes.merge_into:
        is_target = name in (*classes.keep, PRESENT, classes.merge_into)
        return classes.merge_into if is_target or not (classes.keep or _DENIAL.fullmatch(name)) else BACKGROUND
    return name if not classes.keep or name in classes.keep else classes.reject


def is_doubtful(label: str, classes: ClassSettings) -> bool:
    """As a class of its own, "bat?" would teach the network that these bats are no bats."""
    return "?" in (label[:1], label.rstrip(")")[-1:]) and label not in classes.rename and label not in classes.keep


def group_of(path: Path, root: Path, pattern: str) -> str:
    match = re.search(pattern, path.relative_to(root).as_posix())
    if match is None:
        raise KatydidError(f"{path}: its path does not match keep_together ({pattern}) in project.toml.")
    return "/".join(part or "" for part in match.groups()) or match[0]
