"""`audio.front_end` as Keras operations, for training and for bundles."""

from typing import Any

import keras
import numpy as np
from keras import ops

from raven_katydid.audio.front_end import DB_PER_NEPER, QUIETEST_PEAK, FrontEnd

Tensor = Any

_BLOCK = 32
_LARGEST_MATRIX = 4096


def highpass(segments: Tensor, front_end: FrontEnd) -> Tensor:
    """Filter [segments, samples], muting the edges that the filter cannot reach."""
    if (taps := front_end.taps) is None:
        return segments
    return ops.pad(convolve_valid(segments, taps), [(0, 0), (len(taps) // 2,) * 2])


def convolve_valid(segments: Tensor, taps: np.ndarray) -> Tensor:
    """Filter each row, keeping only the samples that every tap reaches.

    Rows are folded into blocks, each a channel, so that this is one matrix product. With a single channel,
    TensorFlow would copy every sample once for each tap.
    """
    outputs = segments.shape[-1] - len(taps) + 1
    blocks_in_kernel = (len(taps) + 2 * _BLOCK - 2) // _BLOCK
    blocks = -(-outputs // _BLOCK) + blocks_in_kernel - 1
    kernel = np.zeros((blocks_in_kernel * _BLOCK, _BLOCK), np.float32)
    for shift in range(_BLOCK):
        kernel[shift : shift + len(taps), shift] = taps[::-1]
    folded = ops.reshape(ops.pad(segments, [(0, 0), (0, blocks * _BLOCK - segments.shape[-1])]), (-1, blocks, _BLOCK))
    filtered = ops.conv(folded, kernel.reshape(-1, _BLOCK, _BLOCK), padding="valid")
    return ops.reshape(filtered, (-1, filtered.shape[1] * _BLOCK))[:, :outputs]


def normalise(samples: Tensor) -> Tensor:
    centred = samples - ops.mean(samples, axis=-1, keepdims=True)
    return centred * (1 / ops.maximum(ops.max(ops.abs(centred), axis=-1, keepdims=True), QUIETEST_PEAK))


def spectrogram_db(samples: Tensor, front_end: FrontEnd, *, by_matrix: bool = False) -> Tensor:
    """From [..., samples] to [..., bins, frames].

    `by_matrix` is for bundles: the FFT of TensorFlow 2.7 is imprecise at lengths that are not powers of two.
    """
    frames = ops.extract_sequences(samples, front_end.window, front_end.hop)
    band = slice(front_end.first_bin, front_end.first_bin + front_end.bins)
    if by_matrix and front_end.window <= _LARGEST_MATRIX and front_end.window.bit_count() > 1:
        basis = np.fft.rfft(np.diag(front_end.taper.astype(float)))[:, band]
        real, imaginary = (ops.matmul(frames, part.astype(np.float32)) for part in (basis.real, basis.imag))
    else:
        real, imaginary = (part[..., band] for part in ops.rfft(frames * front_end.taper))
    power = ops.square(real) + ops.square(imaginary)
    return ops.swapaxes(DB_PER_NEPER * ops.log(power + front_end.floor), -1, -2)


class Spectrogram(keras.layers.Layer):
    """From raw [segments, samples] to the spectrograms that a network with this front end takes."""

    def __init__(self, front_end: FrontEnd) -> None:
        super().__init__(name="spectrogram")
        self.front_end = front_end

    def call(self, segments: Tensor) -> Tensor:
        if self.front_end.per_segment:
            segments = normalise(highpass(segments, self.front_end))
        return spectrogram_db(segments, self.front_end, by_matrix=True)
