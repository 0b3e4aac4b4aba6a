"""`read_results`: the one way in which results are read, with the user's edits."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from raven_katydid.annotations.frame import Columns, complete, concatenate, rows_by_value, take, to_frame
from raven_katydid.annotations.headers import DETECTIONS_CSV, header_key
from raven_katydid.annotations.playback import Playback
from raven_katydid.annotations.verdicts import VERDICT, read_verdicts
from raven_katydid.errors import KatydidError, TableError
from raven_katydid.files import StrPath, absolute, require_existing
from raven_katydid.results.csvs import RECORDINGS_CSV
from raven_katydid.results.edited_detections import (
    read_edited_csv,
    read_edited_table,
    recordings_of,
    with_edited_detections,
    with_ids,
)
from raven_katydid.results.edited_recordings import read_recordings_csv, with_edited_recordings
from raven_katydid.results.entries import HEARD, Entry
from raven_katydid.results.folder import UNEDITED_RECORDINGS, listed_entries, not_results, plan_of
from raven_katydid.results.frames import frames_of, index_of, stored_detections, stored_recordings
from raven_katydid.results.journal import Journal
from raven_katydid.wording import counted, listing

log = logging.getLogger(__name__)

VERDICTS_TABLE = "verdicts.selections.txt"


@dataclass(frozen=True)
class Results:
    folder: Path
    recordings: pd.DataFrame
    detections: pd.DataFrame
    classes: list[str]
    """Those that were listened for, and any that the user has added."""
    model: str
    _verdict_tables: Sequence[Path] = field(repr=False)
    _id_of: Mapping[str, str] = field(repr=False)
    _playbacks: Mapping[str, Playback] = field(repr=False)
    """Of the recordings that Raven does not play as they were in life."""

    def retimed(
        self, selections: Columns, recordings: Sequence[str], how: Callable[[Playback, Columns], Columns]
    ) -> Columns:
        """`how` is a method of `Playback`, and `recordings` has each row's id."""
        result = {name: values.copy() for name, values in selections.items()}
        for recording, rows in rows_by_value(np.asarray(recordings, object)).items() if self._playbacks else ():
            if playback := self._playbacks.get(recording):
                for name, values in how(playback, take(selections, rows)).items():
                    result[name][rows] = values
        return result

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """What was typed under Verdict, in verdicts.selections.txt or in the recordings' own tables."""
        said = complete({"begin_s": [], VERDICT: ""})
        if self._verdict_tables:
            said = read_verdicts(self._verdict_tables).detections
        said = take(said, said[VERDICT] != "")
        ids = recordings_of(said, self._id_of)
        about = self.recordings.set_index("id").reindex(ids)
        said = self.retimed(said, ids, Playback.to_true)
        frame = to_frame(with_ids(said, ids)).rename(columns={VERDICT: "verdict"})
        frame.insert(2, "file", np.where(about.file.isna(), said["file"], about.file))
        return frame


def read_results(folder: StrPath) -> Results:
    """The recordings, detections and verdicts of a folder that `detect` wrote."""
    out = absolute(folder)
    require_existing([out])
    journal = Journal(out)
    plan = plan_of(journal)
    if plan is None and not all((out / name).is_file() for name in (RECORDINGS_CSV, DETECTIONS_CSV)):
        raise not_results(out)
    entries = listed_entries(journal, plan) if plan else []
    id_of = {key: entry.id for entry in entries for key in (entry.path, *entry.former_ids, entry.id)}
    recordings, detections = stored_recordings(entries), stored_detections(journal, entries)

    def listed_in(name: str) -> set[str] | None:
        """None unless it was edited. Without a journal, the two CSVs are all there is."""
        written = journal.outputs.get(name)
        if plan and not (written and journal.owner(name, written.stamp) == "user"):
            return None
        return {entry.id for entry in entries if written and entry.found_in <= written.up_to and entry.has_detections}

    if (listed := listed_in(RECORDINGS_CSV)) is not None:
        edited = read_recordings_csv(out / RECORDINGS_CSV, id_of)
        before = read_recordings_csv(path, id_of) if (path := out / UNEDITED_RECORDINGS).exists() else None
        recordings = with_edited_recordings(recordings, edited, before, listed if before is None else before["id"])
        for row in np.flatnonzero(recordings["line"]):
            id_of |= dict.fromkeys([recordings["id"][row], recordings["file"][row]], recordings["id"][row])
    tables = _edited_tables(journal, entries)
    views = [(concatenate(list(tables.values())), [entry.id for entry in entries if entry.table in tables])] * bool(
        tables
    )
    if (listed := listed_in(DETECTIONS_CSV)) is not None:
        views.append((_as_far_as_current(out / DETECTIONS_CSV, id_of, entries, listed), list(listed)))
    if views:
        detections = with_edited_detections(detections, views)
    if "line" in recordings or views:
        detections = _of_listed_recordings(recordings, detections, out / RECORDINGS_CSV)
        recordings.pop("line", None)

    if plan and views:
        _mark_added_classes(recordings, detections, plan.classes)
    recording_frame, detection_frame = frames_of(recordings, detections)
    classes = {*(plan.classes if plan else ()), *detection_frame.label.unique()}
    classes.update(*set(recordings["classes_not_analysed"]))
    reviewed = [out / name for name, table in tables.items() if header_key(VERDICT) in map(header_key, table)]
    reviewed += [out / VERDICTS_TABLE] * (out / VERDICTS_TABLE).is_file()
    playbacks = {entry.id: entry.playback for entry in entries if entry.pauses or (entry.time_expansion or 1) > 1}
    model = plan.model if plan else ""
    return Results(out, recording_frame, detection_frame, sorted(classes), model, reviewed, id_of, playbacks)


def _edited_tables(journal: Journal, entries: Sequence[Entry]) -> dict[str, Columns]:
    tables = {}
    for entry in entries:
        if entry.table_digest and journal.owner(entry.table, entry.table_stamp) == "user":
            try:
                tables[entry.table] = read_edited_table(journal.out / entry.table, entry)
            except TableError as error:
                raise TableError(
                    f"{error}\nMend this table, or move it away to use its detections as they were."
                ) from error
    if tables:
        log.info("Your edits count in %s.", counted(len(tables), "table"))
    return tables


def _as_far_as_current(path: Path, id_of: Mapping[str, str], entries: Sequence[Entry], listed: set[str]) -> Columns:
    """An edited detections.csv is not written again, so it does not speak for what was analysed since."""
    edited = read_edited_csv(path, id_of)
    redone = {entry.id: entry.path for entry in entries if entry.id not in listed}
    is_outdated = index_of(edited["recording"]).isin(redone)
    if is_outdated.any():
        files = sorted(redone[recording] for recording in set(edited["recording"][is_outdated]))
        log.warning(
            listing(f"{path}: your edits do not count for recordings that were done again since", files, most=3)
        )
    return take(edited, ~is_outdated)


def _mark_added_classes(recordings: Columns, detections: Columns, listened_for: Sequence[str]) -> None:
    """A class that only the user has named is not absent from the recordings where they did not."""
    for name in sorted(set(detections["label"]) - set(listened_for)):
        for row in np.flatnonzero(
            ~index_of(recordings["id"]).isin(detections["recording"][detections["label"] == name])
        ):
            recordings["classes_not_analysed"][row] += (name,)


def _of_listed_recordings(recordings: Columns, detections: Columns, path: Path) -> Columns:
    """A recording that has lost its detections to another spelling of its path must not pass for a silent one."""
    is_listed = index_of(detections["recording"]).isin(recordings["id"])
    if not is_listed.all() and "line" in recordings:
        is_bare = ~index_of(recordings["id"]).isin(detections["recording"]) & (recordings["detections"] != 0)
        if len(rows := np.flatnonzero(is_bare & (recordings["line"] > 0) & np.isin(recordings["outcome"], HEARD))):
            raise KatydidError(
                f"{path}, line {recordings['line'][rows[0]]}: no detection is of {recordings['file'][rows[0]]}, and "
                f"some are of recordings that are not listed here. Change paths in {DETECTIONS_CSV} too, or in neither."
            )
    if not is_listed.all():
        log.warning(
            "%s are left out, as %s does not list their recordings.", counted((~is_listed).sum(), "detection"), path
        )
    return take(detections, is_listed)
