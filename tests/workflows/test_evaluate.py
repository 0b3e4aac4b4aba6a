import json
import shutil

import numpy as np
import pytest
from helpers import USUAL, annotated, run, tones, write, write_audio

import raven_katydid
from raven_katydid.model.card import read_card
from raven_katydid.simulation.calls import invent_species
from raven_katydid.simulation.scenes import forest


def write_detections(path, rows):
    lines = [
        f"{n}|Spectrogram 1|1|{b}|{e}|3000|5000|{label}|{score}\n" for n, (b, e, label, score) in enumerate(rows, 1)
    ]
    return write(path, f"{USUAL}|Tags|Score\n" + "".join(lines))


@pytest.fixture
def worked(tmp_path):
    """Two minutes with four calls. Of five detections two are true and one is in ignored time."""
    annotated(tmp_path / "audio/x.wav", [(5, 6, "a"), (15, 16, "a"), (25, 26, "a"), (35, 36, "<b>"), (45, 46, "?")], 60)
    annotated(tmp_path / "audio/empty.wav", [], 60)
    write_detections(
        tmp_path / "theirs/x.txt", [(5, 6, "a", 0.9), (15, 16, "a", 0.4), (35, 36, "a", 0.6), (45, 46, "a", 0.9)]
    )
    write_detections(tmp_path / "theirs/empty.txt", [(1, 2, "a", 0.2)])
    return tmp_path


def test_another_detectors_tables_give_the_figures_worked_out_by_hand(worked):
    result = run("evaluate", worked / "theirs", worked / "audio", "--out", worked / "out", "--ignore", "?")
    metrics = json.loads((worked / "out/metrics.json").read_text())
    a, pooled = metrics["classes"]["a"], metrics["pooled"]
    assert (a["calls"], a["found"], a["detections"], a["true"]) == (3, 2, 4, 2)
    assert (pooled["precision"], pooled["recall"], metrics["classes"]["<b>"]["precision"]) == (0.5, 0.5, None)
    assert a["average_precision"] == pytest.approx(1 / 3 + 1 / 3 * 2 / 3, abs=1e-4)
    assert a["false_per_hour"] == pytest.approx(2 / (120 - 1.4) * 3600, abs=0.01)
    assert a["curve"]["precision"][10] == 0.5 and a["intervals"]["precision"] == [0, 0.6667]
    assert {(row["annotated"], row["count"]) for row in metrics["confusions"]} == {
        ("<b>", 1),
        ("(nothing annotated)", 1),
    }
    page = (worked / "out/report.html").read_text("utf-8")
    assert result.exit_code == 0 and "fully annotated" in page and "&lt;b&gt;" in page and "http" not in page
    assert "The worst misses" in page and "The worst false alarms" in page


def test_a_projects_own_annotations_are_not_taken_for_detections(worked):
    raven_katydid.init(worked, field=worked / "audio")
    result = run("evaluate", worked, worked / "audio", "--out", worked / "out")
    assert result.exit_code == 1 and "not a model" in result.stderr


def test_verdicts_give_the_papers_three_assessments(worked):
    options = {"pick": "unmatched", "audio": worked / "audio"}
    table = raven_katydid.review(worked / "theirs", out=worked / "review", **options).table
    unmatched = raven_katydid.read_annotations(table)
    assert unmatched.begin_s.tolist() == [1, 35, 45]
    raven_katydid.write_annotations(unmatched.assign(Verdict=["Confirmed", "unsure", "false"]), table, overwrite=True)
    metrics = raven_katydid.evaluate(
        worked / "theirs", worked / "audio", out=worked / "out", ignore="?", verdicts=table
    ).metrics
    figures = [(one["precision"], one["recall"]) for one in metrics["assessments"].values()]
    assert figures == [(0.5, 0.5), (0.75, 0.6), (1, 0.6667)]


def test_folder_labels_give_accuracy_and_macro_f1(tmp_path):
    for name, folder, said in [("w", "a", "a"), ("x", "a", "a"), ("y", "a", "b"), ("z", "b", "b")]:
        write_audio(tmp_path / "audio" / folder / f"{name}.wav", tones(9))
        write_detections(tmp_path / f"theirs/{name}.txt", [(1, 2, said, 0.9)])
    metrics = raven_katydid.evaluate(
        tmp_path / "theirs", tmp_path / "audio", out=tmp_path / "out", folder_labels=True
    ).metrics
    assert (metrics["files"]["accuracy"], metrics["files"]["macro_f1"]) == pytest.approx(
        (0.75, (0.8 + 2 / 3) / 2), abs=1e-4
    )
    assert metrics["pooled"]["recall"] == 0.75


def test_a_trained_model_finds_the_calls_in_new_recordings_and_its_stored_scores_say_the_same(model, study, tmp_path):
    metrics = raven_katydid.evaluate(model, study / "new", out=tmp_path / "a").metrics
    assert min(metrics["pooled"]["precision"], metrics["pooled"]["recall"], metrics["segments"]["auroc"]) >= 0.8
    assert not metrics["warnings"]
    detected = raven_katydid.detect(model, study / "new", out=tmp_path / "d", scores=True)
    assert sum(detected.detections.values()) == metrics["pooled"]["detections"]
    assert (
        raven_katydid.evaluate(tmp_path / "d/scores", study / "new", out=tmp_path / "b").metrics["classes"]
        == metrics["classes"]
    )


def test_it_warns_of_recordings_that_training_heard_even_under_another_name(model, study, tmp_path):
    heard = next(
        one["name"]
        for one in read_card(model).provenance["recordings"]
        if one["source"] == "field" and not one["held_out"]
    )
    shutil.copy(study / "field" / heard, tmp_path / "renamed.wav")
    write(tmp_path / "renamed.txt", USUAL)
    assert (
        "trained on, which flatter it (1):\n  renamed.wav"
        in run("evaluate", model, tmp_path, "--out", tmp_path / "out").stderr
    )


def test_naming_one_recording_leaves_the_folders_other_tables_out(worked):
    write(worked / "audio/broken.selections.txt", "?")
    result = raven_katydid.evaluate(worked / "theirs/x.txt", worked / "audio/x.wav", out=worked / "out")
    assert (result.metrics["recordings"], result.metrics["pooled"]["true"], result.failures) == (1, 2, [])


def test_a_strangers_metrics_file_is_kept(worked):
    write(worked / "out/metrics.json", "mine")
    assert run("evaluate", worked / "theirs", worked / "audio", "--out", worked / "out").exit_code == 2


def test_thresholds_for_a_precision_hold_on_other_audio_and_reach_detect(model, tmp_path):
    for number, name in enumerate(["set", "other"]):
        forest(invent_species(4), 200, np.random.default_rng(number)).save(tmp_path / name / "night.wav")
    before = (model / "model.json").read_bytes()
    result = raven_katydid.calibrate(model, tmp_path / "set", precision=0.9, out=tmp_path / "model")
    assert (model / "model.json").read_bytes() == before and (result.classes.precision >= 0.9).sum() >= 4
    assert (
        raven_katydid.evaluate(result.model, tmp_path / "other", out=tmp_path / "out").metrics["pooled"]["precision"]
        >= 0.85
    )
    assert sum(bool(one.calibration) for one in read_card(result.model).classes) >= 4


def test_train_calibrates_from_held_out_field_recordings_only(model, study, tmp_path):
    for one in read_card(model).classes:
        assert ("uncalibrated" in one.shown_threshold) == (one.calibration is None)
    for name in ("focal", "field"):
        for take in "xy":
            annotated(tmp_path / name / f"{take}.wav", [(n, n + 0.5, "a") for n in range(1, 20, 3)], 21)
        raven_katydid.init(tmp_path / f"{name}-project", **{name: tmp_path / name}, fully_annotated=True)
        with (tmp_path / f"{name}-project/project.toml").open("a") as file:
            file.write("segments_per_epoch = 800\nbatch_size = 8")
        (one,) = read_card(raven_katydid.train(tmp_path / f"{name}-project", epochs=1).model).classes
        assert (one.calibration and one.calibration.evidence) == {"focal": None, "field": "7 annotated calls"}[name]
