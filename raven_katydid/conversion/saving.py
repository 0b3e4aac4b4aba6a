"""A network as a model folder."""

from pathlib import Path
from typing import Any

from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.model.card import KERAS_FILE, ONNX_FILE, ModelCard, write_card
from raven_katydid.model.graphs import describe_graph


def write_model(network: Any, card: ModelCard, folder: Path) -> None:
    import keras

    from raven_katydid.conversion.to_onnx import to_onnx

    assert isinstance(card.front_end, FrontEnd)
    folder.mkdir(parents=True, exist_ok=True)
    # Rewrapped to leave out the optimizer's state, which is twice the size of the weights.
    keras.Model(network.input, network.output).save(folder / KERAS_FILE)
    onnx = to_onnx(network, card.front_end)
    (folder / ONNX_FILE).write_bytes(onnx)
    write_card(card.model_copy(update={"graph": describe_graph(onnx)}), folder)
