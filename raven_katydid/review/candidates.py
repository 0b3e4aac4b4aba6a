"""The detections from which a review picks."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from raven_katydid.annotations.archive import detection_tables_in, read_archive
from raven_katydid.annotations.frame import Columns, concatenate, rows_by_value, take
from raven_katydid.annotations.pairing import AudioIndex
from raven_katydid.errors import KatydidError
from raven_katydid.evaluation.matching import Resolution, match
from raven_katydid.files import StrPath, as_paths
from raven_katydid.results.journal import journal_files
from raven_katydid.results.reading import read_results
from raven_katydid.results.selections import as_selections, locate
from raven_katydid.spans import Spans

log = logging.getLogger(__name__)


def read_detections(sources: Sequence[Path], audio: AudioIndex | None) -> tuple[Columns, list[str]]:
    """From results folders and from any detector's tables, as Raven plays their audio, and any failures."""
    folders = [source for source in sources if journal_files(source)]
    others = detection_tables_in(source for source in sources if source not in folders)
    archive = read_archive(others, audio=audio, may_be_other_text=True)
    for failure in archive.failures.values():
        log.error("%s", failure)
    # A folder of recordings holds people's tables beside the detections.
    tables = [table for table in archive.tables if table.is_our_detections] or archive.tables
    parts = [table.columns for table in tables]
    for results in map(read_results, dict.fromkeys(folders)):
        parts.append(as_selections(results, locate(results, audio.recordings) if audio else {}))
    return concatenate(parts), list(archive.failures.values())


def unmatched(detections: Columns, tables: StrPath | None, label_columns: Sequence[str]) -> Columns:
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
