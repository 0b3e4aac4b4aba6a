import json
import shutil
import zipfile

import numpy as np
import pytest
import soundfile
import tensorflow as tf
from helpers import run, tones, write_audio
from numpy.lib.stride_tricks import sliding_window_view

import raven_katydid
from model_bundle.description import safe_keys
from raven_katydid.conversion.foreign import open_any_model
from raven_katydid.detection.scanning import score_recording
from raven_katydid.model.card import read_card, write_card

NAMES = ["Ectemna dumicola", 'Anaulacomera "wallace", type 2', "Panacanthus é", "panacanthus e", "=蝉"]


def session_scores(bundle, segments):
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        signature = tf.compat.v1.saved_model.loader.load(session, ["serve"], str(bundle)).signature_def[
            "serving_default"
        ]
        assert not [op for op in session.graph.get_operations() if "Var" in op.type]
        return session.run(signature.outputs["scores"].name, {signature.inputs["inputs"].name: segments})


def segments_of(path):
    samples, rate = soundfile.read(path, dtype="float32")
    return sliding_window_view(samples, round(0.8 * rate))[:: round(0.2 * rate)]


@pytest.fixture(scope="module")
def named(model, tmp_path_factory):
    """Awkward names, and a threshold and suppress flag of each class's own."""
    folder = shutil.copytree(model, tmp_path_factory.mktemp("named") / "model")
    card = read_card(folder)
    changes = [{"name": name, "threshold": (n + 3) / 10, "suppress": n == 4} for n, name in enumerate(NAMES)]
    classes = tuple(one.model_copy(update=change) for one, change in zip(card.classes, changes, strict=True))
    write_card(card.model_copy(update={"classes": classes}), folder)
    return folder


@pytest.fixture(scope="module")
def chorus(study, tmp_path_factory):
    """Calls under a 4 kHz chorus that is some 30 dB louder."""
    samples = soundfile.read(study / "new/night-01.wav")[0][96_000 : 5 * 96_000]
    loud = 0.8 * np.sin(2 * np.pi * 4003 * np.arange(len(samples)) / 96_000)
    return write_audio(tmp_path_factory.mktemp("chorus") / "a.wav", samples / 2 + loud, 96_000)


@pytest.mark.parametrize("network", ["model", "densenet"])
def test_a_raven_bundle_in_a_v1_session_gives_detects_scores(network, request, chorus, tmp_path):
    folder = request.getfixturevalue(network)
    raven_katydid.export(folder, to="raven", out=tmp_path / "bundle")
    expected = score_recording(chorus, open_any_model(folder)).values[0]
    assert expected.std(axis=0).max() > 0.02
    np.testing.assert_allclose(session_scores(tmp_path / "bundle", segments_of(chorus)), expected, atol=1e-3)


def test_a_raven_bundle_has_ravens_layout_and_installs(named, tmp_path, monkeypatch):
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path)
    assert run("export", named, "--to", "raven", "--out", tmp_path / "katydids", "--install").exit_code == 1
    (tmp_path / "Raven Pro 1.6/Models").mkdir(parents=True)
    assert run("export", named, "--to", "raven", "--out", tmp_path / "katydids", "--install").exit_code == 0
    bundle = tmp_path / "Raven Pro 1.6/Models/katydids"
    config = json.loads((bundle / "model_config.json").read_text())
    keys = ["Ectemna_dumicola", "Anaulacomera_wallace_type_2", "Panacanthus_e", "panacanthus_e_2", "class"]
    assert (config["specVersion"], config["modelTypeConfig"], config["globalSemanticKeys"]) == (
        1,
        {"modelType": "RECOGNITION"},
        keys,
    )
    assert config["signatures"] == [
        {
            "signatureName": "serving_default",
            "modelInputs": [{"inputName": "inputs", "sampleRate": 96_000, "inputConfig": ["batch", "samples"]}],
            "modelOutputs": [{"outputName": "scores", "outputType": "SCORES"}],
            "semanticKeys": [],
        }
    ]
    rows = [line.split(",") for line in (bundle / "classes/classes.csv").read_text().splitlines()]
    assert [(row[1], row[4]) for row in rows[3:]] == [("0.6", "FALSE"), ("0.7", "TRUE")]
    assert (bundle / "labels/labels.csv").read_text("utf-8").splitlines()[1] == f"{keys[1]},Anaulacomera wallace type 2"
    assert any((bundle / "variables").iterdir()) and "Learning Detector" in (bundle / "README.txt").read_text("utf-8")


@pytest.mark.parametrize(("to", "name"), [("raven", "b"), ("pamguard", "b.kgu"), ("koogu", "b")])
def test_a_bundle_imports_again_with_its_classes_advance_and_scores(named, chorus, tmp_path, to, name):
    raven_katydid.export(named, to=to, out=tmp_path / name)
    ours, again = open_any_model(named), open_any_model(tmp_path / name)
    assert again.card.classes == ours.card.classes and (again.folder / "model.onnx").exists()
    np.testing.assert_allclose(score_recording(chorus, again).values, score_recording(chorus, ours).values, atol=0.01)
    if to == "pamguard":
        with zipfile.ZipFile(tmp_path / name) as archive:
            assert {"saved_model.pb", "variables/variables.index"} <= set(archive.namelist())
            config = json.loads(archive.read("audio_repr_pg.json"))
        assert config["transforms"] == [{"name": "load_audio", "params": {"sr": 96_000}}]
        assert (config["model_info"]["input_shape"], config["seg_size"]) == ([-1, 76_800, 1, 1], {"size_ms": 800})


@pytest.mark.parametrize(("to", "name"), [("raven", "b"), ("pamguard", "b.kgu"), ("koogu", "b")])
def test_bundles_work_in_a_folder_of_any_name(small, tmp_path, monkeypatch, to, name):
    folder = tmp_path / "José [1]"
    (folder / "temp").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(folder / "temp"))
    monkeypatch.setenv("RAVEN_KATYDID_CACHE", str(folder / "cache"))
    assert run("export", small, "--to", to, "--out", f"José [1]/{name}").exit_code == 0
    assert run("verify", folder / name).exit_code == 0
    if to == "pamguard":  # which reads the graph from its cache too
        assert raven_katydid.export(folder / name, to="raven", out=folder / "again").largest_difference < 1e-4


def test_a_kgu_takes_lengths_a_little_off_and_a_half_is_each_classs_own_threshold(small, tmp_path):
    model = shutil.copytree(small, tmp_path / "model")
    samples = tones(1, [(0.3, 0.6)], 8000, 2000).astype(np.float32)[np.newaxis]
    card, own = read_card(model), open_any_model(model).score_alone(samples[:, :6400])[0]
    classes = [one.model_copy(update={"threshold": float(at)}) for one, at in zip(card.classes, own, strict=True)]
    write_card(card.model_copy(update={"classes": tuple(classes)}), model)
    with zipfile.ZipFile(raven_katydid.export(model, to="pamguard", out=tmp_path / "a.kgu").bundle) as archive:
        archive.extractall(tmp_path / "b")
    assert np.abs(own - 0.5).min() > 0.01 and "one threshold to 0.5" in (tmp_path / "b/README.txt").read_text()
    for length in (6397, 6399, 6400, 6403):
        np.testing.assert_allclose(session_scores(tmp_path / "b", samples[:, :length]), 0.5, atol=0.01)
    with pytest.raises(tf.errors.InvalidArgumentError, match="takes segments of 6400 samples"):
        session_scores(tmp_path / "b", samples)

    again = open_any_model(tmp_path / "a.kgu")
    assert again.card.classes == tuple(classes)
    np.testing.assert_allclose(again.score_alone(samples[:, :6400])[0], own, atol=1e-4)


def test_an_export_whose_scores_are_wrong_is_not_put_in_place(model, tmp_path, monkeypatch):
    monkeypatch.setattr("raven_katydid.networks.serving.score_segments", lambda _, x, __: tf.sigmoid(x[:, :5]))
    with pytest.raises(raven_katydid.KatydidError, match="differ from the model's own"):
        raven_katydid.export(model, to="raven", out=tmp_path / "bundle")
    assert not list(tmp_path.iterdir())


def test_an_export_never_replaces_a_folder(model, tmp_path):
    (tmp_path / "mine.txt").touch()
    assert run("export", model, "--to", "raven", "--out", tmp_path).exit_code == 2


def test_safe_keys_never_collide():
    assert safe_keys(["a b", "a_b", "a_b_2", "A,B"]) == ["a_b", "a_b_2", "a_b_2_2", "A_B_3"]


def test_a_keras_2_koogu_model_gives_koogus_scores_here_and_in_raven(keras2, tmp_path):
    koogus = np.load(keras2 / "scores/0.wav.npz")["scores"]
    assert np.ptp(koogus, axis=1).max() > 0.1
    scorer = open_any_model(keras2 / "model")
    assert (scorer.folder / "model.onnx").exists() and scorer.card.class_names == ["a", "b"]
    np.testing.assert_allclose(score_recording(keras2 / "audio/0.wav", scorer).values, koogus, atol=0.01)
    raven_katydid.export(keras2 / "model", to="raven", out=tmp_path / "bundle")
    np.testing.assert_allclose(
        session_scores(tmp_path / "bundle", segments_of(keras2 / "audio/0.wav")), koogus[0], atol=0.02
    )
