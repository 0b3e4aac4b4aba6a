"""Generated negatives, so that no model is trained without having heard noise and silence."""

from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import complete
from raven_katydid.audio.fourier import irfft, quick_size, rfft
from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.audio.recording import Samples
from raven_katydid.dataset.preparation import PreparedRecording
from raven_katydid.dataset.store import EVERYTHING, StoredAudio, prefiltered, store
from raven_katydid.files import digest

_KINDS_OF_NOISE, _CHORUSES = 96, 128
_SHAPE_POINTS = 1000


def generated_background(front_end: FrontEnd, folder: Path, *, choruses: bool) -> PreparedRecording:
    """One recording that changes between noises of many colours, silence and any choruses."""
    length = front_end.segment + min(front_end.segment, front_end.sample_rate)
    total = (_KINDS_OF_NOISE + _CHORUSES * choruses) * length
    path = folder / f"noise-{digest(f'{front_end.model_dump_json()} {total}'.encode())}.f16"
    if not path.exists():
        random = np.random.default_rng(0)
        pieces = chain(
            (_piece(number, length, random) for number in range(_KINDS_OF_NOISE)),
            (_chorus(length, front_end, random) for _ in range(_CHORUSES * choruses)),
        )
        store(prefiltered((piece[np.newaxis] for piece in pieces), front_end), EVERYTHING, path)
    audio = StoredAudio(path, 1, total, np.array([[0, total]]))
    return PreparedRecording("generated noise", None, "", audio, complete({"begin_s": []}), True)


def _chorus(length: int, front_end: FrontEnd, random: np.random.Generator) -> Samples:
    """Several narrow bands of noise over a faint hiss. Some are steady, and the others pulse at two rates."""
    size, top_hz = quick_size(length), front_end.high_hz
    white = random.standard_normal(2 * (size // 2 + 1), np.float32).view(np.complex64)
    hertz = np.linspace(top_hz / 100, front_end.sample_rate / 2, _SHAPE_POINTS)

    def voices(count: int) -> NDArray[np.floating]:
        lowest_hz = max(front_end.low_hz, top_hz / 25)
        pitches_hz = lowest_hz * (0.75 * top_hz / lowest_hz) ** random.random(count)
        widths_hz = np.maximum(0.03 * pitches_hz, front_end.bin_hz) * random.uniform(0.8, 2, count) ** 2
        humps = (1 + ((hertz[:, np.newaxis] - pitches_hz) / widths_hz) ** 2 / 3) ** -3
        return np.asarray(humps @ 10 ** random.uniform(-2, 0, count))

    def sounded(shape: NDArray[np.floating]) -> Samples:
        gains = np.repeat(np.sqrt(shape, dtype=np.float32), -(-len(white) // _SHAPE_POINTS))
        return irfft(white * gains[: len(white)], size)[:length]

    hiss = 10 ** random.uniform(-4, -1.5) * (10 * hertz / top_hz) ** random.uniform(-2, 0)
    result = sounded(voices(int(random.integers(1, 5))) + hiss)
    frames = np.arange(-(-length // front_end.hop))
    for _ in range(2):
        is_on = (frames / 10 ** random.uniform(0.7, 2.6) + random.random()) % 1 < random.uniform(0.2, 0.7)
        result += sounded(voices(1)) * np.repeat(is_on, front_end.hop)[:length]
    return 0.01 * result / result.std()


def _piece(number: int, length: int, random: np.random.Generator) -> Samples:
    if number % 8 == 7:
        return np.zeros(length, np.float32)
    white = random.standard_normal(length, np.float32)
    if number % 8 == 3:  # a recorder with next to nothing at its input
        return (np.round(white * random.uniform(0.2, 2)) / 32768).astype(np.float32)
    if number % 8 == 5:  # raindrops and knocks
        white[random.integers(length, size=random.integers(1, 12))] *= 10 ** random.uniform(1, 3)
    spectrum = rfft(white)
    share = np.linspace(0.005, 1, len(spectrum))
    slope_db = random.uniform(-7, 1) * np.log2(share) * (number % 8 != 0)
    # Only broad humps: one narrow band of noise is what a cicada sounds like.
    humps_db = np.interp(share, np.linspace(0, 1, 6), random.normal(0, 2.5, 6))
    noise = irfft(spectrum * 10 ** ((slope_db + humps_db) / 20), length)
    return (0.01 * noise / noise.std()).astype(np.float32)
