"""Results of format 1, which knew recordings by their paths, read as if they were of today's."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from raven_katydid.files import file_digest
from raven_katydid.model.card import CARD_FILE, ONNX_FILE
from raven_katydid.results.entries import TABLE_SUFFIX, Entry, Stored
from raven_katydid.results.ids import recording_id
from raven_katydid.results.lines import Line, Output
from raven_katydid.results.plan import JOURNAL_FOLDER, Plan

_SAME_NAMES = ["stamp", "settings", "outcome", "flag", "sample_rate", "time_expansion", "temperature_c"]
_SAME_NAMES += ["duration_s", "analysed_s"]


def old_plan(out: Path, entries: dict[str, Entry]) -> Plan | None:
    if not (said := _said(out)):
        return None
    path_of = {entry.table: entry.path for entry in entries.values()}
    paths = [path_of.get(table, table.removesuffix(TABLE_SUFFIX)) for table in said["tables"]]
    return Plan(said["model"], said["classes"], [said["settings"]], paths)


def upgraded(
    lines: list[tuple[dict[str, Any], str, int]], out: Path, detections_at: Callable[[str, int], Stored]
) -> Iterator[tuple[Line, str, int]]:
    """Each line comes with its file and position. A recording that had two tables keeps the later one."""
    said = _said(out) if lines else {}
    id_of: dict[str, str] = {}
    number = 0
    for number, (record, journal, position) in enumerate(sorted(lines, key=lambda line: line[0]["time"]), 1):
        if "audio" not in record:
            output = Output(record["output"], record["digest"], up_to=number)
            yield Line(1, number, digests=(output.digest,), output=output), journal, position
            continue
        entry = _entry(record, said)
        entry.found_in, entry.count = number, len(detections_at(journal, position).get("id", ()))
        # Format 1 kept one line for each table. A later one with another path was of the same audio, moved.
        ends = {id_of.setdefault(entry.table, entry.id)} - {entry.id}
        id_of[entry.table] = entry.id
        yield Line(1, number, entry, tuple(ends)), journal, position
    if lines:
        yield Line(1, number, digests=tuple(_notes_beside_scores(out / "scores"))), "", 0


def _entry(record: dict[str, Any], plan: dict[str, Any]) -> Entry:
    path, depth = Path(record["audio"]), len(PurePosixPath(record["output"]).parts)
    entry = Entry(
        recording_id(record["audio"], ""),
        path=record["audio"],
        root=str(path.parents[depth - 1]) if depth <= len(path.parents) else "",
        timezone=plan.get("timezone") or "",
        time_pattern=plan.get("time_pattern") or "",
        stated_start=record.get("start") or "",
        stated_site=record.get("site") or "",
        not_analysed=tuple(record.get("classes_not_analysed", ())),
        old_scores_name=f"{path.name} {record['stamp']}",
        table=record["output"],
        table_digest=record["digest"],
        message=record["message"].removeprefix(f"{record['audio']}: "),
        **{name: record[name] for name in _SAME_NAMES if name in record},
    )
    entry.settle_site_and_start()
    return entry


def _said(out: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        said = dict(json.loads((out / JOURNAL_FOLDER / "plan.json").read_bytes()))
        return said if {"settings", "model", "classes", "tables"} <= said.keys() else {}
    return {}


def _notes_beside_scores(folder: Path) -> list[str]:
    """Format 1 wrote these with any stored scores, and did not record that it had."""
    paths = [folder / CARD_FILE, folder / "classes_list.json"]
    with suppress(OSError, ValueError, TypeError, KeyError):
        card, names = (json.loads(path.read_bytes()) for path in paths)
        is_ours = card["format_version"] < 3 and [one["name"] for one in card["classes"]] == names
        return list(map(file_digest, paths)) if is_ours and not (folder / ONNX_FILE).exists() else []
    return []
