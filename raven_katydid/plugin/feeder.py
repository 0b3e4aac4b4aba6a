"""Koogu feeders that keep soft and all-zero labels, shuffle fully, and leave the audio on disk."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import tensorflow as tf
from koogu.data.feeder import BaseFeeder
from numpy.typing import NDArray

from raven_katydid.audio.front_end import QUIETEST_PEAK
from raven_katydid.audio.recording import Samples
from raven_katydid.cores import usable_cores
from raven_katydid.dataset.building import Dataset
from raven_katydid.dataset.impulse_responses import forest_responses, read_impulse_responses
from raven_katydid.dataset.labels import UNKNOWN
from raven_katydid.dataset.lower_rates import lower_rates, rate_odds, through_rate
from raven_katydid.dataset.sampling import sampling_odds
from raven_katydid.dataset.segments import Segments
from raven_katydid.dataset.strangers import stranger, stranger_odds
from raven_katydid.networks.spectrogram import Tensor, normalise, spectrogram_db
from raven_katydid.plugin.augmentations import Clips
from raven_katydid.plugin.chains import Chain, Step, steps_from
from raven_katydid.project.settings import CHAINS, AugmentationSettings, Settings

MOST_VALIDATION_SEGMENTS = 640
"""Validation runs after every epoch, and only to draw a curve."""

_EPOCH_LIMITS = np.array([1600, 9600])
_USUAL_SEGMENT_S = 0.8


class LabelledClips(Clips, Protocol):
    @property
    def length(self) -> int: ...
    @property
    def labels(self) -> NDArray[np.float32]: ...
    @property
    def kinds(self) -> NDArray[np.str_]: ...


class Feeder(BaseFeeder):
    """Feeds [bins, frames] dB spectrograms with their labels.

    Every pass over the training set is a new epoch, whose order and augmentations follow from `seed` and
    `epoch` alone. `chains` holds the augmentations for each kind of source. With `odds`, an epoch is
    `epoch_size` draws at those odds; without, it is all segments in a new order.
    """

    def __init__(
        self,
        training: LabelledClips,
        validation: LabelledClips,
        class_names: Sequence[str],
        shape: list[int],
        *,
        chains: Mapping[str, Chain] | None = None,
        overlay: AugmentationSettings | None = None,
        odds: NDArray[np.float64] | None = None,
        epoch_size: int | None = None,
        seed: int = 0,
    ) -> None:
        counts = (np.count_nonzero(clips.labels, axis=0) for clips in (training, validation))
        super().__init__(shape, *counts, list(class_names))
        self.training, self.validation = training, validation
        self.chains, self.overlay, self.odds, self.seed = dict(chains or {}), overlay, odds, seed
        self.epoch_size = epoch_size or len(training)
        self.epoch = 0

    @abstractmethod
    def spectrogram(self, clips: Tensor) -> Tensor: ...

    @property
    def training_samples(self) -> int:
        return self.epoch_size

    @property
    def validation_samples(self) -> int:
        return len(self.validation)

    def get_shape_transformation_info(self) -> tuple[list[int], Callable[[Tensor], Tensor]]:
        return [self.training.length], lambda clips: self.transform(clips, None, False)[0]

    def pre_transform(self, sample: Tensor, label: Tensor, is_training: bool, **example: Any) -> tuple[Tensor, Tensor]:
        return self._augmented(Chain.on_waveform, sample, is_training, **example), label

    def transform(self, sample: Tensor, label: Tensor, is_training: bool, **example: Any) -> tuple[Tensor, Tensor]:
        return self.spectrogram(normalise(sample)), label

    def post_transform(self, sample: Tensor, label: Tensor, is_training: bool, **example: Any) -> tuple[Tensor, Tensor]:
        return self._augmented(Chain.on_spectrogram, sample, is_training, **example), label

    def make_dataset(self, is_training: bool, batch_size: int, **kwargs: Any) -> tf.data.Dataset:
        signature = (
            tf.TensorSpec([self.training.length], tf.float32),
            tf.TensorSpec([self.num_classes], tf.float32),
            tf.TensorSpec([], tf.int32),
            tf.TensorSpec([2], tf.int64),
        )
        examples = self._training_examples if is_training else self._validation_examples
        count = self.epoch_size if is_training else len(self.validation)
        # Batch norm learns nothing good from a last batch of one or two.
        whole_batches = is_training and count >= batch_size
        options = tf.data.Options()
        # At the end of each epoch, TensorFlow would wait up to a minute for its tuner to wake.
        options.autotune.enabled = False
        return (
            tf.data.Dataset.from_generator(examples, output_signature=signature)
            .apply(tf.data.experimental.assert_cardinality(count))
            .map(
                lambda clip, label, chain, seed: self._apply_augmentations_and_transformations(
                    clip, label, is_training, chain=chain, seed=seed
                ),
                num_parallel_calls=usable_cores(),
                deterministic=True,
            )
            .batch(batch_size, drop_remainder=whole_batches)
            .prefetch(2)
            .with_options(options)
        )

    def _augmented(
        self,
        method: Callable[..., Tensor],
        sample: Tensor,
        is_training: bool,
        chain: Tensor = 0,
        seed: Tensor | None = None,
    ) -> Tensor:
        if not (is_training and self.chains):
            return sample
        branches = [lambda one=one: method(one, sample, seed) for one in self.chains.values()]
        return tf.switch_case(tf.convert_to_tensor(chain), [*branches, lambda: sample])

    def _training_examples(self) -> Iterator[tuple[Any, ...]]:
        random = np.random.default_rng([self.seed, self.epoch])
        self.epoch += 1
        if self.odds is None:
            rounds = -(-self.epoch_size // len(self.training))
            order = np.concatenate([random.permutation(len(self.training)) for _ in range(rounds)])[: self.epoch_size]
        else:
            order = random.choice(len(self.training), self.epoch_size, p=self.odds)
        chain_numbers = {kind: number for number, kind in enumerate(self.chains)}
        for row, partner in zip(order, random.permutation(order), strict=True):
            clip, label = self.training[row], self.training.labels[row]
            if self.overlay and random.random() < self.overlay.probability and label.any():
                clip = _overlaid(clip, self.training[partner], random.uniform(*self.overlay.db))
                label = np.maximum(label, self.training.labels[partner])
            kind = self.training.kinds[row]
            chain = chain_numbers.get("field" if kind in ("noise", "generated") else kind, len(self.chains))
            yield clip, label, chain, random.integers(2**62, size=2)

    def _validation_examples(self) -> Iterator[tuple[Any, ...]]:
        for row in range(len(self.validation)):
            yield self.validation[row], self.validation.labels[row], 0, (0, 0)


class SegmentFeeder(Feeder):
    """The feeder that project.toml describes, with `extra_steps` at the end of every chain."""

    training: Segments

    def __init__(self, dataset: Dataset, settings: Settings, extra_steps: Sequence[Step] = ()) -> None:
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
        count = 1.5 * np.sum(~dataset.training.is_background) if training.clip_s else len(dataset.training)
        usual_size = int(np.clip(count, *share * _EPOCH_LIMITS)) if is_sampled else None
        held_out = np.random.default_rng(0).permutation(len(dataset.validation))[
            : int(share * MOST_VALIDATION_SEGMENTS)
        ]
        super().__init__(
            dataset.training,
            dataset.validation.subset(np.sort(held_out)),
            dataset.class_names,
            [front_end.bins, front_end.frames],
            chains={kind: chain(kind) for kind in CHAINS},
            overlay=augmentation.overlay,
            odds=sampling_odds(dataset.training) if is_sampled else None,
            epoch_size=training.segments_per_epoch or usual_size,
            seed=training.seed,
        )
        # To a detector of any call at all, a stranger is no background.
        self._strangers = 0 if settings.classes.merge_into else augmentation.strangers
        self._class_tops_hz = [one.high_hz for one in dataset.classes]
        self._lower_rate_share = augmentation.lower_rates
        self.lower_rates = lower_rates(front_end, self._class_tops_hz) if augmentation.lower_rates else []
        """The sample rates below the network's own that it is taught."""
        self._reclaimed = dataset.reclaimed
        has_more = training.reclaim_focal and training.epochs > 1 and len(dataset.reclaimed) > len(dataset.training)
        self.reclaims_from = training.epochs // 2 if has_more else None
        """The epoch, counted from 0, from which the held-out focal recordings are trained on."""

    def spectrogram(self, clips: Tensor) -> Tensor:
        return spectrogram_db(clips, self.front_end)

    def pre_transform(self, sample: Tensor, label: Tensor, is_training: bool, **example: Any) -> tuple[Tensor, Tensor]:
        """The rate is lowered last, or what the chain adds would fill the band again."""
        sample, label = super().pre_transform(sample, label, is_training, **example)
        if not (is_training and self.lower_rates):
            return sample, label
        draws = tf.random.stateless_uniform([2], example["seed"] + tf.constant([1, 0], tf.int64))

        def lowered() -> tuple[Tensor, Tensor]:
            clip, known = tf.numpy_function(self._at_lower_rate, [sample, label, draws[1]], [tf.float32] * 2, False)
            return tf.ensure_shape(clip, sample.shape), tf.ensure_shape(known, label.shape)

        return tf.cond(draws[0] < self._lower_rate_share, lowered, lambda: (sample, label))

    def _at_lower_rate(self, clip: Samples, label: NDArray[np.float32], share: float) -> tuple[Samples, np.ndarray]:
        rate = self.lower_rates[np.searchsorted(rate_odds(self.lower_rates).cumsum()[:-1], share)]
        is_held = [self.front_end.holds(high_hz, rate) for high_hz in self._class_tops_hz]
        return through_rate(clip, self.front_end.sample_rate, rate), np.where(is_held, label, np.float32(UNKNOWN))

    def _training_examples(self) -> Iterator[tuple[Any, ...]]:
        if self.reclaims_from is not None and self.epoch >= self.reclaims_from:
            self.training = self._reclaimed
            self.odds = None if self.odds is None else sampling_odds(self.training)
        return self._with_strangers(super()._training_examples())

    def _with_strangers(self, examples: Iterator[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
        random = np.random.default_rng([self.seed, self.epoch, 1])
        odds = stranger_odds(self.training, self.odds)
        if odds is None:
            yield from examples
            return
        rows = random.choice(len(odds), self.epoch_size, p=odds)
        for row, (clip, label, chain, seed) in zip(rows, examples, strict=True):
            moved = stranger(self.training[row], self.front_end, random) if random.random() < self._strangers else None
            yield (clip, label, chain, seed) if moved is None else (moved, 0 * label, CHAINS.index("focal"), seed)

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
