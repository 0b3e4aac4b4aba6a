"""The losses of the two outputs that box calls, against `dataset.box_targets`."""

from keras import ops

from raven_katydid.networks.spectrogram import Tensor

_INSIDE_WEIGHT = 3
_BAND_WEIGHT = 2
"""Each against the scores' loss for one class."""


def inside_loss(weights: Tensor, logits: Tensor) -> Tensor:
    """Cross-entropy, whose label is the sign of each weight."""
    logits = ops.reshape(logits, ops.shape(weights))
    return _INSIDE_WEIGHT * ops.mean(ops.abs(weights) * ops.softplus(logits) - ops.relu(weights) * logits)


def band_loss(points: Tensor, steps: Tensor) -> Tensor:
    """The distance between the edges given and those drawn, at a few cells inside calls."""
    class_count = steps.shape[-1] // 2
    cell, number = (ops.cast(points[..., column], "int32") for column in (0, 1))
    first_rows = ops.arange(ops.shape(steps)[0], dtype="int32")[:, None] * ops.shape(steps)[1]
    at_cells = ops.take(ops.reshape(steps, (-1, 2, class_count)), first_rows + cell, axis=0)
    given = ops.sum(at_cells * ops.one_hot(number, class_count)[:, :, None], axis=-1)
    return _BAND_WEIGHT / class_count * ops.mean(ops.sum(ops.abs(given - points[..., 2:4]), -1) * points[..., 4])
