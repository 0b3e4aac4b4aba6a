"""One model over many recordings, doing only what is missing or has changed."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from raven_katydid.annotations.archive import listing
from raven_katydid.annotations.frame import Columns, complete
from raven_katydid.annotations.headers import MODEL_HEADER
from raven_katydid.annotations.writing import render_raven
from raven_katydid.detection.grouping import group, is_audible
from raven_katydid.detection.journal import Journal
from raven_katydid.detection.raw_scores import SCORES_FOLDER, write_scores
from raven_katydid.detection.scanning import Scores
from raven_katydid.errors import AudioError, UsageError
from raven_katydid.files import digest, encode, file_stamp, relative_name, write_bytes
from raven_katydid.model.card import ModelClass

log = logging.getLogger(__name__)

TABLE_SUFFIX = ".selections.txt"
_RECORDED_COLUMNS = ("channel", "begin_s", "end_s", "low_hz", "high_hz", "label", "score")


@dataclass(frozen=True)
class RunSettings:
    """All that decides a recording's detections, apart from its audio."""

    model: str
    classes: tuple[ModelClass, ...]
    advance_s: float

    @property
    def identity(self) -> str:
        return digest(encode(repr(self)))


@dataclass
class ArchiveRun:
    journal: Journal
    settings: RunSettings
    table_of: Mapping[Path, str]
    """Each recording's table, relative to the output folder."""
    with_scores: bool
    failures: list[str] = field(default_factory=list)
    analysed_s: list[float] = field(default_factory=list)
    _stamps: dict[Path, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.identity = self.settings.identity

    def refuse_to_mix(self) -> None:
        ours = set(self.table_of.values())
        if others := [
            name
            for name, entry in self.journal.entries.items()
            if entry.audio
            and entry.settings != self.identity
            and name not in ours
            and (self.journal.out / name).exists()
        ]:
            raise UsageError(
                listing(f"{self.journal.out}: holds results of another model or other settings", others, most=3)
                + "\nChoose another --out, or include those recordings so that they are done again."
            )

    def needs_scoring(self, path: Path) -> bool:
        name = self.table_of[path]
        entry, state = self.journal.entries.get(name), self.journal.state(name)
        stamp = self._stamps[path] = file_stamp(path) if path.exists() else ""
        table = self.journal.out / name
        if entry and state != "missing" and entry.audio != str(path) and entry.stamp != stamp:
            return self._fail(f"{path}: its table {table} belongs to {entry.audio}. Choose another --out.")
        is_same = bool(entry and (entry.audio, entry.stamp, entry.settings) == (str(path), stamp, self.identity))
        if state == "theirs" and not (is_same and entry and entry.digest):
            return self._fail(
                f"{table}: was edited, or is not from this program, so it is kept. Move it to redo {path.name}."
            )
        if (
            not is_same
            or state in ("missing", "outdated")
            or (self.with_scores and not self._scores_path(path).exists())
        ):
            return True
        if entry and entry.outcome != "analysed":
            self._fail(next(self.journal.records([name]))["message"])
        return False

    def finish(self, path: Path, outcome: Scores | AudioError) -> None:
        name = self.table_of[path]
        table = self.journal.out / name
        record: dict[str, Any] = {
            "audio": str(path),
            "stamp": self._stamps.pop(path),
            "settings": self.identity,
        }
        # The user may have opened and saved it while a long run went on.
        is_theirs = self.journal.state(name) == "theirs"
        if isinstance(outcome, AudioError):
            self.journal.append(name, None, record | {"outcome": "failed", "message": str(outcome)})
            if not is_theirs:
                table.unlink(missing_ok=True)
            self._scores_path(path).unlink(missing_ok=True)
            self._fail(str(outcome))
            return

        detections = group(outcome, self.settings.classes, advance_s=self.settings.advance_s)
        content = encode(render_raven(complete({**detections, MODEL_HEADER: self.settings.model})).text)
        if self.with_scores:
            write_scores(outcome, self._scores_path(path))
        else:
            self._scores_path(path).unlink(missing_ok=True)  # an earlier run's would pass for this one's
        record |= self._account(outcome, detections)
        self.journal.append(name, content, record)
        if not is_theirs:
            write_bytes(table, content)
        self.analysed_s.append(outcome.info.duration_s)
        if outcome.faults:
            self._fail(record["message"])

    def _account(self, scores: Scores, detections: Columns) -> dict[str, Any]:
        rate = scores.info.sample_rate
        heard = [one for one in self.settings.classes if not one.suppress]
        return {
            "outcome": "partly analysed" if scores.faults else "analysed",
            "message": f"{scores.path}: {', and '.join(scores.faults)}." if scores.faults else "",
            "sample_rate": rate,
            "analysed_s": scores.info.duration_s,
            "classes_not_analysed": [one.name for one in heard if not is_audible(one, rate)],
            "detections": {name: detections[name].tolist() for name in _RECORDED_COLUMNS},
        }

    def _scores_path(self, path: Path) -> Path:
        return self.journal.out / SCORES_FOLDER / f"{self.table_of[path].removesuffix(TABLE_SUFFIX)}.npz"

    def _fail(self, message: str) -> bool:
        log.error("%s", message)
        self.failures.append(message)
        return False


def table_names(recordings: Sequence[Path], root: Path | None) -> dict[Path, str]:
    return {path: relative_name(path, root).as_posix() + TABLE_SUFFIX for path in recordings}
