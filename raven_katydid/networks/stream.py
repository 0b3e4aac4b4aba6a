"""The default network. Its trunk can run once along a recording, and serve all the segments that overlap.

Convolutions hear the shapes of calls. Beside them, the head is handed what tells insects apart and what convolutions
learn poorly from a few recordings: a segment's pulse rates, and its spectrum. For long songs those alone do better.
"""

import keras
from keras import layers, ops

from raven_katydid.audio.front_end import DB_PER_NEPER, STREAM_STRIDE, FrontEnd
from raven_katydid.networks.batch_norm import BatchNorm
from raven_katydid.networks.spectrogram import Tensor
from raven_katydid.networks.stream_layers import BandPower, Envelopes, LocalLevel, PulseRates, SpectrumShape

_MOST_BANDS = 64
_WIDTHS = (16, 32, 64, 96)
_FEATURES = 192
_ENVELOPES = 8
_RATES = 40
_SUMMARY, _SUMMARY_ALONE = (256, 0.1), (512, 0.3)
"""Width and dropout, beside the shapes and without them."""


def trunk(front_end: FrontEnd, *, shapes: bool = True) -> keras.Model:
    """From any number of advances to arrays of [time, features], with nothing padded in time."""
    inputs = keras.Input((front_end.bins, None))
    power = BandPower(front_end.first_bin, front_end.bins, _MOST_BANDS)(inputs)
    outputs = [_shapes(power, front_end)] if shapes else []
    outputs += [Envelopes(_ENVELOPES)(power), layers.AveragePooling1D(_step(front_end))(power)]
    return keras.Model(inputs, outputs, name="trunk")


def head(front_end: FrontEnd, *, shapes: bool = True) -> keras.Model:
    envelopes = keras.Input((front_end.frames, _ENVELOPES + 1))
    power = keras.Input((None, min(front_end.bins, _MOST_BANDS)))
    width, dropout = _SUMMARY if shapes else _SUMMARY_ALONE
    summary = layers.Concatenate()([layers.Flatten()(PulseRates(_RATES)(envelopes)), SpectrumShape()(power)])
    summary = layers.Dropout(dropout)(BatchNorm(momentum=0.95)(summary))
    hidden = layers.ReLU()(BatchNorm(momentum=0.95)(layers.Dense(width, use_bias=False)(summary)))
    inputs, features = [envelopes, power], [hidden, summary]
    if shapes:
        inputs.insert(0, keras.Input((None, _FEATURES)))
        features = [layers.GlobalAveragePooling1D()(inputs[0]), layers.GlobalMaxPooling1D()(inputs[0]), hidden]
    return keras.Model(inputs, layers.Dropout(dropout)(layers.Concatenate()(features)), name="head")


def _shapes(power: Tensor, front_end: FrontEnd) -> Tensor:
    levels = LocalLevel(front_end.advance // front_end.hop)(ops.swapaxes(DB_PER_NEPER * ops.log(power), 1, 2))
    x, frames = ops.expand_dims(levels, -1), front_end.frames
    for depth, width in enumerate(_WIDTHS):
        rows = x.shape[1]
        stride = 2 if rows > 6 else 1
        # A kernel of the same parity as the rows and frames leaves none of them over.
        height = min(rows, 3 + (rows - 3) % stride)
        length = min(frames, (5 if depth == 0 else 3) if frames % 2 else 4)
        x = _convolution(x, width, (height, length), (stride, 2))
        frames = (frames - length) // 2 + 1
    x = _convolution(x, _FEATURES, (x.shape[1], 1))
    return ops.squeeze(_convolution(x, _FEATURES, (1, min(frames, 5))), 1)


def _step(front_end: FrontEnd) -> int:
    """Frames averaged for the spectrum. The shortest segment has one frame fewer than a stride."""
    return STREAM_STRIDE if front_end.frames >= STREAM_STRIDE else STREAM_STRIDE // 2


def _convolution(x: Tensor, width: int, kernel: tuple[int, int], strides: tuple[int, int] = (1, 1)) -> Tensor:
    x = layers.Conv2D(width, kernel, strides, use_bias=False)(x)
    return layers.ReLU()(BatchNorm(momentum=0.95)(x))
