"""The three kinds of model: ours along a recording, ours by segment or frame, and another program's."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from raven_katydid.audio.bands import Bands
from raven_katydid.audio.filters import butterworth_taps, filter_blocks, filter_whole
from raven_katydid.audio.front_end import CELL_REACH, FrontEnd, condition, floored_power, normalise, spectrogram_db
from raven_katydid.audio.recording import Recording, Samples
from raven_katydid.audio.resampling import read_at_rate
from raven_katydid.errors import KatydidError
from raven_katydid.model.card import CARD_FILE, ONNX_FILE, ImportedGraph, ModelCard, read_card
from raven_katydid.model.graphs import OnnxGraph, in_tensorflow
from raven_katydid.model.protocol import Heard, Model

_SPECTROGRAMS = {"power": floored_power, "decibels": spectrogram_db}


def open_model(folder: Path) -> Model:
    """One of our model folders. `conversion.foreign.open_any_model` takes other programs' models too."""
    card = read_card(folder)
    front_end = card.front_end
    if isinstance(front_end, ImportedGraph):
        return Imported(folder, card, front_end)
    return (BySegment if front_end.per_segment else AlongRecording)(folder, card, front_end)


class _Kind(ABC):
    block_samples = 1 << 17
    margin = 0
    bundle_tolerance = 1e-3

    def __init__(self, folder: Path, card: ModelCard, identity: str) -> None:
        self.folder, self.card, self.name = folder, card, f"{card.network} {identity[:8]}"

    def listen(self, recording: Recording) -> Iterable[Samples]:
        return read_at_rate(recording, self.card.front_end.sample_rate, flat_to_hz=self.card.front_end.high_hz)

    @abstractmethod
    def hear(self, samples: Samples) -> Heard: ...

    def score(self, samples: Samples) -> NDArray[np.float32]:
        return self.hear(samples).scores

    def score_alone(self, segments: Samples) -> NDArray[np.float32]:
        return np.stack([self.score(segment).max(axis=0) for segment in segments])

    def _segments(self, samples: Samples) -> Samples:
        """As [segments, 1, samples]. One at a time, the paper's network stays in the processor's cache."""
        front_end = self.card.front_end
        return sliding_window_view(samples, front_end.segment)[:: front_end.advance, np.newaxis]


class _Ours(_Kind):
    def __init__(self, folder: Path, card: ModelCard, front_end: FrontEnd) -> None:
        self._graph, self._front_end = OnnxGraph(folder, card), front_end
        # A card of an earlier format gains the digest when it is next written.
        super().__init__(folder, card.model_copy(update={"graph": self._graph.declared}), self._graph.declared.digest)
        self._bands = None
        if self._graph.declared.input == "bands":
            self._check_front_end(None, int(self._graph.made_for["bins"]))
            self._bands = Bands(front_end, self._graph.input_shape[1], float(self._graph.made_for["range_db"]))
        else:
            self._check_front_end(*self._graph.input_shape[1:])

    def _check_front_end(self, frames: object, bins: int) -> None:
        front_end, place = self._front_end, f"{self.folder / CARD_FILE}: front_end"
        if bins != front_end.bins or (isinstance(frames, int) and frames != front_end.frames):
            raise KatydidError(
                f"{place} gives {front_end.bins} bins by {front_end.frames} frames, which is not what {ONNX_FILE} "
                f"takes ({bins} bins). Copy the whole model folder again."
            )
        if front_end.high_hz > front_end.sample_rate / 2 or front_end.segment < front_end.window:
            raise KatydidError(f"{place} has bins or a window that its audio cannot hold. Was it edited?")
        if front_end.window != 2 * front_end.hop or front_end.advance % front_end.hop:
            raise KatydidError(f"{place} has a hop that does not fit its window and advance. Was it edited?")

    def _inputs(self, samples: Samples) -> list[Samples]:
        if self._bands is None:
            return [_SPECTROGRAMS[self._graph.declared.input](samples, self._front_end)]
        power = self._bands.power(samples)
        return [power, self._bands.levels(power)] if len(self._graph.input_names) > 1 else [power]

    def _outputs(self, samples: Samples) -> dict[str, NDArray[np.float32]]:
        outputs = self._graph.outputs(*(one[np.newaxis] for one in self._inputs(samples)))
        if np.isnan(outputs["scores"]).any():  # it would pass no threshold, and so look like absence
            raise KatydidError(f"{self.folder / ONNX_FILE}: gives NaN, so it is damaged. Copy it again.")
        return outputs


class AlongRecording(_Ours):
    """Overlapping segments share the work of one pass."""

    block_samples = 1 << 20

    def __init__(self, folder: Path, card: ModelCard, front_end: FrontEnd) -> None:
        super().__init__(folder, card, front_end)
        if "inside" in self._graph.declared.outputs:
            self.margin = front_end.advance * -(-CELL_REACH * front_end.hop // front_end.advance)

    def hear(self, samples: Samples) -> Heard:
        left_over = (len(samples) - self._front_end.segment) % self._front_end.advance
        outputs, count = self._outputs(samples[: len(samples) - left_over]), len(self.card.classes)
        if not self.margin:
            return Heard(outputs["scores"])
        return Heard(outputs["scores"], outputs["inside"].reshape(-1, count), outputs["bands"].reshape(-1, 2, count))


class BySegment(_Ours):
    """Each segment is filtered and scaled on its own, and gets one score or one for each frame."""

    def hear(self, samples: Samples) -> Heard:
        conditioned = (condition(segment, self._front_end)[0] for segment in self._segments(samples))
        return Heard(np.concatenate([self._outputs(segment)["scores"] for segment in conditioned]))


class Imported(_Kind):
    """Another program's graph, behind the filter and normalisation that its own host would apply."""

    def __init__(self, folder: Path, card: ModelCard, front_end: ImportedGraph) -> None:
        super().__init__(folder, card, front_end.identity or folder.name)
        self._graph = OnnxGraph(folder, card) if (folder / ONNX_FILE).exists() else in_tensorflow(folder, front_end)
        self._normalises = front_end.normalise
        self._taps = butterworth_taps(front_end.filter, front_end.sample_rate) if front_end.filter else None
        if front_end.filter:  # its host filtered whole recordings, and a bundle gets only segments
            self.bundle_tolerance = 0.02

    def listen(self, recording: Recording) -> Iterable[Samples]:
        blocks = super().listen(recording)
        return blocks if self._taps is None else filter_blocks(blocks, self._taps)

    def hear(self, samples: Samples) -> Heard:
        segments = (normalise(segment) if self._normalises else segment for segment in self._segments(samples))
        # Koogu's graphs divide silence by its peak.
        return Heard(np.nan_to_num(np.concatenate(list(map(self._graph, segments))), nan=0))

    def score_alone(self, segments: Samples) -> NDArray[np.float32]:
        return super().score_alone(segments if self._taps is None else filter_whole(segments, self._taps))
