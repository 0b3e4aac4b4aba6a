"""`merge`: the end of a run that was done in shards."""

import logging
from dataclasses import dataclass

from raven_katydid.detection.archive_run import sum_up
from raven_katydid.errors import KatydidError
from raven_katydid.files import StrPath, absolute
from raven_katydid.results.folder import ResultsFolder, not_results, plan_of
from raven_katydid.results.intake import account_for
from raven_katydid.results.journal import WHOLE_RUN, Journal, journal_files
from raven_katydid.results.locking import writing_as
from raven_katydid.wording import listing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Merged:
    recordings: int
    detections: dict[str, int]
    failures: list[str]


def merge(folder: StrPath, *, combine: bool = False) -> Merged:
    """Check that the shards in `folder` left no recording out, and write the files about the whole run."""
    out = absolute(folder)
    if not journal_files(out):
        raise not_results(out)
    with writing_as(WHOLE_RUN, out):
        journal = Journal(out)
        if (plan := plan_of(journal)) is None:
            raise not_results(out)
        results = ResultsFolder(journal, plan)
        entries = sorted(journal.entries.values(), key=lambda entry: (not entry.is_replaced, entry.number))
        done = {entry.path: entry for entry in entries if entry.settings in plan.settings and results.has_table(entry)}
        if missing := [path for path in plan.recordings if path not in done]:
            raise KatydidError(
                listing(f"{out}: recordings that are not done, or were done with other settings", missing)
                + "\nRun their shards again, or run `detect` without --shard, which does only what is missing."
            )
        planned = [done[path] for path in plan.recordings]
        failures = [f"{entry.path}: {entry.message}" for entry in planned if entry.message]
        for failure in failures:
            log.error("%s", failure)
        return Merged(len(planned), account_for(planned, journal), failures + sum_up(results, combine=combine))
