"""Audio at a lower rate than the model's gives the right answer or "not analysed", in every command."""

import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from helpers import front_end, occupancy, run, tones, write_audio

import raven_katydid
from raven_katydid.dataset.lower_rates import lower_rates, through_rate
from raven_katydid.model.card import read_card, write_card

ABOVE = "Click 1"
"""Of the study's four species, the one that calls far above 24 kHz. "Sweep 1" passes 0.9 of that."""


@pytest.fixture(scope="module")
def nights(study, tmp_path_factory):
    """The same three nights by recorders at 96 and at 48 kHz, with their tables."""
    folder = tmp_path_factory.mktemp("nights")
    for rate in (96_000, 48_000):
        for day, path in enumerate(sorted((study / "new").glob("*.wav")), 11):
            copy = folder / f"at {rate}/202405{day}_220000.wav"
            write_audio(copy, soxr.resample(soundfile.read(path)[0], 96_000, rate), rate)
            shutil.copy(path.with_suffix(".Table.1.selections.txt"), copy.with_suffix(".Table.1.selections.txt"))
    return folder


@pytest.fixture
def untaught(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "untaught")
    write_card(read_card(copy).model_copy(update={"lowest_rate": None}), copy)
    return copy


def test_classes_under_the_limit_are_still_found_and_the_others_are_not_analysed(model, nights, tmp_path):
    raven_katydid.detect(model, nights, out=tmp_path)
    results = raven_katydid.read_results(tmp_path)
    assert set(results.recordings.classes_not_analysed) == {(), (ABOVE, "Sweep 1", "bat")}
    counts = pd.crosstab(results.detections.label, results.detections.site).drop([ABOVE, "Sweep 1", "bat"])
    assert len(counts) == 2 and counts["at 48000"].to_numpy() == pytest.approx(counts["at 96000"].to_numpy(), abs=2)
    unheard, heard = (occupancy(tmp_path)[ABOVE, f"at {rate}"] for rate in (48_000, 96_000))
    assert unheard == "---" and "-" not in heard and heard.count("1") >= 2  # one night's clicks are all faint


def test_a_model_that_never_heard_a_lower_rate_says_nothing_of_any_class(untaught, nights, tmp_path):
    result = run("detect", untaught, nights / "at 48000", "--out", tmp_path / "d")
    assert result.exit_code == 0 and "Buzz 1, in 3 recordings" in result.stderr
    assert set(occupancy(tmp_path / "d").values()) == {"---"} and not list((tmp_path / "d").glob("*.txt"))
    record = pd.read_csv(tmp_path / "d/recordings.csv")
    assert set(record.outcome) == {"not analysed"} and record.detections.isna().all()


@pytest.mark.parametrize("tested", ["the model", "its results", "its scores"])
def test_evaluate_leaves_out_the_calls_that_could_not_be_heard_and_says_so(model, nights, tmp_path, tested):
    out = raven_katydid.detect(model, nights, out=tmp_path / "d", scores=True).out
    detector = {"the model": model, "its results": out, "its scores": out / "scores"}[tested]
    metrics = raven_katydid.evaluate(detector, nights, out=tmp_path / "e").metrics
    calls, above = raven_katydid.read_annotations(nights / "at 96000").label.value_counts(), metrics["classes"][ABOVE]
    assert (above["calls"], metrics["classes"]["Buzz 1"]["calls"]) == (calls[ABOVE], 2 * calls["Buzz 1"])
    alone = raven_katydid.evaluate(model, nights / "at 96000", out=tmp_path / "alone").metrics["classes"][ABOVE]
    assert above["recall"] == alone["recall"] > 0 and above["recordings_not_analysed"] == 3
    assert f"{ABOVE}, in 3 recordings" in metrics["warnings"][0]


def test_evaluate_and_calibrate_claim_nothing_where_nothing_was_analysed(untaught, nights, tmp_path):
    pooled = raven_katydid.evaluate(untaught, nights / "at 48000", out=tmp_path / "e").metrics["pooled"]
    assert (pooled["recall"], pooled["false_per_hour"]) == (None, None)
    classes = raven_katydid.calibrate(untaught, nights / "at 48000").classes
    assert classes.evidence.str.startswith("not analysed").all()


def test_only_rates_that_cut_the_band_and_hold_a_class_are_taught():
    assert lower_rates(front_end(), [14_400, 30_000]) == [32_000, 44_100, 48_000, 64_000]
    assert lower_rates(front_end(high_hz=23_000), [20_000]) == []


def test_a_lower_rate_takes_away_what_lies_above_it_and_moves_nothing():
    low, high = (tones(0.8, [(0.2, 0.5)], 96_000, pitch_hz).astype(np.float32) for pitch_hz in (10_000, 30_000))
    assert np.abs(through_rate(low + high, 96_000, 44_100) - low)[20_000:47_000].max() < 0.01
