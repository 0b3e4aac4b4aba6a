"""`detect` beside Koogu's `recognize`, on simulated audio with 32 classes and a 0.2 s advance.

No two files are alike: each is its own shuffle of 20 minutes of forest, at its own gain. All are read just before a
run, so for both programs they are in the page cache, and no disk is timed. They take about 14 GB.
"""

import json
import statistics
from functools import cache

import numpy as np
import soundfile
import soxr
from common import SPECIES, arguments, fresh, koogu, ours, trained

from raven_katydid.simulation.calls import invent_species
from raven_katydid.simulation.scenes import SAMPLE_RATE, forest

SCENES, SCENE_S, FILE_S, RUNS = 40, 30, 600, 3
FORMATS = {"96 kHz WAV": (96_000, "wav", 36), "96 kHz FLAC": (96_000, "flac", 18), "384 kHz WAV": (384_000, "wav", 12)}
"""With the number of files that we are timed on."""
WAV = FORMATS["96 kHz WAV"]
# 23 s hold 112 segments and 7 s hold 32, so that none of Koogu's batches is left part full.
KOOGU_FILES, KOOGU_FILE_S, KOOGU_SHORT_S = 8, 23, 7


@cache
def scenes(rate):
    if rate != SAMPLE_RATE:
        return [soxr.resample(scene, SAMPLE_RATE, rate) for scene in scenes(SAMPLE_RATE)]
    return [forest(invent_species(SPECIES), SCENE_S, np.random.default_rng([2, n])).samples for n in range(SCENES)]


def recordings(work, seconds, rate=96_000, kind="wav", count=1):
    """A folder of them, in the page cache."""
    folder = work / "audio" / f"{count}x{seconds}s-{rate}-{kind}"
    if not folder.exists():
        (partial := fresh(work / "audio/partial")).mkdir(parents=True)
        for number in range(count):
            random = np.random.default_rng([seconds, number])
            with soundfile.SoundFile(partial / f"{number}.{kind}", "w", rate, 1, "PCM_16") as file:
                for done_s in range(0, seconds, SCENE_S):
                    length = min(SCENE_S, seconds - done_s) * rate
                    scene = scenes(rate)[random.integers(SCENES)][random.integers(SCENE_S * rate - length + 1) :]
                    file.write((scene[:length] * random.uniform(20_000, 32_000)).astype(np.int16))
        partial.rename(folder)
    for path in folder.iterdir():
        with path.open("rb") as file:
            while file.read(1 << 22):
                pass
    return folder


def detect(work, model, audio, *options):
    return ours("detect", model, audio, "--out", fresh(work / "out"), *options)


def koogu_model(work):
    if not (work / "koogu").exists():
        koogu("build", work / "koogu")
    return work / "koogu"


def koogu_at_its_best(work):
    """Its fastest batch size, with oneDNN on or off. With oneDNN a batch of one can take minutes."""
    if not (work / "koogu.json").exists():
        tried = {0: (1, 2, 4, 8), 1: (2, 4, 8, 16)}
        speeds = {
            (onednn, int(size)): round(speed, 1)
            for onednn, sizes in tried.items()
            for size, speed in koogu("batch_sizes", koogu_model(work), *sizes, onednn=onednn)["speeds"].items()
        }
        print("Koogu's segments a second by (oneDNN, batch size):", speeds)
        (work / "koogu.json").write_text(json.dumps(max(speeds, key=speeds.get)))
    return json.loads((work / "koogu.json").read_text())


@cache
def koogu_speed(work, rate, kind):
    """Audio seconds a second, without its start-up."""
    onednn, size = koogu_at_its_best(work)
    audio, short = recordings(work, KOOGU_FILE_S, rate, kind, KOOGU_FILES), recordings(work, KOOGU_SHORT_S, rate, kind)
    result = koogu("recognize", koogu_model(work), audio, short, fresh(work / "out"), size, onednn=onednn)
    print(f"  Koogu ran for {result['seconds']:.0f} s at batch size {size}, oneDNN {'on' if onednn else 'off'}")
    # The short file's time was taken off, so its audio is too.
    return (KOOGU_FILES * KOOGU_FILE_S - KOOGU_SHORT_S) / result["seconds"]


def formats(work):
    """The median of three runs, each from the command's start to its exit."""
    model = trained(work, "stream")
    for name, (rate, kind, count) in FORMATS.items():
        theirs, audio = koogu_speed(work, rate, kind), recordings(work, FILE_S, rate, kind, count)
        runs = [detect(work, model, audio) for _ in range(RUNS)]
        speeds = sorted(count * FILE_S / run.seconds for run in runs)
        speed, found = statistics.median(speeds), (work / "out/detections.csv").read_bytes().count(b"\n") - 1
        print(
            f"{name}, {count} files of {FILE_S // 60} min: {speed:.0f} audio seconds a second ({speeds[0]:.0f} to "
            f"{speeds[-1]:.0f}), Koogu {theirs:.2f}, so {speed / theirs:.0f} times. "
            f"{max(run.peak_mb for run in runs):.0f} MB, {found:,} detections",
            flush=True,
        )


def networks(work):
    theirs, count = koogu_speed(work, *WAV[:2]), KOOGU_FILES
    detect(work, koogu_model(work), recordings(work, KOOGU_SHORT_S))  # converts it
    for name, model in [("quasi-densenet", trained(work, "quasi-densenet")), ("Koogu's own", koogu_model(work))]:
        run = detect(work, model, recordings(work, KOOGU_FILE_S, count=count))
        speed = count * KOOGU_FILE_S / run.seconds
        print(f"{name}: {speed:.1f}, which is {speed / theirs:.1f} times Koogu. {run.peak_mb:.0f} MB", flush=True)


def archives(work):
    model, audio = trained(work, "stream"), recordings(work, FILE_S, *WAV)
    one, two = (WAV[2] * FILE_S / detect(work, model, audio, "--workers", workers).seconds for workers in (1, 2))
    print(f"One worker {one:.0f} audio seconds a second, two {two:.0f}")
    run = detect(work, model, recordings(work, 6000))
    print(f"One file of 100 min: {6000 / run.seconds:.0f}, {run.peak_mb:.0f} MB")
    run = detect(work, model, audio := recordings(work, 3, count=2000))
    print(f"2,000 files of 3 s: {6000 / run.seconds:.0f}, {run.peak_mb:.0f} MB")
    print(f"Again, with nothing to do: {ours('detect', model, audio, '--out', work / 'out').seconds:.1f} s")


if __name__ == "__main__":
    work, parts = arguments(__doc__, ["formats", "networks", "archives"])
    print("Every file is different, and in the page cache.")
    for part in parts:
        globals()[part](work)
