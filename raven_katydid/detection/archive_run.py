"""One model over many recordings, doing only what is missing or has changed."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from raven_katydid.annotations.frame import Columns
from raven_katydid.annotations.headers import DETECTIONS_CSV
from raven_katydid.detection.readout import Readout, detections_in
from raven_katydid.detection.scanning import Listening
from raven_katydid.detection.score_store import ScoreStore
from raven_katydid.detection.scores import Scores
from raven_katydid.errors import AudioError, InUseError, UsageError
from raven_katydid.files import digest, encode
from raven_katydid.results.census import File
from raven_katydid.results.entries import ANALYSED, FAILED, NOT_ANALYSED, PARTLY_ANALYSED, Entry, Stored
from raven_katydid.results.folder import ResultsFolder
from raven_katydid.results.intake import Arrival, Intake
from raven_katydid.results.journal import Journal
from raven_katydid.results.plan import Plan
from raven_katydid.results.tables import as_stored
from raven_katydid.wording import listing

log = logging.getLogger(__name__)


def listening_for(entry: Entry) -> Listening:
    return Listening(entry.given_channels or None, entry.given_expansion)


def settings_namer(model: str, readout: Readout, *, boxed: bool = True) -> Callable[[Listening], str]:
    """A digest of all that decides a recording's detections, apart from its audio. Stored results hold these.

    Those of format 1 were neither boxed nor measured.
    """
    left_out = {"calibration"} if boxed else {"calibration", "gap_s", "has_bands"}
    classes = [one.model_dump(exclude=left_out) for one in readout.classes]
    return cache(lambda how: digest(encode(repr([model, classes, readout.advance_s, readout.grouping, how]))))


def plan_for(intake: Intake, model: str, readout: Readout, journal: Journal) -> Plan:
    """Refuses to leave results of other settings beside the new ones. Channels and time expansion may differ."""
    entries = [*intake.others, *(arrival.entry for arrival in intake.arrivals)]
    ways = {Listening(), *map(listening_for, entries)}
    settings = sorted(
        name for boxed in (True, False) for name in map(settings_namer(model, readout, boxed=boxed), ways)
    )
    unread = (one.sighting.earlier for one in intake.arrivals if one.sighting.file.trouble)
    stale = (entry for entry in (*intake.others, *unread) if entry and entry.settings not in settings)
    if mixed := [entry.path for entry in stale if entry.table_digest and (journal.out / entry.table).exists()]:
        raise UsageError(
            listing(f"{journal.out}: holds results of another model or other settings", mixed, most=3)
            + "\nChoose another --out, or connect and include those recordings so that they are done again."
        )
    paths = [arrival.entry.path for arrival in intake.arrivals]
    matching = readout.card.matching_under(readout.grouping) if readout.card else None
    return Plan(model, [one.name for one in readout.reported], settings, paths, matching=matching)


def sum_up(folder: ResultsFolder, *, combine: bool) -> list[str]:
    ScoreStore(folder.out, folder.plan.model).remove_unused(folder.journal)
    return folder.sum_up(combine=combine)


@dataclass
class ArchiveRun:
    folder: ResultsFolder
    readout: Readout
    with_scores: bool
    failures: list[str] = field(default_factory=list)
    analysed_s: list[float] = field(default_factory=list)
    regrouped: int = 0
    _waiting: dict[str, Arrival] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._settings = settings_namer(self.folder.plan.model, self.readout)
        self._unboxed = settings_namer(self.folder.plan.model, self.readout, boxed=False)
        self._is_csv_edited = self.folder.journal.owner(DETECTIONS_CSV) == "user"
        self._store = ScoreStore(self.folder.out, self.folder.plan.model)

    def catch_up(self, arrivals: Sequence[Arrival]) -> dict[Listening, list[Path]]:
        """Do what needs no model. Returns the recordings that must still be scored, by how to listen to them."""
        known = ((one.sighting.earlier, one.entry) for one in arrivals if not one.sighting.is_changed)
        self._store.move([(old, new) for old, new in known if old and old.table != new.table])
        to_score = defaultdict(list)
        for arrival in arrivals:
            try:
                if self._needs_model(arrival):
                    self._waiting[arrival.entry.path] = arrival
                    to_score[listening_for(arrival.entry)].append(Path(arrival.entry.path))
            except InUseError as error:
                self._fail(str(error))
        return to_score

    def redo(self, arrival: Arrival) -> None:
        """Let `finish` replace results that `catch_up` took for done."""
        self._waiting[arrival.entry.path] = arrival

    def results_of(self, arrivals: Sequence[Arrival]) -> list[Entry]:
        stored = (self.folder.journal.entries.get(arrival.entry.id) for arrival in arrivals)
        return [entry for entry in stored if entry and entry.settings in self.folder.plan.settings]

    def _needs_model(self, arrival: Arrival) -> bool:
        entry, file, earlier = arrival.entry, arrival.sighting.file, arrival.sighting.earlier
        is_heard = entry.outcome != FAILED and not arrival.sighting.is_changed
        is_done = is_heard and entry.settings == self._settings(listening_for(entry))
        if is_heard and entry.settings == self._unboxed(listening_for(entry)):
            # These are boxed afresh, unless that would lose the user's work or cannot be done.
            is_done = bool(file.trouble) or self._is_csv_edited or self.folder.is_users(entry)
        if file.trouble:
            if is_done:
                self._keep(arrival)
            self._record_failure(arrival, f"{file.path}: is out of reach ({file.trouble}).")
            return False
        has_own_table = is_done and earlier is not None and earlier.table == entry.table
        if not has_own_table and self._is_blocked(entry):
            return False
        if is_done and (not self.with_scores or self._store.path(entry).exists()):
            self._keep(arrival)
            if entry.message:
                self._fail(f"{entry.path}: {entry.message}")
            return False
        if is_heard and (scores := self._store.read(entry, listening_for(entry))):
            with suppress(AudioError):  # it is reported when the model tries it
                self._record(arrival, entry, scores, detections_in(scores, self.readout))
                self.regrouped += 1
                return False
        return True

    def _keep(self, arrival: Arrival) -> None:
        """Its results hold, though its place, its clock or what may be said at its sample rate may have changed."""
        entry, earlier = arrival.entry, arrival.sighting.known[0]
        unheard = self.readout.not_analysed(entry.sample_rate or 0)
        if entry is earlier and not arrival.ends and entry.not_analysed == unheard and self.folder.has_table(entry):
            return
        detections = self.folder.journal.detections(earlier)
        rows = [row for row, label in enumerate(detections.get("label", ())) if label not in unheard]
        kept = {name: [values[row] for row in rows] for name, values in detections.items() if rows}
        self._put(arrival, replace(entry, not_analysed=unheard), kept)

    def finish(self, path: Path, outcome: Scores | AudioError, found: Columns | None = None) -> None:
        """`found` has its detections, if those were worked out elsewhere."""
        arrival = self._waiting.pop(str(path))
        entry = arrival.entry
        if isinstance(outcome, Scores) and found is None:
            try:
                found = detections_in(outcome, self.readout)
            except AudioError as error:
                outcome = error
        # A drive that was pulled out halfway must not pass for a damaged file, which is never tried again.
        if (
            isinstance(outcome, Scores)
            and outcome.findings.faults
            and File(entry.path).identify().content != entry.content
        ):
            outcome = AudioError(f"{path}: changed, or went out of reach, while it was being read.")
        if isinstance(outcome, AudioError):
            self._record_failure(arrival, str(outcome))
            return
        entry = replace(entry, checksum=outcome.findings.checksum, old_scores_name="")
        try:
            self._record(arrival, entry, outcome, found or {}, are_new=True)
        except InUseError as error:
            self._fail(str(error))
        self.analysed_s.append(outcome.info.duration_s)

    def _record(self, arrival: Arrival, entry: Entry, scores: Scores, found: Columns, *, are_new: bool = False) -> None:
        paused = scores.playback
        detections, earlier = as_stored(found), arrival.sighting.earlier
        is_same = (
            earlier
            and earlier.has_detections
            and self.folder.journal.detections(earlier).get("id") == detections.get("id")
        )
        if not is_same and self._is_blocked(entry):  # the user may have saved it while a long run went on
            return
        if are_new and (
            trouble := self._store.replace(entry, listening_for(entry), scores if self.with_scores else None)
        ):
            self._fail(trouble)
        info, findings, metadata = scores.info, scores.findings, scores.findings.metadata
        entry = replace(
            entry,
            stated_start=metadata.start.isoformat() if metadata.start else "",
            stated_site=metadata.site or "",
            serial=metadata.serial or "",
            temperature_c=metadata.temperature_c,
            sample_rate=info.sample_rate,
            time_expansion=info.time_expansion,
            duration_s=max(findings.declared_s, info.duration_s) + paused.skipped_s,
            pauses=paused.pauses_s.tobytes(),
            settings=self._settings(listening_for(entry)),
            message=f"{', and '.join(findings.faults)}." if findings.faults else "",
            flag=findings.flag,
            analysed_s=info.duration_s + paused.skipped_s,
            not_analysed=self.readout.not_analysed(info.sample_rate),
            found_in=entry.found_in if is_same else 0,
        )
        self._put(arrival, entry, detections)
        if entry.message:
            self._fail(f"{entry.path}: {entry.message}")

    def _put(self, arrival: Arrival, entry: Entry, detections: Stored) -> None:
        is_unheard = 0 < len(entry.not_analysed) == len(self.folder.plan.classes)
        entry.outcome = NOT_ANALYSED if is_unheard else PARTLY_ANALYSED if entry.message else ANALYSED
        if (old := arrival.sighting.displaced) and old.outcome != FAILED:
            log.warning("%s: holds other audio than before, whose results no longer count.", entry.path)
            self.folder.journal.put(
                replace(old, is_replaced=True, table_digest=""), self.folder.journal.detections(old)
            )
        self.folder.put(entry, detections, ends=arrival.ends)

    def _record_failure(self, arrival: Arrival, message: str) -> None:
        """Results that were stored always outlast a failure to read their audio."""
        entry, sighting = arrival.entry, arrival.sighting
        if any(old and old.outcome != FAILED for old in (sighting.earlier, sighting.displaced)):
            self._fail(f"{message} Its earlier results are kept.")
            return
        self._fail(message)
        failed = replace(entry, message=message.removeprefix(f"{entry.path}: "), settings=self._settings(Listening()))
        if failed != sighting.earlier:
            self.folder.put(failed, {}, ends=arrival.ends)

    def _is_blocked(self, entry: Entry) -> bool:
        if is_users := self.folder.is_users(entry):
            table, name = self.folder.out / entry.table, Path(entry.path).name
            self._fail(f"{table}: was edited, or is not from this program, so it is kept. Move it to redo {name}.")
        return is_users

    def _fail(self, message: str) -> None:
        log.error("%s", message)
        self.failures.append(message)
