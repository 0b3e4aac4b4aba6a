"""Scores in Koogu's raw format: classes_list.json, and one .npz for each recording."""

from pathlib import Path

import numpy as np

from raven_katydid.detection.scanning import Scores
from raven_katydid.files import atomic_file

SCORES_FOLDER = "scores"


def write_scores(scores: Scores, path: Path) -> None:
    with atomic_file(path) as partial:
        np.savez(
            partial,
            fs=scores.sample_rate,
            clip_length=scores.segment,
            clip_offsets=scores.first,
            scores=scores.values,
        )
