import numpy as np
import pytest
import soundfile
from helpers import write_audio

from raven_katydid.conversion.foreign import open_any_model
from raven_katydid.detection.scanning import score_recording


@pytest.fixture(scope="module")
def night(study):
    return soundfile.read(study / "new/night-01.wav", dtype="float32")[0]


@pytest.mark.parametrize("rate", [96_000, 44_100])
def test_scores_depend_on_neither_block_size_nor_workers(model, night, tmp_path, rate):
    path, scorer = write_audio(tmp_path / "a.wav", night[:1_234_567], rate), open_any_model(model)
    expected = score_recording(path, scorer, block_samples=1 << 24)
    for workers, block_samples in [(1, 1), (3, 100_000), (2, 1 << 20)]:
        scores = score_recording(path, scorer, workers=workers, block_samples=block_samples)
        assert np.array_equal(scores.first, expected.first)
        np.testing.assert_allclose(scores.values, expected.values, atol=1e-5)


@pytest.mark.parametrize("block_samples", [19_200, 38_400, 1 << 20])
@pytest.mark.parametrize(
    ("length", "firsts"),
    [(1, [0]), (76_800, [0]), (76_801, [0, 1]), (96_000, [0, 19_200]), (115_199, [0, 19_200, 38_399])],
)
def test_a_file_is_covered_to_its_last_sample(model, night, tmp_path, length, firsts, block_samples):
    scorer = open_any_model(model)
    scores = score_recording(
        write_audio(tmp_path / "a.wav", night[:length], 96_000, "FLOAT"), scorer, block_samples=block_samples
    )
    assert scores.first.tolist() == firsts
    last = np.pad(night[firsts[-1] : length], (0, max(0, 76_800 - length)))
    np.testing.assert_allclose(scores.values[0, -1:], scorer.score(last), atol=1e-5)


def test_every_channel_is_scored_on_its_own(model, night, tmp_path):
    channels, scorer = night[:960_000].reshape(2, -1), open_any_model(model)
    scores = score_recording(write_audio(tmp_path / "a.wav", channels.T, 96_000, "FLOAT"), scorer)
    np.testing.assert_allclose(scores.values, [scorer.score(channel) for channel in channels], atol=1e-5)


@pytest.mark.parametrize("level", [0, 1e-30, 0.3])
def test_silence_gives_finite_low_scores(model, densenet, level):
    silence = np.full(96_000, level, np.float32)
    assert open_any_model(model).score(silence).max() < 0.2
    assert np.isfinite(open_any_model(densenet).score(silence)).all()
