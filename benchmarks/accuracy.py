"""The default recipe on real insects (A), real field events (B) and the simulated katydid problem (C).

python benchmarks/accuracy.py DATA WORK --only A

Finished runs are kept in WORK, so it can be stopped and started again.
"""

import json

import numpy as np
from common import arguments, fresh, mixed, ours
from hard_study import write_hard_study

from raven_katydid import read_annotations
from raven_katydid.project.folder import load_project

SEEDS = 3
SOUNDSCAPE_SNRS_DB = (10, 0, -10)
FEWEST_FILES = 8
DENSENET_SEGMENTS_AN_HOUR = {"B": 30_000, "C": 12_000}
"""About an hour or more on one core; the time that each run took is printed."""


def project(folder, *sources, classes=""):
    if not (folder / "project.toml").exists():
        ours("init", folder, *sources)
        path = folder / "project.toml"
        path.write_text(path.read_text().replace("[classes]\n", f"[classes]\n{classes}\n"))
    return folder


def run(folder, test_set, name, changes="", *options, seeds=SEEDS):
    """One scenario through `experiment`. Returns the folder of each seed."""
    path = folder / "project.toml"
    settings = path.read_text().partition("[[experiment")[0]
    # All are grouped and matched by the default rules, as the paper's would fail even a perfect classifier.
    rules = 'detection = { grouping = "default", matching = "default" }'
    path.write_text(f'{settings}[[experiment.scenario]]\nname = "{name}"\n{rules}\n{changes}\n')
    ours("experiment", folder, test_set, "--seeds", seeds, *options)
    return [folder / "experiment" / name / f"seed-{seed}" for seed in range(seeds)]


def read(path):
    return json.loads(path.read_text())


def show(title, runs, **figures):
    minutes = max(read(one / "run.json")["training_s"] for one in runs) / 60
    shown = (f"{key} {np.mean(values):.3f} {np.round(values, 3).tolist()}" for key, values in figures.items())
    print(f"{title}: {', '.join(shown)}; at most {minutes:.1f} min of training", flush=True)


def insects(data, work, seeds):
    validation = data / "insectset32" / "validation"
    folder = project(work / "A", "--focal", data / "insectset32" / "train", "--folder-labels")
    runs = run(folder, validation, "default", "", "--folder-labels", seeds=seeds)
    named = [read(one / "metrics.json")["files"] for one in runs]
    show("A", runs, **{key: [one[key] for one in named] for key in ("accuracy", "macro_f1")})
    for snr_db in SOUNDSCAPE_SNRS_DB:
        noisy, random = work / f"insects-{snr_db}-db", np.random.default_rng(0)
        for path in [] if noisy.exists() else sorted(validation.glob("*/*.flac")):
            forest = random.choice(sorted((data / "soundscapes").glob("*.flac")))
            out = noisy / path.relative_to(validation).with_suffix(".wav")
            mixed(path, forest, out, random, rms_db=lambda own_db, snr_db=snr_db: own_db - snr_db)
        named = []
        for one in runs:
            ours("evaluate", one / "model", noisy, "--folder-labels", "--out", fresh(work / "out-A"))
            named.append(read(work / "out-A" / "metrics.json")["files"])
        show(f"A at {snr_db:+} dB", runs, **{key: [one[key] for one in named] for key in ("accuracy", "macro_f1")})


def field_events(data, work):
    birds = data / "nips4bplus"
    folder = project(work / "B", "--field", birds / "train", "--fully-annotated", classes='ignore = ["Unknown"]')
    files = read_annotations(birds / "train").groupby("label").file.nunique()
    return folder, birds / "validation", set(files[files >= FEWEST_FILES].index)


def simulated(data, work):
    study = work / "hard-study"
    if not study.exists():
        write_hard_study(study)
    sources = "--focal", study / "focal", "--field", study / "field", "--fully-annotated"
    folder = project(work / "C", *sources, classes='suppress = ["bat"]')
    return folder, study / "test", set(read_annotations(study / "test").label)


def scenarios(letter, folder):
    """For each, what it changes in project.toml, and the most seeds that it takes."""
    epochs = load_project(folder).settings.training.epochs
    hour = DENSENET_SEGMENTS_AN_HOUR[letter]

    def training(network, segments, epochs=6):
        return f'training = {{ network = "{network}", epochs = {epochs}, segments_per_epoch = {segments // epochs} }}'

    def default_segments():
        return read(folder / "experiment/default/seed-0/model/model.json")["provenance"]["segments"]

    return {
        "default": (lambda: "", SEEDS),
        "paper-on-stream": (lambda: f'recipe = "paper"\n{training("stream", default_segments(), epochs)}', SEEDS),
        "paper": (lambda: f'recipe = "paper"\n{training("quasi-densenet", hour)}', 1),
        "paper-on-stream-short": (lambda: f'recipe = "paper"\n{training("stream", hour)}', SEEDS),
    }


def events(letter, name, data, work, seeds):
    folder, test_set, counted = (field_events if letter == "B" else simulated)(data, work)
    changes, most_seeds = scenarios(letter, folder)[name]
    runs = run(folder, test_set, name, changes(), seeds=min(seeds, most_seeds))
    metrics = [read(one / "metrics.json") for one in runs]
    precisions = [
        np.mean([own["average_precision"] for name, own in one["classes"].items() if name in counted and own["calls"]])
        for one in metrics
    ]
    show(f"{letter}, {name}", runs, average_precision=precisions, f1=[one["pooled"]["f1"] for one in metrics])


if __name__ == "__main__":
    baselines = [f"{letter}:{name}" for letter in "BC" for name in ("paper-on-stream", "paper")]
    parts = ["A", "B", "C", *baselines, "C:paper-on-stream-short"]
    work, parts, data, seeds = arguments(__doc__, parts, needs_data=True, seeds=SEEDS)
    for letter, _, name in (part.partition(":") for part in parts):
        if letter == "A":
            insects(data, work, seeds)
        else:
            events(letter, name or "default", data, work, seeds)
