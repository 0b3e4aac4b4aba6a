"""The journal: one line of JSON for each thing that became known, of which the latest about a recording counts.

A line is appended *before* its file is put in place, so a kill at any moment is safe. Each shard appends to a file
of its own. Lines are ordered by their numbers, as the clocks of a cluster need not agree.
"""

import logging
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

from msgspec.structs import replace

from raven_katydid.atomic import atomic_file, naming_on_failure
from raven_katydid.errors import InUseError, KatydidError
from raven_katydid.files import file_digest, file_stamp
from raven_katydid.results import format_1
from raven_katydid.results.entries import Entry, Stored
from raven_katydid.results.ids import box_ids
from raven_katydid.results.lines import Line, Output, decoded, detections_on, encoded
from raven_katydid.results.plan import JOURNAL_FOLDER, RESULTS_FORMAT, refuse_newer

log = logging.getLogger(__name__)

WHOLE_RUN = "run"
_BUFFER_BYTES = 1 << 20
_OUR_FILE = re.compile(r"(run|shard-\d+-of-\d+)\.jsonl")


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
        self._own_name = str(self._path)
        self._lock = threading.RLock()
        self._files = journal_files(out)
        old_lines = []
        for line, journal, position in self._lines():
            if isinstance(line, Line):
                self._note(line, journal, position)
            elif isinstance(line.get("format"), int):
                refuse_newer(line["format"], Path(journal))
                old_lines.append((line, journal, position))
        for upgraded in format_1.upgraded(old_lines, out, self._detections_at):
            self._note(*upgraded)

    def _lines(self) -> Iterator[tuple[Line | dict[str, Any], str, int]]:
        for path in self._files:
            with path.open("rb", buffering=_BUFFER_BYTES) as file:
                name, position = str(path), 0
                for text in file:
                    try:
                        if text.endswith(b"}\n"):  # anything else was cut short by a kill or a full disk
                            yield decoded(text), name, position
                    except (ValueError, TypeError):
                        log.warning("%s: is damaged at byte %d. `detect` will do that part again.", path, position)
                    position += len(text)

    def _note(self, line: Line, journal: str, position: int) -> None:
        number = line.number
        self._line_count += 1
        self._last_number = max(self._last_number, number)
        if line.recording or line.ends:
            self.last_change = max(self.last_change, number)
        self._digests.update(line.digests)
        if line.output and number >= self._output_numbers.get(line.output.name, 0):
            self.outputs[line.output.name], self._output_numbers[line.output.name] = line.output, number
        for ended in line.ends:
            self._ended[ended] = max(number, self._ended.get(ended, 0))
            if ended in self.entries and self.entries[ended].number < number:
                del self.entries[ended]
        if entry := line.recording:
            entry.number, entry.journal, entry.position = number, journal, position
            self.tables.add(entry.table)
            self._digests.add(entry.table_digest)
            earlier = self.entries.get(entry.id)
            if number >= (earlier.number if earlier else self._ended.get(entry.id, 0)):
                self.entries[entry.id] = entry

    def put(self, entry: Entry, detections: Stored, *, ends: Sequence[str] = ()) -> None:
        """`ends` are the ids whose place it takes. With a `found_in` of 0, its detections are new."""
        with self._lock:
            entry = replace(_off_its_line(entry), found_in=entry.found_in or self._last_number + 1)
            self._append(detections, recording=entry, ends=tuple(ends))

    def forget(self, ids: Sequence[str]) -> None:
        if ids:
            self._append(ends=tuple(ids))

    def announce(self, content_digest: str) -> None:
        """Say that a file with this content, once it appears, is ours."""
        if content_digest not in self._digests:
            self._append(digests=(content_digest,))

    def confirm(self, output: Output) -> None:
        self._append(output=output)

    def _append(self, detections: Stored | None = None, **facts: Any) -> None:
        with self._lock, naming_on_failure(self._path):
            line = Line(RESULTS_FORMAT, self._last_number + 1, **facts)
            with self._path.open("a+b") as file:
                if file.seek(0, 2) and file.seek(-1, 2) >= 0 and file.read(1) != b"\n":
                    file.write(b" \n")
                position = file.tell()
                file.write(encoded(line, detections))
            self._note(line, self._own_name, position)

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
                yield entry, _read_detections(files[entry.journal], entry.position) if entry.count else {}

    def compact(self) -> None:
        """Drop the lines that no longer count, once there are many. Nobody else may be writing."""
        if self._line_count < 1.5 * len(self.entries) + 100:
            return
        with atomic_file(self._path) as partial, partial.open("wb") as file:
            for entry, detections in self.with_detections(self.entries.values()):
                file.write(encoded(Line(RESULTS_FORMAT, entry.number, _off_its_line(entry)), detections))
            # Should a kill leave the other files, what ended must stay so.
            ended = tuple(sorted(self._ended.keys() - self.entries.keys()))
            file.write(encoded(Line(RESULTS_FORMAT, self.last_change, ends=ended)))
            for output in self.outputs.values():
                file.write(encoded(Line(RESULTS_FORMAT, self._last_number, digests=(output.digest,), output=output)))
        for path in set(self._files) - {self._path}:
            path.unlink()


def _off_its_line(entry: Entry) -> Entry:
    return replace(entry, number=0, journal="", position=0)


def _read_detections(file: Any, position: int) -> Stored:
    file.seek(position)
    try:
        detections = detections_on(file.readline())
    except ValueError as error:
        raise KatydidError(f"{file.name}: is damaged at byte {position:,}.") from error
    return detections if "id" in detections or not detections else detections | {"id": box_ids(detections)}
