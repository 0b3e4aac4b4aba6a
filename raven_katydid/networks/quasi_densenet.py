"""The quasi-DenseNet of Madhusudhana, Klinck and Symes 2024."""

import keras
from keras import layers, ops

from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.networks.batch_norm import BatchNorm
from raven_katydid.networks.spectrogram import Tensor

_BLOCKS = 5
_GROWTH = 32
_POOL = 3
_DROPOUT = 0.05
# After pooling, this rate adds as much noise as the paper's does before it.
_POOLED_DROPOUT = 1 / (1 + _POOL**2 * (1 - _DROPOUT) / _DROPOUT)


def trunk(front_end: FrontEnd) -> keras.Model:
    inputs = keras.Input((front_end.bins, front_end.frames))
    x = _convolution(ops.expand_dims(inputs, -1), _GROWTH, 3)
    for block in range(_BLOCKS):
        if block:
            x = _transition(x)
        first = _unit(x)
        x = layers.Concatenate()([x, first, _unit(first)])
    return keras.Model(inputs, _activation(x, epsilon=1e-8), name="trunk")


def head(front_end: FrontEnd) -> keras.Model:
    features = keras.Input((None, None, _GROWTH * (1 + 2 * _BLOCKS)))
    x = layers.Dense(64, use_bias=False)(layers.GlobalAveragePooling2D()(features))
    return keras.Model(features, _activation(x, epsilon=1e-8), name="head")


def _activation(x: Tensor, epsilon: float = 1e-3) -> Tensor:
    return layers.ReLU()(BatchNorm(scale=False, epsilon=epsilon)(x))


def _convolution(x: Tensor, width: int, size: int) -> Tensor:
    return layers.Conv2D(width, size, padding="same", use_bias=False, kernel_initializer="variance_scaling")(x)


def _unit(x: Tensor) -> Tensor:
    return layers.Dropout(_DROPOUT)(_convolution(_activation(x), _GROWTH, 3))


def _transition(x: Tensor) -> Tensor:
    """Pools before the 1x1 convolution. Both are linear, so it is the paper's function at a ninth of the cost."""
    padding = [(0, -size % _POOL) for size in x.shape[1:3]]
    pooled = layers.AveragePooling2D(_POOL)(layers.ZeroPadding2D(padding)(_activation(x)))
    return layers.Dropout(_POOLED_DROPOUT)(_convolution(pooled, x.shape[-1], 1))
