"""`activity`: which species calls when and where, from the results of `detect`."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path

import pandas as pd

from raven_katydid.annotations.archive import listing
from raven_katydid.annotations.headers import DETECTIONS_CSV
from raven_katydid.annotations.spreadsheet import guard
from raven_katydid.audio.clock import time_zone
from raven_katydid.detection.archive_run import FAILED
from raven_katydid.detection.scanning import UNUSABLE_FLAGS
from raven_katydid.detection.summaries import RECORDINGS_CSV, Plan, read_summary
from raven_katydid.errors import KatydidError, UsageError
from raven_katydid.evaluation.activity import hourly_activity, occupancy, pooled
from raven_katydid.files import StrPath, absolute, atomic_file, require_existing
from raven_katydid.reports.activity import ClassPictures, Sky, effort_picture
from raven_katydid.reports.pages import claim, write_page

log = logging.getLogger(__name__)

REPORT_FILE, ACTIVITY_CSV, OCCUPANCY_CSV = "activity.html", "activity.csv", "occupancy.csv"
_EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)
_LONGEST_STUDY_DAYS = 20_000


@dataclass(frozen=True)
class Activity:
    hourly: pd.DataFrame
    """A row for each class, site, night and hour that was recorded."""
    totals: pd.DataFrame
    occupancy: pd.DataFrame
    report: Path


def activity(
    detections: StrPath,
    *,
    out: StrPath,
    timezone: str | None = None,
    location: tuple[float, float] | None = None,
    min_score: float = 0,
    min_detections: int = 1,
    min_calling_s: float = 0,
) -> Activity:
    """Write activity.html, activity.csv and occupancy.csv from a folder that `detect` wrote.

    `timezone` is the sites' own, and `location` their latitude and longitude. A class is present at a site
    on a night if it has both `min_detections` and `min_calling_s`, counting scores from `min_score` up.
    """
    folder, out = absolute(detections), absolute(out)
    require_existing([folder / RECORDINGS_CSV, folder / DETECTIONS_CSV])
    zone = time_zone(timezone) if timezone else None
    if location and not (zone and abs(location[0]) <= 90 and abs(location[1]) <= 180):
        raise UsageError("A location is a latitude and a longitude in degrees, and needs --timezone too.")
    claim(out / REPORT_FILE, ACTIVITY_CSV, OCCUPANCY_CSV)
    texts = ["file", "site", "start", "outcome", "flag", "classes_not_analysed"]
    everything = read_summary(folder / RECORDINGS_CSV, texts, ["analysed_s"]).drop_duplicates("file")
    recordings, left_out = _effort(everything, zone, folder / RECORDINGS_CSV)
    found = read_summary(folder / DETECTIONS_CSV, ["file", "label"], ["begin_s", "end_s", "score"])
    classes = set(found.label)
    with suppress(UsageError):  # the two CSVs are enough, though only the plan knows classes that were never found
        classes.update(Plan.load(folder).classes)
    if not classes:
        raise KatydidError(f"{folder / DETECTIONS_CSV}: holds no detections.")

    hourly = hourly_activity(recordings, found[~(found.score < min_score)], sorted(classes), zone or UTC)
    if hourly.empty:
        raise KatydidError(f"{folder}: no class could be analysed at these recordings' sample rates.")
    presence = occupancy(
        hourly, everything.site.unique().tolist(), min_detections=min_detections, min_calling_s=min_calling_s
    )
    totals = pooled(hourly, ["class"]).reset_index()
    nights = pd.date_range(hourly.night.min(), hourly.night.max())
    sky = Sky.over(nights, *location, zone) if location and zone else None
    pictures = ClassPictures(nights, sorted(hourly.site.unique()), sky)
    write_page(
        REPORT_FILE,
        out / REPORT_FILE,
        name=folder.name,
        recordings=len(recordings),
        hours=recordings.analysed_s.sum() / 3600,
        zone=timezone or "by the recorders' clocks",
        has_sky=sky is not None,
        effort=effort_picture(hourly, nights),
        left_out=left_out,
        totals=totals.to_dict("records"),
        pictures={name: pictures.of(rows) for name, rows in hourly.groupby("class") if rows.detections.any()},
    )
    for name, frame in [(ACTIVITY_CSV, hourly), (OCCUPANCY_CSV, presence)]:
        guarded = frame.assign(**{column: frame[column].astype("category").map(guard) for column in ("class", "site")})
        with atomic_file(out / name) as partial:
            guarded.to_csv(partial, index=False, na_rep="NA", float_format="%.3f", date_format="%Y-%m-%d")
    return Activity(hourly, totals, presence, out / REPORT_FILE)


def _effort(recordings: pd.DataFrame, zone: tzinfo | None, path: Path) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The recordings that count, each with its `start_s`, and the others by reason."""

    def start_s(text: str) -> float | None:
        try:
            start = datetime.fromisoformat(text) if text else None
        except ValueError:
            raise KatydidError(f'{path}: the start "{text}" is not like 2024-05-28T22:00:00-05:00.') from None
        if start and start.tzinfo and zone is None:
            raise UsageError(
                "Nights are local, and these recordings state their zone. Give the sites' own with --timezone."
            )
        return start.replace(tzinfo=start.tzinfo or zone or UTC).timestamp() if start else None

    recordings = recordings.assign(start_s=recordings.start.map(start_s).astype(float))
    reasons = pd.Series("", recordings.index).case_when(
        [
            ((recordings.outcome == FAILED) | ~(recordings.analysed_s > 0), "unreadable"),
            *((recordings.flag == flag, flag) for flag in UNUSABLE_FLAGS),
            (recordings.start_s.isna(), "no start time (see detect's --time-pattern)"),
            (recordings.start_s < _EARLIEST.timestamp(), "a clock that was never set"),
        ]
    )
    left_out = {str(reason): rows.file.tolist() for reason, rows in recordings.groupby(reasons) if reason}
    for reason, files in left_out.items():
        log.warning(listing(f"Not counted as effort: {reason}", files, most=3))
    counted = recordings[reasons == ""]
    if counted.empty or counted.start_s.max() - counted.start_s.min() > _LONGEST_STUDY_DAYS * 86_400:
        raise KatydidError(
            f"{path}: no usable recording has a start time, or they span over {_LONGEST_STUDY_DAYS:,} days."
        )
    return counted, left_out
