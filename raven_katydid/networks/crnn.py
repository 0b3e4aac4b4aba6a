"""The convolutional-recurrent network of Morfi and Stowell 2018, which scores every frame of a clip."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from raven_katydid.audio.filterbanks import mel_bands
from raven_katydid.audio.front_end import DB_PER_NEPER, FrontEnd
from raven_katydid.networks.batch_norm import BatchNorm
from raven_katydid.networks.spectrogram import Tensor

_MELS = 40
_WIDTH = 64
_SHUT = -2.0


@keras.saving.register_keras_serializable("raven_katydid")
class MelLevels(layers.Layer):
    """From [bins, frames] in dB to [frames, mels] in dB."""

    def __init__(self, low_hz: float, bin_hz: float, mels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.low_hz, self.bin_hz, self.mels = low_hz, bin_hz, mels

    def call(self, spectrogram: Tensor) -> Tensor:
        bands = mel_bands(self.low_hz, self.bin_hz, spectrogram.shape[1], self.mels)
        return DB_PER_NEPER * ops.log(ops.matmul(ops.exp(ops.swapaxes(spectrogram, 1, 2) / DB_PER_NEPER), bands))


def trunk(front_end: FrontEnd) -> keras.Model:
    inputs = keras.Input((front_end.bins, front_end.frames))
    levels = MelLevels(front_end.low_hz, front_end.bin_hz, _MELS)(inputs)
    # Near zero, so that the padding at the edges does not look like the loudest of sounds.
    x = ops.expand_dims(layers.Rescaling(1 / 20, 3.5)(levels), -1)
    for _ in range(3):
        for _ in range(2):
            x = layers.ReLU()(BatchNorm(momentum=0.95)(layers.Conv2D(_WIDTH, 3, padding="same")(x)))
        x = layers.MaxPooling2D((1, 2))(x)
    x = ops.max(x, axis=2)
    for _ in range(2):
        recurrent = layers.Bidirectional(layers.GRU(_WIDTH, return_sequences=True))
        x = recurrent(x)
        # Update and reset gates start shut. With a long memory, a call's score could be put anywhere in its clip.
        for cell in (recurrent.forward_layer.cell, recurrent.backward_layer.cell):
            cell.bias.assign(np.tile(np.repeat([_SHUT, _SHUT, 0], _WIDTH), (2, 1)))
    return keras.Model(inputs, x, name="trunk")


def head(front_end: FrontEnd) -> keras.Model:
    frames = keras.Input((None, 2 * _WIDTH))
    return keras.Model(frames, layers.Dense(_WIDTH, "sigmoid")(frames), name="head")
