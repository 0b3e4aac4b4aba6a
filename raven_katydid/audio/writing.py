"""Samples as a WAV file."""

import io
from pathlib import Path

import numpy as np
import soundfile

from raven_katydid.audio.recording import Samples


def write_wav(path: Path, samples: np.ndarray, sample_rate: int, subtype: str) -> None:
    """From [channels, samples]. Left to libsndfile, each file would wait for the disk, and a full one go unnamed."""
    wav = io.BytesIO()
    soundfile.write(wav, samples.T, sample_rate, subtype, format="WAV")
    path.write_bytes(wav.getbuffer())


def lossless(samples: Samples) -> tuple[np.ndarray, str]:
    """The samples in the narrowest of WAV's formats that holds them exactly, and its name."""
    for bits in (16, 24):
        steps = samples * 2 ** (bits - 1)
        if np.array_equal(steps, steps.round().clip(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)):
            return steps.astype(np.int32) << (32 - bits), f"PCM_{bits}"
    return samples, "FLOAT"
