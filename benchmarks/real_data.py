"""The default recipe and the table reader on public data; docs/benchmarks.md says what DATA holds.

python benchmarks/real_data.py DATA WORK
"""

import csv
import sys
from pathlib import Path

import numpy as np
from common import fresh, ours

from raven_katydid import KatydidError, evaluate, read_annotations


def trained_on(folder, *sources):
    if not (folder / "model").exists():
        ours("init", fresh(folder), *sources)
        print(f"{folder.name}: trained in {ours('train', folder).seconds / 60:.1f} min")
    return folder / "model"


def insects(data, work):
    model = trained_on(work / "insectset32", "--focal", data / "train", "--folder-labels")
    print(
        "insectset32:",
        evaluate(model, data / "validation", out=fresh(work / "out"), folder_labels=True).metrics["files"],
    )


def birds(data, work):
    model = trained_on(work / "nips4bplus", "--field", data / "train", "--fully-annotated")
    ours("detect", model, data / "validation", "--out", fresh(work / "out"))
    right = []
    for audio in sorted((data / "validation").glob("*.flac")):
        marked = set(read_annotations(audio.with_suffix(".Table.1.selections.txt")).label)
        found = read_annotations(work / "out" / f"{audio.name}.selections.txt")
        if marked:
            right.append(len(found) > 0 and found.label[found.score.idxmax()] in marked)
    print(f"nips4bplus: the best detection is of an annotated class in {sum(right)} of {len(right)} clips with events")
    metrics = evaluate(model, data / "validation", out=fresh(work / "out")).metrics
    print(
        "  calls:",
        {key: metrics["pooled"][key] for key in ("precision", "recall")},
        "mean AP",
        metrics["mean_average_precision"],
    )


def tables(data):
    told, unaided, asked = 0, 0, 0
    expected = list(csv.DictReader((data / "EXPECTED.tsv").read_text("utf-8").splitlines(), delimiter="\t"))
    for row in expected:
        named = read_annotations(data / row["file"], label_column=row["label_column"] or "none")
        totals = len(named), (named.end_s - named.begin_s).sum()
        told += np.allclose(totals, (int(row["selections"]), float(row["total_duration_s"])), rtol=0, atol=1e-3)
        try:
            unaided += row["format"] == "raven" and read_annotations(data / row["file"]).equals(named)
        except KatydidError:
            asked += 1
    raven = sum(row["format"] == "raven" for row in expected)
    print(f"tables: {told} of {len(expected)} right when told; unaided {unaided} of {raven}, and {asked} asked")


if __name__ == "__main__":
    data, work = (Path(argument).absolute() for argument in sys.argv[1:])
    tables(data / "annotation-files")
    insects(data / "insectset32", work)
    birds(data / "nips4bplus", work)
