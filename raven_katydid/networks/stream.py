"""The default network. Its trunk can run once along a recording, and serve all the segments that overlap.

Convolutions hear the shapes of calls. Beside them, the head is handed what tells insects apart and what convolutions
learn poorly from a few recordings: a segment's pulse rates, and its spectrum. Long songs do better without the
convolutions, and with the texture of narrower bands in their place.
"""

import keras
from keras import layers, ops

from raven_katydid.audio.front_end import FRAMES_PER_CELL, STREAM_STRIDE, FrontEnd
from raven_katydid.networks.batch_norm import BatchNorm
from raven_katydid.networks.spectrogram import Tensor
from raven_katydid.networks.stream_layers import (
    BandPower,
    Envelopes,
    Levels,
    LocalFloor,
    PulseRates,
    SharedRates,
    SpectrumShape,
    Unevenness,
)

MOST_BANDS = 64
FLOOR = "floor"
_WIDTHS = (16, 24, 48, 64)
_FEATURES = 128
_CELL_FEATURES = 32
_ENVELOPES, _NARROW_ENVELOPES = 8, 16
_RATES = 40
_SUMMARY, _SUMMARY_ALONE = (256, 0.1), (512, 0.3)
"""Width and dropout, beside the shapes and without them."""


def trunk(front_end: FrontEnd, *, shapes: bool = True, boxes: bool = False) -> keras.Model:
    """From any number of advances to what the head takes, as arrays of [time, features] with nothing padded in time.

    With `boxes`, a last output holds the features of each cell.
    """
    inputs = keras.Input((front_end.bins, None))
    power = BandPower(front_end.first_bin, front_end.bins, MOST_BANDS)(inputs)
    power = LocalFloor(front_end.advance // front_end.hop, name=FLOOR)(power)
    outputs = [Envelopes(_ENVELOPES)(power), layers.AveragePooling1D(_step(front_end))(power)]
    if shapes:
        stages = _stages(power, front_end)
        outputs = [ops.squeeze(stages[-1], 1), *outputs, *([_cells(stages[1], stages[-2])] if boxes else [])]
    else:
        outputs.append(Envelopes(_NARROW_ENVELOPES)(power))
    return keras.Model(inputs, outputs, name="trunk")


def has_room_for_boxes(front_end: FrontEnd) -> bool:
    """In a shorter segment the kernels are cut down, and cells would no longer line up with frames."""
    return front_end.frames >= 4 * STREAM_STRIDE - 1


def head(front_end: FrontEnd, *, shapes: bool = True) -> keras.Model:
    envelopes = keras.Input((front_end.frames, _ENVELOPES + 1))
    power = keras.Input((None, min(front_end.bins, MOST_BANDS)))
    width, dropout = _SUMMARY if shapes else _SUMMARY_ALONE
    inputs, parts = [envelopes, power], [layers.Flatten()(PulseRates(_RATES)(envelopes)), SpectrumShape()(power)]
    if not shapes:
        inputs.append(narrow := keras.Input((front_end.frames, _NARROW_ENVELOPES + 1)))
        parts += [SharedRates(_RATES)(narrow), Unevenness()(narrow)]
    summary = layers.Concatenate()(parts)
    summary = layers.Dropout(dropout)(BatchNorm(momentum=0.95)(summary))
    hidden = layers.ReLU()(BatchNorm(momentum=0.95)(layers.Dense(width, use_bias=False)(summary)))
    features = [hidden, summary]
    if shapes:
        inputs.insert(0, keras.Input((None, _FEATURES)))
        features = [layers.GlobalAveragePooling1D()(inputs[0]), layers.GlobalMaxPooling1D()(inputs[0]), hidden]
    return keras.Model(inputs, layers.Dropout(dropout)(layers.Concatenate()(features)), name="head")


def _stages(power: Tensor, front_end: FrontEnd) -> list[Tensor]:
    x, frames = Levels(front_end.advance // front_end.hop)(power), front_end.frames
    stages = []
    for depth, width in enumerate(_WIDTHS):
        rows = x.shape[1]
        stride = 2 if rows > 6 else 1
        # A kernel of the same parity as the rows and frames leaves none of them over.
        height = min(rows, 3 + (rows - 3) % stride)
        length = min(frames, (5 if depth == 0 else 3) if frames % 2 else 4)
        stages.append(x := _convolution(x, width, (height, length), (stride, 2)))
        frames = (frames - length) // 2 + 1
    stages.append(x := _convolution(x, _FEATURES, (x.shape[1], 1)))
    return [*stages, _convolution(x, _FEATURES, (1, min(frames, 5)))]


def _cells(fine: Tensor, coarse: Tensor) -> Tensor:
    """Fine features say where a sound begins and ends, and coarse ones whose it is and whether it goes on."""

    def padded(x: Tensor, steps: int) -> Tensor:
        return layers.ZeroPadding2D((0, steps))(x)

    # Unpadded convolutions have left each of the two a step short at either end.
    context = _convolution(padded(coarse, 3), _CELL_FEATURES, (1, 5))
    context = context + _convolution(padded(context, 2), _CELL_FEATURES, (1, 5))
    context = layers.Conv2D(STREAM_STRIDE // FRAMES_PER_CELL * _CELL_FEATURES, 1)(context)
    x = padded(_convolution(fine, _CELL_FEATURES, (fine.shape[1], 1)), 1)
    x = x + layers.Reshape((1, -1, _CELL_FEATURES))(context)
    for _ in range(2):
        x = x + _convolution(padded(x, 1), _CELL_FEATURES, (1, 3))
    return ops.squeeze(x, 1)


def _step(front_end: FrontEnd) -> int:
    """Frames averaged for the spectrum. The shortest segment has one frame fewer than a stride."""
    return STREAM_STRIDE if front_end.frames >= STREAM_STRIDE else STREAM_STRIDE // 2


def _convolution(x: Tensor, width: int, kernel: tuple[int, int], strides: tuple[int, int] = (1, 1)) -> Tensor:
    x = layers.Conv2D(width, kernel, strides, use_bias=False)(x)
    return layers.ReLU()(BatchNorm(momentum=0.95)(x))
