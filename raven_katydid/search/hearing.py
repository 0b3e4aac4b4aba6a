"""Finding the sounds of a whole recording, in fixed memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from raven_katydid.annotations.frame import Columns, concatenate, take
from raven_katydid.audio.recording import Recording
from raven_katydid.audio.windows import overlapping_windows
from raven_katydid.detection.scanning import Listening, flag_of
from raven_katydid.detection.scores import Findings, Scores
from raven_katydid.errors import AudioError
from raven_katydid.search.calls import Calls
from raven_katydid.search.songs import songs_in
from raven_katydid.search.sounds import Spectrogram

BLOCK_S, MARGIN_S = 20, 2
"""Blocks overlap by two margins, and each keeps the sounds whose middles are its own."""


@dataclass(frozen=True)
class Hearing:
    """Which sounds to find."""

    low_hz: float
    high_hz: float
    gaps_s: tuple[float, ...]
    """Calls are found once for each of these longest pauses."""
    with_songs: bool
    most_s: float = np.inf
    """Of each recording."""


def hear(path: Path, hearing: Hearing, listening: Listening) -> Scores:
    """It has no segments. Its `boxes` are each channel's sounds, in the file's time."""
    with Recording(path, time_expansion=listening.time_expansion) as recording:
        present, rate = range(1, recording.info.channels + 1), recording.info.sample_rate
        parts: dict[int, list[Columns]] = {at: [] for at in listening.channels or present if at in present}
        if not parts:
            raise AudioError(f"{path}: has only {len(present)} channel(s), and none of those asked for.")
        length, step = BLOCK_S * rate, (BLOCK_S - 2 * MARGIN_S) * rate
        for first, samples in overlapping_windows(_blocks(recording, hearing.most_s), length, step):
            own_s = MARGIN_S if first else 0, BLOCK_S - MARGIN_S if samples.shape[1] == length else np.inf
            for channel, found in parts.items():
                sounds = _sounds_in(Spectrogram.of(samples[channel - 1], rate), hearing, *own_s)
                sounds["end_s"] = np.minimum(sounds["end_s"], samples.shape[1] / rate)
                sounds = take(sounds, sounds["end_s"] > sounds["begin_s"])
                found.append(sounds | {edge: sounds[edge] + first / rate for edge in ("begin_s", "end_s")})
        findings = Findings(
            faults=recording.faults,
            flag=flag_of(recording),
            declared_s=recording.declared_s,
            metadata=recording.metadata,
            checksum=recording.checksum,
            pauses_s=recording.pauses_s.tolist(),
        )
        info, no_scores = replace(recording.info, frames=recording.frames_read), np.empty((len(parts), 0, 0), "f4")
    boxes = list(map(concatenate, parts.values()))
    return Scores(path, info, rate, 1, np.empty(0, np.int64), no_scores, tuple(parts), findings, boxes)


def _blocks(recording: Recording, most_s: float) -> Iterator[np.ndarray]:
    for block in recording.blocks():
        yield block
        if recording.frames_read >= most_s * recording.info.sample_rate:
            return


def _sounds_in(spectrogram: Spectrogram, hearing: Hearing, from_s: float, to_s: float) -> Columns:
    is_held = hearing.low_hz < spectrogram.hertz(np.array(spectrogram.power.shape[1]))
    bins = spectrogram.bins_of(hearing.low_hz, hearing.high_hz) if is_held else slice(0, 0)
    calls = Calls(spectrogram) if hearing.gaps_s else None
    sounds = [one for gap_s in hearing.gaps_s if calls for one in calls.all_in(bins, gap_s)]
    if hearing.with_songs:
        sounds += songs_in(spectrogram, spectrogram.frames_of(from_s, min(to_s, BLOCK_S)), bins)
    boxes = spectrogram.boxes(sounds)
    middle_s = (boxes["begin_s"] + boxes["end_s"]) / 2
    return take(boxes, (from_s <= middle_s) & (middle_s < to_s))


def sounds_of(heard: Scores) -> Columns:
    """Those of all channels together, each with its `channel`."""
    pairs = zip(heard.channels, heard.boxes or (), strict=True)
    return concatenate([boxes | {"channel": np.full(len(boxes["begin_s"]), channel)} for channel, boxes in pairs])
