"""The optimizer that project.toml names."""

import keras
from keras import ops

from raven_katydid.networks.assembly import BOX_LAYERS
from raven_katydid.networks.spectrogram import Tensor
from raven_katydid.project.settings import TrainingSettings

_LAST_LAYERS = {"scores", *BOX_LAYERS}


def optimizer_for(settings: TrainingSettings) -> keras.optimizers.Optimizer:
    rate, decay = settings.learning_rate, settings.weight_decay or None
    if settings.optimizer == "adam":
        return keras.optimizers.Adam(rate, weight_decay=decay)
    return KernelMuon(rate, weight_decay=decay, adam_weight_decay=decay, momentum=0.9, ns_steps=3)


class KernelMuon(keras.optimizers.Muon):
    """Keras's own leaves convolutions to Adam. This one takes each kernel as a matrix of inputs by outputs."""

    def _should_use_adamw(self, variable: keras.Variable) -> bool:
        # Muon is for the layers that mix channels, between the first and the scores.
        return (
            variable.ndim < 2 or min(variable.shape[-2:]) == 1 or not _LAST_LAYERS.isdisjoint(variable.path.split("/"))
        )

    def zeropower_via_newtonschulz5(self, x: Tensor, steps: int) -> Tensor:
        return ops.reshape(super().zeropower_via_newtonschulz5(_as_matrix(x), steps), x.shape)

    def lr_adjust(self, x: Tensor) -> Tensor:
        return ops.reshape(super().lr_adjust(_as_matrix(x)), x.shape)


def _as_matrix(kernel: Tensor) -> Tensor:
    return ops.reshape(kernel, (-1, kernel.shape[-1]))
