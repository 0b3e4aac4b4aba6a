"""Making one of our model folders from another program's bundle. `foreign` runs this module as a program."""

import logging
import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from model_bundle import pamguard
from model_bundle.bundle import Bundle, graph_files, open_bundle
from model_bundle.description import BundleError
from raven_katydid.errors import KatydidError
from raven_katydid.model.card import (
    CARD_FILE,
    ONNX_FILE,
    SAVED_MODEL_FOLDER,
    ImportedGraph,
    ModelCard,
    ModelClass,
    read_card,
    write_card,
)
from raven_katydid.model.graphs import describe_graph
from raven_katydid.tensorflow_start import load_tensorflow

_ONNX_TOLERANCE = 1e-3
_SEGMENTS_PER_ADVANCE = 4
"""The paper's overlap, for formats that leave the advance to the user."""


def import_bundle(path: Path, folder: Path, identity: str) -> None:
    load_tensorflow()
    from model_bundle.saved_model import SessionModel, signature_names
    from model_bundle.verifying import check_scores, probe_segments

    with open_bundle(path) as bundle:
        # Our own card has the thresholds that go with the scores as the model gave them.
        if (bundle.folder / CARD_FILE).exists() and pamguard.UNMAPPED in signature_names(bundle.folder):
            bundle = replace(bundle, description=replace(bundle.description, signature=pamguard.UNMAPPED))
        with SessionModel(bundle.folder, bundle.description) as model:
            segments = probe_segments(model.samples)
            onnx = _converted(model.frozen, segments, check_scores(bundle, model, segments))
        (folder / SAVED_MODEL_FOLDER / "variables").mkdir(parents=True)
        for name in graph_files(bundle.folder):
            shutil.copyfile(bundle.folder / name, folder / SAVED_MODEL_FOLDER / name)
        if onnx:
            (folder / ONNX_FILE).write_bytes(onnx)
        card = _card(bundle, model.samples, identity)
        write_card(card.model_copy(update={"graph": describe_graph(onnx) if onnx else None}), folder)


def _card(bundle: Bundle, samples: int, identity: str) -> ModelCard:
    said = bundle.description
    ours = read_card(bundle.folder) if (bundle.folder / CARD_FILE).exists() else None
    if ours and (len(ours.classes), ours.front_end.segment) != (len(said.classes), samples):
        raise KatydidError(f"{bundle.folder / CARD_FILE}: describes another model than the graph beside it.")
    advance = min(
        samples, said.advance or (ours.front_end.advance if ours else max(1, samples // _SEGMENTS_PER_ADVANCE))
    )

    classes = []
    for number, one in enumerate(said.classes):
        high_hz = said.sample_rate / 2 if one.high_hz is None else one.high_hz
        stated = {"threshold": one.threshold, "low_hz": one.low_hz, "high_hz": high_hz, "suppress": one.suppress}
        if ours is None:
            classes.append(ModelClass(name=one.name, duration_s=advance / said.sample_rate, **stated))  # type: ignore[arg-type]
        else:  # only Raven's format holds these, and there the user may have edited them
            classes.append(ours.classes[number].model_copy(update=stated if bundle.format == "raven" else {}))
    front_end = ImportedGraph(
        sample_rate=said.sample_rate,
        segment=samples,
        advance=advance,
        mono=bool(ours and ours.front_end.mono),
        high_hz=ours.front_end.high_hz if ours else 0,
        filter=said.filter,
        normalise=said.normalise,
        signature=said.signature,
        input_name=said.input_name,
        output_name=said.output_name,
        # Koogu gives every class the band of its spectrogram.
        band_top_hz=said.classes[0].high_hz if bundle.format == "koogu" else None,
        identity=identity,
    )
    if ours:
        return ours.model_copy(update={"front_end": front_end, "classes": tuple(classes)})
    return ModelCard(
        network=bundle.format, front_end=front_end, classes=tuple(classes), provenance={"imported": said.text}
    )


def _converted(freeze: Callable[[], Callable[[Any], Any]], segments: np.ndarray, scores: np.ndarray) -> bytes | None:
    """The graph in ONNX, if it converts and then gives the same scores."""
    import onnxruntime

    from raven_katydid.conversion.to_onnx import waveform_graph_to_onnx

    logging.disable(logging.ERROR)
    try:
        graph = waveform_graph_to_onnx(freeze(), segments.shape[1])
        session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
        feeds = ({session.get_inputs()[0].name: segment[np.newaxis]} for segment in segments)
        converted = np.concatenate([session.run(None, feed)[0] for feed in feeds])
    except Exception:  # a stranger's graph can fail in any way, and then runs in TensorFlow instead
        return None
    return graph if np.abs(converted - scores).max() < _ONNX_TOLERANCE else None


if __name__ == "__main__":
    try:
        import_bundle(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
    except (BundleError, KatydidError, OSError) as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        sys.exit(1)
