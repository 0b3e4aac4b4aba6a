"""Simulated recordings with their true selections: a caged singer, or a forest at night."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.fft
import soundfile

from raven_katydid.annotations.frame import Columns, complete
from raven_katydid.annotations.writing import render_raven
from raven_katydid.atomic import atomic_file, write_text
from raven_katydid.audio.recording import Samples
from raven_katydid.simulation.calls import BAT, Call, Species, sing

SAMPLE_RATE = 96_000


@dataclass(frozen=True)
class Scene:
    samples: Samples
    sample_rate: int
    selections: Columns
    calls: Sequence[Call] = ()
    """Those of the selections."""

    def save(self, path: Path) -> None:
        """Write 16-bit audio, and its Raven table beside it."""
        with atomic_file(path) as partial:
            soundfile.write(partial, self.samples, self.sample_rate, "PCM_16")
        table = render_raven(complete({**self.selections, "file": path.name}))
        write_text(path.with_suffix(".Table.1.selections.txt"), table.text)


def cage(species: Species, calls: int, random: np.random.Generator, *, sample_rate: int = SAMPLE_RATE) -> Scene:
    """One animal close to the microphone, in a quiet room."""
    placed, time_s = [], 0.0
    for _ in range(calls):
        call = sing(species, sample_rate, random)
        time_s += random.uniform(1.0, 1.8)
        placed.append((time_s, call, call.samples * random.uniform(0.3, 0.7)))
        time_s += len(call.samples) / sample_rate
    hiss = 2e-4 * random.standard_normal(round((time_s + 1.2) * sample_rate), np.float32)
    return _scene(hiss, placed, sample_rate)


def forest(
    species: Sequence[Species],
    duration_s: float,
    random: np.random.Generator,
    *,
    sample_rate: int = SAMPLE_RATE,
    loudness_db: tuple[float, float] = (-38, -18),
) -> Scene:
    """Calls of all the species and of bats, near and far and often overlapping, over wind and a chorus."""
    placed = []
    silent_from_s: dict[str, float] = {}
    time_s = 0.0
    while (time_s := time_s + random.uniform(0.3, 2.7)) < duration_s:
        singer = BAT if random.random() < 0.15 else species[int(random.integers(len(species)))]
        call = sing(singer, sample_rate, random)
        end_s = time_s + len(call.samples) / sample_rate
        if end_s + 0.1 < duration_s and time_s > silent_from_s.get(singer.name, -9) + 2:
            silent_from_s[singer.name] = end_s
            loudness = 10 ** (random.uniform(*loudness_db) / 20)
            placed.append((time_s, call, loudness * _echoed(call.samples, sample_rate, random)))
    return _scene(_ambience(round(duration_s * sample_rate), sample_rate, random), placed, sample_rate)


def _scene(background: Samples, placed: Sequence[tuple[float, Call, Samples]], sample_rate: int) -> Scene:
    rows = []
    for time_s, call, heard in placed:
        first = round(time_s * sample_rate)
        background[first : first + len(heard)] += heard[: len(background) - first]
        rows.append(
            (
                first / sample_rate,
                (first + len(call.samples)) / sample_rate,
                call.low_hz,
                call.high_hz,
                call.label,
            )
        )
    names = ("begin_s", "end_s", "low_hz", "high_hz", "label")
    selections = complete({name: [row[at] for row in rows] for at, name in enumerate(names)})
    return Scene(background, sample_rate, selections, [call for _, call, _ in placed])


def _echoed(samples: Samples, sample_rate: int, random: np.random.Generator) -> Samples:
    heard = np.pad(samples, (0, round(0.06 * sample_rate)))
    for delay_s in random.uniform(0.001, 0.06, 10):
        first = round(delay_s * sample_rate)
        heard[first : first + len(samples)] += random.uniform(-0.3, 0.3) * np.exp(-delay_s / 0.025) * samples
    return heard


def _ambience(length: int, sample_rate: int, random: np.random.Generator) -> Samples:
    size = scipy.fft.next_fast_len(length, real=True)
    hertz = scipy.fft.rfftfreq(size, 1 / sample_rate).astype(np.float32)
    time_s = np.arange(length, dtype=np.float32) / sample_rate

    def noise(shape: np.ndarray, level: float) -> Samples:
        spectrum = random.standard_normal(2 * len(hertz), np.float32).view(np.complex64) * shape.astype(np.float32)
        samples = scipy.fft.irfft(spectrum, size)[:length]
        return samples * np.float32(level / samples.std())

    def chorus(pitch_hz: float, width_hz: float, level: float) -> Samples:
        swell = 1 + 0.5 * np.sin(2 * np.pi * random.uniform(0.1, 3) * time_s)
        return noise(np.exp(-0.5 * np.minimum(((hertz - pitch_hz) / width_hz) ** 2, 100)), level) * swell.astype(
            np.float32
        )

    wind = noise((hertz + 100) ** -random.uniform(0.4, 0.6), random.uniform(0.003, 0.006))
    crickets = chorus(random.uniform(3_700, 4_600), 250, random.uniform(0.02, 0.06))
    far_katydids = chorus(random.uniform(8_000, 26_000), random.uniform(800, 2_500), random.uniform(0.0005, 0.002))
    return wind + crickets + far_katydids
