"""Calling for each hour that was recorded, so that gaps and duty cycles do not read as silence.

A night runs from noon to noon and is named by the date on which it begins. Calling time is the time that
a class's detections cover on any channel. Each detection is a call. It is counted in the hour in which it begins,
and once however many channels heard it.
"""

from collections.abc import Callable, Sequence
from datetime import tzinfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raven_katydid.spans import Spans, expand_ranges, overlap_s

PLACE = ["site", "night", "hour"]
AMOUNTS = ["recorded_s", "calling_s", "detections"]
_STEP_S = 900
"""Every zone's hours begin on a quarter of an hour of UTC."""
_BETWEEN_MICROPHONES_S = 0.005
"""A short pulse may have left one microphone before it reaches the next."""

Pieces = Callable[[Spans, NDArray[np.intp]], pd.DataFrame]
"""From spans within recordings, and those recordings' rows, to pieces with their place, `seconds` and `span`."""


def hourly_activity(
    recordings: pd.DataFrame, detections: pd.DataFrame, classes: Sequence[str], zone: tzinfo
) -> pd.DataFrame:
    """A row for each class in each site, night and hour in which it could have been detected.

    The frames are those of `read_results`, and each recording also has its `start_s` (since 1970, UTC).
    """
    starts_s, sites = recordings.start_s.to_numpy(float), recordings.site.to_numpy()

    def by_hour(spans: Spans, rows: NDArray[np.intp]) -> pd.DataFrame:
        pieces = _by_hour(Spans(spans.begin_s + starts_s[rows], spans.end_s + starts_s[rows]), zone)
        return pieces.assign(site=pd.Series(sites[rows[pieces.span]], dtype="str"))

    return _tally(recordings, detections, classes, PLACE, by_hour)


def site_activity(recordings: pd.DataFrame, detections: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """A row for each class at each site where it could have been detected. No start times are needed."""
    sites = recordings.site.to_numpy()

    def whole(spans: Spans, rows: NDArray[np.intp]) -> pd.DataFrame:
        site = pd.Series(sites[rows], dtype="str")
        return pd.DataFrame({"span": np.arange(len(rows)), "site": site, "seconds": spans.duration_s})

    return _tally(recordings, detections, classes, ["site"], whole)


def _tally(
    recordings: pd.DataFrame, detections: pd.DataFrame, classes: Sequence[str], place: list[str], pieces: Pieces
) -> pd.DataFrame:
    lengths_s = recordings.analysed_s.to_numpy(float)
    effort = pieces(Spans(0 * lengths_s, lengths_s), np.arange(len(recordings)))
    kind, unheard = pd.factorize(recordings.classes_not_analysed.to_numpy())
    effort = effort.assign(kind=kind[effort.span]).groupby([*place, "kind"]).seconds.sum().reset_index()
    rows = pd.Index(recordings.id).get_indexer(pd.Index(detections.recording))
    names = pd.Index(list(classes), dtype="str")
    is_heard = np.array([[name not in some for some in unheard] for name in classes], bool).reshape(len(classes), -1)
    numbers = names.get_indexer(pd.Index(detections.label))
    own = np.flatnonzero((rows >= 0) & (numbers >= 0))
    spans = Spans.of_rows(detections)
    own = own[is_heard[numbers[own], kind[rows[own]]] & (spans.begin_s[own] < lengths_s[rows[own]])]
    within = Spans(spans.begin_s[own], np.minimum(spans.end_s[own], lengths_s[rows[own]]))
    # Each class in each recording is a track of its own.
    tracks, keys = pd.factorize(numbers[own] * len(recordings) + rows[own])
    number_of, row_of = np.divmod(keys, max(1, len(recordings)))
    bouts, bout_tracks, _ = _bouts(within, tracks, 0)
    is_counted = _on_best_channel(_bouts(within, tracks, _BETWEEN_MICROPHONES_S)[2], detections.channel.to_numpy()[own])

    def of_classes(spans: Spans, tracks: NDArray[np.intp]) -> pd.DataFrame:
        cut = pieces(spans, row_of[tracks])
        return cut.assign(number=number_of[tracks[cut.span]])

    number, row = np.nonzero(is_heard[:, effort.kind])
    by = ["number", *place]
    totals = effort.take(row).assign(number=number).groupby(by).seconds.sum().to_frame("recorded_s")
    totals["calling_s"] = of_classes(bouts, bout_tracks).groupby(by).seconds.sum()
    totals["detections"] = of_classes(within[is_counted], tracks[is_counted]).drop_duplicates("span").groupby(by).size()
    totals = totals.fillna(0).astype({"detections": int}).reset_index()
    return with_rates(totals.assign(**{"class": names[totals.number]})[["class", *place, *AMOUNTS]])


def _bouts(spans: Spans, rows: NDArray[np.intp], gap_s: float) -> tuple[Spans, NDArray[np.intp], NDArray[np.intp]]:
    """Stretches of overlapping detections, their recordings, and the stretch of each detection."""
    # With recordings far apart on one clock, a single merge joins channels and never joins recordings.
    spacing_s = np.ceil(spans.end_s.max(initial=0)) + 1
    apart = Spans(spans.begin_s + spacing_s * rows, spans.end_s + spacing_s * rows)
    bouts = apart.merged(gap_s)
    bout_rows = (bouts.begin_s // spacing_s).astype(np.intp)
    within = Spans(bouts.begin_s - spacing_s * bout_rows, bouts.end_s - spacing_s * bout_rows)
    return within, bout_rows, np.searchsorted(bouts.begin_s, apart.begin_s, "right") - 1


def _on_best_channel(bout: NDArray[np.intp], channels: NDArray[np.int64]) -> NDArray[np.bool_]:
    """The detections of the channel that has the most in their bout."""
    pairs, counts = np.unique(bout << 17 | channels, return_counts=True)
    best_channel = np.zeros(bout.max(initial=0) + 1, np.int64)
    by_count = pairs[np.lexsort([-pairs, counts])]
    best_channel[by_count >> 17] = by_count % (1 << 17)
    return channels == best_channel[bout]


def with_rates(totals: pd.DataFrame) -> pd.DataFrame:
    hours = totals.recorded_s / 3600
    return totals.assign(calling_s_per_hour=totals.calling_s / hours, detections_per_hour=totals.detections / hours)


def pooled(activity: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    return with_rates(activity.groupby(by)[AMOUNTS].sum())


def night_of(local: NDArray[np.datetime64]) -> NDArray[np.datetime64]:
    return (local - np.timedelta64(12, "h")).astype("datetime64[D]")


def nights_of(recordings: pd.DataFrame, zone: tzinfo) -> pd.DatetimeIndex:
    """In order, each night on which any of them ran, whether or not it counts."""
    dated = recordings.dropna(subset="start_s")
    starts_s = dated.start_s.to_numpy(float)
    spans = Spans(starts_s, starts_s + dated.analysed_s.fillna(0).to_numpy(float))
    return pd.DatetimeIndex(_by_hour(spans, zone).night.unique()).sort_values()


def with_short_gaps(nights: pd.DatetimeIndex, most: int) -> pd.DatetimeIndex:
    """The nights, and those between them where no more than `most` in a row are missing."""
    days = nights.to_numpy().astype("datetime64[D]").astype(float)
    surveys = Spans(days, days + 1).merged(most)
    return pd.DatetimeIndex(expand_ranges(surveys.begin_s, surveys.end_s)[0].astype("datetime64[D]")).as_unit(
        nights.unit
    )


def _by_hour(spans: Spans, zone: tzinfo) -> pd.DataFrame:
    """The spans in pieces, each within one local hour."""
    first = np.floor(spans.begin_s / _STEP_S + 1e-9)
    steps, owners = expand_ranges(first, np.maximum(first + 1, np.ceil(spans.end_s / _STEP_S - 1e-9)))
    local = pd.to_datetime(steps * _STEP_S, unit="s", utc=True).tz_convert(zone).tz_localize(None)
    seconds = overlap_s(spans[owners], Spans.of(np.column_stack([steps, steps + 1]) * _STEP_S))
    night = pd.DatetimeIndex(night_of(local.to_numpy())).as_unit(local.unit)
    return pd.DataFrame({"span": owners, "night": night, "hour": local.hour, "seconds": seconds})
