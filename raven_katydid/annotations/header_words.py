"""What the words of any header say of its column: its role and its unit."""

import re
from functools import lru_cache

from raven_katydid.annotations.headers import header_key


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_BEGIN, _END = _set("begin beginning beg start onset"), _set("end ending stop finish")
_LOW, _HIGH = _set("low lower lowest lo min minimum bottom"), _set("high higher highest hi max maximum top upper")
_DURATION, _TIME = _set("duration dur length len delta"), _set("time times t x timestamp")
_SECONDS, _MILLISECONDS = _set("s sec secs second seconds"), _set("ms msec millisecond milliseconds millis")
_MINUTES = _set("min mins minute minutes")
_HERTZ, _KILOHERTZ = _set("hz hertz"), _set("khz kilohertz")
_FREQUENCY = _set("f y freq frequency") | _HERTZ | _KILOHERTZ
_NOT_SECONDS = _FREQUENCY | _set(
    "date datetime clock utc local year month day hour hours hh sample samples frame frames index idx ind bin bins "
    "path name amp amplitude power db lat lon latitude longitude px pixel pixels"
)
_FILE, _RECORDING = _set("file path fname wav"), _set("recording rec audio soundscape")
_OF_A_FILE = _set("name id in input full base original source sound clip s relative rel")
_SCORE, _CHANNEL = _set("score confidence conf probability prob likelihood"), _set("channel chan ch")
_OF_AN_EVENT = _set("call event annotation detection selection segment signal song syllable pulse chirp box bbox roi")
_PLAIN = _TIME | _SECONDS | _MILLISECONDS | _MINUTES | {"in"}
_VOCABULARY = _BEGIN.union(
    *(_END, _LOW, _HIGH, _DURATION, _PLAIN, _NOT_SECONDS, _FILE, _RECORDING, _OF_A_FILE, _SCORE, _OF_AN_EVENT),
    ["channel", "offset"],
)
_LONGEST_HEADER, _MOST_OTHER_WORDS = 60, 2
_WARBLER_KHZ = ("bottomfreq", "topfreq")

UNITS = {"s": 1.0, "ms": 0.001, "hz": 1.0, "khz": 1000.0}


@lru_cache(maxsize=4096)
def words_of(header: str) -> frozenset[str]:
    """Of start_time, start.time, startTime and starttime alike."""
    if len(header) > _LONGEST_HEADER:
        return frozenset()
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub("k[Hh]z", " khz", header))
    pieces = re.findall(r"[^\W\d_]+|\d+", spaced.casefold())
    return frozenset(word for piece in pieces for word in _run_together(piece) or [piece])


@lru_cache(maxsize=4096)
def _run_together(letters: str) -> tuple[str, ...] | None:
    """The known words that spell `letters`, if any do."""
    if not letters:
        return ()
    for length in range(len(letters), 0, -1):
        if letters[:length] in _VOCABULARY and (rest := _run_together(letters[length:])) is not None:
            return letters[:length], *rest
    return None


def claim_of(header: str) -> tuple[str, int] | None:
    """The field that a header names, and its rank among others that name it, the best being lowest.

    An "offset" is a begin or an end, as the other headers decide.
    """
    words = words_of(header)
    if words & (_FILE | _RECORDING) and words <= _FILE | _RECORDING | _OF_A_FILE:
        return "name", 0 if words & _FILE else 1
    for field, edge in (("low", _LOW), ("high", _HIGH)):
        if words & edge and words <= edge | _FREQUENCY | _OF_AN_EVENT | {"in"} and words & _FREQUENCY:
            return field, len(words & _OF_AN_EVENT)
    if words & _CHANNEL and words <= _CHANNEL | {"id", "no", "number"}:
        return "channel", 0
    if words & _SCORE and not words & (_LOW | _HIGH | {"threshold", "quality"}):
        return "score", len(words - _SCORE)
    return None if words & _NOT_SECONDS or any(map(str.isdigit, words)) else _time_claim(words)


def _time_claim(words: frozenset[str]) -> tuple[str, int] | None:
    kinds = {"begin": _BEGIN, "end": _END, "offset": frozenset(["offset"]), "delta": _DURATION}
    fields = [field for field, kind in kinds.items() if words & kind]
    if not fields and words & _TIME and words <= _PLAIN | {"max"}:
        return ("end", 5) if "max" in words else ("begin", 5 if "min" in words else 9)
    fields = fields[:1] if fields[1:] == ["offset"] else fields  # as in start_offset
    if len(fields) != 1 or (fields == ["delta"] and words & (_FILE | _RECORDING | {"clip", "total"})):
        return None
    others = words - kinds[fields[0]] - _PLAIN
    if len(others) > _MOST_OTHER_WORDS:
        return None
    return fields[0], 3 * len(others) + (0 if words & _SECONDS else 1 if words & _PLAIN else 2)


def unit_of(header: str) -> float | None:
    """In seconds or hertz, if the header gives one."""
    words = words_of(header)
    if words & _KILOHERTZ or header_key(header) in _WARBLER_KHZ:
        return UNITS["khz"]
    if words & _MILLISECONDS:
        return UNITS["ms"]
    if words & _MINUTES and words & (_BEGIN | _END | _DURATION | {"offset"}):
        return 60.0
    return 1.0 if words & (_HERTZ | _SECONDS) else None
