"""The spectrum and envelope of a stretch of audio within a band, and the background on either side of it."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from raven_katydid.audio.fourier import ifft, rfft
from raven_katydid.audio.recording import Samples
from raven_katydid.audio.tracks import Track

_PIECE_S = 0.04
"""About the length of each FFT. Many short ones are several times as fast as one long one."""
_PIECES_AT_ONCE = 64
_FADE_S = 0.0015
"""Just outside each piece. It keeps a loud sound of another band from leaking in."""
_SHORTEST_SIDE_S = 0.01
_ENVELOPE_STEPS_S = (0.00025, 0.001)
"""For a short stretch and for a long one."""


@dataclass(frozen=True)
class Sound:
    duration_s: float
    low_hz: float
    bin_hz: float
    spectrum: Samples
    """The power in each bin, from `low_hz` up."""
    sides: Samples
    """The same, before and after the stretch. It has a row for each of those that the recording holds."""
    envelope: Samples
    """The power in the whole band, over time."""


def sound_in(track: Track, begin_s: float, end_s: float, low_hz: float, high_hz: float) -> Sound | None:
    """None if the recording has nothing there. Without a band it has all frequencies."""
    rate, fade = track.sample_rate, _fade(track.sample_rate)
    first, stop = max(0, round(begin_s * rate)), min(track.length, round(end_s * rate))
    low_hz, high_hz = (low_hz, min(high_hz, rate / 2)) if high_hz > low_hz else (0, rate / 2)
    if stop - first < 2 or low_hz >= high_hz:
        return None
    reach, size = len(fade), 1 << max(6, round(math.log2(_PIECE_S * rate)))
    count = math.ceil((stop - first) / (size - 2 * reach))
    length = math.ceil((stop - first) / count)
    side = max(length, math.ceil(_SHORTEST_SIDE_S * rate))
    size //= 2 if side + 2 * reach <= size // 2 else 1
    lowest = min(size // 2, max(1, int(low_hz * size / rate)))
    band = slice(lowest, max(lowest, math.ceil(high_hz * size / rate)) + 1)
    steps = 1 << max(6, (band.stop - band.start - 1).bit_length())
    opens, closes = round(reach * steps / size), round((reach + length) * steps / size)
    step_s = min(max((stop - first) / rate / 400, _ENVELOPE_STEPS_S[0]), _ENVELOPE_STEPS_S[1])
    group = max(1, min(round(step_s * rate * steps / size), count * (closes - opens) // 8))
    before, after = first - side * 5 // 4, stop + side // 4

    # The audio is read in order, and each side shares an FFT call with the pieces next to it.
    spectrum, envelopes, sides = np.zeros(1, np.float32), [], []
    for done in range(0, count, _PIECES_AT_ONCE):
        pieces = min(_PIECES_AT_ONCE, count - done)
        begin, end = first + done * length, first + (done + pieces) * length
        beside = [before] * (not done and before >= 0) + [after] * (
            done + pieces == count and after + side <= track.length
        )
        origin = min([begin, *beside]) - reach
        heard = track.read(origin, max([end, *(at + side for at in beside)]) + reach)
        rows, stride = np.zeros((pieces + len(beside), size), np.float32), heard.strides[0]
        _put(
            as_strided(heard[begin - reach - origin :], (pieces, length + 2 * reach), (length * stride, stride)),
            rows[:pieces],
            fade,
        )
        if beside:
            _put(np.array([heard[at - reach - origin :][: side + 2 * reach] for at in beside]), rows[pieces:], fade)
        waves = rfft(rows)[:, band]
        power = np.square(np.abs(waves))
        spectrum = spectrum + power[:pieces].sum(axis=0)
        sides.append(power[pieces:] / (size * (side + 0.75 * reach)))
        # The band alone, turned back into time, gives its envelope in far fewer samples.
        fine = np.square(np.abs(ifft(waves[:pieces], steps)[:, opens : max(opens + 1, closes)])).ravel()
        envelopes.append(np.einsum("ij->i", fine[: len(fine) // group * group].reshape(-1, group)) / group)
    envelope = np.concatenate(envelopes) * (steps / size) ** 2
    spectrum = spectrum / (size * count * (length + 0.75 * reach))
    return Sound((stop - first) / rate, lowest * rate / size, rate / size, spectrum, np.concatenate(sides), envelope)


def _put(pieces: Samples, rows: Samples, fade: Samples) -> None:
    length = pieces.shape[1]
    np.subtract(pieces, np.add.reduce(pieces, axis=1, keepdims=True) / length, out=rows[:, :length])
    rows[:, : len(fade)] *= fade
    rows[:, length - len(fade) : length] *= fade[::-1]


@lru_cache(maxsize=8)
def _fade(sample_rate: int) -> Samples:
    length = max(2, round(_FADE_S * sample_rate))
    return np.hanning(2 * length + 1)[:length].astype(np.float32)
