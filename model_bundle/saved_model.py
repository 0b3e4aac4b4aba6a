"""Writing a SavedModel that old TensorFlow runtimes load, and running one the way they do."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from model_bundle.description import BundleError, Description

Signature = tuple[Callable[[Any], Any], Sequence[int]]
"""A function from inputs to scores, and the shape of one input."""


def write_frozen(signatures: Mapping[str, Signature], folder: Path) -> None:
    """Save with every weight as a constant: runtimes before 2.10 cannot load Keras 3's variables."""
    module = tf.Module()
    served = {name: _frozen(*signature) for name, signature in signatures.items()}
    module.served = served
    tf.saved_model.save(module, str(folder), signatures=served)


def _frozen(function: Callable[[Any], Any], shape: Sequence[int]) -> Any:
    spec = tf.TensorSpec([None, *shape], tf.float32, name="inputs")
    constant = convert_variables_to_constants_v2(tf.function(function, autograph=False).get_concrete_function(spec))
    return tf.function(lambda inputs: {"scores": constant(inputs)[0]}, input_signature=[spec], autograph=False)


class SessionModel:
    """A SavedModel in a TensorFlow v1 session, which is how Raven and PAMGuard load one from Java."""

    def __init__(self, folder: Path, description: Description) -> None:
        self.folder = folder
        self.session = tf.compat.v1.Session(graph=tf.Graph())
        try:
            with self.session.graph.as_default():
                meta_graph = tf.compat.v1.saved_model.loader.load(self.session, ["serve"], str(folder))
        except (tf.errors.OpError, OSError, RuntimeError, ValueError, KeyError) as error:
            raise BundleError(f"{folder}: does not load in a TensorFlow session ({_gist(error)}).") from error
        signature = meta_graph.signature_def[description.signature]
        self.input = signature.inputs[description.input_name or min(signature.inputs)]
        self.output = signature.outputs[description.output_name or min(signature.outputs)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.session.close()

    def scores(self, segments: NDArray[np.float32]) -> NDArray[np.float32]:
        """From [segments, samples] to [segments, classes]."""
        unit_axes = (1,) * max(0, len(self.input.tensor_shape.dim) - 2)
        try:
            return self.session.run(self.output.name, {self.input.name: segments.reshape(segments.shape + unit_axes)})
        except tf.errors.FailedPreconditionError as error:
            raise BundleError(
                f"{self.folder}: loads, but fails on its first run because its variables are not restored in a "
                "session, as happens to a Keras 3 model inside a tf.Module. Freeze the weights to constants."
            ) from error
        except (tf.errors.OpError, ValueError) as error:
            raise BundleError(f"{self.folder}: loads, but fails when it is run ({_gist(error)}).") from error


def _gist(error: Exception) -> str:
    lines = str(getattr(error, "message", error)).strip().splitlines()
    return (lines[-1] if lines else type(error).__name__).strip()[:300]
