"""The journal: one line of JSON for each thing that became known, of which the latest about a recording counts.

A line is appended *before* its file is put in place, so a kill at any moment is safe. Each shard appends to a file
of its own. Lines are ordered by their numbers, as the clocks of a cluster need not agree.
"""

import json
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from raven_katydid.atomic import atomic_file, naming_on_failure
from raven_katydid.errors import InUseError, KatydidError
from raven_katydid.files import file_digest, file_stamp
from raven_katydid.results import format_1
from raven_katydid.results.entries import Entry, Stored
from raven_katydid.results.ids import box_ids
from raven_katydid.results.plan import JOURNAL_FOLDER, RESULTS_FORMAT, refuse_newer

WHOLE_RUN = "run"
_OUR_FILE = re.compile(r"(run|shard-\d+-of-\d+)\.jsonl")
_DETECTIONS = b',"detections":'
"""Always a line's last key, so that the rest can be parsed without it."""


@dataclass(frozen=True)
class Output:
    """A file about the whole folder, once it is in place."""

    digest: str
    stamp: str = ""
    up_to: int = 0
    """The number of the last line that it reflects."""
    plan: str = ""


def journal_files(out: Path) -> list[Path]:
    return sorted(path for path in (out / JOURNAL_FOLDER).glob("*.jsonl") if _OUR_FILE.fullmatch(path.name))


class Journal:
    def __init__(self, out: Path, writer: str = WHOLE_RUN) -> None:
        self.out = out
        self.entries: dict[str, Entry] = {}
        self.outputs: dict[str, Output] = {}
        self.tables: set[str] = set()
        """Every table that was ever written."""
        self.last_change = 0
        """The number of the latest line about a recording."""
        self._digests: set[str] = set()
        self._ended: dict[str, int] = {}
        self._output_numbers: dict[str, int] = {}
        self._last_number = self._line_count = 0
        self._path = out / JOURNAL_FOLDER / f"{writer}.jsonl"
        self._lock = threading.RLock()
        self._files = journal_files(out)
        old_lines = []
        for record, journal, position in self._lines():
            if record["format"] == 1:
                old_lines.append((record, journal, position))
            else:
                self._note(record, journal, position)
        for line in format_1.upgraded(old_lines, out, self._detections_at):
            self._note(*line)

    def _lines(self) -> Iterator[tuple[dict[str, Any], str, int]]:
        for path in self._files:
            with path.open("rb") as file:
                name, position = str(path), 0
                for line in file:
                    head, cut, _ = line.partition(_DETECTIONS)
                    if line.endswith(b"}\n"):  # anything else was cut short by a kill or a full disk
                        try:
                            record = json.loads((head + b"}" if cut else line).decode())
                            refuse_newer(record["format"], path)
                        except (ValueError, KeyError, TypeError):  # its recording will be done again
                            pass
                        else:
                            yield record, name, position
                    position += len(line)

    def _note(self, record: dict[str, Any], journal: str, position: int) -> None:
        number = record["number"]
        self._last_number, self._line_count = max(self._last_number, number), self._line_count + 1
        self._digests.update(record.get("digests", ()))
        if "output" in record and number >= self._output_numbers.get(record["output"], 0):
            self.outputs[record["output"]], self._output_numbers[record["output"]] = Output(**record["is"]), number
        for ended in record.get("ends", ()):
            self._ended[ended], self.last_change = max(number, self._ended.get(ended, 0)), max(self.last_change, number)
            if ended in self.entries and self.entries[ended].number < number:
                del self.entries[ended]
        if "recording" in record:
            try:
                entry = Entry(**record["recording"], number=number, journal=journal, position=position)
            except TypeError as error:
                raise KatydidError(f"{journal}: is damaged at byte {position:,}.") from error
            self.last_change = max(self.last_change, number)
            self.tables.add(entry.table)
            self._digests.add(entry.table_digest)
            if number >= (self.entries[entry.id].number if entry.id in self.entries else self._ended.get(entry.id, 0)):
                self.entries[entry.id] = entry

    def put(self, entry: Entry, detections: Stored, *, ends: Sequence[str] = ()) -> None:
        """`ends` are the ids whose place it takes. With a `found_in` of 0, its detections are new."""
        with self._lock:
            recording = entry.as_record() | {"found_in": entry.found_in or self._last_number + 1}
            self._append({"recording": recording, **({"ends": ends} if ends else {}), "detections": detections})

    def forget(self, ids: Sequence[str]) -> None:
        if ids:
            self._append({"ends": ids})

    def announce(self, content_digest: str) -> None:
        """Say that a file with this content, once it appears, is ours."""
        if content_digest not in self._digests:
            self._append({"digests": [content_digest]})

    def confirm(self, name: str, output: Output) -> None:
        self._append({"output": name, "is": asdict(output)})

    def _append(self, record: dict[str, Any]) -> None:
        with self._lock, naming_on_failure(self._path):
            record = {"format": RESULTS_FORMAT, "number": self._last_number + 1} | record
            with self._path.open("a+b") as file:
                if file.seek(0, 2) and file.seek(-1, 2) >= 0 and file.read(1) != b"\n":
                    file.write(b" \n")
                position = file.tell()
                file.write(_line(record))
            self._note(record, str(self._path), position)

    def owner(self, name: str, stamp: str = "") -> Literal["nobody", "us", "user"]:
        """Whose the file is. Given the stamp that ours had, one that still has it is not read."""
        path = f"{self.out}/{name}"
        if stamp and file_stamp(path) == stamp:
            return "us"
        found = self.digest_of(name)
        return "nobody" if found is None else "us" if found in self._digests else "user"

    def digest_of(self, name: str) -> str | None:
        try:
            return file_digest(f"{self.out}/{name}")
        except FileNotFoundError:
            return None
        except PermissionError as error:
            raise InUseError(self.out / name) from error

    def detections(self, entry: Entry) -> Stored:
        return self._detections_at(entry.journal, entry.position)

    def _detections_at(self, journal: str, position: int) -> Stored:
        with Path(journal).open("rb") as file:
            return _read_detections(file, position)

    def with_detections(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, Stored]]:
        with ExitStack() as stack:
            files: dict[str, Any] = {}
            for entry in entries:
                if entry.journal not in files:
                    files[entry.journal] = stack.enter_context(Path(entry.journal).open("rb"))
                yield entry, _read_detections(files[entry.journal], entry.position) if entry.counts else {}

    def compact(self) -> None:
        """Drop the lines that no longer count, once they are the greater part. Nobody else may be writing."""
        if self._line_count < 2 * len(self.entries) + 100:
            return
        number = {"format": RESULTS_FORMAT, "number": self.last_change}
        with atomic_file(self._path) as partial, partial.open("wb") as file:
            for entry, detections in self.with_detections(self.entries.values()):
                about = {"number": entry.number, "recording": entry.as_record(), "detections": detections}
                file.write(_line(number | about))
            # Should a kill leave the other files, what ended must stay so.
            file.write(_line(number | {"ends": sorted(self._ended.keys() - self.entries.keys())}))
            for name, output in self.outputs.items():
                about = {"number": self._last_number, "output": name, "is": asdict(output), "digests": [output.digest]}
                file.write(_line(number | about))
        for path in set(self._files) - {self._path}:
            path.unlink()


def _line(record: dict[str, Any]) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def _read_detections(file: Any, position: int) -> Stored:
    file.seek(position)
    try:
        detections: Stored = json.loads(file.readline().partition(_DETECTIONS)[2][:-2].decode() or "{}")
    except ValueError as error:
        raise KatydidError(f"{file.name}: is damaged at byte {position:,}.") from error
    return detections if "id" in detections or not detections else detections | {"id": box_ids(detections)}
