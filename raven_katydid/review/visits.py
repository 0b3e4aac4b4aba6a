"""Where and when detections were made. A visit is one site on one night."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raven_katydid.annotations.frame import take
from raven_katydid.audio.clock import Clock
from raven_katydid.audio.site import site_of
from raven_katydid.ecology.activity import night_of
from raven_katydid.files import common_folder, natural_order
from raven_katydid.results.frames import frames_of
from raven_katydid.results.reading import Results

Rows = NDArray[np.intp]
_MOST_NIGHTS = 1 << 32


@dataclass(frozen=True)
class Visits:
    """Of recordings, which the methods take by their rows."""

    sites: list[str]
    site: Rows
    """For each recording, its place in `sites`."""
    start: NDArray[np.datetime64]
    """In the sites' zone if that is known, and otherwise by the recorder's clock."""

    @classmethod
    def of_results(cls, results: Results, zone: tzinfo | None) -> "Visits":
        recordings = frames_of(results.recording_columns, take(results.detection_columns, slice(0)))[0]
        return cls._of(recordings.site.tolist(), recordings.start, recordings.utc_offset_s, zone)

    @classmethod
    def of_files(cls, files: Sequence[str], zone: tzinfo | None) -> "Visits":
        """From their paths alone."""
        paths = [Path(file).absolute() for file in files]
        root, starts = common_folder(paths), [Clock().start(path, None) for path in paths]
        clocks = pd.Series([start and start.replace(tzinfo=None) for start in starts], dtype="datetime64[ms]")
        offsets = pd.Series([start and start.utcoffset() for start in starts], dtype="timedelta64[ms]")
        return cls._of([site_of(path, root, None) for path in paths], clocks, offsets.dt.total_seconds(), zone)

    @classmethod
    def _of(cls, sites: Sequence[str], clocks: pd.Series, offsets_s: pd.Series, zone: tzinfo | None) -> "Visits":
        if zone:
            in_utc = (clocks - pd.to_timedelta(offsets_s, "s")).dt.tz_localize(UTC)
            clocks = in_utc.dt.tz_convert(zone).dt.tz_localize(None).fillna(clocks)
        names = sorted(set(sites), key=natural_order)
        return cls(names, pd.Index(names).get_indexer(pd.Index(sites)), clocks.to_numpy("datetime64[ms]"))

    def times(self, rows: Rows, begin_s: NDArray[np.float64]) -> NDArray[np.datetime64]:
        return self.start[rows] + (begin_s * 1000).round().astype("timedelta64[ms]")

    def nights(self, rows: Rows, begin_s: NDArray[np.float64]) -> NDArray[np.datetime64]:
        return night_of(self.times(rows, begin_s))

    def numbers(self, rows: Rows, begin_s: NDArray[np.float64]) -> NDArray[np.int64]:
        """One for each visit, rising with site and then night. A recording without a date is a visit of its own."""
        nights = self.nights(rows, begin_s)
        within = np.where(np.isnat(nights), _MOST_NIGHTS // 4 + rows, nights.astype(np.int64))
        return self.site[rows].astype(np.int64) * _MOST_NIGHTS + within
