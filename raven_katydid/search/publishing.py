"""Putting chosen sounds into a results folder, as its detections."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from raven_katydid.annotations.frame import Columns, complete, rows_by_value, take
from raven_katydid.cores import map_on_all_cores
from raven_katydid.detection.archive_job import ArchiveJob
from raven_katydid.detection.archive_run import ArchiveRun, plan_for, sum_up
from raven_katydid.detection.readout import Readout, as_detections, reopened
from raven_katydid.detection.scores import Scores
from raven_katydid.errors import AudioError, UsageError
from raven_katydid.model.card import ModelClass
from raven_katydid.results.folder import ResultsFolder, plan_of
from raven_katydid.results.intake import Arrival, Intake, account_for
from raven_katydid.results.journal import Journal
from raven_katydid.search.index import Index
from raven_katydid.search.sounds import BOX
from raven_katydid.wording import listing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labels(Readout):
    """Classes that no model stands behind."""

    least_rates: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def like(cls, sounds: Mapping[str, Columns], least_rates: Mapping[str, float]) -> "Labels":
        classes = []
        for name, own in sounds.items():
            low_hz, high_hz, duration_s = np.median(
                [own["low_hz"], own["high_hz"], own["end_s"] - own["begin_s"]], axis=1
            )
            classes.append(ModelClass(name=name, low_hz=low_hz, high_hz=high_hz, duration_s=duration_s))
        return cls(tuple(classes), 0, "", least_rates=least_rates)

    def not_analysed(self, sample_rate: int) -> tuple[str, ...]:
        return tuple(name for name, least in self.least_rates.items() if sample_rate < least)


@dataclass(frozen=True)
class Listened:
    out: Path
    detections: dict[str, int]
    """By label or type. A shard has none."""
    analysed: int
    """Recordings that this call listened to."""
    analysed_s: float
    failures: list[str]

    @classmethod
    def of(cls, job: ArchiveJob, index: Index) -> "Listened":
        """Of a shard, which only listens."""
        failures = list(map(str, index.errors.values()))
        for failure in failures:
            log.error("%s", failure)
        return cls(job.out, {}, len(index.heard_s), sum(index.heard_s), job.failures + failures)


def refuse_other_results(journal: Journal, command: str) -> None:
    if (plan := plan_of(journal)) and not plan.model.startswith(f"{command}-"):
        raise UsageError(f"{journal.out}: holds results that `{command}` did not write. Choose another --out.")


def folder_for(journal: Journal, intake: Intake, name: str, labels: Labels) -> ResultsFolder:
    return ResultsFolder(journal, replace(plan_for(intake, name, labels, journal), shows_absence=False))


def publish(
    job: ArchiveJob,
    folder: ResultsFolder,
    intake: Intake,
    index: Index,
    labels: Labels,
    chosen: Columns,
    *,
    combine: bool = False,
) -> Listened:
    """`chosen` have the id of their `recording`."""
    folder.plan.save(folder.out)
    run, journal = ArchiveRun(folder, labels, with_scores=False), folder.journal
    waiting = {str(path) for paths in run.catch_up(intake.arrivals).values() for path in paths}
    rows_of = rows_by_value(chosen.get("recording", np.empty(0)))
    done = {one.id: one for one in run.results_of(intake.arrivals)}
    edited = []

    def put(arrival: Arrival) -> None:
        entry, own = arrival.entry, take(chosen, rows_of.get(arrival.entry.id, slice(0)))
        if entry.path not in waiting:
            if entry.id not in done or arrival.sighting.file.trouble:
                return
            if sorted(journal.detections(done[entry.id]).get("score", ())) == sorted(own["score"]):
                return
            if folder.is_users(entry):
                edited.append(folder.out / entry.table)
                return
            run.redo(arrival)
        heard, found = index.of(entry), None
        try:
            found = _detections(heard, own, labels) if isinstance(heard, Scores) else None
        except AudioError as error:
            heard = error
        run.finish(Path(entry.path), heard, found)

    map_on_all_cores(put, intake.arrivals, "Measuring")
    if edited:
        log.warning(listing("Tables that you edited, which keep the matches that they had", sorted(edited), most=3))
    counts = account_for(run.results_of(intake.arrivals), journal)
    failures = list(dict.fromkeys(run.failures)) + sum_up(folder, combine=combine)
    counts = {one.name: counts.get(one.name, 0) for one in labels.classes}
    return Listened(job.out, counts, len(index.heard_s), sum(index.heard_s), job.failures + failures)


def _detections(heard: Scores, chosen: Columns, labels: Labels) -> Columns:
    boxes = complete({name: chosen[name] for name in ("channel", *BOX, "label", "score")})
    if not len(boxes["score"]):
        return boxes
    with reopened(heard) as recording:
        return as_detections(boxes, heard, labels.tracks(recording, heard))
