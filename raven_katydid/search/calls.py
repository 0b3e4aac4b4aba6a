"""Calls: sounds that rise above what their band usually holds, so that a chorus is no part of them.

The loudest point that is left seeds a call. Its band is found there, and then its extent within that band alone. So
two animals that call at once are parted, if their bands differ.
"""

import math

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from raven_katydid.audio.fourier import autocorrelation, quick_size
from raven_katydid.audio.recording import Samples
from raven_katydid.detection.pulses import smoothed
from raven_katydid.search.sounds import Sound, Spectrogram, Values, around, means_between, pooled, running_sum

GAPS_S = (0.15, 0.04, 0.008, 0.5)
"""The pauses that a call may hold, the usual one first. To one person a call is a pulse, and to another a train."""

_CELL = 4
"""Frames."""
_SEED, _SEED_IN_BOX = 4.4, 3.3
_TIME_RANGE, _BAND_RANGE = 10 ** (11 / 10), 10 ** (13 / 10)
_ECHO_S = 0.07
_MOST_PER_S = 30
_SHARES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
"""Of its energy, below each of its pitches."""
_LAGS_S = np.geomspace(0.002, 0.5, 112)
_BLUR = np.exp(-0.5 * np.square(np.arange(-3, 4) / 1.1))
_BLUR /= _BLUR.sum()
_QUARTERS = np.linspace(0, 1, 5)
_WEIGHTS = np.r_[10, 12, 16, 12, 10, 1, 1.6, 20, 1.8, np.full(4, 18), np.full(56, 1.9)]
"""Five pitches, the band's width, duration, sweep, hoarseness, contour and rhythm. One species' calls lie 1 apart."""
FINE_TRAITS = slice(8, 13)
"""Hoarseness and contour. They help to rank matches, but vary enough to scatter a species among many types."""


class Calls:
    def __init__(self, spectrogram: Spectrogram) -> None:
        self._spectrogram = spectrogram
        pitches = np.log(spectrogram.hertz(np.arange(spectrogram.power.shape[1])))
        self._pitch_powers = np.vander(pitches, 3, increasing=True)
        cells = pooled(spectrogram.power, _CELL)
        slow = np.sort(pooled(cells, 8).T)
        quiet, usual = (slow[:, int(share * slow.shape[1])] for share in (0.15, 0.45))
        # A chorus swells and fades, and a call must rise above its swell. An empty band holds only what leaks into it.
        self._floor = np.minimum(usual * np.sqrt(usual / quiet), 6 * quiet) + 1e-8 * slow.max()
        cells /= self._floor
        self._seeds = cells.copy()
        self._seeds[:, 1:-1] += cells[:, 2:] + cells[:, :-2]
        self._seeds /= 3
        # What lasts longer need not be as loud.
        np.maximum(self._seeds, 1.6 * uniform_filter1d(self._seeds, 4, axis=0), out=self._seeds)

    def all_in(self, bins: slice, gap_s: float) -> list[Sound]:
        """Those that are loudest within these bins."""
        power, hop_s = self._spectrogram.power, self._spectrogram.hop_s
        seeds = self._seeds.copy()
        found: list[Sound] = []
        is_taken = np.zeros(power.shape, bool)
        cells, places = np.nonzero(seeds[:, bins] > _SEED)
        places += bins.start
        heights = seeds[cells, places]
        order = np.flatnonzero(heights >= maximum_filter1d(heights, 3)) if len(cells) else cells
        order = order[np.argsort(-heights[order], kind="stable")]
        cells, places, left = cells[order], places[order], _MOST_PER_S * len(power) * hop_s
        everywhere = slice(0, len(power)), slice(0, power.shape[1])
        for cell, place in zip(cells.tolist(), places.tolist(), strict=True):
            if not seeds[cell, place]:
                continue
            if (left := left - 1) < 0:
                break
            sound = self._grown(self._loudest(cell, place, everywhere[0]), place, gap_s, *everywhere, is_taken)
            if not any(_is_part(sound, louder) for louder in found):
                found.append(sound)
            band = self._skirts(sound)
            first, stop = max(0, sound.frames.start // _CELL - 2), sound.frames.stop // _CELL + 4
            is_taken[sound.frames, band] = True
            echoes = seeds[first : stop + round(_ECHO_S / hop_s / _CELL), band]
            echoes[echoes < seeds[cell, place] / 8] = 0
            seeds[first:stop, band] = 0
        return found

    def in_box(self, frames: slice, bins: slice) -> tuple[Sound, float, float] | None:
        """The loudest call there, the one of `GAPS_S` that would find it whole and alone, and how nearly so."""
        first = min(frames.start // _CELL, len(self._seeds) - 1)
        seeds = self._seeds[first : max(first + 1, frames.stop // _CELL), bins]
        if seeds.max() < _SEED_IN_BOX:
            return None
        cell, place = np.add(np.unravel_index(seeds.argmax(), seeds.shape), (first, bins.start)).tolist()
        length, width = self._spectrogram.power.shape
        is_taken = np.zeros((length, width), bool)
        whole, band = slice(0, length), slice(max(0, bins.start - 2), min(width, bins.stop + 2))
        frames = slice(min(frames.start, cell * _CELL), max(frames.stop, (cell + 1) * _CELL))
        at = self._loudest(cell, place, frames)
        boxed = self._grown(at, place, max(GAPS_S), frames, band, is_taken)
        fits = [_fit(boxed.frames, self._grown(at, place, gap_s, whole, band, is_taken).frames) for gap_s in GAPS_S]
        return boxed, next(gap_s for gap_s, fit in zip(GAPS_S, fits, strict=True) if fit >= 0.7 * max(fits)), max(fits)

    def _loudest(self, cell: int, place: int, frames: slice) -> int:
        """The frame that made a seed."""
        first, stop = max(frames.start, (cell - 2) * _CELL), min(frames.stop, (cell + 2) * _CELL)
        return first + int(self._spectrogram.power[first:stop, place].argmax())

    def _grown(self, at: int, place: int, gap_s: float, frames: slice, bins: slice, is_taken: np.ndarray) -> Sound:
        power, hop_s = self._spectrogram.power, self._spectrogram.hop_s
        gap, reach = round(gap_s / hop_s), round(min(4, 0.2 + 25 * gap_s) / hop_s)
        near = slice(max(frames.start, at - reach), min(frames.stop, at + reach))
        own = slice(max(near.start, at - _CELL), min(near.stop, at + _CELL + 1))
        weights = np.ones(own.stop - own.start, np.float32)
        # Band and extent each depend on the other, and a sweep shows its whole band only in its whole extent.
        for _ in range(2):
            band = self._band(weights @ power[own, bins] / weights.sum(), bins, place)
            heard = power[near, band].copy()
            np.copyto(heard, self._floor[band], where=is_taken[near, band])
            level = heard @ (1 / self._floor[band]) / (band.stop - band.start)
            smooth = np.convolve(level - 1, (0.25, 0.5, 0.25))[1:-1]
            peak = max(float(smooth[max(0, at - near.start - 2) : at - near.start + 3].max()), 0.1)
            chance = 0.5 + 6 / math.sqrt(band.stop - band.start)
            least = max(peak / _TIME_RANGE, min(max(peak, chance) / 2, chance))
            inside = around(smooth > least, at - near.start, gap)
            own = slice(near.start + inside.start, near.start + inside.stop)
            envelope = np.maximum(level[inside] - 1 - least / 2, 1e-6)
            weights = np.sqrt(envelope)
        band = self._band(weights @ power[own, bins] / weights.sum(), bins, place)
        excess = np.maximum(power[own, band] - self._floor[band], 1e-6 * self._floor[band])
        return Sound(own, band, self._traits(excess, envelope, band), 10 * math.log10(1 + peak))

    def _skirts(self, sound: Sound) -> slice:
        """Its band, and as far beyond as its level keeps falling."""
        level = self._spectrogram.power[sound.frames].mean(axis=0) / self._floor
        is_in = level > 1.5
        first, stop = sound.bins.start, sound.bins.stop
        is_in[:first] &= level[:first] < 1.2 * level[1 : first + 1]
        is_in[stop:] &= level[stop:] < 1.2 * level[stop - 1 : -1]
        is_in[max(0, first - 1) : stop + 1] = True
        return around(is_in, first, 0)

    def _band(self, spectrum: Samples, bins: slice, place: int) -> slice:
        excess = spectrum - self._floor[bins]
        at = place - bins.start
        top = excess[max(0, at - 1) : at + 2].max()
        found = around((excess > top / _BAND_RANGE) & (excess > 0.4 * self._floor[bins]), at, 1)
        return slice(bins.start + found.start, bins.start + found.stop)

    def _traits(self, excess: Samples, envelope: Values, band: slice) -> Values:
        hop_s, weights, shares = self._spectrogram.hop_s, np.sqrt(envelope), envelope / envelope.sum()
        so_far, edges = running_sum(weights @ excess), np.arange(band.start - 0.5, band.stop)
        pitches = np.log(self._spectrogram.hertz(np.interp(_SHARES * so_far[-1], so_far, edges)) / 10_000)
        energy, first, second = (excess @ self._pitch_powers[band]).T
        centres = first / energy
        hoarseness = math.sqrt(max((second / energy - centres * centres) @ shares, 0))
        centres -= centres @ shares
        # A sweep has another pitch where each pulse swells than where it fades.
        slope = np.convolve(smoothed(weights, 2), (1, 0, -1))[1:-1] * weights
        sweep = slope @ centres / (np.abs(slope).sum() + 1e-12)
        elapsed = running_sum(weights)
        risen = np.interp(_QUARTERS * elapsed[-1], elapsed, running_sum(weights * centres))
        contour = (risen[1:] - risen[:-1]) * 4 / elapsed[-1]
        likeness = autocorrelation(envelope**0.75, quick_size(2 * len(envelope)))
        rhythm = np.convolve(means_between(likeness / likeness[0], _LAGS_S / hop_s), _BLUR, "same")
        width, duration_s = pitches[-1] - pitches[0], len(envelope) * hop_s
        single = [math.log(width + 0.02), math.log(duration_s + 0.01), sweep, math.log(hoarseness + 0.01)]
        return np.concatenate([pitches, single, contour, np.sqrt(np.maximum(rhythm[::2], 0) + 0.01)]) * _WEIGHTS


def _fit(one: slice, other: slice) -> float:
    """Shared frames over joint frames."""
    shared = min(one.stop, other.stop) - max(one.start, other.start)
    return shared / (max(one.stop, other.stop) - min(one.start, other.start))


def _is_part(sound: Sound, louder: Sound) -> bool:
    """An overtone, or what is left at the edge of a call."""
    if (shared := min(sound.frames.stop, louder.frames.stop) - max(sound.frames.start, louder.frames.start)) <= 0:
        return False
    if _fit(sound.bins, louder.bins) > 0.3 and shared > 0.5 * (sound.frames.stop - sound.frames.start):
        return True
    return sound.contrast_db < louder.contrast_db - 6 and _fit(sound.frames, louder.frames) > 0.7
