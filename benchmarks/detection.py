"""`detect` beside Koogu's `recognize`, on simulated 96 kHz audio with 32 classes and a 0.2 s advance."""

import json
import math
import os

import numpy as np
import soundfile
import soxr
from common import arguments, fresh, koogu, ours, study, trained

LEAST_S = 30


def recording(work, seconds, rate=96_000, suffix=".wav"):
    path = work / "audio" / f"{seconds}s-{rate}{suffix}"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        forest = np.concatenate(
            [soundfile.read(one, dtype="float32")[0] for one in sorted((study(work) / "new").glob("*.wav"))]
        )
        forest = soxr.resample(forest, 96_000, rate)
        with soundfile.SoundFile(path, "w", rate, 1, "PCM_16") as file:
            for first in range(0, seconds * rate, len(forest)):
                file.write(forest[: seconds * rate - first])
    return path


def copies(work, path, count):
    """Links to one file, which is in the page cache for both programs."""
    folder = fresh(work / "input")
    for number in range(count):
        (folder / str(number // 500)).mkdir(parents=True, exist_ok=True)
        os.link(path, folder / str(number // 500) / f"{number}{path.suffix}")
    return folder


def detect(work, model, audio, *options):
    return ours("detect", model, audio, "--out", fresh(work / "out"), *options)


def our_speed(work, model, path, *options, least_s=LEAST_S):
    """Audio seconds a second, start-up included, on enough copies to take `least_s`."""
    count, audio_s = 2, soundfile.info(path).duration
    while (run := detect(work, model, copies(work, path, count), *options)).seconds < least_s:
        count = 2 * math.ceil(count * 0.56 * least_s / max(run.seconds - 1.2, 0.2))
    return count * audio_s / run.seconds


def koogu_at_its_best(work):
    """Its fastest batch size, with oneDNN on or off. With oneDNN a batch of one can take minutes."""
    if not (work / "koogu.json").exists():
        koogu("build", work / "koogu")
        tried = {0: (1, 2, 4, 8), 1: (2, 4, 8, 16)}
        speeds = {
            (onednn, int(size)): speed
            for onednn, sizes in tried.items()
            for size, speed in koogu("batch_sizes", work / "koogu", *sizes, onednn=onednn)["speeds"].items()
        }
        print(
            "Koogu's segments a second by (oneDNN, batch size):",
            {key: round(speed, 1) for key, speed in speeds.items()},
        )
        onednn, size = max(speeds, key=speeds.get)
        (work / "koogu.json").write_text(json.dumps([onednn, size, speeds[onednn, size]]))
    return json.loads((work / "koogu.json").read_text())


def koogu_speed(work, rate=96_000, suffix=".wav"):
    onednn, size, segments_per_s = koogu_at_its_best(work)
    # 23 s hold 112 segments and 7 s hold 32, so that no batch is left part full.
    count = math.ceil(1.15 * LEAST_S * segments_per_s / 112) + 1
    audio = copies(work, recording(work, 23, rate, suffix), count) / "0"
    short = recording(work, 7, rate, suffix)
    result = koogu("recognize", work / "koogu", audio, short, fresh(work / "out"), size, onednn=onednn)
    print(f"  Koogu ran for {result['seconds']:.0f} s at batch size {size}, oneDNN {'on' if onednn else 'off'}")
    # The short file's time was taken off, so its audio is too.
    return (count * 23 - 7) / result["seconds"]


def headline(work):
    theirs = koogu_speed(work)
    print(f"Koogu: {theirs:.2f} audio seconds a second")
    for network, seconds in [("stream", 600), ("quasi-densenet", 23)]:
        speed = our_speed(work, trained(work, network), recording(work, seconds))
        print(f"{network}: {speed:.1f}, which is {speed / theirs:.1f} times Koogu")
    ours("detect", work / "koogu", recording(work, 3), "--out", fresh(work / "out"))  # converts it
    speed = our_speed(work, work / "koogu", recording(work, 23))
    print(f"Koogu's own model through detect: {speed:.1f}, which is {speed / theirs:.1f} times Koogu")


def memory(work):
    for network, lengths in [("stream", (600, 6000)), ("quasi-densenet", (60,))]:
        for seconds in lengths:
            run = detect(work, trained(work, network), recording(work, seconds))
            print(f"{network}, one file of {seconds // 60} min: {run.peak_mb:.0f} MB, {run.seconds:.1f} s")


def formats(work):
    for rate, suffix in [(384_000, ".wav"), (96_000, ".flac")]:
        theirs = koogu_speed(work, rate, suffix)
        speed = our_speed(work, trained(work, "stream"), recording(work, 23, rate, suffix))
        print(f"{rate} Hz {suffix}: Koogu {theirs:.2f}, stream {speed:.0f}, which is {speed / theirs:.0f} times")


def archives(work):
    model, long = trained(work, "stream"), recording(work, 600)
    one, two = (our_speed(work, model, long, "--workers", workers, least_s=15) for workers in (1, 2))
    print(f"One worker {one:.0f}, two {two:.0f}: {two / one:.2f} times")
    for count in (1000, 10_000):
        audio = copies(work, recording(work, 3), count)
        run = detect(work, model, audio)
        print(f"{count} files of 3 s: {3 * count / run.seconds / two:.2f} of the long-file speed, {run.peak_mb:.0f} MB")
    print(f"Again, with nothing to do: {ours('detect', model, audio, '--out', work / 'out').seconds:.1f} s")


if __name__ == "__main__":
    work, parts = arguments(__doc__, ["headline", "memory", "formats", "archives"])
    for part in parts:
        globals()[part](work)
