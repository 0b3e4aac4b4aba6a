"""The sample rate, band and lengths that suit a set of recordings."""

import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from raven_katydid.annotations.frame import take
from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.audio.recording import AudioInfo, Recording
from raven_katydid.audio.resampling import SOXR_FLAT_SHARE, read_at_rate
from raven_katydid.audio.windows import overlapping_windows
from raven_katydid.dataset.calls import coarse_power, find_singing
from raven_katydid.dataset.labelled import IGNORED, LabelledRecording
from raven_katydid.dataset.preparation import has_real_band
from raven_katydid.errors import AudioError
from raven_katydid.project.settings import BACKGROUND, AudioSettings
from raven_katydid.spans import Spans

LONG_SEGMENT_S = 1.6

_RECORDINGS_HEARD, _SECONDS_HEARD = 4, 10
_STANDARD_RATES = (8_000, 16_000, 24_000, 32_000, 48_000, 96_000, 192_000, 256_000, 384_000)
_ABOVE_WIND_HZ = 400
_SMALLEST_SCALE, _SHORTEST_WINDOW = 1 / 4, 100


def choose_audio(recordings: Sequence[LabelledRecording], infos: Mapping[Path, AudioInfo]) -> dict[str, float]:
    """The field recordings' usual rate, or a lower one if that holds every call, and a band around the calls."""
    readable = [recording for recording in recordings if recording.path in infos]
    calling = [recording for recording in readable if recording.kind != "noise"]
    in_field = [recording for recording in calling if recording.kind == "field"]
    rate = statistics.median_low(infos[recording.path].sample_rate for recording in in_field or calling)

    limits: dict[str, list[tuple[float, float]]] = {}
    durations_s: dict[str, list[float]] = defaultdict(list)
    names = {name for recording in readable for name in recording.folder_classes}
    for recording in readable:
        marked = recording.selections
        calls = take(marked, (marked["label"] != IGNORED) & (marked["label"] != BACKGROUND))
        names.update(calls["label"])
        for name, duration_s in zip(calls["label"], Spans.of_rows(calls).duration_s, strict=True):
            durations_s[name] += [duration_s] * bool(duration_s)  # a point says nothing of it
        boxed = take(calls, has_real_band(calls, infos[recording.path].sample_rate))
        for name, low_hz, high_hz in zip(boxed["label"], boxed["low_hz"], boxed["high_hz"], strict=True):
            limits.setdefault(name, []).append((low_hz, high_hz))

    lows = [np.percentile(np.array(boxes)[:, 0], 5) for boxes in limits.values()]
    highs = [np.percentile(np.array(boxes)[:, 1], 95) for boxes in limits.values()]
    if names <= limits.keys() and lows:
        low_hz, high_hz = 0.8 * min(lows), 1.2 * max(highs)
        rate = min([rate, *(lower for lower in _STANDARD_RATES if SOXR_FLAT_SHARE * lower / 2 >= high_hz)])
    else:  # some class could be anywhere
        low_hz, high_hz = min([_ABOVE_WIND_HZ, rate / 40, *lows]), rate
    # Resampling is fastest if it may spoil the top of the band, so that is kept only for calls that reach it.
    top_hz = min(max([SOXR_FLAT_SHARE * rate / 2, *highs]), 0.985 * rate / 2)
    high_hz = min(high_hz, top_hz)
    return {
        "sample_rate": rate,
        "low_hz": 10 * math.floor(max(0, min(low_hz, high_hz / 2)) / 10),
        "high_hz": 10 * math.floor(high_hz / 10),
        **_lengths(
            rate, statistics.median_low([*map(statistics.median, filter(None, durations_s.values()))] or [math.inf])
        ),
    }


def _lengths(rate: int, call_s: float) -> dict[str, float]:
    """Where the usual call is too short for the window to show its shape, all lengths shrink alike."""
    # Lower rates get longer windows, to keep about a hundred bins.
    window_s = 0.005 if rate >= 32_000 else 0.0125 if rate >= 16_000 else 0.025
    scale = 1.0
    while scale > _SMALLEST_SCALE and call_s < 4 * scale * window_s and scale * window_s * rate >= 2 * _SHORTEST_WINDOW:
        scale /= 2
    usual = AudioSettings.model_fields
    return {"window_s": scale * window_s} | {key: scale * usual[key].default for key in ("segment_s", "advance_s")}


def are_long_songs(recordings: Sequence[LabelledRecording], audio: AudioSettings) -> bool:
    """Whether all calls are from focal recordings, and those of most classes outlast even a long segment."""
    if any(one.kind in ("field", "playback") for one in recordings):
        return False
    front_end = FrontEnd.design(audio, per_segment=False)
    durations_s: dict[str, list[float]] = defaultdict(list)
    unmarked: dict[str, list[LabelledRecording]] = defaultdict(list)
    for one in recordings:
        for name in one.folder_classes:
            unmarked[name].append(one)
        for name, duration_s in zip(one.selections["label"], Spans.of_rows(one.selections).duration_s, strict=True):
            durations_s[name].append(duration_s)
    for name, several in unmarked.items():
        for one in several[:: -(-len(several) // _RECORDINGS_HEARD)]:
            with suppress(AudioError):  # reported when its audio is prepared
                durations_s[name] += _first_calls(one, front_end).duration_s.tolist()
    usual_s = [statistics.median(own) for name, own in durations_s.items() if own and name not in (IGNORED, BACKGROUND)]
    return statistics.median_low(usual_s or [0]) > LONG_SEGMENT_S


def _first_calls(labelled: LabelledRecording, front_end: FrontEnd) -> Spans:
    length = _SECONDS_HEARD * front_end.sample_rate
    with Recording(labelled.path, time_expansion=labelled.time_expansion) as recording:
        _, samples = next(
            overlapping_windows(read_at_rate(recording, front_end.sample_rate, flat_to_hz=0), length, length)
        )
    return find_singing(coarse_power(samples[np.abs(samples).sum(axis=1).argmax()], front_end), front_end).calls


def choose_clip_s(recordings: Sequence[LabelledRecording], infos: Mapping[Path, AudioInfo], longest_s: float) -> float:
    """Long enough to hold nine in ten of the labelled recordings whole, up to `longest_s`."""
    durations_s = [infos[one.path].duration_s for one in recordings if one.path in infos and one.kind != "noise"]
    return round(float(np.clip(np.percentile(durations_s, 90), 1, longest_s)), 1)
