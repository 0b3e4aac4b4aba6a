"""Samples from a file: by libsndfile, or by FFmpeg for the formats that it reads wrongly or not at all."""

import os
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

import numpy as np
import soundfile
from numpy.typing import NDArray

from raven_katydid.audio.riff import MendedWav, Riff
from raven_katydid.errors import DecodingError

Samples = NDArray[np.float32]

FFMPEG_SUFFIXES = frozenset({".aac", ".m4a", ".wma", ".wv"})
TO_CONVERT = dict.fromkeys([".w4v", ".wac"], "Wildlife Acoustics' free Kaleidoscope") | {".sud": "SoundTrap Host"}
"""Makers' own formats, and the program that turns each into WAV."""

# libsndfile shortens a truncated file without complaint, and leaves only such a line in its log.
_SHORT_DATA = re.compile(r"^\s*(?:data|SSND|Riff size|riff)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_UNKNOWN_SIZES = {0x7FFFFFFF, 0xFFFFFFFF}
_UNKNOWN_FRAMES = 2**63 - 1
_STORED_AS = {"PCM_16": "int16", "PCM_24": "int32", "PCM_32": "int32", "FLOAT": "float32", "DOUBLE": "float64"}


class Decoder(Protocol):
    """Its methods raise `DecodingError`."""

    sample_rate: int
    channels: int
    frames: int
    declared_frames: float
    """More than `frames` if the header promises audio that is not there."""
    is_exact: bool
    """Whether reading must give just `frames`."""
    comment: str
    faults: list[str]

    def seek(self, frame: int) -> None: ...

    def read(self, frames: int) -> Samples:
        """As [channels, samples], full scale being 1."""

    def read_as_stored(self, frames: int) -> tuple[np.ndarray, str] | None:
        """With the name of WAV's format that holds them, unless the file's is not one of WAV's."""

    def close(self) -> None: ...


def open_decoder(path: Path, riff: Riff) -> Decoder:
    suffix = path.suffix.lower()
    if suffix in TO_CONVERT:
        raise DecodingError(f"only its maker reads {suffix}; convert it to WAV with {TO_CONVERT[suffix]}")
    if suffix not in FFMPEG_SUFFIXES | {".mp3", ".oga", ".ogg", ".opus"}:
        decoder = _Libsndfile(path, riff)
        if not decoder.would_stop_early:
            return decoder
        decoder.close()
    from raven_katydid.audio.ffmpeg import Ffmpeg

    return Ffmpeg(path)


class _ReadInOrder(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Or soundfile would seek to where it already is after every read, which in a FLAC file is a search."""
        return False


class _Libsndfile:
    is_exact = True

    def __init__(self, path: Path, riff: Riff) -> None:
        with ExitStack() as stack, DecodingError.instead_of(soundfile.LibsndfileError):
            # Only as bytes can a POSIX name be in any encoding.
            name = path if os.name == "nt" else os.fsencode(path)
            source = stack.enter_context(MendedWav(path, riff)) if riff.needs_mending else name
            self._file = file = stack.enter_context(_ReadInOrder(source))
            self.close = stack.pop_all().close
        self.sample_rate, self.channels, self.frames, self.comment = (
            file.samplerate,
            file.channels,
            file.frames,
            file.comment,
        )
        sizes = [(int(said), int(found)) for said, found in _SHORT_DATA.findall(file.extra_info)]
        shares = [said / max(found, 1) for said, found in sizes if said not in _UNKNOWN_SIZES and said > found + 8]
        self.declared_frames = self.frames * max(shares, default=1.0)
        self.faults = ["has a second WAV file joined to its end, which was not read"] * bool(riff.joined_at)
        self.would_stop_early = file.format == "OGG" or "MPEG" in file.subtype or file.frames == _UNKNOWN_FRAMES
        """It goes by the first length that it finds or guesses, which a streamed or joined file does not keep to."""

    def seek(self, frame: int) -> None:
        with DecodingError.instead_of(soundfile.LibsndfileError):
            self._file.seek(frame)

    def read(self, frames: int) -> Samples:
        if self._file.subtype == "PCM_16":  # NumPy converts twice as fast as libsndfile does
            samples = self._read(frames, "int16").astype(np.float32, order="C")
            samples *= 1 / 32768
            return samples
        return np.ascontiguousarray(self._read(frames, "float32"))

    def read_as_stored(self, frames: int) -> tuple[np.ndarray, str] | None:
        subtype = self._file.subtype
        return (self._read(frames, _STORED_AS[subtype]), subtype) if subtype in _STORED_AS else None

    def _read(self, frames: int, kind: str) -> np.ndarray:
        with DecodingError.instead_of(soundfile.LibsndfileError):
            frames = min(frames, self.frames - self._file.tell())
            return self._file.read(frames, dtype=kind, always_2d=True).T
