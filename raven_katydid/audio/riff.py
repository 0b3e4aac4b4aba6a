"""The parts of a WAV file that libsndfile passes over: recorders' own chunks, and sizes that were never written."""

import io
import re
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_METADATA_CHUNKS = (b"guan", b"wamd", b"bext")
_LARGEST_METADATA = 1 << 20
_MOST_CHUNKS = 1000
_CHUNK_NAME = re.compile(rb"[A-Za-z_][A-Za-z0-9_ ]{3}")


@dataclass
class Riff:
    chunks: dict[bytes, bytes] = field(default_factory=dict)
    unfinished_at: int | None = None
    """Where the audio's size is written, if far more audio follows than that says."""
    audio_at: int = 0
    joined_at: int = 0
    """Where another WAV file begins, if one follows this one."""

    @property
    def needs_mending(self) -> bool:
        return bool(self.unfinished_at or self.joined_at)


def read_riff(path: Path) -> Riff:
    riff = Riff()
    with path.open("rb") as file:
        length = file.seek(0, io.SEEK_END)
        file.seek(0)
        if (start := file.read(12))[:4] != b"RIFF" or start[8:] != b"WAVE":
            return riff
        for _ in range(_MOST_CHUNKS):
            position, header = file.tell(), file.read(8)
            if len(header) < 8:
                break
            name, size = struct.unpack("<4sI", header)
            if name in _METADATA_CHUNKS and size <= _LARGEST_METADATA:
                riff.chunks[name] = file.read(size)
            if name == b"RIFF":
                riff.joined_at = position
                break
            riff.audio_at = position + 8 if name == b"data" else riff.audio_at
            end = position + 8 + size + size % 2
            file.seek(end)
            if name == b"data" and _is_audio(file.read(4096), length - end, size):
                riff.unfinished_at = position + 4
                break
            file.seek(end)
    return riff


def _is_audio(following: bytes, remaining: int, declared: int) -> bool:
    if len(following) < 8 or following.startswith((b"ID3", b"TAG")):
        return False
    if _CHUNK_NAME.fullmatch(following[:4]) and int.from_bytes(following[4:8], "little") <= remaining:
        return False
    # Some recorders update the size now and then. Others pad a finished file with zeros.
    return declared == 0 or (remaining > 1 << 16 and any(following))


class MendedWav(io.FileIO):
    """Reads as if the recorder had lived to write the sizes, and nothing were joined on. The file is not changed."""

    def __init__(self, path: Path, riff: Riff) -> None:
        super().__init__(path)
        self._length = length = riff.joined_at or path.stat().st_size
        sizes = {4: length - 8} | ({riff.unfinished_at: length - riff.unfinished_at - 4} if riff.unfinished_at else {})
        self._patches = {
            at + offset: byte
            for at, size in sizes.items()
            for offset, byte in enumerate(min(size, 0xFFFFFFFF).to_bytes(4, "little"))
        }

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return super().seek(self._length + offset) if whence == io.SEEK_END else super().seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        position, count = self.tell(), super().readinto(buffer) or 0
        for at, byte in self._patches.items():
            if position <= at < position + count:
                memoryview(buffer)[at - position] = byte
        return count
