"""Boxes from the audio, for a model that says only which segments hold a class.

In each such segment, the call is taken to be what is loudest in the class's band. That cannot tell apart two species
that call at once in one band, and it does not know where a person would have split a bout.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns
from raven_katydid.audio.fourier import rfft
from raven_katydid.audio.recording import Samples
from raven_katydid.audio.tracks import Track
from raven_katydid.detection.traces import LOWEST_LEVEL, boxes_of, runs_of
from raven_katydid.model.card import ModelClass
from raven_katydid.spans import Spans

_RANGE = 10 ** (13 / 10)
"""A call is what lies within 13 dB of its peak."""
_CHUNK_S = 3
_HOPS_S = (0.0005, 0.003)
_SMOOTHING = 3
_QUIET_SHARE = 0.2


def tightened(
    track: Track,
    segments: Spans,
    values: NDArray[np.float32],
    classes: Sequence[ModelClass],
    least: NDArray[np.float64],
) -> Columns:
    """As `cells.drawn_boxes`, but `peak` is the score. `least` has the lowest that is wanted of each class."""
    hop_s = np.clip(np.median([one.duration_s for one in classes]) / 8, *_HOPS_S)
    hop = 2 ** max(3, math.floor(math.log2(hop_s * track.sample_rate)))
    hop_s, frames = hop / track.sample_rate, -(-track.length // hop)
    length = min(frames, max(1, round(segments.duration_s[0] / hop_s)))
    firsts = np.round(segments.begin_s / hop_s).astype(int).clip(0, frames - length)
    # Each segment's own stretch is the one that is nearer to its middle than to any other's.
    own = np.r_[0, (firsts[1:] + firsts[:-1] + length) // 2, frames]
    passes = values >= np.maximum(LOWEST_LEVEL, 0.4 * least)

    chunk_of = (segments.begin_s // _CHUNK_S).astype(int)
    parts = [runs_of(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty((0, 2)))]
    for chunk in np.unique(chunk_of[passes.any(axis=1)]).tolist():
        lowest, stop = np.searchsorted(chunk_of, [chunk, chunk + 1])
        origin, end = firsts[lowest], firsts[stop - 1] + length
        above_noise = _above_noise(track.read(origin * hop - hop // 2, end * hop + hop // 2), hop)
        # A loud chorus clicks where the file cuts it off, so frames that reach past either end repeat their neighbours.
        whole = np.clip(np.arange(origin, end), min(1, frames - 1), max(0, frames - 3)).clip(origin) - origin
        above_noise = above_noise[whole] if origin == 0 or end > frames - 2 else above_noise
        for number in np.flatnonzero(passes[lowest:stop].any(axis=0)).tolist():
            rows, one = lowest + np.flatnonzero(passes[lowest:stop, number]), classes[number]
            low, high = (min(hop, round(min(edge, 1e9) * 2 * hop_s)) for edge in (one.low_hz, one.high_hz))
            places = (firsts[rows] - origin)[:, np.newaxis] + np.arange(length)
            is_own = (own[rows, np.newaxis] <= places + origin) & (places + origin < own[rows + 1, np.newaxis])
            is_call = _loud_frames(above_noise[:, low : high + 1], places, is_own)
            trace = np.zeros(end - origin, np.float32)
            np.maximum.at(trace, places[is_call], np.repeat(values[rows, number], is_call.sum(axis=1)))
            at = np.flatnonzero(trace)
            parts.append(runs_of(np.full(len(at), number), at + origin, trace[at], np.zeros((len(at), 2))))

    boxes = boxes_of(parts, np.array([min(one.duration_s / hop_s, length) for one in classes]))
    times = {
        "begin_s": boxes["first"] * hop_s,
        "end_s": np.minimum(boxes["stop"] * hop_s, track.length / track.sample_rate),
    }
    unknown = np.full(len(boxes["peak"]), np.nan)
    return {"number": boxes["number"], **times, "low_hz": unknown, "high_hz": unknown.copy(), "peak": boxes["peak"]}


def _above_noise(samples: Samples, hop: int) -> Samples:
    """The power in [frames, bins], as a multiple of each bin's quieter moments."""
    frames = sliding_window_view(samples, 2 * hop)[::hop] * np.hanning(2 * hop).astype(np.float32)
    power = np.square(np.abs(rfft(frames)))
    if len(power) < 16:
        return power
    steady = power[: len(power) // 8 * 8].reshape(-1, 8, hop + 1).mean(axis=1, dtype=np.float32)
    # An empty band holds only what leaks from the others, which must not be made loud.
    power /= _quiet(steady.T) + 1e-9 * steady.max() + 1e-30
    return power


def _loud_frames(band: Samples, places: NDArray[np.intp], is_own: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """As [segments, frames]. Where nothing stands out, as in a steady song, it is the segment's own stretch."""
    level = band.mean(axis=1)
    smooth = np.convolve(level, np.full(_SMOOTHING, 1 / _SMOOTHING))[_SMOOTHING // 2 :][: len(level)][places]
    peak, floor = smooth.max(axis=1, keepdims=True), _quiet(smooth)[:, np.newaxis]
    chance = 1 / math.sqrt(band.shape[1])
    is_loud = (smooth >= np.maximum(peak / _RANGE, floor * (1.5 + 6 * chance))) & (level[places] >= peak / _RANGE)
    return np.where(peak > floor * (2 + 9 * chance), is_loud, is_own)


def _quiet(rows: Samples) -> Samples:
    rank = int(_QUIET_SHARE * rows.shape[1])
    return np.partition(rows, rank, axis=1)[:, rank]
