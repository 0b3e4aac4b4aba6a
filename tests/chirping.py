"""A small archive of chirps whose places are known."""

from pathlib import Path

import numpy as np
from helpers import write_audio, write_table

from raven_katydid.simulation.calls import Species, sing

RATE = 48_000
SLOW = Species("slow", 12_000, 0.01, 0.05, (6, 6), roughness_hz=150)
FAST = Species("fast", 12_000, 0.01, 0.025, (12, 12), roughness_hz=150)
HIGH = Species("high", 19_000, 0.08)
CALLS = [(1, SLOW), (2.5, FAST), (4, HIGH), (5, SLOW)]


def night(path, calls=CALLS, *, duration_s=7, rate=RATE, chorus_hz=None):
    random = np.random.default_rng(list(path.name.encode()))
    samples = random.normal(0, 1e-3, round(duration_s * rate))
    if chorus_hz:
        time_s = np.arange(len(samples)) / rate
        samples += 0.02 * np.sin(2 * np.pi * chorus_hz * time_s) * (1 + 0.3 * np.sin(2 * np.pi * 40 * time_s))
    for begin_s, species in calls:
        call, first = sing(species, rate, random).samples, round(begin_s * rate)
        samples[first : first + len(call)] += random.uniform(0.03, 0.1) * call
    return write_audio(path, samples, rate)


def archive_in(folder, nights=3):
    for number in range(nights):
        night(folder / "archive" / "creek" / f"2024050{number + 1}_220000.wav")
    return folder / "archive"


def example_in(folder, box=(0.9, 1.4, "slow"), band_hz=(10_000, 14_000), **options):
    path = night(Path(folder, "examples", "one.wav"), **options)
    return write_table(path.with_suffix(".Table.1.selections.txt"), [box], *band_hz)
