"""Going back to parts of one channel of a recording."""

from contextlib import suppress

import numpy as np

from raven_katydid.audio.recording import Recording, Samples
from raven_katydid.errors import AudioError

_SPARE_S = 0.06
"""Read on either side of what is asked for, which is often wanted next. In a compressed file, going back is slow."""


class Track:
    def __init__(self, recording: Recording, channel: int | None, length: int) -> None:
        """`channel` counts from 1, and None mixes them all. `length` is in samples that can be read."""
        self._recording, self._channel, self.length = recording, channel, length
        self.sample_rate = recording.info.sample_rate
        self._first, self._held = 0, np.empty(0, np.float32)

    def read(self, first: int, stop: int) -> Samples:
        """Not to be changed. It has silence before the start, past the end, and where the file is damaged."""
        held_to = self._first + len(self._held)
        if first < self._first or stop > held_to:
            spare = round(_SPARE_S * self.sample_rate)
            if self._first <= first and first - spare < held_to:
                begin = max(self._first, first - spare)
                self._held = np.concatenate([self._held[begin - self._first :], self._fetch(held_to, stop + spare)])
            else:
                self._held = self._fetch(begin := first - spare, stop + spare)
            self._first = begin
        return self._held[first - self._first : stop - self._first]

    def _fetch(self, first: int, stop: int) -> Samples:
        begin, heard = min(max(0, first), stop), self._held[:0]
        with suppress(AudioError):  # the first reading has reported that
            block = self._recording.excerpt(begin / self.sample_rate, min(stop, self.length) / self.sample_rate)
            heard = block.mean(axis=0) if self._channel is None else block[self._channel - 1]
        return heard if len(heard) == stop - first else np.pad(heard, (begin - first, stop - begin - len(heard)))
