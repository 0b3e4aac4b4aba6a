"""`audit`: a project's tables, checked against its audio."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from raven_katydid.annotations.frame import Columns, box_of, complete, concatenate, rows_by_value
from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.dataset.building import front_end_for, prepare_audio, summarise
from raven_katydid.dataset.faults import FAILED_INPUT, Fault, find_faults
from raven_katydid.dataset.preparation import PreparedRecording
from raven_katydid.dataset.sources import audio_infos, expansion_notice, survey
from raven_katydid.files import StrPath
from raven_katydid.project.folder import load_project, with_time_expansion
from raven_katydid.reports.pages import write_page
from raven_katydid.reports.pictures import Excerpt, excerpt, window_around

log = logging.getLogger(__name__)

REPORT_FILE = "audit.html"
_EXAMPLES_PER_CLASS = 4
_COLUMNS = ["class", "source", "recordings", "calls", "shortest_s", "median_s", "longest_s", "low_hz", "high_hz"]


@dataclass(frozen=True)
class Audited:
    classes: pd.DataFrame
    """A row for each class in each kind of source."""
    faults: dict[str, list[Fault]]
    """By kind."""
    report: Path
    failures: list[str]
    """The faults that kept a table or a recording from being read whole."""


def audit(folder: StrPath, *, time_expansion: int | None = None) -> Audited:
    """Check the project's tables against its audio, and write `folder`/audit.html."""
    project = with_time_expansion(load_project(folder), time_expansion)
    front_end = front_end_for(project.settings)
    found = survey(project.settings.source, project.settings.classes)
    recordings, unreadable = prepare_audio(found.recordings, front_end, project)
    infos, _ = audio_infos(found.recordings)
    expansions = {str(path): info.time_expansion for path, info in infos.items()}
    if notice := expansion_notice(infos):
        log.info(notice)

    faults: dict[str, list[Fault]] = defaultdict(list)
    for fault in find_faults(found, recordings, unreadable, front_end, expansions):
        faults[fault.kind].append(fault)
    rows = [
        (
            one.name,
            kind,
            one.recordings,
            one.calls,
            one.shortest_s,
            one.duration_s,
            one.longest_s,
            one.low_hz,
            one.high_hz,
        )
        for kind in {recording.kind for recording in recordings}
        for one in summarise([recording for recording in recordings if recording.kind == kind])
    ]
    classes = pd.DataFrame(sorted(rows), columns=_COLUMNS)

    report = project.folder / REPORT_FILE
    examples = _examples(recordings, front_end, expansions)
    write_page(
        REPORT_FILE,
        report,
        name=project.folder.name,
        notice=notice,
        faults=faults,
        classes=classes.to_dict("records"),
        examples=examples,
    )
    failures = [str(fault) for kind in FAILED_INPUT for fault in faults.get(kind, [])]
    return Audited(classes, dict(faults), report, failures)


def _examples(
    recordings: Sequence[PreparedRecording], front_end: FrontEnd, expansions: Mapping[str, int]
) -> dict[str, list[Excerpt]]:
    """Calls spread evenly through each class, and so over its sources and recordings."""
    by_name = {recording.name: recording for recording in recordings}
    calls = concatenate([complete({**recording.calls, "file": recording.name}) for recording in recordings])
    examples = {}
    for name, rows in sorted(rows_by_value(calls["label"]).items()):
        chosen = rows[np.unique(np.linspace(0, len(rows) - 1, _EXAMPLES_PER_CLASS).round().astype(int))]
        examples[name] = [_example(by_name[calls["file"][row]], calls, row, front_end, expansions) for row in chosen]
    return examples


def _example(
    recording: PreparedRecording, calls: Columns, row: int, front_end: FrontEnd, expansions: Mapping[str, int]
) -> Excerpt:
    begin_s, end_s, *_ = box = box_of(calls, row)
    first, stop = (round(time_s * front_end.sample_rate) for time_s in window_around(begin_s, end_s))
    samples = recording.audio.read(calls["channel"][row] - 1, first, min(stop, recording.audio.length) - first)
    slower = expansions[recording.name]
    caption = f"{Path(recording.name).name} ({recording.kind}) at {begin_s * slower:.2f} s"
    return excerpt(samples, first / front_end.sample_rate, box, front_end, caption, slower)
