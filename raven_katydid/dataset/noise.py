"""Generated negatives, so that no model is trained without having heard noise and silence."""

from pathlib import Path

import numpy as np
import scipy.fft

from raven_katydid.annotations.frame import complete
from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.audio.recording import Samples
from raven_katydid.dataset.preparation import PreparedRecording
from raven_katydid.dataset.store import EVERYTHING, StoredAudio, prefiltered, store
from raven_katydid.files import digest

_KINDS_OF_NOISE = 96


def generated_background(front_end: FrontEnd, folder: Path) -> PreparedRecording:
    """One recording that changes between noises of many colours and silence."""
    path = folder / f"noise-{digest(front_end.model_dump_json().encode())}.f16"
    length = front_end.segment + min(front_end.segment, front_end.sample_rate)
    audio = StoredAudio(path, 1, _KINDS_OF_NOISE * length, np.array([[0, _KINDS_OF_NOISE * length]]))
    if not path.exists():
        random = np.random.default_rng(0)
        pieces = (_piece(number, length, random)[np.newaxis] for number in range(_KINDS_OF_NOISE))
        store(prefiltered(pieces, front_end), EVERYTHING, path)
    return PreparedRecording("generated noise", None, "", audio, complete({"begin_s": []}), True)


def _piece(number: int, length: int, random: np.random.Generator) -> Samples:
    if number % 8 == 7:
        return np.zeros(length, np.float32)
    white = random.standard_normal(length, np.float32)
    if number % 8 == 3:  # a recorder with next to nothing at its input
        return (np.round(white * random.uniform(0.2, 2)) / 32768).astype(np.float32)
    if number % 8 == 5:  # raindrops and knocks
        white[random.integers(length, size=random.integers(1, 12))] *= 10 ** random.uniform(1, 3)
    spectrum = scipy.fft.rfft(white)
    share = np.linspace(0.005, 1, len(spectrum))
    slope_db = random.uniform(-7, 1) * np.log2(share) * (number % 8 != 0)
    # Only broad humps: a narrow band of noise is what a cicada sounds like.
    humps_db = np.interp(share, np.linspace(0, 1, 6), random.normal(0, 2.5, 6))
    noise = scipy.fft.irfft(spectrum * 10 ** ((slope_db + humps_db) / 20), length)
    return (0.01 * noise / noise.std()).astype(np.float32)
