"""Compressed audio through PyAV. Headers of these formats often lie, so the length is counted from the packets."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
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


class Ffmpeg:
    is_exact = False

    def __init__(self, path: Path) -> None:
        self._path = path
        self.faults: list[str] = []
        facts = _survey(path, file_stamp(path))
        self.sample_rate, self.channels, self.frames, self.declared_frames, self.comment = facts
        self._decoded: Any = self._frames_from(0)
        self._waiting = np.empty((self.channels, 0), np.float32)
        self._position = 0

    def seek(self, frame: int) -> None:
        if 0 <= frame - self._position <= 10 * self.sample_rate:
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
            to_drop = first + _leading_padding(stream) * samples_per_tick * (first > _RUN_UP_S * self.sample_rate)
            for packet in container.demux(stream):
                length = (packet.duration or 0) * samples_per_tick
                if to_drop - length > _RUN_UP_S * self.sample_rate:
                    to_drop -= length
                    continue
                for frame in self._decode(packet, round(length), to_drop > 0):
                    if (frame.sample_rate, frame.layout.nb_channels) != (self.sample_rate, self.channels):
                        self.faults.append("changes its sample rate or channels midway, and was read only that far")
                        return (yield from _drained(fifo, as_floats, round(to_drop)))
                    frame.pts = None
                    fifo.write(frame)
                if fifo.samples >= max(to_drop, 0) + self.sample_rate:  # one array for many packets, for speed
                    yield from _drained(fifo, as_floats, round(to_drop))
                    to_drop = 0
            yield from _drained(fifo, as_floats, round(to_drop))

    def _decode(self, packet: Any, length: int, is_run_up: bool) -> list[Any]:
        """A packet that is damaged becomes silence, so that what follows keeps its time."""
        try:
            return list(packet.decode())
        except av.FFmpegError:
            if bytes(packet).lstrip(b"\0").startswith(_TAGS) or not length:  # where two files were joined
                return []
        if not (is_run_up or self.faults):
            self.faults.append("is damaged in places, which were taken as silence")
        codec = packet.stream.codec_context
        silence = av.AudioFrame(codec.format.name, codec.layout.name, length)
        for plane in silence.planes:
            plane.update(bytes(plane.buffer_size))
        silence.sample_rate, silence.time_base = self.sample_rate, packet.time_base
        return [silence]


def _drained(fifo: Any, as_floats: Any, skipping: int) -> Iterator[NDArray[np.float32]]:
    for frame in as_floats.resample(fifo.read()) if fifo.samples else ():
        yield frame.to_ndarray()[:, max(skipping, 0) :]


def _leading_padding(stream: Any) -> int:
    """What the decoder drops from the start, in the stream's ticks."""
    return int(stream.start_time or 0) if stream.container.format.name == "mp3" else 0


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
def _survey(path: Path, stamp: str) -> tuple[int, int, int, float, str]:
    with _opened(path) as (container, stream):
        codec = stream.codec_context
        rate, channels = codec.sample_rate, codec.layout.nb_channels
        found_s = float(sum(packet.duration or 0 for packet in container.demux(stream)) * stream.time_base)
        said_s = float((stream.duration or 0) * stream.time_base)
        # Within an encoder's padding, the header is the more exact.
        is_padded = math.isclose(found_s, said_s, abs_tol=min(_LONGEST_PADDING_S, found_s / 2))
        frames = round(rate * (said_s if is_padded else found_s))
        # An MP3 or bare AAC without a header has only a guess at its length.
        is_stated = container.format.name not in ("mp3", "aac") or stream.start_time
        declared = rate * said_s if is_stated and said_s > found_s and not is_padded else frames
        return rate, channels, frames, declared, container.metadata.get("comment", "")
