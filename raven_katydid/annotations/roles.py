"""What each column of any CSV of events is for, by the words in its header or as the user says."""

from collections.abc import Sequence

from raven_katydid.errors import UsageError

ROLES = ("recording", "begin", "end", "duration", "low", "high", "label", "score", "channel")

Named = tuple[tuple[str, str], ...]
"""Pairs of a role and a header, as the user gave them."""


def named_roles(columns: Sequence[str]) -> Named:
    """From texts of the form ROLE=NAME."""
    named = []
    for text in [columns] if isinstance(columns, str) else columns:
        role, _, name = (part.strip() for part in text.partition("="))
        if role.lower() not in ROLES or not name:
            raise UsageError(f'--column "{text}": give ROLE=NAME, where ROLE is one of {", ".join(ROLES)}.')
        named.append((role.lower(), name))
    return tuple(named)
