"""Zero-phase FIR filters. `scipy.signal` takes a second to import, so only those who filter pay for it."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from model_bundle.description import Butterworth
from raven_katydid.audio.recording import Samples

PAPER_ORDER = 12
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
    from scipy import signal

    count, beta = signal.kaiserord(80, 2 * (stop_hz - pass_hz) / sample_rate)
    cutoff_hz = (pass_hz + stop_hz) / 2
    return signal.firwin(count | 1, cutoff_hz, window=("kaiser", beta), fs=sample_rate).astype(np.float32)


def convolve_valid(samples: Samples, taps: Samples) -> Samples:
    """Filter each row, keeping only the samples that every tap reaches."""
    from scipy import signal

    return signal.oaconvolve(samples, taps[np.newaxis], mode="valid", axes=-1)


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
