"""Annotated audio to test against, with every channel of every recording laid on one clock.

One clock lets a threshold be tried on a whole test set in a few array operations.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns, complete, concatenate, is_filled, rows_by_value, take
from raven_katydid.annotations.verdicts import DENIED
from raven_katydid.audio.recording import AudioInfo
from raven_katydid.dataset.labelled import IGNORED, LabelledRecording
from raven_katydid.evaluation.boxes import Boxes
from raven_katydid.evaluation.matching import Resolution
from raven_katydid.project.settings import BACKGROUND
from raven_katydid.spans import Spans, covered_s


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
    unchecked: Spans
    """The time between selections, in recordings that are not fully annotated."""
    unsure: Spans
    """The selections with blank or ignored labels."""
    absences: Columns
    """The background selections. One with a class in `DENIED` says nothing of the other classes."""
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
        # A folder that denies a class does so on every channel, though nobody looked at them.
        drawn = (one.selections["channel"][~is_filled(one.selections, DENIED)] for one in recordings)
        marked = {int(channel) for channels in drawn for channel in set(channels)} or {1}
        tracks, extents, parts, unknown = [], [], [], [np.empty((0, 2))]
        clock_s = 0.0
        for number, recording in enumerate(recordings):
            info = infos[recording.path]
            for channel in sorted(channel for channel in marked if channel <= info.channels) or [1]:
                rows = _on_channel(recording, channel, info.duration_s)
                heard = take(rows, ~np.isin(rows["label"], list(not_analysed.get(recording.path, ()))))
                parts.append(heard | {edge: heard[edge] + clock_s for edge in ("begin_s", "end_s")})
                if not (recording.fully_annotated or recording.folder_classes):
                    known = resolution.reach(Spans.of_rows(rows)).merged()
                    edges = np.r_[0, np.column_stack([known.begin_s, known.end_s]).ravel(), info.duration_s]
                    unknown.append(edges.clip(0, info.duration_s).reshape(-1, 2) + clock_s)
                tracks.append((number, channel))
                extents.append((clock_s, clock_s + info.duration_s))
                # A whole number of seconds keeps rounding small, and the gap keeps tracks out of each other's reach.
                clock_s = float(np.ceil(clock_s + info.duration_s + 3 * resolution.segment_s + 1))
        selections = concatenate(parts)
        unchecked = Spans.of(np.concatenate(unknown))
        unsure = Spans.of_rows(selections)[selections["label"] == IGNORED]
        calls = take(selections, (selections["label"] != IGNORED) & (selections["label"] != BACKGROUND))
        absences = take(selections, selections["label"] == BACKGROUND)
        all_infos = [infos[recording.path] for recording in recordings]
        unheard = [not_analysed.get(recording.path, ()) for recording in recordings]
        return cls(
            recordings, all_infos, resolution, tracks, Spans.of(extents), calls, unchecked, unsure, absences, unheard
        )

    @cached_property
    def ignored(self) -> Spans:
        """The time that tests no class."""
        return _joined(self.unchecked, self.resolution.reach(self.unsure))

    def ignored_for(self, name: str, is_tight: bool = False) -> Spans:
        """With the time of which we know only that some other class is absent.

        A selection reaches as far as a detection of it might, which is not far if boxes are to be tight.
        """
        reach = self.resolution.tight_reach if is_tight else self.resolution.reach
        for_all = _joined(self.unchecked, reach(self.unsure)) if is_tight else self.ignored
        is_other = (self._denied != "") & (self._denied != name)
        if not is_other.any():
            return for_all
        absences = reach(Spans.of_rows(self.absences))
        parts = for_all, absences[is_other], absences[~is_other], reach(self.calls(name))
        edges_s = np.unique(np.concatenate([edge for part in parts for edge in (part.begin_s, part.end_s)]))
        pieces = Spans(edges_s[:-1], edges_s[1:])
        ignored, other, own, called = (covered_s(pieces, part) > pieces.duration_s / 2 for part in parts)
        return pieces[ignored | (other & ~own & ~called)].merged()

    @cached_property
    def _denied(self) -> NDArray[np.object_]:
        return np.where(is_filled(self.absences, DENIED), self.absences.get(DENIED, self.absences["label"]), "")

    def is_complete(self, name: str) -> NDArray[np.bool_]:
        """For each recording: whether a detection of the class that matches no annotation is known to be false."""
        ignored_s = np.bincount(self._recording_of_track, covered_s(self.extents, self.ignored_for(name)))
        return np.array([one.fully_annotated for one in self.recordings]) | self.is_folder_labelled | (ignored_s == 0)

    def is_analysed(self, name: str) -> NDArray[np.bool_]:
        """For each recording."""
        return np.array([name not in names for names in self.not_analysed], bool)

    @cached_property
    def rows_of(self) -> dict[str, NDArray[np.intp]]:
        return rows_by_value(self.selections["label"])

    def boxes(self, selections: Columns) -> Boxes:
        """Of selections on the clock."""
        return Boxes.drawn(selections, self._nyquist_hz[self.recording_at(Spans.of_rows(selections))])

    @cached_property
    def _nyquist_hz(self) -> NDArray[np.float64]:
        return np.array([info.sample_rate / 2 for info in self.infos])

    @cached_property
    def all_calls(self) -> Boxes:
        return self.boxes(self.selections)

    def calls(self, name: str) -> Boxes:
        return self.all_calls[self.rows_of.get(name, slice(0))]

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
        return np.array([bool(recording.folder_classes) for recording in self.recordings], bool)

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
        track_of = {
            (str(self.recordings[number].path), channel): track for track, (number, channel) in enumerate(self.tracks)
        }
        keys = zip(selections["file"], selections["channel"], strict=True)
        tracks = np.array([track_of.get(key, -1) for key in keys], np.intp)
        placed, extents = take(selections, tracks >= 0), self.extents[tracks[tracks >= 0]]
        # What runs past the end of its recording must not reach the next.
        latest_s = extents.end_s + 3 * self.resolution.segment_s
        return placed | {edge: (placed[edge] + extents.begin_s).clip(max=latest_s) for edge in ("begin_s", "end_s")}


def _joined(first: Spans, second: Spans) -> Spans:
    return Spans(np.r_[first.begin_s, second.begin_s], np.r_[first.end_s, second.end_s]).merged()


def _on_channel(recording: LabelledRecording, channel: int, duration_s: float) -> Columns:
    if names := recording.folder_classes:
        return complete({"begin_s": np.zeros(len(names)), "end_s": duration_s, "label": names})
    marked = recording.selections
    rows = take(marked, (marked["channel"] == channel) & (marked["begin_s"] < duration_s))
    return rows | {"end_s": np.minimum(rows["end_s"], duration_s)}
