"""The journal as the columns of `read_results`."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raven_katydid.annotations.frame import CORE, Columns, concatenate, to_frame
from raven_katydid.annotations.measured import MEASURED
from raven_katydid.results.csvs import AS_IN_ENTRY, message_of
from raven_katydid.results.entries import HEARD, Entry
from raven_katydid.results.journal import Journal

NUMBERS = ("duration_s", "analysed_s", "sample_rate", "time_expansion", "temperature_c")
_RECORDINGS_AT_ONCE = 500
_WALL_CLOCK = len("2024-05-28T22:00:00.000")


def objects(values: Sequence[Any]) -> NDArray[np.object_]:
    return np.fromiter(values, object, len(values))


def index_of(ids: NDArray[np.object_]) -> "pd.Index[Any]":
    """Left to itself, pandas would first check that each is text."""
    return pd.Index(ids, dtype=np.dtype(object), copy=False)


def stored_recordings(entries: Sequence[Entry]) -> Columns:
    """`start` is still text, as in recordings.csv."""
    names = {"id": "id", "file": "path", "site": "site", "start": "start"} | {name: name for name in AS_IN_ENTRY}
    # One visit to each entry, as they lie scattered in memory.
    cells = objects(list(chain.from_iterable(map(attrgetter(*names.values()), entries)))).reshape(-1, len(names))
    columns = {name: own.astype(float if name in NUMBERS else object) for name, own in zip(names, cells.T, strict=True)}
    return columns | {
        "classes_not_analysed": objects([entry.not_analysed for entry in entries]),
        "message": objects(list(map(message_of, entries))),
        "copies": objects([entry.copies for entry in entries]),
        "table": objects([entry.table if entry.table_digest else "" for entry in entries]),
    }


def stored_detections(journal: Journal, entries: Sequence[Entry]) -> Columns:
    others = list(dict.fromkeys(chain(MEASURED, *{entry.other_columns: None for entry in entries})))
    found = [entry for entry in entries if entry.count]
    # In batches, as lists of Python's numbers take four times the room of arrays.
    firsts = range(0, len(found) + 1, _RECORDINGS_AT_ONCE)
    return concatenate([_as_columns(journal, found[first : first + _RECORDINGS_AT_ONCE], others) for first in firsts])


def _as_columns(journal: Journal, entries: Sequence[Entry], others: Sequence[str]) -> Columns:
    values: dict[str, list[Any]] = {name: [] for name in ("id", *CORE[1:], *others)}
    for entry, stored in journal.with_detections(entries):
        for name, column in values.items():
            column += stored.get(name) or [None] * entry.count
    counts, recording = [entry.count for entry in entries], objects([entry.id for entry in entries])
    codes, labels = pd.factorize(objects(values["label"]))
    return {
        "id": np.repeat(recording + "-", counts) + objects(values["id"]),
        "recording": np.repeat(recording, counts),
        "channel": np.array(values["channel"], np.int64),
        **{name: np.fromiter(values[name], float, sum(counts)) for name in ("begin_s", "end_s", "low_hz", "high_hz")},
        "label": labels[codes],
        "score": np.array(values["score"], float),
        **{
            name: np.array(values[name], object if name not in MEASURED and str in map(type, values[name]) else float)
            for name in others
        },
    }


def frames_of(recordings: Columns, detections: Columns) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every detection's recording is among `recordings`."""
    starts = recordings["start"]
    offset_of = {text: _offset_s(text) for text in {start[_WALL_CLOCK:] for start in starts}}
    recordings = recordings | {
        "start": np.array([start[:_WALL_CLOCK] or "NaT" for start in starts], "datetime64[ms]"),
        "utc_offset_s": np.array([offset_of[start[_WALL_CLOCK:]] for start in starts], float),
    }
    rows = index_of(recordings["id"]).get_indexer(index_of(detections["recording"]))
    is_heard = np.isin(recordings["outcome"], HEARD)
    recordings["detections"] = np.where(is_heard, np.bincount(rows, minlength=len(starts)), np.nan)
    lists = {name: pd.Series(recordings.pop(name), dtype=object) for name in ("classes_not_analysed", "copies")}
    joined = {
        "site": recordings["site"][rows],
        "time": recordings["start"][rows] + (detections["begin_s"] * 1000 + 5e-4).astype("timedelta64[ms]"),
        "temperature_c": recordings["temperature_c"][rows],
    }
    first = {"id": detections["id"], "recording": detections["recording"], "file": recordings["file"][rows]}
    core = {name: detections[name] for name in CORE[1:]}
    return to_frame(recordings).assign(**lists), to_frame(first | core | joined | detections)


def _offset_s(text: str) -> float:
    offset = datetime.fromisoformat(f"2000-01-01T00:00{text}").utcoffset()
    return np.nan if offset is None else offset / timedelta(seconds=1)
