"""What a recorder says about a recording: in GUANO, Wildlife Acoustics' or Broadcast WAV's chunk, or a comment."""

import math
import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from raven_katydid.errors import UsageError

_AUDIOMOTH_TIME = re.compile(
    r"Recorded at (\d\d:\d\d:\d\d(?:\.\d+)?) (\d\d)/(\d\d)/(\d{4}) \(UTC(?:([-+])(\d+)(?::(\d\d))?)?\)"
)
_ORIGINATION = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)(\d\d)\D(\d\d)\D(\d\d)")
_AUDIOMOTH_TEMPERATURE = re.compile(r"temperature was (-?\d+(?:\.\d+)?) ?C")
_AUDIOMOTH_SERIAL = re.compile(r"by AudioMoth ([0-9A-F]{16})")
_WAMD_FIELDS = {0x02: "Serial", 0x05: "Timestamp", 0x15: "Temperature Int", 0x16: "Temperature Ext"}
_WAMD_TIME_EXPANSION = 0x0F
MAX_TIME_EXPANSION = 100


@dataclass(frozen=True)
class Metadata:
    start: datetime | None = None
    """Without a zone if the recorder gave none."""
    temperature_c: float | None = None
    site: str | None = None
    time_expansion: int = 1
    serial: str | None = None


def checked_expansion(factor: int | None) -> int | None:
    if factor is not None and not 1 <= factor <= MAX_TIME_EXPANSION:
        raise UsageError(f"The time expansion must be from 1 to {MAX_TIME_EXPANSION}.")
    return factor


def parse_metadata(chunks: Mapping[bytes, bytes], comment: str, sample_rate: int) -> Metadata:
    fields = _broadcast(chunks.get(b"bext", b"")) | _audiomoth(comment)
    fields |= _wamd(chunks.get(b"wamd", b"")) | _guano(chunks.get(b"guan", b""))
    start = None
    with suppress(ValueError):
        # Wildlife Acoustics writes the offset's hour without a leading zero.
        start = datetime.fromisoformat(re.sub(r"(:\d\d(?:\.\d+)?[-+])(\d:)", r"\g<1>0\2", fields.get("Timestamp", "")))
    expansion = _number(fields.get("TE")) or 1
    # GUANO's own Samplerate is the true one. Where the header has that too, the file plays at true speed.
    if _number(fields.get("Samplerate")) == sample_rate or not 1 <= expansion <= MAX_TIME_EXPANSION:
        expansion = 1
    temperature = _number(fields.get("Temperature Ext") or fields.get("Temperature Int"))
    return Metadata(start, temperature, fields.get("Site Name") or None, round(expansion), fields.get("Serial") or None)


def _number(text: str | None) -> float | None:
    with suppress(ValueError):
        number = float((text or "").rstrip("C "))
        return number if math.isfinite(number) else None
    return None


def _broadcast(chunk: bytes) -> dict[str, str]:
    found = _ORIGINATION.fullmatch(chunk[320:338].decode(errors="replace"))
    return {"Timestamp": "{}-{}-{}T{}:{}:{}".format(*found.groups())} if found else {}


def _guano(chunk: bytes) -> dict[str, str]:
    lines = (line.partition(":") for line in chunk.decode(errors="replace").strip("\0").splitlines())
    return {key.strip(): value.strip() for key, _, value in lines}


def _wamd(chunk: bytes) -> dict[str, str]:
    fields, position = {}, 0
    while position + 6 <= len(chunk):
        code, size = struct.unpack_from("<HI", chunk, position)
        value, position = chunk[position + 6 : position + 6 + size], position + 6 + size
        if code == _WAMD_TIME_EXPANSION:
            fields["TE"] = str(int.from_bytes(value[:4], "little"))
        elif code in _WAMD_FIELDS:
            fields[_WAMD_FIELDS[code]] = value.decode(errors="replace").strip("\0 ")
    return fields


def _audiomoth(comment: str) -> dict[str, str]:
    fields = {}
    if found := _AUDIOMOTH_TIME.search(comment):
        time, day, month, year, sign, hours, minutes = found.groups()
        fields["Timestamp"] = f"{year}-{month}-{day}T{time}{sign or '+'}{hours or '':0>2}:{minutes or '00'}"
    if found := _AUDIOMOTH_TEMPERATURE.search(comment):
        fields["Temperature Int"] = found[1]
    if found := _AUDIOMOTH_SERIAL.search(comment):
        fields["Serial"] = found[1]
    return fields
