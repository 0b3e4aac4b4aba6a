"""One recording on disk, read in blocks so that its length never matters to memory."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import soundfile
from numpy.typing import NDArray

from raven_katydid.errors import AudioError
from raven_katydid.files import find_files

Samples = NDArray[np.float32]

AUDIO_SUFFIXES = frozenset(
    {".aif", ".aifc", ".aiff", ".au", ".avr", ".bwf", ".caf", ".flac", ".mp3", ".nist", ".oga", ".ogg"}
    | {".opus", ".paf", ".rf64", ".sd2", ".snd", ".sph", ".voc", ".w64", ".wav", ".wave"}
)
SAMPLES_PER_READ = 1 << 18
# libsndfile shortens a truncated file without complaint, and leaves only this line in its log.
_SHORT_DATA = re.compile(r"^\s*(?:data|SSND)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_UNKNOWN_SIZES = {0x7FFFFFFF, 0xFFFFFFFF}
_LOSSY_FORMATS = {"MP3", "OGG"}


@dataclass(frozen=True)
class AudioInfo:
    sample_rate: int
    channels: int
    frames: int

    @property
    def duration_s(self) -> float:
        return self.frames / self.sample_rate


def find_recordings(folder: Path, *, recursive: bool = True) -> list[Path]:
    return find_files(folder, AUDIO_SUFFIXES, recursive=recursive)


def audio_info(path: Path) -> AudioInfo:
    with Recording(path) as recording:
        return recording.info


class Recording:
    """An open audio file. After reading, `faults` says what was wrong with it, if anything."""

    def __init__(self, path: Path, *, fingerprinted: bool = False) -> None:
        self.path = path
        self._checksum = 0 if fingerprinted else None
        try:
            self._file = soundfile.SoundFile(path)
        except soundfile.LibsndfileError as error:
            raise AudioError(f"{path}: cannot be read as audio ({_cause(path, error)}).") from error
        self.info = AudioInfo(self._file.samplerate, self._file.channels, self._file.frames)
        if not self.info.frames:
            self.close()
            raise AudioError(f"{path}: its header says that it holds no audio. Was the recording cut off?")
        self.frames_read = 0
        self._invalid_samples = 0
        sizes = _SHORT_DATA.search(self._file.extra_info)
        self._truncated = bool(sizes and int(sizes[1]) not in _UNKNOWN_SIZES and int(sizes[1]) > int(sizes[2]) + 8)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    @property
    def fingerprint(self) -> str:
        """The same for the same samples, whatever the file's name or format."""
        return "" if self._checksum is None else f"{self.frames_read}-{self._checksum:08x}"

    @property
    def faults(self) -> list[str]:
        faults = []
        if self._truncated:
            readable_s = self.frames_read / self.info.sample_rate
            faults.append(f"is truncated or damaged; only its first {readable_s:.2f} s could be read")
        if self._invalid_samples:
            faults.append(f"holds {self._invalid_samples} NaN or infinite samples, taken as silence")
        return faults

    def blocks(self) -> Iterator[Samples]:
        """The whole recording as [channels, samples] blocks, full scale being 1."""
        try:
            while (block := self._read(max(1024, SAMPLES_PER_READ // self.info.channels))).size:
                self.frames_read += block.shape[1]
                if self._checksum is not None:
                    self._checksum = zlib.crc32(block.data, self._checksum)
                yield block
        except soundfile.LibsndfileError:
            self._truncated = True
        # A lossy file's length is only an estimate.
        if self.frames_read < self.info.frames and self._file.format not in _LOSSY_FORMATS:
            self._truncated = True
        if not self.frames_read:
            raise AudioError(f"{self.path}: is damaged; none of its audio could be read.")

    def excerpt(self, begin_s: float, end_s: float) -> Samples:
        first, stop = (round(max(0.0, time) * self.info.sample_rate) for time in (begin_s, end_s))
        try:
            self._file.seek(min(first, self.info.frames))
            return self._read(stop - first)
        except soundfile.LibsndfileError as error:
            raise AudioError(f"{self.path}: cannot be read at {begin_s:.2f} s.") from error

    def _read(self, frames: int) -> Samples:
        if self._file.subtype == "PCM_16":  # NumPy converts twice as fast as libsndfile does
            integers = self._file.read(frames, dtype="int16", always_2d=True)
            return np.multiply(integers.T, np.float32(1 / 32768), order="C")
        block = np.ascontiguousarray(self._file.read(frames, dtype="float32", always_2d=True).T)
        invalid = ~np.isfinite(block)
        self._invalid_samples += int(np.count_nonzero(invalid))
        block[invalid] = 0
        return block


def _cause(path: Path, error: soundfile.LibsndfileError) -> str:
    try:
        with path.open("rb") as file:
            return error.error_string.rstrip(".").lower() if file.read(1) else "the file is empty"
    except OSError as reason:
        return str(reason.strerror).lower()
