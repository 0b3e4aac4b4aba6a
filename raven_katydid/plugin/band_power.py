"""Sound as the power in [frames, bands], which is all that `stream` hears, and a quarter as many numbers as samples."""

from bisect import bisect
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from raven_katydid.audio.front_end import QUIETEST_PEAK
from raven_katydid.audio.recording import Samples
from raven_katydid.dataset.lower_rates import through_rate
from raven_katydid.dataset.power_store import PowerStore

_STOCK_FRAMES = 8192


class PowerMixer:
    """Does to power what would have happened to the waveform."""

    def __init__(self, store: PowerStore) -> None:
        self.store, self.front_end = store, store.front_end
        weights, random = store.bands, np.random.default_rng(0)
        frames = _STOCK_FRAMES + self.front_end.frames
        self._white = random.standard_normal((frames + 1) * self.front_end.hop, np.float32)
        self._noise = store.of_samples(self._white)
        # Two sounds cancel or add by chance. Without that, a mixture would be smoother than any real recording.
        one, other = (store.of_samples(self._white + sign * self._white[::-1]) for sign in (1, -1))
        self._interference = (one - other) / (2 * np.sqrt(self._noise * store.of_samples(self._white[::-1])))
        self._hertz_per_band = (self.front_end.bin_hz / weights.max(axis=0)).astype(np.float32)
        self.heights = (np.linspace(0, 1, len(weights)) @ weights).astype(np.float32)
        """Where each band lies, from 0 at the lowest bin to 1 at the highest."""
        self._middles_hz = (
            self.front_end.low_hz + self.heights * (self.front_end.high_hz - self.front_end.low_hz)
        ).tolist()
        self.passed_at = lru_cache(None)(self._passed_at)

    def add(self, one: Samples, other: Samples, gain: float, random: np.random.Generator) -> Samples:
        """`gain` scales the power of `other`."""
        other = other * np.float32(gain)
        result = np.sqrt(one)
        result *= np.sqrt(other)
        result *= self._drawn(self._interference, random)
        result += one
        result += other
        return np.abs(result, out=result)

    def peak(self, sound: Samples) -> float:
        """The power of its loudest frame."""
        return max(float((sound @ self._hertz_per_band).max()), QUIETEST_PEAK**2)

    def gain_for(self, sound: Samples, other: Samples, db: float) -> float:
        """What brings the peak of `other` to `db` relative to that of `sound`."""
        return 10 ** (db / 10) * self.peak(sound) / self.peak(other)

    def loudest_moment(self, sound: Samples, frames: slice, low_hz: float, high_hz: float) -> tuple[int, int]:
        low = min(bisect(self._middles_hz, low_hz), sound.shape[1] - 1)
        box = sound[frames, low : max(low + 1, bisect(self._middles_hz, high_hz))]
        frame, band = divmod(int(box.argmax()), box.shape[1])
        return frames.start + frame, low + band

    def transposed(self, sound: Samples, factor: float) -> Samples:
        """Each band takes the power of the one nearest to its own pitch over `factor`."""
        places = np.interp(np.divide(self._middles_hz, factor), self._middles_hz, np.arange(sound.shape[1]))
        return sound.take(places.round().astype(int), axis=1)

    def white_noise(self, random: np.random.Generator) -> Samples:
        """With a standard deviation of 1."""
        return self._drawn(self._noise, random)

    def speckle(self, random: np.random.Generator) -> Samples:
        """The ups and downs of noise, about a mean of 1."""
        return self.white_noise(random) * np.float32(self.front_end.sample_rate / 2)

    def _drawn(self, stock: Samples, random: np.random.Generator) -> Samples:
        return stock[int(random.random() * _STOCK_FRAMES) :][: self.front_end.frames]

    def _passed_at(self, rate: int) -> NDArray[np.float32]:
        """The share of each band that a recorder at a lower rate catches."""
        white = self._white[: 512 * self.front_end.hop]
        heard, whole = (
            self.store.of_samples(one) for one in (through_rate(white, self.front_end.sample_rate, rate), white)
        )
        return (np.median(heard, axis=0) / np.median(whole, axis=0)).astype(np.float32)


class Mixing(NamedTuple):
    """All that the steps of a chain need for one example."""

    mixer: PowerMixer
    random: np.random.Generator
    moments: Sequence[tuple[int, int]] = ()
    """The frame and band in which each of its calls is loudest."""
