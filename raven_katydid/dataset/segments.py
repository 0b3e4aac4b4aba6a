"""Cutting prepared recordings into labelled segments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, is_filled, rows_by_value, take
from raven_katydid.annotations.verdicts import DENIED
from raven_katydid.audio.front_end import Framing
from raven_katydid.audio.recording import Samples
from raven_katydid.dataset.labelled import IGNORED, REVIEWED
from raven_katydid.dataset.labels import UNKNOWN, soft_labels, with_duration
from raven_katydid.dataset.preparation import PreparedRecording
from raven_katydid.project.settings import BACKGROUND, SegmentSettings
from raven_katydid.spans import Spans, covered_s, expand_ranges

Starts = NDArray[np.int64]


@dataclass(frozen=True)
class Segments:
    """An index into prepared audio. `segments[n]` reads the samples of one."""

    recordings: Sequence[PreparedRecording]
    length: int
    recording: NDArray[np.int64]
    channel: NDArray[np.int64]
    """Counted from 0."""
    first: NDArray[np.int64]
    labels: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, number: int) -> Samples:
        audio = self.recordings[self.recording[number]].audio
        return audio.read(self.channel[number], self.first[number], self.length)

    def place(self, number: int) -> tuple[int, int, int]:
        return int(self.recording[number]), int(self.channel[number]), int(self.first[number])

    def subset(self, rows: Any) -> "Segments":
        columns = {name: getattr(self, name)[rows] for name in ("recording", "channel", "first", "labels")}
        return replace(self, **columns)

    @cached_property
    def kinds(self) -> NDArray[np.str_]:
        return np.array([recording.kind or "generated" for recording in self.recordings])[self.recording]

    @property
    def is_background(self) -> NDArray[np.bool_]:
        return np.asarray(~self.labels.any(axis=1))

    @property
    def has_calls(self) -> NDArray[np.bool_]:
        """A segment that only denies some classes has none, and yet is not background."""
        return np.asarray((self.labels > 0).any(axis=1))

    @property
    def per_class(self) -> NDArray[np.int64]:
        return np.count_nonzero(self.labels > 0, axis=0)


@dataclass(frozen=True)
class Cutter:
    framing: Framing
    class_names: Sequence[str]
    settings: SegmentSettings
    advance_by_class: Mapping[str, float]
    """Classes that are not here are cut at the usual advance."""
    centralized: frozenset[str]

    def cut(self, recordings: Sequence[PreparedRecording], *, background_advance_s: float) -> Segments:
        none = np.empty(0, np.int64)
        parts = [(none, none, none, np.empty((0, len(self.class_names)), np.float32))]
        for number, recording in enumerate(recordings):
            for channel in range(recording.audio.channels):
                first, labels = self._cut_channel(recording, channel + 1, background_advance_s)
                parts.append((np.full(len(first), number), np.full(len(first), channel), first, labels))
        return Segments(recordings, self.framing.segment, *map(np.concatenate, zip(*parts, strict=True)))

    def _cut_channel(
        self, recording: PreparedRecording, channel: int, background_advance_s: float
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        calls = take(recording.calls, recording.calls["channel"] == channel)
        marked = take(recording.selections, recording.selections["channel"] == channel)
        advances = self.advance_by_class if recording.kind in self.settings.balanced_sources else {}
        starts = [
            self._starts(recording, Spans.of_rows(calls)[rows], advances.get(name, self.framing.advance_s))
            for name, rows in rows_by_value(calls["label"]).items()
        ]
        quiet, in_denials = self._quiet_starts(recording, marked, background_advance_s)
        first = np.unique(np.concatenate([*starts, quiet, in_denials]))
        first = first[
            ~self._touches(first, Spans.of_rows(recording.selections)[recording.selections["label"] == IGNORED])
        ]
        is_centralized = recording.kind in self.settings.centralized_sources
        centralize = np.array([is_centralized and name in self.centralized for name in calls["label"]], bool)
        labels = self._labels(first, calls, "label", centralize)
        if not recording.fully_annotated and is_filled(marked, REVIEWED).any() | is_filled(marked, DENIED).any():
            # A verdict speaks of one class. An annotation, or background, is taken to speak of all.
            is_whole = np.isin(first, quiet) | self._touches(first, Spans.of_rows(calls)[~is_filled(calls, REVIEWED)])
            is_known = is_whole[:, np.newaxis] | (labels > 0) | self._is_denied(first, marked)
            labels[~is_known] = UNKNOWN
            first, labels = first[is_known.any(axis=1)], labels[is_known.any(axis=1)]
        return first, labels

    def _quiet_starts(self, recording: PreparedRecording, marked: Columns, advance_s: float) -> tuple[Starts, Starts]:
        """Of the segments that hold no class, and of those in which some class is denied."""
        spans, is_denial = Spans.of_rows(marked), is_filled(marked, DENIED)
        is_background = marked["label"] == BACKGROUND
        whole = Spans.of([(0, recording.audio.length / self.framing.sample_rate)])
        quiet = whole if recording.fully_annotated else spans[is_background & ~is_denial]
        # Background with a score is a false detection from a review. Cut finely, it is drawn more often.
        fine = self._starts(recording, spans[is_background & ~np.isnan(marked["score"])], min(self.settings.advances_s))
        candidates = np.union1d(self._starts(recording, quiet, advance_s), fine)
        is_inside = soft_labels(self._spans(candidates), quiet, np.zeros(len(quiet)), 1)[:, 0] > 0.999
        # A call that was marked on one channel is likely to be audible on the others.
        is_quiet = is_inside & ~self._touches(candidates, Spans.of_rows(recording.calls))
        return candidates[is_quiet], np.union1d(self._starts(recording, spans[is_denial], advance_s), fine)

    def _is_denied(self, first: Starts, marked: Columns) -> NDArray[np.bool_]:
        """As [segments, classes]: whether it holds the better part of a sound that is not of that class."""
        denied = marked.get(DENIED, np.full(len(marked["label"]), "", object))
        is_trained = np.array([name in self._class_numbers for name in denied], bool)
        return self._labels(first, take(marked | {DENIED: denied}, is_trained), DENIED) > 0.5

    def _labels(self, first: Starts, rows: Columns, column: str, centralize: Any = False) -> NDArray[np.float32]:
        classes = [self._class_numbers[name] for name in rows[column]]
        return soft_labels(
            self._spans(first), Spans.of_rows(rows), classes, len(self.class_names), centralize=centralize
        )

    @cached_property
    def _class_numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.class_names)}

    def _starts(self, recording: PreparedRecording, spans: Spans, advance_s: float) -> NDArray[np.int64]:
        """First samples of the segments on a grid that touch any of the spans. The last ends with the audio."""
        rate, advance = self.framing.sample_rate, round(advance_s * self.framing.sample_rate)
        spans = with_duration(spans).merged()
        first = np.floor((np.round(spans.begin_s * rate) - self.framing.segment) / advance).clip(-1) + 1
        steps, _ = expand_ranges(first, np.ceil(np.round(spans.end_s * rate) / advance))
        return np.unique(np.minimum(steps * advance, max(0, recording.audio.length - self.framing.segment)))

    def _spans(self, first: NDArray[np.int64]) -> Spans:
        return Spans(first / self.framing.sample_rate, (first + self.framing.segment) / self.framing.sample_rate)

    def _touches(self, first: NDArray[np.int64], spans: Spans) -> NDArray[np.bool_]:
        return covered_s(self._spans(first), with_duration(spans)) > 1e-7


def even_advances(
    recordings: Sequence[PreparedRecording], framing: Framing, settings: SegmentSettings
) -> dict[str, float]:
    """For each class, the advance that brings its count of segments nearest to that of the median class."""
    choices = np.array(sorted(settings.advances_s))
    counts: dict[str, NDArray[np.float64]] = {}
    for recording in recordings:
        calls = recording.calls
        advances = choices if recording.kind in settings.balanced_sources else framing.advance_s
        for name, rows in rows_by_value(calls["label"]).items():
            reach_s = Spans.of_rows(calls)[rows].widened(framing.segment_s / 2).merged().duration_s.sum()
            counts[name] = counts.get(name, np.zeros(len(choices))) + reach_s / advances
    target = np.median([count[(len(choices) - 1) // 2] for count in counts.values()])
    chosen = {name: float(choices[np.abs(np.log(count / target)).argmin()]) for name, count in counts.items()}
    return chosen | settings.advance_by_class
