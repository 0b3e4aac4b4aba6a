"""`prepare`: a project's audio, cut and labelled."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from raven_katydid.annotations.spreadsheet import guard
from raven_katydid.dataset.building import Dataset, build_dataset, front_end_for
from raven_katydid.dataset.segments import Segments
from raven_katydid.files import StrPath, atomic_file
from raven_katydid.project import load_project
from raven_katydid.settings import BACKGROUND


@dataclass(frozen=True)
class Prepared:
    balance: pd.DataFrame
    """A row for each class and one for background: its calls, and its segments before and after balancing."""
    segments: Path
    """A CSV of every segment, with its side of the split and its labels."""
    failures: list[str]


def prepare(folder: StrPath) -> Prepared:
    """Cut and label the project's recordings. Audio that has not changed is not read again."""
    project = load_project(folder)
    dataset = build_dataset(project, front_end_for(project.settings))
    path = project.prepared / "segments.csv"
    listed = pd.concat(
        [_listed(dataset, dataset.training, "training"), _listed(dataset, dataset.validation, "validation")]
    )
    with atomic_file(path) as partial:
        listed.to_csv(partial, index=False, errors="surrogateescape")
    return Prepared(balance_of(dataset), path, dataset.failures)


def balance_of(dataset: Dataset) -> pd.DataFrame:
    def counts(segments: Segments) -> list[int]:
        return [
            *segments.per_class.tolist(),
            int((segments.is_background & (segments.kinds != "generated")).sum()),
        ]

    columns = {
        "class": [*dataset.class_names, BACKGROUND],
        "recordings": [*(summary.recordings for summary in dataset.classes), None],
        "calls": [*(summary.calls for summary in dataset.classes), None],
        "segments": counts(dataset.unbalanced),
        "advance_s": [*map(dataset.advance_by_class.get, dataset.class_names), dataset.front_end.advance_s],
        "training": counts(dataset.training),
        "validation": counts(dataset.validation),
    }
    return pd.DataFrame(columns).astype({"recordings": "Int64", "calls": "Int64"})


def _listed(dataset: Dataset, segments: Segments, side: str) -> pd.DataFrame:
    """A row for each label of each segment."""
    names = np.array([*map(guard, dataset.class_names), BACKGROUND], object)
    rows, classes = np.nonzero(np.column_stack([segments.labels > 0, segments.is_background]))
    columns = {
        "file": np.array([guard(recording.name) for recording in dataset.recordings], object)[segments.recording[rows]],
        "channel": segments.channel[rows] + 1,
        "begin_s": (segments.first[rows] / dataset.front_end.sample_rate).round(6),
        "split": side,
        "class": names[classes],
        "label": segments.labels[rows, classes.clip(max=len(names) - 2)].round(4),
    }
    return pd.DataFrame(columns)
