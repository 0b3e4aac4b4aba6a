"""One recording on disk, read in blocks so that its length never matters to memory."""

import hashlib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from raven_katydid.audio.clock import Clock
from raven_katydid.audio.decoders import FFMPEG_SUFFIXES, TO_CONVERT, open_decoder
from raven_katydid.audio.decoders import Samples as Samples
from raven_katydid.audio.metadata import parse_metadata
from raven_katydid.audio.riff import read_riff
from raven_katydid.audio.triggered import find_pauses, may_be_triggered
from raven_katydid.errors import AudioError, DecodingError, cause_of

AUDIO_SUFFIXES = frozenset(
    {".aif", ".aifc", ".aiff", ".au", ".avr", ".bwf", ".caf", ".flac", ".mp3", ".nist", ".oga", ".ogg"}
    | {".opus", ".paf", ".rf64", ".sd2", ".snd", ".sph", ".voc", ".w64", ".wav", ".wave"}
    | {*FFMPEG_SUFFIXES, *TO_CONVERT}
)
SAMPLES_PER_READ = 1 << 18
SAMPLE_RATES = range(100, 5_000_001)
_FRAMES_PER_CAREFUL_READ = 1024
_LONGEST_READ_S = 8  # a block at a low rate grows when it is resampled
_FULL_SCALE = 0.999
_LARGEST_SAMPLE = 1e12  # anything larger would overflow when squared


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
        try:
            self._riff = read_riff(path)
            self._file = file = open_decoder(path, self._riff)
        except (OSError, DecodingError) as error:
            raise AudioError(f"{path}: cannot be read as audio ({_cause(path, error)}).") from error
        if not file.frames or file.sample_rate not in SAMPLE_RATES:
            cause = f"gives a sample rate of {file.sample_rate} Hz" if file.frames else "is followed by no audio"
            self.close()
            raise AudioError(f"{path}: its header {cause}.")
        chunks = self._riff.chunks
        if b"bext" in chunks and Clock().start(path, None):  # editors put the time of export there
            del chunks[b"bext"]
        self.metadata = parse_metadata(chunks, file.comment, file.sample_rate)
        factor = time_expansion or self.metadata.time_expansion
        self.info = AudioInfo(factor * file.sample_rate, file.channels, file.frames, factor)

        self.frames_read = self._clipped_samples = self._invalid_samples = 0
        self._lowest, self._highest = np.inf, -np.inf
        self._checksum = hashlib.blake2b(digest_size=8)
        self._crc = 0 if fingerprinted else None
        self._truncated = file.declared_frames > file.frames

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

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
        return self._file.declared_frames / self.info.sample_rate

    @cached_property
    def pauses_s(self) -> NDArray[np.float64]:
        """For each stretch that a triggered recorder left out, where in the file it falls and how long it was."""
        if self._riff.audio_at and self.info.channels == 1 and may_be_triggered(self.path, self._file.comment):
            with suppress(OSError):  # reading its samples will say so
                return find_pauses(self.path, self._riff.audio_at) / self.info.sample_rate
        return np.empty((0, 2))

    @property
    def was_unfinished(self) -> bool:
        return self._riff.unfinished_at is not None

    @property
    def faults(self) -> list[str]:
        faults = list(self._file.faults)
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
        except (OSError, DecodingError):
            self._truncated = True
            with suppress(OSError, DecodingError):  # the read that failed took good audio with it
                self._file.close()
                self._file = open_decoder(self.path, self._riff)
                self._file.seek(self.frames_read)
                yield from self._blocks_of(_FRAMES_PER_CAREFUL_READ)
        self._truncated |= self.info.frames - self.frames_read > (0 if self._file.is_exact else self.info.sample_rate)
        if not self.frames_read:
            raise AudioError(f"{self.path}: is damaged; none of its audio could be read.")

    def excerpt(self, begin_s: float, end_s: float) -> Samples:
        with self._at(begin_s, end_s) as frames:
            return self._read(frames)

    def exact_excerpt(self, begin_s: float, end_s: float) -> tuple[np.ndarray, str]:
        """The samples as they are, and the name of a format of WAV's that holds them."""
        with self._at(begin_s, end_s) as frames:
            return self._file.read_as_stored(frames) or _narrowest(self._read(frames))

    @contextmanager
    def _at(self, begin_s: float, end_s: float) -> Iterator[int]:
        first, stop = (round(max(0.0, time) * self.info.sample_rate) for time in (begin_s, end_s))
        try:
            self._file.seek(min(first, self.info.frames))
            yield max(0, stop - first)
        except (OSError, DecodingError) as error:
            raise AudioError(f"{self.path}: cannot be read at {begin_s:.2f} s.") from error

    def _blocks_of(self, frames: int) -> Iterator[Samples]:
        while (block := self._file.read(frames)).size:
            self.frames_read += block.shape[1]
            lowest, highest = block.min(), block.max()
            if not max(highest, -lowest) < _LARGEST_SAMPLE or np.isnan(lowest):
                self._invalid_samples += _silence_invalid(block)
                lowest, highest = block.min(), block.max()
            self._lowest, self._highest = min(self._lowest, float(lowest)), max(self._highest, float(highest))
            if _FULL_SCALE <= max(highest, -lowest) <= 1:  # floats that pass 1 were not clipped
                self._clipped_samples += int(np.count_nonzero(np.abs(block) >= _FULL_SCALE))
            self._checksum.update(block.view(np.uint32).sum(dtype=np.uint32).tobytes() + block[:, :256].tobytes())
            if self._crc is not None:
                self._crc = zlib.crc32(block.data, self._crc)
            yield block

    def _read(self, frames: int) -> Samples:
        block = self._file.read(frames)
        if block.size and not -_LARGEST_SAMPLE < block.min() <= block.max() < _LARGEST_SAMPLE:
            _silence_invalid(block)
        return block


def _silence_invalid(block: Samples) -> int:
    invalid = ~(np.abs(block) < _LARGEST_SAMPLE)
    block[invalid] = 0
    return int(np.count_nonzero(invalid))


def _narrowest(samples: Samples) -> tuple[np.ndarray, str]:
    """The samples in the narrowest of WAV's formats that holds them exactly, and its name."""
    for bits in (16, 24):
        steps = samples * 2 ** (bits - 1)
        if np.array_equal(steps, steps.round().clip(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)):
            return steps.astype(np.int32) << (32 - bits), f"PCM_{bits}"
    return samples, "FLOAT"


def _cause(path: Path, error: OSError | DecodingError) -> str:
    if isinstance(error, OSError):
        return cause_of(error).lower()
    return str(error) if path.stat().st_size else "the file is empty"
