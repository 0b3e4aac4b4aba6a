"""`evaluate` beside Koogu's `PrecisionRecall`, on simulated scores of 32 classes with 5,000 calls in 270 min.

Also the default matching alone, on up to a million boxes.
"""

import json
import os
import time

import numpy as np
import pandas as pd
import soundfile
from common import arguments, fresh, koogu, ours

import raven_katydid
from raven_katydid.dataset.labels import soft_labels
from raven_katydid.evaluation.annotated import AnnotationOptions, annotated_audio
from raven_katydid.evaluation.boxes import Boxes
from raven_katydid.evaluation.metrics import call_metrics
from raven_katydid.evaluation.pairing import pair
from raven_katydid.evaluation.trial import try_stored_scores
from raven_katydid.project.settings import ClassSettings
from raven_katydid.spans import Spans

NAMES = np.array([f"class {number}" for number in range(32)])
RECORDING_S, CALLS = 600, 185


def simulate(folder, recordings):
    """Scores are the labels, blurred by noise. The audio is silence at a low rate: only its length is read."""
    random = np.random.default_rng(0)
    offsets = np.arange(0, (RECORDING_S - 0.8) * 96_000 + 1, 19_200).astype(int)
    segments = Spans(offsets / 96_000, offsets / 96_000 + 0.8)
    (folder / "scores").mkdir(parents=True)
    (folder / "scores/classes_list.json").write_text(json.dumps(NAMES.tolist()))
    soundfile.write(folder / "silence.wav", np.zeros(RECORDING_S * 1000), 1000)
    for number in range(recordings):
        begin_s = np.sort(random.uniform(0, RECORDING_S - 4, CALLS))
        calls, classes = (
            Spans(begin_s, begin_s + random.lognormal(-1, 1, CALLS).clip(max=3)),
            random.integers(32, size=CALLS),
        )
        scores = soft_labels(segments, calls, classes, 32) * 8 - 5 + random.normal(0, 1.3, (len(segments), 32))
        stored = {"fs": 96_000, "clip_length": 76_800, "clip_offsets": offsets}
        np.savez(
            folder / f"scores/{number}.wav.npz", scores=np.float32(1 / (1 + np.exp(-scores)))[np.newaxis], **stored
        )
        frame = pd.DataFrame({"begin_s": calls.begin_s, "end_s": calls.end_s, "label": NAMES[classes]})
        raven_katydid.write_annotations(frame, folder / f"audio/{number}.Table.1.selections.txt")
        os.link(folder / "silence.wav", folder / f"audio/{number}.wav")
    return folder / "audio", folder / "scores"


def sweeping(work):
    for recordings in (27, 270):
        audio, scores = simulate(fresh(work / "assessed"), recordings)
        started = time.perf_counter()
        trial = try_stored_scores(
            scores, None, annotated_audio(audio, ClassSettings(), AnnotationOptions()).recordings, "paper"
        )
        call_metrics(trial.reference, trial.detector, "paper")
        seconds = time.perf_counter() - started
        whole = ours(
            "evaluate", scores, audio, "--out", fresh(work / "out"), "--grouping", "paper", "--matching", "paper"
        )
        print(f"{10 * recordings} min: read, sweep and resample {seconds:.2f} s; the command {whole.seconds:.1f} s")
        if recordings == 27:
            theirs = koogu("assess", audio, scores)["seconds"]
            print(f"  Koogu {theirs:.1f} s: {theirs / seconds:.1f} and {theirs / whole.seconds:.1f} times as long")


def pairing():
    """Pulses of 1 to 100 ms, so close that most overlap others. Each is detected twice, loosely."""
    random = np.random.default_rng(0)
    for count in (10_000, 100_000, 1_000_000):
        begin_s, band = np.cumsum(random.exponential(0.02, count)), np.full((2, count), np.nan)
        calls = Boxes(begin_s, begin_s + 10 ** random.uniform(-3, -1, count), *band)
        twice = calls[np.tile(np.arange(count), 2)]
        shift_s = random.normal(0, 0.005, 2 * count)
        detections = twice.during(Spans(twice.begin_s + shift_s, twice.end_s + shift_s))
        started = time.process_time()
        paired, _ = pair(calls, detections)
        print(f"{count:,} calls: {len(paired):,} pairs in {time.process_time() - started:.2f} CPU s")


if __name__ == "__main__":
    work, parts = arguments(__doc__, ["sweeping", "pairing"])
    if "sweeping" in parts:
        sweeping(work)
    if "pairing" in parts:
        pairing()
