"""`review`: detections for a person to judge in Raven, and what two people made of them."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from raven_katydid.annotations.archive import as_names, detection_tables_in, read_archive
from raven_katydid.annotations.frame import Columns, box_of, rows_by_value, take
from raven_katydid.annotations.layout import laid_end_to_end
from raven_katydid.annotations.pairing import AudioIndex
from raven_katydid.annotations.verdicts import read_verdicts
from raven_katydid.annotations.writing import render_raven
from raven_katydid.audio.recording import find_recordings
from raven_katydid.cores import map_on_all_cores
from raven_katydid.errors import KatydidError, UsageError, require_choice
from raven_katydid.evaluation import review as reviewing
from raven_katydid.evaluation.clips import write_clip
from raven_katydid.evaluation.matching import Resolution, match
from raven_katydid.files import (
    Paths,
    StrPath,
    absolute,
    as_paths,
    atomic_folder,
    is_free,
    natural_order,
    require_existing,
    write_text,
)
from raven_katydid.spans import Spans

log = logging.getLogger(__name__)

REVIEW_TABLE, DISPUTES_TABLE = "review.selections.txt", "disputes.selections.txt"


@dataclass(frozen=True)
class Review:
    table: Path
    selections: int
    agreement: reviewing.Agreement | None
    failures: list[str]


def review(
    sources: Paths,
    *,
    out: StrPath,
    pick: str = "bands",
    count: int = 30,
    clips: bool = False,
    audio: StrPath | None = None,
    tables: StrPath | None = None,
    label_column: str | Sequence[str] | None = None,
    seed: int = 0,
    compare: bool = False,
) -> Review:
    """Write a Raven sound selection table with an empty Verdict column into the new folder `out`.

    `sources` are tables of detections, of which up to `count` of each class are picked. With `compare` they
    are two reviewers' copies of such a table, and the new one holds their disputes.
    """
    inputs, out = as_paths(sources), absolute(out)
    require_choice(pick, reviewing.PICKS, "way to pick")
    require_existing([*inputs, *as_paths(audio), *as_paths(tables)])
    if count < 1:
        raise UsageError("The count must be at least 1.")
    if not is_free(out):
        raise UsageError(f"{out}: is not empty, and may hold verdicts. Choose a new folder.")
    index = None if audio is None else AudioIndex(find_recordings(absolute(audio)))
    agreement, failures = None, []
    if compare:
        if len(set(inputs)) != 2 or any(path.is_dir() for path in inputs):
            raise UsageError("--compare takes two tables, one from each reviewer.")
        agreement = reviewing.agreement(read_verdicts(inputs, index), *inputs)
        chosen = agreement.disputes
    else:
        archive = read_archive(detection_tables_in(inputs), audio=index, may_be_other_text=True)
        failures = list(archive.failures.values())
        for failure in failures:
            log.error("%s", failure)
        # A folder of recordings holds people's tables beside the detections.
        ours = [table for table in archive.tables if table.is_our_detections]
        archive.tables = ours or archive.tables
        detections = archive.columns
        if pick == "unmatched":
            detections = _unmatched(detections, tables, as_names(label_column))
        if not len(detections["file"]):
            raise KatydidError(
                f"{', '.join(map(str, inputs))}: holds no {'unmatched ' * (pick == 'unmatched')}detections."
            )
        chosen = reviewing.pick(detections, pick, count, seed)

    recordings = sorted(map(Path, set(chosen["file"])), key=natural_order)
    if lost := [path for path in recordings if not path.exists()]:
        raise KatydidError(f"{lost[0]}: is not there. Name the folder that now holds the recordings with --audio.")
    chosen = laid_end_to_end(chosen, AudioIndex(recordings), recordings)
    name = DISPUTES_TABLE if compare else REVIEW_TABLE
    with atomic_folder(out) as partial:
        if clips:
            chosen["Clip"] = _write_clips(chosen, partial / "clips")
        write_text(partial / name, render_raven(chosen).text)
    return Review(out / name, len(chosen["file"]), agreement, failures)


def _unmatched(detections: Columns, tables: StrPath | None, label_columns: Sequence[str]) -> Columns:
    """Detections in annotated recordings that no annotation of their class accounts for."""
    rows_of = rows_by_value(detections["file"])
    recordings = [Path(file) for file in rows_of]
    folders = as_paths(tables) or list(dict.fromkeys(path.parent for path in recordings if path.parent.is_dir()))
    archive = read_archive(folders, label_columns=label_columns, audio=AudioIndex(recordings))
    if archive.failures or not archive.checked_recordings:
        raise KatydidError(
            "\n".join(archive.failures.values()) or "No annotations were found. Name their folder with --tables."
        )
    marked, is_unmatched = archive.columns, np.zeros(len(detections["file"]), bool)
    marked_rows = rows_by_value(marked["file"])
    for file in map(str, archive.checked_recordings):
        calls, rows = take(marked, marked_rows.get(file, slice(0))), rows_of[file]
        for label, channel in set(zip(detections["label"][rows], detections["channel"][rows], strict=True)):
            alike = rows[(detections["label"][rows] == label) & (detections["channel"][rows] == channel)]
            reference = Spans.of_rows(calls)[(calls["label"] == label) & (calls["channel"] == channel)]
            is_unmatched[alike] = ~match(reference, Spans.of_rows(detections)[alike], Resolution()).is_true
    return take(detections, is_unmatched)


def _write_clips(chosen: Columns, folder: Path) -> np.ndarray:
    def write(row: int) -> str:
        stem = folder / f"{row + 1:04}-{re.sub(r'[^A-Za-z0-9]+', '_', chosen['label'][row])[:40]}"
        return write_clip(Path(chosen["file"][row]), chosen["channel"][row], box_of(chosen, row), stem).name

    folder.mkdir()
    return np.array(map_on_all_cores(write, range(len(chosen["file"])), "Writing clips"), object)
