"""A model exported with `--to koogu`, in Koogu's `recognize` and `PrecisionRecall`.

python examples/our_model_in_koogu.py KOOGU_MODEL ANNOTATED_AUDIO SCORES
"""

import multiprocessing
import sys
from pathlib import Path

import koogu

from raven_katydid.plugin.reader import AnnotationReader

if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")  # a fork can hang once TensorFlow has run
    model, folder, scores = sys.argv[1:]
    koogu.recognize(model, folder, raw_detections_dir=scores, batch_size=4)

    pairs = [(path.name, f"{path.stem}.Table.1.selections.txt") for path in sorted(Path(folder).glob("*.wav"))]
    metric = koogu.assessments.PrecisionRecall(
        pairs, scores, folder, annotation_reader=AnnotationReader(), thresholds=0.5
    )
    _, overall = metric.assess()
    print(f"precision {overall['precision'][0]:.2f} recall {overall['recall'][0]:.2f}")
