"""Many tables and their recordings, with an account of whatever was left over."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raven_katydid.annotations.frame import (
    Columns,
    Coverage,
    Table,
    concatenate,
    is_filled,
    take,
)
from raven_katydid.annotations.headers import (
    OFFSET_ROUNDING_S,
    SOURCE_HEADER,
    STRATA_CSV,
    UNREVIEWED_HEADER,
)
from raven_katydid.annotations.label_column import NO_LABELS, asked_column
from raven_katydid.annotations.pairing import AudioIndex
from raven_katydid.annotations.reading import SHARED_SUFFIXES
from raven_katydid.annotations.roles import Named
from raven_katydid.wording import counted, listing

log = logging.getLogger(__name__)

_KNOWN_NOTES = {"readme.txt", "config.txt", STRATA_CSV}
"""Nobody takes these for tables. An AudioMoth writes CONFIG.TXT on every card."""


@dataclass
class Archive:
    audio: AudioIndex | None = None
    tables: list[Table] = field(default_factory=list)
    recordings_of: dict[Path, list[Path]] = field(default_factory=dict)
    """The recordings found for each table. An empty table still has the one that it is named after."""
    missing_audio: dict[Path, list[str]] = field(default_factory=dict)
    failures: dict[Path, str] = field(default_factory=dict)
    not_tables: list[Path] = field(default_factory=list)
    our_detections: list[Path] = field(default_factory=list)
    unlabelled_by_design: set[Path] = field(default_factory=set)
    """Recordings that need no table."""
    unreviewed: dict[Path, int] = field(default_factory=dict)
    """How many rows of each table `as_annotations` did not take."""
    named: Sequence[Named] = ()

    @property
    def columns(self) -> Columns:
        return concatenate([table.columns for table in self.tables])

    def as_annotations(self) -> "Archive":
        """Only what people marked or checked.

        A recording that only another program went through has no table. In one that a person reviewed in part,
        the other detections get blank labels, so that their time is neither call nor background.
        """
        tables, recordings_of, missing_audio = [], dict(self.recordings_of), dict(self.missing_audio)
        unreviewed: dict[Path, int] = {}
        for table in self.tables:
            if UNREVIEWED_HEADER in table.columns:
                is_marked = is_filled(table.columns, UNREVIEWED_HEADER)
                checked = set(table.columns["file"][~is_marked])
                checked.update(file for file, one in table.coverage.items() if not one.is_unchecked)
                recordings_of[table.path] = [path for path in recordings_of[table.path] if str(path) in checked]
                unreviewed |= {table.path: int(is_marked.sum())} if is_marked.any() else {}
                if not checked:
                    missing_audio.pop(table.path, None)
                    continue
                columns = table.columns | {"label": np.where(is_marked, "", table.columns["label"])}
                is_kept = np.array([file in checked for file in columns["file"]], bool)
                coverage = {file: one for file, one in table.coverage.items() if file in checked}
                table = replace(table, columns=take(columns, is_kept), coverage=coverage)
            tables.append(table)
        return replace(
            self, tables=tables, recordings_of=recordings_of, missing_audio=missing_audio, unreviewed=unreviewed
        )

    @property
    def coverage(self) -> dict[Path, Coverage]:
        """Of each recording found, by all its tables together."""
        joined: dict[Path, Coverage] = {}
        for table in self.tables:
            for path in self.recordings_of[table.path]:
                one = table.coverage.get(str(path), Coverage())
                joined[path] = joined[path].joined(one) if path in joined else one
        return joined

    @property
    def blank_labels(self) -> dict[Path, int]:
        """How many each table has, apart from unreviewed detections and where labels come from elsewhere."""
        counts = {
            table.path: np.count_nonzero(is_blank(table.columns))
            for table in self.tables
            if not (found := self.recordings_of[table.path]) or not self.unlabelled_by_design.issuperset(found)
        }
        return {path: int(count) for path, count in counts.items() if count}

    def without_repeats(self) -> "Archive":
        """A selection that an earlier table of its recording has too is left out, as in a converted copy."""
        tables_of = Counter(file for table in self.tables for file in set(table.columns["file"]))
        shared = [file for file in map(str, self.checked_recordings) if tables_of[file] > 1]
        if not shared:
            return self
        columns = self.columns
        boxes = pd.DataFrame(
            {name: columns[name] for name in ("file", "channel", "label", "begin_s", "end_s", "table")}
        )
        boxes = boxes[boxes.file.isin(shared)].sort_values(["file", "channel", "label", "begin_s"], kind="stable")
        is_alike = (boxes.iloc[:, :3] == boxes.iloc[:, :3].shift()).all(axis=1)
        is_alike &= (boxes[["begin_s", "end_s"]].diff().abs() < OFFSET_ROUNDING_S).all(axis=1)
        boxes = boxes.assign(box=(~is_alike).cumsum()).sort_index()
        is_kept = np.ones(len(columns["file"]), bool)
        is_kept[boxes.index[boxes.table != boxes.groupby("box").table.transform("first")]] = False
        if not is_kept.all():
            log.info("%s stand in more than one table, and count once.", counted(int((~is_kept).sum()), "selection"))
        kept = np.split(is_kept, np.cumsum(list(map(len, self.tables)))[:-1])
        tables = [
            replace(table, columns=take(table.columns, rows)) for table, rows in zip(self.tables, kept, strict=True)
        ]
        return replace(self, tables=tables)

    @property
    def checked_recordings(self) -> set[Path]:
        return {path for recordings in self.recordings_of.values() for path in recordings}

    @property
    def recordings_without_table(self) -> list[Path]:
        checked = self.checked_recordings | self.unlabelled_by_design
        return [path for path in self.audio.recordings if path not in checked] if self.audio else []

    def keep_only_tables_of(self, recordings: Sequence[Path]) -> None:
        """Forget what was found about a folder's other recordings."""
        stems = tuple(path.stem for path in recordings)
        self.tables = [table for table in self.tables if self.recordings_of[table.path]]
        self.failures = {path: cause for path, cause in self.failures.items() if path.name.startswith(stems)}
        self.missing_audio, self.not_tables = {}, []

    def label_column_notice(self) -> str | None:
        counts = Counter(table.label_column for table in self.tables if table.label_column)
        used = ", ".join(f'"{name}" ({counted(count, "table")})' for name, count in counts.most_common())
        return f"Labels are from column {used}." if counts else None

    def report(self) -> None:
        if notice := self.label_column_notice():
            log.info(notice)
        if found := dict.fromkeys(pair for table in self.tables for pair in table.headers.items()):
            log.info("Other columns: %s.", ", ".join(f'{role} is "{header}"' for role, header in found))
        for leftover in self.leftovers():
            log.warning(leftover)
        for failure in self.failures.values():
            log.error(failure)

    def leftovers(self) -> list[str]:
        """What was neither used nor an error."""
        samples = {
            table.path for table in self.tables if SOURCE_HEADER in table.columns and not self.recordings_of[table.path]
        }
        lost = [
            f"{table} ({', '.join(names[:3])})" for table, names in self.missing_audio.items() if table not in samples
        ]
        unplaced = [table.path for table in self.tables if table.needs_audio]
        stray = [
            path
            for path in self.not_tables
            if path.name.lower() not in _KNOWN_NOTES and path.suffix.lower() not in SHARED_SUFFIXES
        ]
        used = [NO_LABELS, *{header for table in self.tables for header in table.headers.values()}]
        unused = [one for one in self.named if one.role != "label" and asked_column(used, [one.header]) is None]
        groups: list[tuple[str, Sequence[object]]] = [
            ("Tables whose audio was not found", lost),
            ("Recordings without a table", self.recordings_without_table),
            ("Detections by raven-katydid, which are not annotations", self.our_detections),
            (
                "Tables with another program's unreviewed detections, which are not annotations. "
                "If you have checked them, name their column with --label-column",
                [f"{path} ({count:,})" for path, count in self.unreviewed.items()],
            ),
            (
                "Tables with unlabelled selections, which are neither call nor background",
                [f"{path} ({count:,})" for path, count in self.blank_labels.items()],
            ),
            ("Columns named with --column that no table has", [one.header for one in unused if self.tables]),
            ("Text files that are not tables", stray),
            (
                "Tables whose times run across several files. Their audio is needed (--audio) to place them; "
                "until then `file` is blank and the times are the sequence's",
                unplaced,
            ),
        ]
        return [listing(title, items) for title, items in groups if items]


def is_blank(columns: Columns) -> NDArray[np.bool_]:
    """Which rows a person left without a label."""
    return ~is_filled(columns, "label") & ~is_filled(columns, UNREVIEWED_HEADER)
