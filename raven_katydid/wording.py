"""The wording of counts, lists and suggestions in messages."""

import difflib
from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def listing(title: str, items: Sequence[object], *, most: int = 10) -> str:
    rest = f"\n  and {len(items) - most:,} more" if len(items) > most else ""
    return f"{title} ({len(items):,}):" + "".join(f"\n  {item}" for item in items[:most]) + rest


def did_you_mean(word: str, choices: list[str]) -> str:
    if nearest := difflib.get_close_matches(word.lower(), [choice.lower() for choice in choices], n=1):
        return f'Did you mean "{next(choice for choice in choices if choice.lower() == nearest[0])}"?'
    return f"Choose from: {', '.join(choices)}."
