"""Writing a SavedModel that old TensorFlow runtimes load, and running one the way they do."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from model_bundle.bundle import GRAPH_FILE, graph_files
from model_bundle.description import BundleError, Description
from model_bundle.graph_safety import unsafe_operations

MAX_SEGMENT_SAMPLES = 50_000_000
_WRITTEN = (GRAPH_FILE, "variables/variables.index", "variables/variables.data-00000-of-00001")

Signature = tuple[Callable[[Any], Any], Sequence[int | None]]
"""A function from inputs to scores, and the shape of one input."""


def write_frozen(signatures: Mapping[str, Signature], folder: Path) -> None:
    """Save with every weight as a constant: runtimes before 2.10 cannot load Keras 3's variables."""
    module = tf.Module()
    served = {name: _frozen(*signature) for name, signature in signatures.items()}
    module.served = served
    (folder / "variables").mkdir(parents=True, exist_ok=True)
    with _in_memory() as root:
        tf.saved_model.save(module, root, signatures=served)
        for name in _WRITTEN:
            with tf.io.gfile.GFile(f"{root}/{name}", "rb") as file:
                (folder / name).write_bytes(file.read())


@contextmanager
def _in_memory() -> Iterator[str]:
    """A folder in TensorFlow's own file system.

    On disk it takes brackets for a pattern, and on Windows fails on accents, even in the path of the working folder.
    """
    root = f"ram://{uuid.uuid4().hex}"
    try:
        yield root
    finally:
        for path in tf.io.gfile.glob(f"{root}/*") + tf.io.gfile.glob(f"{root}/variables/*"):
            with suppress(tf.errors.NotFoundError):
                tf.io.gfile.remove(path)


def of_about(samples: int, function: Callable[[Any], Any]) -> Signature:
    """Also takes segments that are a little short or long. More than that is a wrong setting, and fails aloud."""
    slack = min(max(8, samples // 100), samples // 4)

    def scores(segments: Any) -> Any:
        is_near = tf.abs(tf.shape(segments)[1] - samples) <= slack
        with tf.control_dependencies([tf.Assert(is_near, [f"This model takes segments of {samples} samples."])]):
            # Mirrored through the last sample, since silence after a loud sound would be a click.
            onward = 2 * segments[:, -1:] - tf.reverse(segments[:, -slack - 1 : -1], [1])
        return function(tf.reshape(tf.concat([segments, onward], 1)[:, :samples], [-1, samples]))

    return scores, [None]


def signature_names(folder: Path) -> list[str]:
    return list(_read_meta_graph(folder).signature_def)


def _frozen(function: Callable[[Any], Any], shape: Sequence[int | None]) -> Any:
    spec = tf.TensorSpec([None, *shape], tf.float32, name="inputs")
    constant = convert_variables_to_constants_v2(tf.function(function, autograph=False).get_concrete_function(spec))
    return tf.function(lambda inputs: {"scores": constant(inputs)[0]}, input_signature=[spec], autograph=False)


class SessionModel:
    """A bundle's graph in a TensorFlow v1 session, which is how Raven and PAMGuard load one from Java."""

    def __init__(self, folder: Path, description: Description) -> None:
        self.folder = folder
        meta_graph = _read_meta_graph(folder)
        if unsafe := unsafe_operations(meta_graph):
            raise BundleError(
                f"{folder}: is refused, as its graph has operations that can read or write files or run Python, "
                f"or that are unknown: {', '.join(unsafe)}."
            )
        signatures = {name: one for name, one in meta_graph.signature_def.items() if not name.startswith("__")}
        signature = _choose(signatures, description, folder)
        self.input = _tensor(signature.inputs, description.input_name, "input", folder)
        self.output = _tensor(signature.outputs, description.output_name, "output", folder)
        self.samples = _segment_length(self.input, description, folder)

        self.session = tf.compat.v1.Session(graph=tf.Graph())
        with _in_memory() as root, self.session.graph.as_default():
            for name in graph_files(folder):
                with tf.io.gfile.GFile(f"{root}/{name}", "wb") as file:
                    file.write((folder / name).read_bytes())
            try:
                tf.compat.v1.saved_model.loader.load(self.session, meta_graph.meta_info_def.tags, root)
            except (tf.errors.OpError, OSError, RuntimeError, ValueError, KeyError) as error:
                raise BundleError(f"{folder}: is truncated or damaged, and does not load ({_gist(error)}).") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.session.close()

    def scores(self, segments: NDArray[np.float32]) -> NDArray[np.float32]:
        """From [segments, samples] to [segments, classes]."""
        unit_axes = (1,) * max(0, len(self.input.tensor_shape.dim) - 2)
        try:
            return self.session.run(self.output.name, {self.input.name: segments.reshape(segments.shape + unit_axes)})
        except (tf.errors.FailedPreconditionError, tf.errors.NotFoundError) as error:
            raise BundleError(
                f"{self.folder}: loads, but fails on its first run because its variables are not restored in a "
                "session, as happens to a Keras 3 model inside a tf.Module. Freeze the weights to constants."
            ) from error
        except (tf.errors.OpError, ValueError) as error:
            raise BundleError(f"{self.folder}: loads, but fails when it is run ({_gist(error)}).") from error

    def frozen(self) -> Callable[[Any], Any]:
        """The graph as a function from [segments, samples] to scores, to be traced into another graph."""
        output_node = self.output.name.split(":")[0]
        try:
            with self.session.graph.as_default():
                constant = tf.compat.v1.graph_util.convert_variables_to_constants(
                    self.session, self.session.graph.as_graph_def(), [output_node]
                )
        except (tf.errors.OpError, ValueError, AssertionError, KeyError) as error:
            raise BundleError(f"{self.folder}: its weights cannot be frozen ({_gist(error)}).") from error
        shape = [-1, self.samples, *[1] * (len(self.input.tensor_shape.dim) - 2)]

        def scores(segments: Any) -> Any:
            inputs = {self.input.name: tf.reshape(segments, shape)}
            return tf.graph_util.import_graph_def(constant, inputs, [self.output.name], name="model")[0]

        return scores


def _read_meta_graph(folder: Path) -> Any:
    path = folder / GRAPH_FILE
    try:
        saved = saved_model_pb2.SavedModel.FromString(path.read_bytes())
    except DecodeError as error:
        raise BundleError(f"{path}: is truncated or damaged.") from error
    for meta_graph in saved.meta_graphs:
        if list(meta_graph.meta_info_def.tags) == ["serve"]:
            return meta_graph
    raise BundleError(f'{path}: is truncated, or holds no graph tagged "serve".')


def _choose(signatures: Mapping[str, Any], description: Description, folder: Path) -> Any:
    """The signature that is named or, for hosts that name none, the one that takes waveforms."""
    names = [description.signature]
    if description.signature is None:
        by_preference = sorted(signatures, key=lambda name: name != "serving_default")
        inputs = [(name, one) for name in by_preference for one in signatures[name].inputs.values()]
        names = [name for name, one in inputs if _shape(one)[1:2] in ([description.samples], [-1])] or [None]
    if names[0] not in signatures:
        wanted = f'named "{names[0]}"' if names[0] else f"that takes {description.samples} samples"
        raise BundleError(f"{folder}: its graph has no signature {wanted}. It has: {', '.join(signatures) or 'none'}.")
    return signatures[str(names[0])]


def _tensor(tensors: Mapping[str, Any], name: str | None, role: str, folder: Path) -> Any:
    if (name or min(tensors, default="")) not in tensors or (role == "input" and len(tensors) > 1):
        raise BundleError(f'{folder}: its signature should have the {role} "{name}", but has: {", ".join(tensors)}.')
    return tensors[name or min(tensors)]


def _shape(tensor: Any) -> list[int]:
    return [axis.size for axis in tensor.tensor_shape.dim]


def _segment_length(tensor: Any, description: Description, folder: Path) -> int:
    shape = _shape(tensor)
    if tensor.dtype != tf.float32.as_datatype_enum or len(shape) < 2 or shape[0] != -1 or set(shape[2:]) - {1}:
        raise BundleError(
            f"{folder}: its input must be float32 [any batch, samples], not {tf.as_dtype(tensor.dtype).name} {shape}."
        )
    samples = shape[1] if shape[1] > 0 else description.samples or 0
    if not 0 < samples <= MAX_SEGMENT_SAMPLES:
        raise BundleError(f"{folder}: its input needs a fixed number of samples, of at most {MAX_SEGMENT_SAMPLES:,}.")
    return samples


def _gist(error: Exception) -> str:
    lines = str(getattr(error, "message", error)).strip().splitlines()
    return (lines[-1] if lines else type(error).__name__).strip()[:300]
