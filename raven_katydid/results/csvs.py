"""recordings.csv and detections.csv, a line at a time."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import lru_cache

from raven_katydid.annotations.frame import CORE
from raven_katydid.annotations.headers import MODEL_HEADER
from raven_katydid.annotations.writing import csv_cell
from raven_katydid.audio.clock import DOUBTFUL_START
from raven_katydid.results.entries import Entry, Stored

RECORDINGS_CSV = "recordings.csv"
AS_IN_ENTRY = ("duration_s", "analysed_s", "outcome", "flag", "sample_rate", "time_expansion", "temperature_c")
RECORDING_COLUMNS = ["file", "site", "start", *AS_IN_ENTRY, "detections", "classes_not_analysed", "message"]
RECORDING_COLUMNS += ["copies", "id"]
FROM_RECORDING = ("site", "time", "temperature_c", MODEL_HEADER)
"""The columns of detections.csv that only repeat what is known of the recording."""

_text_cell = lru_cache(maxsize=1024)(csv_cell)


def message_of(entry: Entry) -> str:
    fault = f"{entry.path}: {entry.message}" if entry.message else ""
    return f"{fault} {DOUBTFUL_START}.".strip() if entry.has_doubtful_start else fault


def recordings_csv(entries: Iterable[Entry]) -> Iterator[str]:
    def listed(texts: Sequence[str]) -> str | None:
        return json.dumps(texts, ensure_ascii=False) if texts else None

    yield _cells(RECORDING_COLUMNS) + "\n"
    for entry in entries:
        cells = [entry.path, entry.site, entry.start, *(getattr(entry, name) for name in AS_IN_ENTRY)]
        cells += [entry.count if entry.has_detections else None, listed(entry.not_analysed)]
        yield _cells([*cells, message_of(entry), listed(entry.copies), entry.id]) + "\n"


def detections_csv(recordings: Iterable[tuple[Entry, Stored]], model: str, others: Sequence[str]) -> Iterator[str]:
    yield _cells([*CORE, *FROM_RECORDING, "id", *others]) + "\n"
    for entry, detections in (pair for pair in recordings if pair[1]):
        count, start = len(detections["id"]), datetime.fromisoformat(entry.start) if entry.start else None
        times = (
            start and (start + timedelta(seconds=at)).isoformat("T", "milliseconds") for at in detections["begin_s"]
        )
        columns = [
            [_cell(entry.path)] * count,
            *(map(_cell, detections[name]) for name in CORE[1:]),
            [_cell(entry.site)] * count,
            (time or "" for time in times),
            [_cells([entry.temperature_c, model])] * count,
            (f"{entry.id}-{box}" for box in detections["id"]),
            *(map(_cell, detections.get(name, [None] * count)) for name in others),
        ]
        yield "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def _cells(cells: Iterable[object]) -> str:
    return ",".join(map(_cell, cells))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".") if value == value else ""
    return "" if value is None else _text_cell(str(value))
