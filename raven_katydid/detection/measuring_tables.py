"""Measurements for the selections of any table."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from raven_katydid.annotations.archive import Archive
from raven_katydid.annotations.frame import Columns, Table, extras, free_name, rows_by_value, take
from raven_katydid.annotations.headers import header_key
from raven_katydid.annotations.measured import MEASURED, as_raven_columns
from raven_katydid.audio.recording import Recording
from raven_katydid.audio.tracks import Track
from raven_katydid.cores import map_on_all_cores
from raven_katydid.detection.measurements import measured
from raven_katydid.errors import AudioError
from raven_katydid.wording import counted

log = logging.getLogger(__name__)


def measure_tables(archive: Archive, *, for_raven: bool) -> list[str]:
    """Add the columns to each table, in the file's own time as its boxes are. Returns any failures."""
    found = {str(path) for paths in archive.recordings_of.values() for path in paths}
    values = [{name: np.full(len(table), np.nan) for name in MEASURED} for table in archive.tables]

    def measure(job: tuple[int, str, np.ndarray]) -> str | None:
        number, file, rows = job
        table = archive.tables[number]
        if file not in found:
            return (
                f"{table.path}: no audio was found for {counted(len(rows), 'selection')}. Name its folder with --audio."
            )
        try:
            with Recording(Path(file), time_expansion=1) as recording:
                rows = rows[np.argsort(table.columns["begin_s"][rows], kind="stable")]
                for channel, at in rows_by_value(table.columns["channel"][rows]).items():
                    if channel <= recording.info.channels:
                        track = Track(recording, channel, recording.info.frames)
                        for name, column in measured(track, take(table.columns, rows[at])).items():
                            values[number][name][rows[at]] = column
        except AudioError as error:
            return str(error)
        return None

    jobs = [
        (number, *own)
        for number, table in enumerate(archive.tables)
        for own in rows_by_value(table.columns["file"]).items()
    ]
    failures = list(filter(None, map_on_all_cores(measure, jobs, "Measuring")))
    for failure in failures:
        log.error("%s", failure)
    archive.tables = [_with_columns(*pair, for_raven) for pair in zip(archive.tables, values, strict=True)]
    return failures


def _with_columns(table: Table, values: Columns, for_raven: bool) -> Table:
    """Earlier measurements of ours give way. Raven's or the user's stay, beside the new."""
    columns = dict(table.columns)
    old = {header_key(re.sub(r" \(\d+\)$", "", name)): name for name in extras(columns)}  # the last of each name
    for names in (list(MEASURED), [one.header for one in MEASURED.values()]):
        if all(header_key(name) in old for name in names):
            for name in names:
                del columns[old.pop(header_key(name))]
    for name, (header, cells) in zip(MEASURED, as_raven_columns(values, len(table)).items(), strict=True):
        columns[free_name(header if for_raven else name, columns)] = np.array(cells, object)
    return replace(table, columns=columns)
