"""From scores to detections. `detect`, `evaluate` and `calibrate` all come through `Timeline.detections`."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, complete, concatenate, take
from raven_katydid.audio.recording import Recording
from raven_katydid.audio.tracks import Track
from raven_katydid.cores import usable_cores
from raven_katydid.detection.boxing import calls_in
from raven_katydid.detection.grouping import GROUPINGS, Grid, find_calls
from raven_katydid.detection.measurements import measured
from raven_katydid.detection.scores import Scores
from raven_katydid.detection.traces import LEAST_SCORE
from raven_katydid.errors import UsageError, require_choice
from raven_katydid.model.card import ModelCard, ModelClass
from raven_katydid.spans import Spans
from raven_katydid.wording import did_you_mean

NOT_ANALYSED = -1
"""In place of a score. It passes no threshold."""

_BOX = ("begin_s", "end_s", "low_hz", "high_hz", "score")
_MEASURING = threading.Semaphore(max(1, usable_cores() // 2))
"""It takes many small steps, so workers that all did it at once would spend their time passing the GIL."""


@dataclass(frozen=True)
class Readout:
    """All that decides detections, once there are scores."""

    classes: tuple[ModelClass, ...]
    """One for each column of the scores."""
    advance_s: float
    grouping: str
    card: ModelCard | None = None
    """Without one, nothing is known of the calls, and they cannot be boxed."""
    _unheard: dict[int, tuple[str, ...]] = field(default_factory=dict, compare=False)

    @classmethod
    def of(
        cls, card: ModelCard, *, grouping: str | None = None, threshold: float | None = None, only: Sequence[str] = ()
    ) -> "Readout":
        if threshold is not None and not 0 <= threshold <= 1:
            raise UsageError(f"The threshold must be between 0 and 1, not {threshold}.")
        if unknown := [name for name in only if name not in card.class_names]:
            raise UsageError(f'The model has no class "{unknown[0]}". {did_you_mean(unknown[0], card.class_names)}')
        changes = {} if threshold is None else {"threshold": float(threshold)}
        classes = tuple(
            one.model_copy(update=changes | ({"suppress": one.name not in only} if only else {}))
            for one in card.classes
        )
        grouping = require_choice(grouping or card.grouping, GROUPINGS, "grouping")
        return cls(classes, card.front_end.scored.advance_s, grouping, card.model_copy(update={"provenance": {}}))

    @property
    def reported(self) -> list[ModelClass]:
        return [one for one in self.classes if not one.suppress]

    def not_analysed(self, sample_rate: int) -> tuple[str, ...]:
        """The reported classes whose scores mean nothing in audio at a sample rate."""
        if self.card and sample_rate not in self._unheard:
            unheard = (one.name for one in self.reported if not self.card.can_analyse(one, sample_rate))
            self._unheard[sample_rate] = tuple(unheard)
        return self._unheard.get(sample_rate, ())

    def tracks(self, recording: Recording, scores: Scores) -> dict[int, Track]:
        is_mono = self.card and self.card.front_end.mono
        return {
            channel: Track(recording, None if is_mono else channel, scores.info.frames) for channel in scores.channels
        }

    def calls(self, scores: Scores, tracks: Mapping[int, Track], least: float | None = None) -> dict[int, Columns]:
        """By channel: those that reach `least`, or else their class's threshold. Empty if calls are not boxed."""
        if not self.card or self.grouping == "paper":
            return {}
        is_heard = np.array([self.card.can_analyse(one, scores.info.sample_rate) for one in self.classes])
        is_wanted = is_heard & [not one.suppress for one in self.classes]
        thresholds = [one.threshold for one in self.classes] if least is None else least
        lowest = np.where(is_wanted, np.maximum(LEAST_SCORE, thresholds), np.inf)
        return {
            channel: calls_in(scores, at, tracks[channel], self.classes, lowest, is_heard)
            for at, channel in enumerate(scores.channels)
        }


@dataclass(frozen=True)
class Timeline:
    """The scores of one or more channels of audio, on one clock."""

    classes: Sequence[ModelClass]
    """Those that are reported."""
    grid: Grid
    values: NDArray[np.float32]
    """[classes, segments]"""
    grouping: str
    calls: Columns | None
    """With the `number` of each one's class among those reported."""

    @classmethod
    def of(cls, readout: Readout, tracks: Sequence[tuple[Scores, int, float, Columns | None]]) -> "Timeline":
        """Each track is a recording's scores, a channel, where it begins on the clock, and its `Readout.calls`."""
        classes, is_reported = readout.reported, [not one.suppress for one in readout.classes]
        begins, ends, values, calls = [], [], [], []
        for scores, channel, start_s, own in tracks:
            begins.append(start_s + scores.first / scores.sample_rate)
            ends.append(np.full(len(scores.first), start_s + scores.info.duration_s))
            rows = scores.values[scores.channels.index(channel)].T[is_reported]
            if unheard := readout.not_analysed(scores.info.sample_rate):
                rows[[one.name in unheard for one in classes]] = NOT_ANALYSED
            values.append(rows)
            if own is not None:
                times = {edge: start_s + own[edge] for edge in ("begin_s", "end_s")}
                calls.append(own | times | {"number": np.cumsum(is_reported)[own["number"]] - 1})
        begin_s, opens = np.concatenate(begins), np.concatenate([np.arange(len(track)) == 0 for track in begins])
        segments = Spans(begin_s, begin_s + scores.segment / scores.sample_rate)
        grid = Grid(segments, readout.advance_s, opens, np.concatenate(ends))
        joined = concatenate(calls) if calls else None
        in_order = joined and take(joined, np.lexsort([joined["begin_s"], joined["number"]]))
        return cls(classes, grid, np.hstack(values) if len(values) > 1 else values[0], readout.grouping, in_order)

    def is_boxed(self, threshold: float) -> bool:
        """Below the least score nearly every segment passes, and there is no call to box."""
        return self.calls is not None and threshold >= LEAST_SCORE

    def detections(self, number: int, threshold: float) -> Columns:
        """Of one class, in true seconds and hertz."""
        if self.calls and self.is_boxed(threshold):
            rows = np.arange(*self.calls["number"].searchsorted([number, number + 1]))
            rows = rows[self.calls["score"][rows] >= threshold]
            return {name: self.calls[name][rows] for name in _BOX}
        one = self.classes[number]
        calls, best = find_calls(
            self.values[number], self.grid, threshold=threshold, typical_s=one.duration_s, grouping=self.grouping
        )
        band = {"low_hz": np.full(len(best), one.low_hz), "high_hz": np.full(len(best), one.high_hz)}
        return {"begin_s": calls.begin_s, "end_s": calls.end_s, **band, "score": best.astype(float).round(4)}

    def may_detect(self) -> list[int]:
        """The numbers of the classes that could have detections at their own thresholds."""
        boxed, best = set(self.calls["number"].tolist() if self.calls else ()), self.values.max(axis=1).tolist()
        return [
            number
            for number, one in enumerate(self.classes)
            if (number in boxed if self.is_boxed(one.threshold) else best[number] >= np.float32(one.threshold))
        ]


def reopened(scores: Scores) -> Recording:
    return Recording(scores.path, time_expansion=scores.info.time_expansion)


def detections_in(scores: Scores, readout: Readout) -> Columns:
    """Those of every channel and class of a recording, at the classes' own thresholds and in order of time.

    Each is measured, so this reads the audio again where they are.
    """
    with reopened(scores) as recording:
        tracks = readout.tracks(recording, scores)
        calls, parts = readout.calls(scores, tracks), []
        for channel in tracks:
            timeline = Timeline.of(readout, [(scores, channel, 0.0, calls.get(channel))])
            for number in timeline.may_detect():
                one = timeline.classes[number]
                boxes = timeline.detections(number, one.threshold)
                parts.append(complete({**boxes, "channel": channel, "label": one.name}))
        return as_detections(concatenate(parts), scores, tracks)


def as_detections(boxes: Columns, scores: Scores, tracks: Mapping[int, Track]) -> Columns:
    """From boxes in the file's time: measured, in true time, and in its order."""
    high_hz, paused, parts = np.minimum(boxes["high_hz"], scores.info.sample_rate / 2), scores.playback, []
    boxes = boxes | {"low_hz": np.minimum(boxes["low_hz"], high_hz), "high_hz": high_hz}
    for channel, track in tracks.items():
        found = paused.cut_at_pauses(take(boxes, boxes["channel"] == channel))
        found = take(found, np.argsort(found["begin_s"], kind="stable"))
        with _MEASURING:
            parts.append(found | measured(track, found))
    found = paused.to_true(concatenate(parts))
    return take(found, np.argsort(found["begin_s"], kind="stable"))
