"""What earlier releases wrote still opens. The files under stored/ are never written again."""

import json
import shutil

import numpy as np
import pytest
from helpers import ROOT, annotated, append_settings, tones

import raven_katydid
from raven_katydid.conversion.foreign import open_any_model


@pytest.mark.parametrize(
    ("version", "sample_rate", "expected"),
    [(1, 16_000, [0.59024, 0.72432, 0.62334, 0.60152]), (2, 8000, [0.48353, 0.98605, 0.58557, 0.21130])],
)
def test_a_stored_model_scores_as_it_did_and_exports_and_trains_on(tmp_path, version, sample_rate, expected):
    model = ROOT / f"tests/stored/model-format-{version}"
    scores = open_any_model(model).score(tones(1.4, [(0.3, 0.6)], sample_rate, sample_rate / 4).astype(np.float32))
    np.testing.assert_allclose(scores[:, 0], expected, atol=1e-4)
    assert raven_katydid.export(model, to="raven", out=tmp_path / "bundle").largest_difference < 1e-4

    annotated(tmp_path / "audio/a.wav", [(1, 2, "c0"), (4, 5, "new")])
    raven_katydid.init(tmp_path, focal=tmp_path / "audio")
    append_settings(tmp_path, "segments_per_epoch = 4\nbatch_size = 4\n[augmentation.focal]\norder = []")
    assert open_any_model(raven_katydid.train(tmp_path, epochs=1, from_model=model).model).card.class_names == [
        "c0",
        "new",
    ]


def test_a_stored_project_is_prepared(tmp_path):
    project = shutil.copytree(ROOT / "tests/stored/project-format-1", tmp_path / "project")
    annotated(project / "field/a.wav", [(1, 2, "cricket")])
    assert raven_katydid.prepare(project).balance["class"].tolist() == ["cricket", "background"]


def test_metrics_keep_every_stored_key_and_its_value(tmp_path):
    def is_within(old, new):
        return all(is_within(old[key], new[key]) for key in old) if isinstance(old, dict) else old == new

    audio = annotated(tmp_path / "a.wav", [(1, 2, "cricket"), (4, 5, "cricket")])
    metrics = raven_katydid.evaluate(tmp_path / "a.Table.1.selections.txt", audio, out=tmp_path / "report").metrics
    assert is_within(json.loads((ROOT / "tests/stored/metrics-format-1/metrics.json").read_text()), metrics)
