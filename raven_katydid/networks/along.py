"""Scores along audio that is longer than one of them covers: for detection, and for training from clip labels."""

from collections.abc import Sequence

import keras
from keras import ops

from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.networks.assembly import power_trunk, split_features
from raven_katydid.networks.spectrogram import Tensor


def scores_from(
    network: keras.Model, features: Tensor, frames: Tensor, front_end: FrontEnd, *, training: bool = False
) -> Tensor:
    """From what the trunk made of that many frames to [stretches, scores, classes], on `front_end.scored`'s grid."""
    trunk, head, scores = map(network.get_layer, ("trunk", "head", "scores"))
    if front_end.per_frame:
        return scores(head(features, training=training))
    if front_end.per_segment:
        return ops.expand_dims(scores(head(features, training=training)), 1)

    frames_per_advance = front_end.advance // front_end.hop
    count = (frames - front_end.frames) // frames_per_advance + 1
    lengths = (_lengths(trunk, front_end.bins, front_end.frames + more) for more in (0, frames_per_advance))
    segments = []
    for along, length, longer in zip(keras.tree.flatten(features), *lengths, strict=False):
        places = ops.arange(count, dtype="int32")[:, None] * (longer - length) + ops.arange(length, dtype="int32")
        segments.append(ops.reshape(ops.take(along, places, axis=1), (-1, length, along.shape[-1])))
    values = scores(head(keras.tree.pack_sequence_as(features, segments), training=training))
    return ops.reshape(values, (-1, count, values.shape[-1]))


def _lengths(trunk: keras.Model, bins: int, frames: int) -> Sequence[int]:
    """Of each of the trunk's outputs, in time."""
    return [output.shape[1] for output in keras.tree.flatten(trunk.compute_output_spec(keras.Input((bins, frames))))]


class BestOfClip(keras.Model):
    """Scores a clip by its best segments, so that a label for the clip teaches the network where the call is."""

    def __init__(self, network: keras.Model, front_end: FrontEnd, *, on_power: bool = False) -> None:
        super().__init__()
        self.network, self.front_end, self.built = network, front_end, True
        self.trunk, self.time_axis = (power_trunk(network), 1) if on_power else (network.get_layer("trunk"), 2)

    def call(self, clips: Tensor, training: bool = False) -> Tensor:
        features, _ = split_features(self.trunk(clips, training=training), self.network.get_layer("head"))
        scores = scores_from(
            self.network, features, ops.shape(clips)[self.time_axis], self.front_end, training=training
        )
        # The best alone would leave all other segments untaught.
        weights = scores * scores
        return ops.sum(weights * scores, axis=1) / (ops.sum(weights, axis=1) + 1e-20)
