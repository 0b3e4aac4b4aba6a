"""Calls of no known species: focal calls moved to another pitch, and invented ones on field background.

A forest always holds species that nobody labelled. A network that has met only its own classes gives each of them
to the nearest class.
"""

import numpy as np
from numpy.typing import NDArray

from raven_katydid.audio.fourier import irfft, quick_size, rfft
from raven_katydid.audio.front_end import FrontEnd, power
from raven_katydid.audio.recording import Samples
from raven_katydid.dataset.segments import Segments

_LEAST_RATIO = 1.2
"""Of the new pitch and the old. A katydid species spans a few percent."""


def stranger_odds(segments: Segments, odds: NDArray[np.float64] | None) -> NDArray[np.float64] | None:
    """The chance of making one from each segment.

    Only in a focal recording is the strongest sound the call. The share of the other calls goes to background.
    """
    of_calls = (segments.labels.max(axis=1) > 0.5) * (1.0 if odds is None else odds)
    weights = of_calls * (segments.kinds == "focal")
    is_host = segments.is_background & ~np.isin(segments.kinds, ["focal", "generated"])
    is_host = is_host if is_host.any() else segments.is_background & (segments.kinds == "generated")
    weights[is_host] = of_calls[segments.kinds != "focal"].sum() / max(1, is_host.sum())
    return weights / weights.sum() if weights.any() else None


def stranger(call: Samples, front_end: FrontEnd, random: np.random.Generator) -> Samples | None:
    """The same rhythm at a clearly different pitch within the band, or None if the band has no room for that."""
    if (shift_hz := _shift_hz(power(call, front_end), front_end, random)) is None:
        return None
    size = quick_size(len(call))
    # What leaves at one end comes in at the other, or a silent band would give the stranger away.
    spectrum = np.roll(rfft(call, size), round(shift_hz * size / front_end.sample_rate))
    return irfft(spectrum, size)[: len(call)]


def stranger_power(call: Samples, front_end: FrontEnd, random: np.random.Generator) -> Samples | None:
    """Such a stranger as the power in [frames, bins]."""
    shift_hz = _shift_hz(original := power(call, front_end), front_end, random)
    return None if shift_hz is None else np.roll(original, round(shift_hz / front_end.bin_hz), axis=1)


def _shift_hz(call_power: Samples, front_end: FrontEnd, random: np.random.Generator) -> float | None:
    pitch_hz = front_end.low_hz + front_end.bin_hz * call_power.sum(axis=0).argmax()
    ratios = np.geomspace(front_end.low_hz, front_end.high_hz, 1000) / pitch_hz
    ratios = ratios[np.maximum(ratios, 1 / ratios) >= _LEAST_RATIO]
    return pitch_hz * (random.choice(ratios) - 1) if len(ratios) else None
