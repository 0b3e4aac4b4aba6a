"""`read_results`: the one way in which results are read, with the user's edits."""

import logging
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from raven_katydid.annotations.class_names import read_class_names, renamed
from raven_katydid.annotations.frame import Columns, concatenate, rows_by_value, take, to_frame
from raven_katydid.annotations.headers import DETECTIONS_CSV, ID_HEADER
from raven_katydid.annotations.pairing import AudioIndex, path_parts
from raven_katydid.annotations.playback import Playback
from raven_katydid.annotations.verdicts import (
    CONFIRMED,
    VERDICT,
    VERDICTS_TABLE,
    Verdicts,
    column_called,
    read_verdicts,
)
from raven_katydid.errors import KatydidError, TableError
from raven_katydid.files import StrPath, absolute, require_existing
from raven_katydid.memory import without_garbage_collection
from raven_katydid.results.csvs import RECORDINGS_CSV
from raven_katydid.results.edited_detections import read_edited_csv, read_edited_table, with_edited_detections, with_ids
from raven_katydid.results.edited_recordings import id_by_file, read_recordings_csv, with_edited_recordings
from raven_katydid.results.entries import HEARD, Entry
from raven_katydid.results.folder import UNEDITED_RECORDINGS, listed_entries, not_results, plan_of
from raven_katydid.results.frames import frames_of, index_of, objects, stored_detections, stored_recordings
from raven_katydid.results.journal import Journal
from raven_katydid.results.skimming import Skimmer
from raven_katydid.results.verdicts import PLACE, place, repeats, with_verdicts
from raven_katydid.wording import counted, listing

log = logging.getLogger(__name__)

_OUR_ID = re.compile(r"(r[0-9a-f]{16})-")


@dataclass(frozen=True)
class Results:
    folder: Path
    classes: list[str]
    """Those that were listened for, and any that the user has added."""
    model: str
    renames: Mapping[str, str]
    recording_columns: Columns = field(repr=False)
    detection_columns: Columns = field(repr=False)
    """What the frames are made from."""
    tables_with_verdicts: Sequence[Path] = field(repr=False)
    """Among the recordings' own."""
    _id_of: Mapping[str, str] = field(repr=False)
    playbacks: Mapping[str, Playback] = field(repr=False)
    """Of the recordings that Raven does not play as they were in life."""
    shows_absence: bool
    """Not so for `search` and `discover`, whose classes count as analysed only where a call was confirmed."""
    skimmer: Skimmer | None = field(repr=False)

    @property
    def recordings(self) -> pd.DataFrame:
        return self._frames[0]

    @property
    def detections(self) -> pd.DataFrame:
        return self._frames[1]

    @cached_property
    def _frames(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return frames_of(self.recording_columns, self.detection_columns)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """Those of verdicts.selections.txt and of the recordings' own tables, each with its detection's id of today."""
        said = dict(self.verdict_columns)
        classes = pd.Series(said.pop("classes"), dtype=object)
        return to_frame(said).assign(classes=classes)

    @cached_property
    def verdict_columns(self) -> Columns:
        said = self._said(())
        placed = place(said, self.detection_columns)
        said["id"][placed.source[placed.is_own]] = self.detection_columns["id"][placed.is_own]
        return said

    def judged(self, tables: Sequence[Path] = ()) -> "Results":
        """With the detections as the folder's verdicts, and those in `tables`, make them. Each has its `verdict`."""
        said = self._said(tables)
        is_listed = index_of(said["recording"]).isin(self.recording_columns["id"])
        if not is_listed.all():
            files = sorted(set(said["file"][~is_listed]))
            log.warning(listing("Verdicts do not count on recordings that these results lack", files, most=3))
        detections = with_verdicts(self.detection_columns, take(said, is_listed))
        added = {name for names in said["classes"][is_listed] for name in names} - {*self.classes}
        unheard = added if self.shows_absence else {*added, *self.classes}
        recordings = _unheard_unless_found(
            self.recording_columns, detections, unheard, {}, detections["verdict"] == CONFIRMED
        )
        classes = sorted({*self.classes, *added})
        return replace(self, classes=classes, recording_columns=recordings, detection_columns=detections)

    def _said(self, tables: Sequence[Path]) -> Columns:
        own = [*self.tables_with_verdicts, *(path for path in [self.folder / VERDICTS_TABLE] if path.is_file())]
        sources = [*own, *(path for path in tables if path != self.folder)]
        said = self.placed(read_verdicts(sources, classes=self.classes, renames=self.renames))
        return take(said, said["verdict"] != "")

    def placed(self, verdicts: Verdicts) -> Columns:
        """In true times, with ids, and with each recording's `file` of today."""
        said = verdicts.detections
        ids = self._recordings_of(said)
        rows = index_of(self.recording_columns["id"]).get_indexer(index_of(objects(ids)))
        files = np.where(rows < 0, said["file"], np.append(self.recording_columns["file"], "")[rows])
        said = with_ids(self.retimed(said, ids, Playback.to_true), ids)
        first = {"id": said["id"], "recording": said["recording"], "file": files}
        core = {name: said[name] for name in PLACE} | {"verdict": said.pop(VERDICT), "classes": verdicts.classes}
        return first | core | said | core

    def _recordings_of(self, selections: Columns) -> list[str]:
        """Ids come first, as other audio may since have been put at a path. Without one, the path's end must fit."""
        name = column_called(ID_HEADER, selections)
        written = selections[name] if name else [""] * len(selections["file"])
        ids = [found[1] if (found := _OUR_ID.match(text or "")) else "" for text in written]
        files = {file for file, said in zip(selections["file"], ids, strict=True) if not said}
        by_file = {file: id_by_file(file, self._id_of) for file in files}
        if strays := [file for file in files if by_file[file] not in self._id_of]:
            listed = dict(zip(map(Path, self.recording_columns["file"]), self.recording_columns["id"], strict=True))
            index = AudioIndex(listed)
            for file in strays:
                with suppress(TableError):  # several would do
                    path = index.find(file, self.folder)
                    if path and path_parts(file)[-2:-1] in ([], path_parts(str(path))[-2:-1]):
                        by_file[file] = listed[path]
        pairs = zip(ids, selections["file"], strict=True)
        return [self._id_of.get(said, said) if said else by_file[file] for said, file in pairs]

    def retimed(
        self, selections: Columns, recordings: Sequence[str], how: Callable[[Playback, Columns], Columns]
    ) -> Columns:
        """`how` is a method of `Playback`, and `recordings` has each row's id."""
        result = {name: values.copy() for name, values in selections.items()}
        for recording, rows in rows_by_value(np.asarray(recordings, object)).items() if self.playbacks else ():
            if playback := self.playbacks.get(recording):
                for name, values in how(playback, take(selections, rows)).items():
                    result[name][rows] = values
        return result

    def renamed(self, renames: Mapping[str, str]) -> "Results":
        """Where merged classes each have a detection of one call, the best is kept."""
        if not renames:
            return self
        before = self.detection_columns["label"]
        detections = self.detection_columns | {"label": renamed(before, renames)}
        names = [renames.get(name, name) for name in self.classes]
        if merged := {name for name in names if names.count(name) > 1}:
            rows = np.flatnonzero(index_of(detections["label"]).isin(merged))
            is_kept, boxes = np.ones(len(before), bool), take(detections, rows)
            if self.skimmer:
                self.skimmer.fill(boxes, np.arange(len(rows)))
            is_kept[rows[repeats(boxes, before[rows])]] = False
            detections = detections if is_kept.all() else take(detections, is_kept)
        recordings = _unheard_unless_found(self.recording_columns, detections, (), renames, slice(None))
        return replace(
            self,
            classes=sorted(set(names)),
            renames=renames,
            recording_columns=recordings,
            detection_columns=detections,
        )


def read_results(folder: StrPath) -> Results:
    """The recordings, detections and verdicts of a folder that `detect` wrote."""
    results = read_unrenamed(folder)
    return results.renamed(read_class_names(results.folder))


@without_garbage_collection()
def read_unrenamed(folder: StrPath, *, may_skim: bool = False) -> Results:
    """With `may_skim`, detections that nobody has edited are left for the results' `skimmer` to fill in."""
    out = absolute(folder)
    require_existing([out])
    journal = Journal(out)
    plan = plan_of(journal)
    if plan is None and not all((out / name).is_file() for name in (RECORDINGS_CSV, DETECTIONS_CSV)):
        raise not_results(out)
    entries = listed_entries(journal, plan) if plan else []
    id_of = {key: entry.id for entry in entries for key in (entry.path, *entry.former_ids, entry.id)}
    recordings = stored_recordings(entries)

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
    edited_entries = [entry for entry in entries if entry.table in tables]
    views = [(concatenate(list(tables.values())), [entry.id for entry in edited_entries])] if tables else []
    if (listed := listed_in(DETECTIONS_CSV)) is not None:
        views.append((_as_far_as_current(out / DETECTIONS_CSV, id_of, entries, listed), list(listed)))
    skims = may_skim and listed is None
    detections = stored_detections(journal, edited_entries if skims else entries)
    if views:
        detections = with_edited_detections(detections, views)
    skimmer = Skimmer(out, [entry for entry in entries if entry.table not in tables], detections) if skims else None
    if skimmer:
        detections = skimmer.detections()
    if "line" in recordings or listed is not None:
        detections = _of_listed_recordings(recordings, detections, out / RECORDINGS_CSV)
        recordings.pop("line", None)

    classes = {*(plan.classes if plan else ()), *(pd.unique(detections["label"]) if views else ())}
    if plan and (added := classes - {*plan.classes}):
        recordings = _unheard_unless_found(recordings, detections, added, {}, slice(None))
    classes.update(*set(recordings["classes_not_analysed"]))
    reviewed = [out / name for name, table in tables.items() if column_called(VERDICT, table)]
    playbacks = {entry.id: entry.playback for entry in entries if entry.pauses or (entry.time_expansion or 1) > 1}
    model, shows_absence = (plan.model, plan.shows_absence) if plan else ("", True)
    return Results(
        out, sorted(classes), model, {}, recordings, detections, reviewed, id_of, playbacks, shows_absence, skimmer
    )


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


def _unheard_unless_found(
    recordings: Columns, detections: Columns, added: Collection[str], renames: Mapping[str, str], evidence: Any
) -> Columns:
    """A class that only the user has named, or of which a part was not analysed, is not absent where it was not found.

    `evidence` picks the detections that show a class to be there.
    """
    codes, before = pd.factorize(recordings["classes_not_analysed"])
    kinds = [tuple(dict.fromkeys(renames.get(name, name) for name in (*names, *sorted(added)))) for names in before]
    unheard, labels, places = objects(kinds)[codes], detections["label"][evidence], detections["recording"][evidence]
    for name in set().union(*kinds):
        for row in np.flatnonzero(index_of(recordings["id"]).isin(places[labels == name])):
            unheard[row] = tuple(other for other in unheard[row] if other != name)
    return recordings | {"classes_not_analysed": unheard}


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
    if is_listed.all():
        return detections
    left_out = counted(int((~is_listed).sum()), "detection")
    log.warning("%s are left out, as %s does not list their recordings.", left_out, path)
    return take(detections, is_listed)
