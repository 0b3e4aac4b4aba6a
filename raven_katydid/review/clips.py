"""A detection as a short sound file in which a person can see and hear it."""

import math
import re
from pathlib import Path

import numpy as np

from model_bundle.description import Butterworth
from raven_katydid.annotations.frame import Columns, box_of
from raven_katydid.audio.filters import butterworth_taps, filter_whole
from raven_katydid.audio.front_end import normalise
from raven_katydid.audio.recording import Recording
from raven_katydid.audio.writing import wav_bytes
from raven_katydid.cores import map_on_all_cores

_MARGIN_S = 0.4
_LONGEST_S = 10
_COMFORTABLE_HZ = 8000
_PEAK = 0.7 * 2**15


def write_clips(chosen: Columns, folder: Path, time_expansion: int | None) -> np.ndarray:
    """Returns their names."""

    def write(row: int) -> str:
        stem = folder / f"{row + 1:04}-{re.sub(r'[^A-Za-z0-9]+', '_', chosen['label'][row])[:40]}"
        return write_clip(
            Path(chosen["file"][row]), chosen["channel"][row], box_of(chosen, row), stem, time_expansion
        ).name

    folder.mkdir()
    return np.array(map_on_all_cores(write, range(len(chosen["file"])), "Writing clips"), object)


def write_clip(
    recording: Path, channel: int, box: tuple[float, float, float, float], stem: Path, time_expansion: int | None
) -> Path:
    """Band-passed to `box` (begin, end, low and high, as played), made loud, and slowed until it is audible."""
    begin_s, end_s, low_hz, high_hz = box
    with Recording(recording, time_expansion=1) as source:
        rate, expansion = source.info.sample_rate, time_expansion or source.metadata.time_expansion
        samples = source.excerpt(begin_s - _MARGIN_S, min(end_s, begin_s + _LONGEST_S) + _MARGIN_S)[
            channel - 1 : channel
        ]
    high_hz = np.fmin(high_hz, rate / 2)
    band = (float(np.fmax(0.9 * low_hz, rate / 1000)), float(min(1.1 * high_hz, 0.495 * rate)))
    if not samples.size:
        samples = np.zeros((1, 1), np.float32)
    elif band[0] < band[1]:
        samples = filter_whole(samples, butterworth_taps(Butterworth(6, band, "bandpass"), rate))
    slowing = max(1, math.ceil(high_hz / _COMFORTABLE_HZ))
    path = stem.with_name(f"{stem.name}-slowed-{slowing * expansion}x.wav")
    path.write_bytes(wav_bytes((_PEAK * normalise(samples)).astype(np.int16), round(rate / slowing), "PCM_16"))
    return path
