"""Where a recording was made."""

import re
from datetime import datetime
from pathlib import Path

from raven_katydid.audio.clock import Clock

_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"[0-3]\d"
_DATE = rf"{_YEAR}(?:[-_./ ]?{_MONTH}[-_./ ]?{_DAY}(?:[-_T ]\d{{4,6}})?|[-_.]?{_MONTH})|\d\d?[-_.]\d\d?[-_.]{_YEAR}"
_DATE_FOLDERS = re.compile(rf"/(?:{_DATE})(?=/)")


def site_of(path: Path, root: Path | None, stated: str | None, start: datetime | None = None) -> str:
    """What the recorder says, or else the top folder under `root` that is not a date, or else the nearest above it."""
    return stated or top_folder(path, root, start) or "".join(_named_folders(path.parent.parts[1:], path, start)[-1:])


def top_folder(path: Path, root: Path | None, start: datetime | None = None) -> str:
    return "".join(_named_folders(path.parent.parts[len(root.parts) if root else 0 :], path, start)[:1]).rstrip(":\\")


def _named_folders(folders: tuple[str, ...], path: Path, start: datetime | None) -> list[str]:
    def is_year(folder: str) -> bool:
        """A plot may be called 1905."""
        if not re.fullmatch(_YEAR, folder):
            return False
        made = Clock().start(path, start)
        return made is None or abs(made.year - int(folder)) <= 1

    undated = _DATE_FOLDERS.sub("", "/".join(["", *folders, ""])).split("/")
    return [folder for folder in undated if folder and not is_year(folder)]
