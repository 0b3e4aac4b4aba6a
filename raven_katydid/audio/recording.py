"""One recording on disk, read in blocks so that its length never matters to memory."""

import hashlib
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import soundfile
from numpy.typing import NDArray

from raven_katydid.audio.metadata import parse_metadata
from raven_katydid.audio.riff import MendedWav, read_riff
from raven_katydid.errors import AudioError

Samples = NDArray[np.float32]

AUDIO_SUFFIXES = frozenset(
    {".aif", ".aifc", ".aiff", ".au", ".avr", ".bwf", ".caf", ".flac", ".mp3", ".nist", ".oga", ".ogg"}
    | {".opus", ".paf", ".rf64", ".sd2", ".snd", ".sph", ".voc", ".w64", ".wav", ".wave"}
)
SAMPLES_PER_READ = 1 << 18
SAMPLE_RATES = range(100, 5_000_001)
_FRAMES_PER_CAREFUL_READ = 1024
_LONGEST_READ_S = 8  # a block at a low rate grows when it is resampled
_FULL_SCALE = 0.999
# libsndfile shortens a truncated file without complaint, and leaves only such a line in its log.
_SHORT_DATA = re.compile(r"^\s*(?:data|SSND|Riff size|riff)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_UNKNOWN_SIZES = {0x7FFFFFFF, 0xFFFFFFFF}
_UNKNOWN_FRAMES = 2**63 - 1
_LOSSY_FORMATS = {"MP3", "OGG"}


@dataclass(frozen=True)
class AudioInfo:
    sample_rate: int
    """The true one: for a time-expanded recording, that many times what its header says."""
    channels: int
    frames: int
    time_expansion: int = 1

    @property
    def duration_s(self) -> float:
        return self.frames / self.sample_rate


def audio_info(path: Path, time_expansion: int | None = None) -> AudioInfo:
    with Recording(path, time_expansion=time_expansion) as recording:
        return recording.info


class Recording:
    """An open audio file. After reading, `faults` says what was wrong with it, if anything.

    `time_expansion` replaces what its metadata says.
    """

    def __init__(self, path: Path, *, time_expansion: int | None = None, fingerprinted: bool = False) -> None:
        self.path = path
        self._open_files = ExitStack()
        try:
            self._riff = read_riff(path)
            self._file = self._open()
        except (OSError, soundfile.LibsndfileError) as error:
            self.close()
            raise AudioError(f"{path}: cannot be read as audio ({_cause(path, error)}).") from error
        if not self._file.frames or self._file.samplerate not in SAMPLE_RATES:
            cause = (
                f"gives a sample rate of {self._file.samplerate} Hz" if self._file.frames else "is followed by no audio"
            )
            self.close()
            raise AudioError(f"{path}: its header {cause}.")
        self.metadata = parse_metadata(self._riff.chunks, self._file.comment, self._file.samplerate)
        factor = time_expansion or self.metadata.time_expansion
        self.info = AudioInfo(factor * self._file.samplerate, self._file.channels, self._file.frames, factor)

        self.frames_read = self._clipped_samples = self._invalid_samples = 0
        self._lowest, self._highest = np.inf, -np.inf
        self._checksum = hashlib.blake2b(digest_size=8)
        self._crc = 0 if fingerprinted else None
        sizes = [(int(said), int(found)) for said, found in _SHORT_DATA.findall(self._file.extra_info)]
        shares = [said / max(found, 1) for said, found in sizes if said not in _UNKNOWN_SIZES and said > found + 8]
        self._declared_share, self._truncated = max(shares, default=1), bool(shares)

    def _open(self) -> soundfile.SoundFile:
        size_at = self._riff.unfinished_at
        # Only as bytes can a POSIX name be in any encoding.
        name = self.path if os.name == "nt" else os.fsencode(self.path)
        source = name if size_at is None else self._open_files.enter_context(MendedWav(self.path, size_at))
        return self._open_files.enter_context(soundfile.SoundFile(source))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._open_files.close()

    @property
    def fingerprint(self) -> str:
        """The same for the same samples, whatever the file's name or format."""
        return "" if self._crc is None else f"{self.frames_read}-{self._crc:08x}"

    @property
    def checksum(self) -> str:
        """Like the fingerprint, but at next to no cost: of each block's sum and its first samples."""
        return self._checksum.hexdigest()

    @property
    def swing(self) -> float:
        """From the lowest sample read to the highest."""
        return float(self._highest - self._lowest)

    @property
    def clipped_share(self) -> float:
        return self._clipped_samples / (self.frames_read * self.info.channels)

    @property
    def declared_s(self) -> float:
        """The duration that the header gives, or 0 if it gives none."""
        return 0 if self.info.frames == _UNKNOWN_FRAMES else self.info.duration_s * self._declared_share

    @property
    def was_unfinished(self) -> bool:
        return self._riff.unfinished_at is not None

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
        frames = min(SAMPLES_PER_READ // self.info.channels, _LONGEST_READ_S * self.info.sample_rate)
        try:
            yield from self._blocks_of(max(_FRAMES_PER_CAREFUL_READ, frames))
        except soundfile.LibsndfileError:
            self._truncated = self._file.frames != _UNKNOWN_FRAMES
            with suppress(soundfile.LibsndfileError):  # the read that failed took good audio with it
                self._file = self._open()
                self._file.seek(self.frames_read)
                yield from self._blocks_of(_FRAMES_PER_CAREFUL_READ)
        # A lossy file's length is only an estimate.
        if self.frames_read < self.info.frames < _UNKNOWN_FRAMES and self._file.format not in _LOSSY_FORMATS:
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

    def _blocks_of(self, frames: int) -> Iterator[Samples]:
        while (block := self._read(frames)).size:
            self.frames_read += block.shape[1]
            lowest, highest = block.min(), block.max()
            self._lowest, self._highest = min(self._lowest, lowest), max(self._highest, highest)
            if _FULL_SCALE <= max(highest, -lowest) <= 1:  # floats that pass 1 were not clipped
                self._clipped_samples += int(np.count_nonzero(np.abs(block) >= _FULL_SCALE))
            self._checksum.update(block.view(np.uint32).sum(dtype=np.uint32).tobytes() + block[:, :256].tobytes())
            if self._crc is not None:
                self._crc = zlib.crc32(block.data, self._crc)
            yield block

    def _read(self, frames: int) -> Samples:
        if self._file.subtype == "PCM_16":  # NumPy converts twice as fast as libsndfile does
            integers = self._file.read(frames, dtype="int16", always_2d=True)
            return np.multiply(integers.T, np.float32(1 / 32768), order="C")
        block = np.ascontiguousarray(self._file.read(frames, dtype="float32", always_2d=True).T)
        invalid = ~(np.abs(block) < 1e12)  # anything larger would overflow when squared
        self._invalid_samples += int(np.count_nonzero(invalid))
        block[invalid] = 0
        return block


def _cause(path: Path, error: OSError | soundfile.LibsndfileError) -> str:
    if isinstance(error, OSError):
        return str(error.strerror).lower()
    return error.error_string.rstrip(".").lower() if path.stat().st_size else "the file is empty"
