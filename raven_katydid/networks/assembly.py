"""Whole networks: built new, loaded from a model folder, or given new classes."""

import math
import zipfile
from collections.abc import Sequence
from pathlib import Path

import keras
from keras.layers import Dense

from raven_katydid.audio.front_end import FRAMES_PER_CELL, FrontEnd
from raven_katydid.errors import KatydidError
from raven_katydid.model.card import KERAS_FILE
from raven_katydid.networks import crnn, mobilenet, quasi_densenet, stream
from raven_katydid.networks.spectrogram import Spectrogram, Tensor

NETWORKS = {"stream": stream, "quasi-densenet": quasi_densenet, "mobilenet": mobilenet, "crnn": crnn}
BOX_LAYERS = ("inside", "bands")
"""Of a network that boxes calls. It has these outputs after its scores."""
_FIRST_LOGIT = -4.0


def build_network(
    name: str, front_end: FrontEnd, class_count: int, *, shapes: bool = True, boxes: bool = False
) -> keras.Model:
    if name == "stream":
        trunk = stream.trunk(front_end, shapes=shapes, boxes=boxes and stream.has_room_for_boxes(front_end))
        head = stream.head(front_end, shapes=shapes)
    else:
        trunk, head = NETWORKS[name].trunk(front_end), NETWORKS[name].head(front_end)
    return _assemble(trunk, head, (front_end.bins, front_end.frames), class_count)


def has_boxes(network: keras.Model) -> bool:
    return len(network.outputs) > 1


def load_network(model: Path, *, boxes: bool = False) -> keras.Model:
    """With its scores alone, unless `boxes` asks for all that it has."""
    path = model / KERAS_FILE
    try:
        network = keras.saving.load_model(path, compile=False, safe_mode=True)
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise KatydidError(f"{path}: is missing, truncated or damaged. Copy the whole model folder again.") from error
    if boxes or not has_boxes(network):
        return network
    whole, head = network.get_layer("trunk"), network.get_layer("head")
    trunk = keras.Model(whole.input, whole.outputs[:-1], name="trunk")
    return _joined(keras.Input(network.input_shape[1:]), trunk, head, [network.get_layer("scores")])


def with_classes(network: keras.Model, old_names: Sequence[str], new_names: Sequence[str]) -> keras.Model:
    """The same trunk and head under new scores. Classes that stay keep their weights."""
    result = _assemble(network.get_layer("trunk"), network.get_layer("head"), network.input_shape[1:], len(new_names))
    kept = [name for name in new_names if name in old_names]
    sources, targets = ([names.index(name) for name in kept] for names in (old_names, new_names))
    for layer in ("scores", *(BOX_LAYERS if has_boxes(network) else ())):
        old_weights, new_weights = (model.get_layer(layer).get_weights() for model in (network, result))
        for old, new in zip(old_weights, new_weights, strict=True):
            new.reshape(-1, len(new_names))[:, targets] = old.reshape(-1, len(old_names))[:, sources]
        result.get_layer(layer).set_weights(new_weights)
    return result


def takes_band_power(network: keras.Model) -> bool:
    return any(layer.name == stream.FLOOR for layer in network.get_layer("trunk").layers)


def power_trunk(network: keras.Model) -> keras.Model:
    whole = network.get_layer("trunk")
    return keras.Model(whole.get_layer(stream.FLOOR).input, whole.outputs, name="trunk")


def from_band_power(network: keras.Model, frames: int) -> keras.Model:
    """`stream` without its first layer, and with the same weights. It takes the power in [frames, bands]."""
    trunk, head = power_trunk(network), network.get_layer("head")
    inputs = keras.Input((frames, trunk.input_shape[-1]))
    last_layers = [network.get_layer(name) for name in ("scores", *(BOX_LAYERS if has_boxes(network) else ()))]
    return _joined(inputs, trunk, head, last_layers)


def split_features(features: Tensor, head: keras.Model) -> tuple[Tensor, list[Tensor]]:
    """A trunk's outputs as those for the head, and any that are left for the boxes."""
    if not isinstance(features, list | tuple):
        return features, []
    return list(features[: len(head.inputs)]), list(features[len(head.inputs) :])


def score_segments(network: keras.Model, segments: Tensor, front_end: FrontEnd) -> Tensor:
    """From raw [segments, samples] to [segments, classes], each segment on its own."""
    return network(Spectrogram(front_end).call(segments), training=False)


def _assemble(trunk: keras.Model, head: keras.Model, shape: tuple[int, ...], class_count: int) -> keras.Model:
    # Starting at the odds of one class among many saves the first steps from learning only that.
    prior = keras.initializers.Constant(-math.log(class_count + 1))
    last_layers = [Dense(class_count, "sigmoid", bias_initializer=prior, name="scores")]
    if len(trunk.outputs) > len(head.inputs):
        rare = keras.initializers.Constant(_FIRST_LOGIT)
        last_layers.append(
            Dense(FRAMES_PER_CELL * class_count, kernel_initializer="zeros", bias_initializer=rare, name="inside")
        )
        last_layers.append(Dense(2 * class_count, kernel_initializer="zeros", name="bands"))
    return _joined(keras.Input(shape), trunk, head, last_layers)


def _joined(inputs: Tensor, trunk: keras.Model, head: keras.Model, last_layers: Sequence[Dense]) -> keras.Model:
    features, cells = split_features(trunk(inputs), head)
    values = last_layers[0](head(features))
    # Where every frame has scores, the segment's are the best of them.
    scores = keras.layers.GlobalMaxPooling1D()(values) if values.ndim == 3 else values
    return keras.Model(inputs, [scores, *(layer(cells[0]) for layer in last_layers[1:])] if cells else scores)
