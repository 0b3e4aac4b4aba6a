"""A trained model on ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from raven_katydid.audio.front_end import condition, spectrogram_db
from raven_katydid.audio.recording import Samples
from raven_katydid.errors import KatydidError
from raven_katydid.files import StrPath, absolute, digest
from raven_katydid.model.card import ONNX_FILE, read_card


class Scorer:
    """Each call runs on the calling thread alone, and any number of threads may call at once."""

    def __init__(self, model: StrPath) -> None:
        self.folder: Path = absolute(model)
        self.card = read_card(self.folder)
        path = self.folder / ONNX_FILE
        if not path.is_file():
            raise KatydidError(f"{path}: is missing. Copy the whole model folder.")
        graph = path.read_bytes()
        self.identity = digest(graph)

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise KatydidError(f"{path}: is truncated or damaged. Copy it again.") from error
        self._input = self._session.get_inputs()[0].name
        if (outputs := self._session.get_outputs()[0].shape[-1]) != len(self.card.classes):
            raise KatydidError(
                f"{path}: gives {outputs} scores, but model.json lists {len(self.card.classes)} classes."
            )

    def score(self, samples: Samples) -> NDArray[np.float32]:
        """Scores, as [segments, classes], of the segments that start every advance in one channel's samples."""
        front_end = self.card.front_end
        segments = sliding_window_view(samples, front_end.segment)[:: front_end.advance]
        if front_end.per_segment:
            # One at a time, the paper's network stays in the processor's cache.
            return np.concatenate([self._run(condition(segment[np.newaxis], front_end)[0]) for segment in segments])
        return self._run(samples[: (len(segments) - 1) * front_end.advance + front_end.segment])

    def _run(self, samples: Samples) -> NDArray[np.float32]:
        return self._session.run(None, {self._input: spectrogram_db(samples, self.card.front_end)[np.newaxis]})[0]
