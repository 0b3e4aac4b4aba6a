"""A trained network as the ONNX graph that `model.scorer` runs."""

import keras
import tensorflow as tf
import tf2onnx

from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.networks.spectrogram import Tensor
from raven_katydid.networks.stream import score_along

OPSET = 17


def to_onnx(network: keras.Model, front_end: FrontEnd) -> bytes:
    """The graph takes one [1, frames, bins] dB spectrogram and gives [segments, classes]."""

    def scores(by_time: Tensor) -> Tensor:
        spectrogram = tf.transpose(by_time, [0, 2, 1])
        if front_end.per_segment:
            return network(spectrogram, training=False)
        return score_along(network, spectrogram, front_end)

    frames = front_end.frames if front_end.per_segment else None
    signature = [tf.TensorSpec([1, frames, front_end.bins], tf.float32, name="spectrogram")]
    graph, _ = tf2onnx.convert.from_function(tf.function(scores, autograph=False), signature, opset=OPSET)
    return graph.SerializeToString()
