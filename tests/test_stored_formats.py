"""What earlier releases wrote still opens. The files under stored/ are never written again."""

import numpy as np
import pytest
from helpers import ROOT, annotated, append_settings, tones

import raven_katydid
from raven_katydid.model.scorer import Scorer


@pytest.mark.parametrize(
    ("version", "sample_rate", "expected"),
    [(1, 16_000, [0.59024, 0.72432, 0.62334, 0.60152]), (2, 8000, [0.48353, 0.98605, 0.58557, 0.21130])],
)
def test_a_stored_model_scores_as_it_did_and_exports_and_trains_on(tmp_path, version, sample_rate, expected):
    model = ROOT / f"tests/stored/model-format-{version}"
    scores = Scorer(model).score(tones(1.4, [(0.3, 0.6)], sample_rate, sample_rate / 4).astype(np.float32))
    np.testing.assert_allclose(scores[:, 0], expected, atol=1e-4)
    assert raven_katydid.export(model, to="raven", out=tmp_path / "bundle").largest_difference < 1e-4

    annotated(tmp_path / "audio/a.wav", [(1, 2, "c0"), (4, 5, "new")])
    raven_katydid.init(tmp_path, focal=tmp_path / "audio")
    append_settings(tmp_path, "segments_per_epoch = 4\nbatch_size = 4\n[augmentation.focal]\norder = []")
    assert Scorer(raven_katydid.train(tmp_path, epochs=1, from_model=model).model).card.class_names == ["c0", "new"]
