"""The detections from which a review picks."""

import logging
from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path

import numpy as np
import pandas as pd

from raven_katydid.annotations.frame import Columns, concatenate, take
from raven_katydid.annotations.gathering import detection_tables_in, read_archive
from raven_katydid.annotations.pairing import AudioIndex
from raven_katydid.annotations.verdicts import CONFIRMED
from raven_katydid.results.frames import index_of
from raven_katydid.results.journal import journal_files
from raven_katydid.results.reading import Results, read_results
from raven_katydid.results.selections import as_selections, locate
from raven_katydid.review.visits import Visits

log = logging.getLogger(__name__)

SITE, NIGHT = "Site", "Night"


def read_detections(
    sources: Sequence[Path], audio: AudioIndex | None, columns: Sequence[str], *, by_night: bool, zone: tzinfo | None
) -> tuple[Columns, list[str]]:
    """From results folders and from any detector's tables, as Raven plays their audio, and any failures.

    With `by_night` each has its `SITE` and `NIGHT`, and what a results folder's verdicts settle is left out.
    """
    folders = [source for source in sources if journal_files(source)]
    others = detection_tables_in(source for source in sources if source not in folders)
    archive = read_archive(others, columns=columns, audio=audio, may_be_other_text=True)
    for failure in archive.failures.values():
        log.error("%s", failure)
    # A folder of recordings holds people's tables beside the detections.
    tables = [table for table in archive.tables if table.is_our_detections] or archive.tables
    parts = [concatenate([table.columns for table in tables])] * bool(tables)
    if parts and by_night:
        rows, files = pd.factorize(parts[0]["file"])
        parts[0] = parts[0] | _sites_and_nights(Visits.of_files(files.tolist(), zone), rows, parts[0]["begin_s"])
    for results in map(read_results, dict.fromkeys(folders)):
        located = locate(results, audio.recordings) if audio else {}
        parts.append(_of_open_nights(results.judged(), located, zone) if by_night else as_selections(results, located))
    return concatenate(parts), list(archive.failures.values())


def visit_numbers(detections: Columns) -> np.ndarray:
    """A recording without a date is a visit of its own."""
    nights = np.where(detections[NIGHT] == "", detections["file"], detections[NIGHT])
    return pd.factorize(detections[SITE] + "\n" + nights)[0]


def _of_open_nights(results: Results, located: dict[Path, str], zone: tzinfo | None) -> Columns:
    found, visits = results.detection_columns, Visits.of_results(results, zone)
    rows = index_of(results.recording_columns["id"]).get_indexer(index_of(found["recording"]))
    is_confirmed = pd.Series(found["verdict"] == CONFIRMED)
    is_settled = is_confirmed.groupby([found["label"], visits.numbers(rows, found["begin_s"])]).transform("any")
    selections = as_selections(results, located) | _sites_and_nights(visits, rows, found["begin_s"])
    return take(selections, (found["verdict"] == "") & ~is_settled.to_numpy(bool))


def _sites_and_nights(visits: Visits, rows: np.ndarray, begin_s: np.ndarray) -> Columns:
    nights, codes = np.unique(visits.nights(rows, begin_s), return_inverse=True)
    texts = np.array(["" if np.isnat(night) else str(night) for night in nights], object)
    return {SITE: np.array(visits.sites, object)[visits.site[rows]], NIGHT: texts[codes]}
