"""`detect`: a model over recordings, giving a Raven table for each."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from raven_katydid.conversion.foreign import open_any_model
from raven_katydid.detection.archive_job import ArchiveJob
from raven_katydid.detection.archive_run import ArchiveRun, plan_for, sum_up
from raven_katydid.detection.cluster import scan_on_cluster
from raven_katydid.detection.readout import Readout
from raven_katydid.detection.scanning import scan_with_progress
from raven_katydid.detection.score_store import notes_on_scores
from raven_katydid.files import Paths, StrPath, as_names
from raven_katydid.results.folder import ResultsFolder
from raven_katydid.results.intake import account_for
from raven_katydid.results.journal import Journal
from raven_katydid.results.locking import writing_as

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Detected:
    out: Path
    tables: dict[Path, Path]
    """Each recording's table. A recording that could not be analysed has none."""
    detections: dict[str, int]
    """By class, in all of those tables."""
    analysed: int
    """Recordings that this call ran the model on."""
    analysed_s: float
    regrouped: int
    """Recordings whose stored scores served instead."""
    failures: list[str]


def detect(
    model: StrPath,
    audio: Paths,
    *,
    out: StrPath,
    threshold: float | None = None,
    only: str | Sequence[str] = (),
    grouping: str | None = None,
    scores: bool = False,
    combine: bool = False,
    channels: Sequence[int] | None = None,
    time_expansion: int | None = None,
    timezone: str | None = None,
    time_pattern: str | None = None,
    clock_offset: str | float | timedelta | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    shard: tuple[int, int] | None = None,
) -> Detected:
    """Write `<recording>.selections.txt` under `out` for each recording in `audio`, mirroring its folders.

    The options are the command's; `shard` is (I, N). A recording that fails is listed in the result's
    `failures`, and the rest go on.
    """
    job = ArchiveJob.of(audio, out, channels, time_expansion, timezone, time_pattern, clock_offset, shard)
    detector = open_any_model(model)
    readout = Readout.of(detector.card, grouping=grouping, threshold=threshold, only=as_names(only))
    out = job.out
    with writing_as(job.writer, out):
        journal = Journal(out, job.writer)
        notes = notes_on_scores(detector.card, journal) if scores else {}
        intake = job.take_in(journal)
        folder = ResultsFolder(journal, plan_for(intake, detector.name, readout, journal))
        folder.plan.save(out)
        for name, text in notes.items():
            folder.write_note(name, text)
        if threshold is None and (uncalibrated := sum(not one.calibration for one in readout.reported)):
            log.info(
                "%d of %d thresholds are uncalibrated; see `raven-katydid calibrate`.",
                uncalibrated,
                len(readout.reported),
            )

        run, share = ArchiveRun(folder, readout, scores), job.share_of(intake.arrivals)
        for how, to_score in run.catch_up(share).items():
            if scheduler is None:
                scan_with_progress(to_score, detector, run.finish, how, workers)
            else:
                scan_on_cluster(to_score, detector, run, how, scheduler)
        done = run.results_of(share)
        counts = account_for(done, journal)
        failures = job.failures + run.failures + ([] if shard else sum_up(folder, combine=combine))
    outcome = counts, len(run.analysed_s), sum(run.analysed_s), run.regrouped, failures
    names = [(entry.path, entry.table) for entry in done if entry.has_detections]
    del job, journal, intake, folder, run, share, done  # in a large archive, they and the paths take as much room again
    return Detected(out, {Path(path): out / table for path, table in names}, *outcome)
