import json
import shutil

import pytest
from helpers import run

from raven_katydid.model.card import read_card


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model, tmp_path / "model")


def refusal(model, study):
    result = run("detect", model, study / "new/night-01.wav", "--out", model / "out")
    assert result.exit_code == 1 and not list(model.rglob("*.selections.txt"))
    return result.stderr


def test_a_graph_with_overwritten_weights_is_refused(copy, study):
    with (copy / "model.onnx").open("r+b") as file:
        file.seek(file.seek(0, 2) // 2)
        file.write(bytes(4096))
    assert "model.onnx: is not the graph that model.json describes" in refusal(copy, study)


def test_another_models_graph_is_refused(copy, small, study):
    shutil.copy(small / "model.onnx", copy)
    assert "another model's" in refusal(copy, study)


@pytest.mark.parametrize(("key", "value"), [("bins", 100), ("first_bin", 200), ("segment", 7), ("hop", 100)])
def test_a_front_end_that_does_not_fit_the_graph_is_named(copy, study, key, value):
    card = json.loads((copy / "model.json").read_text())
    (copy / "model.json").write_text(json.dumps(card | {"front_end": card["front_end"] | {key: value}}))
    assert "model.json" in refusal(copy, study)


def test_the_card_declares_its_graph(model):
    graph = read_card(model).graph
    assert (graph.input, graph.outputs, len(graph.digest)) == ("bands", ("scores", "inside", "bands"), 16)
