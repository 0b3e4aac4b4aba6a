"""A trained network as the ONNX graph that `model.graphs` runs."""

from collections.abc import Callable

import keras
import tensorflow as tf
import tf2onnx
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.conversion.onnx_tuning import taking_power, tuned
from raven_katydid.conversion.real_fft import without_complex_numbers
from raven_katydid.networks.along import outputs_along
from raven_katydid.networks.spectrogram import Tensor

OPSET = 17


def to_onnx(network: keras.Model, front_end: FrontEnd) -> bytes:
    """The graph takes one [1, frames, bins] spectrogram and gives [scores, classes], and any outputs for boxes."""

    def scores(by_time: Tensor) -> list[Tensor]:
        return [output[0] for output in outputs_along(network, tf.transpose(by_time, [0, 2, 1]), front_end)]

    frames = front_end.frames if front_end.per_segment else None
    signature = [tf.TensorSpec([1, frames, front_end.bins], tf.float32, name="spectrogram")]
    graph, _ = tf2onnx.convert.from_function(tf.function(scores, autograph=False), signature, opset=OPSET)
    return taking_power(tuned(graph)).SerializeToString()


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
