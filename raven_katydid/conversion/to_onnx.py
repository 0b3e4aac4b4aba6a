"""A trained network as the ONNX graph that `model.graphs` runs."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf
import tf2onnx
from onnx import helper
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.conversion.onnx_tuning import taking_power, tuned
from raven_katydid.conversion.real_fft import without_complex_numbers
from raven_katydid.model.graphs import BAND_INPUTS
from raven_katydid.networks.along import scores_from
from raven_katydid.networks.assembly import BOX_LAYERS, split_features, takes_band_power
from raven_katydid.networks.spectrogram import Tensor
from raven_katydid.networks.stream import FLOOR
from raven_katydid.networks.stream_layers import Levels

OPSET = 17


def to_onnx(network: keras.Model, front_end: FrontEnd) -> bytes:
    """The graph takes one stretch, and gives [scores, classes] and then, for each cell, any of `BOX_LAYERS`."""
    if takes_band_power(network):
        return _from_bands(network, front_end).SerializeToString()

    def outputs(by_time: Tensor) -> list[Tensor]:
        features = network.get_layer("trunk")(tf.transpose(by_time, [0, 2, 1]))
        return _outputs(network, features, tf.shape(by_time)[1], front_end)

    frames = front_end.frames if front_end.per_segment else None
    signature = [tf.TensorSpec([1, frames, front_end.bins], tf.float32, name="spectrogram")]
    return taking_power(_converted(outputs, signature)).SerializeToString()


def _from_bands(network: keras.Model, front_end: FrontEnd) -> Any:
    """`stream` without the layers that `audio.bands` stands in for."""
    whole = network.get_layer("trunk")
    floor = whole.get_layer(FLOOR)
    cuts = [floor, *(one for one in whole.layers if isinstance(one, Levels) and one.input is floor.output)]
    trunk = keras.Model([layer.output for layer in cuts], whole.outputs)

    def outputs(power: Tensor, *levels: Tensor) -> list[Tensor]:
        features = trunk([tf.transpose(power, [0, 2, 1]), *(tf.expand_dims(one, -1) for one in levels)])
        return _outputs(network, features, tf.shape(power)[2], front_end)

    shape = [1, floor.output.shape[-1], None]
    graph = _converted(outputs, [tf.TensorSpec(shape, tf.float32, name) for name in BAND_INPUTS[: len(cuts)]])
    helper.set_model_props(graph, {"bins": str(front_end.bins), "range_db": str(floor.range_db)})
    return graph


def _outputs(network: keras.Model, from_trunk: Tensor, frames: Tensor, front_end: FrontEnd) -> list[Tensor]:
    features, cells = split_features(from_trunk, network.get_layer("head"))
    # On a plain matrix, a dense layer becomes one operation.
    boxes = [network.get_layer(name)(tf.squeeze(one, 0)) for one in cells for name in BOX_LAYERS]
    return [scores_from(network, features, frames, front_end)[0], *boxes]


def _converted(outputs: Callable[..., list[Tensor]], signature: list[tf.TensorSpec]) -> Any:
    graph, _ = tf2onnx.convert.from_function(tf.function(outputs, autograph=False), signature, opset=OPSET)
    return tuned(graph)


def waveform_graph_to_onnx(scores: Callable[[Tensor], Tensor], samples: int) -> bytes:
    """For a frozen graph with its own spectrogram. The result takes one [1, samples] segment."""
    traced = tf.function(scores, autograph=False).get_concrete_function(tf.TensorSpec([1, samples], tf.float32))
    flat = convert_variables_to_constants_v2(traced)  # inlines the graph's functions
    inputs, outputs = ([tensor.name for tensor in tensors] for tensors in (flat.inputs, flat.outputs))
    with tf.Graph().as_default():
        folded = tf2onnx.tf_loader.tf_optimize(inputs, outputs, flat.graph.as_graph_def())
    real = tf.compat.v1.graph_util.extract_sub_graph(without_complex_numbers(folded), [outputs[0].split(":")[0]])
    graph, _ = tf2onnx.convert.from_graph_def(real, input_names=inputs, output_names=outputs, opset=OPSET)
    return tuned(graph).SerializeToString()
