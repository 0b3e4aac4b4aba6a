"""Sonic Visualiser's annotation layers."""

import math
from pathlib import Path
from xml.etree import ElementTree

from raven_katydid.annotations.formats.rows import Row, check_times, finite_number, table_of
from raven_katydid.annotations.frame import Table
from raven_katydid.errors import NotATableError, TableError


def read_sonic_visualiser(path: Path, text: str) -> Table:
    """A layer of boxes, regions or instants. `line` counts the layer's points."""
    if "<!ENTITY" in text:
        raise TableError(f"{path}: defines XML entities, which no Sonic Visualiser layer does.")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise TableError(f"{path}: is not well-formed XML ({error}).") from error
    model = root.find("data/model")
    if model is None:
        raise NotATableError(f"{path}: is not a Sonic Visualiser annotation layer.")
    sample_rate = finite_number(model.get("sampleRate", ""), f"{path}, sampleRate")
    if sample_rate <= 0:
        raise TableError(f"{path}: its sampleRate is not positive.")

    rows: list[Row] = []
    for count, point in enumerate(root.iterfind("data/dataset/point"), 1):
        place = f"{path}, point {count}"
        values = {
            key: finite_number(point.get(key, default), f"{place}, {key}")
            for key, default in [("frame", ""), ("duration", "0"), ("value", "0"), ("extent", "0")]
        }
        begin, end = values["frame"] / sample_rate, (values["frame"] + values["duration"]) / sample_rate
        check_times(begin, end, place)
        low = values["value"] if "extent" in point.attrib else math.nan
        rows.append(Row(count, begin, end, point.get("label", "").strip(), low, low + values["extent"]))
    return table_of(path, rows)
