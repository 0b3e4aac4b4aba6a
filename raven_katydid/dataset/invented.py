"""Calls that no animal makes: a tone, sweep or rasp of any pitch and length, alone or repeated."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from raven_katydid.audio.front_end import FrontEnd, power
from raven_katydid.audio.recording import Samples
from raven_katydid.dataset.building import ClassSummary

_SNR_DB = (27, 50)
"""Any fainter, and it could not be told from a faint call of a class."""
_FRAMES_HEARD = 16


def with_invented_call(
    background: Samples, classes: Sequence[ClassSummary], front_end: FrontEnd, random: np.random.Generator
) -> tuple[Samples, NDArray[np.bool_]]:
    """Also says which classes it could pass for, being loudest in their band. Most last about as long as a class."""
    usual_s = [one.duration_s for one in classes]
    hop, length = front_end.hop, len(background)
    like_a_class = random.choice(usual_s) * front_end.sample_rate * _between(0.4, 3, random)
    is_like = like_a_class < length / 2 and random.random() < 0.7
    samples = like_a_class if is_like else _between(1.5 * hop, length / 2, random)
    pulse = _pulse(round(max(samples, 1.5 * hop)), front_end, random)
    loudest = power(np.pad(pulse, hop + hop // 2), front_end).max(axis=0)
    noise = power(background[: (_FRAMES_HEARD + 1) * hop], front_end).mean(axis=0)
    at = loudest.argmax()
    pulse *= np.sqrt(10 ** (random.uniform(*_SNR_DB) / 10) * noise[at] / loudest[at])

    period = round(len(pulse) * _between(1.5, 40, random))
    result = background.copy()
    for first in range(random.integers(min(period, length - len(pulse))), length, period):
        result[first : first + len(pulse)] += pulse[: length - first]
    pitch_hz = front_end.low_hz + front_end.bin_hz * at
    return result, np.array([one.low_hz <= pitch_hz <= one.high_hz for one in classes])


def _pulse(length: int, front_end: FrontEnd, random: np.random.Generator) -> Samples:
    low_hz, high_hz, rate = front_end.low_hz, front_end.high_hz, front_end.sample_rate
    pitch_hz = _between(max(low_hz, high_hz / 20), high_hz, random)
    time = np.linspace(0, 1, length, dtype=np.float32)
    # The bend of a sweep may come at either end.
    bend = (time if random.random() < 0.3 else 1 - time) ** float(_between(0.4, 6, random))
    hertz = np.minimum(pitch_hz * np.exp(random.normal() * _between(0.1, 1.2, random) * bend), 0.49 * rate)
    phase = (np.cumsum(hertz / rate, dtype=float) % 1 * 2 * np.pi).astype(np.float32)
    if random.random() < 0.6:
        wave = np.cos(phase) + _between(0.003, 0.5, random) * np.cos(2 * phase) * (hertz < rate / 4)
    else:
        knots = 2 + int(length / rate * pitch_hz * _between(0.03, 0.8, random))
        one, other = (np.interp(time * (knots - 1), np.arange(knots), row) for row in random.normal(size=(2, knots)))
        wave = one * np.cos(phase) + other * np.sin(phase)
    swell = np.abs(np.sin(np.pi * time ** _between(0.5, 2, random))) ** _between(0.3, 2, random)
    return np.asarray(wave * swell, np.float32)


def _between(low: float, high: float, random: np.random.Generator) -> float:
    """Every doubling is as likely."""
    return float(low * (high / low) ** random.random())
