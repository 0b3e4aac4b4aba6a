"""What a training segment teaches of where its calls are."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import is_filled, rows_by_value
from raven_katydid.audio.front_end import FRAMES_PER_CELL, FrontEnd
from raven_katydid.dataset.labelled import REVIEWED
from raven_katydid.dataset.labels import UNKNOWN, overlap_fraction, with_duration
from raven_katydid.dataset.preparation import PreparedRecording
from raven_katydid.spans import Spans, overlapping_pairs

HAS_BAND = "has_band"
"""A column of selections: whether somebody drew the band."""
BAND_POINTS = 8

_ABSENT_WEIGHT = 0.5
"""Of a class that is not in the segment. The scores say who calls, so this output need only lean the same way."""
_EDGE_WEIGHT, _EDGE_FRAMES = 6, 4
"""Or a click, which is all edge, would count for nothing beside a song."""

Place = tuple[int, int, int]
"""A recording's number, a channel counted from 0, and a first sample."""
Targets = tuple[NDArray[np.float32], NDArray[np.float32]]


class Call(NamedTuple):
    first: int
    stop: int
    number: int
    low: float
    high: float
    has_band: bool
    low_hz: float
    high_hz: float
    is_alone: bool
    """It is a confirmed detection, which says nothing of other calls beyond half its length."""


class BoxTargets:
    def __init__(
        self, recordings: Sequence[PreparedRecording], bands_hz: dict[str, tuple[float, float]], front_end: FrontEnd
    ) -> None:
        """`bands_hz` has the usual band of every class, in the order of the scores."""
        self.front_end = front_end
        self.shapes = (front_end.frames + 1, len(bands_hz)), (BAND_POINTS, 5)
        numbers, usual_hz = {name: n for n, name in enumerate(bands_hz)}, np.array(list(bands_hz.values()), float)
        self._calls = {}
        for number, recording in enumerate(recordings):
            calls = recording.calls
            classes = np.array([numbers[name] for name in calls["label"]], int)
            edges = np.column_stack([calls["begin_s"], calls["end_s"]]) * front_end.sample_rate
            hertz = np.column_stack([calls["low_hz"], calls["high_hz"]])
            hertz = _with_overtones(
                with_duration(Spans.of_rows(calls)), hertz, classes + len(numbers) * calls["channel"]
            )
            steps = front_end.band_steps(hertz) - front_end.band_steps(usual_hz[classes])
            is_alone = is_filled(calls, REVIEWED) & (not recording.fully_annotated)
            table = np.column_stack([edges, classes, steps, is_filled(calls, HAS_BAND), hertz, is_alone])
            for channel, rows in rows_by_value(calls["channel"]).items():
                own = table[rows][np.argsort(edges[rows, 0], kind="stable")]
                self._calls[number, channel - 1] = own, own[:, 0].copy(), np.maximum.accumulate(own[:, 1])

    def __call__(self, places: Sequence[Place], labels: NDArray[np.float32], random: np.random.Generator) -> Targets:
        """For a segment that is a mixture of those places.

        The first array is [frames, classes]: a weight that is positive inside a call and negative outside. The
        second has rows of a cell, a class, the two steps from that class's usual band to the call's, and a weight.
        """
        frames = self.shapes[0][0]
        calls = [call for place in places for call in self.calls_at(place) if labels[call.number] != UNKNOWN]
        weights = np.where(labels == UNKNOWN, 0, np.float32(-_ABSENT_WEIGHT))
        for call in calls:
            weights[call.number] = 0 if call.is_alone else -1
        inside, bands = np.tile(weights, (frames, 1)), np.zeros(self.shapes[1], np.float32)
        for first, stop, number, *_ in calls:
            # Beside a confirmed call nothing else shows that it has ended. A long one may be a piece of a song.
            if stop - first < frames:
                margin = (stop - first) // 2
                inside[max(0, first - margin) : stop + margin, number] = -1
        for first, stop, number, *_ in calls:
            for edge in (first, stop):
                inside[max(0, edge - _EDGE_FRAMES) : max(0, edge + _EDGE_FRAMES), number] = -_EDGE_WEIGHT
        for first, stop, number, *_ in calls:
            own = inside[max(0, first) : stop, number]
            np.maximum(np.abs(own), 1, out=own)
        if banded := [call for call in calls if call.has_band]:
            for point, (pick, share) in enumerate(random.random((BAND_POINTS, 2)).tolist()):
                first, stop, number, low, high, *_ = banded[int(pick * len(banded))]
                frame = max(0, first) + share * (min(stop, frames) - max(0, first))
                bands[point] = frame // FRAMES_PER_CELL, number, low, high, 1
        return inside, bands

    def calls_at(self, place: Place) -> list[Call]:
        if place[:2] not in self._calls:
            return []
        (table, begins, reach), first, hop = self._calls[place[:2]], place[2], self.front_end.hop
        near = table[reach.searchsorted(first) : begins.searchsorted(first + self.front_end.segment)]
        calls = []
        for begin, end, number, *others in near.tolist():
            # A frame stands for the middle half of its window. Even a click shows in two.
            middle, half = (begin + end - 2 * first) / (2 * hop) - 0.5, max(1, (end - begin) / (2 * hop))
            frames = math.floor(middle - half + 0.5), math.floor(middle + half + 0.5)
            if frames[1] > 0 and frames[0] <= self.front_end.frames:
                calls.append(Call(*frames, int(number), *others))
        return calls


def _with_overtones(calls: Spans, bands_hz: NDArray[np.float64], groups: NDArray[np.int64]) -> NDArray[np.float64]:
    """A class gets one box at a time, so boxes of one group that are drawn above each other share one band."""
    one, other = overlapping_pairs(calls)
    one, other = np.concatenate([one, other]), np.concatenate([other, one])
    is_part = (groups[one] == groups[other]) & (overlap_fraction(calls[one], calls[other]) > 0.5)
    result = bands_hz.copy()
    np.minimum.at(result[:, 0], one[is_part], bands_hz[other[is_part], 0])
    np.maximum.at(result[:, 1], one[is_part], bands_hz[other[is_part], 1])
    return result
