"""Recordings are known by their content and name, and detections by their recording and box. No id holds a path."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Mapping
from typing import Any, BinaryIO

from raven_katydid.files import digest, encode

_PROBES, _PROBE_BYTES = 4, 4096
_BLANK = "blank"
_COPY_MARKS = re.compile(r"^copy of |(?: ?\(\d+\)|[ _-]+(?:copy|copia|cópia|copie|kopie|backup)(?: \d+)?)+$")


def content_of(path: str) -> str:
    """A digest of a file's size and of a few places in it, which the noise of any microphone makes unique.

    Where those hold digital silence they tell nothing, and the whole file is read.
    """
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        size = file.seek(0, os.SEEK_END)
        probes = []
        for number in range(_PROBES):
            file.seek(max(0, size - _PROBE_BYTES) * number // (_PROBES - 1))
            probes.append(file.read(_PROBE_BYTES))
        if size > _PROBE_BYTES and any(probe.strip(b"\0") for probe in probes[1:-1]):
            return digest(b"".join([str(size).encode(), *probes]))
        return _whole_content(file)


def _whole_content(file: BinaryIO) -> str:
    file.seek(0)
    whole, is_blank = hashlib.sha256(file.read(_PROBE_BYTES)), True
    while block := file.read(1 << 20):
        whole.update(block)
        is_blank = is_blank and not block.strip(b"\0")
    return _BLANK * is_blank + whole.hexdigest()[:16]


def name_of(path: str, content: str) -> str:
    """The words of a file's name, less what copying adds. Dead recorders all write alike, so theirs has its folder."""
    folder, name = os.path.split(path)
    stem = _COPY_MARKS.sub("", unicodedata.normalize("NFC", name.rpartition(".")[0] or name).casefold())
    if content.startswith(_BLANK):
        return f"{os.path.split(folder)[1]}/{stem}".replace(" ", "_")
    return " ".join(re.findall(r"[^\W_]+", stem))


def recording_id(path: str, content: str) -> str:
    """With no content to go by, the path must do. The letter keeps spreadsheets from seeing a number."""
    return "r" + digest(encode(f"{content} {name_of(path, content)}" if content else path))


def box_ids(detections: Mapping[str, Any]) -> list[str]:
    """What follows the recording's id and a hyphen in each detection's."""
    rows = zip(*(detections[name] for name in ("channel", "begin_s", "end_s", "label")), strict=True)
    # To the millisecond, and rounded at an odd place, so that times from a table give the same.
    boxes = (
        f"{at} {int(begin_s * 1000 + 0.37)} {int(end_s * 1000 + 0.37)} {label}" for at, begin_s, end_s, label in rows
    )
    return [digest(encode(box))[:12] for box in boxes]
