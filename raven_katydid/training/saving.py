"""A network as a model folder."""

from pathlib import Path

import keras

from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.model.card import KERAS_FILE, ONNX_FILE, ModelCard, write_card
from raven_katydid.training.to_onnx import to_onnx


def write_model(network: keras.Model, card: ModelCard, folder: Path) -> None:
    assert isinstance(card.front_end, FrontEnd)
    folder.mkdir(parents=True, exist_ok=True)
    # Rewrapped to leave out the optimizer's state, which is twice the size of the weights.
    keras.Model(network.input, network.output).save(folder / KERAS_FILE)
    (folder / ONNX_FILE).write_bytes(to_onnx(network, card.front_end))
    write_card(card, folder)
