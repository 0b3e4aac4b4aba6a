"""What the headers of Raven's, BirdNET's, Kaleidoscope's and our own tables mean."""

import re
from collections.abc import Sequence
from functools import lru_cache

LABEL_HEADER = "Tags"
"""The label column of the tables that we write. Koogu reads it by default."""
MODEL_HEADER = "raven-katydid Model"
"""Names the model in our detection tables, and so marks them as not made by a person."""
ID_HEADER = "Detection ID"
WEIGHT_HEADER = "Sampling Weight"
"""Marks a table for review, whichever program's detections it holds."""
UNREVIEWED_HEADER = "Unreviewed Detection By"
"""Names the other program, in each row that it made and nobody has checked. Converted tables keep it."""
COMBINED_TABLE = "combined.selections.txt"
DETECTIONS_CSV = "detections.csv"
STRATA_CSV = "strata.csv"
SOURCE_HEADER = "Source File"
"""In the table of a sample, the recording that each clip was cut from."""
RUN_SUMMARIES = (COMBINED_TABLE, DETECTIONS_CSV)
"""These repeat the detections in the tables beside them."""

# Each field's spellings, the best first. The first is also matched exactly, ahead of all others.
_SPELLINGS = {
    "selection": ["Selection"],
    "view": ["View"],
    "channel": ["Channel"],
    "begin": [
        "Begin Time (s)",
        "Begin Time",
        "begin_s",
        "Start Time (s)",
        "Start (s)",
        "start_time",
        "start",
    ],
    "end": ["End Time (s)", "End Time", "end_s", "End (s)", "end"],
    "offset": ["File Offset (s)", "File Offset"],
    "delta": ["Delta Time (s)", "Delta Time"],
    "low": ["Low Freq (Hz)", "Low Frequency (Hz)", "Low Freq", "Low Frequency", "low_hz"],
    "high": ["High Freq (Hz)", "High Frequency (Hz)", "High Freq", "High Frequency", "high_hz"],
    "low_khz": ["Low Freq (kHz)", "Low Frequency (kHz)"],
    "high_khz": ["High Freq (kHz)", "High Frequency (kHz)"],
    "path": ["Begin Path"],
    "name": ["Begin File"],
    "score": ["Score", "Confidence"],
}
_NON_RAVEN = {"path": ["file", "filepath"]}
_OURS = {"channel": ["channel"], "score": ["score"], "label": ["label"]}
_KALEIDOSCOPE = {
    "channel_from_0": ["CHANNEL"],
    "offset": ["OFFSET"],
    "delta": ["DURATION"],
    "name": ["IN FILE"],
    "folder": ["FOLDER"],
}
NUMERIC_FIELDS = frozenset(_SPELLINGS.keys() - {"view", "path", "name", "score", "delta"} | {"channel_from_0"})

_UNITS = {unit.lower(): unit for unit in ["s", "ms", "Hz", "kHz", "dB", "FS", "BW", "ID", "IQR", "NIST"]}
_UNITS |= {unit.lower(): unit for unit in ["PFC", "RMS", "SEL", "SNR", "U"]}


@lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    """What survives changes of case and padding, and R's `Begin.Time..s.`"""
    return re.sub(r"[\W_]+", "", header.casefold())


@lru_cache(maxsize=256)
def find_fields(headers: tuple[str, ...]) -> dict[str, int]:
    """The position of each field that the headers hold."""
    keys = [header_key(header) for header in headers]
    if {"infile", "offset", "duration"} <= set(keys):
        spellings = _KALEIDOSCOPE
    elif {"begins", "ends", "label"} <= set(keys):
        spellings = _SPELLINGS | _NON_RAVEN | _OURS
    else:
        spellings = _SPELLINGS if "selection" in keys or "beginpath" in keys else _SPELLINGS | _NON_RAVEN
    fields = {}
    for field, names in spellings.items():
        if names[0] in headers:
            fields[field] = headers.index(names[0])
        elif found := [keys.index(key) for key in map(header_key, names) if key in keys]:
            fields[field] = found[0]
    return fields


def gives_times(headers: Sequence[str]) -> bool:
    fields = find_fields(tuple(headers)).keys()
    return {"begin", "end"} <= fields or ("delta" in fields and bool({"begin", "offset"} & fields))


def standard_case(header: str) -> str:
    """One spelling for all the letter cases of a header: words capitalised, units as Raven writes them."""
    if header_key(header) == header_key(MODEL_HEADER):
        return MODEL_HEADER
    return re.sub(r"[^\W\d_]+", lambda word: _UNITS.get(word[0].lower(), word[0].capitalize()), header)
