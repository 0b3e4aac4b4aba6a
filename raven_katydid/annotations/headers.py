"""What the headers of Raven's, BirdNET's, Kaleidoscope's and our own tables mean."""

import re
from collections.abc import Container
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
GAPS_HEADER = "Recordings Without Rows"
"""Marks a table of ours whose clock also runs through recordings that nobody has checked."""
COMBINED_TABLE = "combined.selections.txt"
DETECTIONS_CSV = "detections.csv"
STRATA_CSV = "strata.csv"
SOURCE_HEADER = "Source File"
"""In the table of a sample, the recording that each clip was cut from."""
RUN_SUMMARIES = (COMBINED_TABLE, DETECTIONS_CSV)
"""These repeat the detections in the tables beside them."""
OFFSET_ROUNDING_S = 0.00051
"""Raven rounds File Offset to three or four decimals, so a time that was written out again may be this far off."""

# Each field's spellings, the best first. The first is also matched exactly, ahead of all others.
_SPELLINGS = {
    "selection": ["Selection"],
    "view": ["View"],
    "channel": ["Channel"],
    "begin": ["Begin Time (s)", "Begin Time", "begin_s"],
    "end": ["End Time (s)", "End Time", "end_s"],
    "offset": ["File Offset (s)", "File Offset"],
    "delta": ["Delta Time (s)", "Delta Time"],
    "low": [
        "Low Freq (Hz)",
        "Low Frequency (Hz)",
        "Low Freq",
        "Low Frequency",
        "low_hz",
        "Low Freq (kHz)",
        "Low Frequency (kHz)",
    ],
    "high": [
        "High Freq (Hz)",
        "High Frequency (Hz)",
        "High Freq",
        "High Frequency",
        "high_hz",
        "High Freq (kHz)",
        "High Frequency (kHz)",
    ],
    "path": ["Begin Path"],
    "name": ["Begin File"],
    "score": ["Score", "Confidence"],
}
_NON_RAVEN = {"folder": ["folder", "directory", "dir"], "score": ["Score", "Confidence", "class_prob"]}
_OURS = {"path": ["file"], "channel": ["channel"], "score": ["score"], "label": ["label"]}
_KALEIDOSCOPE = {
    "channel_from_0": ["CHANNEL"],
    "offset": ["OFFSET"],
    "delta": ["DURATION"],
    "name": ["IN FILE"],
    "folder": ["FOLDER"],
    "score": ["SCORE", "confidence", "MATCH RATIO"],
}
_KALEIDOSCOPE_BAND = {"low": ["Fmin"], "high": ["Fmax"]}
NUMERIC_FIELDS = frozenset(["selection", "channel", "channel_from_0", "begin", "end", "offset", "low", "high"])

_UNITS = {unit.lower(): unit for unit in ["s", "ms", "Hz", "kHz", "dB", "FS", "BW", "ID", "IQR", "NIST"]}
_UNITS |= {unit.lower(): unit for unit in ["PFC", "RMS", "SEL", "SNR", "U"]}


@lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    """What survives changes of case and padding, and R's `Begin.Time..s.`"""
    return re.sub(r"[\W_]+", "", header.casefold())


@lru_cache(maxsize=256)
def find_fields(headers: tuple[str, ...]) -> dict[str, int]:
    """The position of each field that the headers hold under the name that its program gives it."""
    keys = [header_key(header) for header in headers]
    if is_kaleidoscope(headers):  # beside a bat's Fc, Fmin and Fmax are means over its pulses
        spellings = _KALEIDOSCOPE if "fc" in keys else _KALEIDOSCOPE | _KALEIDOSCOPE_BAND
    elif {"begins", "ends", "label"} <= set(keys):
        spellings = _SPELLINGS | _OURS
    else:
        spellings = _SPELLINGS if "selection" in keys or "beginpath" in keys else _SPELLINGS | _NON_RAVEN
    fields = {}
    for field, names in spellings.items():
        if names[0] in headers:
            fields[field] = headers.index(names[0])
        elif found := [keys.index(key) for key in map(header_key, names) if key in keys]:
            fields[field] = found[0]
    return fields


def gives_times(fields: Container[str]) -> bool:
    return ("begin" in fields and "end" in fields) or ("delta" in fields and ("begin" in fields or "offset" in fields))


def is_kaleidoscope(headers: tuple[str, ...]) -> bool:
    return {"infile", "offset", "duration"} <= set(map(header_key, headers))


@lru_cache(maxsize=256)
def is_fixed_layout(headers: tuple[str, ...]) -> bool:
    """Whether it is Raven's or Kaleidoscope's, whose other headers are measurements whatever their words."""
    fields = find_fields(headers)
    return is_kaleidoscope(headers) or ("selection" in fields and gives_times(fields))


def standard_case(header: str) -> str:
    """One spelling for all the letter cases of a header: words capitalised, units as Raven writes them."""
    if header_key(header) == header_key(MODEL_HEADER):
        return MODEL_HEADER
    return re.sub(r"[^\W\d_]+", lambda word: _UNITS.get(word[0].lower(), word[0].capitalize()), header)
