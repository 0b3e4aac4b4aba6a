"""Errors meant for users: each names the place, the cause and, where there is one, the way out."""


class KatydidError(Exception):
    """The root of every error that this package raises on purpose."""


class UsageError(KatydidError):
    """The call itself is wrong, whatever the input files hold."""


class AudioError(KatydidError):
    """A recording cannot be read."""


class TableError(KatydidError):
    """A table cannot be read or matched with its audio."""


class NotATableError(TableError):
    """A text file holds something other than selections."""
