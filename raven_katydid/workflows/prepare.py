"""`prepare`: a project's audio, cut and labelled."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from raven_katydid.annotations.frame import rows_by_value
from raven_katydid.annotations.spreadsheet import frame_as_csv
from raven_katydid.atomic import atomic_folder, is_free, write_bytes
from raven_katydid.cores import map_on_all_cores
from raven_katydid.dataset.building import Dataset, build_dataset, front_end_for
from raven_katydid.dataset.koogu_clips import write_class_list, write_clips
from raven_katydid.dataset.segments import Segments
from raven_katydid.errors import UsageError
from raven_katydid.files import StrPath, absolute, common_folder, relative_name
from raven_katydid.project.folder import Project, load_project, with_time_expansion
from raven_katydid.project.settings import BACKGROUND
from raven_katydid.tensorflow_start import load_tensorflow


@dataclass(frozen=True)
class Prepared:
    balance: pd.DataFrame
    """A row for each class and one for background: its calls, and its segments before and after balancing."""
    segments: Path
    """A CSV of every segment, with its side of the split and its labels."""
    preview: Path | None
    failures: list[str]


def prepare(
    folder: StrPath,
    *,
    to: str | None = None,
    out: StrPath | None = None,
    preview: bool = False,
    time_expansion: int | None = None,
) -> Prepared:
    """Cut and label the project's recordings. Audio that has not changed is not read again.

    `to="koogu"` also writes Koogu's prepared clips to the new folder `out`. `preview` draws the augmentations.
    """
    if (to, out is None) not in [(None, True), ("koogu", False)]:
        raise UsageError("--to koogu and --out go together.")
    if out is not None and not is_free(absolute(out)):
        raise UsageError(f"{out}: is not empty. Choose a new folder for the prepared clips.")
    project = with_time_expansion(load_project(folder), time_expansion)
    dataset = build_dataset(project, front_end_for(project.settings))
    if out is not None:
        _write_koogu_clips(dataset, absolute(out))
    path = project.prepared / "segments.csv"
    listed = pd.concat(
        [_listed(dataset, dataset.training, "training"), _listed(dataset, dataset.validation, "validation")]
    )
    write_bytes(path, frame_as_csv(listed))
    return Prepared(_balance(dataset), path, _draw_preview(project, dataset) if preview else None, dataset.failures)


def _write_koogu_clips(dataset: Dataset, out: Path) -> None:
    segments = dataset.balanced.subset(dataset.balanced.kinds != "generated")
    rows_of = {
        Path(dataset.recordings[number].name): rows for number, rows in rows_by_value(segments.recording).items()
    }
    root = common_folder(list(rows_of))

    def write(path: Path) -> None:
        write_clips(
            segments.subset(rows_of[path]), dataset.front_end.sample_rate, partial / f"{relative_name(path, root)}.npz"
        )

    with atomic_folder(out) as partial:
        map_on_all_cores(write, list(rows_of), "Writing clips")
        write_class_list(dataset.class_names, partial)


def _draw_preview(project: Project, dataset: Dataset) -> Path:
    load_tensorflow()
    from raven_katydid.plugin.segment_feeder import SegmentFeeder
    from raven_katydid.reports.preview import plot_preview

    path = project.prepared / "preview.png"
    plot_preview(SegmentFeeder(dataset, project.settings).preview(), dataset.front_end, path)
    return path


def _balance(dataset: Dataset) -> pd.DataFrame:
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
    names = np.array([*dataset.class_names, BACKGROUND], object)
    rows, classes = np.nonzero(np.column_stack([segments.labels > 0, segments.is_background]))
    columns = {
        "file": np.array([recording.name for recording in dataset.recordings], object)[segments.recording[rows]],
        "channel": segments.channel[rows] + 1,
        "begin_s": (segments.first[rows] / dataset.front_end.sample_rate).round(6),
        "split": side,
        "class": names[classes],
        "label": segments.labels[rows, classes.clip(max=len(names) - 2)].round(4),
    }
    return pd.DataFrame(columns)
