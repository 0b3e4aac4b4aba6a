"""What earlier releases wrote still opens. The files under stored/ are never written again."""

import numpy as np
from helpers import ROOT, annotated, append_settings, tones

import raven_katydid
from raven_katydid.model.scorer import Scorer

MODEL_1 = ROOT / "tests/stored/model-format-1"


def test_a_format_1_model_scores_as_it_did_and_exports_and_trains_on(tmp_path):
    scores = Scorer(MODEL_1).score(tones(1.4, [(0.3, 0.6)]).astype(np.float32))
    np.testing.assert_allclose(scores[:, 0], [0.59024, 0.72432, 0.62334, 0.60152], atol=1e-4)
    assert raven_katydid.export(MODEL_1, to="raven", out=tmp_path / "bundle").largest_difference < 1e-4

    annotated(tmp_path / "audio/a.wav", [(1, 2, "c0"), (4, 5, "new")])
    raven_katydid.init(tmp_path, focal=tmp_path / "audio")
    append_settings(tmp_path, "segments_per_epoch = 4\nbatch_size = 4\n[augmentation.focal]\norder = []")
    assert Scorer(raven_katydid.train(tmp_path, epochs=1, from_model=MODEL_1).model).card.class_names == ["c0", "new"]
