"""AviaNZ's `.data` files: a header, and then `[begin, end, low, high, labels]` for each box."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from raven_katydid.annotations.formats.json_files import is_json_with, parse_json, shaped
from raven_katydid.annotations.formats.rows import Row, check_times, table_of
from raven_katydid.annotations.frame import UNCHECKED, Table
from raven_katydid.annotations.headers import header_key
from raven_katydid.annotations.label_column import asked_column

_BY_HAND, _UNKNOWN, _BATCH_OPERATOR = "M", "Don't Know", "Auto"
_DOUBTFUL = 50
"""The certainty that AviaNZ shows as a question mark."""


class _Label(msgspec.Struct):
    species: str
    certainty: float = 100
    filter: str = _BY_HAND
    calltype: str | None = None


def is_avianz(text: str) -> bool:
    header = r'\{(?=[^}]*"Operator")(?=[^}]*"Duration")'
    older = r'\[\s*-1,\s*"|\[(\s*[\d.]+,){4}\s*\[\s*[{"]'  # a box at -1 for a header, or no header at all
    return is_json_with(text, rf"\A\s*\[\s*({header}|{older})")


def read_avianz(path: Path, text: str, label_columns: Sequence[str]) -> Table:
    """A box with several species is a selection for each."""
    boxes: list[Any] = parse_json(path, text)
    header = boxes.pop(0) if isinstance(boxes[0], dict) or boxes[0][0] == -1 else None
    column = asked_column(["species", "calltype"], label_columns) or "species"
    rows = []
    for number, box in enumerate(boxes, 1):
        place = f"{path}, box {number}"
        begin_s, end_s, *band, labels = shaped(box, tuple[float, float, float, float, list[_Label | str] | str], place)
        check_times(begin_s, end_s, place)
        low_hz, high_hz = sorted(band) if any(band) else (math.nan, math.nan)
        for label in [labels] if isinstance(labels, str) else labels or [_UNKNOWN]:
            label = _Label(label) if isinstance(label, str) else label
            species = "" if header_key(label.species) == header_key(_UNKNOWN) else label.species
            texts = {"species": species, "calltype": label.calltype or ""}
            name, score, program = texts.pop(column).strip(), label.certainty / 100, "AviaNZ"
            if label.filter == _BY_HAND:
                name, score, program = name + "?" * bool(name and label.certainty <= _DOUBTFUL), math.nan, ""
            others = texts if any(texts.values()) else {}
            rows.append(Row(number, begin_s, end_s, name, low_hz, high_hz, score, "", program, others))
    is_batch = isinstance(header, dict) and header.get("Operator") == _BATCH_OPERATOR and not header.get("Reviewer")
    return table_of(path, rows, column, {"": UNCHECKED} if is_batch and not rows else {})
