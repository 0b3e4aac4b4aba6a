"""Errors meant for users: each names the place, the cause and, where there is one, the way out."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from model_bundle.description import BundleError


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
    """Windows lets nobody replace a file that another program has open."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path}: is open in another program, such as Excel, or is protected. Close it and run again.")


def require_choice(value: str, choices: Collection[str], noun: str) -> str:
    if value not in choices:
        raise UsageError(f"There is no {noun} {value!r}. Choose from: {', '.join(choices)}.")
    return value
