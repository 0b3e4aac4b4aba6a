"""The record of what `detect` wrote in a folder, by which it resumes and tells its files from the user's."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from raven_katydid.errors import KatydidError
from raven_katydid.files import file_digest

JOURNAL_FORMAT = 1
JOURNAL_FOLDER = "journal"


@dataclass(frozen=True, slots=True)
class Entry:
    """The latest line about one output. The rest of the line stays on disk, so memory hardly grows with a run."""

    audio: str
    stamp: str
    settings: str
    digest: str
    outcome: str
    time: float
    journal: Path
    position: int


class Journal:
    """One line of JSON is appended *before* each output is put in place, so a kill at any moment is safe.

    Every process appends to a file of its own, and all of them are read.
    """

    def __init__(self, out: Path, name: str = "run") -> None:
        self.out = out
        self.entries: dict[str, Entry] = {}
        self._digests: dict[str, list[str]] = defaultdict(list)
        self._path = out / JOURNAL_FOLDER / f"{name}.jsonl"
        self._lock = threading.Lock()
        for path in sorted(self._path.parent.glob("*.jsonl")):
            with path.open("rb") as file:
                position = 0
                for line in file:
                    if line.endswith(b"}\n"):  # anything else was cut short by a kill or a full disk
                        self._note_line(line, path, position)
                    position += len(line)

    def _note_line(self, line: bytes, path: Path, position: int) -> None:
        try:
            record = json.loads(line)
        except ValueError:
            return
        if record["format"] > JOURNAL_FORMAT:
            raise KatydidError(f"{path}: was written by a newer raven-katydid. Please upgrade.")
        self._note(record, path, position)

    def _note(self, record: dict[str, Any], path: Path, position: int) -> None:
        name = record["output"]
        self._digests[name].append(record["digest"])
        if name not in self.entries or self.entries[name].time <= record["time"] or self.entries[name].journal == path:
            facts = (record.get(key, "") for key in ("audio", "stamp", "settings", "digest", "outcome", "time"))
            self.entries[name] = Entry(*facts, path, position)  # type: ignore[call-arg]

    def append(self, name: str, content_digest: str, record: dict[str, Any]) -> None:
        """Say that the output `name` is about to get content with this digest or, if that is blank, none."""
        record = {
            "format": JOURNAL_FORMAT,
            "output": name,
            "digest": content_digest,
            "time": time.time(),
        } | record
        with self._lock:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a+b") as file:
                if file.seek(0, 2) and file.seek(-1, 2) >= 0 and file.read(1) != b"\n":
                    file.write(b" \n")
                position = file.tell()
                file.write(json.dumps(record, separators=(",", ":")).encode() + b"\n")
            self._note(record, self._path, position)

    def state(self, name: str) -> str:
        """ "missing", "current", "outdated" (ours, but not the latest) or "theirs" (edited, or never ours)."""
        try:
            found = file_digest(self.out / name)
        except FileNotFoundError:
            return "missing"
        if found not in self._digests.get(name, ()):
            return "theirs"
        return "current" if found == self.entries[name].digest else "outdated"

    def records(self, names: Iterable[str]) -> Iterator[dict[str, Any]]:
        for entry in map(self.entries.__getitem__, names):
            with entry.journal.open("rb") as file:
                file.seek(entry.position)
                yield json.loads(file.readline())
