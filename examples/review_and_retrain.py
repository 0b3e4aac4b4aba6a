"""One round of review and retraining, on the folder that `raven-katydid demo` left.

The simulation's own tables stand in for a person typing verdicts in Raven.

python examples/review_and_retrain.py DEMO [EPOCHS]
"""

import shutil
import sys
from pathlib import Path

import raven_katydid

project = Path(sys.argv[1]).absolute()
epochs = int(sys.argv[2]) if len(sys.argv) > 2 else 3
nights = sorted((project / "audio" / "new").glob("*.wav"))
test_nights, archive = nights[: len(nights) // 2], project / "archive"
archive.mkdir()
for night in nights[len(nights) // 2 :]:  # without their tables: nobody has annotated an archive
    shutil.copy(night, archive)


def measure(name):
    pooled = raven_katydid.evaluate(project / "model", test_nights, out=project / name).metrics["pooled"]
    print(f"{name}: precision {pooled['precision']}, recall {pooled['recall']}")


measure("before")

# A low threshold turns up the doubtful cases, which teach the most.
raven_katydid.detect(project / "model", archive, out=project / "doubtful", threshold=0.1)
table = raven_katydid.review(project / "doubtful", out=project / "review", pick="uncertain", clips=True).table

detections = raven_katydid.read_annotations(table)
truth = raven_katydid.read_annotations(project / "audio" / "new")
for row in detections.itertuples():
    calls = truth[(truth.file == Path(row.file).name) & (truth.begin_s < row.end_s) & (truth.end_s > row.begin_s)]
    verdict = "confirmed" if row.label in set(calls.label) else "unsure" if len(calls) else "false"
    detections.loc[row.Index, "Verdict"] = verdict
raven_katydid.write_annotations(detections, table, overwrite=True)
print(detections.Verdict.value_counts().to_dict())

# Confirmed detections become examples, and false ones hard negatives.
raven_katydid.train(project, from_model=project / "model", verdicts=table, epochs=epochs)
measure("after")
