"""Samples as a WAV file."""

import io

import numpy as np
import soundfile


def wav_bytes(samples: np.ndarray, sample_rate: int, subtype: str) -> bytes:
    """From [channels, samples]. Left to libsndfile, each file would wait for the disk, and a full one go unnamed."""
    wav = io.BytesIO()
    soundfile.write(wav, samples.T, sample_rate, subtype, format="WAV")
    return wav.getvalue()
