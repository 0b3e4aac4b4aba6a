"""What every command that listens to an archive is told: which audio, how to hear it, and where its results go."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from raven_katydid.audio.clock import Clock, clock_offset_of
from raven_katydid.audio.finding import recordings_in
from raven_katydid.detection.scanning import Listening
from raven_katydid.errors import UsageError
from raven_katydid.files import Paths, StrPath, absolute, as_paths
from raven_katydid.results.intake import Intake, take_in
from raven_katydid.results.journal import WHOLE_RUN, Journal


@dataclass(frozen=True)
class ArchiveJob:
    inputs: list[Path]
    paths: list[str]
    """The recordings under them."""
    out: Path
    clock: Clock
    options: dict[str, Any]
    """As `take_in` wants them."""
    shard: tuple[int, int] | None
    failures: list[str]
    """So far, the folders that could not be listed."""

    @classmethod
    def of(
        cls,
        audio: Paths,
        out: StrPath,
        channels: Sequence[int] | None = None,
        time_expansion: int | None = None,
        timezone: str | None = None,
        time_pattern: str | None = None,
        clock_offset: str | float | timedelta | None = None,
        shard: tuple[int, int] | None = None,
    ) -> "ArchiveJob":
        if shard and not 1 <= shard[0] <= shard[1]:
            raise UsageError(f"There is no shard {shard[0]}/{shard[1]}. Shards are counted from 1.")
        listening = Listening.of(channels, time_expansion)
        clock = Clock.of(timezone, time_pattern, clock_offset_of(clock_offset or 0))
        inputs, out = as_paths(audio), absolute(out)
        if out.exists() and not out.is_dir():
            raise UsageError(f"{out}: is a file. Give --out a folder.")
        options = {
            "timezone": timezone,
            "time_pattern": time_pattern,
            "clock_offset_s": None if clock_offset is None else clock.offset.total_seconds(),
            "given_expansion": time_expansion,
            "given_channels": listening.channels or (),
        }
        failures: list[str] = []
        return cls(inputs, recordings_in(inputs, failures), out, clock, options, shard, failures)

    @property
    def writer(self) -> str:
        return "shard-{}-of-{}".format(*self.shard) if self.shard else WHOLE_RUN

    def take_in(self, journal: Journal) -> Intake:
        return take_in(self.inputs, self.paths, journal, self.options)

    def share_of[Item](self, items: list[Item]) -> list[Item]:
        number, shards = self.shard or (1, 1)
        return items[number - 1 :: shards]
