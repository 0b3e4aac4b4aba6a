"""A sound is a box in a spectrogram, with traits: numbers scaled so that distance between them is unlikeness."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, take
from raven_katydid.audio.fourier import quick_size
from raven_katydid.audio.front_end import FrontEnd, floored_power
from raven_katydid.audio.recording import Samples
from raven_katydid.spans import Spans, overlap_s, overlapping_pairs

BOX = ("begin_s", "end_s", "low_hz", "high_hz")
TRAIT_COUNT = 331
_BETWEEN_KINDS = 30
"""Calls and songs have different traits, so the last one keeps them apart."""
_HOP_S = 1 / 750

Values = NDArray[np.floating]


@dataclass(frozen=True)
class Sound:
    frames: slice
    bins: slice
    traits: Values
    contrast_db: float
    """How far it stands out."""
    is_song: bool = False
    is_steady: bool = False
    """Whether a song fills its piece of time."""


@dataclass(frozen=True)
class Spectrogram:
    """Its steps of time and frequency are nearly the same at every sample rate, so nothing is resampled."""

    power: Samples
    """[frames, bins]"""
    hop_s: float
    bin_hz: float

    @classmethod
    def of(cls, samples: Samples, sample_rate: int) -> "Spectrogram":
        front_end = front_end_at(sample_rate)
        padded = np.pad(samples, (0, short), "wrap") if (short := 33 * front_end.hop - len(samples)) > 0 else samples
        return cls(floored_power(padded, front_end), front_end.hop / sample_rate, front_end.bin_hz)

    def hertz(self, bins: NDArray[np.floating | np.integer]) -> Values:
        return (bins + 1) * self.bin_hz

    def bins_of(self, low_hz: float, high_hz: float) -> slice:
        count = self.power.shape[1]
        first = int(np.clip(low_hz / self.bin_hz - 1, 0, count - 1))
        return slice(first, int(np.clip(np.ceil(high_hz / self.bin_hz), first + 1, count)))

    def frames_of(self, begin_s: float, end_s: float) -> slice:
        first = int(np.clip(begin_s / self.hop_s - 1, 0, len(self.power) - 1))
        return slice(first, int(np.clip(np.ceil(end_s / self.hop_s), first + 1, len(self.power))))

    def boxes(self, sounds: list[Sound]) -> Columns:
        frames = np.array([(one.frames.start, one.frames.stop) for one in sounds]).reshape(-1, 2)
        bins = np.array([(one.bins.start, one.bins.stop) for one in sounds]).reshape(-1, 2)
        edges = np.hstack([(frames + 0.5) * self.hop_s, self.hertz(bins - 0.5).round()])
        traits = np.zeros((len(sounds), TRAIT_COUNT), np.float16)
        for row, one in zip(traits, sounds, strict=True):
            row[: len(one.traits)], row[-1] = one.traits, _BETWEEN_KINDS * one.is_song
        return dict(zip(BOX, edges.T, strict=True)) | {
            "contrast_db": np.array([one.contrast_db for one in sounds], np.float32),
            "is_song": np.array([one.is_song for one in sounds], bool),
            "is_steady": np.array([one.is_steady for one in sounds], bool),
            "traits": traits,
        }


@lru_cache(maxsize=16)
def front_end_at(sample_rate: int) -> FrontEnd:
    hop = quick_size(max(8, round(_HOP_S * sample_rate)))
    lengths = {"segment": 2 * hop, "advance": hop, "window": 2 * hop, "hop": hop, "first_bin": 1, "bins": hop - 1}
    return FrontEnd.model_validate(
        lengths | {"sample_rate": sample_rate, "floor_db": -200, "per_segment": False, "highpass_hz": None}
    )


def means_between(values: Values, edges: Values) -> Values:
    """The mean of the values between each two edges, which are fractional places among them."""
    at_edges = np.interp(edges + 0.5, np.arange(len(values) + 1.0), running_sum(values))
    return (at_edges[1:] - at_edges[:-1]) / (edges[1:] - edges[:-1])


def running_sum(values: Values) -> Values:
    """From 0, before the first."""
    so_far = np.zeros(len(values) + 1)
    values.cumsum(dtype=float, out=so_far[1:])
    return so_far


def pooled(power: Samples, frames: int) -> Samples:
    """The mean of each so many frames."""
    whole = power[: len(power) // frames * frames].reshape(-1, frames, power.shape[1])
    return np.einsum("ijk->ik", whole) / np.float32(frames)


def around(is_in: NDArray[np.bool_], at: int, gap: int) -> slice:
    """The stretch that holds `at`, across gaps of up to `gap`."""
    is_in[at] = True
    (places,) = is_in.nonzero()
    (breaks,) = (places[1:] - places[:-1] > gap + 1).nonzero()
    after = int(places[breaks].searchsorted(at))
    first, last = breaks[after - 1] + 1 if after else 0, breaks[after] if after < len(breaks) else -1
    return slice(int(places[first]), int(places[last]) + 1)


def distances(first: Values, second: Values) -> NDArray[np.float32]:
    """Between each row of traits in the one and each in the other."""
    first, second = first.astype(np.float32), second.astype(np.float32)
    squares = np.square(first).sum(axis=1)[:, np.newaxis] + np.square(second).sum(axis=1) - 2 * first @ second.T
    return np.sqrt(np.maximum(squares, 0))


def box_fit(first: Columns, second: Columns, *, of_smaller: bool = False) -> Values:
    """For each pair of boxes, the share of the longer's time that both hold, or 0 if they share little of a band."""
    times, bands = ([Spans(one[low], one[high]) for one in (first, second)] for low, high in (BOX[:2], BOX[2:]))
    is_apart = overlap_s(*bands) < 0.5 * np.minimum(bands[0].duration_s, bands[1].duration_s)
    whole_s = (np.minimum if of_smaller else np.maximum)(times[0].duration_s, times[1].duration_s)
    return np.where(is_apart, 0, overlap_s(*times) / np.maximum(whole_s, 1e-9))


def same_sounds(boxes: Columns, *, of_smaller: bool = True) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows of each two boxes that are on one channel and mostly coincide."""
    boxes = {name: boxes[name] for name in ("channel", *BOX)}
    one, other = overlapping_pairs(Spans.of_rows(boxes))
    fits = box_fit(take(boxes, one), take(boxes, other), of_smaller=of_smaller) > 0.5
    is_same = fits & (boxes["channel"][one] == boxes["channel"][other])
    return one[is_same], other[is_same]
