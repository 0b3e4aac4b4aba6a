"""When a recording began."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import PurePath
from zoneinfo import ZoneInfo

from raven_katydid.errors import UsageError
from raven_katydid.wording import listing

log = logging.getLogger(__name__)

# Swift, Song Meter and AudioMoth all write the date and then the time. Swift and Frontier Labs may add the offset from
# UTC, and Frontier Labs a fraction of a second.
_USUAL_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d{6})[_$T-](\d{6}(?:(?<=T\d{6})\.\d{1,6})?)(?!\d)"
    r"(?:[(_]?(Z|[-+][01]\d[0134][05])(?![0-9A-Za-z]))?"
)
_SPACED_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)-(\d\d)-(\d\d)[ _T](\d\d)[-_.h]?(\d\d)[-_.m]?(\d\d)(?!\d)")
_SOUNDTRAP_NAME = re.compile(r"(?<![^_ -])\d{3,10}\.(\d{6})(\d{6})(?!\d)")
_OLD_AUDIOMOTH_NAME = re.compile(r"[56][0-9A-F]{7}")
_CODES = {"Y": r"\d{4}", "j": r"\d{3}", "f": r"\d{1,6}", "b": "[A-Za-z]{3}", "z": r"(?:Z|[-+]\d\d:?\d\d)", "%": "%"}
_CODES |= dict.fromkeys("ymdHMS", r"\d\d")

DOUBTFUL_START = "The start is a clock time that daylight saving skips or repeats, so it may be an hour off"

_UNITS_S = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = r"\d+(?:\.\d+)?"
_LARGEST_OFFSET = timedelta(days=36_525)


def clock_offset_of(given: str | float | timedelta) -> timedelta:
    """Seconds, or text such as +1h30m, -2d or -01:30."""
    with suppress(ValueError, OverflowError):
        offset = given if isinstance(given, timedelta) else timedelta(seconds=_seconds(str(given).replace(" ", "")))
        if abs(offset) <= _LARGEST_OFFSET:
            return offset
    raise UsageError(f'"{given}" is not a clock offset. Give the time to add, such as +1h30m, -2d or -00:05:30.')


def _seconds(text: str) -> float:
    sign = -1 if text.startswith("-") else 1
    if found := re.fullmatch(r"[-+]?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?", text):
        return sign * (3600 * int(found[1]) + 60 * int(found[2]) + float(found[3] or 0))
    if re.fullmatch(rf"[-+]?(?:{_AMOUNT}(?:d|h|min|m|s))+", text):
        return sign * sum(float(amount) * _UNITS_S[unit] for amount, unit in re.findall(rf"({_AMOUNT})([dhms])", text))
    return float(text)


def is_doubtful(time: datetime) -> bool:
    """Whether daylight saving skips or repeats this reading of the clock."""
    return time.replace(fold=0).utcoffset() != time.replace(fold=1).utcoffset()


def warn_of_doubtful_starts(files: Sequence[str]) -> None:
    if files:
        advice = "Most recorders never change their clocks. If yours did not, give their zone as an offset, like UTC-5."
        log.warning(f"{listing(DOUBTFUL_START, files)}\n{advice}")


def with_fixed_offset(time: datetime) -> datetime:
    """So that adding seconds stays right when the clocks change."""
    return time if (offset := time.utcoffset()) is None else time.replace(tzinfo=timezone(offset))


def time_zone(name: str) -> tzinfo:
    """A name such as America/Panama, or an offset such as UTC-5 or +05:30."""
    with suppress(ValueError, KeyError, OSError):
        if found := re.fullmatch(r"(?:UTC|GMT)?([-+])(\d\d?):?(\d\d)?", name.strip(), re.IGNORECASE):
            return timezone(int(f"{found[1]}1") * timedelta(hours=int(found[2]), minutes=int(found[3] or 0)))
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    raise UsageError(f'"{name}" is not a time zone. Give a name such as America/Panama, or an offset such as UTC-5.')


@dataclass(frozen=True)
class Clock:
    zone: tzinfo | None = None
    """That the recorder's clock was set to. Used only for times that do not state their own."""
    pattern: str | None = None
    """strptime codes that match part of the recording's path, with / between folders. It beats any metadata."""
    offset: timedelta = timedelta()
    """What must be added to the recorder's clock to make it right."""

    @classmethod
    def of(cls, zone: str | None, pattern: str | None, offset: timedelta = timedelta()) -> "Clock":
        return cls(time_zone(zone) if zone else None, pattern or None, offset)

    def __post_init__(self) -> None:
        codes = set(re.findall("%(.?)", self.pattern or ""))
        if self.pattern is not None and (
            codes - _CODES.keys() or not (codes & {"Y", "y"} and codes & {"d", "j"} and "H" in codes)
        ):
            raise UsageError(
                f'The time pattern "{self.pattern}" needs a year, day and hour, from %{" %".join(_CODES)}.'
            )

    def start(self, path: PurePath, from_metadata: datetime | None) -> datetime | None:
        start = self._from_pattern(path) or from_metadata or _from_name(path.stem)
        with suppress(OverflowError):
            return start and (start + self.offset).replace(tzinfo=start.tzinfo or self.zone)
        return None

    def _from_pattern(self, path: PurePath) -> datetime | None:
        if self.pattern is None:
            return None
        expression = re.sub("%(.)|(.)", lambda part: _CODES[part[1]] if part[1] else re.escape(part[2]), self.pattern)
        for text in reversed(re.findall(rf"(?<!\d){expression}", path.as_posix())):
            with suppress(ValueError, re.error):
                return datetime.strptime(text, self.pattern)
        return None


def name_prefix(stem: str) -> str:
    """What a recorder was told to put before the date."""
    if found := _SOUNDTRAP_NAME.search(stem):
        return stem[: found.start(1) - 1]
    found = _USUAL_NAME.search(stem) or _SPACED_NAME.search(stem)
    return re.sub(r"_+[01](\+1)?__$", "", stem[: found.start()]).strip(" _-$") if found else ""


def _from_name(stem: str) -> datetime | None:
    if _OLD_AUDIOMOTH_NAME.fullmatch(stem) and not stem.isdigit():
        return datetime.fromtimestamp(int(stem, 16), UTC)
    stem = _SOUNDTRAP_NAME.sub(r"20\1_\2", _SPACED_NAME.sub(r"\1\2\3_\4\5\6", stem))
    for date, time, offset in _USUAL_NAME.findall(stem):
        with suppress(ValueError):
            return datetime.fromisoformat(f"{date}T{time}{offset}")
    return None
