"""`search`: the sounds in an archive that are most like a few examples."""

from collections.abc import Sequence
from datetime import timedelta

from raven_katydid.detection.archive_job import ArchiveJob
from raven_katydid.errors import UsageError
from raven_katydid.files import Paths, StrPath, absolute, as_names
from raven_katydid.search.examples import read_examples
from raven_katydid.search.publishing import Listened
from raven_katydid.search.searching import COUNT, find_matches


def search(
    examples: StrPath,
    audio: Paths,
    *,
    out: StrPath,
    count: int = COUNT,
    folder_labels: bool = False,
    label_column: str | Sequence[str] | None = None,
    combine: bool = False,
    channels: Sequence[int] | None = None,
    time_expansion: int | None = None,
    timezone: str | None = None,
    time_pattern: str | None = None,
    clock_offset: str | float | timedelta | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    shard: tuple[int, int] | None = None,
) -> Listened:
    """Write the best `count` matches of each label in `examples` as the results folder `out`.

    Verdicts that are already in `out` are learnt from. The other options are those of `detect`, but a shard only
    listens: a last call without one picks the matches.
    """
    if count < 1:
        raise UsageError(f"The count must be at least 1, not {count}.")
    job = ArchiveJob.of(audio, out, channels, time_expansion, timezone, time_pattern, clock_offset, shard)
    described = read_examples(
        absolute(examples),
        job.paths,
        folder_labels=folder_labels,
        label_columns=as_names(label_column),
        time_expansion=time_expansion,
    )
    return find_matches(described, job, count=count, combine=combine, workers=workers, scheduler=scheduler)
