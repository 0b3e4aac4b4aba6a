"""Files about a whole run, streamed from its journal: the run record, one tidy CSV, and a combined table."""

import io
import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta, timezone
from fractions import Fraction
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from raven_katydid.annotations.archive import counted, listing
from raven_katydid.annotations.frame import CORE, complete, slowed
from raven_katydid.annotations.headers import COMBINED_TABLE, DETECTIONS_CSV, MODEL_HEADER
from raven_katydid.annotations.spreadsheet import unguard
from raven_katydid.annotations.writing import csv_cell, render_raven
from raven_katydid.audio.clock import Clock, time_zone
from raven_katydid.detection.journal import JOURNAL_FOLDER, Journal
from raven_katydid.errors import KatydidError, UsageError
from raven_katydid.files import (
    atomic_file,
    encode,
    file_digest,
    natural_order,
    read_text,
    remove_partial_files,
    write_text,
)

log = logging.getLogger(__name__)

RECORDINGS_CSV = "recordings.csv"
_PLAN_FILE = "plan.json"
_RECORDED = ("duration_s", "analysed_s", "outcome", "flag", "sample_rate", "time_expansion", "temperature_c")

Record = dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """What the latest call of `detect` set out to do, for whoever sums it up."""

    settings: str
    model: str
    classes: list[str]
    tables: list[str]
    timezone: str | None
    time_pattern: str | None

    def clock(self) -> Clock:
        return Clock(time_zone(self.timezone) if self.timezone else None, self.time_pattern)

    def save(self, out: Path) -> None:
        write_text(out / JOURNAL_FOLDER / _PLAN_FILE, json.dumps(asdict(self)))

    @classmethod
    def load(cls, out: Path) -> "Plan":
        try:
            return cls(**json.loads((out / JOURNAL_FOLDER / _PLAN_FILE).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise UsageError(f"{out}: is not a folder that `raven-katydid detect` wrote.") from error


def count_detections(journal: Journal, names: Iterable[str]) -> dict[str, int]:
    """By class. Also warns of what could not be analysed."""
    detections: Counter[str] = Counter()
    unheard: Counter[str] = Counter()
    flagged = []
    for record in journal.records(names):
        detections.update(record["detections"]["label"])
        unheard.update(record["classes_not_analysed"])
        flagged += [f"{record['audio']}: {record['flag']}"] * bool(record["flag"])
    if unheard:
        lines = [f"{name}, in {counted(count, 'recording')}" for name, count in unheard.items()]
        log.warning(listing("Classes not analysed, as they call above what the sample rate can hold", lines))
    if flagged:
        log.warning(listing("Recordings that were analysed, but flagged", flagged))
    return dict(detections)


def write_summaries(journal: Journal, plan: Plan, *, combine: bool) -> list[str]:
    """Sum up every recording in the folder that was done with the plan's settings. Returns any failures."""
    names = sorted(
        (name for name, entry in journal.entries.items() if entry.settings == plan.settings), key=natural_order
    )
    summaries = {
        RECORDINGS_CSV: _recordings_csv(_placed(journal, names, plan)),
        DETECTIONS_CSV: _detections_csv(_placed(journal, names, plan), plan.model),
    }
    # One that an earlier call asked for must not go stale.
    if combine or journal.state(COMBINED_TABLE) in ("current", "outdated"):
        summaries[COMBINED_TABLE] = _combined_table(journal.records(names), plan.model)
    remove_partial_files(journal.out)
    failures = []
    for name, pieces in summaries.items():
        try:
            _write(journal, name, pieces)
        except KatydidError as error:
            log.error("%s", error)
            failures.append(str(error))
    return failures


def read_summary(path: Path, texts: Sequence[str], numbers: Sequence[str]) -> pd.DataFrame:
    """The named columns of recordings.csv or detections.csv."""
    kinds: Any = dict.fromkeys(texts, "str") | dict.fromkeys(numbers, float)
    try:
        frame = pd.read_csv(
            io.BytesIO(encode(read_text(path))),
            usecols=list(kinds),
            dtype=kinds,
            keep_default_na=False,
            na_values={name: ["", "NA"] for name in numbers},
        )
    except ValueError as error:
        raise KatydidError(f"{path}: is not as `detect` wrote it, with commas and decimal points ({error}).") from error
    return frame.assign(**{name: unguard(frame[name].fillna("").to_numpy()) for name in texts})


def _placed(journal: Journal, names: Sequence[str], plan: Plan) -> Iterator[Record]:
    """Records with their start time and site settled. A site is the top folder, unless the recorder names it."""
    clock = plan.clock()
    for record in journal.records(names):
        audio = Path(record["audio"])
        start = clock.start(audio, datetime.fromisoformat(record["start"]) if record.get("start") else None)
        # A fixed offset, so that adding seconds stays right when the clocks change.
        offset = start.utcoffset() if start else None
        start = start.replace(tzinfo=timezone(offset)) if start and offset is not None else start
        site = record.get("site") or (*PurePosixPath(record["output"]).parent.parts, audio.parent.name)[0]
        yield record | {"start": start, "site": site}


def _line(cells: Iterable[object]) -> str:
    def text(cell: object) -> str:
        if isinstance(cell, float):
            return f"{cell:.6f}".rstrip("0").rstrip(".")
        if isinstance(cell, datetime):
            return cell.isoformat(timespec="milliseconds")
        return "" if cell is None else csv_cell(str(cell))

    return ",".join(map(text, cells)) + "\n"


def _recordings_csv(records: Iterable[Record]) -> Iterator[str]:
    yield _line(["file", "site", "start", *_RECORDED, "detections", "classes_not_analysed", "message"])
    for record in records:
        count = len(record["detections"]["label"]) if "detections" in record else None
        unheard = (
            json.dumps(record["classes_not_analysed"], ensure_ascii=False)
            if record.get("classes_not_analysed")
            else None
        )
        yield _line(
            [
                record["audio"],
                record["site"],
                record["start"],
                *map(record.get, _RECORDED),
                count,
                unheard,
                record["message"],
            ]
        )


def _detections_csv(records: Iterable[Record], model: str) -> Iterator[str]:
    yield _line([*CORE, "site", "time", "temperature_c", MODEL_HEADER])
    for record in (record for record in records if "detections" in record):
        start = record["start"]
        for row in zip(*(record["detections"][name] for name in CORE[1:]), strict=True):
            time = start and start + timedelta(seconds=row[1])
            yield _line([record["audio"], *row, record["site"], time, record["temperature_c"], model])


def _combined_table(records: Iterable[Record], model: str) -> Iterator[str]:
    """All recordings end to end, each taking up its length whether or not it has detections."""
    yield render_raven(complete({"begin_s": [], MODEL_HEADER: model})).text
    clock_s, count = Fraction(), 0
    for record in (record for record in records if "detections" in record):
        rate, expansion = record["sample_rate"], record["time_expansion"]
        as_played = slowed(complete(record["detections"]), expansion)
        columns = complete({**as_played, "file": record["audio"], "file_start_s": float(clock_s), MODEL_HEADER: model})
        yield render_raven(columns, first_number=count + 1).text.partition("\n")[2]
        count += len(columns["file"])
        clock_s += Fraction(round(record["analysed_s"] * rate) * expansion, rate)


def _write(journal: Journal, name: str, pieces: Iterable[str]) -> None:
    path = journal.out / name
    if journal.state(name) == "theirs":
        raise KatydidError(f"{path}: was edited, or is not from this program, so it is kept. Move it to get a new one.")
    with atomic_file(path) as partial:
        with partial.open("wb") as file:
            file.writelines(map(encode, pieces))
        if (found := file_digest(partial)) != getattr(journal.entries.get(name), "digest", None):
            journal.append(name, found, {})
