"""Everything that needs one recording's audio, done once and kept until the recording or its table changes."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from raven_katydid.annotations.frame import Columns, complete, concatenate, is_filled, take
from raven_katydid.atomic import write_text
from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.audio.recording import Recording, Samples
from raven_katydid.audio.resampling import read_at_rate
from raven_katydid.dataset.calls import FRAMES_PER_STEP, coarse_power, dominant_band, find_singing
from raven_katydid.dataset.labelled import IGNORED, REVIEWED, LabelledRecording
from raven_katydid.dataset.store import EVERYTHING, StoredAudio, prefilter_hz, prefiltered, store, stretches_near
from raven_katydid.errors import AudioError
from raven_katydid.files import digest, encode, file_stamp
from raven_katydid.project.settings import BACKGROUND, SourceKind
from raven_katydid.spans import Spans

_METHOD_VERSION = 1
"""Raise this when a change here should make projects prepare their audio again."""
_CLIPPED_SHARE = 0.005
_DEAD_CHANNEL_DB = 20
_LONGEST_MEASURED_S = 5


@dataclass(frozen=True)
class PreparedRecording:
    name: str
    kind: SourceKind | None
    """None for generated noise."""
    group: str
    audio: StoredAudio
    selections: Columns
    """Marked or found, each with a band, and cut off at the end of the audio."""
    fully_annotated: bool
    fingerprint: str = ""
    source_rate: int = 0
    faults: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """Why some of its selections are not used."""

    @property
    def is_reviewed(self) -> bool:
        return bool(is_filled(self.selections, REVIEWED).any())

    @property
    def calls(self) -> Columns:
        labels = self.selections["label"]
        return take(self.selections, (labels != IGNORED) & (labels != BACKGROUND))


def prepare_recording(labelled: LabelledRecording, front_end: FrontEnd, folder: Path) -> PreparedRecording:
    """Raises `AudioError` if the recording cannot be used at all."""
    labelled = labelled.mixed_down() if front_end.mono else labelled
    marked = labelled.selections
    is_whole = labelled.fully_annotated or bool(labelled.folder_classes)
    facts = [
        _METHOD_VERSION,
        labelled.path,
        file_stamp(labelled.path),
        labelled.time_expansion,
        is_whole,
        not labelled.folder_classes,
    ]
    facts += [front_end.model_dump(exclude={"floor_db", "per_segment"}), prefilter_hz(front_end)]
    facts += [marked[name].tolist() for name in ("channel", "begin_s", "end_s", "low_hz", "high_hz")]
    notes_path = folder / f"{digest(encode(repr(facts)))}.json"
    audio_path = notes_path.with_suffix(".f16")
    if not (notes_path.exists() and audio_path.exists()):
        write_text(notes_path, json.dumps(_analyse(labelled, is_whole, front_end, audio_path)))
    notes = json.loads(notes_path.read_text("utf-8"))

    stretches = np.array(notes["stretches"], np.int64).reshape(-1, 2)
    audio = StoredAudio(audio_path, notes["channels"], notes["length"], stretches)
    if notes["is_silent"] and (labelled.folder_classes or (marked["label"] != BACKGROUND).any()):
        raise AudioError(f"{labelled.path}: is silent throughout, so it cannot hold the calls that it should.")
    left_out: list[str] = []
    if not labelled.folder_classes:
        selections = marked | {edge: np.array(notes[edge], float) for edge in ("low_hz", "high_hz")}
        selections = _within_audio(selections, audio, front_end, notes["sample_rate"], left_out)
    else:
        parts = [complete({**found, "label": name}) for name in labelled.folder_classes for found in notes["calls"]]
        parts += [complete({**found, "label": BACKGROUND}) for found in notes["pauses"]]
        selections = concatenate(parts)
    return PreparedRecording(
        str(labelled.path),
        labelled.kind,
        labelled.group,
        audio,
        selections,
        labelled.fully_annotated,
        notes["fingerprint"],
        notes["sample_rate"],
        tuple(notes["faults"]),
        tuple(left_out),
    )


def _analyse(labelled: LabelledRecording, is_whole: bool, front_end: FrontEnd, path: Path) -> dict[str, Any]:
    wanted = EVERYTHING if is_whole else stretches_near(Spans.of_rows(labelled.selections), front_end)
    with Recording(labelled.path, time_expansion=labelled.time_expansion, fingerprinted=True) as recording:
        blocks = read_at_rate(recording, front_end.sample_rate, flat_to_hz=front_end.high_hz)
        if front_end.mono:
            blocks = (block.mean(axis=0, keepdims=True) for block in blocks)
        audio = store(prefiltered(blocks, front_end), wanted, path)

    source_rate = recording.info.sample_rate
    faults = recording.faults
    if recording.clipped_share > _CLIPPED_SHARE:
        faults.append(f"is clipped in {recording.clipped_share:.1%} of its samples, which adds false overtones")
    if source_rate / 2 < front_end.high_hz:
        faults.append(
            f"was recorded at {source_rate} Hz and holds nothing from {source_rate / 2:.0f} to "
            f"{front_end.high_hz:.0f} Hz, a gap that the network can mistake for a trait of its classes"
        )
    if recording.swing == 0:
        faults.append("is silent throughout")
    notes = {
        "channels": audio.channels,
        "length": audio.length,
        "stretches": audio.stretches.tolist(),
        "sample_rate": source_rate,
        "fingerprint": recording.fingerprint,
        "is_silent": recording.swing == 0,
        "faults": faults,
    }
    if labelled.folder_classes:
        return notes | _find_calls(audio, front_end)
    return notes | _bands(labelled.selections, audio, front_end, source_rate)


def _coarse_blocks(audio: StoredAudio, channel: int, front_end: FrontEnd) -> Iterable[Samples]:
    step = 1024 * FRAMES_PER_STEP * front_end.hop
    for first in range(0, max(1, audio.length - front_end.hop), step):
        count = min(step + front_end.hop, audio.length - first)
        yield coarse_power(audio.read(channel, first, count), front_end)


def _find_calls(audio: StoredAudio, front_end: FrontEnd) -> dict[str, Any]:
    by_channel = [
        find_singing(np.concatenate(list(_coarse_blocks(audio, channel, front_end))), front_end)
        for channel in range(audio.channels)
    ]
    loudest_db = max(singing.level_db for singing in by_channel)
    found: dict[str, Any] = {"calls": [], "pauses": []}
    for channel, singing in enumerate(by_channel, 1):
        if singing.level_db > loudest_db - _DEAD_CHANNEL_DB:
            common = {"channel": channel, "low_hz": singing.band_hz[0], "high_hz": singing.band_hz[1]}
            for key, spans in (("calls", singing.calls), ("pauses", singing.pauses)):
                end_s = np.minimum(spans.end_s, audio.length / front_end.sample_rate)
                found[key].append(common | {"begin_s": spans.begin_s.tolist(), "end_s": end_s.tolist()})
    return found


def has_real_band(selections: Columns, sample_rate: float) -> Any:
    """A box drawn on the waveform, or made by a script, spans all frequencies and so says nothing of them."""
    low_hz, high_hz = selections["low_hz"], selections["high_hz"]
    return (high_hz > low_hz) & ((low_hz > 0.005 * sample_rate) | (high_hz < 0.45 * sample_rate))


def _bands(marked: Columns, audio: StoredAudio, front_end: FrontEnd, source_rate: int) -> dict[str, Any]:
    low_hz, high_hz = marked["low_hz"].copy(), marked["high_hz"].copy()
    for row in np.flatnonzero(~has_real_band(marked, source_rate) & (marked["channel"] <= audio.channels)):
        duration_s = np.clip(marked["end_s"][row] - marked["begin_s"][row], 0.02, _LONGEST_MEASURED_S)
        first = min(round(marked["begin_s"][row] * front_end.sample_rate), audio.length)
        samples = audio.read(marked["channel"][row] - 1, first, round(duration_s * front_end.sample_rate))
        low_hz[row], high_hz[row] = dominant_band(coarse_power(samples, front_end), front_end)
    return {"low_hz": low_hz.tolist(), "high_hz": high_hz.tolist()}


def _within_audio(
    selections: Columns, audio: StoredAudio, front_end: FrontEnd, source_rate: int, left_out: list[str]
) -> Columns:
    """Selections that the network cannot hear become ignored time, and `left_out` says so."""
    duration_s = audio.length / front_end.sample_rate
    top_hz = min(front_end.high_hz, source_rate / 2)
    is_call = (selections["label"] != IGNORED) & (selections["label"] != BACKGROUND)
    unheard = {
        "past the end of the audio": selections["begin_s"] >= duration_s,
        "on a channel that it lacks": selections["channel"] > audio.channels,
        f"outside {front_end.low_hz:.0f} to {top_hz:.0f} Hz": is_call
        & ((selections["low_hz"] > top_hz) | (selections["high_hz"] < front_end.low_hz - front_end.bin_hz)),
    }
    labels = selections["label"].copy()
    for cause, rows in unheard.items():
        labels[rows] = IGNORED
        if (rows := rows & (selections["table"] != "")).any():
            first = f"{Path(selections['table'][rows][0]).name}, line {selections['line'][rows][0]}"
            left_out.append(f"has {rows.sum()} of its selections {cause}, which are left out (first: {first})")
    times = {edge: np.minimum(selections[edge], duration_s) for edge in ("begin_s", "end_s")}
    return selections | times | {"label": labels}
