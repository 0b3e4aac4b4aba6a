"""From samples to the spectrogram that a network sees.

`FrontEnd` is the one source of window, bins and scale. This module applies it with NumPy, for detection;
`networks.spectrogram` applies it in a graph, for training and bundles.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pydantic import PositiveInt

from raven_katydid.audio.filters import SAMPLES_PER_FFT_CALL, convolve_valid, highpass_taps
from raven_katydid.audio.fourier import rfft
from raven_katydid.audio.recording import Samples
from raven_katydid.project.settings import AudioSettings, Frozen

DB_PER_NEPER = 10 / math.log(10)
QUIETEST_PEAK = 1e-12
"""Below this a segment counts as silence, and is not scaled up."""

STREAM_STRIDE = 16
"""The product of `stream`'s time strides. An advance is a multiple of this many hops."""

FRAMES_PER_CELL = 4
"""`stream` says of each frame whether it is inside a call, and gives that call's band for each cell."""
CELL_REACH = 7 * STREAM_STRIDE
"""The frames on either side that can affect a cell."""

USABLE_SHARE = 0.9
"""Of the band below a recording's Nyquist frequency. Recorders and resamplers filter the rest."""

_FRAME_S = 2048 / 44_100
_BAND_STEP = 0.25


class Framing(Frozen):
    """How a recording is cut into segments. All lengths are in samples."""

    sample_rate: PositiveInt
    segment: PositiveInt
    advance: PositiveInt
    mono: bool = False
    """Channels are mixed into one before anything else."""

    @property
    def scored(self) -> "Framing":
        """The stretches that each get a score."""
        return self

    def firsts(self, count: int) -> NDArray[np.int64]:
        """The first sample of each of `count` scored stretches in a row."""
        return self.advance * np.arange(count)

    @property
    def top_hz(self) -> float:
        """The highest frequency that can affect a score."""
        return self.sample_rate / 2

    def is_whole_at(self, sample_rate: int) -> bool:
        """Whether audio recorded at this rate has all of the band that is listened to."""
        return sample_rate >= self.sample_rate or self.top_hz <= sample_rate / 2

    def holds(self, high_hz: float, sample_rate: int) -> bool:
        """Whether audio recorded at this rate has all that is listened to of a call that reaches `high_hz`."""
        return high_hz <= USABLE_SHARE * sample_rate / 2 or self.is_whole_at(sample_rate)

    @property
    def segment_s(self) -> float:
        return self.segment / self.sample_rate

    @property
    def advance_s(self) -> float:
        return self.advance / self.sample_rate


class FrontEnd(Framing):
    window: PositiveInt
    hop: PositiveInt
    first_bin: PositiveInt
    bins: PositiveInt
    floor_db: float
    per_segment: bool
    """Each segment is filtered and scaled on its own, as in the paper, so segments can share no work."""
    highpass_hz: float | None
    per_frame: bool = False
    """Every frame gets a score, and a segment's own is the best of them."""

    @classmethod
    def for_frames(cls, audio: AudioSettings) -> Self:
        """The presence paper's frames, of 2,048 samples at 44.1 kHz, in mono segments that do not overlap."""
        step_s = STREAM_STRIDE * _FRAME_S / 2
        segment_s = step_s * max(1, math.floor(audio.segment_s / step_s))
        changes = {"window_s": _FRAME_S, "segment_s": segment_s, "advance_s": segment_s, "mono": True}
        return cls.design(audio.model_copy(update=changes), per_segment=True).model_copy(update={"per_frame": True})

    @classmethod
    def design(cls, audio: AudioSettings, *, per_segment: bool) -> Self:
        """The nearest front end to the settings in which segment and advance are whole numbers of hops."""
        hops_per_advance = STREAM_STRIDE * max(1, round(2 * audio.advance_s / audio.window_s / STREAM_STRIDE))
        hop = max(8, round(audio.advance_s * audio.sample_rate / hops_per_advance))
        advance = hop * hops_per_advance
        segment = advance * max(1, round(audio.segment_s / audio.advance_s))
        bin_hz = audio.sample_rate / (2 * hop)
        # The bins at 0 Hz and at the Nyquist frequency scale differently, and hold nothing of use.
        first_bin = min(hop - 1, max(1, math.ceil(audio.low_hz / bin_hz - 1e-6)))
        last_bin = max(first_bin, min(hop - 1, math.floor(audio.high_hz / bin_hz + 1e-6)))
        # A filter rings for some 12 periods of its cutoff, which must be a small part of a segment.
        cutoff_hz = (first_bin + 0.5) * bin_hz
        filter_fits = cutoff_hz * segment / audio.sample_rate >= 400
        return cls(
            sample_rate=audio.sample_rate,
            segment=segment,
            advance=advance,
            mono=audio.mono,
            window=2 * hop,
            hop=hop,
            first_bin=first_bin,
            bins=last_bin - first_bin + 1,
            floor_db=-100 if per_segment else -300,
            per_segment=per_segment,
            highpass_hz=cutoff_hz if per_segment and filter_fits else None,
        )

    @property
    def scored(self) -> Framing:
        return Framing(sample_rate=self.sample_rate, segment=self.window, advance=self.hop) if self.per_frame else self

    def firsts(self, count: int) -> NDArray[np.int64]:
        segments, frames = np.divmod(np.arange(count), self.frames if self.per_frame else 1)
        return self.advance * segments + self.hop * frames

    @property
    def bin_hz(self) -> float:
        return self.sample_rate / self.window

    @property
    def low_hz(self) -> float:
        return self.first_bin * self.bin_hz

    @property
    def high_hz(self) -> float:
        return (self.first_bin + self.bins - 1) * self.bin_hz

    @property
    def top_hz(self) -> float:
        return self.high_hz

    def band_steps(self, hertz: NDArray[np.floating]) -> NDArray[np.floating]:
        """The scale on which `stream` gives the edges of a band. A step is a change of about a quarter."""
        return np.log(hertz + self.low_hz) / _BAND_STEP

    def band_hertz(self, steps: NDArray[np.floating]) -> NDArray[np.floating]:
        return np.exp(steps * _BAND_STEP) - self.low_hz

    @property
    def frames(self) -> int:
        """Spectrogram frames in one segment."""
        return (self.segment - self.window) // self.hop + 1

    @property
    def floor(self) -> float:
        return float(10 ** (self.floor_db / 10))

    @cached_property
    def taper(self) -> Samples:
        """A symmetric Hann window, scaled so that squared FFT magnitudes are one-sided power per Hz."""
        hann = np.hanning(self.window)
        return (hann * np.sqrt(2 / (self.sample_rate * np.sum(hann**2)))).astype(np.float32)

    @property
    def taps(self) -> Samples | None:
        return None if self.highpass_hz is None else highpass_taps(self.highpass_hz, self.sample_rate)


def condition(segments: Samples, front_end: FrontEnd) -> Samples:
    """The paper's treatment of each [segments, samples] row: high-pass, remove the mean, scale the peak to 1."""
    if (taps := front_end.taps) is not None:
        # Muting the 2 ms that the filter cannot reach keeps a loud chorus from clicking at the cut.
        reach = len(taps) // 2
        segments = np.pad(convolve_valid(segments, taps), [(0, 0), (reach, reach)])
    return normalise(segments)


def normalise(segments: Samples) -> Samples:
    centred = segments - segments.mean(axis=-1, keepdims=True)
    return centred / np.maximum(np.abs(centred).max(axis=-1, keepdims=True), QUIETEST_PEAK)


def frame_count(samples: Samples, front_end: FrontEnd) -> int:
    return (len(samples) - front_end.window) // front_end.hop + 1


def tapered_frames(samples: Samples, front_end: FrontEnd) -> Iterator[tuple[slice, Samples]]:
    """Some at a time, with their numbers. Each array overwrites the last."""
    frames = sliding_window_view(samples, front_end.window)[:: front_end.hop]
    step = math.ceil(len(frames) / math.ceil(frames.size / SAMPLES_PER_FFT_CALL))
    room = np.empty((step, front_end.window), np.float32)
    for first in range(0, len(frames), step):
        tapered = room[: len(frames) - first]
        with np.errstate():  # which puts the buffer's size back
            np.setbufsize(16)  # or NumPy would copy short rows together before it multiplied them
            np.multiply(frames[first : first + step], front_end.taper, out=tapered)
        yield slice(first, first + step), tapered


def power(samples: Samples, front_end: FrontEnd) -> Samples:
    """Power density of one channel, as [frames, bins]."""
    band = slice(front_end.first_bin, front_end.first_bin + front_end.bins)
    result = np.empty((frame_count(samples, front_end), front_end.bins), np.float32)
    for numbers, frames in tapered_frames(samples, front_end):
        np.abs(rfft(frames)[:, band], out=result[numbers])
    return np.square(result, out=result)


def floored_power(samples: Samples, front_end: FrontEnd) -> Samples:
    result = power(samples, front_end)
    result += front_end.floor
    return result


def spectrogram_db(samples: Samples, front_end: FrontEnd) -> Samples:
    """Power density of one channel in dB, as [frames, bins]."""
    result = floored_power(samples, front_end)
    np.log(result, out=result)
    result *= DB_PER_NEPER
    return result
