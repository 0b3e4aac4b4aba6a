"""Scores in Koogu's raw format: classes_list.json, and one .npz for each recording."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from raven_katydid.detection.scanning import Scores
from raven_katydid.files import atomic_file, write_text

SCORES_FOLDER = "scores"
CLASSES_FILE = "classes_list.json"


def write_class_list(names: Sequence[str], folder: Path) -> None:
    write_text(folder / CLASSES_FILE, json.dumps(list(names)))


def write_scores(scores: Scores, path: Path) -> None:
    with atomic_file(path) as partial:
        np.savez(
            partial,
            fs=scores.sample_rate,
            clip_length=scores.segment,
            clip_offsets=scores.first,
            scores=scores.values,
        )
