"""Writing so that nobody ever sees half of a file, and clearing away what a killed run left."""

import errno
import os
import platform
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from raven_katydid.errors import InUseError, KatydidError, WriteError, cause_of
from raven_katydid.files import digest, encode

_MACHINE = digest(encode(platform.node()))[:4]
_PARTIAL = re.compile(r"\.partial-[0-9a-f]{12}(?:-(?P<machine>[0-9a-f]{4})-(?P<process>\d+))?(\.[^.]*)?")
_LONGEST_WRITE_S = 86_400
_WAITS_S = (0.01, 0.05, 0.2, 0.7) if os.name == "nt" else ()


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """A hidden path to write to, which takes the place of `path` if the block ends well."""
    with _beside(path) as partial:
        yield partial
        move(partial, path)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """A hidden folder to fill, which becomes `path` if the block ends well. `path` must be free by then."""
    remove_leftovers(path.parent)
    with _beside(path) as partial:
        partial.mkdir()
        yield partial
        if path.is_dir():
            path.rmdir()
        move(partial, path)


def move(source: Path, target: Path) -> Path:
    """Waits a moment if either is in use, as virus scanners and OneDrive open each new file on Windows."""
    for wait_s in _WAITS_S:
        with suppress(PermissionError):
            return source.replace(target)
        time.sleep(wait_s)
    try:
        return source.replace(target)
    except PermissionError as error:
        raise InUseError(target if _PARTIAL.fullmatch(source.name) else source) from error


@contextmanager
def _beside(path: Path) -> Iterator[Path]:
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:12]}-{_MACHINE}-{os.getpid()}{path.suffix}")
    try:
        with naming_on_failure(path, partial):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
    except BaseException:
        _remove(partial)
        raise


@contextmanager
def naming_on_failure(path: Path, partial: Path | None = None) -> Iterator[None]:
    """The system's own error names no file when a disk is full, and otherwise one that the user never sees."""
    try:
        yield
    except OSError as error:
        is_elsewhere = error.filename and not os.fsdecode(error.filename).startswith(str(partial or path))
        if is_elsewhere and error.errno != errno.ENOSPC:
            raise
        raise WriteError(path, cause_of(error)) from error
    except WriteError as error:
        if partial and error.path.is_relative_to(partial):
            raise WriteError(path / error.path.relative_to(partial), error.cause) from error
        raise


def remove_leftovers(folder: Path, *, recursive: bool = False) -> None:
    """Partial files and folders whose writer is dead."""
    for parent, folders, names in os.walk(folder):
        for name in (*folders, *names):
            if (found := _PARTIAL.fullmatch(name)) and _is_abandoned(path := Path(parent, name), found):
                _remove(path)
        if not recursive:
            break


def _is_abandoned(path: Path, name: re.Match[str]) -> bool:
    import psutil

    try:
        if name["machine"] == _MACHINE:
            return bool(psutil.Process(int(name["process"])).status() == psutil.STATUS_ZOMBIE)
        return not name["machine"] or time.time() - path.stat().st_mtime > _LONGEST_WRITE_S
    except (psutil.Error, OSError) as error:
        return isinstance(error, psutil.NoSuchProcess)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def is_free(folder: Path) -> bool:
    """Whether it is missing or empty, once any leftovers in it are gone."""
    remove_leftovers(folder)
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def write_new(path: Path, content: bytes, *, overwrite: bool) -> None:
    """Write without losing anything: a different file at `path` stays unless `overwrite` is set."""
    if not overwrite and holds_other(path, content):
        raise KatydidError(f"{path}: already exists, and is kept. Choose another --out, or add --overwrite.")
    write_bytes(path, content)


def holds_other(path: Path, content: bytes) -> bool:
    return path.exists() and (path.is_dir() or path.read_bytes() != content)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_file(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, encode(text))
