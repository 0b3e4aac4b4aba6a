"""Annotated audio to test against, with every channel of every recording laid on one clock.

One clock lets a threshold be tried on a whole test set in a few array operations.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, complete, concatenate, rows_by_value, take
from raven_katydid.audio.recording import AudioInfo
from raven_katydid.dataset.sources import IGNORED, LabelledRecording
from raven_katydid.evaluation.matching import Resolution
from raven_katydid.project.settings import BACKGROUND
from raven_katydid.spans import Spans


@dataclass(frozen=True)
class Reference:
    recordings: Sequence[LabelledRecording]
    infos: Sequence[AudioInfo]
    resolution: Resolution
    tracks: list[tuple[int, int]]
    """The number of the recording, and the channel."""
    extents: Spans
    """Of each track."""
    selections: Columns
    """On the clock. A folder's class is one selection that spans its recording."""
    ignored: Spans
    not_analysed: Sequence[Collection[str]]
    """For each recording, the classes that the detector cannot speak of. Their calls there are left out."""

    @classmethod
    def of(
        cls,
        recordings: Sequence[LabelledRecording],
        infos: Mapping[Path, AudioInfo],
        resolution: Resolution,
        not_analysed: Mapping[Path, Collection[str]],
    ) -> "Reference":
        """Only channels that some table has marked are tested: nobody is likely to have checked the others."""
        recordings = [recording for recording in recordings if recording.path in infos]
        marked = {int(channel) for recording in recordings for channel in set(recording.selections["channel"])} or {1}
        tracks, extents, parts, unknown = [], [], [], [np.empty((0, 2))]
        clock_s = 0.0
        for number, recording in enumerate(recordings):
            info = infos[recording.path]
            for channel in sorted(channel for channel in marked if channel <= info.channels) or [1]:
                rows = _on_channel(recording, channel, info.duration_s)
                heard = take(rows, ~np.isin(rows["label"], list(not_analysed.get(recording.path, ()))))
                parts.append(heard | {edge: heard[edge] + clock_s for edge in ("begin_s", "end_s")})
                if not (recording.fully_annotated or recording.folder_class):
                    known = resolution.reach(Spans.of_rows(rows)).merged()
                    edges = np.r_[0, np.column_stack([known.begin_s, known.end_s]).ravel(), info.duration_s]
                    unknown.append(edges.clip(0, info.duration_s).reshape(-1, 2) + clock_s)
                tracks.append((number, channel))
                extents.append((clock_s, clock_s + info.duration_s))
                # A whole number of seconds keeps rounding small, and the gap keeps tracks out of each other's reach.
                clock_s = float(np.ceil(clock_s + info.duration_s + 3 * resolution.segment_s + 1))
        selections = concatenate(parts)
        unsure = resolution.reach(Spans.of_rows(selections)[selections["label"] == IGNORED])
        ignored = Spans.of(np.concatenate([*unknown, np.column_stack([unsure.begin_s, unsure.end_s])]))
        calls = take(selections, (selections["label"] != IGNORED) & (selections["label"] != BACKGROUND))
        all_infos = [infos[recording.path] for recording in recordings]
        unheard = [not_analysed.get(recording.path, ()) for recording in recordings]
        return cls(recordings, all_infos, resolution, tracks, Spans.of(extents), calls, ignored.merged(), unheard)

    def is_analysed(self, name: str) -> NDArray[np.bool_]:
        """For each recording."""
        return np.array([name not in names for names in self.not_analysed], bool)

    @cached_property
    def rows_of(self) -> dict[str, NDArray[np.intp]]:
        return rows_by_value(self.selections["label"])

    def calls(self, name: str) -> Spans:
        return Spans.of_rows(self.selections)[self.rows_of.get(name, slice(0))]

    def track_at(self, spans: Spans) -> NDArray[np.intp]:
        return np.searchsorted(self.extents.begin_s, spans.begin_s + 1e-6, side="right") - 1

    def recording_at(self, spans: Spans) -> NDArray[np.intp]:
        return self._recording_of_track[self.track_at(spans)]

    @cached_property
    def _recording_of_track(self) -> NDArray[np.intp]:
        return np.array([number for number, _ in self.tracks], np.intp)

    @cached_property
    def is_folder_labelled(self) -> NDArray[np.bool_]:
        """For each recording."""
        return np.array([recording.folder_class is not None for recording in self.recordings], bool)

    def resampled(self, draws: int, seed: int = 0) -> NDArray[np.int64]:
        """How often each recording counts: once in the first row, and then in each draw, if there can be any.

        Clips that were cut from one recording are drawn together.
        """
        names, group = np.unique([recording.group for recording in self.recordings], return_inverse=True)
        odds = np.full(len(names), 1 / len(names))
        repeats = np.random.default_rng(seed).multinomial(len(names), odds, draws if len(names) > 1 else 0)
        return np.vstack([np.ones(len(names), np.int64), repeats])[:, group]

    def on_clock(self, selections: Columns) -> Columns:
        """Those of the selections that lie on a track, in its time. `file` holds their recordings' paths."""
        start_of = {
            (str(self.recordings[number].path), channel): start_s
            for (number, channel), start_s in zip(self.tracks, self.extents.begin_s, strict=True)
        }
        starts_s = np.array(
            [start_of.get(key, np.nan) for key in zip(selections["file"], selections["channel"], strict=True)]
        )
        moved = selections | {edge: selections[edge] + starts_s for edge in ("begin_s", "end_s")}
        return take(moved, ~np.isnan(starts_s))


def _on_channel(recording: LabelledRecording, channel: int, duration_s: float) -> Columns:
    if recording.folder_class:
        return complete({"begin_s": [0], "end_s": [duration_s], "label": recording.folder_class})
    marked = recording.selections
    rows = take(marked, (marked["channel"] == channel) & (marked["begin_s"] < duration_s))
    return rows | {"end_s": np.minimum(rows["end_s"], duration_s)}
