"""The default network. Its trunk can run once along a recording, and serve all the segments that overlap."""

from typing import Any

import keras
from keras import layers, ops

from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.networks.batch_norm import BatchNorm
from raven_katydid.networks.spectrogram import Tensor

_MOST_ROWS = 56
_WIDTHS = (16, 32, 64, 96)
_FEATURES = 192


@keras.saving.register_keras_serializable("raven_katydid")
class LocalLevel(layers.Layer):
    """Takes the recording's gain out of a dB spectrogram, one advance at a time.

    Each advance is measured by the frames that lie wholly within it. Those are the same along a recording
    as in any segment that holds the advance, whose last frame is missing when it comes last.
    """

    def __init__(self, frames_per_advance: int, range_db: float = 75, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.frames_per_advance, self.range_db = frames_per_advance, range_db

    def call(self, spectrogram: Tensor) -> Tensor:
        batch, bins = ops.shape(spectrogram)[:2]
        by_time = ops.pad(ops.swapaxes(spectrogram, 1, 2), [(0, 0), (0, 1), (0, 0)])
        advances = ops.reshape(by_time, (batch, -1, self.frames_per_advance * bins))
        within = (self.frames_per_advance - 1) * bins
        floored = ops.maximum(advances, ops.max(advances[:, :, :within], axis=2, keepdims=True) - self.range_db)
        centred = floored - ops.mean(floored[:, :, :within], axis=2, keepdims=True)
        return ops.swapaxes(ops.reshape(centred, (batch, -1, bins))[:, :-1], 1, 2)

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape


def trunk(front_end: FrontEnd) -> keras.Model:
    """From any number of advances to [positions, features], with nothing padded in time."""
    inputs = keras.Input((front_end.bins, None))
    x = LocalLevel(front_end.advance // front_end.hop)(inputs)
    x = ops.expand_dims(x, -1)

    frames = front_end.frames
    for depth, width in enumerate(_WIDTHS):
        rows = x.shape[1]
        # The first layer brings any number of bins down to the same few rows, and so to the same cost.
        stride = max(1, -(-rows // _MOST_ROWS)) if depth == 0 else 2 if rows > 6 else 1
        height = min(rows, stride + 2 if depth == 0 or stride == 1 else 3)
        height += (rows - height) % stride
        # A kernel of the same parity as the frames leaves none of them over.
        length = min(frames, (5 if depth == 0 else 3) if frames % 2 else 4)
        x = _convolution(x, width, (height, length), (stride, 2))
        frames = (frames - length) // 2 + 1
    x = _convolution(x, _FEATURES, (x.shape[1], 1))
    x = _convolution(x, _FEATURES, (1, min(frames, 5)))
    return keras.Model(inputs, ops.squeeze(x, 1), name="trunk")


def head(front_end: FrontEnd) -> keras.Model:
    positions = keras.Input((None, _FEATURES))
    pooled = layers.Concatenate()([layers.GlobalAveragePooling1D()(positions), layers.GlobalMaxPooling1D()(positions)])
    return keras.Model(positions, layers.Dropout(0.2)(pooled), name="head")


def _convolution(x: Tensor, width: int, kernel: tuple[int, int], strides: tuple[int, int] = (1, 1)) -> Tensor:
    x = layers.Conv2D(width, kernel, strides, use_bias=False)(x)
    return layers.ReLU()(BatchNorm(momentum=0.95)(x))
