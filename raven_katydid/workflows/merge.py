"""`merge`: the end of a run that was done in shards."""

import logging
from dataclasses import dataclass

from raven_katydid.annotations.archive import listing
from raven_katydid.detection.archive_run import ANALYSED, FAILED, TABLE_SUFFIX
from raven_katydid.detection.journal import Journal
from raven_katydid.detection.summaries import Plan, count_detections, write_summaries
from raven_katydid.errors import KatydidError
from raven_katydid.files import StrPath, absolute

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Merged:
    recordings: int
    detections: dict[str, int]
    failures: list[str]


def merge(folder: StrPath, *, combine: bool = False) -> Merged:
    """Check that the shards in `folder` left no recording out, and write the files about the whole run."""
    out = absolute(folder)
    plan, journal = Plan.load(out), Journal(out)

    def is_done(name: str) -> bool:
        entry = journal.entries.get(name)
        is_ours = entry is not None and entry.settings == plan.settings
        return is_ours and (entry.outcome == FAILED or journal.state(name) in ("current", "theirs"))  # type: ignore[union-attr]

    if missing := [name.removesuffix(TABLE_SUFFIX) for name in plan.tables if not is_done(name)]:
        raise KatydidError(
            listing(f"{out}: recordings that are not done, or were done with other settings", missing)
            + "\nRun their shards again, or run `detect` without --shard, which does only what is missing."
        )
    faulty = [name for name in plan.tables if journal.entries[name].outcome != ANALYSED]
    failures = [record["message"] for record in journal.records(faulty)]
    for failure in failures:
        log.error("%s", failure)
    counts = count_detections(journal, (name for name in plan.tables if journal.entries[name].digest))
    return Merged(len(plan.tables), counts, failures + write_summaries(journal, plan, combine=combine))
