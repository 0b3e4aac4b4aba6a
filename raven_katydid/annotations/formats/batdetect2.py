"""BatDetect2's JSON: one recording, or a list of them. Its times and frequencies are the true ones."""

import math
from collections.abc import Sequence
from pathlib import Path

import msgspec

from raven_katydid.annotations.formats.json_files import TimeExpansion, is_json_with, parse_json, shaped
from raven_katydid.annotations.formats.programs import BATDETECT2
from raven_katydid.annotations.formats.rows import Row, as_played, check_times, table_of, whole_factor
from raven_katydid.annotations.frame import UNCHECKED, Coverage, Table
from raven_katydid.annotations.label_column import asked_column


class _Call(msgspec.Struct):
    start_time: float
    end_time: float
    low_freq: float = math.nan
    high_freq: float = math.nan
    name: str | int | None = msgspec.field(default=None, name="class")
    event: str | None = None
    class_prob: float | None = None
    det_prob: float | None = None


class _Recording(msgspec.Struct):
    annotation: list[_Call]
    id: str = ""
    time_exp: TimeExpansion = 1
    annotated: bool | None = None

    @property
    def is_automatic(self) -> bool:
        if self.annotated is None:
            return any(call.det_prob is not None for call in self.annotation)
        return not self.annotated


def is_batdetect2(text: str) -> bool:
    return is_json_with(text, r'"annotation"\s*:\s*\[') and is_json_with(text, r'"(time_exp|annotated|low_freq)"')


def read_batdetect2(path: Path, text: str, label_columns: Sequence[str]) -> Table:
    parsed = parse_json(path, text)
    recordings = shaped(parsed if isinstance(parsed, list) else [parsed], list[_Recording], path)
    column = asked_column(["class", "event"], label_columns) or "class"
    rows: list[Row] = []
    coverage = {}
    for recording in recordings:
        program = BATDETECT2 if recording.is_automatic else ""
        coverage[recording.id] = Coverage(UNCHECKED.checked if program else None, whole_factor(recording.time_exp))
        for call in recording.annotation:
            check_times(call.start_time, call.end_time, f"{path}, annotation {len(rows) + 1}")
            texts = {"class": str("" if call.name is None else call.name).strip(), "event": call.event or ""}
            score = next((one for one in (call.class_prob, call.det_prob) if one is not None), math.nan)
            box = call.start_time, call.end_time, texts.pop(column), call.low_freq, call.high_freq
            row = Row(len(rows) + 1, *box, score, recording.id, program, texts if any(texts.values()) else {})
            rows.append(as_played(row, recording.time_exp))
    return table_of(path, rows, column, coverage)
