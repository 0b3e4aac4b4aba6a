"""What the journal says of one recording."""

import sys
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from raven_katydid.annotations.playback import Playback
from raven_katydid.audio.clock import Clock, is_doubtful, with_fixed_offset
from raven_katydid.audio.site import site_of

ANALYSED, PARTLY_ANALYSED, NOT_ANALYSED, FAILED = "analysed", "partly analysed", "not analysed", "failed"
HEARD = (ANALYSED, PARTLY_ANALYSED)
DEAD, SATURATED = UNUSABLE_FLAGS = "dead", "saturated"
TABLE_SUFFIX = ".selections.txt"

Stored = dict[str, list[Any]]
"""A recording's detections: `id` (of the box alone), the annotation frame's core but `file`, and any other columns."""


class Entry(msgspec.Struct, omit_defaults=True, gc=False):
    """All but its detections, which stay on disk. Make a changed one with `msgspec.structs.replace`."""

    id: str
    content: str = ""
    """Blank if it could not be read, or if format 1 did not say."""
    former_ids: tuple[str, ...] = ()

    # Where it was last seen.
    path: str = ""
    stamp: str = ""
    inode: int = 0
    root: str = ""
    """The archive's folder. Its site and its table's name go by its path from there."""
    copies: tuple[str, ...] = ()
    is_replaced: bool = False
    """Other audio now lies at its path. It does not count, unless it turns up again."""

    # What the user said of it.
    timezone: str = ""
    time_pattern: str = ""
    clock_offset_s: float = 0.0
    given_expansion: int | None = None
    given_channels: tuple[int, ...] = ()

    # What its header says.
    stated_start: str = ""
    stated_site: str = ""
    serial: str = ""
    temperature_c: float | None = None
    sample_rate: int | None = None
    time_expansion: int | None = None
    duration_s: float | None = None
    pauses: bytes = b""
    """Those of `playback`, packed, as a triggered file may have thousands."""

    # What follows from all those.
    site: str = ""
    start: str = ""
    has_doubtful_start: bool = False

    # What became of it.
    settings: str = ""
    outcome: str = FAILED
    message: str = ""
    """What was wrong, in words to follow its path."""
    flag: str = ""
    analysed_s: float | None = None
    not_analysed: tuple[str, ...] = ()
    checksum: str = ""
    """Of all its samples."""
    old_scores_name: str = ""
    """How stored scores of format 1 know it. Later ones go by its checksum."""
    count: int = 0
    """Of its detections."""
    other_columns: tuple[str, ...] = ()
    found_in: int = 0
    """The number of the journal's line that first held these detections."""

    # Its table, from the results folder. Without a digest the name is only reserved.
    table: str = ""
    table_digest: str = ""
    table_stamp: str = ""

    # Its line in the journal.
    number: int = 0
    journal: str = ""
    position: int = 0

    def __post_init__(self) -> None:
        # A large archive would otherwise hold each of these a hundred thousand times.
        self.root, self.site, self.settings = sys.intern(self.root), sys.intern(self.site), sys.intern(self.settings)
        self.outcome = sys.intern(self.outcome)

    @property
    def has_detections(self) -> bool:
        """Whether it was listened to, so that even none is a result."""
        return self.outcome in HEARD

    @property
    def playback(self) -> Playback:
        return Playback(self.time_expansion or 1, np.frombuffer(self.pauses, "<f8").reshape(-1, 2))

    def settle_site_and_start(self) -> None:
        path, stated = Path(self.path), datetime.fromisoformat(self.stated_start) if self.stated_start else None
        start = Clock.of(self.timezone, self.time_pattern, timedelta(seconds=self.clock_offset_s)).start(path, stated)
        self.site = site_of(path, Path(self.root) if self.root else None, self.stated_site, stated)
        self.start = with_fixed_offset(start).isoformat(timespec="milliseconds") if start else ""
        self.has_doubtful_start = bool(start and is_doubtful(start))
