"""Impulse responses for simulated playback: the user's own, or generated ones like a forest's."""

from pathlib import Path

import numpy as np
import scipy.fft

from raven_katydid.audio.finding import find_recordings
from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.audio.recording import Recording, Samples
from raven_katydid.audio.resampling import read_at_rate
from raven_katydid.errors import KatydidError

_LONGEST_S = 0.15


def read_impulse_responses(folder: Path, front_end: FrontEnd) -> list[Samples]:
    responses = []
    for path in find_recordings(folder):
        with Recording(path) as recording:
            blocks = read_at_rate(recording, front_end.sample_rate, flat_to_hz=front_end.high_hz)
            responses.append(np.concatenate([block[0] for block in blocks]))
        if not responses[-1].any():
            raise KatydidError(f"{path}: is silent, so it is not an impulse response.")
    if not responses:
        raise KatydidError(f"{folder}: holds no audio, but is named as augmentation.impulse_responses.")
    return responses


def forest_responses(sample_rate: int, count: int = 32) -> list[Samples]:
    """A direct sound, then as much energy again in echoes from trunks and leaves, the high ones dying first."""
    random = np.random.default_rng(0)
    time_s = np.arange(round(_LONGEST_S * sample_rate)) / sample_rate
    responses = []
    for _ in range(count):
        decay_s = random.uniform(0.004, 0.03)
        scatter = random.standard_normal(len(time_s))
        scatter[random.integers(len(time_s) // 6, size=6)] *= 20
        spectrum = scipy.fft.rfft(scatter)
        low = scipy.fft.irfft(spectrum * np.linspace(1, 0, len(spectrum)), len(time_s))
        echoes = (low * np.exp(-time_s / decay_s) + (scatter - low) * np.exp(-2 * time_s / decay_s)) * (time_s > 5e-4)
        response = echoes / np.linalg.norm(echoes)
        response[0] = 1
        responses.append(response.astype(np.float32))
    return responses
