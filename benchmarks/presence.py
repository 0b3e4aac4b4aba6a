"""The presence paper's experiment: birds in nips4bplus, tested as they are and under insect song.

python benchmarks/presence.py DATA WORK
"""

import json

import numpy as np
import soundfile
from accuracy import SEEDS
from boxes import show
from common import arguments, fresh, mixed, ours, rms
from scipy import signal

from raven_katydid.evaluation.areas import auroc

INSECT_LEVELS_DB = (-65, -55, -45)
"""RMS against full scale, whatever the clip holds. Fixed before any model was tested."""

OFF = "{ probability = 0 }"
AUGMENTATIONS = {
    "none": f"speed = {OFF}\nhiss = {OFF}\ninfusion = {OFF}",
    # A fifth of the clips each: as they are, faster, slower, and with either noise.
    "paper": f"speed = {{ probability = 0.4 }}\nhiss = {{ probability = 0.67 }}\ninfusion = {OFF}",
}


def clips(data, split):
    rows = (line.split(",") for line in (data / "nips4bplus" / "files.csv").read_text().splitlines()[1:])
    return {data / "nips4bplus" / row[0]: row[3] == "1" for row in rows if row[1] == split}


def field_set(data, work):
    """Every validation clip at every level, under a random stretch of a random validation insect."""
    folder = work / "insect-field"
    if not folder.exists():
        insects, random = sorted((data / "insectset32" / "validation").glob("*/*.flac")), np.random.default_rng(0)
        rows = ["file,bird_present"]
        for path, has_bird in clips(data, "validation").items():
            for level_db in INSECT_LEVELS_DB:
                name = f"{path.stem}{level_db}.wav"
                mixed(path, random.choice(insects), folder / name, random, rms_db=lambda _, db=level_db: db)
                rows.append(f"{name},{has_bird:d}")
        (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def run(data, work, network, augmentation, seed):
    """`infusion` is the presence recipe as it comes, given the training insects as noise."""
    folder, birds = work / f"presence-{network}-{augmentation}-{seed}", data / "nips4bplus"
    labels = ["--labels", birds / "files.csv", "--label-column", "bird_present"]
    if not (folder / "project.toml").exists():
        noise = ["--noise", data / "insectset32" / "train"] * (augmentation == "infusion")
        ours("init", folder, "--recipe", "presence", "--field", birds / "train", *labels, *noise)
        with (folder / "project.toml").open("a") as file:
            file.write(f"[augmentation.field]\n{AUGMENTATIONS.get(augmentation, '')}\n")
    if not (folder / "model").exists():
        (folder / "seconds").write_text(str(ours("train", folder, "--network", network, "--seed", seed).seconds))
    field = field_set(data, work)
    sets = f"clean={birds / 'validation'}", f"field={field}"
    ours("evaluate", folder / "model", *sets, *labels, "--labels", field / "labels.csv", "--out", fresh(folder / "out"))
    metrics = json.loads((folder / "out" / "metrics.json").read_text())
    clean, noisy, gap = *metrics["sets"].values(), metrics["gaps"]["field"]
    minutes = float((folder / "seconds").read_text()) / 60
    print(
        f"{network}, {augmentation}, seed {seed}: {minutes:.1f} min, clean {clean['auroc']:.3f} "
        f"{clean['intervals']['auroc']}, field {noisy['auroc']:.3f}, gap {gap['auroc']:.3f} {gap['intervals']['auroc']}"
    )
    return clean["auroc"], noisy["auroc"]


def loudness(data, work, seeds):
    """The level of a clip's loudest 50 ms above 1 kHz, where wind and traffic do not drown the birds."""

    def level(path):
        samples, rate = soundfile.read(path)
        heard = signal.sosfilt(signal.butter(4, 1000, "highpass", fs=rate, output="sos"), samples)
        return max(map(rms, np.array_split(heard, 20 * len(heard) // rate)))

    def area(truth):
        scores = np.array([level(path) for path in truth])
        has_bird = np.array(list(truth.values()))
        return auroc(scores[has_bird], scores[~has_bird])

    clean, folder = clips(data, "validation"), field_set(data, work)
    noisy = {folder / f"{path.stem}{db}.wav": has_bird for path, has_bird in clean.items() for db in INSECT_LEVELS_DB}
    print(f"loudness: clean {area(clean):.3f}, field {area(noisy):.3f}")


def stream(data, work, seeds):
    figures = {}
    for name in ("infusion", "none"):
        clean, field = figures[name] = np.transpose([run(data, work, "stream", name, seed) for seed in range(seeds)])
        show(f"stream, {name}", clean=clean, field=field)
    (clean, field), (_, better) = (np.mean(figures[name], axis=1) for name in ("none", "infusion"))
    print(f"  wins back {(better - field) / (clean - field):.0%}")


def paper(data, work, seeds):
    run(data, work, "stream", "paper", 0)


def crnn(data, work, seeds):
    run(data, work, "crnn", "infusion", 0)


if __name__ == "__main__":
    work, parts, data, seeds = arguments(__doc__, ["loudness", "stream", "paper", "crnn"], needs_data=True, seeds=SEEDS)
    for part in parts:
        globals()[part](data, work, seeds)
