import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
from helpers import append_settings, run, tones, write_audio

import raven_katydid
from raven_katydid.dataset.building import build_dataset, front_end_for
from raven_katydid.model.card import read_card
from raven_katydid.project.folder import load_project


@pytest.fixture
def detections(tmp_path):
    """Forty in one recording: thirty score 0.95, and ten run from 0.5 to 0.59."""
    audio = write_audio(
        tmp_path / "audio/x.wav", tones(90, [(1, 1.4)], 96_000, 30_000) + tones(90, [(0, 90)], 96_000), 96_000
    )
    begin_s = 1.0 + 2 * np.arange(40)
    frame = pd.DataFrame(
        {"file": str(audio), "begin_s": begin_s, "end_s": begin_s + 0.4, "low_hz": 28_000, "high_hz": 32_000}
    )
    scores = [0.95] * 30 + [0.5 + n / 100 for n in range(10)]
    raven_katydid.write_annotations(frame.assign(label="Click 1", score=scores), tmp_path / "found.txt")
    return tmp_path / "found.txt"


def reviewed(table, path, verdicts):
    raven_katydid.write_annotations(
        raven_katydid.read_annotations(table).assign(Verdict=verdicts), path, overwrite=True
    )
    return path


def test_bands_are_sampled_evenly_and_weighted_by_what_they_stand_for(detections, tmp_path):
    assert run("review", detections, "--out", tmp_path / "r", "--count", 10).exit_code == 0
    table = pd.read_csv(tmp_path / "r/review.selections.txt", sep="\t")
    assert table.groupby(table.Score > 0.9)["Sampling Weight"].agg(["size", "first"]).values.tolist() == [
        [5, 2],
        [5, 6],
    ]
    assert table.Verdict.isna().all() and {"Begin Path", "File Offset (s)"} <= set(table)
    assert run("review", detections, "--out", tmp_path / "r").exit_code == 2


def test_the_most_uncertain_are_those_nearest_a_half(detections, tmp_path):
    table = raven_katydid.review(detections, out=tmp_path / "r", pick="uncertain", count=2).table
    assert raven_katydid.read_annotations(table).score.tolist() == [0.5, 0.51]


def test_a_clip_is_band_passed_and_slowed_into_hearing(detections, tmp_path):
    raven_katydid.review(detections, out=tmp_path / "r", count=40, clips=True)
    samples, rate = soundfile.read(tmp_path / "r/clips/0001-Click_1-slowed-4x.wav")
    spectrum, hertz = np.abs(np.fft.rfft(samples)), np.fft.rfftfreq(len(samples), 1 / rate)
    assert rate == 24_000 and hertz[spectrum.argmax()] == pytest.approx(7500, abs=5)
    assert spectrum[hertz < 2000].max() < spectrum.max() / 300


def test_two_reviewers_get_their_agreement_and_a_referee_settles_their_disputes(detections, tmp_path, model):
    table = raven_katydid.review(detections, out=tmp_path / "r", count=40).table
    first = reviewed(table, tmp_path / "first.txt", ["yes"] * 30 + ["false"] * 10)
    second = reviewed(table, tmp_path / "second.txt", ["click 1"] * 35 + ["no"] * 5)
    compared = raven_katydid.review([first, second], out=tmp_path / "c", compare=True)
    assert (compared.agreement.share, compared.agreement.kappa, compared.selections) == pytest.approx((0.875, 0.6, 5))

    referee = reviewed(compared.table, tmp_path / "referee.txt", "false")
    copy = shutil.copytree(model, tmp_path / "model")
    said = raven_katydid.calibrate(copy, verdicts=[first, second, referee], precision=0.95).classes.set_index("class")
    assert said.evidence["Click 1"] == "30 confirmed detections" and said.evidence["bat"].startswith("too thin")
    assert {one.name: one.threshold for one in read_card(copy).classes}["Click 1"] == 0.59


def test_a_mistyped_verdict_is_not_taken_for_a_class(detections, tmp_path, model):
    table = reviewed(detections, tmp_path / "v.txt", ["confirmed"] * 39 + ["confrimed"])
    assert (
        'line 41, column "Verdict": "confrimed"'
        in run("calibrate", model, "--verdicts", table, "--out", tmp_path / "m").stderr
    )


def test_verdicts_become_examples_and_hard_negatives_and_the_rest_stays_unknown(detections, tmp_path, study):
    table = reviewed(detections, tmp_path / "v.txt", ["confirmed", "false", "unsure", "Frog", *[""] * 36])
    raven_katydid.init(tmp_path / "p", focal=study / "focal/Click 1-1.wav", recipe="paper")
    source = f"kind = 'field'\npath = '{tmp_path / 'audio'}'\nverdicts = ['{table}']\nfully_annotated = true"
    append_settings(tmp_path / "p", f"validation_share = 0\n[[source]]\n{source}")
    project = load_project(tmp_path / "p")
    dataset = build_dataset(project, front_end_for(project.settings))
    segments = dataset.training.subset(dataset.training.kinds == "field")
    nearest = np.round((segments.first / 96_000 + 0.4 - 1.2) / 2).astype(int)
    found = [set(nearest[rows].tolist()) for rows in (*(segments.labels > 0).T, segments.is_background)]
    assert dataset.class_names == ["Click 1", "Frog"] and found == [{0}, {3}, {1}]
