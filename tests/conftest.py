import os

import pytest
from helpers import ROOT, append_settings, front_end, recording, run_python, small_model, untrained_model
from hypothesis import settings

import raven_katydid
from raven_katydid.simulation.study import simulate_study
from raven_katydid.tensorflow_start import load_tensorflow

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
load_tensorflow(for_training=True)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["RAVEN_KATYDID_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Simulated `focal`, `field` and `new` recordings of four species and bats, at 96 kHz."""
    folder = tmp_path_factory.mktemp("study")
    simulate_study(folder, species_count=4, field_recordings=6, new_recordings=3)
    return folder


@pytest.fixture(scope="session")
def model(study, tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    raven_katydid.init(project, focal=study / "focal", field=study / "field", fully_annotated=True)
    append_settings(project, "segments_per_epoch = 2400\nbatch_size = 16")
    return raven_katydid.train(project, epochs=3).model


@pytest.fixture(scope="session")
def densenet(tmp_path_factory):
    return untrained_model(tmp_path_factory.mktemp("densenet"), "quasi-densenet", front_end(per_segment=True))


@pytest.fixture(scope="session")
def keras2(tmp_path_factory):
    """What the real Koogu makes under Keras 2; see keras2_side.py."""
    folder = tmp_path_factory.mktemp("keras2")
    run_python(ROOT / "tests" / "keras2_side.py", folder, env=os.environ | {"TF_USE_LEGACY_KERAS": "1"})
    return folder


@pytest.fixture
def seen_labels(monkeypatch):
    """Every batch of labels that the loss is computed on."""
    import keras
    import tensorflow as tf

    seen, cross_entropy = [], keras.ops.binary_crossentropy

    def watched(labels, scores):
        with tf.control_dependencies([tf.numpy_function(lambda batch: seen.append(batch.copy()), [labels], [])]):
            return cross_entropy(tf.identity(labels), scores)

    monkeypatch.setattr(keras.ops, "binary_crossentropy", watched)
    return seen


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return small_model(tmp_path_factory.mktemp("small") / "model")


@pytest.fixture
def season(tmp_path, monkeypatch):
    """`ar` in the working folder: two nights at each of two sites."""
    monkeypatch.chdir(tmp_path)
    for number, (site, day) in enumerate([("A", 28), ("A", 29), ("B", 28), ("B", 29)]):
        recording(tmp_path / f"ar/site{site}/{site}_202405{day}_220000.wav", number)
    return tmp_path / "ar"
