"""Large results folders, and lower sample rates."""

import sys

import numpy as np
import soundfile
import soxr
from common import arguments, fresh, ours, study, timed, trained

from raven_katydid import read_results

READ = """
import sys, time, raven_katydid
read_results = raven_katydid.read_results
started = time.perf_counter()
results = read_results(sys.argv[1])
print(len(results.recordings), len(results.detections), time.perf_counter() - started)
"""


def archive(work, count, seconds):
    """Files that all differ, at 20 sites. Each is a stretch of the simulated forest."""
    folder = work / f"archive-{count}-of-{seconds}s"
    if not folder.exists():
        nights = sorted((study(work) / "new").glob("*.wav"))
        forest = np.concatenate([soundfile.read(path, dtype="int16")[0] for path in nights])
        length = round(seconds * 96_000)
        forest = np.resize(forest, len(forest) + length)
        for number, first in enumerate(np.random.default_rng(0).choice(len(forest) - length, count, replace=False)):
            time = np.datetime64("2024-01-01T00:00:00") + np.timedelta64(10 * (number // 20), "m")
            path = folder / f"site{number % 20}/S{number % 20}_{time.item():%Y%m%d_%H%M%S}.wav"
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                soundfile.write(file, forest[first : first + length], 96_000, format="WAV")
    return folder


def large(work):
    """By the paper's grouping at a threshold of 0, each class has one detection in each file, so ten give a million."""
    model, audio = trained(work, "stream"), archive(work, 100_000, 0.25)
    only = [f"--only={kind} {rank}" for kind in ("Click", "Buzz") for rank in range(1, 6)]
    command = ["detect", model, audio, "--out", fresh(work / "large"), "--threshold", 0, "--grouping=paper", *only]
    for title in ("First run", "Again, with nothing to do"):
        run = ours(*command)
        print(f"{title}: {run.seconds:.1f} s, {run.peak_mb:.0f} MB", flush=True)
    for _ in range(3):
        run = timed(sys.executable, "-c", READ, work / "large")
        recordings, detections, seconds = run.lines[-1][1].split()
        print(f"read_results, {detections} in {recordings} recordings: {float(seconds):.2f} s, {run.peak_mb:.0f} MB")
    run = ours("activity", work / "large", "--out", fresh(work / "out"))
    print(f"activity: {run.seconds:.1f} s, {run.peak_mb:.0f} MB")


def rates(work):
    """The demo's detections of each class, in its nights as they are and resampled."""
    for seed in range(3):
        demo = fresh(work / f"demo-{seed}")
        ours("demo", demo, "--seed", seed)
        as_recorded = read_results(demo / "detections").detections.label.value_counts().sort_index()
        for rate in (48_000, 44_100):
            (demo / str(rate)).mkdir()
            for path in (demo / "audio/new").glob("*.wav"):
                soundfile.write(
                    demo / str(rate) / path.name, soxr.resample(soundfile.read(path)[0], 96_000, rate), rate
                )
            ours("detect", demo / "model", demo / str(rate), "--out", fresh(work / "out"))
            results = read_results(work / "out")
            counts, unheard = results.detections.label.value_counts(), results.recordings.classes_not_analysed[0]
            cells = (
                f"{name} {'NA' if name in unheard else counts.get(name, 0)}/{was}" for name, was in as_recorded.items()
            )
            print(f"Seed {seed}, {rate} Hz: {', '.join(cells)}", flush=True)


if __name__ == "__main__":
    work, parts = arguments(__doc__, ["large", "rates"])
    for part in parts:
        globals()[part](work)
