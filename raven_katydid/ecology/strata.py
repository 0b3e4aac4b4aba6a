"""Drawing from an archive so that every recorder and time of day is heard equally often."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

import numpy as np

from raven_katydid.audio.clock import name_prefix
from raven_katydid.audio.metadata import Metadata
from raven_katydid.audio.site import site_of, top_folder
from raven_katydid.files import digest, encode, natural_order


@dataclass(frozen=True)
class Stretch:
    """A recording, or the part of it that lies within one hour of the clock."""

    name: Path
    """Within the archive."""
    recorder: str
    begin_s: float
    end_s: float
    time: datetime | None = None


_OF_TIME: dict[str, Callable[[datetime], int | str]] = {
    "hour": lambda time: time.hour,
    "date": lambda time: f"{time:%Y-%m-%d}",
    "month": lambda time: f"{time:%Y-%m}",
}
FACTORS = ("recorder", *_OF_TIME)

Stratum = tuple[int | str, ...]


def recorder_of(path: Path, root: Path | None, metadata: Metadata) -> str:
    """Its site, with the device's serial number or else what its name has before the date."""
    device = metadata.serial or name_prefix(path.stem)
    if device and not (metadata.site or top_folder(path, root, metadata.start)):  # the archive is all one site
        return device
    return " ".join(dict.fromkeys(filter(None, [site_of(path, root, metadata.site, metadata.start), device])))


def by_clock_hour(whole: Stretch, start: datetime, zone: tzinfo | None) -> Iterator[Stretch]:
    begin_s = 0.0
    while begin_s < whole.end_s:
        elapsed = timedelta(seconds=begin_s)
        # Through UTC, so that a recording may run across a change of the clocks.
        time = (start.astimezone(UTC) + elapsed).astimezone(zone or start.tzinfo) if start.tzinfo else start + elapsed
        end_s = min(whole.end_s, begin_s + 3600 - (60 * time.minute + time.second + time.microsecond / 1e6))
        yield Stretch(whole.name, whole.recorder, begin_s, end_s, time)
        begin_s = end_s


def stratify(stretches: Sequence[Stretch], factors: Sequence[str]) -> dict[Stratum, list[Stretch]]:
    """Every combination of the factors' levels, empty or not. All 24 hours count, and all days from first to last."""
    members = defaultdict(list)
    for one in stretches:
        key = tuple(one.recorder if name == "recorder" else _OF_TIME[name](one.time) for name in factors)  # type: ignore[arg-type]
        members[key].append(one)
    return {key: members[key] for key in itertools.product(*(_levels(stretches, name) for name in factors))}


def _levels(stretches: Sequence[Stretch], factor: str) -> Sequence[int | str]:
    if factor == "recorder":
        return sorted({one.recorder for one in stretches}, key=natural_order)
    if factor == "hour":
        return range(24)
    days = [one.time.toordinal() for one in stretches if one.time]
    return sorted({_OF_TIME[factor](datetime.fromordinal(day)) for day in range(min(days), max(days) + 1)})


def draw(
    members: Sequence[Stretch], *, clip_s: float, most_s: float, seed: int
) -> Iterator[tuple[Stretch, list[float]]]:
    """The stretches in random order, each with the starts of its clips. No other stratum affects the order."""

    def lot(one: Stretch) -> int:
        return int(digest(encode(f"{seed} {one.name.as_posix()} {one.begin_s}")), 16)

    for one in sorted(members, key=lot):
        available = int((one.end_s - one.begin_s) / clip_s + 1e-6)
        taken = min(available, max(1, int(most_s / clip_s + 1e-6)))
        first = np.random.default_rng(lot(one)).integers(available - taken + 1)
        yield one, (one.begin_s + clip_s * np.arange(first, first + taken)).tolist()
