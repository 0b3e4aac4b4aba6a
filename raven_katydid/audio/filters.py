"""Zero-phase FIR filters. `scipy.signal` takes a second to import, so only those who need a Butterworth pay for it."""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from model_bundle.description import Butterworth
from raven_katydid.audio.fourier import irfft, rfft
from raven_katydid.audio.recording import Samples

PAPER_ORDER = 12
SAMPLES_PER_FFT_CALL = 1 << 18
"""More would leave the processor's cache, and with fewer the threads would more often wait for each other."""
_STOP_BAND_DB = 80
_NEGLIGIBLE_TAIL = 2e-5
_LONGEST_REACH = 1 << 20


@cache
def butterworth_taps(design: Butterworth, sample_rate: int) -> Samples:
    """The response of a Butterworth filter run forwards and backwards, as Koogu runs it, as a fixed FIR."""
    from scipy import signal

    sections = signal.butter(design.order, np.squeeze(design.cutoff_hz), design.kind, fs=sample_rate, output="sos")
    slowest_pole = max(np.abs(np.roots(section[3:])).max() for section in sections)
    centre = min(_LONGEST_REACH, round(20 / (1 - slowest_pole + 1e-12)) + 64)
    response = signal.sosfiltfilt(sections, signal.unit_impulse(2 * centre + 1, centre), padtype=None)
    reach = max(1, centre - np.searchsorted(np.cumsum(np.abs(response)), _NEGLIGIBLE_TAIL))
    return response[centre - reach : centre + reach + 1].astype(np.float32)


def highpass_taps(cutoff_hz: float, sample_rate: int) -> Samples:
    return butterworth_taps(Butterworth(PAPER_ORDER, (cutoff_hz,), "highpass"), sample_rate)


@cache
def lowpass_taps(pass_hz: float, stop_hz: float, sample_rate: int) -> Samples:
    """By Kaiser's window, and his formulas for its length and shape."""
    reach = math.ceil((_STOP_BAND_DB - 7.95) / (2.285 * 2 * math.pi * (stop_hz - pass_hz) / sample_rate) + 1) // 2
    window = np.kaiser(2 * reach + 1, 0.1102 * (_STOP_BAND_DB - 8.7))
    taps = window * np.sinc(np.arange(-reach, reach + 1) * (pass_hz + stop_hz) / sample_rate)
    return (taps / taps.sum()).astype(np.float32)


def convolve_valid(samples: Samples, taps: Samples) -> Samples:
    """Filter each row, keeping only the samples that every tap reaches.

    By overlap-save, a few pieces at a time, which is three times as fast as `scipy.signal.oaconvolve`.
    """
    count = samples.shape[1] - len(taps) + 1
    size = 1 << min(max(1000, 4 * len(taps)), samples.shape[1]).bit_length()
    step, at_once = size - len(taps) + 1, max(1, SAMPLES_PER_FFT_CALL // size)
    pieces = sliding_window_view(np.pad(samples, [(0, 0), (0, -count % step)]), size, axis=1)[:, ::step]
    response = rfft(taps, size)
    result = np.empty((*pieces.shape[:2], step), np.float32)
    for row, first in product(range(len(samples)), range(0, pieces.shape[1], at_once)):
        spectra = rfft(pieces[row, first : first + at_once])
        spectra *= response
        result[row, first : first + at_once] = irfft(spectra, size)[:, -step:]
    return result.reshape(len(samples), -1)[:, :count]


def filter_whole(samples: Samples, taps: Samples) -> Samples:
    """Filter each row, changing neither its timing nor its length."""
    return convolve_valid(np.pad(samples, [(0, 0), (len(taps) // 2,) * 2]), taps)


def filter_blocks(blocks: Iterable[Samples], taps: Samples) -> Iterator[Samples]:
    """Filter a stream of [channels, samples] blocks, changing neither its timing nor its length."""
    reach = len(taps) // 2
    waiting = None
    for block in blocks:
        if waiting is None:
            waiting = np.zeros((len(block), reach), np.float32)
        waiting = np.concatenate([waiting, block], axis=1)
        if waiting.shape[1] >= len(taps):
            yield convolve_valid(waiting, taps)
            waiting = waiting[:, -2 * reach :]
    if waiting is not None and waiting.shape[1] > reach:
        yield convolve_valid(np.pad(waiting, [(0, 0), (0, reach)]), taps)
