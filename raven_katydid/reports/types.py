"""The page of `discover`: what each type of sound looks like and measures, and where and when it was heard."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from raven_katydid.annotations.frame import box_of, take
from raven_katydid.annotations.playback import Playback
from raven_katydid.audio.recording import Recording
from raven_katydid.ecology.activity import night_of
from raven_katydid.errors import AudioError
from raven_katydid.files import natural_order
from raven_katydid.reports.pages import write_page
from raven_katydid.reports.pictures import Excerpt, excerpt, front_end_to_show, window_around
from raven_katydid.results.reading import Results

TYPES_PAGE = "types.html"
_SHOWN = 4
_MEASURES = ["peak_hz", "bandwidth_hz", "duration_s", "pulses", "pulse_rate_hz", "snr_db"]


def write_types_page(results: Results, notice: str, *, has_model: bool) -> None:
    found = results.detections
    found = found.assign(night=pd.DatetimeIndex(night_of(found.time.to_numpy())).strftime("%Y-%m-%d"))
    groups = sorted(found.groupby("label"), key=lambda group: natural_order(str(group[0])))
    write_page(
        TYPES_PAGE,
        results.folder / TYPES_PAGE,
        name=results.folder.name,
        notice=notice,
        has_model=has_model,
        recordings=int((results.recordings.analysed_s > 0).sum()),
        types=[_described(str(name), rows, results) for name, rows in groups],
    )


def _described(name: str, rows: pd.DataFrame, results: Results) -> dict[str, Any]:
    ranked = rows.sort_values("score", ascending=False, kind="stable")
    # The most typical of each recording come first, so that the pictures are not all of one animal.
    typical = ranked.iloc[ranked.groupby("recording").cumcount().to_numpy().argsort(kind="stable")[:_SHOWN]]
    return {
        "name": name,
        "count": len(rows),
        "recordings": rows.recording.nunique(),
        "medians": rows[_MEASURES].median().to_dict(),
        "sites": rows.site.value_counts().to_dict(),
        "nights": rows.night.value_counts().sort_index().to_dict(),
        "pictures": list(_pictures(typical.index.tolist(), results)),
    }


def _pictures(rows: list[int], results: Results) -> Iterator[Excerpt]:
    for row in rows:
        one, path = take(results.detection_columns, [row]), Path(results.detections.file[row])
        playback = results.playbacks.get(one["recording"][0], Playback())
        box, factor = box_of(Playback(pauses_s=playback.pauses_s).to_played(one), 0), int(playback.time_expansion)
        with suppress(AudioError), Recording(path, time_expansion=factor) as recording:  # it may be out of reach
            rate, (first_s, last_s) = recording.info.sample_rate, window_around(*box[:2])
            room_hz = max(2000, (box[3] - box[2]) / 2)
            band = max(0, box[2] - room_hz), min(rate / 2, box[3] + room_hz)
            samples = recording.excerpt(first_s, last_s)[one["channel"][0] - 1]
            caption = f"{path.name}, at {box[0] * factor:.2f} s"
            yield excerpt(samples, first_s, box, front_end_to_show(rate, *band, last_s - first_s), caption, factor)
