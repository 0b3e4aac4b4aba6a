"""`koogu.train`, on Keras 3."""

import json
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import keras
import numpy as np

from model_bundle import koogu
from model_bundle.saved_model import Signature, write_frozen
from raven_katydid.atomic import atomic_folder, is_free, write_text
from raven_katydid.dataset.sampling import class_weights
from raven_katydid.errors import UsageError
from raven_katydid.files import StrPath, absolute
from raven_katydid.networks.spectrogram import Tensor
from raven_katydid.training.checkpoint import History
from raven_katydid.training.fitting import Regimen, fit, seed_everything, weighted_cross_entropy

_KNOWN_KEYS = {"batch_size", "epochs", "optimizer", "weighted_loss", "l2_weight_decay", "learning_rate"}
_KNOWN_KEYS |= {"lr_change_at_epochs", "lr_update_factors", "dropout_rate", "epochs_between_evals"}


def train(
    data_feeder: Any,
    model_dir: StrPath,
    data_settings: Mapping[str, Any],
    model_architecture: Any,
    training_config: Mapping[str, Any],
    verbose: int = 2,
    *,
    random_seed: int | None = None,
    **architecture_options: Any,
) -> History:
    """Fit any Koogu feeder to any architecture that builds on Keras 3, and write a Koogu model.

    The arguments are `koogu.train`'s. Progress goes to the `raven_katydid` logger, whatever `verbose` is.
    """
    target = absolute(model_dir) / koogu.FOLDER
    if not is_free(target):
        raise UsageError(f"{target}: already holds a model. Choose another model_dir.")
    if wrong := sorted({"batch_size", "epochs"} - training_config.keys() | training_config.keys() - _KNOWN_KEYS):
        raise UsageError(f"training_config needs batch_size and epochs, and only keys that Koogu knows: see {wrong}.")
    audio_settings, spec_settings = data_settings["audio_settings"], data_settings.get("spec_settings")
    if random_seed is not None:
        seed_everything(random_seed)
    if "dropout_rate" in training_config:
        architecture_options["dropout_rate"] = training_config["dropout_rate"]
    network = model_architecture(data_feeder.data_shape, data_feeder.num_classes, True, **architecture_options)

    optimizer = training_config.get("optimizer", ["Adam", {}])
    if isinstance(optimizer, list | tuple):
        optimizer = keras.optimizers.get({"class_name": optimizer[0], "config": dict(optimizer[1])})
    loss = _loss(network, data_feeder, model_architecture.multilabel, training_config)
    regimen = Regimen(
        training_config["epochs"],
        training_config["batch_size"],
        _learning_rate(training_config),
        optimizer,
        loss,
        training_config.get("epochs_between_evals", 5),
    )
    history = fit(network, data_feeder, regimen)

    signatures: dict[str, Signature] = {
        koogu.SPECTROGRAMS: (lambda x: network(x, training=False), data_feeder.data_shape)
    }
    if transformation := data_feeder.get_shape_transformation_info():
        shape, steps = transformation
        steps = steps if isinstance(steps, list | tuple) else [steps]

        def from_waveforms(clips: Tensor) -> Tensor:
            return network(reduce(lambda x, step: step(x), steps, clips), training=False)

        signatures[koogu.WAVEFORMS] = (from_waveforms, shape)
    with atomic_folder(target) as partial:
        write_frozen(signatures, partial)
        koogu.write_assets(partial, data_feeder.class_names, audio_settings, spec_settings)
    write_text(target.with_name("training_history.json"), json.dumps(history))
    return history


def _loss(network: keras.Model, feeder: Any, multilabel: bool, config: Mapping[str, Any]) -> Callable[..., Tensor]:
    weights = class_weights(feeder.training_samples_per_class) if config.get("weighted_loss", True) else np.float32(1)
    binary = weighted_cross_entropy(weights)
    decay = config.get("l2_weight_decay") or 0
    kernels = [weight for weight in network.trainable_weights if "kernel" in weight.name and decay]

    def loss(labels: Tensor, scores: Tensor) -> Tensor:
        error = binary(labels, scores) if multilabel else keras.ops.categorical_crossentropy(labels * weights, scores)
        return error + decay * sum(keras.ops.sum(keras.ops.square(kernel)) for kernel in kernels)

    return loss


def _learning_rate(config: Mapping[str, Any]) -> Callable[[float], float]:
    rate = config.get("learning_rate", 0.001)
    if (changes := config.get("lr_change_at_epochs")) is not None:
        factors = config.get("lr_update_factors") or ()
        if len(factors) != len(changes) + 1:
            raise UsageError("lr_update_factors needs one more value than lr_change_at_epochs.")
        return lambda done: rate * factors[np.searchsorted(changes, int(done), side="right")]
    if callable(rate):
        return lambda done: rate(int(done) + 1)
    rates = np.atleast_1d(rate)
    return lambda done: float(rates[min(int(done), len(rates) - 1)])
