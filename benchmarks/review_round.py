"""One round of review on the demo: verdicts on the 100 most uncertain detections, and then `train --from --verdicts`.

The simulation's own tables stand in for the reviewer. The model is tested on nights that nobody reviewed.
"""

import json
from pathlib import Path

import numpy as np
from common import arguments, fresh, ours

from raven_katydid import read_annotations, write_annotations
from raven_katydid.simulation.calls import invent_species
from raven_katydid.simulation.scenes import forest

NIGHTS, LOW_THRESHOLD, VERDICTS = 40, 0.05, 100


def nights(folder, seed):
    for number in range(0 if folder.exists() else NIGHTS):
        forest(invent_species(8), 30, np.random.default_rng([seed, number])).save(folder / f"night-{number}.wav")
    return folder


def judge(table, truth):
    detections = read_annotations(table)
    detections = detections.loc[(detections.score - 0.5).abs().nsmallest(VERDICTS).index].sort_index()
    for row in detections.itertuples():
        calls = truth[(truth.file == Path(row.file).name) & (truth.label == row.label)]
        shared_s = np.minimum(calls.end_s, row.end_s) - np.maximum(calls.begin_s, row.begin_s)
        is_whole = shared_s > 0.5 * (calls.end_s - calls.begin_s)
        verdict = "confirmed" if is_whole.any() else "unsure" if (shared_s > 0).any() else "false"
        detections.loc[row.Index, "Verdict"] = verdict
    write_annotations(detections, table, overwrite=True)
    return detections.Verdict.value_counts().to_dict()


def tested(model, audio, work):
    """At its own thresholds the model makes so few mistakes that they are counted at a low one too."""
    ours("detect", model, audio, "--threshold", LOW_THRESHOLD, "--out", fresh(work / "low"))
    figures = []
    for title, detector in [("its own thresholds", model), (LOW_THRESHOLD, work / "low")]:
        ours("evaluate", detector, audio, "--out", fresh(work / "out"))
        pooled = json.loads((work / "out/metrics.json").read_text())["pooled"]
        figures.append(f"at {title}, {pooled['detections'] - pooled['true']} false and recall {pooled['recall']:.3f}")
    return "; ".join(figures)


def one_round(work):
    demo, archive, other = fresh(work / "demo-round"), nights(work / "reviewed", 1), nights(work / "other", 2)
    print(
        f"The demo takes {ours('demo', demo).seconds:.0f} s. Before: {tested(demo / 'model', other, work)}", flush=True
    )
    ours("detect", demo / "model", archive, "--out", demo / "doubtful", "--threshold", LOW_THRESHOLD)
    ours("review", demo / "doubtful", "--out", demo / "review", "--pick", "uncertain", "--count", VERDICTS)
    print(judge(demo / "review/review.selections.txt", read_annotations(archive)))
    took = ours("train", demo, "--from", demo / "model", "--verdicts", demo / "review/review.selections.txt")
    print(f"After {took.seconds:.0f} s of training: {tested(demo / 'model', other, work)}")


if __name__ == "__main__":
    work, _ = arguments(__doc__, ["one_round"])
    one_round(work)
