"""Calling for each hour that was recorded, so that gaps and duty cycles do not read as silence.

A night runs from noon to noon and is named by the date on which it begins. Calling time is the time that
a class's detections cover on any channel. A detection is counted in the hour in which it begins.
"""

import json
from collections.abc import Sequence
from datetime import tzinfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raven_katydid.spans import Spans, expand_ranges, overlap_s

PLACE = ["site", "night", "hour"]
_STEP_S = 900
"""Every zone's hours begin on a quarter of an hour of UTC."""


def hourly_activity(
    recordings: pd.DataFrame, detections: pd.DataFrame, classes: Sequence[str], zone: tzinfo
) -> pd.DataFrame:
    """A row for each class in each site, night and hour in which it could have been detected.

    `recordings` has `file`, `site`, `start_s` (since 1970, UTC), `analysed_s` and `classes_not_analysed`.
    """
    starts_s, sites = recordings.start_s.to_numpy(float), recordings.site.to_numpy()
    effort = _by_hour(Spans(starts_s, starts_s + recordings.analysed_s.to_numpy(float)), sites, zone)
    effort["unheard"] = recordings.classes_not_analysed.to_numpy()[effort.pop("row")]
    effort = effort.groupby([*PLACE, "unheard"]).seconds.sum().reset_index()
    unheard = {text: set(json.loads(text or "[]")) for text in effort.unheard.unique()}

    detections = detections[detections.file.isin(recordings.file)]
    recording = pd.Index(recordings.file).get_indexer(pd.Index(detections.file))
    # With recordings far apart on one clock, a single merge joins channels and never joins recordings.
    spacing_s = recordings.analysed_s.max() + 1
    apart = Spans(*(detections[edge].to_numpy() + spacing_s * recording for edge in ("begin_s", "end_s")))

    def on_calendar(spans: Spans) -> pd.DataFrame:
        row = (spans.begin_s // spacing_s).astype(int)
        shift_s = starts_s[row] - spacing_s * row
        return _by_hour(Spans(spans.begin_s + shift_s, spans.end_s + shift_s), sites[row], zone)

    parts = []
    for name in classes:
        found = apart[(detections.label == name).to_numpy()]
        heard = effort[[name not in unheard[text] for text in effort.unheard]]
        part = heard.groupby(PLACE).seconds.sum().to_frame("recorded_s")
        part["calling_s"] = on_calendar(found.merged()).groupby(PLACE).seconds.sum()
        part["detections"] = on_calendar(found).drop_duplicates("row").groupby(PLACE).size()
        parts.append(part.fillna(0).astype({"detections": int}).reset_index().assign(**{"class": name}))
    return with_rates(pd.concat(parts, ignore_index=True)[["class", *PLACE, "recorded_s", "calling_s", "detections"]])


def with_rates(totals: pd.DataFrame) -> pd.DataFrame:
    hours = totals.recorded_s / 3600
    return totals.assign(calling_s_per_hour=totals.calling_s / hours, detections_per_hour=totals.detections / hours)


def pooled(activity: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    return with_rates(activity.groupby(by)[["recorded_s", "calling_s", "detections"]].sum())


def _by_hour(spans: Spans, sites: NDArray[np.object_], zone: tzinfo) -> pd.DataFrame:
    """The spans in pieces, each within one local hour, and the row that it came from."""
    first = np.floor(spans.begin_s / _STEP_S + 1e-9)
    steps, rows = expand_ranges(first, np.maximum(first + 1, np.ceil(spans.end_s / _STEP_S - 1e-9)))
    local = pd.to_datetime(steps * _STEP_S, unit="s", utc=True).tz_convert(zone).tz_localize(None)
    seconds = overlap_s(spans[rows], Spans.of(np.column_stack([steps, steps + 1]) * _STEP_S))
    night = (local - pd.Timedelta(hours=12)).normalize()
    return pd.DataFrame(
        {
            "row": rows,
            "site": pd.Series(sites[rows], dtype="str"),
            "night": night,
            "hour": local.hour,
            "seconds": seconds,
        }
    )


def occupancy(
    activity: pd.DataFrame, sites: Sequence[str], *, min_detections: int, min_calling_s: float
) -> pd.DataFrame:
    """A row for each class and site and a column for each night: 1, 0, or missing where nothing was recorded."""
    nightly = pooled(activity, ["class", "site", "night"])
    present = ((nightly.detections >= min_detections) & (nightly.calling_s >= min_calling_s)).astype("Int64")
    rows = pd.MultiIndex.from_product([activity["class"].unique(), sorted(sites)], names=["class", "site"])
    nights = pd.date_range(activity.night.min(), activity.night.max())
    table = present.unstack("night").reindex(index=rows, columns=nights).astype("Int64")
    return table.set_axis(nights.strftime("%Y-%m-%d"), axis=1).reset_index()
