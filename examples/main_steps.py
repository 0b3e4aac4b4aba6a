"""From annotated recordings to detections, in Python.

python examples/main_steps.py ANNOTATED_AUDIO NEW_AUDIO PROJECT [EPOCHS]
"""

import logging
import sys
from pathlib import Path

import raven_katydid

annotated, new_audio, project = map(Path, sys.argv[1:4])
epochs = int(sys.argv[4]) if len(sys.argv) > 4 else None
logging.basicConfig(format="%(message)s")
logging.getLogger("raven_katydid").setLevel(logging.INFO)  # shows progress

raven_katydid.init(project, field=annotated, fully_annotated=True)
print(raven_katydid.audit(project).classes)
model = raven_katydid.train(project, epochs=epochs).model
detected = raven_katydid.detect(model, new_audio, out=project / "detections")

for table in detected.tables.values():
    print(raven_katydid.read_annotations(table)[["begin_s", "end_s", "label", "score"]])
