"""The default feeder, which mixes and augments `band_power` and so needs no FFT for each example."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import tensorflow as tf

from raven_katydid.audio.filterbanks import log_bands
from raven_katydid.audio.front_end import QUIETEST_PEAK
from raven_katydid.dataset.building import Dataset
from raven_katydid.dataset.invented import with_invented_call
from raven_katydid.dataset.power_store import PowerStore
from raven_katydid.dataset.strangers import stranger_power
from raven_katydid.networks.stream import MOST_BANDS
from raven_katydid.plugin.band_power import Mixing, PowerMixer
from raven_katydid.plugin.chains import Step
from raven_katydid.plugin.feeder import prefetched
from raven_katydid.plugin.segment_feeder import Draw, SegmentFeeder
from raven_katydid.project.settings import Settings

_JITTER_FRAMES = 2
"""Enough for a call to meet the network's strides in every way, and too little to change its label."""


class PowerFeeder(SegmentFeeder):
    """Feeds [frames, bands] to `networks.assembly.from_band_power`. Its chains must work on power."""

    def __init__(
        self, dataset: Dataset, settings: Settings, extra_steps: Sequence[Step] = (), *, boxes: bool = False
    ) -> None:
        super().__init__(dataset, settings, extra_steps, boxes=boxes)
        bands = log_bands(self.front_end.first_bin, self.front_end.bins, MOST_BANDS)
        self._store = PowerStore(dataset.recordings, self.front_end, bands)
        self._mixer = PowerMixer(self._store)

    def make_dataset(self, is_training: bool, batch_size: int, **kwargs: Any) -> tf.data.Dataset:
        count = self._count(is_training, batch_size)

        def batches() -> Iterator[tuple[Any, Any]]:
            draws = islice(self._draws(is_training), count)
            while examples := [self._example(*drawn, is_training) for drawn in islice(draws, batch_size)]:
                sounds, *targets = map(np.stack, zip(*examples, strict=True))
                yield sounds, tuple(targets) if self._boxes else targets[0]

        sounds = tf.TensorSpec([None, self.front_end.frames, self._store.bands.shape[1]], tf.float32)
        labels = tf.TensorSpec([None, self.num_classes], tf.float32)
        signature = sounds, (labels, *self._target_specs(None)) if self._boxes else labels
        fed = tf.data.Dataset.from_generator(batches, output_signature=signature)
        return prefetched(fed.apply(tf.data.experimental.assert_cardinality(-(-count // batch_size))))

    def _example(self, draw: Draw, random: np.random.Generator, is_training: bool) -> tuple[np.ndarray, ...]:
        mixer, rows = self._mixer, [row for row in (draw.row, draw.partner) if row is not None]
        shifts = random.uniform(-_JITTER_FRAMES, _JITTER_FRAMES, 2) * is_training
        sounds, places = zip(*map(self._store.read, map(draw.segments.place, rows), shifts), strict=True)
        sound, moments, lookalikes = sounds[0], [], None
        for call in self._boxes.calls_at(places[0]) if self._boxes else ():
            if call.first < len(sound) - 1 and call.stop > 1:
                moments.append(
                    mixer.loudest_moment(sound, slice(max(0, call.first), call.stop), call.low_hz, call.high_hz)
                )
        if draw.partner is not None:
            sound = mixer.add(sound, sounds[1], mixer.gain_for(sound, sounds[1], draw.partner_db), random)
        if draw.hosts_stranger:
            samples, lookalikes = with_invented_call(draw.segments[draw.row], self._classes, self.front_end, random)
            sound = self._store.of_samples(samples)
        elif (
            draw.is_stranger and (moved := stranger_power(draw.segments[draw.row], self.front_end, random)) is not None
        ):
            sound, rows, places, moments = moved @ self._store.bands, [], (), []
        if is_training and (name := self._chain_name(draw.kind)):
            sound = self.chains[name].on_power(sound, Mixing(mixer, random, moments))
        if draw.rate:
            sound = sound * mixer.passed_at(draw.rate)
        label = self._label(draw, rows, lookalikes)
        return sound + QUIETEST_PEAK**2, label, *(self._boxes(places, label, random) if self._boxes else ())
