"""Fourier transforms along the last axis, scaled as NumPy's are.

These are DUCC's, from which SciPy's descend. Unlike those they use the processor's wider instructions, and they take
no time to import. SciPy's stand in on Intel Macs and Windows on ARM, for which DUCC is not built.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

try:
    from ducc0 import fft
except ModuleNotFoundError:
    import scipy.fft
    import scipy.fftpack

    fft = None

Array = NDArray[Any]
_BY_LENGTH = 2


def rfft(values: Array, size: int | None = None) -> Array:
    return fft.r2c(_padded(values, size), (-1,)) if fft else scipy.fft.rfft(values, size)


def rfft_parts(rows: Array) -> Array:
    """A column for each row, in which bin `k` has its real part at place `2k - 1` and its imaginary part at `2k`."""
    parts = np.empty((rows.shape[1] + 1, len(rows)), rows.dtype)
    parts[-1] = 0
    if fft:
        fft.r2r_fftpack(rows, (-1,), real2hermitian=True, forward=True, out=parts[:-1].T)
    else:
        parts[:-1] = scipy.fftpack.rfft(rows).T
    return parts


def irfft(spectra: Array, size: int) -> Array:
    return fft.c2r(spectra, (-1,), size, forward=False, inorm=_BY_LENGTH) if fft else scipy.fft.irfft(spectra, size)


def ifft(spectra: Array, size: int) -> Array:
    if not fft:
        return scipy.fft.ifft(spectra, size)
    return fft.c2c(_padded(spectra, size), (-1,), forward=False, inorm=_BY_LENGTH)


def autocorrelation(values: Array, size: int) -> Array:
    """At each lag from 0. A `size` of twice the length keeps the end from meeting the beginning."""
    waves = rfft(values, size)
    return irfft(waves * waves.conj(), size)[..., : values.shape[-1]]


def quick_size(least: int) -> int:
    return int(fft.good_size(least, True) if fft else scipy.fft.next_fast_len(least, real=True))


def _padded(values: Array, size: int | None) -> Array:
    if size is None or size == values.shape[-1]:
        return values
    padded = np.zeros((*values.shape[:-1], size), values.dtype)
    padded[..., : values.shape[-1]] = values
    return padded
