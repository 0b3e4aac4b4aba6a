"""The training loop."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from numpy.typing import NDArray

from raven_katydid.dataset.labels import UNKNOWN
from raven_katydid.errors import KatydidError
from raven_katydid.networks.spectrogram import Tensor
from raven_katydid.progress import track
from raven_katydid.project.settings import TrainingSettings
from raven_katydid.training.checkpoint import Checkpoint, History

log = logging.getLogger(__name__)

_PAPER_DROPS = (20 / 60, 40 / 60, 50 / 60)
_WARM_UP_SHARE = 0.05


@dataclass(frozen=True)
class Regimen:
    epochs: int
    batch_size: int
    learning_rate: Callable[[float], float]
    """Of the epochs done so far, with their fraction."""
    optimizer: Any
    loss: Any
    validate_every: int = 1
    validate_until: int | None = None
    """The number of epochs after which the validation set is no longer unheard."""


def seed_everything(seed: int) -> None:
    keras.utils.set_random_seed(seed)
    if tf.config.list_physical_devices("GPU"):  # on a CPU, every operation used here already repeats exactly
        log.info("Training on the GPU.")
        tf.config.experimental.enable_op_determinism()


def learning_rate_schedule(settings: TrainingSettings) -> Callable[[float], float]:
    def steps(epochs_done: float) -> float:
        drops = sum(int(epochs_done) >= share * settings.epochs - 1e-9 for share in _PAPER_DROPS)
        return settings.learning_rate / 10**drops

    def cosine(epochs_done: float) -> float:
        share = epochs_done / settings.epochs
        return settings.learning_rate * min(1, 0.02 + share / _WARM_UP_SHARE) * (1 + math.cos(math.pi * share)) / 2

    return steps if settings.schedule == "steps" else cosine


def weighted_cross_entropy(
    class_weights: NDArray[np.float32] | np.float32,
) -> Callable[[Tensor, Tensor], Tensor]:
    """Binary cross-entropy in which each class's positives count `class_weights` times, and negatives once.

    The weight goes with each label rather than each segment, so a segment of two classes serves both and a
    background segment borrows no class's weight. The best score for a soft label is still that label.
    A label of `UNKNOWN` teaches nothing.
    """

    def loss(labels: Tensor, scores: Tensor) -> Tensor:
        weights = ops.where(labels == UNKNOWN, 0.0, 1 + (class_weights - 1) * labels)
        return ops.mean(weights * ops.binary_crossentropy(ops.maximum(labels, 0.0), scores), axis=-1)

    return loss


def fit(network: keras.Model, feeder: Any, regimen: Regimen, checkpoint: Checkpoint | None = None) -> History:
    """Train `network` on any Koogu feeder, going on from `checkpoint` if that holds this same run."""
    # XLA makes these networks slower on a CPU.
    network.compile(regimen.optimizer, regimen.loss, jit_compile=False)
    regimen.optimizer.build(network.trainable_variables)
    history = checkpoint.restore(network) if checkpoint else {}
    done = len(history.setdefault("loss", []))
    history.setdefault("val_loss", [])
    if done:
        log.info("Resuming after epoch %d of %d.", done, regimen.epochs)
    if hasattr(feeder, "epoch"):
        feeder.epoch = done

    training = feeder(True, regimen.batch_size)
    validation = feeder(False, regimen.batch_size) if feeder.validation_samples else None
    steps = max(1, int(feeder.training_samples) // regimen.batch_size)
    with track("Training", (regimen.epochs - done) * steps) as advance:
        for epoch in range(done, regimen.epochs):
            losses = []
            for step, (inputs, labels) in enumerate(training):
                regimen.optimizer.learning_rate = regimen.learning_rate(epoch + min(step / steps, 0.999))
                losses.append(float(network.train_on_batch(inputs, labels, return_dict=True)["loss"]))
                # A fused ReLU turns NaN into 0, so the loss alone can look well while the weights are ruined.
                watched = [inputs, *network.weights] if step + 1 == steps else [inputs]
                if not math.isfinite(losses[-1] + sum(float(ops.sum(values)) for values in watched)):
                    raise KatydidError(
                        f"Training met NaN in epoch {epoch + 1}: {_cause_of_nan(inputs, labels, regimen)}"
                    )
                advance(1)
            history["loss"].append(float(np.mean(losses)))
            is_due = validation is not None and (
                (epoch + 1) % regimen.validate_every == 0 or epoch + 1 == regimen.epochs
            )
            is_due &= regimen.validate_until is None or epoch < regimen.validate_until
            history["val_loss"].append(_mean_loss(network, validation) if is_due else None)
            if checkpoint:
                checkpoint.save(network, history)
            note = f", validation {history['val_loss'][-1]:.4f}" if is_due else ""
            log.info("Epoch %d of %d: loss %.4f%s", epoch + 1, regimen.epochs, history["loss"][-1], note)
    return history


def _mean_loss(network: keras.Model, batches: Any) -> float:
    losses, sizes = [], []
    for batch in batches:
        sizes.append(len(batch[0]))
        # oneDNN can take a hundred times longer for one segment than for two.
        batch = keras.tree.map_structure(lambda part: ops.repeat(part, 2, 0), batch) if sizes[-1] == 1 else batch
        losses.append(network.test_on_batch(*batch, return_dict=True)["loss"])
    return float(np.average(losses, weights=sizes))


def _cause_of_nan(inputs: Tensor, labels: Tensor, regimen: Regimen) -> str:
    if not np.isfinite(inputs).all():
        return "a spectrogram held NaN or infinite values. Check the audio, and any augmentation of your own."
    if not all(np.isfinite(part).all() for part in keras.tree.flatten(labels)):
        return "a label was NaN or infinite."
    return (
        f"the weights diverged at a learning rate of {float(regimen.optimizer.learning_rate):g}. Lower learning_rate."
    )
