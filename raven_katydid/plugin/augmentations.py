"""The two papers' augmentations, and simulated playback, as Koogu subclasses.

Each draws its values uniformly from the ranges given. In Koogu's chains they draw from TensorFlow's global
generator; our own chain hands each a seed, so that training is repeatable on any number of threads.

Most also have `on_power`, which does the same to `band_power` in a small part of the time.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import scipy.fft
import soxr
import tensorflow as tf
from koogu.data.augmentations import SpectroTemporal, Temporal

from raven_katydid.audio.front_end import DB_PER_NEPER, QUIETEST_PEAK
from raven_katydid.audio.recording import Samples
from raven_katydid.dataset.segments import Segments
from raven_katydid.networks.spectrogram import Tensor
from raven_katydid.plugin.band_power import Mixing, PowerMixer

Range = tuple[float, float]
Random = np.random.Generator

_SNR_FRAME = 256
_DECAY_FRAMES = 64
_WAVES = np.pi * np.array([1, 2, 4, 7], np.float32)
_NOISE_CREST_DB = 8
"""How much further the peak of noise lies above its loudest frame than does that of a call."""


class Clips(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, number: int, /) -> Any: ...


class Seeded:
    """An augmentation whose random values all follow from a seed of two integers."""

    def apply(self, example: Tensor, seed: Tensor) -> Tensor:
        raise NotImplementedError

    def build_graph(self, example: Tensor, **axes: int) -> Tensor:
        return self.apply(example, fresh_seed())


def fresh_seed() -> Tensor:
    return tf.random.uniform([2], maxval=2**62, dtype=tf.int64)


def draw(seed: Tensor, *ranges: Range) -> list[Tensor]:
    lows, highs = np.array(ranges, np.float32).T
    return tf.unstack(lows + (highs - lows) * tf.random.stateless_uniform([len(ranges)], seed))


def _choose(seed: Tensor, count: int) -> Tensor:
    return tf.random.stateless_uniform([], seed, maxval=count, dtype=tf.int32)


def _gain(db: Tensor) -> Tensor:
    return tf.pow(10.0, db / 20)


def _peak(clip: Tensor) -> Tensor:
    return tf.reduce_max(tf.abs(clip))


def _gain_for(clip: Tensor, other: Tensor, db: Tensor) -> Tensor:
    """What brings the peak of `other` to `db` relative to that of `clip`."""
    return _gain(db) * _peak(clip) / tf.maximum(_peak(other), QUIETEST_PEAK)


def _ramped(clip: Tensor, db: Tensor, direction: Tensor) -> Tensor:
    rising = np.linspace(0, 1, clip.shape[-1], dtype=np.float32)
    begin, end = tf.unstack(tf.where(direction < 0, [_gain(db), 1.0], [1.0, _gain(db)]))
    return clip * (begin + (end - begin) * rising)


def _ramped_power(sound: Samples, db: Range, random: Random) -> Samples:
    low = 10 ** (random.uniform(*db) / 20)
    ramp = low + (1 - low) / len(sound) * np.arange(len(sound), dtype=np.float32)
    return sound * np.square(ramp if random.random() < 0.5 else ramp[::-1])[:, np.newaxis]


def _pick(clips: Clips, share: Tensor, length: int) -> Tensor:
    """One of the clips, cut or repeated to `length`. They stay on disk until they are drawn."""

    def read(share: np.float32) -> Samples:
        clip = np.asarray(clips[min(int(share * len(clips)), len(clips) - 1)], np.float32)
        return clip if len(clip) == length else np.resize(clip, length)

    return tf.ensure_shape(tf.numpy_function(read, [share], tf.float32, stateful=False), [length])


class Echo(Seeded, Temporal):
    """Adds a fainter, delayed copy."""

    def __init__(self, sample_rate: int, *, db: Range = (-24, -15), delay_ms: Range = (1, 6)) -> None:
        self.sample_rate, self.db, self.delay_ms = sample_rate, db, delay_ms

    def apply(self, clip: Tensor, seed: Tensor) -> Tensor:
        db, delay_ms = draw(seed, self.db, self.delay_ms)
        delay = tf.maximum(0, tf.cast(tf.round(delay_ms * self.sample_rate / 1000), tf.int32))
        delayed = tf.pad(clip, [[delay, 0]])[: clip.shape[-1]]
        return clip + _gain(db) * tf.ensure_shape(delayed, clip.shape)

    def on_power(self, sound: Samples, mixing: Mixing) -> Samples:
        mixer, random, _ = mixing
        frames = random.uniform(*self.delay_ms) / 1000 * self.sample_rate / mixer.front_end.hop
        delayed = sound.take(np.arange(len(sound)) - round(frames), axis=0, mode="clip")
        return mixer.add(sound, delayed, 10 ** (random.uniform(*self.db) / 10), random)


class VolumeRamp(Seeded, Temporal):
    """A linear envelope that is 1 at one end and `db` at the other."""

    def __init__(self, *, db: Range = (-6, 0)) -> None:
        self.db = db

    def apply(self, clip: Tensor, seed: Tensor) -> Tensor:
        return _ramped(clip, *draw(seed, self.db, (-1, 1)))

    def on_power(self, sound: Samples, mixing: Mixing) -> Samples:
        return _ramped_power(sound, self.db, mixing.random)


class BackgroundInfusion(Seeded, Temporal):
    """Adds one of `backgrounds`, itself ramped, with its peak at `db` relative to the clip's.

    With `least_snr_db` it is never so loud that the clip's strongest moment stands less than that above it, in the
    band where that moment lies. So `db` can reach far above 0 without a labelled call being lost. On power,
    that holds for the strongest moment of each boxed call.
    """

    def __init__(
        self, backgrounds: Clips, *, db: Range = (-18, -12), ramp_db: Range = (-9, 0), least_snr_db: float | None = None
    ) -> None:
        self.backgrounds, self.db, self.ramp_db, self.least_snr_db = backgrounds, db, ramp_db, least_snr_db

    def apply(self, clip: Tensor, seed: Tensor) -> Tensor:
        share, db, ramp_db, direction = draw(seed, (0, 1), self.db, self.ramp_db, (-1, 1))
        other = _ramped(_pick(self.backgrounds, share, clip.shape[-1]), ramp_db, direction)
        gain = _gain_for(clip, other, db)
        if self.least_snr_db is not None:
            gain = tf.minimum(gain, _gain(_snr_db(clip, other) - self.least_snr_db))
        return clip + gain * other

    def on_power(self, sound: Samples, mixing: Mixing) -> Samples:
        mixer, random, _ = mixing
        assert isinstance(self.backgrounds, Segments)
        place = self.backgrounds.place(int(random.random() * len(self.backgrounds)))
        other = _ramped_power(mixer.store.read(place, random.uniform(-8, 8))[0], self.ramp_db, random)
        gain = mixer.gain_for(sound, other, random.uniform(*self.db) - _NOISE_CREST_DB / 2)
        if self.least_snr_db is not None:
            moments = mixing.moments or [divmod(int(sound.argmax()), sound.shape[1])]
            noise = other.mean(axis=0) + QUIETEST_PEAK**2
            snr = min(float(sound[frame, band]) / float(noise[band]) for frame, band in moments)
            gain = min(gain, snr * 10 ** (-self.least_snr_db / 10))
        return mixer.add(sound, other, gain, random)


def _snr_db(clip: Tensor, noise: Tensor) -> Tensor:
    def power(samples: Tensor) -> Tensor:
        size = min(_SNR_FRAME, samples.shape[-1])
        frames = tf.reshape(samples[: samples.shape[-1] // size * size], [-1, size])
        spectra = tf.signal.rfft(frames * np.hanning(size).astype(np.float32))[:, 3:]  # above hum and wind
        return tf.square(tf.math.real(spectra)) + tf.square(tf.math.imag(spectra)) + QUIETEST_PEAK**2

    peaks = tf.reduce_max(power(clip), axis=0)
    band = tf.argmax(peaks)
    return DB_PER_NEPER * tf.math.log(peaks[band] / tf.reduce_mean(power(noise)[:, band]))


class GaussianNoise(Seeded, Temporal):
    """Adds white noise with its peak at `db` relative to the clip's."""

    def __init__(self, *, db: Range = (-24, -15)) -> None:
        self.db = db

    def apply(self, clip: Tensor, seed: Tensor) -> Tensor:
        (db,) = draw(seed, self.db)
        noise = tf.random.stateless_normal(clip.shape, tf.reverse(seed, [0]))
        return clip + _gain_for(clip, noise, db) * noise

    def on_power(self, sound: Samples, mixing: Mixing) -> Samples:
        mixer, random, _ = mixing
        noise = mixer.white_noise(random)
        return mixer.add(sound, noise, mixer.gain_for(sound, noise, random.uniform(*self.db) - _NOISE_CREST_DB), random)


class FixedGaussianNoise(Seeded, Temporal):
    """Adds white noise with one of the standard `deviations`, full scale being 1, however quiet the clip is."""

    def __init__(self, *, deviations: Sequence[float] = (0.005, 0.1)) -> None:
        self.deviations = np.array(deviations, np.float32)

    def apply(self, clip: Tensor, seed: Tensor) -> Tensor:
        deviation = tf.gather(self.deviations, _choose(seed, len(self.deviations)))
        return clip + deviation * tf.random.stateless_normal(clip.shape, tf.reverse(seed, [0]))

    def on_power(self, sound: Samples, mixing: Mixing) -> Samples:
        mixer, random, _ = mixing
        return mixer.add(sound, mixer.white_noise(random), float(random.choice(self.deviations) ** 2), random)


class SpeedChange(Seeded, Temporal):
    """Plays the clip one of `factors` times as fast, and so as high, about its middle. It keeps its length."""

    def __init__(self, *, factors: Sequence[float] = (0.9, 1.1)) -> None:
        self.factors = factors

    def apply(self, clip: Tensor, seed: Tensor) -> Tensor:
        def played(samples: Samples, number: np.int32) -> Samples:
            changed = soxr.resample(samples, self.factors[int(number)], 1)
            mirrored = np.pad(changed, max(0, len(samples) - len(changed) + 1) // 2, "reflect")
            return mirrored[(len(mirrored) - len(samples)) // 2 :][: len(samples)]

        result = tf.numpy_function(played, [clip, _choose(seed, len(self.factors))], tf.float32, stateful=False)
        return tf.ensure_shape(result, clip.shape)

    def on_power(self, sound: Samples, mixing: Mixing) -> Samples:
        factor, last = mixing.random.choice(self.factors), len(sound) - 1
        frames = np.abs(np.round(last / 2 + factor * (np.arange(len(sound)) - last / 2))).astype(int)
        return mixing.mixer.transposed(sound.take(last - np.abs(last - frames), axis=0), factor)


class SimulatedPlayback(Seeded, Temporal):
    """Convolves with one of `impulse_responses`. `db` scales its echoes against the direct sound.

    A response is shifted so that its direct sound comes first, which keeps the labels in place.
    """

    def __init__(self, impulse_responses: Sequence[Samples], *, db: Range = (0, 0)) -> None:
        self.db = db
        self.responses = [response[np.abs(response).argmax() :] for response in impulse_responses]
        self._decays: list[np.ndarray] = []

    def apply(self, clip: Tensor, seed: Tensor) -> Tensor:
        length = clip.shape[-1]
        responses = [response[:length] / response[0] for response in self.responses]
        size = scipy.fft.next_fast_len(length + max(map(len, responses)), real=True)
        echoes = tf.constant(np.stack([scipy.fft.rfft(response, size) - 1 for response in responses]), tf.complex64)
        (db,), number = draw(seed, self.db), _choose(tf.reverse(seed, [0]), len(responses))
        echo = tf.signal.irfft(tf.signal.rfft(clip, [size]) * echoes[number], [size])[:length]
        return clip + _gain(db) * echo

    def on_power(self, sound: Samples, mixing: Mixing) -> Samples:
        mixer, random, _ = mixing
        size = scipy.fft.next_fast_len(len(sound) + _DECAY_FRAMES, real=True)
        self._decays = self._decays or [scipy.fft.rfft(_decay(one, mixer), size, axis=0) for one in self.responses]
        decay = self._decays[int(random.random() * len(self._decays))]
        # In double precision, or the rounding of a loud call would raise the floor of its whole band.
        spectra = scipy.fft.rfft(sound.astype(float), size, axis=0) * decay
        echoes = np.abs(scipy.fft.irfft(spectra, size, axis=0)[: len(sound)], dtype=np.float32)
        return mixer.add(sound, echoes * mixer.speckle(random), 10 ** (random.uniform(*self.db) / 10), random)


def _decay(response: Samples, mixer: PowerMixer) -> Samples:
    """The power of a response's echoes in [frames, bands], against that of its direct sound."""
    hop, length = mixer.front_end.hop, (_DECAY_FRAMES + 1) * mixer.front_end.hop
    direct, echoes = np.zeros((2, length), np.float32)
    direct[hop], tail = response[0], response[1 : length - hop]
    echoes[hop + 1 :][: len(tail)] = tail
    return mixer.store.of_samples(echoes) / mixer.store.of_samples(direct).sum(axis=0)


class VariableNoiseFloor(Seeded, SpectroTemporal):
    """Replaces the floor that a dB spectrogram was made with, `made_with_db`, by one at `db`."""

    def __init__(self, *, db: Range = (-105, -85), made_with_db: float = -100) -> None:
        self.db, self.made_with_db = db, made_with_db

    def apply(self, spectrogram: Tensor, seed: Tensor) -> Tensor:
        (db,) = draw(seed, self.db)
        power = tf.nn.relu(tf.exp(spectrogram / DB_PER_NEPER) - 10 ** (self.made_with_db / 10))
        return DB_PER_NEPER * tf.math.log(power + tf.exp(db / DB_PER_NEPER))


class AlterDistance(Seeded, SpectroTemporal):
    """Tilts a dB spectrogram, from no change at its lowest bin to `db` at its highest."""

    def __init__(self, *, db: Range = (-6, -3)) -> None:
        self.db = db

    def apply(self, spectrogram: Tensor, seed: Tensor) -> Tensor:
        (db,) = draw(seed, self.db)
        return spectrogram + db * np.linspace(0, 1, spectrogram.shape[0], dtype=np.float32)[:, np.newaxis]

    def on_power(self, sound: Samples, mixing: Mixing) -> Samples:
        return sound * np.exp(mixing.random.uniform(*self.db) / DB_PER_NEPER * mixing.mixer.heights)


class Colouring(Seeded, SpectroTemporal):
    """Adds smooth humps and dips across a dB spectrogram, as another microphone would.

    They are the sum of a few waves, each with a height drawn from `db`.
    """

    def __init__(self, *, db: Range = (0, 4)) -> None:
        self.db = db

    def apply(self, spectrogram: Tensor, seed: Tensor) -> Tensor:
        heights_db, phases = tf.split(
            tf.stack(draw(seed, *[self.db] * len(_WAVES), *[(0, 2 * np.pi)] * len(_WAVES))), 2
        )
        angles = np.linspace(0, 1, spectrogram.shape[0], dtype=np.float32)[:, np.newaxis] * _WAVES
        return spectrogram + tf.reduce_sum(heights_db * tf.cos(angles + phases), axis=1, keepdims=True)

    def on_power(self, sound: Samples, mixing: Mixing) -> Samples:
        waves = np.cos(mixing.mixer.heights[:, np.newaxis] * _WAVES + mixing.random.uniform(0, 2 * np.pi, len(_WAVES)))
        return sound * np.exp(waves @ mixing.random.uniform(*self.db, len(_WAVES)) / DB_PER_NEPER, dtype=np.float32)
