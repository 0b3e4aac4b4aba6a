"""How well single calls are boxed and measured with default settings, and how long that takes to train.

python benchmarks/boxes.py DATA WORK --only bats

Finished models are kept in WORK.
"""

from pathlib import Path

import numpy as np
from accuracy import SEEDS, field_events, project, read, run, simulated
from common import arguments, fresh, ours
from hard_study import FORESTS, night

from raven_katydid import read_results
from raven_katydid.annotations.frame import from_frame, take
from raven_katydid.evaluation.boxes import Boxes
from raven_katydid.evaluation.pairing import pair


def show(title, **figures):
    shown = (f"{key} {np.mean(values):.3f} {np.round(values, 3).tolist()}" for key, values in figures.items())
    print(f"{title}: {', '.join(shown)}", flush=True)


def show_fit(title, metrics):
    pooled = [one["pooled"] for one in metrics]
    fits = {key: [one["fit"][key] or np.nan for one in pooled] for key in ("time_iou_over_half", "band_iou")}
    show(
        title, f1=[one["f1"] for one in pooled], onset_ms=[1000 * one["fit"]["onset_error_s"] for one in pooled], **fits
    )


def evaluated(detector, audio, work, *options):
    ours("evaluate", detector, audio, "--out", fresh(work / "out-boxes"), *options)
    return read(work / "out-boxes/metrics.json")


def real(name, data, work, seeds):
    folder = project(work / name, "--field", data / name / "train", "--fully-annotated")
    return run(folder, data / name / "validation", "default", seeds=seeds)


def bats(data, work, seeds):
    show_fit("neotropical-bats", [read(one / "metrics.json") for one in real("neotropical-bats", data, work, seeds)])


def roadside(data, work, seeds):
    runs, validation = real("tadarida", data, work, seeds), data / "tadarida/validation"
    classes = [evaluated(one / "model", validation, work, "--matching", "touch")["classes"] for one in runs]
    show("tadarida, F1 by touch", **{name: [one[name]["f1"] for one in classes] for name in ("Pippip", "Plaint")})


def birds(data, work, seeds):
    folder, validation, _ = field_events(data, work)
    show_fit("nips4bplus", [read(one / "metrics.json") for one in run(folder, validation, "default", seeds=seeds)])


def forest(data, work, seeds):
    folder, test_set, _ = simulated(data, work)
    runs = run(folder, test_set, "default", seeds=seeds)
    show_fit("Simulated", [read(one / "metrics.json") for one in runs])
    scenes = {f"night-{number + 1:02}.wav": night("test", number) for number in range(FORESTS["test"])}
    errors = [measuring_errors(one / "model", test_set, scenes, work) for one in runs]
    limits = {"peak_within_3_percent": 0.03, "rate_within_5_percent": 0.05, "pulses_exact": 0}
    show(
        "Pulsed calls found",
        **{key: [np.mean(one[:, at] <= most) for one in errors] for at, (key, most) in enumerate(limits.items())},
    )


def measuring_errors(model, audio, scenes, work):
    """Relative errors of peak, rate and count, for each pulsed call that is found. A blank is NaN, and so wrong."""
    ours("detect", model, audio, "--out", fresh(work / "out-boxes"))
    errors = []
    for (file, label), found in read_results(work / "out-boxes").detections.groupby(["file", "label"]):
        scene = scenes[Path(file).name]
        rows = np.flatnonzero(scene.selections["label"] == label)
        calls, detections = pair(Boxes.drawn(take(scene.selections, rows)), Boxes.drawn(from_frame(found)))
        for call, row in zip((scene.calls[at] for at in rows[calls]), found.iloc[detections].itertuples(), strict=True):
            if call.pulses > 1:
                errors.append(
                    [row.peak_hz / call.peak_hz, row.pulse_rate_hz / call.pulse_rate_hz, row.pulses / call.pulses]
                )
    return np.abs(np.array(errors) - 1)


def training(data, work, seeds):
    settings = (simulated(data, work)[0] / "project.toml").read_text().partition("[[experiment")[0]
    (folder := fresh(work / "timed")).mkdir()
    (folder / "project.toml").write_text(settings)
    took = ours("train", folder)
    print(f"Training on the simulated set takes {took.seconds:.0f} s and {took.peak_mb:.0f} MB", flush=True)


if __name__ == "__main__":
    names = ["bats", "roadside", "birds", "forest", "training"]
    work, parts, data, seeds = arguments(__doc__, names, needs_data=True, seeds=SEEDS)
    for part in parts:
        globals()[part](data, work, seeds)
