"""`prepare` and `train` beside Koogu, with the paper's recipe on simulated 250 kHz focal recordings."""

import numpy as np
from common import arguments, fresh, koogu, ours, project

from raven_katydid.simulation.calls import invent_species
from raven_katydid.simulation.scenes import cage


def focal(work):
    if not (work / "focal").exists():
        for number, species in enumerate(2 * invent_species(16)):
            cage(species, 16, np.random.default_rng(number), sample_rate=250_000).save(work / "focal" / f"{number}.wav")
    return work / "focal"


def paper_project(work, training=""):
    return project(work / "paper", [("focal", focal(work), "")], "paper", training)


def preparing(work):
    theirs = koogu("preprocess", focal(work), fresh(work / "clips"))["seconds"]
    fresh(work / "paper")
    seconds = ours("prepare", paper_project(work)).seconds
    print(f"prepare: {seconds:.1f} s, Koogu {theirs:.1f} s, which is {theirs / seconds:.1f} times as long")


def training(work):
    """Koogu's first step and our first epoch are left out, as they include building the graph."""
    if not (work / "clips").exists():
        koogu("preprocess", focal(work), work / "clips")
    theirs = max(
        (koogu("train", work / "clips", 32, 2, onednn=onednn) for onednn in (0, 1)), key=lambda run: run["speed"]
    )
    print(f"Koogu: {theirs['speed']:.2f} segments a second, {theirs['peak_mb']:.0f} MB")
    for network, size in [("stream", 2560), ("quasi-densenet", 64)]:
        settings = f"segments_per_epoch = {size}\nvalidation_share = 0"
        run = ours("train", paper_project(work, settings), "--network", network, "--epochs", 3)
        ends = [time for time, line in run.lines if line.startswith("Epoch")]
        speed = 2 * size / (ends[2] - ends[0])
        print(f"{network}: {speed:.2f}, which is {speed / theirs['speed']:.1f} times Koogu, {run.peak_mb:.0f} MB")


if __name__ == "__main__":
    work, parts = arguments(__doc__, ["preparing", "training"])
    for part in parts:
        globals()[part](work)
