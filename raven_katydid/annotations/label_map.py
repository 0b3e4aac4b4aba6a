"""A map file: on each line a label and its new name. A blank new name drops the label's selections."""

import csv
import unicodedata
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from raven_katydid.annotations.frame import Columns, take
from raven_katydid.errors import KatydidError
from raven_katydid.files import read_text

_HEADERS = {("from", "to"), ("old", "new"), ("label", "class"), ("label", "new label"), ("old label", "new label")}


def read_label_map(path: Path) -> dict[str, str]:
    text = read_text(path)
    separator = max("\t;,", key=lambda candidate: sum(candidate in line for line in text.split("\n")))
    renames: dict[str, str] = {}
    for line, content in enumerate(text.split("\n"), 1):
        try:
            cells = [
                unicodedata.normalize("NFC", cell.strip()) for cell in next(csv.reader([content], delimiter=separator))
            ]
        except csv.Error as error:
            raise KatydidError(f"{path}, line {line}: {error}.") from error
        if not any(cells):
            continue
        if len(cells) < 2 or any(cells[2:]):
            raise KatydidError(f"{path}, line {line}: give a label, a comma, and its new name (none, to drop it).")
        if not renames and (cells[0].lower(), cells[1].lower()) in _HEADERS:
            continue
        if renames.setdefault(cells[0], cells[1]) != cells[1]:
            raise KatydidError(f'{path}, line {line}: "{cells[0]}" was already given another name.')
    return renames


def relabelled(columns: Columns, renames: Mapping[str, str]) -> Columns:
    new = [renames.get(unicodedata.normalize("NFC", label)) for label in columns["label"]]
    labels = np.array([name or label for name, label in zip(new, columns["label"], strict=True)], object)
    return take(columns | {"label": labels}, np.array([name != "" for name in new], bool))
