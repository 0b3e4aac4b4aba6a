"""The spectrum and envelope of a stretch of audio, within a band."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from raven_katydid.audio.recording import Samples
from raven_katydid.audio.tracks import Track

_MOST_SAMPLES = 1 << 16
"""In one FFT. A longer stretch is taken in pieces."""
_FEWEST_SAMPLES = 2048
_FADE_S = 0.001
"""Just outside the stretch. It keeps a loud sound of another band from leaking in."""


class Stretch:
    def __init__(self, track: Track, first: int, stop: int, band_hz: tuple[float, float]) -> None:
        self._track, self._fade = track, _fade(track.sample_rate)
        pieces = math.ceil((stop - first) / (_MOST_SAMPLES - 2 * len(self._fade)))
        self._firsts = range(first, stop, math.ceil((stop - first) / pieces))
        self._size = _quick_size(max(_FEWEST_SAMPLES, self._firsts.step + 2 * len(self._fade)))
        self.duration_s, self.bin_hz = (stop - first) / track.sample_rate, track.sample_rate / self._size
        lowest = min(self._size // 2, max(1, int(band_hz[0] / self.bin_hz)))
        self._band = slice(lowest, max(lowest, math.ceil(band_hz[1] / self.bin_hz)) + 1)
        self.low_hz = lowest * self.bin_hz
        self._scale = 1 / (stop - first + 0.75 * len(self._fade))

    def spectrum(self) -> Samples:
        """Power density from `low_hz` up, on a scale that does not depend on the length."""
        return np.asarray(sum(np.square(np.abs(waves)) for waves in self._waves())) * self._scale

    def power(self) -> float:
        return sum(float(np.vdot(waves, waves).real) for waves in self._waves()) * self._scale / self._size

    def spectrum_and_envelope(self) -> tuple[Samples, Samples]:
        """The second is `power` over time."""
        spectrum, envelopes, reach = np.zeros(1, np.float32), [], len(self._fade)
        for waves in self._waves():
            spectrum = spectrum + np.square(np.abs(waves))
            # The band alone, turned back into time, gives its envelope in far fewer samples.
            steps = _quick_size(max(len(waves), 64))
            opens, closes = (round(at * steps / self._size) for at in (reach, reach + self._firsts.step))
            amplitude = np.abs(scipy.fft.ifft(waves, steps)[opens : max(opens + 1, closes)])
            envelopes.append(np.square(amplitude * (steps / self._size)))
        return spectrum * self._scale, np.concatenate(envelopes)

    def _waves(self) -> Iterator[NDArray[np.complex64]]:
        reach = len(self._fade)
        for first in self._firsts:
            heard = self._track.read(first - reach, first + self._firsts.step + reach)
            samples = np.zeros(self._size, np.float32)
            np.subtract(heard, heard.sum() / len(heard), out=samples[: len(heard)])
            samples[:reach] *= self._fade
            samples[len(heard) - reach : len(heard)] *= self._fade[::-1]
            yield scipy.fft.rfft(samples, overwrite_x=True)[self._band]


def _quick_size(least: int) -> int:
    """Few sizes, so that the FFT seldom needs a new plan."""
    power = 1 << (least - 1).bit_length()
    return power * 3 // 4 if least <= power * 3 // 4 else power


@lru_cache(maxsize=8)
def _fade(sample_rate: int) -> Samples:
    length = max(2, round(_FADE_S * sample_rate))
    return np.hanning(2 * length + 1)[:length].astype(np.float32)
