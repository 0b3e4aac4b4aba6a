"""The layers of `stream` that have no weights. Stored models name them, so what they compute must not change."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from raven_katydid.audio.bands import SILENCE
from raven_katydid.audio.filterbanks import log_bands, triangles
from raven_katydid.audio.front_end import DB_PER_NEPER
from raven_katydid.networks.spectrogram import Tensor

_BAND_GROUPS = 4
_BROAD_RATES = 4
_FRAMES_PER_STEP = 4


@keras.saving.register_keras_serializable("raven_katydid")
class BandPower(layers.Layer):
    """From [bins, frames] in dB to the power in [frames, bands]. Bands are even in pitch, as far as the bins allow."""

    def __init__(self, first_bin: int, bins: int, bands: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.first_bin, self.bins, self.bands = first_bin, bins, bands

    def call(self, spectrogram: Tensor) -> Tensor:
        power = ops.exp(ops.swapaxes(spectrogram, 1, 2) * (1 / DB_PER_NEPER))
        # Each band has few bins, so a few small products are quicker than one large one.
        parts = []
        for weights in np.array_split(log_bands(self.first_bin, self.bins, self.bands), _BAND_GROUPS, axis=1):
            if len(used := np.flatnonzero(weights.any(axis=1))):
                parts.append(ops.matmul(power[:, :, used[0] : used[-1] + 1], weights[used[0] : used[-1] + 1]))
        return ops.concatenate(parts, axis=2) + SILENCE


@keras.saving.register_keras_serializable("raven_katydid")
class LocalLevel(layers.Layer):
    """In models of formats 1 and 2, this takes the gain out of a dB spectrogram, one advance at a time.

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


@keras.saving.register_keras_serializable("raven_katydid")
class LocalFloor(layers.Layer):
    """Raises the power in [frames, bands] to `range_db` below the peak of its advance, as `LocalLevel` measures that.

    A band that the recorder left empty then looks the same, whatever leaks into it.
    """

    def __init__(self, frames_per_advance: int, range_db: float = 75, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.frames_per_advance, self.range_db = frames_per_advance, range_db

    def call(self, power: Tensor) -> Tensor:
        batch, (frames, bands) = ops.shape(power)[0], power.shape[1:]
        advances = _by_advance(power, self.frames_per_advance)
        floor = ops.max(advances[:, :, :-bands], axis=2, keepdims=True) * 10 ** (-self.range_db / 10)
        return ops.reshape(ops.maximum(advances, floor), (batch, -1 if frames is None else frames + 1, bands))[:, :-1]

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape


@keras.saving.register_keras_serializable("raven_katydid")
class Levels(layers.Layer):
    """From the power in [frames, bands] to an image of [bands, frames] in dB, against the mean of each advance."""

    def __init__(self, frames_per_advance: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.frames_per_advance = frames_per_advance

    def call(self, power: Tensor) -> Tensor:
        batch, bands = ops.shape(power)[0], power.shape[-1]
        advances = _by_advance(ops.log(power), self.frames_per_advance)
        centred = DB_PER_NEPER * (advances - ops.mean(advances[:, :, :-bands], axis=2, keepdims=True))
        return ops.expand_dims(ops.swapaxes(ops.reshape(centred, (batch, -1, bands))[:, :-1], 1, 2), -1)

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape[0], shape[2], shape[1], 1


def _by_advance(values: Tensor, frames_per_advance: int) -> Tensor:
    """From [frames, bands] to a row for each advance. The last lacks its last frame, which is filled with zeros."""
    padded = ops.pad(values, [(0, 0), (0, 1), (0, 0)])
    return ops.reshape(padded, (ops.shape(values)[0], -1, frames_per_advance * values.shape[-1]))


@keras.saving.register_keras_serializable("raven_katydid")
class Envelopes(layers.Layer):
    """From the power in [frames, bands] to the amplitude in `count` broad bands, and in all but the lowest together."""

    def __init__(self, count: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.count = count

    def call(self, power: Tensor) -> Tensor:
        bands = power.shape[-1]
        above_wind = np.minimum(1, 3 * np.arange(1, bands + 1) / bands) ** 4 / bands
        weights = np.column_stack([triangles(np.linspace(-1, bands, self.count + 2), bands), above_wind])
        return ops.sqrt(ops.matmul(power, weights.astype(np.float32)))


@keras.saving.register_keras_serializable("raven_katydid")
class PulseRates(layers.Layer):
    """From a segment's [frames, envelopes] to how deeply each beats at [envelopes, rates], on a log scale."""

    def __init__(self, rates: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rates = rates

    def call(self, envelopes: Tensor) -> Tensor:
        real, imaginary = _beats(envelopes)
        return ops.log(ops.matmul(real * real + imaginary * imaginary, log_bands(2, real.shape[2], self.rates)) + 1e-6)


@keras.saving.register_keras_serializable("raven_katydid")
class SharedRates(PulseRates):
    """How strongly bands beat in step with the next but one: at each rate, and in each band at a few broad rates.

    The beats of noise differ from band to band, and so leave little.
    """

    def call(self, envelopes: Tensor) -> Tensor:
        real, imaginary = _beats(envelopes)
        shared = real[:, 2:] * real[:, :-2] + imaginary[:, 2:] * imaginary[:, :-2]
        by_rate = ops.matmul(ops.sum(shared, axis=1), log_bands(2, real.shape[2], self.rates))
        by_band = ops.matmul(shared, log_bands(2, real.shape[2], _BROAD_RATES))
        both = ops.concatenate([by_rate, ops.reshape(by_band, (-1, by_band.shape[1] * by_band.shape[2]))], axis=1)
        return ops.log(ops.relu(both) + 5e-5)


def _beats(envelopes: Tensor) -> list[Tensor]:
    """The real and imaginary spectra of [frames, envelopes], each against its own mean, as [envelopes, rates]."""
    taper = np.hanning(envelopes.shape[1])
    basis = np.fft.rfft(np.diag(taper / taper.sum()))[:, 2:]
    by_time = ops.swapaxes(envelopes, 1, 2)
    swing = by_time / ops.mean(by_time, axis=2, keepdims=True) - 1
    return [ops.matmul(swing, part.astype(np.float32)) for part in (basis.real, basis.imag)]


@keras.saving.register_keras_serializable("raven_katydid")
class Unevenness(layers.Layer):
    """Of each envelope in [frames, envelopes]: its peaks, its pauses, and whether it rises faster than it falls."""

    def call(self, envelopes: Tensor) -> Tensor:
        relative = envelopes / ops.mean(envelopes, axis=1, keepdims=True)
        steps = envelopes.shape[1] // _FRAMES_PER_STEP
        by_step = ops.reshape(
            relative[:, : steps * _FRAMES_PER_STEP], (-1, steps, _FRAMES_PER_STEP, envelopes.shape[2])
        )
        levels = ops.log(ops.mean(by_step, axis=2))
        rises = levels[:, 1:] - levels[:, :-1]
        spread = ops.mean(rises * rises, axis=1) + 1e-4
        parts = [
            ops.log(ops.mean(relative * relative, axis=1)),
            ops.log(ops.max(relative, axis=1)),
            ops.mean(ops.log(relative), axis=1),
            ops.min(levels, axis=1),
            ops.mean(rises * rises * rises, axis=1) / (spread * ops.sqrt(spread)),
        ]
        return ops.concatenate(parts, axis=1)


@keras.saving.register_keras_serializable("raven_katydid")
class SpectrumShape(layers.Layer):
    """From a segment's power in [steps, bands] to each band's mean against the strongest, and its peak against that."""

    def call(self, power: Tensor) -> Tensor:
        mean, peak = ops.log(ops.mean(power, axis=1)), ops.log(ops.max(power, axis=1))
        return ops.concatenate([ops.maximum(mean - ops.max(mean, axis=1, keepdims=True), -12), peak - mean], axis=1)
