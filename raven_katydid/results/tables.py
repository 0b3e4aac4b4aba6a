"""Stored detections as Raven tables."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

from raven_katydid.annotations.frame import CORE, Columns, complete, extras
from raven_katydid.annotations.headers import ID_HEADER, MODEL_HEADER
from raven_katydid.annotations.measured import MEASURED, as_raven_columns
from raven_katydid.annotations.writing import render_raven
from raven_katydid.results.entries import Entry, Stored
from raven_katydid.results.ids import box_ids


def as_stored(detections: Columns) -> Stored:
    detections = detections | {edge: detections[edge].round(9) for edge in ("begin_s", "end_s")}
    stored = {name: detections[name].tolist() for name in CORE[1:]}
    stored |= {
        name: [value if value == value else None for value in detections[name].tolist()] for name in extras(detections)
    }
    return stored | {"id": box_ids(stored)} if stored["label"] else {}


def table_text(entry: Entry, detections: Stored, model: str) -> str:
    return render_raven(_as_played(entry, detections, model)).text


def combined_table(recordings: Iterable[tuple[Entry, Stored]], model: str) -> Iterator[str]:
    """All recordings end to end, each taking up its length whether or not it has detections."""
    yield table_text(Entry(""), {}, model)
    clock_s, count = Fraction(), 0
    for entry, detections in recordings:
        if entry.sample_rate and entry.analysed_s:
            shared = {
                name: own for name, own in detections.items() if name in MEASURED or name not in entry.other_columns
            }
            columns = complete({**_as_played(entry, shared, model), "file_start_s": float(clock_s)})
            yield render_raven(columns, first_number=count + 1).text.partition("\n")[2]
            count += len(columns["file"])
            played_rate = entry.sample_rate // (entry.time_expansion or 1)
            clock_s += Fraction(round((entry.analysed_s - entry.playback.skipped_s) * entry.sample_rate), played_rate)


def _as_played(entry: Entry, detections: Stored, model: str) -> Columns:
    core = {name: detections.get(name, []) for name in CORE[1:]}
    marks = {MODEL_HEADER: model, ID_HEADER: [f"{entry.id}-{box}" for box in detections.get("id", ())]}
    others = {
        name: list(map(str, detections[name]))
        for name in entry.other_columns
        if name in detections and name not in MEASURED
    }
    measured = as_raven_columns(detections, len(core["label"]), entry.time_expansion or 1)
    return entry.playback.to_played(complete({**core, "file": entry.path, **measured, **marks, **others}))
