"""Compressed audio through PyAV. Headers of these formats often lie, so the length is counted from the packets."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from raven_katydid.errors import DecodingError
from raven_katydid.files import file_stamp

# Left to guess, FFmpeg would also follow a playlist that was named like a recording.
_FORMATS = {"format_whitelist": "aac,asf,flac,mov,mp3,ogg,wav,wv", "protocol_whitelist": "none"}
_RUN_UP_S = 0.5
"""A packet's samples depend on those before it."""
_LONGEST_PADDING_S = 0.25
_TAGS = (b"ID3", b"TAG", b"APETAG")


@dataclass(frozen=True)
class _Facts:
    sample_rate: int
    channels: int
    frames: int
    declared_frames: float
    comment: str
    is_regular: bool
    """Past the start, each packet gives as many samples as it says, so a reader can skip ahead without decoding."""


class Ffmpeg:
    is_exact = False

    def __init__(self, path: Path) -> None:
        self._path = path
        self.faults: list[str] = []
        self._facts = facts = _survey(path, file_stamp(path))
        self.sample_rate, self.channels, self.comment = facts.sample_rate, facts.channels, facts.comment
        self.frames, self.declared_frames = facts.frames, facts.declared_frames
        self._decoded: Any = self._frames_from(0)
        self._waiting = np.empty((self.channels, 0), np.float32)
        self._position = 0

    def seek(self, frame: int) -> None:
        # Starting again means skipping every packet before the place, which takes a tenth as long as decoding it.
        if 0 <= frame - self._position <= max(10 * self.sample_rate, frame // 10):
            self.read(frame - self._position)
        else:
            self.close()
            self._decoded, self._waiting, self._position = self._frames_from(frame), self._waiting[:, :0], frame

    def read(self, frames: int) -> NDArray[np.float32]:
        pieces, count = [self._waiting], self._waiting.shape[1]
        while count < frames and (piece := next(self._decoded, None)) is not None:
            pieces.append(piece)
            count += piece.shape[1]
        joined = np.concatenate(pieces, axis=1) if len(pieces) > 1 else self._waiting
        self._waiting, self._position = joined[:, frames:], self._position + min(frames, count)
        return np.ascontiguousarray(joined[:, :frames])

    def read_as_stored(self, frames: int) -> None:
        return None

    def close(self) -> None:
        self._decoded.close()

    def _frames_from(self, first: int) -> Iterator[NDArray[np.float32]]:
        with _opened(self._path) as (container, stream):
            fifo, as_floats = av.AudioFifo(), av.AudioResampler("fltp")
            samples_per_tick = float(stream.time_base * self.sample_rate)
            run_up, to_drop = _RUN_UP_S * self.sample_rate, first
            for packet in container.demux(stream):
                length = round((packet.duration or 0) * samples_per_tick)
                # The start is always decoded, because decoders drop the encoder's padding there.
                if self._facts.is_regular and first - to_drop > run_up and 0 < length <= to_drop and not fifo.samples:
                    to_drop -= length
                    if to_drop < run_up:
                        with suppress(av.FFmpegError):
                            packet.decode()
                    continue
                for frame in self._decode(packet, length):
                    if (frame.sample_rate, frame.layout.nb_channels) != (self.sample_rate, self.channels):
                        self.faults.append("changes its sample rate or channels midway, and was read only that far")
                        return (yield from _drained(fifo, as_floats, to_drop))
                    if frame.samples <= to_drop and not fifo.samples:
                        to_drop -= frame.samples
                    else:
                        frame.pts = None
                        fifo.write(frame)
                if fifo.samples >= to_drop + self.sample_rate:  # one array for many packets, for speed
                    yield from _drained(fifo, as_floats, to_drop)
                    to_drop = 0
            yield from _drained(fifo, as_floats, to_drop)

    def _decode(self, packet: Any, length: int) -> list[Any]:
        """A packet that is damaged becomes silence, so that what follows keeps its time."""
        try:
            return list(packet.decode())
        except av.FFmpegError:
            if bytes(packet).lstrip(b"\0").startswith(_TAGS) or not length:  # where two files were joined
                return []
        if not self.faults:
            self.faults.append("is damaged in places, where sound was lost, and later times may be off")
        codec = packet.stream.codec_context
        silence = av.AudioFrame(codec.format.name, codec.layout.name, length)
        for plane in silence.planes:
            plane.update(bytes(plane.buffer_size))
        silence.sample_rate, silence.time_base = self.sample_rate, packet.time_base
        return [silence]


def _drained(fifo: Any, as_floats: Any, skipping: int) -> Iterator[NDArray[np.float32]]:
    for frame in as_floats.resample(fifo.read()) if fifo.samples else ():
        yield frame.to_ndarray()[:, skipping:]


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    with (
        DecodingError.instead_of(av.FFmpegError),
        path.open("rb") as file,
        av.open(file, "r", container_options=_FORMATS, buffer_size=1 << 18) as container,
    ):
        if not container.streams.audio or not container.streams.audio[0].codec_context:
            raise DecodingError("it holds no sound that is known")
        yield container, container.streams.audio[0]


@lru_cache(maxsize=64)
def _survey(path: Path, stamp: str) -> _Facts:
    with _opened(path) as (container, stream):
        codec, kind = stream.codec_context, container.format.name
        rate, channels, tick_s = codec.sample_rate, codec.layout.nb_channels, float(stream.time_base)
        said_s, bit_rate = (stream.duration or 0) * tick_s, codec.bit_rate or 0
        ticks, first, last = 0, None, None
        with suppress(av.FFmpegError):  # reading stops there too, and says so
            for packet in container.demux(stream):
                if packet.duration:
                    ticks, first, last = ticks + packet.duration, first or packet, packet
        found_s = ticks * tick_s
        if first is None or last is None:
            raise DecodingError("it holds no sound that can be read")
        if kind == "flac" and not said_s:  # its packets are numbered, which shows any that are lost
            said_s = (last.pts + last.duration - first.pts) * tick_s
        # Within an encoder's padding, the header is the more exact. WMA's packets are not exact at all.
        is_padded = math.isclose(found_s, said_s, abs_tol=min(_LONGEST_PADDING_S, found_s / 2))
        frames = round(rate * (said_s if is_padded or (kind == "asf" and said_s) else found_s))
        # Without a header that fits the file, FFmpeg guesses the length of these from their size.
        is_guess = kind in ("mp3", "aac") and said_s * bit_rate / 8 < 1.001 * (path.stat().st_size - (first.pos or 0))
        declared = rate * said_s if said_s > found_s and not (is_padded or is_guess or kind == "asf") else frames
        is_joined = bool(stream.start_time) and not is_padded
        comment = container.metadata.get("comment", "")
        return _Facts(rate, channels, frames, declared, comment, is_regular=kind != "asf" and not is_joined)
