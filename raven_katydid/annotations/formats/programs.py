"""Which rows of a delimited table another program made, and which column labels them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns
from raven_katydid.annotations.headers import UNREVIEWED_HEADER, header_key
from raven_katydid.annotations.label_column import NO_LABELS, asked_column, choose_label_column

BIRDNET, KALEIDOSCOPE, BATDETECT2 = "BirdNET", "Kaleidoscope", "BatDetect2"
AUTOMATIC_IDS = ("autoid", "top1match")
"""Kaleidoscope's, for bats and for clusters."""
_ADDED_BY_HAND = ("species", "annotation", "tags")


@dataclass(frozen=True)
class Labelling:
    column: str | None
    labels: NDArray[np.object_]
    others: Columns
    """The table's other columns, with `UNREVIEWED_HEADER` if a program made it."""


def find_labels(path: Path, others: Columns, asked: Sequence[str], count: int, score_header: str) -> Labelling:
    """`others` are the columns that give no time, band, score or recording."""
    others = dict(others)
    name_of = {header_key(name): name for name in others}
    marks = others.pop(name_of.get(header_key(UNREVIEWED_HEADER), ""), None)
    program, automatic = _program(name_of, header_key(score_header))
    manual = name_of.get("manualid")
    if program and marks is None:
        marks = np.where(others[manual] != "" if manual else np.zeros(count, bool), "", program).astype(object)

    has_added = not manual and any(others[name_of[key]].any() for key in _ADDED_BY_HAND if key in name_of)
    is_overruled = asked_column(others, asked) is not None or asked_column([NO_LABELS], asked[:1]) is not None
    if program and not is_overruled and not has_added:
        labels = others[automatic] if manual else others.pop(automatic)
        column: str | None = automatic
        if manual:
            column, by_hand = manual, others.pop(manual)
            labels = np.where(by_hand != "", by_hand, labels)
    else:
        column = choose_label_column(path, others, asked) if count else None
        labels = others.pop(column) if column is not None else np.full(count, "", object)
    return Labelling(column, labels, others if marks is None else others | {UNREVIEWED_HEADER: marks})


def _program(name_of: dict[str, str], score_key: str) -> tuple[str, str]:
    """The program whose headers these are, and its column of labels. Blank if there is none."""
    if automatic := next((name_of[key] for key in AUTOMATIC_IDS if key in name_of), None):
        return KALEIDOSCOPE, automatic
    if score_key == "confidence" and "commonname" in name_of:
        return BIRDNET, name_of["commonname"]
    if score_key == "classprob" and {"detprob", "class"} <= name_of.keys():
        return BATDETECT2, name_of["class"]
    return "", ""
