"""Any stretch and band of a recording as a picture, in a time that does not depend on the length of either."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from raven_katydid.audio.fourier import quick_size, rfft
from raven_katydid.audio.recording import Recording

_SAMPLES_PER_PIXEL = 16
"""Of a longer stretch, each column shows only its middle."""
_MOST_SAMPLES, _MOST_SEEKS, _FRAMES_AT_ONCE = 1 << 23, 600, 1 << 18
_SHORTEST_WINDOW, _LONGEST_WINDOW_S = 32, 0.05
_LEAST_RANGE_DB, _MOST_RANGE_DB = 25, 65
_COLOURS = [(0, 0, 4), (40, 17, 90), (114, 31, 129), (183, 55, 121), (241, 96, 93), (254, 175, 120), (252, 253, 191)]
_PALETTE = np.array(
    [np.interp(np.linspace(0, len(_COLOURS) - 1, 256), range(len(_COLOURS)), part) for part in np.transpose(_COLOURS)],
    np.uint8,
).T.tobytes()


@dataclass(frozen=True)
class Stretch:
    channel: int
    begin_s: float
    end_s: float
    low_hz: float
    high_hz: float


def spectrogram_png(recording: Recording, shown: Stretch, width: int, height: int) -> bytes:
    rate = recording.info.sample_rate
    span, band = (shown.end_s - shown.begin_s) * rate, (shown.high_hz - shown.low_hz) / rate
    # A factor of 2 would blur as many pixels in time as in frequency. Less keeps an insect's pulses apart.
    window = min(1.4 * np.sqrt(span / width * height / band), 2 * height / band, _LONGEST_WINDOW_S * rate)
    window = max(_SHORTEST_WINDOW, int(window))
    size = quick_size(max(window, min(4 * window, int(height / band))))
    first_bin, last_bin = (min(size // 2, edge / rate * size) for edge in (shown.low_hz, shown.high_hz))
    bins = slice(int(first_bin), int(last_bin) + 2)
    taper = np.hanning(window + 2)[1:-1].astype(np.float32)

    def power(samples: NDArray[np.float32], starts: NDArray[np.int64]) -> NDArray[np.float32]:
        frames = sliding_window_view(samples, window)
        batches = np.array_split(starts, 1 + len(starts) * size // _FRAMES_AT_ONCE)
        return np.concatenate([np.abs(rfft(frames[at] * taper, size)[:, bins]) ** 2 for at in batches])

    def columns_of(first: float, length: float, count: int) -> NDArray[np.float32]:
        """Each is the loudest of its frames, which overlap so that no pulse falls between them."""
        each = int(np.ceil(length / count / (window / 2)))
        starts = ((np.arange(count * each) + 0.5) * length / (count * each)).astype(np.int64)
        samples = _padded(recording, shown.channel, round(first) - window // 2, int(length) + window + 1)
        return power(samples, starts).reshape(count, each, -1).max(axis=1)

    budget = min(_MOST_SAMPLES, _SAMPLES_PER_PIXEL * width * height)
    if span <= budget:
        powers = columns_of(shown.begin_s * rate, span, width)
    else:
        count = min(width, _MOST_SEEKS)
        firsts = shown.begin_s * rate + (np.arange(count) + 0.5) * span / count - budget / count / 2
        powers = np.concatenate([columns_of(first, budget / count, 1) for first in firsts])

    level_db = 10 * np.log10(powers.T + np.float32(1e-20))
    heard_db = level_db[:, powers.any(axis=1)]
    floor_db = np.median(heard_db[::2, ::2]) if heard_db.size else 0
    top_db = max(level_db.max(), floor_db + _LEAST_RANGE_DB)
    floor_db = max(floor_db, top_db - _MOST_RANGE_DB)
    shades = (255 * ((level_db - floor_db) / (top_db - floor_db)).clip(0, 1)).astype(np.uint8)
    rows = np.linspace(shown.high_hz, shown.low_hz, 2 * height + 1)[1::2] / rate * size - bins.start
    return _png(shades, rows)


def _padded(recording: Recording, channel: int, first: int, count: int) -> NDArray[np.float32]:
    """With silence before the recording's start and after its end."""
    rate, samples = recording.info.sample_rate, np.zeros(count, np.float32)
    read = recording.excerpt(first / rate, (first + count) / rate)[min(channel, recording.info.channels) - 1]
    samples[max(0, -first) :][: len(read)] = read
    return samples


def _png(shades: NDArray[np.uint8], rows: NDArray[np.float64]) -> bytes:
    """`rows` are the fractional bins that the picture's rows show."""
    below = rows.astype(int).clip(0, len(shades) - 1)
    share = (rows - below).clip(0, 1).astype(np.float32)[:, np.newaxis]
    pixels = shades[below] * (1 - share) + shades[np.minimum(below + 1, len(shades) - 1)] * share
    picture, png = Image.fromarray((pixels * (rows < len(shades))[:, np.newaxis]).astype(np.uint8)), io.BytesIO()
    picture.putpalette(_PALETTE)
    picture.save(png, "PNG", compress_level=0)  # it only crosses this computer
    return png.getvalue()
