"""Finding and reading the user's files."""

import hashlib
import logging
import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from raven_katydid.errors import KatydidError, UsageError, cause_of

log = logging.getLogger(__name__)

StrPath = str | os.PathLike[str]

_NUMBER = re.compile(r"0*([0-9]+)")
_HIDDEN_FOLDER = re.compile(r"\.|(\$recycle\.bin|#recycle|@eaDir|system volume information|lost\+found)$", re.I)
"""With those that a system keeps on each drive, which hold deleted files or cannot be read."""


def absolute(path: StrPath) -> Path:
    """Links stay as the user named them, since a link's name and folder may carry its label."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def natural_order(path: StrPath) -> str:
    """Sort key that puts rec2 before rec10, as file browsers do."""
    pieces = _NUMBER.split(os.fspath(path).casefold())
    pieces[1::2] = [f"\0{chr(len(number))}{number}" for number in pieces[1::2]]
    return "".join(pieces)


def find_files(
    folder: Path, suffixes: Collection[str], *, recursive: bool = True, unlisted: dict[Path, str] | None = None
) -> list[Path]:
    return list(map(Path, find_file_names(folder, suffixes, recursive=recursive, unlisted=unlisted)))


def find_file_names(
    folder: Path, suffixes: Collection[str], *, recursive: bool = True, unlisted: dict[Path, str] | None = None
) -> list[str]:
    """Files with one of the suffixes in any letter case, leaving out hidden files and folders.

    They are text, since a large archive would take five times the memory as `Path`s.
    A folder inside that cannot be listed is passed over. Its message goes into `unlisted` or, without that, the log.
    """

    def pass_over(error: OSError) -> None:
        message = f"{error.filename}: cannot list this folder ({cause_of(error)})."
        if Path(error.filename) == folder:
            raise KatydidError(message)
        if unlisted is None:
            log.warning("%s", message)
        else:
            unlisted[Path(error.filename)] = message

    found: list[str] = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=pass_over, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if recursive and not _HIDDEN_FOLDER.match(name))
        here = parent.removesuffix(os.sep) + os.sep
        found += (
            here + name for name in sorted(names) if name[0] != "." and name[name.rfind(".") :].lower() in suffixes
        )
    return sorted(found, key=natural_order)


def read_bytes(path: Path, *, most_mb: int) -> bytes:
    if (size := path.stat().st_size) > most_mb << 20:
        raise KatydidError(f"{path}: is {size >> 20:,} MB, and the limit for such a file is {most_mb} MB.")
    return path.read_bytes()


def read_text(path: Path, *, most_mb: int = 16) -> str:
    """A text file as editors and spreadsheets save it, with every line ending in a line feed."""
    from bs4 import UnicodeDammit

    raw = read_bytes(path, most_mb=most_mb)
    text = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def file_digest(path: StrPath) -> str:
    whole = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        while block := file.read(1 << 16):
            whole.update(block)
    return whole.hexdigest()[:16]


def file_stamp(path: StrPath) -> str:
    """Changes whenever the file does, without reading it."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:  # whoever opens it will say why
        return ""
    return f"{status.st_size}-{status.st_mtime_ns}"


def encode(text: str) -> bytes:
    # A file name that is not valid Unicode goes back out as the bytes it came from.
    return text.encode("utf-8", "surrogateescape")


Paths = StrPath | Iterable[StrPath]


def as_paths(paths: Paths | None) -> list[Path]:
    """One path or several, made absolute."""
    if paths is None:
        return []
    return [absolute(paths)] if isinstance(paths, str | os.PathLike) else [absolute(path) for path in paths]


def as_names(names: str | Sequence[str] | None) -> tuple[str, ...]:
    return () if names is None else (names,) if isinstance(names, str) else tuple(names)


def require_existing(paths: Iterable[Path]) -> None:
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path}: does not exist.")


def common_folder(paths: Sequence[Path]) -> Path | None:
    """The deepest folder that is, or holds, each path. Paths on different Windows drives have none."""
    folders = {path if path.is_dir() else path.parent for path in paths}
    return Path(os.path.commonpath(folders)) if len({folder.anchor for folder in folders}) == 1 else None


def relative_name(path: Path, root: Path | None) -> Path:
    return path.relative_to(root) if root else Path(re.sub(r"\W", "", path.anchor), *path.parts[1:])
