"""Songs: sounds that go on, and so stand out only from other frequencies. Each is described a few seconds at a time."""

import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from raven_katydid.audio.fourier import autocorrelation, rfft
from raven_katydid.detection.pulses import smoothed
from raven_katydid.search.sounds import Sound, Spectrogram, Values, around, means_between

PIECE_S = 5.0
_RANGE = 10 ** (15 / 10)
_LEAST_PROMINENCE = 10 ** (3 / 10)
_MOST_AT_ONCE = 4
_FEWEST_FRAMES = 16
_RATES_HZ = np.geomspace(0.7, 360, 73)
_PITCHES_HZ = np.geomspace(500, 180_000, 93)
_LAGS_S = np.geomspace(0.002, 1, 41)
_SCALES = ((0, 4), (2, 16), (8, 64), (32, 256))
"""Swings of four speeds. Each is what smoothing over so many frames leaves, less what smoothing over more does."""
_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


def songs_in(spectrogram: Spectrogram, frames: slice, bins: slice) -> list[Sound]:
    """Those that are loudest within these bins. In each piece of the time, the loudest comes first."""
    pieces = max(1, round((frames.stop - frames.start) * spectrogram.hop_s / PIECE_S))
    edges = np.linspace(frames.start, frames.stop, pieces + 1).astype(int).tolist()
    return [song for piece in map(slice, edges, edges[1:]) for song in _in_piece(spectrogram, piece, bins)]


def _in_piece(spectrogram: Spectrogram, frames: slice, bins: slice) -> list[Sound]:
    if len(power := spectrogram.power[frames]) < _FEWEST_FRAMES:
        return []
    spectrum = power.mean(axis=0)
    smooth = np.convolve(np.pad(spectrum, 1, "edge"), (0.25, 0.5, 0.25), "valid")
    tops = 1 + np.flatnonzero((smooth[1:] > smooth[:-1]) & (smooth[1:] >= np.r_[smooth[2:], 0]))
    tops = tops[(tops >= bins.start) & (tops < bins.stop) & (smooth[tops] > smooth.max() * 1e-5)]
    found: list[Sound] = []
    for top in tops[np.argsort(-smooth[tops])].tolist():
        # Its slopes, as far as the deepest valley before anything louder.
        lower = around(smooth <= smooth[top], top, 0)
        first, last = lower.start + int(smooth[lower.start : top + 1].argmin()), top
        last += int(smooth[top : lower.stop].argmin())
        # A song may go on above the Nyquist frequency, and then has no valley on that side.
        prominence = smooth[top] / max(smooth[first], smooth[last] * (lower.stop < len(smooth)))
        if prominence < _LEAST_PROMINENCE or any(one.bins.start <= top < one.bins.stop for one in found):
            continue
        slopes = slice(first, last + 1)
        inner = around(smooth[slopes] > smooth[top] / min(_RANGE, prominence**0.6), top - first, 1)
        band = slice(first + inner.start, first + inner.stop)
        envelope = power[:, band].sum(axis=1, dtype=float)
        slow = smoothed(envelope, 2)
        (loud,) = np.nonzero(slow >= slow.max() / _RANGE)
        own = slice(frames.start + int(loud[0]), frames.start + int(loud[-1]) + 1)
        amplitude = np.sqrt(envelope / envelope.mean())
        traits = np.r_[
            _timbre(spectrogram, power, slopes, band, amplitude),
            _rhythm(amplitude, spectrogram.hop_s),
            _pulse_shape(spectrogram, power, band, amplitude),
        ]
        found.append(
            Sound(own, band, traits, 10 * math.log10(prominence), is_song=True, is_steady=len(loud) > 0.7 * len(slow))
        )
        if len(found) == _MOST_AT_ONCE:
            break
    return found


def _timbre(spectrogram: Spectrogram, power: Values, slopes: slice, band: slice, amplitude: Values) -> Values:
    """The shape of its peak, and the detail and outline of all that swells with it, which a chorus does not."""
    magnitude, spectrum = np.sqrt(power), power.mean(axis=0)
    swing = amplitude - smoothed(amplitude, 150)
    follows = np.maximum((swing - swing.mean()).astype(np.float32) @ magnitude, 1e-30) / magnitude.mean(axis=0)
    share, peak = np.clip(4 * follows / follows[band].max() - 0.4, 0, 1) ** 2, np.zeros(len(spectrum))
    share[slopes] = peak[slopes] = 1
    edges, spectrum = _PITCHES_HZ / spectrogram.bin_hz - 1, spectrum / spectrum[band].max()
    shape = np.log10(means_between(spectrum * peak, edges[::2]) + 0.003)
    whole = np.log10(means_between(spectrum * share, edges) + 1e-3)
    added = np.maximum((amplitude**2 - 1).astype(np.float32) @ power, 1e-30)
    added = np.log10(means_between(added / added[band].max(), edges[::2]) + 1e-4)
    return np.concatenate([0.17 * shape, 0.39 * (whole - gaussian_filter1d(whole, 3)), 0.1 * added])


def _rhythm(amplitude: Values, hop_s: float) -> Values:
    """How strongly it beats at each rate, how like itself it is after each lag, and how its level is spread."""
    size = 1 << max(12, len(amplitude).bit_length())
    swing = (amplitude - amplitude.mean()) * np.hanning(len(amplitude)) ** 0.3
    beats = np.square(np.abs(rfft(swing, size))) / len(amplitude)
    beats = np.log10(means_between(beats, _RATES_HZ * size * hop_s) + 1e-4)
    slow = smoothed(amplitude, 8) + 1e-6
    levels = np.log(np.quantile(slow, _LEVELS) + 0.05)
    roughness = math.log(np.square(amplitude - slow).sum() / np.square(slow).sum() + 1e-6)
    sharp = gaussian_filter1d(beats, 1)
    rates = [0.2 * gaussian_filter1d(beats, 1.7)[:48:2], 0.19 * sharp[48:]]
    peaks = (sharp - gaussian_filter1d(beats, 5))[::2]
    swing = amplitude - smoothed(amplitude, 200)
    likeness = autocorrelation(swing, 2 * size)
    likeness = means_between(likeness / (likeness[0] + 1e-30), _LAGS_S / hop_s)
    return np.concatenate([*rates, 0.18 * peaks, 0.28 * likeness, 0.3 * levels, [0.17 * roughness]])


def _pulse_shape(spectrogram: Spectrogram, power: Values, band: slice, amplitude: Values) -> Values:
    """At each speed: whether it swells faster than it fades, and how its pitch goes with its level."""
    bins = np.arange(power.shape[1])[max(0, band.start - 1) : band.stop + 1]
    pitch = power[:, bins] @ np.log(spectrogram.hertz(bins)) / power[:, bins].sum(axis=1)
    pitch = (pitch - np.average(pitch, weights=amplitude**2)) * amplitude
    traits = []
    for fine, coarse in _SCALES:
        level, bend = (smoothed(one, fine) - smoothed(one, coarse) for one in (amplitude, pitch))
        level, slope, bend = (one / (one.std() + 1e-30) for one in (level, np.gradient(level), bend))
        traits += [0.23 * np.arcsinh(np.mean(one * one * one)) for one in (level, slope)]
        traits += [0.4 * np.mean(one * bend) for one in (level, slope)]
    return np.array(traits)
