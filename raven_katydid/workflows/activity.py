"""`activity`: which species calls when and where, from the results of `detect`."""

from dataclasses import dataclass
from datetime import UTC
from pathlib import Path

import pandas as pd

from raven_katydid.annotations.spreadsheet import frame_as_csv
from raven_katydid.annotations.verdicts import CONFIRMED
from raven_katydid.audio.clock import time_zone
from raven_katydid.ecology.activity import hourly_activity, nights_of, pooled, site_activity
from raven_katydid.ecology.effort import Effort
from raven_katydid.ecology.occupancy import occupancy
from raven_katydid.ecology.pulse_rates import pulse_rates
from raven_katydid.errors import KatydidError, UsageError
from raven_katydid.files import Paths, StrPath, absolute, as_paths, require_existing
from raven_katydid.reports.activity import activity_pictures, pulse_rate_pictures
from raven_katydid.reports.pages import claim, write_page
from raven_katydid.results.reading import read_results

REPORT_FILE, ACTIVITY_CSV, OCCUPANCY_CSV, SITES_CSV = "activity.html", "activity.csv", "occupancy.csv", "sites.csv"


@dataclass(frozen=True)
class Activity:
    hourly: pd.DataFrame
    """A row for each class, site, night and hour that was recorded."""
    totals: pd.DataFrame
    occupancy: pd.DataFrame
    report: Path
    sites: pd.DataFrame
    """A row for each class and site. Like `totals`, it includes recordings without a date."""


def activity(
    detections: StrPath,
    *,
    out: StrPath,
    timezone: str | None = None,
    location: tuple[float, float] | None = None,
    min_score: float = 0,
    min_detections: int = 1,
    min_calling_s: float = 0,
    verdicts: Paths = (),
    confirmed_only: bool = False,
) -> Activity:
    """Write activity.html, activity.csv, occupancy.csv and sites.csv from a folder that `detect` wrote.

    `timezone` is the sites' own, and `location` their latitude and longitude. A class is present at a site
    on a night if it has both `min_detections` and `min_calling_s`, counting scores from `min_score` up.
    The folder's own verdicts count, and so do those in `verdicts`: reviewed tables, or other results folders.
    """
    out, zone = absolute(out), time_zone(timezone) if timezone else None
    if location and not (zone and abs(location[0]) <= 90 and abs(location[1]) <= 180):
        raise UsageError("A location is a latitude and a longitude in degrees, and needs --timezone too.")
    claim(out / REPORT_FILE, ACTIVITY_CSV, OCCUPANCY_CSV, SITES_CSV)
    require_existing(as_paths(verdicts))
    results = read_results(detections).judged(as_paths(verdicts))
    if not results.classes or results.recordings.empty:
        raise KatydidError(f"{results.folder}: holds no {'recordings' if results.classes else 'detections'}.")
    effort, classes = Effort.of(results.recordings, zone), results.classes
    found, sites = results.detections, sorted(results.recordings.site.unique())
    found = found[~(found.score < min_score) | (found.verdict == CONFIRMED)]
    confirmed, dated = found[found.verdict == CONFIRMED], effort.counted.dropna(subset="start_s")

    hourly = hourly_activity(dated, found, classes, zone or UTC)
    shown = hourly_activity(dated, confirmed, classes, zone or UTC) if confirmed_only else hourly
    nights = nights_of(effort.recordings, zone or UTC)
    presence = occupancy(
        hourly, shown, classes, sites, nights, min_detections=min_detections, min_calling_s=min_calling_s
    )
    if not results.shows_absence:  # too few calls may only be too few listed
        presence = presence.replace(0, pd.NA)
    heard = site_activity(effort.counted, found, classes)
    everywhere = pd.MultiIndex.from_product([classes, sites], names=["class", "site"])
    by_site, totals = (
        pooled(heard, by).reindex(rows).fillna({"recorded_s": 0}).astype({"detections": "Int64"}).reset_index()
        for by, rows in [(["class", "site"], everywhere), (["class"], pd.Index(classes, name="class"))]
    )
    tables = {
        name: frame_as_csv(frame, na_rep="NA", float_format="%.3f", date_format="%Y-%m-%d")
        for name, frame in [(ACTIVITY_CSV, hourly), (OCCUPANCY_CSV, presence), (SITES_CSV, by_site)]
    }
    write_page(
        REPORT_FILE,
        out / REPORT_FILE,
        tables,
        name=results.folder.name,
        effort=effort,
        zone=timezone or "by the recorders' clocks",
        has_sky=location is not None,
        totals=totals.to_dict("records"),
        confirmed=confirmed.label.value_counts().to_dict(),
        confirmed_only=confirmed_only,
        by_site=by_site.pivot(index="class", columns="site", values=["detections_per_hour", "calling_s_per_hour"]),
        pulse_rates=pulse_rate_pictures(pulse_rates(found)),
        pictures=None if hourly.empty else activity_pictures(hourly, location, zone or UTC),
    )
    return Activity(hourly, totals, presence, out / REPORT_FILE, by_site)
