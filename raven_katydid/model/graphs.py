"""Running a model's graph: on ONNX Runtime or, for an imported one that does not convert, in TensorFlow."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import get_args

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from raven_katydid.errors import KatydidError
from raven_katydid.files import digest
from raven_katydid.model.card import (
    CARD_FILE,
    ONNX_FILE,
    SAVED_MODEL_FOLDER,
    Graph,
    ImportedGraph,
    Input,
    ModelCard,
    Output,
)
from raven_katydid.tensorflow_start import load_tensorflow

log = logging.getLogger(__name__)

POWER_INPUT = "power"
"""The name of an input that takes the spectrogram as power, and not in dB."""
BAND_INPUTS = ("bands", "levels")
"""Of a graph that takes what `audio.bands` makes. It may lack the second."""


def describe_graph(onnx: bytes) -> Graph:
    return _described(onnx, _session(onnx))


class OnnxGraph:
    def __init__(self, folder: Path, card: ModelCard) -> None:
        self._path = path = folder / ONNX_FILE
        if not path.is_file():
            raise KatydidError(f"{path}: is missing. Copy the whole model folder.")
        onnx = path.read_bytes()
        if card.graph and card.graph.digest != digest(onnx):
            raise KatydidError(
                f"{path}: is not the graph that {CARD_FILE} describes. It is truncated or damaged, or another "
                "model's. Copy the whole model folder again."
            )
        try:
            self._session = _session(onnx)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise KatydidError(f"{path}: is truncated or damaged. Copy it again.") from error
        self.declared = card.graph or _described(onnx, self._session)
        self.input_names = [one.name for one in self._session.get_inputs()]
        self.input_shape = self._session.get_inputs()[0].shape
        self.made_for: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        outputs = self._session.get_outputs()[0].shape[-1]
        if isinstance(outputs, int) and outputs != len(card.classes):
            raise KatydidError(f"{path}: gives {outputs} scores, but {CARD_FILE} lists {len(card.classes)} classes.")

    def __call__(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        return self.outputs(inputs)["scores"]

    def outputs(self, *inputs: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
        try:
            outputs = self._session.run(None, dict(zip(self.input_names, inputs, strict=True)))
        except Exception as error:
            raise KatydidError(f"{self._path}: does not run on what {CARD_FILE} describes ({error}).") from error
        return dict(zip(self.declared.outputs, outputs, strict=False))


def _session(onnx: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    providers = [
        name
        for name in ("CUDAExecutionProvider", "CPUExecutionProvider")
        if name in onnxruntime.get_available_providers()
    ]
    return onnxruntime.InferenceSession(onnx, options, providers=providers)


def _described(onnx: bytes, session: onnxruntime.InferenceSession) -> Graph:
    source = session.get_inputs()[0]
    if len(source.shape) == 2:
        return Graph(digest=digest(onnx), input="waveform")
    outputs = get_args(Output)[: len(session.get_outputs())]
    takes: Input = "bands" if source.name in BAND_INPUTS else "power" if source.name == POWER_INPUT else "decibels"
    return Graph(digest=digest(onnx), input=takes, outputs=outputs)


def in_tensorflow(folder: Path, graph: ImportedGraph) -> Callable[[NDArray[np.float32]], NDArray[np.float32]]:
    log.warning("This model does not convert to ONNX, so it runs in TensorFlow, which is slower.")
    load_tensorflow()
    from model_bundle.saved_model import SessionModel

    with KatydidError.from_bundle_errors():
        return SessionModel(folder / SAVED_MODEL_FOLDER, graph.description).scores
