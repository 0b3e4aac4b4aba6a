"""The JSON of whombat and soundevent (AOEF). Its times and frequencies are the true ones."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from raven_katydid.annotations.formats.json_files import TimeExpansion, is_json_with, parse_json, shaped
from raven_katydid.annotations.formats.rows import Row, as_played, check_times, table_of, whole_factor
from raven_katydid.annotations.frame import Coverage, Table
from raven_katydid.annotations.label_column import asked_column, choose_label_column
from raven_katydid.errors import TableError
from raven_katydid.spans import Spans

_SLACK_S = 0.002

_Tags = list[int | tuple[int, float]] | None
"""Numbers of tags, each with a score if it is predicted."""


class _Tag(Struct):
    id: int
    key: str
    value: str


class _Recording(Struct):
    uuid: str
    path: str
    duration: float
    time_expansion: TimeExpansion | None = None


class _Clip(Struct):
    uuid: str
    recording: str
    start_time: float
    end_time: float


class _Geometry(Struct):
    type: str
    coordinates: Any


class _Event(Struct):
    uuid: str
    geometry: _Geometry | None = None


class _Sequence(Struct):
    uuid: str
    sound_events: list[str] | None = None


class _Said(Struct):
    """An annotation or a prediction, of one event or of a sequence of them."""

    uuid: str
    sound_event: str = ""
    sequence: str = ""
    tags: _Tags = None
    score: float = math.nan


class _SaidOfClip(Struct):
    clip: str
    tags: _Tags = None
    sound_events: list[str] | None = None
    sequences: list[str] | None = None


class _Badge(Struct):
    state: str


class _Task(Struct):
    clip: str
    status_badges: list[_Badge] | None = None


class _Collection(Struct):
    tags: list[_Tag] | None = None
    recordings: list[_Recording] | None = None
    clips: list[_Clip] | None = None
    sound_events: list[_Event] | None = None
    sequences: list[_Sequence] | None = None
    sound_event_annotations: list[_Said] | None = None
    sequence_annotations: list[_Said] | None = None
    clip_annotations: list[_SaidOfClip] | None = None
    sound_event_predictions: list[_Said] | None = None
    sequence_predictions: list[_Said] | None = None
    clip_predictions: list[_SaidOfClip] | None = None
    tasks: list[_Task] | None = None


class _File(Struct):
    data: _Collection


@dataclass(frozen=True)
class _Mark:
    clip: _Clip
    geometry: _Geometry | None
    """None for the whole clip."""
    tags: dict[str, dict[str, float]]
    """By key, each value and its score."""
    is_event: bool = True


def is_aoef(text: str) -> bool:
    return is_json_with(text, r'"collection_type"\s*:\s*"(?!dataset"|recording_set")')


def read_aoef(path: Path, text: str, label_columns: Sequence[str]) -> Table:
    """The keys of its tags take the place of label columns. Predictions are read only if it has no annotations."""
    collection = shaped(parse_json(path, text), _File, path).data
    try:
        return _table(path, collection, label_columns)
    except KeyError as error:
        raise TableError(f"{path}: refers to {error}, which it does not hold.") from error


def _table(path: Path, collection: _Collection, label_columns: Sequence[str]) -> Table:
    recordings = {one.uuid: one for one in collection.recordings or ()}
    program = "soundevent" if collection.clip_predictions and not collection.clip_annotations else ""
    marks = list(_marks(collection))
    key = _label_key(path, marks, label_columns)
    rows: list[Row] = []
    labels_in: dict[str, set[str]] = defaultdict(set)
    for mark in marks:
        scores = mark.tags.get(key or "", {})
        if not mark.is_event:  # a clip's tag adds nothing where its calls are marked
            scores = {label: score for label, score in scores.items() if label not in labels_in[mark.clip.uuid]}
        elif program and scores:
            scores = dict([max(scores.items(), key=lambda pair: pair[1])])
        others = {name: "; ".join(values) for name, values in mark.tags.items() if name != key}
        recording = recordings[mark.clip.recording]
        for label, score in (scores or ({"": math.nan} if mark.is_event else {})).items():
            labels_in[mark.clip.uuid].add(label)
            begin_s, end_s, *band = _bounds(mark, f"{path}, sound event {len(rows) + 1}")
            row = Row(len(rows) + 1, begin_s, end_s, label, band[0], band[1], score, recording.path, program, others)
            rows.append(as_played(row, recording.time_expansion or 1))
    checked = _checked_clips(collection, set(labels_in))
    return table_of(path, rows, key, {one.path: _coverage(one, checked[uuid]) for uuid, one in recordings.items()})


def _marks(collection: _Collection) -> Iterator[_Mark]:
    """Each clip's events, which have their sequences' tags too, and then the clip itself."""
    tags = {one.id: one for one in collection.tags or ()}
    clips = {one.uuid: one for one in collection.clips or ()}
    geometries = {one.uuid: one.geometry for one in collection.sound_events or ()}
    members = {one.uuid: one.sound_events or [] for one in collection.sequences or ()}
    lists = [collection.sound_event_annotations, collection.sequence_annotations]
    lists += [collection.sound_event_predictions, collection.sequence_predictions]
    said = {one.uuid: one for several in lists for one in several or ()}

    def by_key(numbers: _Tags, score: float = math.nan) -> dict[str, dict[str, float]]:
        found: dict[str, dict[str, float]] = {}
        for number, own in ((one, score) if isinstance(one, int) else one for one in numbers or ()):
            found.setdefault(tags[number].key, {})[tags[number].value.strip()] = own
        return found

    for of_clip in collection.clip_annotations or collection.clip_predictions or ():
        clip = clips[of_clip.clip]
        own = [said[uuid] for uuid in of_clip.sound_events or ()]
        inherited: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
        for sequence in (said[uuid] for uuid in of_clip.sequences or ()):
            for event in members[sequence.sequence]:
                inherited[event] |= by_key(sequence.tags, sequence.score)
        for one in own:
            yield _Mark(clip, geometries[one.sound_event], inherited[one.sound_event] | by_key(one.tags, one.score))
        described = {one.sound_event for one in own}
        yield from (_Mark(clip, geometries[event], inherited[event]) for event in inherited if event not in described)
        yield _Mark(clip, None, by_key(of_clip.tags), is_event=False)


def _label_key(path: Path, marks: list[_Mark], asked: Sequence[str]) -> str | None:
    """A clip's tags are often about the weather, so those of events come first."""
    if not asked and any(mark.is_event and mark.tags for mark in marks):
        marks = [mark for mark in marks if mark.is_event]
    if asked_column(["species"], asked):  # soundevent saves that key under its Darwin Core name
        asked = [*asked, "dwc:scientificName"]
    keys = dict.fromkeys(key for mark in marks for key in mark.tags)
    columns = {key: np.array(["; ".join(mark.tags.get(key, ())) for mark in marks], object) for key in keys}
    return choose_label_column(path, columns, asked) if columns else None


def _bounds(mark: _Mark, place: str) -> tuple[float, float, float, float]:
    """Begin, end, low and high of the box around any geometry."""
    if mark.geometry is None:
        numbers = np.array([mark.clip.start_time, mark.clip.end_time])
    else:
        numbers = np.array(shaped(list(_flattened(mark.geometry.coordinates)), list[float], place))
    has_band = mark.geometry is not None and mark.geometry.type not in ("TimeStamp", "TimeInterval")
    if not len(numbers) or (has_band and len(numbers) % 2):
        raise TableError(f"{place}: its geometry lacks a coordinate.")
    times_s, band_hz = (numbers[::2], numbers[1::2]) if has_band else (numbers, np.array([math.nan]))
    check_times(times_s.min(), times_s.max(), place)
    return times_s.min(), times_s.max(), band_hz.min(), band_hz.max()


def _flattened(coordinates: Any) -> Iterator[Any]:
    if isinstance(coordinates, list):
        yield from (number for part in coordinates for number in _flattened(part))
    else:
        yield coordinates


def _checked_clips(collection: _Collection, marked: set[str]) -> dict[str, list[_Clip]]:
    """By recording. A project holds an empty annotation for each clip that is still to do, so its tasks decide."""
    states = {task.clip: {badge.state for badge in task.status_badges or ()} for task in collection.tasks or ()}
    annotated = {one.clip for one in collection.clip_annotations or ()}
    checked = defaultdict(list)
    for clip in collection.clips or ():
        if badges := states.get(clip.uuid):
            is_checked = "verified" in badges or ("completed" in badges and "rejected" not in badges)
        else:
            is_checked = clip.uuid in annotated and (not states or clip.uuid in marked)
        if is_checked:
            checked[clip.recording].append(clip)
    return checked


def _coverage(recording: _Recording, clips: list[_Clip]) -> Coverage:
    spans, factor = Spans.of([(clip.start_time, clip.end_time) for clip in clips]), recording.time_expansion or 1
    is_whole = len(spans) and spans.merged(_SLACK_S).duration_s.sum() >= recording.duration - _SLACK_S
    return Coverage(None if is_whole else Spans(spans.begin_s * factor, spans.end_s * factor), whole_factor(factor))
