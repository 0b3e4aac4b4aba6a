"""One model over many recordings, doing only what is missing or has changed."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from raven_katydid.annotations.archive import listing
from raven_katydid.annotations.frame import Columns, complete, slowed
from raven_katydid.annotations.headers import MODEL_HEADER
from raven_katydid.annotations.writing import render_raven
from raven_katydid.detection.grouping import group, is_audible
from raven_katydid.detection.journal import Journal
from raven_katydid.detection.raw_scores import SCORES_FOLDER, is_made_from, read_scores, write_scores
from raven_katydid.detection.scanning import Listening, Scores
from raven_katydid.errors import AudioError, UsageError
from raven_katydid.files import digest, encode, file_stamp, relative_name, write_bytes
from raven_katydid.model.card import ModelClass

log = logging.getLogger(__name__)

TABLE_SUFFIX = ".selections.txt"
ANALYSED, PARTLY_ANALYSED, FAILED = "analysed", "partly analysed", "failed"
_RECORDED_COLUMNS = ("channel", "begin_s", "end_s", "low_hz", "high_hz", "label", "score")


@dataclass(frozen=True)
class RunSettings:
    """All that decides a recording's detections, apart from its audio."""

    model: str
    classes: tuple[ModelClass, ...]
    advance_s: float
    grouping: str
    listening: Listening

    @cached_property
    def identity(self) -> str:
        classes = [one.model_dump(exclude={"calibration"}) for one in self.classes]
        return digest(encode(repr([self.model, classes, self.advance_s, self.grouping, self.listening])))


def scores_origin(recording: Path, model: str, listening: Listening) -> str:
    return f"{recording.name} {file_stamp(recording)} {model} {listening}"


@dataclass
class ArchiveRun:
    journal: Journal
    settings: RunSettings
    table_of: Mapping[Path, str]
    """Each recording's table, relative to the output folder."""
    with_scores: bool
    failures: list[str] = field(default_factory=list)
    analysed_s: list[float] = field(default_factory=list)
    regrouped: int = 0
    _stamps: dict[Path, str] = field(default_factory=dict)

    def refuse_to_mix(self) -> None:
        ours, out = set(self.table_of.values()), self.journal.out
        stale = (
            name
            for name, entry in self.journal.entries.items()
            if entry.audio and entry.settings != self.settings.identity
        )
        if others := [name for name in stale if name not in ours and (out / name).exists()]:
            raise UsageError(
                listing(f"{out}: holds results of another model or other settings", others, most=3)
                + "\nChoose another --out, or include those recordings so that they are done again."
            )

    def catch_up(self, path: Path) -> bool:
        """Do what needs no model, and say whether the recording must still be scored."""
        name = self.table_of[path]
        entry, state, table = self.journal.entries.get(name), self.journal.state(name), self.journal.out / name
        stamp = self._stamps[path] = file_stamp(path)
        if entry and state != "missing" and entry.audio != str(path) and entry.stamp != stamp:
            self._fail(f"{path}: its table {table} belongs to {entry.audio}. Choose another --out.")
            return False
        is_same = bool(
            entry
            and entry.digest
            and (entry.audio, entry.stamp, entry.settings) == (str(path), stamp, self.settings.identity)
        )
        if state == "theirs" and not is_same:
            self._fail(f"{table}: was edited, or is not from this program, so it is kept. Move it to redo {path.name}.")
            return False
        is_done = is_same and state in ("current", "theirs")
        has_scores = (self.with_scores or not is_done) and is_made_from(self._scores_path(path), self._origin(path))
        if is_done and (has_scores or not self.with_scores):
            if entry and entry.outcome != ANALYSED:
                self._fail(next(self.journal.records([name]))["message"])
            return False
        if has_scores:
            self._write_table(path, read_scores(self._scores_path(path), path))
            self.regrouped += 1
        return not has_scores

    def finish(self, path: Path, outcome: Scores | AudioError) -> None:
        if isinstance(outcome, Scores) and self.with_scores:
            write_scores(outcome, self._scores_path(path), made_from=self._origin(path))
        elif self.table_of[path] in self.journal.entries:
            self._scores_path(path).unlink(missing_ok=True)  # an earlier run's would pass for this one's
        if isinstance(outcome, Scores):
            self._write_table(path, outcome)
            self.analysed_s.append(outcome.info.duration_s)
        else:
            self._put(path, None, {"outcome": FAILED, "message": str(outcome)})
            self._fail(str(outcome))

    def _write_table(self, path: Path, scores: Scores) -> None:
        settings = self.settings
        detections = group(scores, settings.classes, advance_s=settings.advance_s, grouping=settings.grouping)
        as_played = slowed(detections, scores.info.time_expansion)  # Raven goes by the header's sample rate
        content = encode(render_raven(complete({**as_played, "file": str(path), MODEL_HEADER: settings.model})).text)
        account = self._account(scores, detections)
        self._put(path, content, account)
        if scores.findings.faults:
            self._fail(account["message"])

    def _put(self, path: Path, content: bytes | None, account: dict[str, Any]) -> None:
        name = self.table_of[path]
        is_theirs = self.journal.state(name) == "theirs"  # the user may have saved it while a long run went on
        origin = {"audio": str(path), "stamp": self._stamps[path], "settings": self.settings.identity}
        self.journal.append(name, "" if content is None else digest(content), origin | account)
        if is_theirs:
            return
        if content is None:
            (self.journal.out / name).unlink(missing_ok=True)
        else:
            write_bytes(self.journal.out / name, content)

    def _account(self, scores: Scores, detections: Columns) -> dict[str, Any]:
        info, findings, metadata = scores.info, scores.findings, scores.findings.metadata
        unheard = [one.name for one in self.settings.classes if not (one.suppress or is_audible(one, info.sample_rate))]
        return {
            "outcome": PARTLY_ANALYSED if findings.faults else ANALYSED,
            "message": f"{scores.path}: {', and '.join(findings.faults)}." if findings.faults else "",
            "flag": findings.flag,
            "sample_rate": info.sample_rate,
            "time_expansion": info.time_expansion,
            "channels": scores.channels,
            "duration_s": max(findings.declared_s, info.duration_s),
            "analysed_s": info.duration_s,
            "start": metadata.start and metadata.start.isoformat(),
            "temperature_c": metadata.temperature_c,
            "site": metadata.site,
            "classes_not_analysed": unheard,
            "detections": {name: detections[name].tolist() for name in _RECORDED_COLUMNS},
        }

    def _origin(self, path: Path) -> str:
        return scores_origin(path, self.settings.model, self.settings.listening)

    def _scores_path(self, path: Path) -> Path:
        return self.journal.out / SCORES_FOLDER / f"{self.table_of[path].removesuffix(TABLE_SUFFIX)}.npz"

    def _fail(self, message: str) -> None:
        log.error("%s", message)
        self.failures.append(message)


def table_names(recordings: Sequence[Path], root: Path | None) -> dict[Path, str]:
    return {path: relative_name(path, root).as_posix() + TABLE_SUFFIX for path in recordings}
