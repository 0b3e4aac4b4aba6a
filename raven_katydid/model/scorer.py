"""A trained model on ONNX Runtime."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from raven_katydid.audio.filters import butterworth_taps, filter_blocks
from raven_katydid.audio.front_end import FrontEnd, condition, floored_power, normalise, spectrogram_db
from raven_katydid.audio.recording import Recording, Samples
from raven_katydid.audio.resampling import read_at_rate
from raven_katydid.errors import KatydidError
from raven_katydid.files import StrPath, absolute, file_digest
from raven_katydid.model.card import ONNX_FILE, POWER_INPUT, SAVED_MODEL_FOLDER, ImportedGraph, read_card
from raven_katydid.model.foreign import model_folder
from raven_katydid.tensorflow_start import load_tensorflow

log = logging.getLogger(__name__)

Graph = Callable[[NDArray[np.float32]], NDArray[np.float32]]


class Scorer:
    """Our model folder, a Koogu model, a Raven model folder or a .kgu, ready to score audio.

    Each call runs on the calling thread alone, and any number of threads may call at once.
    """

    def __init__(self, model: StrPath) -> None:
        self.folder: Path = model_folder(absolute(model))
        self.card = read_card(self.folder)
        front_end, onnx = self.card.front_end, self.folder / ONNX_FILE
        if isinstance(front_end, ImportedGraph) and not onnx.exists():
            log.warning("%s does not convert to ONNX, so it runs in TensorFlow, which is slower.", model)
            self._graph, input_name = _in_tensorflow(self.folder, front_end), ""
        else:
            self._graph, input_name = _in_onnx_runtime(onnx, len(self.card.classes))
        self._spectrogram = floored_power if input_name == POWER_INPUT else spectrogram_db
        # The cached folder of an imported model is named after its content.
        self.identity = self.folder.name if isinstance(front_end, ImportedGraph) else file_digest(onnx)

    @property
    def name(self) -> str:
        """Tells this model's detections from any other's. Calibration does not change it."""
        return f"{self.card.network} {self.identity[:8]}"

    @property
    def shares_work(self) -> bool:
        """Whether a long stretch is cheaper to score than its segments one by one."""
        return isinstance(self.card.front_end, FrontEnd) and not self.card.front_end.per_segment

    def listen(self, recording: Recording) -> Iterable[Samples]:
        """The recording's blocks as `score` takes them."""
        front_end = self.card.front_end
        blocks = read_at_rate(recording, front_end.sample_rate, flat_to_hz=front_end.high_hz)
        if isinstance(front_end, ImportedGraph) and front_end.filter:
            return filter_blocks(blocks, butterworth_taps(front_end.filter, front_end.sample_rate))
        return blocks

    def score(self, samples: Samples) -> NDArray[np.float32]:
        """Scores, as [segments, classes], of one channel's samples. `front_end.firsts` says where each begins."""
        front_end = self.card.front_end
        segments = sliding_window_view(samples, front_end.segment)[:: front_end.advance]
        if isinstance(front_end, FrontEnd) and self.shares_work:
            whole = samples[: (len(segments) - 1) * front_end.advance + front_end.segment]
            return self._graph(self._spectrogram(whole, front_end)[np.newaxis])
        # One at a time, the paper's network stays in the processor's cache.
        return np.concatenate([self._score_alone(segment[np.newaxis]) for segment in segments])

    def _score_alone(self, segment: Samples) -> NDArray[np.float32]:
        front_end = self.card.front_end
        if isinstance(front_end, FrontEnd):
            return self._graph(self._spectrogram(condition(segment, front_end)[0], front_end)[np.newaxis])
        # Koogu's graphs divide silence by its peak.
        return np.nan_to_num(self._graph(normalise(segment) if front_end.normalise else segment), nan=0)


def _in_onnx_runtime(path: Path, class_count: int) -> tuple[Graph, str]:
    if not path.is_file():
        raise KatydidError(f"{path}: is missing. Copy the whole model folder.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    providers = [
        name
        for name in ("CUDAExecutionProvider", "CPUExecutionProvider")
        if name in onnxruntime.get_available_providers()
    ]
    try:
        session = onnxruntime.InferenceSession(path.read_bytes(), options, providers=providers)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise KatydidError(f"{path}: is truncated or damaged. Copy it again.") from error
    outputs = session.get_outputs()[0].shape[-1]
    if isinstance(outputs, int) and outputs != class_count:
        raise KatydidError(f"{path}: gives {outputs} scores, but model.json lists {class_count} classes.")
    name = session.get_inputs()[0].name
    return lambda inputs: session.run(None, {name: inputs})[0], name


def _in_tensorflow(folder: Path, graph: ImportedGraph) -> Graph:
    load_tensorflow()
    from model_bundle.saved_model import SessionModel

    with KatydidError.from_bundle_errors():
        return SessionModel(folder / SAVED_MODEL_FOLDER, graph.description).scores
