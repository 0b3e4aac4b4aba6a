"""The feeder that project.toml describes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from raven_katydid.audio.front_end import QUIETEST_PEAK
from raven_katydid.audio.recording import Samples
from raven_katydid.dataset.box_targets import BoxTargets
from raven_katydid.dataset.building import Dataset
from raven_katydid.dataset.impulse_responses import forest_responses, read_impulse_responses
from raven_katydid.dataset.invented import with_invented_call
from raven_katydid.dataset.labels import UNKNOWN
from raven_katydid.dataset.lower_rates import lower_rates, rate_odds, through_rate
from raven_katydid.dataset.sampling import sampling_odds
from raven_katydid.dataset.segments import Segments
from raven_katydid.dataset.strangers import stranger, stranger_odds
from raven_katydid.networks.spectrogram import Tensor, normalise, spectrogram_db
from raven_katydid.plugin.chains import Chain, Step, steps_from
from raven_katydid.plugin.feeder import Example, Feeder
from raven_katydid.project.settings import CHAINS, Settings

MOST_VALIDATION_SEGMENTS = 640
"""Validation runs after every epoch, and only to draw a curve."""

_EPOCH_LIMITS, _LIMITS_WITH_BOXES = (1600, 9600), (2400, 4800)
"""A segment teaches more when it says where its calls are."""
_USUAL_SEGMENT_S = 0.8
_CLIP_ROUNDS, _QUICK_CLIP_ROUNDS = 1.5, 10
"""An epoch's clips for each that holds a call. `stream` has time for more."""


@dataclass(frozen=True)
class Draw:
    """What one example is made of."""

    segments: Segments
    row: int
    partner: int | None = None
    """A second row, to be overlaid at `partner_db`."""
    partner_db: float = 0
    is_stranger: bool = False
    rate: int = 0
    """The lower sample rate at which it is heard, if any."""

    @property
    def kind(self) -> str:
        return self.segments.kinds[self.row]

    @property
    def hosts_stranger(self) -> bool:
        """It is background for an invented call, and not a call to be moved."""
        return self.is_stranger and self.kind != "focal"


class SegmentFeeder(Feeder):
    """Augments waveforms, with `extra_steps` at the end of every chain. With `boxes` it teaches where calls are."""

    training: Segments

    def __init__(
        self, dataset: Dataset, settings: Settings, extra_steps: Sequence[Step] = (), *, boxes: bool = False
    ) -> None:
        self.front_end = front_end = dataset.front_end
        augmentation, training = settings.augmentation, settings.training
        folder = augmentation.impulse_responses
        responses = read_impulse_responses(folder, front_end) if folder else forest_responses(front_end.sample_rate)

        def chain(kind: str) -> Chain:
            steps = steps_from(
                getattr(augmentation, kind), front_end, backgrounds=dataset.additive, impulse_responses=responses
            )
            return Chain([*steps, *extra_steps])

        is_sampled = training.balance == "sampling"
        # Long clips come in smaller numbers, so that an epoch takes about as long.
        share = min(1, round(_USUAL_SEGMENT_S / front_end.segment_s, 2))
        # Hours of noise say no more about where a call lies in its clip.
        rounds = _CLIP_ROUNDS if front_end.per_segment else _QUICK_CLIP_ROUNDS
        count = rounds * dataset.training.has_calls.sum() if training.clip_s else len(dataset.training)
        limits = np.array(_LIMITS_WITH_BOXES if boxes else _EPOCH_LIMITS)
        usual_size = int(np.clip(count, *share * limits)) if is_sampled else None
        held_out = np.random.default_rng(0).permutation(len(dataset.validation))[
            : int(share * MOST_VALIDATION_SEGMENTS)
        ]
        super().__init__(
            dataset.training,
            dataset.validation.subset(np.sort(held_out)),
            dataset.class_names,
            [front_end.bins, front_end.frames],
            chains={kind: chain(kind) for kind in CHAINS},
            odds=sampling_odds(dataset.training) if is_sampled else None,
            epoch_size=training.segments_per_epoch or usual_size,
            seed=training.seed,
        )
        self._overlay = augmentation.overlay
        bands_hz = {one.name: (one.low_hz, one.high_hz) for one in dataset.classes}
        self._boxes = BoxTargets(dataset.recordings, bands_hz, front_end) if boxes else None
        # To a detector of any call at all, a stranger is no background.
        self._strangers = 0 if settings.classes.merge_into else augmentation.strangers
        self._classes = dataset.classes
        tops_hz = [one.high_hz for one in dataset.classes]
        self._lower_rate_share = augmentation.lower_rates
        self.lower_rates = lower_rates(front_end, tops_hz) if augmentation.lower_rates else []
        """The sample rates below the network's own that it is taught."""
        self._is_held = {rate: np.array([front_end.holds(top, rate) for top in tops_hz]) for rate in self.lower_rates}
        self._reclaimed = dataset.reclaimed
        has_more = len(dataset.reclaimed) > len(dataset.training)
        self.reclaims_from = training.epochs // 2 if has_more else None
        """The epoch, counted from 0, from which `Dataset.reclaimed` is trained on."""

    def spectrogram(self, clips: Tensor) -> Tensor:
        return spectrogram_db(clips, self.front_end)

    def pre_transform(self, sample: Tensor, label: Tensor, is_training: bool, **example: Any) -> tuple[Tensor, Tensor]:
        """The rate is lowered last, or what the chain adds would fill the band again."""
        sample, label = super().pre_transform(sample, label, is_training, **example)
        if not (is_training and self.lower_rates):
            return sample, label
        rate = example["rate"]

        def lowered() -> Tensor:
            arguments = [sample, self.front_end.sample_rate, rate]
            return tf.ensure_shape(tf.numpy_function(through_rate, arguments, tf.float32, False), sample.shape)

        return tf.cond(rate > 0, lowered, lambda: sample), label

    def _signature(self) -> Example:
        targets = {"targets": self._target_specs()} if self._boxes else {}
        return super()._signature() | {"rate": tf.TensorSpec([], tf.int32), **targets}

    def _target_specs(self, *batch: None) -> tuple[tf.TensorSpec, ...]:
        return tuple(
            tf.TensorSpec([*batch, *shape], tf.float32) for shape in (self._boxes.shapes if self._boxes else ())
        )

    def _examples(self, is_training: bool) -> Iterator[Example]:
        for draw, random in self._draws(is_training):
            clip, rows, lookalikes = draw.segments[draw.row], [draw.row], None
            if draw.partner is not None:
                clip, rows = _overlaid(clip, draw.segments[draw.partner], draw.partner_db), [draw.row, draw.partner]
            if draw.hosts_stranger:
                clip, lookalikes = with_invented_call(clip, self._classes, self.front_end, random)
            elif draw.is_stranger and (moved := stranger(clip, self.front_end, random)) is not None:
                clip, rows = moved, []
            label = self._label(draw, rows, lookalikes)
            example = {"clip": clip, "label": label, "rate": draw.rate, **self._chain_and_seed(draw.kind, random)}
            if self._boxes:
                example["targets"] = self._boxes([draw.segments.place(row) for row in rows], label, random)
            yield example

    def _draws(self, is_training: bool) -> Iterator[tuple[Draw, np.random.Generator]]:
        if is_training and self.reclaims_from is not None and self.epoch >= self.reclaims_from:
            self.training = self._reclaimed
            self.odds = None if self.odds is None else sampling_odds(self.training)
        segments, rows, random = self._next_epoch(is_training)
        if not is_training:
            yield from ((Draw(segments, row), random) for row in rows)
            return
        count, odds = len(rows), stranger_odds(segments, self.odds)
        partners, levels_db = random.permutation(rows), random.uniform(*self._overlay.db, count)
        is_overlaid = (random.random(count) < self._overlay.probability) & segments.has_calls[rows]
        if self._boxes:  # or it would learn that an echo is a second animal
            is_overlaid &= ~((segments.labels[rows] > 0) & (segments.labels[partners] > 0)).any(axis=1)
        is_stranger = random.random(count) < (0 if odds is None else self._strangers)
        rows = np.where(is_stranger, random.choice(len(segments), count, p=odds), rows)
        rates = random.choice(self.lower_rates, count, p=rate_odds(self.lower_rates)) if self.lower_rates else 0
        rates = np.where(random.random(count) < self._lower_rate_share, rates, 0).tolist()
        for at, row in enumerate(rows.tolist()):
            partner = partners[at] if is_overlaid[at] and not is_stranger[at] else None
            yield Draw(segments, row, partner, levels_db[at], is_stranger[at], rates[at]), random

    def _label(self, draw: Draw, rows: Sequence[int], lookalikes: NDArray[np.bool_] | None) -> NDArray[np.float32]:
        """Of a mixture of those rows. A class that is unknown in one of them is unknown, unless another holds it."""
        labels = draw.segments.labels[rows]
        label = labels.max(axis=0, initial=0)
        is_known = (label > 0) | (labels != UNKNOWN).all(axis=0)
        if lookalikes is not None:  # or a class from few recordings would be denied in any other
            is_known &= ~lookalikes
        return np.where(is_known & self._is_held.get(draw.rate, True), label, np.float32(UNKNOWN))

    def preview(self) -> dict[str, dict[str, NDArray[np.float32]]]:
        """For each kind of source, a call's spectrogram as it is, and after each augmentation on its own."""
        rows = {}
        seed = tf.constant([self.seed, 0], tf.int64)
        for kind, chain in self.chains.items():
            strength = self.training.labels.max(axis=1) * (self.training.kinds == kind)
            if strength.any():
                clearest = np.flatnonzero(strength == strength.max())
                row = clearest[len(clearest) // 2]
                clip = tf.constant(self.training[row])
                pictures = {"Original": self.spectrogram(normalise(clip))}
                for step in chain.steps:
                    alone = Chain([Step(step.augmentation, 1)])
                    picture = alone.on_spectrogram(self.spectrogram(normalise(alone.on_waveform(clip, seed))), seed)
                    pictures[f"{type(step.augmentation).__name__}, {step.probability:.0%}"] = picture
                name = self.class_names[self.training.labels[row].argmax()]
                rows[f"{name} ({kind})"] = {title: picture.numpy() for title, picture in pictures.items()}
        return rows


def _overlaid(clip: Samples, other: Samples, db: float) -> Samples:
    gain = 10 ** (db / 20) * float(np.abs(clip).max()) / max(float(np.abs(other).max()), QUIETEST_PEAK)
    return clip + np.float32(gain) * other
