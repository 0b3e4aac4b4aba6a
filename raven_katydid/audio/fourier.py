"""Fourier transforms along the last axis, scaled as NumPy's are.

These are DUCC's, from which SciPy's descend. Unlike those they use the processor's wider instructions, and they take
no time to import.
"""

from typing import Any

import numpy as np
from ducc0 import fft
from numpy.typing import NDArray

Array = NDArray[Any]
_BY_LENGTH = 2


def rfft(values: Array, size: int | None = None) -> Array:
    return fft.r2c(_padded(values, size), (-1,))


def rfft_parts(rows: Array) -> Array:
    """A column for each row, in which bin `k` has its real part at place `2k - 1` and its imaginary part at `2k`."""
    parts = np.empty((rows.shape[1] + 1, len(rows)), rows.dtype)
    parts[-1] = 0
    fft.r2r_fftpack(rows, (-1,), real2hermitian=True, forward=True, out=parts[:-1].T)
    return parts


def irfft(spectra: Array, size: int) -> Array:
    return fft.c2r(spectra, (-1,), size, forward=False, inorm=_BY_LENGTH)


def ifft(spectra: Array, size: int) -> Array:
    return fft.c2c(_padded(spectra, size), (-1,), forward=False, inorm=_BY_LENGTH)


def quick_size(least: int) -> int:
    return int(fft.good_size(least, True))


def _padded(values: Array, size: int | None) -> Array:
    if size is None or size == values.shape[-1]:
        return values
    padded = np.zeros((*values.shape[:-1], size), values.dtype)
    padded[..., : values.shape[-1]] = values
    return padded
