"""Prepared audio as the power in a few bands, worked out when it is first asked for and kept while there is room."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from raven_katydid.audio.front_end import FrontEnd, power
from raven_katydid.audio.recording import Samples
from raven_katydid.dataset.box_targets import Place
from raven_katydid.dataset.preparation import PreparedRecording

_MOST_BYTES = 400e6
_FRAMES_PER_BLOCK = 256
_MOST_PHASES = 4
_FRAMES_WORTH_A_PHASE = 500_000
"""Little audio is framed in several ways, or each short call would always look exactly the same."""


class PowerStore:
    def __init__(
        self, recordings: Sequence[PreparedRecording], front_end: FrontEnd, bands: NDArray[np.float32]
    ) -> None:
        """`bands` has the weights of [bins, bands]."""
        self._audio, self.front_end, self.bands = [one.audio for one in recordings], front_end, bands
        self._begins = [one.stretches[:, 0].copy() for one in self._audio]
        frames = sum(np.diff(one.stretches).sum() * one.channels for one in self._audio) / front_end.hop
        self._phases = int(np.clip(_FRAMES_WORTH_A_PHASE / frames, 1, _MOST_PHASES))
        self._block = lru_cache(int(_MOST_BYTES / (2 * _FRAMES_PER_BLOCK * bands.shape[1])))(self._work_out)

    def of_samples(self, samples: Samples) -> Samples:
        return power(samples, self.front_end) @ self.bands

    def read(self, place: Place, shift: float = 0) -> tuple[Samples, Place]:
        """[frames, bands] from about `shift` frames after the place, and the place at which they truly begin."""
        (recording, channel, first), front_end = place, self.front_end
        stretch = max(0, int(self._begins[recording].searchsorted(first, "right")) - 1)
        begin, stop = self._audio[recording].stretches[stretch].tolist()
        latest = (stop - begin - front_end.segment) * self._phases // front_end.hop
        steps = round(((first - begin) / front_end.hop + shift) * self._phases)
        frame, phase = divmod(max(0, min(steps, latest)), self._phases)
        origin = begin + phase * front_end.hop // self._phases
        number, within = divmod(frame, _FRAMES_PER_BLOCK)
        numbers = range(number, number + (within + front_end.frames - 1) // _FRAMES_PER_BLOCK + 1)
        halves = np.concatenate([self._block(recording, channel, origin, stop, one) for one in numbers])
        whole = np.left_shift(halves[within : within + front_end.frames], 16, dtype=np.uint32)
        return whole.view(np.float32), (recording, channel, origin + frame * front_end.hop)

    def _work_out(self, recording: int, channel: int, origin: int, stop: int, number: int) -> NDArray[np.uint16]:
        """The upper half of each float, which is within 0.04 dB."""
        first, length = (
            origin + number * _FRAMES_PER_BLOCK * self.front_end.hop,
            (_FRAMES_PER_BLOCK + 1) * self.front_end.hop,
        )
        samples = self._audio[recording].read(channel, first, length) if first < stop else np.zeros(length, np.float32)
        return (self.of_samples(samples).view(np.uint32) >> 16).astype(np.uint16)
