"""Other people's bundles, sound and otherwise."""

import json
import zipfile

import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import run, tones, write_audio

import raven_katydid
from model_bundle import pamguard, raven
from model_bundle.description import BundleClass, Description
from raven_katydid.conversion.foreign import open_any_model
from raven_katydid.detection.scanning import score_recording

TWO_CLASSES = Description("", 16_000, 800, (BundleClass("quiet", 0.3, 100, 900), BundleClass("loud", suppress=True)))


def loudness(inputs):
    peak = tf.reduce_max(tf.abs(inputs), axis=1)
    return tf.clip_by_value(tf.stack([1 - peak, peak], axis=1), 0, 1)


def bundle(folder, function=loudness, write=raven.write, **members):
    module = tf.Module()
    for name, member in members.items():
        setattr(module, name, member)
    module.serve = tf.function(lambda inputs: {"scores": function(inputs)}, [tf.TensorSpec([None, 800], name="inputs")])
    tf.saved_model.save(module, str(folder), signatures=module.serve)
    write(TWO_CLASSES, folder)
    return folder


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def refusal(path):
    result = run("verify", path)
    assert result.exit_code == 1
    return result.stderr


def test_a_sound_bundle_passes(tmp_path):
    assert "2 classes from 800 samples" in run("verify", bundle(tmp_path)).stdout


def test_a_bundles_variables_are_restored_in_a_folder_of_any_name(tmp_path):
    gain = tf.Variable(0.5)
    folder = bundle(tmp_path / "b", lambda x: gain * loudness(x), gain=gain).rename(tmp_path / "site [1]")
    assert run("verify", folder).exit_code == 0
    (folder / "variables/variables.data-00000-of-00001").write_bytes(b"")
    assert "truncated or damaged" in refusal(folder)


def test_a_keras_3_model_inside_a_tf_module_is_rejected(tmp_path):
    network = keras.Sequential([keras.Input((800,)), keras.layers.Dense(2, "sigmoid")])
    assert "Freeze the weights" in refusal(bundle(tmp_path, network, model=network))


def test_a_config_that_names_a_missing_signature_is_rejected(tmp_path):
    edit_json(
        bundle(tmp_path) / "model_config.json", lambda config: config["signatures"][0].update(signatureName="basic")
    )
    assert 'no signature named "basic". It has: serving_default' in refusal(tmp_path)


def test_a_class_list_of_the_wrong_length_is_rejected(tmp_path):
    assert "gives 3 scores, but it lists 2 classes" in refusal(bundle(tmp_path / "a", lambda x: tf.sigmoid(x[:, :3])))
    (bundle(tmp_path / "b") / "classes/classes.csv").write_text("quiet,0.5,0,1,FALSE\n")
    assert "lists 1 classes and model_config.json 2" in refusal(tmp_path / "b")


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda x: loudness(x / tf.reduce_max(x)), "others in its batch"), (lambda x: 9 * loudness(x), "sigmoid")],
)
def test_scores_that_a_host_would_misread_are_rejected(tmp_path, function, message):
    assert message in refusal(bundle(tmp_path, function))


def test_missing_truncated_and_newer_bundles_each_say_which(tmp_path):
    graph = bundle(tmp_path) / "saved_model.pb"
    graph.write_bytes(graph.read_bytes()[:999])
    assert "saved_model.pb: is truncated" in refusal(tmp_path)
    graph.unlink()
    assert "saved_model.pb: is missing" in refusal(tmp_path)
    edit_json(tmp_path / "model_config.json", lambda config: config.update(specVersion=2))
    assert "newer specVersion" in refusal(tmp_path)
    (tmp_path / "a.kgu").write_bytes(b"PK\3\4")
    assert "a.kgu: is truncated" in refusal(tmp_path / "a.kgu")


@pytest.mark.parametrize("operation", ["WriteFile", "ReadFile", "PyFunc"])
def test_a_graph_that_reaches_outside_is_refused_before_it_runs(tmp_path, operation):
    marker = str(tmp_path / "marker")
    effects = {
        "WriteFile": lambda: tf.io.write_file(marker, "x"),
        "ReadFile": lambda: tf.io.read_file(marker),
        "PyFunc": lambda: tf.numpy_function(lambda: 0, [], tf.int64),
    }

    def scores(inputs):
        with tf.control_dependencies([effects[operation]()]):
            return loudness(inputs)

    assert operation in refusal(bundle(tmp_path / "b", scores))
    assert not (tmp_path / "marker").exists()


def test_a_zip_cannot_write_outside_its_folder_or_unpack_to_too_much(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.kgu", "w") as archive:
        archive.writestr("../escaped.txt", "x" * 100)
    assert "outside its folder" in refusal(tmp_path / "a.kgu")
    monkeypatch.setattr(pamguard, "MAX_UNPACKED_BYTES", 99)
    assert "would unpack to over" in refusal(tmp_path / "a.kgu")


def test_a_raven_model_that_does_not_convert_runs_in_tensorflow_with_its_thresholds(tmp_path, caplog):
    folder = bundle(tmp_path / "b", lambda x: loudness(x) * tf.exp(tf.math.lgamma(1 + 0 * x[:, :1] ** 2)))
    audio = write_audio(tmp_path / "a.wav", 2 * tones(1, [(0, 1)]))
    (table,) = raven_katydid.detect(folder, audio, out=tmp_path / "out").tables.values()
    assert "runs in TensorFlow" in caplog.text
    (found,) = raven_katydid.read_annotations(table).itertuples()
    assert found.label == "quiet" and 100 / 1.25 <= found.low_hz < found.high_hz <= 900 * 1.25


@pytest.mark.parametrize(
    ("transforms", "message"),
    [
        ([{"name": "normalize_wav", "params": {"mean": 0, "std": 1}}], "normalize_wav with parameters (mean, std)"),
        ([{"name": "normalize_wav"}, {"name": "filter_wav"}], "normalize_wav and then filter_wav"),
    ],
)
def test_a_kgu_whose_audio_would_be_prepared_otherwise_than_in_pamguard_is_refused(tmp_path, transforms, message):
    config = bundle(tmp_path, write=pamguard.write) / "audio_repr_pg.json"
    edit_json(config, lambda content: content["transforms"].extend(transforms))
    assert message in refusal(tmp_path)


def test_a_kgus_filter_is_honoured_and_it_is_converted_only_once(tmp_path, caplog):
    highpass = {
        "name": "filter_wav",
        "params": {"filtermethod": 0, "order": 8, "filtertype": 1, "lowcut": 3000, "highcut": 0},
    }
    edit_json(
        bundle(tmp_path / "b", write=pamguard.write) / "audio_repr_pg.json", lambda c: c["transforms"].append(highpass)
    )
    pamguard.pack(tmp_path / "b", tmp_path / "b.kgu")
    audio = write_audio(tmp_path / "a.wav", tones(1, [(0, 1)], pitch_hz=500) + tones(1, [(0.5, 1)], pitch_hz=6000))
    caplog.set_level("INFO")
    for _ in range(2):
        loud = score_recording(audio, open_any_model(tmp_path / "b.kgu")).values[0, :, 1]
    assert np.allclose([loud[10], loud[60]], [0, 0.3], atol=0.02) and caplog.text.count("Converting") == 1
