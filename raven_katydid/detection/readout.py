"""From scores to detections. `detect`, `evaluate` and `calibrate` all come through `Timeline.detections`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, complete, concatenate, take
from raven_katydid.detection.grouping import GROUPINGS, Grid, find_calls
from raven_katydid.detection.scanning import Scores
from raven_katydid.errors import UsageError, require_choice
from raven_katydid.model.card import ModelCard, ModelClass
from raven_katydid.spans import Spans
from raven_katydid.wording import did_you_mean

NOT_ANALYSED = -1
"""In place of a score. It passes no threshold."""


@dataclass(frozen=True)
class Readout:
    """All that decides detections, once there are scores."""

    classes: tuple[ModelClass, ...]
    """One for each column of the scores."""
    advance_s: float
    grouping: str
    not_analysed: Callable[[int], tuple[str, ...]] = lambda sample_rate: ()
    """The reported classes whose scores mean nothing in audio at a sample rate."""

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
        return cls(
            classes,
            card.front_end.scored.advance_s,
            require_choice(grouping or card.grouping, GROUPINGS, "grouping"),
            cache(lambda rate: tuple(one.name for one in classes if not (one.suppress or card.can_analyse(one, rate)))),
        )

    @property
    def reported(self) -> list[ModelClass]:
        return [one for one in self.classes if not one.suppress]


@dataclass(frozen=True)
class Timeline:
    """The scores of one or more channels of audio, on one clock."""

    classes: Sequence[ModelClass]
    """Those that are reported."""
    grid: Grid
    values: NDArray[np.float32]
    """[classes, segments]"""
    grouping: str

    @classmethod
    def of(cls, readout: Readout, tracks: Sequence[tuple[Scores, int, float]]) -> "Timeline":
        """Each track is a recording's scores, a channel, and where it begins on the clock."""
        classes, is_reported = readout.reported, [not one.suppress for one in readout.classes]
        begins, ends, values = [], [], []
        for scores, channel, start_s in tracks:
            begins.append(start_s + scores.first / scores.sample_rate)
            ends.append(np.full(len(scores.first), start_s + scores.info.duration_s))
            rows = scores.values[scores.channels.index(channel)].T[is_reported]
            if unheard := readout.not_analysed(scores.info.sample_rate):
                rows[[one.name in unheard for one in classes]] = NOT_ANALYSED
            values.append(rows)
        begin_s, opens = np.concatenate(begins), np.concatenate([np.arange(len(track)) == 0 for track in begins])
        segments = Spans(begin_s, begin_s + scores.segment / scores.sample_rate)
        grid = Grid(segments, readout.advance_s, opens, np.concatenate(ends))
        return cls(classes, grid, np.hstack(values) if len(values) > 1 else values[0], readout.grouping)

    def detections(self, number: int, threshold: float) -> Columns:
        """Of one class, in true seconds and hertz."""
        one = self.classes[number]
        calls, best = find_calls(
            self.values[number], self.grid, threshold=threshold, typical_s=one.duration_s, grouping=self.grouping
        )
        band = {"low_hz": np.full(len(best), one.low_hz), "high_hz": np.full(len(best), one.high_hz)}
        return {"begin_s": calls.begin_s, "end_s": calls.end_s, **band, "score": best.astype(float).round(4)}


def detections_in(scores: Scores, readout: Readout) -> Columns:
    """Those of every channel and class of a recording, at the classes' own thresholds and in order of time."""
    parts = []
    for channel in scores.channels:
        timeline = Timeline.of(readout, [(scores, channel, 0.0)])
        thresholds = np.array([one.threshold for one in timeline.classes], np.float32)
        for number in np.flatnonzero(timeline.values.max(axis=1) >= thresholds).tolist():
            one = timeline.classes[number]
            parts.append(
                complete({**timeline.detections(number, one.threshold), "channel": channel, "label": one.name})
            )
    found = concatenate(parts)
    found["high_hz"] = np.minimum(found["high_hz"], scores.info.sample_rate / 2)
    return take(found, np.argsort(found["begin_s"], kind="stable"))
