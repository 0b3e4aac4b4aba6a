"""`detect`: a model over recordings, giving a Raven table for each."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from raven_katydid.audio.recording import recordings_in
from raven_katydid.dataset.koogu_clips import write_class_list
from raven_katydid.detection.archive_run import ArchiveRun, RunSettings, table_names
from raven_katydid.detection.cluster import scan_on_cluster
from raven_katydid.detection.grouping import GROUPINGS
from raven_katydid.detection.journal import Journal
from raven_katydid.detection.raw_scores import SCORES_FOLDER
from raven_katydid.detection.scanning import Listening, scan_with_progress
from raven_katydid.detection.summaries import Plan, count_detections, write_summaries
from raven_katydid.errors import UsageError, require_choice
from raven_katydid.files import Paths, StrPath, absolute, as_paths, common_folder
from raven_katydid.model.card import write_card
from raven_katydid.model.scorer import Scorer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Detected:
    out: Path
    tables: dict[Path, Path]
    """Each recording's table. A recording that could not be read has none."""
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
    grouping: str | None = None,
    scores: bool = False,
    combine: bool = False,
    channels: Sequence[int] | None = None,
    time_expansion: int | None = None,
    timezone: str | None = None,
    time_pattern: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    shard: tuple[int, int] | None = None,
) -> Detected:
    """Write `<recording>.selections.txt` under `out` for each recording in `audio`, mirroring its folders.

    The options are the command's; `shard` is (I, N). A recording that fails is listed in the result's
    `failures`, and the rest go on.
    """
    number, shards = shard or (1, 1)
    if not 1 <= number <= shards:
        raise UsageError(f"There is no shard {number}/{shards}. Shards are counted from 1.")
    if threshold is not None and not 0 <= threshold <= 1:
        raise UsageError(f"The threshold must be between 0 and 1, not {threshold}.")
    listening = Listening.of(channels, time_expansion)
    inputs, out = as_paths(audio), absolute(out)
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out}: is a file. Give --out a folder.")
    table_of = table_names(recordings_in(inputs), common_folder(inputs))

    scorer = Scorer(model)
    card = scorer.card
    changes = {} if threshold is None else {"threshold": threshold}
    classes = tuple(one.model_copy(update=changes) for one in card.classes)
    grouping = require_choice(grouping or card.grouping, GROUPINGS, "grouping")
    settings = RunSettings(scorer.name, classes, card.front_end.scored.advance_s, grouping, listening)
    reported = [one for one in classes if not one.suppress]
    plan = Plan(
        settings.identity, scorer.name, [one.name for one in reported], list(table_of.values()), timezone, time_pattern
    )
    plan.clock()  # a wrong zone or pattern should not wait for the end of the run
    journal = Journal(out, f"shard-{number}-of-{shards}" if shard else "run")
    run = ArchiveRun(journal, settings, table_of, scores)
    run.refuse_to_mix()
    plan.save(out)
    if threshold is None and (uncalibrated := sum(not one.calibration for one in reported)):
        log.info("%d of %d thresholds are uncalibrated; see `raven-katydid calibrate`.", uncalibrated, len(reported))

    recordings = list(table_of)[number - 1 :: shards]
    to_score = [path for path in recordings if run.catch_up(path)]
    if scores:
        write_class_list(card.class_names, out / SCORES_FOLDER)
        write_card(card, out / SCORES_FOLDER)
    if scheduler is None:
        scan_with_progress(to_score, scorer, run.finish, listening, workers)
    elif to_score:
        scan_on_cluster(to_score, scorer, run.finish, listening, scheduler)

    entries = ((path, journal.entries.get(table_of[path])) for path in recordings)
    done = [
        path
        for path, entry in entries
        if entry and entry.digest and (entry.audio, entry.settings) == (str(path), plan.settings)
    ]
    counts = count_detections(journal, map(table_of.__getitem__, done))
    failures = run.failures + ([] if shard else write_summaries(journal, plan, combine=combine))
    tables = {path: out / table_of[path] for path in done}
    return Detected(out, tables, counts, len(run.analysed_s), sum(run.analysed_s), run.regrouped, failures)
