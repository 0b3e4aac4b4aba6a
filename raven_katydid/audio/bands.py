"""What the layers `BandPower`, `LocalFloor` and `Levels` make of samples, for `detect`. A test holds them together.

ONNX Runtime takes three times as long over them, with its slow logarithm and a copy for every slice.
"""

import numpy as np

from raven_katydid.audio.filterbanks import log_bands
from raven_katydid.audio.fourier import rfft_parts
from raven_katydid.audio.front_end import DB_PER_NEPER, FrontEnd, frame_count, tapered_frames
from raven_katydid.audio.recording import Samples

SILENCE = 1e-30
_BAND_GROUPS = 8


class Bands:
    """Its arrays are [bands, frames], for a whole number of advances."""

    def __init__(self, front_end: FrontEnd, count: int, range_db: float) -> None:
        self._front_end, self._floor_share = front_end, 10 ** (-range_db / 10)
        weights = log_bands(front_end.first_bin, front_end.bins, count).T.repeat(2, axis=1)
        self._count, self._groups = len(weights), []
        # Each band has few bins, so a few small products are quicker than one large one.
        for bands in np.array_split(np.arange(len(weights)), min(len(weights), _BAND_GROUPS)):
            used = np.flatnonzero(weights[bands].any(axis=0))
            parts = slice(used[0], used[-1] + 1)
            self._groups.append((slice(bands[0], bands[-1] + 1), parts, weights[bands, parts]))

    def power(self, samples: Samples) -> Samples:
        result = np.empty((self._count, frame_count(samples, self._front_end)), np.float32)
        first = 2 * self._front_end.first_bin - 1
        for numbers, frames in tapered_frames(samples, self._front_end):
            squares = rfft_parts(frames)[first : first + 2 * self._front_end.bins]
            np.square(squares, out=squares)
            for bands, parts, weights in self._groups:
                np.matmul(weights, squares[parts], out=result[bands, numbers])
        result += SILENCE + self._front_end.floor
        peaks = self._by_advance(result.max(axis=0)).max(axis=1)
        return np.maximum(result, self._by_frame(self._floor_share * peaks), out=result)

    def levels(self, power: Samples) -> Samples:
        result: Samples = np.log(power)
        result -= self._by_frame(self._by_advance(result.mean(axis=0, dtype=np.float32)).mean(axis=1))
        result *= DB_PER_NEPER
        return result

    def _by_advance(self, by_frame: Samples) -> Samples:
        """A row for each, of the frames that lie wholly within it."""
        return np.append(by_frame, np.float32(0)).reshape(-1, self._front_end.advance // self._front_end.hop)[:, :-1]

    def _by_frame(self, by_advance: Samples) -> Samples:
        return by_advance.repeat(self._front_end.advance // self._front_end.hop)[:-1]
