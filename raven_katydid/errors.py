"""Errors meant for users: each names the place, the cause and, where there is one, the way out."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from model_bundle.description import BundleError

_LONGEST_WINDOWS_FOLDER = 247


class KatydidError(Exception):
    """The root of every error that this package raises on purpose."""

    @classmethod
    @contextmanager
    def from_bundle_errors(cls) -> Iterator[None]:
        try:
            yield
        except BundleError as error:
            raise cls(str(error)) from error


class UsageError(KatydidError):
    """The call itself is wrong, whatever the input files hold."""


class AudioError(KatydidError):
    """A recording cannot be read."""


class DecodingError(KatydidError):
    """Holds only the cause. `Recording` names the file."""

    @classmethod
    @contextmanager
    def instead_of(cls, kind: type[Exception]) -> Iterator[None]:
        try:
            yield
        except kind as error:
            cause = getattr(error, "error_string", None) or getattr(error, "strerror", None) or str(error)
            raise cls(cause.rstrip(".").lower()) from error


class TableError(KatydidError):
    """A table cannot be read or matched with its audio."""


class NotATableError(TableError):
    """A text file holds something other than selections."""


class WriteError(KatydidError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: cannot be written ({cause}).")
        self.path, self.cause = path, cause


class InUseError(KatydidError):
    """Windows lets nobody replace a file that another program has open, nor move its folder."""

    def __init__(self, path: Path) -> None:
        state = "has a file that is open in another program" if path.is_dir() else "is open in another program"
        super().__init__(f"{path}: {state}, such as Excel, or is protected. Close it and run again.")


def cause_of(error: OSError) -> str:
    """The system's own words, except that Windows says of too long a path that it does not exist."""
    names = [os.fsdecode(name) for name in (error.filename, error.filename2) if isinstance(name, str | os.PathLike)]
    is_long = any(len(name) > _LONGEST_WINDOWS_FOLDER for name in names)
    if sys.platform == "win32" and isinstance(error, FileNotFoundError) and is_long:
        return "not found, or the path is too long: shorten it, or turn on long paths in this computer's settings"
    return error.strerror or str(error)


def require_choice(value: str, choices: Collection[str], noun: str) -> str:
    if value not in choices:
        raise UsageError(f"There is no {noun} {value!r}. Choose from: {', '.join(choices)}.")
    return value
