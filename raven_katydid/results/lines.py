"""One line of the journal, to and from JSON."""

import json
from typing import Any

import msgspec

from raven_katydid.results.entries import Entry, Stored
from raven_katydid.results.plan import RESULTS_FORMAT

_START = b'{"format":%d,' % RESULTS_FORMAT
_DETECTIONS = b',"detections":'
"""Always a line's last key, so that the rest can be parsed without it."""


class Output(msgspec.Struct, frozen=True):
    """A file about the whole folder, once it is in place."""

    name: str
    digest: str
    stamp: str = ""
    up_to: int = 0
    """The number of the last line that it reflects."""
    plan: str = ""


class Line(msgspec.Struct, omit_defaults=True, gc=False):
    format: int
    number: int
    recording: Entry | None = None
    ends: tuple[str, ...] = ()
    """The ids of recordings that no longer count."""
    digests: tuple[str, ...] = ()
    """Files with this content are ours."""
    output: Output | None = None


_LINE, _STORED = msgspec.json.Decoder(Line), msgspec.json.Decoder()


def encoded(line: Line, detections: Stored | None = None) -> bytes:
    # Only the standard library writes a file name that is not valid Unicode.
    head = json.dumps(msgspec.to_builtins(line), separators=(",", ":")).encode()
    return head[:-1] + _DETECTIONS + msgspec.json.encode(detections) + b"}\n" if detections else head + b"\n"


def decoded(text: bytes) -> Line | dict[str, Any]:
    """Without its detections. Raises `ValueError` if it is damaged, and gives another format's line as plain data."""
    head, cut, _ = text.partition(_DETECTIONS)
    head += b"}" * bool(cut)
    if not head.startswith(_START):
        return dict(json.loads(head))
    return msgspec.convert(json.loads(head), Line) if b"\\udc" in head else _LINE.decode(head)


def detections_text(line: bytes) -> bytes:
    return line.partition(_DETECTIONS)[2][:-2] or b"{}"


def detections_on(text: bytes) -> Stored:
    detections: Stored = _STORED.decode(detections_text(text))
    return detections
