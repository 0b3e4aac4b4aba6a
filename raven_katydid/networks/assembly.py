"""Whole networks: built new, loaded from a model folder, or given new classes."""

import math
import zipfile
from collections.abc import Sequence
from pathlib import Path

import keras

from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.errors import KatydidError
from raven_katydid.model.card import KERAS_FILE
from raven_katydid.networks import crnn, mobilenet, quasi_densenet, stream
from raven_katydid.networks.spectrogram import Spectrogram, Tensor

NETWORKS = {"stream": stream, "quasi-densenet": quasi_densenet, "mobilenet": mobilenet, "crnn": crnn}


def build_network(name: str, front_end: FrontEnd, class_count: int, *, shapes: bool = True) -> keras.Model:
    parts, options = NETWORKS[name], {"shapes": shapes} if name == "stream" else {}
    trunk, head = parts.trunk(front_end, **options), parts.head(front_end, **options)
    return _assemble(trunk, head, (front_end.bins, front_end.frames), class_count)


def load_network(model: Path) -> keras.Model:
    path = model / KERAS_FILE
    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise KatydidError(f"{path}: is missing, truncated or damaged. Copy the whole model folder again.") from error


def with_classes(network: keras.Model, old_names: Sequence[str], new_names: Sequence[str]) -> keras.Model:
    """The same trunk and head under new scores. Classes that stay keep their weights."""
    result = _assemble(network.get_layer("trunk"), network.get_layer("head"), network.input_shape[1:], len(new_names))
    old_weights, new_weights = (model.get_layer("scores").get_weights() for model in (network, result))
    for number, name in enumerate(new_names):
        if name in old_names:
            for old, new in zip(old_weights, new_weights, strict=True):
                new[..., number] = old[..., old_names.index(name)]
    result.get_layer("scores").set_weights(new_weights)
    return result


def score_segments(network: keras.Model, segments: Tensor, front_end: FrontEnd) -> Tensor:
    """From raw [segments, samples] to [segments, classes], each segment on its own."""
    return network(Spectrogram(front_end).call(segments), training=False)


def _assemble(trunk: keras.Model, head: keras.Model, shape: tuple[int, ...], class_count: int) -> keras.Model:
    inputs = keras.Input(shape)
    # Starting at the odds of one class among many saves the first steps from learning only that.
    prior = keras.initializers.Constant(-math.log(class_count + 1))
    scores = keras.layers.Dense(class_count, "sigmoid", bias_initializer=prior, name="scores")
    values = scores(head(trunk(inputs)))
    # Where every frame has scores, the segment's are the best of them.
    return keras.Model(inputs, keras.layers.GlobalMaxPooling1D()(values) if values.ndim == 3 else values)
