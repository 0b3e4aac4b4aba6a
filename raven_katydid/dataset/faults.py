"""What is wrong with a project's tables and audio."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raven_katydid.annotations.archive import Archive, is_blank
from raven_katydid.annotations.frame import Columns, rows_by_value, take
from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.audio.recording import AudioInfo
from raven_katydid.dataset.labelled import Survey
from raven_katydid.dataset.preparation import PreparedRecording
from raven_katydid.dataset.spellings import similar_names
from raven_katydid.errors import AudioError
from raven_katydid.wording import counted

UNREADABLE_TABLE, UNREADABLE_AUDIO, TRUNCATED_AUDIO = "Unreadable table", "Unreadable audio", "Truncated audio"
FAILED_INPUT = (UNREADABLE_TABLE, UNREADABLE_AUDIO, TRUNCATED_AUDIO)

_TIME_SLACK_S = 0.002
_FREQUENCY_SLACK_HZ = 1


@dataclass(frozen=True)
class Fault:
    kind: str
    file: str
    line: int | None
    detail: str

    def __str__(self) -> str:
        place = f"{self.file}, line {self.line}" if self.line else self.file
        return f"{place}: {self.detail}"


def find_faults(
    found: Survey,
    recordings: Sequence[PreparedRecording],
    unreadable: Sequence[str],
    front_end: FrontEnd,
    expansions: Mapping[str, int],
) -> list[Fault]:
    """`expansions` has each recording's time expansion."""
    faults = [_from_message(UNREADABLE_AUDIO, message) for message in unreadable]
    infos = {
        one.name: AudioInfo(
            one.source_rate,
            one.audio.channels,
            round(one.audio.length * one.source_rate / front_end.sample_rate),
            expansions[one.name],
        )
        for one in recordings
    }
    for archive in found.archives:
        faults += _pairing_faults(archive)
        columns = archive.columns
        for file, rows in rows_by_value(columns["file"]).items():
            selections = take(columns, rows)
            if Path(file) not in archive.unlabelled_by_design:
                faults += _rows("Blank label", selections, is_blank(selections), "the selection has no label")
            if file in infos:
                faults += _box_faults(selections, infos[file], front_end)
        faults += _duplicates(columns)
    for one in recordings:
        faults += [
            Fault(TRUNCATED_AUDIO if "truncated" in fault else "Poor audio", one.name, None, fault)
            for fault in one.faults
        ]
    return [*faults, *_copies(recordings), *_lone_recordings(recordings), *_spellings(found)]


def _from_message(kind: str, message: str) -> Fault:
    place = re.match(r"(.+?)(?:, line (\d+))?(?:: |, (?=column))(.*)", message, re.DOTALL)
    assert place, "every error begins with its file"
    return Fault(kind, place[1], int(place[2]) if place[2] else None, " ".join(place[3].split()))


def _pairing_faults(archive: Archive) -> Iterator[Fault]:
    for message in archive.failures.values():
        yield _from_message(UNREADABLE_TABLE, message)
    for table, names in archive.missing_audio.items():
        yield Fault("Table without audio", str(table), None, f"cannot find {', '.join(names)}")
    for table, count in archive.unreviewed.items():
        detail = f"{counted(count, 'row')} by another program, not used. If you have checked them, set label_columns"
        yield Fault("Unreviewed detections", str(table), None, detail)
    for path in archive.recordings_without_table:
        yield Fault("Audio without a table", str(path), None, "not used. If it holds no calls, give it an empty table")
        try:
            if archive.audio:
                archive.audio.info(path)
        except AudioError as error:
            yield _from_message(UNREADABLE_AUDIO, str(error))


def _rows(kind: str, selections: Columns, is_wrong: NDArray[np.bool_], detail: str) -> Iterator[Fault]:
    for row in np.flatnonzero(is_wrong):
        yield Fault(kind, selections["table"][row], int(selections["line"][row]), detail)


def _box_faults(selections: Columns, info: AudioInfo, front_end: FrontEnd) -> Iterator[Fault]:
    """In the time of the table, which is the file's as Raven plays it."""
    slower = info.time_expansion
    nyquist_hz, duration_s = info.sample_rate / 2 / slower, info.duration_s * slower
    lowest_hz, highest_hz = front_end.low_hz / slower, front_end.high_hz / slower
    low_hz, high_hz = selections["low_hz"], selections["high_hz"]
    is_too_high = high_hz > nyquist_hz + _FREQUENCY_SLACK_HZ
    is_unheard = ((low_hz > highest_hz) | (high_hz < lowest_hz - front_end.bin_hz / slower)) & ~is_too_high
    checks = [
        (
            "Past the end",
            selections["end_s"] > duration_s + _TIME_SLACK_S * slower,
            f"the recording lasts {duration_s:.3f} s",
        ),
        ("Above Nyquist", is_too_high, f"the recording holds nothing above {nyquist_hz:.0f} Hz"),
        (
            "Missing channel",
            selections["channel"] > info.channels,
            f"the recording has {counted(info.channels, 'channel')}",
        ),
        ("Outside the band", is_unheard, f"the network hears {lowest_hz:.0f} to {highest_hz:.0f} Hz"),
    ]
    for kind, is_wrong, detail in checks:
        yield from _rows(kind, selections, is_wrong, detail)


def _duplicates(columns: Columns) -> Iterator[Fault]:
    boxes = pd.DataFrame(
        {name: columns[name] for name in ("file", "channel", "label", "begin_s", "end_s", "low_hz", "high_hz")}
    )
    boxes = boxes.round({"begin_s": 3, "end_s": 3, "low_hz": 0, "high_hz": 0})
    same = boxes.groupby(list(boxes.columns), dropna=False, sort=False).ngroup().to_numpy()
    firsts = np.unique(same, return_index=True)[1][same]
    for row in np.flatnonzero(firsts != np.arange(len(same))):
        first = firsts[row]
        detail = f"repeats line {columns['line'][first]} of {Path(columns['table'][first]).name}"
        yield Fault("Duplicate selection", columns["table"][row], int(columns["line"][row]), detail)


def _copies(recordings: Sequence[PreparedRecording]) -> Iterator[Fault]:
    originals: dict[str, str] = {}
    for one in recordings:
        if (original := originals.setdefault(one.fingerprint, one.name)) != one.name:
            yield Fault("Same audio twice", one.name, None, f"holds the same samples as {original}")


def _lone_recordings(recordings: Sequence[PreparedRecording]) -> Iterator[Fault]:
    heard_in: dict[str, dict[str, str]] = defaultdict(dict)
    for one in recordings:
        for name in set(one.calls["label"]):
            heard_in[name].setdefault(one.fingerprint, one.name)
    for name, files in sorted(heard_in.items()):
        if len(files) == 1:
            detail = f'the only recording of "{name}", so the network may learn the recording instead of the call'
            yield Fault("Class from one recording", min(files.values()), None, detail)


def _spellings(found: Survey) -> Iterator[Fault]:
    selections = found.selections
    rows_of = rows_by_value(selections["label"])
    folders = {name: str(one.path.parent) for one in found.recordings for name in one.folder_classes}
    for pair in similar_names(found.class_names):
        rare, common = sorted(pair, key=lambda name: len(rows_of.get(name, ())))
        detail = f'"{rare}" is a class apart from "{common}". If they are one, join them with classes.rename'
        if rare in rows_of:
            row = rows_of[rare][0]
            yield Fault("Similar spellings", selections["table"][row], int(selections["line"][row]), detail)
        else:
            yield Fault("Similar spellings", folders[rare], None, detail)
