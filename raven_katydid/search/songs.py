"""Songs: sounds that go on, and so stand out only from other frequencies. Each is described a few seconds at a time."""

import math

import numpy as np
import scipy.fft

from raven_katydid.detection.pulses import smoothed
from raven_katydid.search.sounds import Sound, Spectrogram, Values, around, means_between

PIECE_S = 4.0
_RANGE = 10 ** (15 / 10)
_LEAST_PROMINENCE = 10 ** (5 / 10)
_MOST_AT_ONCE = 4
_RATES_HZ = np.geomspace(0.7, 360, 49)
_PITCHES_HZ = np.geomspace(1000, 200_000, 81)
_LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_WEIGHTS = 0.6 * np.r_[np.full(5, 0.65), np.full(80, 0.3), np.full(48, 0.3), np.full(10, 0.5)]


def songs_in(spectrogram: Spectrogram, frames: slice, bins: slice) -> list[Sound]:
    """Those that are loudest within these bins. In each piece of the time, the loudest comes first."""
    pieces = max(1, round((frames.stop - frames.start) * spectrogram.hop_s / PIECE_S))
    edges = np.linspace(frames.start, frames.stop, pieces + 1).astype(int).tolist()
    return [song for piece in map(slice, edges, edges[1:]) for song in _in_piece(spectrogram, piece, bins)]


def _in_piece(spectrogram: Spectrogram, frames: slice, bins: slice) -> list[Sound]:
    power = spectrogram.power[frames]
    spectrum = power.mean(axis=0)
    smooth = np.convolve(np.pad(spectrum, 1, "edge"), (0.25, 0.5, 0.25), "valid")
    tops = 1 + np.flatnonzero((smooth[1:-1] > smooth[:-2]) & (smooth[1:-1] >= smooth[2:]))
    tops = tops[(tops >= bins.start) & (tops < bins.stop) & (smooth[tops] > smooth.max() * 1e-5)]
    found: list[Sound] = []
    for top in tops[np.argsort(-smooth[tops])].tolist():
        # Its slopes, as far as the deepest valley before anything louder.
        lower = around(smooth <= smooth[top], top, 0)
        first, last = lower.start + int(smooth[lower.start : top + 1].argmin()), top
        last += int(smooth[top : lower.stop].argmin())
        prominence = smooth[top] / max(smooth[first], smooth[last])
        if prominence < _LEAST_PROMINENCE or any(one.bins.start <= top < one.bins.stop for one in found):
            continue
        slopes = slice(first, last + 1)
        inner = around(smooth[slopes] > smooth[top] / _RANGE, top - first, 1)
        band = slice(first + inner.start, first + inner.stop)
        envelope = power[:, band].sum(axis=1, dtype=float)
        slow = smoothed(envelope, 2)
        (loud,) = np.nonzero(slow >= slow.max() / _RANGE)
        own = slice(frames.start + int(loud[0]), frames.start + int(loud[-1]) + 1)
        traits = _traits(spectrogram, spectrum, slopes, band, envelope)
        found.append(
            Sound(own, band, traits, 10 * math.log10(prominence), is_song=True, is_steady=len(loud) > 0.7 * len(slow))
        )
        if len(found) == _MOST_AT_ONCE:
            break
    return found


def _traits(spectrogram: Spectrogram, spectrum: Values, slopes: slice, band: slice, envelope: Values) -> Values:
    own = np.zeros(len(spectrum))
    own[slopes] = spectrum[slopes] / spectrum[band].max()
    shape = np.log10(np.maximum(means_between(own, _PITCHES_HZ / spectrogram.bin_hz - 1), 0) + 0.003)
    amplitude = np.sqrt(envelope / envelope.mean())
    size = 1 << max(12, len(amplitude).bit_length())
    swing = (amplitude - amplitude.mean()) * np.hanning(len(amplitude))
    beats = np.square(np.abs(scipy.fft.rfft(swing, size))) / len(amplitude)
    rhythm = np.log10(np.maximum(means_between(beats, _RATES_HZ * size * spectrogram.hop_s), 0) + 1e-4)
    slow = smoothed(amplitude, 8)
    ranks = (_LEVELS * len(amplitude)).astype(int)
    levels = [np.log(np.sort(one)[ranks] + 0.05) for one in (slow, amplitude / (slow + 1e-6))]
    return np.concatenate([spectrogram.pitches(spectrum[band], band), shape, rhythm, *levels]) * _WEIGHTS
