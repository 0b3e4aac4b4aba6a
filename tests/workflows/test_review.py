import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from helpers import append_settings, run, tones, write, write_audio

import raven_katydid
from raven_katydid.dataset.building import build_dataset, front_end_for
from raven_katydid.model.card import read_card, write_card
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


def test_the_best_come_first_and_a_random_one_stands_for_its_share(detections, tmp_path):
    best, chance = (
        raven_katydid.read_annotations(raven_katydid.review(detections, out=tmp_path / how, pick=how, count=8).table)
        for how in ("best", "random")
    )
    assert best.score.tolist() == [0.95] * 8 and set(chance["Sampling Weight"]) == {"5"}


@pytest.mark.parametrize(("zone", "scores"), [(None, [0.6, 0.7, 0.8, 0.9]), ("UTC-5", [0.7, 0.8, 0.9])])
def test_the_best_of_each_site_and_night_is_picked_from_any_table(tmp_path, zone, scores):
    names = [
        "a/20240501_230000Z",
        "a/20240502_030000Z",
        "a/20240502_130000Z",
        "a/20240502_230000Z",
        "b/20240501_230000Z",
    ]
    files = [str(write_audio(tmp_path / f"{name}.wav", tones(1))) for name in names]
    found = pd.DataFrame(
        {"file": files, "begin_s": 0.1, "end_s": 0.2, "label": "x", "score": [0.5, 0.7, 0.6, 0.9, 0.8]}
    )
    if zone is None:  # by these clocks the third is of the second night
        found.loc[3, "file"] = str(write_audio(tmp_path / "a/undated.wav", tones(1)))
    raven_katydid.write_annotations(found, tmp_path / "found.csv", to="csv")
    table = raven_katydid.review(tmp_path / "found.csv", out=tmp_path / "r", pick="nights", timezone=zone).table
    assert sorted(raven_katydid.read_annotations(table).score) == scores


def test_nights_that_verdicts_have_settled_are_not_picked_again(small, season):
    raven_katydid.detect(small, "ar", out="d")
    first = raven_katydid.read_annotations(raven_katydid.review("d", out="r", pick="nights").table)
    assert len(first) == len(first.groupby(["label", "Site", "Night"])) >= 4
    reviewed("r/review.selections.txt", "d/verdicts.selections.txt", "confirmed")
    assert "no detections on nights that are still open" in run("review", "d", "--out", "s", "--pick", "nights").stderr


def test_a_detection_on_an_annotation_that_training_renamed_is_matched(small, season, tmp_path):
    model = shutil.copytree(small, tmp_path / "study/model")
    card = read_card(model)
    write_card(card.model_copy(update={"settings": {"classes": {"rename": {"old": "c1"}}}}), model)
    raven_katydid.detect(model, "ar/siteA", out="d")
    found = raven_katydid.read_results("d").detections
    for file, rows in found[found.label == "c1"].groupby("file"):
        marked = rows[["begin_s", "end_s", "low_hz", "high_hz"]].assign(label="old")
        raven_katydid.write_annotations(marked, Path(file).with_suffix(".Table.1.selections.txt"))
    left = raven_katydid.read_annotations(raven_katydid.review("d", out="r", pick="unmatched").table)
    assert set(left.label) == {"c0"}


def test_any_csv_is_reviewed_by_its_columns_and_clips_say_how_slow_they_are(detections, tmp_path):
    csv = write(tmp_path / "theirs.csv", f"a,b,c,d\n{tmp_path / 'audio/x.wav'},1,1.4,Click\n")
    roles = [f"--column={role}" for role in ("recording=a", "begin=b", "end=c", "label=d")]
    assert run("review", csv, "--out", tmp_path / "r", *roles, "--clips", "--time-expansion", 10).exit_code == 0
    assert (tmp_path / "r/clips/0001-Click-slowed-60x.wav").exists()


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
    table = reviewed(detections, tmp_path / "v.txt", ["confirmed", "false", "unsure", "new: Frog", *[""] * 36])
    raven_katydid.init(tmp_path / "p", focal=study / "focal/Click 1-1.wav", recipe="paper")
    source = f"kind = 'field'\npath = '{tmp_path / 'audio'}'\nverdicts = ['{table}']\nfully_annotated = true"
    append_settings(tmp_path / "p", f"validation_share = 0\n[[source]]\n{source}")
    project = load_project(tmp_path / "p")
    dataset = build_dataset(project, front_end_for(project.settings))
    segments = dataset.training.subset(dataset.training.kinds == "field")
    nearest = np.round((segments.first / 96_000 + 0.4 - 1.2) / 2).astype(int)
    found = [set(nearest[rows].tolist()) for rows in (*(segments.labels > 0).T, *(segments.labels == 0).T)]
    assert dataset.class_names == ["Click 1", "Frog"] and found == [{0}, {3}, {1, 3}, set()]
