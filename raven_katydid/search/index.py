"""The sounds of each recording, kept in the results folder so that an archive is listened to only once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from raven_katydid.annotations.frame import Columns
from raven_katydid.cores import blas_on_one_thread, usable_cores
from raven_katydid.detection.archive_run import listening_for
from raven_katydid.detection.cluster import map_on_cluster
from raven_katydid.detection.raw_scores import origin_of, read_scores, write_scores
from raven_katydid.detection.scanning import Listening
from raven_katydid.detection.scores import Scores
from raven_katydid.errors import AudioError, UsageError
from raven_katydid.memory import keep_freed_blocks
from raven_katydid.progress import track
from raven_katydid.results.census import File
from raven_katydid.results.entries import Entry
from raven_katydid.results.intake import Arrival
from raven_katydid.results.plan import JOURNAL_FOLDER
from raven_katydid.search.hearing import Hearing, hear

_VERSION = 2
"""Of the way in which sounds are found and described. Those of another are found again."""


@dataclass
class Index:
    out: Path
    hearing: Hearing
    on_progress: Callable[[int, int], None] = lambda *_: None
    """Told how many recordings are done, and of how many."""
    errors: dict[str, AudioError] = field(default_factory=dict)
    """By the recording's id."""
    heard_s: list[float] = field(default_factory=list)
    """Of each recording that was listened to just now."""

    def fill(self, arrivals: Sequence[Arrival], workers: int | None, scheduler: str | None) -> None:
        if workers is not None and workers < 1:
            raise UsageError(f"There must be at least one worker, not {workers}.")
        missing: dict[Listening, dict[Path, Entry]] = defaultdict(dict)
        for one in arrivals:
            if not one.sighting.file.trouble and (one.sighting.is_changed or not self._has(one.entry)):
                missing[listening_for(one.entry)][Path(one.entry.path)] = one.entry
        for listening, entries in missing.items():
            self._listen(entries, listening, workers, scheduler)

    def _listen(
        self, entries: dict[Path, Entry], listening: Listening, workers: int | None, scheduler: str | None
    ) -> None:
        work = partial(_heard, hearing=self.hearing, listening=listening)
        with track("Listening", len(entries)) as advance:

            def finish(path: Path, outcome: Scores | AudioError, _: Columns | None) -> None:
                self._keep(entries[path], outcome)
                advance(1)
                self.on_progress(len(self.heard_s) + len(self.errors), len(entries))

            if scheduler:
                map_on_cluster(work, entries, finish, scheduler)
                return
            keep_freed_blocks()
            with blas_on_one_thread(), ThreadPoolExecutor(workers or usable_cores()) as pool:
                list(pool.map(lambda path: finish(path, *work(path)), entries))

    def of(self, entry: Entry) -> Scores | AudioError:
        return self.errors.get(entry.id) or read_scores(self._path(entry), Path(entry.path))

    def each(self, arrivals: Sequence[Arrival]) -> Iterator[tuple[Entry, Scores]]:
        """Those that could be read, now or earlier."""
        for entry in (one.entry for one in arrivals if not one.sighting.file.trouble or self._has(one.entry)):
            if isinstance(heard := self.of(entry), Scores):
                yield entry, heard

    def _keep(self, entry: Entry, outcome: Scores | AudioError) -> None:
        # A drive that was pulled out halfway must not pass for a damaged file, which is never tried again.
        if isinstance(outcome, AudioError):
            self.errors[entry.id] = outcome
        elif outcome.findings.faults and File(entry.path).identify().content != entry.content:
            self.errors[entry.id] = AudioError(f"{entry.path}: went out of reach while it was being read.")
        else:
            write_scores(outcome, self._path(entry), made_from=self._origin(entry))
            self.heard_s.append(outcome.info.duration_s)

    def _has(self, entry: Entry) -> bool:
        return origin_of(self._path(entry)) == self._origin(entry)

    def _path(self, entry: Entry) -> Path:
        return self.out / JOURNAL_FOLDER / "sounds" / f"{entry.id}.npz"

    def _origin(self, entry: Entry) -> str:
        return f"{_VERSION} {self.hearing} {listening_for(entry)}"


def _heard(path: Path, hearing: Hearing, listening: Listening) -> tuple[Scores | AudioError, None]:
    try:
        return hear(path, hearing, listening), None
    except AudioError as error:
        return error, None
