"""Which recordings count as having listened, and when."""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

import numpy as np
import pandas as pd

from raven_katydid.audio.clock import is_doubtful, warn_of_doubtful_starts
from raven_katydid.errors import UsageError
from raven_katydid.results.entries import FAILED, NOT_ANALYSED, UNUSABLE_FLAGS
from raven_katydid.wording import listing

log = logging.getLogger(__name__)

_EARLIEST_S = datetime(1990, 1, 1, tzinfo=UTC).timestamp()


@dataclass(frozen=True)
class Effort:
    recordings: pd.DataFrame
    """All of them, each with whether it `counts`, and its `start_s` since 1970 if that is known."""
    left_out: dict[str, list[str]]
    """Files by the reason why they do not count."""
    undated: dict[str, list[str]]
    """Files that count only in the totals, by reason."""

    @classmethod
    def of(cls, recordings: pd.DataFrame, zone: tzinfo | None) -> "Effort":
        start_s = _starts_s(recordings, zone)
        unusable = [
            (recordings.outcome == NOT_ANALYSED, NOT_ANALYSED),
            ((recordings.outcome == FAILED) | ~(recordings.analysed_s > 0), "unreadable"),
            *((recordings.flag == flag, flag) for flag in UNUSABLE_FLAGS),
        ]
        reasons = pd.Series("", recordings.index).case_when(unusable)
        clocks = pd.Series("", recordings.index).case_when(
            [
                (reasons != "", ""),
                (start_s.isna(), "no start time (see detect's --time-pattern)"),
                (start_s < _EARLIEST_S, "a clock that was never set (see detect's --clock-offset)"),
            ]
        )
        left_out, undated = (
            {str(reason): rows.file.tolist() for reason, rows in recordings.groupby(by) if reason}
            for by in (reasons, clocks)
        )
        for title, groups in [("Not counted as effort", left_out), ("Counted by site, but in no night", undated)]:
            for reason, files in groups.items():
                log.warning(listing(f"{title}: {reason}", files, most=3))
        dated = recordings.assign(counts=reasons == "", start_s=start_s.where(start_s >= _EARLIEST_S))
        return cls(dated, left_out, undated)

    @property
    def counted(self) -> pd.DataFrame:
        return self.recordings[self.recordings.counts]


def _starts_s(recordings: pd.DataFrame, zone: tzinfo | None) -> "pd.Series[float]":
    offsets_s = recordings.utc_offset_s.to_numpy(float, copy=True)
    if zone is None and not np.isnan(offsets_s).all():
        raise UsageError(
            "Nights are local, and these recordings state their zone. Give the sites' own with --timezone."
        )
    rows = np.flatnonzero(np.isnan(offsets_s) & recordings.start.notna())
    local = [time.replace(tzinfo=zone or UTC) for time in recordings.start.to_numpy()[rows].tolist()]
    offsets_s[rows] = [time.utcoffset().total_seconds() for time in local]
    warn_of_doubtful_starts(
        [recordings.file.iloc[row] for row, time in zip(rows, local, strict=True) if is_doubtful(time)]
    )
    return (recordings.start - pd.Timestamp(0).as_unit("ms")).dt.total_seconds() - offsets_s
