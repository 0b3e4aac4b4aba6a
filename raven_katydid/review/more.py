"""Finding more like one detection: a search of a results folder's recordings, while the page goes on."""

import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from raven_katydid.annotations.frame import complete, free_name, slowed
from raven_katydid.detection.archive_job import ArchiveJob
from raven_katydid.errors import KatydidError, UsageError
from raven_katydid.results.journal import Journal
from raven_katydid.results.verdicts import BOX
from raven_katydid.review.cards import Card
from raven_katydid.review.desk import Desk

if TYPE_CHECKING:
    from raven_katydid.search.examples import Example


class Finder:
    """`serve` gives the address of a page for the new results folder."""

    def __init__(self, desk: Desk, serve: Callable[[Path], str], stopped: threading.Event) -> None:
        self._desk, self._serve, self._stopped = desk, serve, stopped
        self.state: dict[str, Any] = {}
        """`share` while it runs, and then `error`, or the `folder`, `address`, `count` and `failed` of the matches."""

    def start(self, card: Card | None) -> dict[str, Any]:
        from raven_katydid.search.examples import example_of  # the first grid need not wait for SciPy

        if "share" in self.state or card is None:
            raise UsageError("Choose a call, and wait until the last search has finished.")
        said, recordings = card.said, self._desk.recordings
        with recordings.open(said["recording"]) as recording:
            file, factor = str(recording.path), recording.info.time_expansion
        label = said["classes"][0] if said["classes"] else said["label"]
        box = complete(
            {"file": file, "channel": said["channel"], "label": label} | {edge: [said[edge]] for edge in BOX}
        )
        example = example_of(slowed(recordings.as_in_file(said["recording"]).to_played(box), factor), factor)
        self.state = {"share": 0}
        threading.Thread(target=self._run, args=[example], daemon=True).start()
        return self.state

    def _run(self, example: "Example") -> None:
        from raven_katydid.search.searching import find_matches

        outcome: dict[str, Any] = {"error": "The search failed. See the window in which browse runs."}
        try:
            found = find_matches([example], self._job(), on_progress=self._note)
            outcome = {"folder": found.out.name, "address": self._serve(found.out)}
            outcome |= {"count": sum(found.detections.values()), "failed": len(found.failures)}
        except (KatydidError, OSError) as error:
            outcome = {"error": str(error)}
        finally:
            self.state = outcome

    def _note(self, done: int, total: int) -> None:
        if self._stopped.is_set():
            raise KatydidError("browse was stopped.")
        self.state = {"share": done / total}

    def _job(self) -> ArchiveJob:
        """Beside the folder, and with whatever options all its recordings were given."""
        folder, recordings = self._desk.folder, self._desk.recordings
        files = [file for file in map(recordings.file, recordings.index) if Path(file).is_file()]
        name = free_name(f"{folder.name} more", {path.name for path in folder.parent.iterdir()})
        job, entries = ArchiveJob.of(files, folder.with_name(name)), Journal(folder).entries.values()
        given = {option: {getattr(entry, option) for entry in entries} for option in (*job.options, "root")}
        shared = {option: values.pop() for option, values in given.items() if len(values) == 1}
        root = shared.pop("root", "")
        is_in_place = root and all(Path(file).is_relative_to(root) for file in files)
        return replace(job, inputs=[Path(root)] if is_in_place else job.inputs, options=job.options | shared)
