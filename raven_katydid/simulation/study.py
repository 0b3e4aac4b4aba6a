"""A simulated study on disk, laid out as an ecologist's would be."""

from pathlib import Path

import numpy as np

from raven_katydid.cores import map_on_all_cores
from raven_katydid.simulation.calls import invent_species
from raven_katydid.simulation.scenes import cage, forest


def simulate_study(
    folder: Path,
    *,
    species_count: int = 8,
    field_recordings: int = 10,
    new_recordings: int = 6,
    seed: int = 0,
) -> None:
    """Write `focal` and `field` recordings to train on, and `new` field recordings to test on, all with tables.

    The commonest species has five times the focal calls of the rarest.
    """
    species = invent_species(species_count)
    calls = np.random.default_rng(seed).permutation(np.geomspace(3, 15, species_count).round().astype(int))

    def record(job: tuple[str, int, int]) -> None:
        kind, number, take = job
        random = np.random.default_rng([seed, len(kind), kind == "field", number, take])
        if kind == "focal":
            cage(species[number], calls[number], random).save(folder / kind / f"{species[number].name}-{take + 1}.wav")
        else:
            forest(species, 30, random).save(folder / kind / f"night-{number + 1:02}.wav")

    jobs = [("focal", number, take) for number in range(species_count) for take in range(3)]
    jobs += [("field", number, 0) for number in range(field_recordings)]
    jobs += [("new", number, 0) for number in range(new_recordings)]
    map_on_all_cores(record, jobs, "Simulating")
