"""Simulated species and their calls."""

from dataclasses import dataclass

import numpy as np

from raven_katydid.audio.recording import Samples


@dataclass(frozen=True)
class Species:
    name: str
    pitch_hz: float
    pulse_s: float
    period_s: float = 0.0
    pulses: tuple[int, int] = (1, 1)
    """The fewest and the most in one call."""
    sweep_hz: float = 0.0
    """The change of pitch during one pulse."""
    roughness_hz: float = 0.0
    """How far the pitch wanders, which widens a tone into a rasp."""


@dataclass(frozen=True)
class Call:
    label: str
    samples: Samples
    """With a peak of 1."""
    low_hz: float
    high_hz: float
    peak_hz: float
    """The pitch about which a pulse wanders at its loudest."""
    pulses: int
    pulse_rate_hz: float
    """NaN for a single pulse."""


BAT = Species("bat", 37_000, 0.005, 0.09, (3, 7), sweep_hz=-18_000)


def invent_species(count: int) -> list[Species]:
    """Clicks, pulse trains, sweeps and buzzes in turn, spread from 9 to 33 kHz."""
    ranks = -(-count // 4)
    species = []
    for number in range(count):
        rank, kind = divmod(number, 4)
        pitch_hz = 9_000 * (33 / 9) ** ((rank + (0.9, 0.3, 0.6, 0.0)[kind]) / ranks)
        pace = (1.0, 1.6, 0.7)[rank % 3]
        name = f"{('Click', 'Train', 'Sweep', 'Buzz')[kind]} {rank + 1}"
        kinds = [
            Species(name, pitch_hz, 0.004 * pace, 0.03 * pace, (1 + rank % 2,) * 2, roughness_hz=300),
            Species(name, pitch_hz, 0.012, 0.04 * pace, (6, 11), roughness_hz=150),
            Species(name, pitch_hz, 0.05 * pace, 0.14 * pace, (2, 3), sweep_hz=(-0.25, 0.2)[rank % 2] * pitch_hz),
            Species(name, pitch_hz, 0.009 * pace, 0.012 * pace, (round(110 / pace), round(220 / pace)), 0, 900),
        ]
        species.append(kinds[kind])
    return species


def sing(species: Species, sample_rate: int, random: np.random.Generator) -> Call:
    """One call. No two are alike in pitch, pace or the strength of their pulses."""
    pitch_hz = species.pitch_hz * random.normal(1, 0.015)
    pace = random.normal(1, 0.03)
    length = round(species.pulse_s * pace * sample_rate)
    progress = np.linspace(0, 1, length)
    envelope = np.sin(np.pi * progress**0.7)
    firsts = np.round(
        np.arange(random.integers(*species.pulses, endpoint=True)) * species.period_s * pace * sample_rate
    )

    samples = np.zeros(int(firsts[-1]) + length)
    for first in firsts.astype(int):
        knots = random.normal(0, species.roughness_hz, 2 + round(species.pulse_s * 4000))
        wander_hz = np.interp(progress, np.linspace(0, 1, len(knots)), knots)
        phase = 2 * np.pi * np.cumsum(pitch_hz + species.sweep_hz * (progress - 0.5) + wander_hz) / sample_rate
        tone = np.sin(phase + random.uniform(0, 2 * np.pi))
        if 2 * pitch_hz + abs(species.sweep_hz) < 0.45 * sample_rate:
            tone += 0.06 * np.sin(2 * phase)
        samples[first : first + length] += random.uniform(0.7, 1) * envelope * tone
    reach_hz = abs(species.sweep_hz) / 2 + 2 * species.roughness_hz + 600
    peak = np.abs(samples).max()
    return Call(
        species.name,
        (samples / peak).astype(np.float32),
        round(pitch_hz - reach_hz),
        round(pitch_hz + reach_hz),
        pitch_hz + species.sweep_hz * (progress[envelope.argmax()] - 0.5),
        len(firsts),
        1 / (species.period_s * pace) if len(firsts) > 1 else np.nan,
    )
