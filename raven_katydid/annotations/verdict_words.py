"""What a reviewer meant by the text in one Verdict cell."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from raven_katydid.project.settings import BACKGROUND

CONFIRMED, UNSURE, FALSE = "confirmed", "unsure", "false"
SEVERAL = "; "
"""Between the classes of one verdict, as we write them. A class's name may well hold a comma."""

_SPELLINGS = {
    CONFIRMED: "confirm, correct, right, true, true positive, tp, t, yes, y, yep, yeah, ok, okay, good, valid, accept, "
    "accepted, positive, present, 1, 1.0, ✓, ✔, ja, oui, si, sí, sim, wahr, vrai, verdadero",
    UNSURE: "unable to reject, not sure, uncertain, unclear, unknown, doubtful, don't know, dunno, idk, maybe, "
    "perhaps, possible, possibly, probable, probably, u",
    FALSE: "wrong, incorrect, false positive, fp, f, no, n, nope, nah, bad, invalid, reject, rejected, negative, "
    f"absent, noise, {BACKGROUND}, 0, 0.0, ✗, ✘, nein, non, não, falsch, faux, falso",
    "": "na, n/a, #n/a, nan",
}
_NEW = re.compile(r"new\s*:\s*(\S.*)", re.IGNORECASE)
_BETWEEN = re.compile(r"\s*(?:[,;+&/]|\band\b)\s*")


def _key(text: str) -> str:
    return re.sub(r"[\s_'\u2019-]+", "", unicodedata.normalize("NFC", text).casefold()).rstrip(".!")


_MEANINGS = {_key(word): meaning for meaning, words in _SPELLINGS.items() for word in words.split(", ")}
_OUR_WORDS = ("", CONFIRMED, UNSURE, FALSE)


class Opinion(NamedTuple):
    verdict: str
    """One of the three words, the right classes if the detection's own is not among them, or blank."""
    classes: tuple[str, ...] = ()
    """Those that call there."""

    @classmethod
    def naming(cls, classes: Iterable[str], label: str) -> "Opinion":
        names = tuple(sorted(set(classes) - {""}))
        return cls(CONFIRMED if label in names or not names else SEVERAL.join(names), names)

    def __str__(self) -> str:
        return SEVERAL.join(self.classes) if len(self.classes) > 1 else self.verdict


def is_verdict(name: str) -> bool:
    """Whether a class of this name would be read as a verdict."""
    return _key(name) in (*_OUR_WORDS, BACKGROUND)


def declared_in(typed: str) -> list[str]:
    return [found[1] for part in _BETWEEN.split(typed) if (found := _NEW.fullmatch(part))]


class Vocabulary:
    def __init__(self, classes: Iterable[str], renames: Mapping[str, str]) -> None:
        self._named = {name: renames.get(name, name) for name in (*classes, *renames, *renames.values()) if name}
        self._alike: dict[str, set[str]] = defaultdict(set)
        for name, now in self._named.items():
            self._alike[_key(name)].add(now)

    def opinion(self, typed: str, label: str) -> Opinion:
        """Raises `ValueError`, with advice, for what is neither a verdict nor a known class."""
        words, classes = set(), []
        for part in filter(None, self._parts(typed)):
            if name := self.class_called(found[1] if (found := _NEW.fullmatch(part)) else part):
                classes.append(name)
            else:
                words.add(self._meaning(part))
        if UNSURE in words or {CONFIRMED, FALSE} <= words:
            return Opinion(UNSURE)
        if classes or CONFIRMED in words:
            return Opinion.naming(classes + [label] * (CONFIRMED in words), label)
        return Opinion(FALSE if FALSE in words else "")

    def _parts(self, typed: str) -> list[str]:
        if self.class_called(typed) or _key(typed) in _MEANINGS:
            return [typed]
        if SEVERAL in typed:
            return [part for piece in typed.split(SEVERAL) for part in self._parts(piece)]
        return _BETWEEN.split(typed)

    def class_called(self, typed: str) -> str | None:
        if is_verdict(typed):
            return None
        alike = self._alike.get(_key(typed), set())
        return self._named.get(typed) or (min(alike) if len(alike) == 1 else None)

    def _meaning(self, typed: str) -> str:
        if "?" in typed:
            return UNSURE
        if (key := _key(typed)) in _OUR_WORDS or key in _MEANINGS:
            return _MEANINGS.get(key, key)
        choices = {_key(name): name for name in (CONFIRMED, UNSURE, FALSE, "yes", *self._named)}
        hint = "".join(f' Did you mean "{choices[near]}"?' for near in difflib.get_close_matches(key, choices, 1))
        name = typed[:60]
        raise ValueError(f'"{name}" is no verdict and no known class.{hint} If it is a new class, type "new: {name}".')
