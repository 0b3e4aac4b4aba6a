"""Any model as one TensorFlow function from raw segments to scores, which is what a bundle holds."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from keras import ops

from model_bundle import koogu, pamguard
from model_bundle.saved_model import SessionModel, Signature, of_about
from raven_katydid.audio.filters import butterworth_taps
from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.model.card import SAVED_MODEL_FOLDER, ImportedGraph, ModelCard
from raven_katydid.networks.assembly import load_network, score_segments
from raven_katydid.networks.spectrogram import Tensor, convolve_valid, normalise


def signatures(folder: Path, card: ModelCard, to: str) -> dict[str, Signature]:
    front_end = card.front_end
    others: dict[str, Signature] = {}
    if isinstance(front_end, FrontEnd):
        network = load_network(folder)
        scores = _ours(network, front_end)
        others[koogu.SPECTROGRAMS] = (lambda x: network(x, training=False), [front_end.bins, front_end.frames])
    else:
        scores = _imported(folder, front_end)
    exact: Signature = (scores, [front_end.segment])
    if to == "pamguard":
        # PAMGuard rounds a segment's length down twice when it resamples.
        thresholds = [one.threshold for one in card.classes]
        served = of_about(front_end.segment, lambda x: pamguard.mapped(scores(x), thresholds))
        return {"serving_default": served, pamguard.UNMAPPED: exact}
    return {koogu.WAVEFORMS: exact} | others if to == "koogu" else {"serving_default": exact}


def _ours(network: Callable[..., Tensor], front_end: FrontEnd) -> Callable[[Tensor], Tensor]:
    return lambda segments: score_segments(network, segments, front_end)


def _imported(folder: Path, graph: ImportedGraph) -> Callable[[Tensor], Tensor]:
    """The foreign graph behind the filter and normalisation that its own host would have applied."""
    with SessionModel(folder / SAVED_MODEL_FOLDER, graph.description) as model:
        frozen = model.frozen()

    def scores(segments: Tensor) -> Tensor:
        if graph.filter:
            segments = _filtered(segments, butterworth_taps(graph.filter, graph.sample_rate), graph.segment)
        values = frozen(normalise(segments) if graph.normalise else segments)
        return ops.where(ops.isnan(values), 0.0, values)  # Koogu's graphs divide silence by its peak

    return scores


def _filtered(segments: Tensor, taps: np.ndarray, length: int) -> Tensor:
    """As near as one segment allows to filtering the whole recording, which is what the model was trained on."""
    reach = len(taps) // 2
    mirrored = min(reach, length - 1)
    before = 2 * segments[:, :1] - ops.flip(segments[:, 1 : mirrored + 1], 1)
    after = 2 * segments[:, -1:] - ops.flip(segments[:, -mirrored - 1 : -1], 1)
    extended = ops.pad(ops.concatenate([before, segments, after], 1), [(0, 0), (reach - mirrored,) * 2])
    filtered = convolve_valid(extended, taps)
    # Loud sound outside the band leaves a click at each cut, which must not become the segment's peak.
    edge = min(reach, length // 16)
    peak = ops.max(ops.abs(filtered[:, edge : length - edge]), axis=1, keepdims=True)
    return ops.maximum(ops.minimum(filtered, peak), -peak)
