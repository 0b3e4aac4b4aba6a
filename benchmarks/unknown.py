"""How often a model names a species that it was never taught.

python benchmarks/unknown.py DATA WORK

Finished models are kept in WORK, and shared with boxes.py.
"""

import shutil
from pathlib import Path

import numpy as np
from accuracy import SEEDS, project
from boxes import real, show
from common import arguments, fresh, ours

from raven_katydid import read_results

LOWEST_THRESHOLD, WANTED_SHARE = 0.05, 0.75


def detected(model, audio, work, *options):
    ours("detect", model, *audio, "--out", fresh(work / "out-unknown"), *options)
    return read_results(work / "out-unknown")


def insects(data, work, seeds):
    """Each seed leaves out another quarter of the species. All files of those are unknown, training's too."""
    root, figures = data / "insectset32", []
    species = np.random.default_rng(0).permutation(sorted(path.name for path in (root / "train").iterdir()))
    for seed in range(seeds):
        folder, left_out = work / f"A-without-{seed}", species[seed % 4 :: 4]
        if not (folder / "model").exists():
            ignore = shutil.ignore_patterns(*left_out)
            audio = shutil.copytree(root / "train", work / f"{folder.name}-audio", ignore=ignore, dirs_exist_ok=True)
            ours("train", project(folder, "--focal", audio, "--folder-labels"), "--seed", seed)
        audio = [root / "validation", *(root / "train" / name for name in left_out)]
        results = detected(folder / "model", audio, work, "--threshold", LOWEST_THRESHOLD)
        own, other = [], []
        for file in results.recordings.file:
            found, name = results.detections[results.detections.file == file], Path(file).parent.name
            scores = found.score if name in left_out else found.score[found.label == name]
            (other if name in left_out else own).append(max(scores, default=0))
        own, other = np.array(own), np.array(other)
        threshold = max(LOWEST_THRESHOLD, np.quantile(own, 1 - WANTED_SHARE, method="lower"))
        figures.append([np.mean(scores >= least) for least in (0.5, threshold) for scores in (own, other)])
    known, unknown, known_there, unknown_there = np.transpose(figures)
    show("insectset32 at 0.5", known=known, unknown=unknown)
    show(f"  where {WANTED_SHARE:.0%} of known files are found", known=known_there, unknown=unknown_there)


def bats(data, work, seeds):
    """Costa Rican bats, in French recordings."""
    runs = [detected(one / "model", [data / "tadarida"], work) for one in real("neotropical-bats", data, work, seeds)]
    shares = [one.detections.file.nunique() / len(one.recordings) for one in runs]
    show("neotropical-bats on tadarida", files=shares, detections=[len(one.detections) for one in runs])


if __name__ == "__main__":
    work, parts, data, seeds = arguments(__doc__, ["insects", "bats"], needs_data=True, seeds=SEEDS)
    for part in parts:
        globals()[part](data, work, seeds)
