"""A results folder that is being written: its journal, and the views that are kept in step with it."""

import logging
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from raven_katydid.annotations.frame import CORE
from raven_katydid.annotations.headers import COMBINED_TABLE, DETECTIONS_CSV
from raven_katydid.annotations.measured import MEASURED
from raven_katydid.annotations.spreadsheet import write_csv_pieces
from raven_katydid.annotations.writing import encoded, write_raven_pieces
from raven_katydid.atomic import atomic_file, remove_leftovers
from raven_katydid.errors import InUseError, KatydidError, UsageError
from raven_katydid.files import digest, encode, file_digest, file_stamp, natural_order
from raven_katydid.results.census import is_gone
from raven_katydid.results.csvs import RECORDINGS_CSV, detections_csv, recordings_csv
from raven_katydid.results.entries import FAILED, NOT_ANALYSED, Entry, Stored
from raven_katydid.results.format_1 import old_plan
from raven_katydid.results.journal import Journal
from raven_katydid.results.lines import Output
from raven_katydid.results.plan import JOURNAL_FOLDER, Plan
from raven_katydid.results.tables import combined_table, table_text
from raven_katydid.results.twins import with_twins_joined

log = logging.getLogger(__name__)

UNEDITED_RECORDINGS = f"{JOURNAL_FOLDER}/recordings.unedited"
"""recordings.csv as it was written, by which the user's changes are told from what has changed since."""


def plan_of(journal: Journal) -> Plan | None:
    return Plan.load(journal.out) or old_plan(journal.out, journal.entries)


def not_results(folder: Path) -> UsageError:
    return UsageError(f"{folder}: is not a folder that `raven-katydid detect` wrote.")


def listed_entries(journal: Journal, plan: Plan) -> list[Entry]:
    """In the order of their tables. What was done with other settings must not be counted with the rest."""
    outdated = {"outcome": NOT_ANALYSED, "message": "was done with other settings.", "count": 0, "table_digest": ""}
    entries = [
        entry if entry.settings in plan.settings or entry.outcome == FAILED else replace(entry, **outdated)
        for entry in journal.entries.values()
        if not entry.is_replaced
    ]
    return sorted(with_twins_joined(entries, journal), key=lambda entry: natural_order(entry.table))


class ResultsFolder:
    """Whoever makes one holds the folder's lock."""

    def __init__(self, journal: Journal, plan: Plan) -> None:
        self.journal, self.plan, self.out = journal, plan, journal.out

    def has_table(self, entry: Entry) -> bool:
        """Whether its table is as it should be, or as the user has made it."""
        if not entry.has_detections or file_stamp(f"{self.out}/{entry.table}") == entry.table_stamp != "":
            return True
        return self.journal.digest_of(entry.table) == entry.table_digest or self.is_users(entry)

    def is_users(self, entry: Entry) -> bool:
        return self.journal.owner(entry.table) == "user"

    def put(self, entry: Entry, detections: Stored, *, ends: Sequence[str] = ()) -> None:
        """Record a recording, and write its table unless the user's file is there."""
        others = tuple(name for name in detections if name not in (*CORE, "id"))
        entry = replace(entry, count=len(detections.get("id", ())), other_columns=others)
        entry.settle_site_and_start()
        if not entry.has_detections:  # an empty table would say that nothing called
            self.journal.put(replace(entry, table_digest="", table_stamp=""), detections, ends=ends)
        elif self.is_users(entry):
            self.journal.put(entry, detections, ends=ends)
        else:
            content = encoded(table_text(entry, detections, self.plan.model), "raven")
            with atomic_file(self.out / entry.table) as partial:
                partial.write_bytes(content)
                entry.table_digest, entry.table_stamp = digest(content), file_stamp(partial)
                self.journal.put(entry, detections, ends=ends)

    def write_note(self, name: str, text: str) -> None:
        if (content_digest := digest(encode(text))) != self.journal.digest_of(name):
            with atomic_file(self.out / name) as partial:
                partial.write_bytes(encode(text))
                self.journal.announce(content_digest)
                self.journal.confirm(Output(name, content_digest))

    def sum_up(self, *, combine: bool) -> list[str]:
        """Write the files about the whole folder, and clear away what is left over. Returns any failures."""
        journal, model = self.journal, self.plan.model
        self._forget_old_failures()
        entries = listed_entries(journal, self.plan)
        others = list(dict.fromkeys([*MEASURED, *(name for entry in entries for name in entry.other_columns)]))
        writers: dict[str, Callable[[Path], None]] = {
            RECORDINGS_CSV: lambda path: write_csv_pieces(path, recordings_csv(entries)),
            DETECTIONS_CSV: lambda path: write_csv_pieces(
                path, detections_csv(journal.with_detections(entries), model, others)
            ),
        }
        # One that an earlier call asked for must not go stale.
        if combine or (COMBINED_TABLE in journal.outputs and journal.owner(COMBINED_TABLE) == "us"):
            writers[COMBINED_TABLE] = lambda path: write_raven_pieces(
                path, lambda: combined_table(journal.with_detections(entries), model)
            )
        failures = []
        for name, write in writers.items():
            try:
                self._write_summary(name, write)
            except KatydidError as error:
                log.error("%s", error)
                failures.append(str(error))
        remove_leftovers(self.out, recursive=True)
        if self._remove_old_tables() and not failures:
            with suppress(InUseError):  # somebody is reading it
                journal.compact()
        return failures

    def _write_summary(self, name: str, write: Callable[[Path], None]) -> None:
        journal, path = self.journal, self.out / name
        written, owner = journal.outputs.get(name), journal.owner(name)
        plan = digest(encode(repr(self.plan.settings)))
        is_current = written is not None and (written.up_to, written.plan) == (journal.last_change, plan)
        if written and is_current and (owner == "user" or journal.digest_of(name) == written.digest):
            return
        if owner == "user":
            raise KatydidError(
                f"{path}: was edited, or is not from this program, so it is kept, and lacks what has changed since. "
                "Move it to get a new one."
            )
        with atomic_file(path) as partial:
            write(partial)
            output = Output(name, file_digest(partial), file_stamp(partial), journal.last_change, plan)
            journal.announce(output.digest)
        if name == RECORDINGS_CSV:
            with atomic_file(self.out / UNEDITED_RECORDINGS) as partial:
                shutil.copyfile(path, partial)
        journal.confirm(output)

    def _forget_old_failures(self) -> None:
        """Those of files that have gone, or have been read since."""
        entries = self.journal.entries.values()
        failed = {entry.path: entry for entry in sorted(entries, key=lambda e: e.number) if entry.outcome == FAILED}
        read = (entry for entry in entries if entry.outcome != FAILED and not entry.is_replaced) if failed else ()
        mended = {path for entry in read for path in (entry.path, *entry.copies) if path in failed}
        current = {entry.id for path, entry in failed.items() if path not in mended and not is_gone(path)}
        self.journal.forget([entry.id for entry in entries if entry.outcome == FAILED and entry.id not in current])

    def _remove_old_tables(self) -> bool:
        """Those of ours that no recording has any more. Says whether all could be removed."""
        in_use = {entry.table for entry in self.journal.entries.values() if entry.table_digest}
        old, all_removed = self.journal.tables - in_use, True
        spellings = {name.casefold(): self.out / name for name in in_use} if old else {}
        for name in old:
            path, twin = self.out / name, spellings.get(name.casefold())
            try:
                # Where letter case does not count, a table that was renamed so is still the same file.
                if self.journal.owner(name) == "us" and not (twin and twin.exists() and twin.samefile(path)):
                    remove_with_empty_folders(path, self.out)
            except (OSError, InUseError):
                all_removed = False
        return all_removed


def remove_with_empty_folders(path: Path, top: Path) -> None:
    path.unlink(missing_ok=True)
    with suppress(OSError):
        for folder in path.relative_to(top).parents[:-1]:
            os.rmdir(top / folder)  # noqa: PTH106
