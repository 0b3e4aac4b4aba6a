"""The katydid paper's problem, simulated at 96 kHz. These data were fixed before any recipe was tuned on them.

Thirty species come in pairs that differ only by 15% in pulse period or by 8% in pitch. The commonest has twenty times
the calls of the rarest, and a third are in no field recording. Bats and unlabelled strangers sing in every forest, and
some strangers only in the forests that training never hears.
"""

from dataclasses import replace

import numpy as np

from raven_katydid.annotations.frame import take
from raven_katydid.cores import map_on_all_cores
from raven_katydid.simulation.calls import Species
from raven_katydid.simulation.scenes import cage, forest

LOUDNESS_DB = (-54, -20)
FORESTS = {"field": 30, "tuning": 30, "test": 60}
"""Recordings of 30 s. Ideas are compared on `tuning`, and results are reported on `test`."""

PERIOD_PAIRS = [
    Species("Short train", 11_000, 0.010, 0.030, (5, 9), roughness_hz=200),
    Species("Slow train", 15_500, 0.015, 0.110, (4, 7), roughness_hz=250),
    Species("High train", 30_000, 0.006, 0.020, (8, 14), roughness_hz=400),
    Species("Doublet", 20_500, 0.004, 0.045, (2, 2), roughness_hz=300),
    Species("Buzz", 13_000, 0.007, 0.011, (90, 200), roughness_hz=900),
    Species("Trill", 24_000, 0.012, 0.025, (80, 150), roughness_hz=500),
    Species("Lisp", 18_000, 0.030, 0.070, (3, 5), sweep_hz=-3_000),
    Species("Ticking", 36_000, 0.003, 0.060, (12, 25), roughness_hz=600),
]
PITCH_PAIRS = [
    Species("Click", 26_000, 0.002, roughness_hz=300),
    Species("Tick", 16_500, 0.008, roughness_hz=200),
    Species("Whistle", 9_500, 0.120),
    Species("Rasp", 21_500, 0.060, roughness_hz=1_200),
    Species("Rise", 12_000, 0.040, 0.150, (2, 3), sweep_hz=2_000),
    Species("Drone", 32_000, 0.009, 0.010, (200, 400), roughness_hz=500),
    Species("Chirp", 39_000, 0.005, 0.014, (4, 7), roughness_hz=300),
]
STRANGERS = [
    Species("stranger", 14_200, 0.025, 0.200, (2, 4), roughness_hz=300),
    Species("stranger", 28_000, 0.020, 0.045, (6, 12), sweep_hz=3_000),
    Species("stranger", 8_300, 0.008, 0.018, (20, 60), roughness_hz=200),
    Species("stranger", 43_000, 0.030, roughness_hz=500),
]


def species():
    pairs = [(one, {"period_s": 1.15 * one.period_s}) for one in PERIOD_PAIRS]
    pairs += [(one, {"pitch_hz": 1.08 * one.pitch_hz}) for one in PITCH_PAIRS]
    return [
        replace(one, name=f"{one.name} {letter}", **change)
        for one, difference in pairs
        for letter, change in [("A", {}), ("B", difference)]
    ]


def _random(kind, number, turn=0):
    return np.random.default_rng([2024, *kind.encode(), number, turn])


def night(kind, number, singers=None):
    return forest(singers or species() + STRANGERS, 30, _random(kind, number), loudness_db=LOUDNESS_DB)


def write_hard_study(folder):
    known, random = species(), np.random.default_rng(2024)
    calls = random.permutation(np.geomspace(2, 40, len(known)).round().astype(int))
    outdoors = [known[n] for n in random.permutation(len(known))[10:] for _ in range(calls[n])]

    def record(job):
        kind, number, turn = job
        if kind == "focal":
            scene = cage(known[number], calls[number], _random(*job))
            scene.save(folder / kind / f"{known[number].name}-{turn + 1}.wav")
        else:
            scene = night(kind, number, outdoors + STRANGERS[:2] * 15 if kind == "field" else None)
            labelled = take(scene.selections, scene.selections["label"] != "stranger")
            replace(scene, selections=labelled).save(folder / kind / f"night-{number + 1:02}.wav")

    jobs = [("focal", number, turn) for number in range(len(known)) for turn in range(3)]
    jobs += [(kind, number, 0) for kind, count in FORESTS.items() for number in range(count)]
    map_on_all_cores(record, jobs, "Simulating")
