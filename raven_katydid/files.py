"""Finding the user's files, and writing ours so that nobody ever sees half of one."""

import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from raven_katydid.errors import KatydidError, UsageError

StrPath = str | os.PathLike[str]

_HIDDEN_FOLDER = re.compile(r"\.|(\$recycle\.bin|#recycle|@eaDir|system volume information|lost\+found)$", re.I)
"""With those that a system keeps on each drive, which hold deleted files or cannot be read."""


def absolute(path: StrPath) -> Path:
    """Links stay as the user named them, since a link's name and folder may carry its label."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def natural_order(path: StrPath) -> list[int | str]:
    """Sort key that puts rec2 before rec10, as file browsers do."""
    pieces = re.split(r"([0-9]+)", os.fspath(path).casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def find_files(folder: Path, suffixes: Collection[str], *, recursive: bool = True) -> list[Path]:
    """Files with one of the suffixes in any letter case, leaving out hidden files and folders."""

    def refuse(error: OSError) -> None:
        raise KatydidError(f"{error.filename}: cannot list this folder ({error.strerror}).")

    found: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if recursive and not _HIDDEN_FOLDER.match(name))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        found += (path for path in paths if path.suffix.lower() in suffixes)
    return sorted(found, key=natural_order)


def read_text(path: Path) -> str:
    """A text file as editors and spreadsheets save it, with every line ending in a line feed."""
    encodings = ["utf_8", "utf_16", "cp1252"]
    best = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=1.0).best()
    if best is None:
        raise KatydidError(f"{path}: this is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(best).replace("\r\n", "\n").replace("\r", "\n")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def file_stamp(path: Path) -> str:
    """Changes whenever the file does, without reading it."""
    try:
        status = path.stat()
    except OSError:  # whoever opens it will say why
        return ""
    return f"{status.st_size}-{status.st_mtime_ns}"


def _beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """A hidden path to write to, which takes the place of `path` if the block ends well."""
    partial = _beside(path)
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """A hidden folder to fill, which becomes `path` if the block ends well. `path` must be free by then."""
    partial = _beside(path)
    partial.mkdir()
    try:
        yield partial
        if path.is_dir():
            path.rmdir()
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def remove_partial_files(folder: Path) -> None:
    """Those that a killed run left under `folder`."""
    for path in folder.rglob(".partial-" + "[0-9a-f]" * 12 + ".*"):
        if path.is_file():
            path.unlink(missing_ok=True)


def is_free(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def write_new(path: Path, content: bytes, *, overwrite: bool) -> None:
    """Write without losing anything: a different file at `path` stays unless `overwrite` is set."""
    if path.exists() and not overwrite and (path.is_dir() or path.read_bytes() != content):
        raise KatydidError(f"{path}: already exists, and is kept. Choose another --out, or add --overwrite.")
    write_bytes(path, content)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_file(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, encode(text))


def encode(text: str) -> bytes:
    # A file name that is not valid Unicode goes back out as the bytes it came from.
    return text.encode("utf-8", "surrogateescape")


Paths = StrPath | Iterable[StrPath]


def as_paths(paths: Paths | None) -> list[Path]:
    """One path or several, made absolute."""
    if paths is None:
        return []
    return [absolute(paths)] if isinstance(paths, str | os.PathLike) else [absolute(path) for path in paths]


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
