"""Koogu feeders that keep soft and all-zero labels, shuffle fully, and leave the audio on disk."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Protocol

import numpy as np
import tensorflow as tf
from koogu.data.feeder import BaseFeeder
from numpy.typing import NDArray

from raven_katydid.cores import usable_cores
from raven_katydid.networks.spectrogram import Tensor, normalise
from raven_katydid.plugin.augmentations import Clips
from raven_katydid.plugin.chains import Chain

Example = dict[str, Any]
"""`clip` and `label`, any further `targets`, and what the feeder's steps need to know."""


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
        odds: NDArray[np.float64] | None = None,
        epoch_size: int | None = None,
        seed: int = 0,
    ) -> None:
        counts = (np.count_nonzero(clips.labels > 0, axis=0) for clips in (training, validation))
        super().__init__(shape, *counts, list(class_names))
        self.training, self.validation = training, validation
        self.chains, self.odds, self.seed = dict(chains or {}), odds, seed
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
        def fed(example: Example) -> tuple[Tensor, Any]:
            clip, label, targets = example.pop("clip"), example.pop("label"), example.pop("targets", ())
            sample, label = self._apply_augmentations_and_transformations(clip, label, is_training, **example)
            return sample, (label, *targets) if targets else label

        count = self._count(is_training, batch_size)
        examples = tf.data.Dataset.from_generator(
            lambda: islice(self._examples(is_training), count), output_signature=self._signature()
        )
        examples = examples.apply(tf.data.experimental.assert_cardinality(count))
        return prefetched(examples.map(fed, num_parallel_calls=usable_cores(), deterministic=True).batch(batch_size))

    def _count(self, is_training: bool, batch_size: int) -> int:
        """Batch norm learns nothing good from a last batch of one or two."""
        return (self.epoch_size // batch_size * batch_size or self.epoch_size) if is_training else len(self.validation)

    def _signature(self) -> Example:
        return {
            "clip": tf.TensorSpec([self.training.length], tf.float32),
            "label": tf.TensorSpec([self.num_classes], tf.float32),
            "chain": tf.TensorSpec([], tf.int32),
            "seed": tf.TensorSpec([2], tf.int64),
        }

    def _augmented(
        self,
        method: Callable[..., Tensor],
        sample: Tensor,
        is_training: bool,
        chain: Tensor = 0,
        seed: Tensor | None = None,
        **_: Any,
    ) -> Tensor:
        if not (is_training and self.chains):
            return sample
        branches = [lambda one=one: method(one, sample, seed) for one in self.chains.values()]
        return tf.switch_case(tf.convert_to_tensor(chain), [*branches, lambda: sample])

    def _next_epoch(self, is_training: bool) -> tuple[Any, NDArray[np.int64], np.random.Generator]:
        """The clips, the rows of them to feed, and the source of the epoch's other draws."""
        if not is_training:
            return self.validation, np.arange(len(self.validation)), np.random.default_rng(0)
        random = np.random.default_rng([self.seed, self.epoch])
        self.epoch += 1
        if self.odds is not None:
            return self.training, random.choice(len(self.training), self.epoch_size, p=self.odds), random
        rounds = -(-self.epoch_size // len(self.training))
        order = np.concatenate([random.permutation(len(self.training)) for _ in range(rounds)])
        return self.training, order[: self.epoch_size], random

    def _examples(self, is_training: bool) -> Iterator[Example]:
        clips, rows, random = self._next_epoch(is_training)
        for row in rows:
            yield {"clip": clips[row], "label": clips.labels[row], **self._chain_and_seed(clips.kinds[row], random)}

    def _chain_and_seed(self, kind: str, random: np.random.Generator) -> Example:
        return {"chain": [*self.chains, None].index(self._chain_name(kind)), "seed": random.integers(2**62, size=2)}

    def _chain_name(self, kind: str) -> str | None:
        name = "field" if kind in ("noise", "generated") else kind
        return name if name in self.chains else None


def prefetched(batches: tf.data.Dataset) -> tf.data.Dataset:
    options = tf.data.Options()
    # At the end of each epoch, TensorFlow would wait up to a minute for its tuner to wake.
    options.autotune.enabled = False
    return batches.prefetch(2).with_options(options)
