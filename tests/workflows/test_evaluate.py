import json
import shutil

import numpy as np
import pytest
from helpers import USUAL, annotated, append_settings, recording, run, tones, write, write_audio, write_table

import raven_katydid
from raven_katydid.model.card import read_card
from raven_katydid.reports.model_card import model_card_text


def write_detections(path, rows, band="3000|5000"):
    lines = [f"{n}|Spectrogram 1|1|{b}|{e}|{band}|{label}|{score}\n" for n, (b, e, label, score) in enumerate(rows, 1)]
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


def evaluated(folder, **options):
    return raven_katydid.evaluate(folder / "theirs", folder / "audio", out=folder / "out", **options).metrics


@pytest.mark.parametrize("band", ["0|100", "3000|5000", "0|8000"])
def test_one_box_over_a_whole_train_of_pulses_finds_none_of_them(tmp_path, band):
    annotated(tmp_path / "audio/x.wav", [(at, at + 0.02, "a") for at in np.arange(0, 6, 0.1)])
    write_detections(tmp_path / "theirs/x.txt", [(0, 6, "a", 0.9)], band)
    pooled = evaluated(tmp_path)["pooled"]
    assert (pooled["precision"], pooled["recall"], pooled["f1"], pooled["fit"]) == (0, 0, 0, None)


def test_the_fit_of_edges_and_bands_is_reported(tmp_path):
    annotated(tmp_path / "audio/x.wav", [(1, 1.1, "a"), (2, 2.1, "a"), (3, 3.1, "a")])
    rows = [(1.01, 1.1, "a", 0.9), (2.02, 2.12, "a", 0.9), (3.03, 3.07, "a", 0.9), (1.04, 1.1, "a", 0.9)]
    write_detections(tmp_path / "theirs/x.txt", rows, "3500|5500")
    result = run("evaluate", tmp_path / "theirs", tmp_path / "audio", "--out", tmp_path / "out")
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    edges = {"onset_error_s": 0.02, "offset_error_s": 0.02, "time_iou": 2 / 3, "time_iou_over_half": 2 / 3}
    bands = {"low_error_hz": 500, "high_error_hz": 500, "band_iou": 0.6}
    assert metrics["classes"]["a"]["fit"] == pytest.approx({"pairs": 3} | edges | bands, abs=1e-4)
    assert metrics["confusions"] == [{"detected": "a", "annotated": "a", "count": 1}]
    for text in (result.stdout, (tmp_path / "out/report.html").read_text("utf-8")):
        assert "How well the boxes fit" in text and "Matching: default." in text and "one to one" in text


def test_a_box_over_all_frequencies_has_no_band_to_fit(tmp_path):
    write_audio(tmp_path / "audio/x.wav", tones(3))
    write_table(tmp_path / "audio/x.txt", [(1, 2, "a")], 0, 8000)
    write_detections(tmp_path / "theirs/x.txt", [(1, 2, "a", 0.9)])
    fit = evaluated(tmp_path)["pooled"]["fit"]
    assert (fit["time_iou"], fit["band_iou"], fit["low_error_hz"]) == (1, None, None)


def test_birdnets_windows_are_matched_as_windows_unless_another_rule_is_asked_for(tmp_path):
    annotated(tmp_path / "audio/x.wav", [(3.1, 3.4, "a"), (7, 7.3, "a?")], 12)
    write_detections(tmp_path / "theirs/x.txt", [(at, at + 3, "a", 0.9) for at in (0, 3, 6)], "0|15000")
    for asked, expected in [(None, ("windows", 0.5, 1)), ("default", ("default", 0, 0))]:
        metrics = evaluated(tmp_path, matching=asked)
        assert (metrics["matching"], metrics["pooled"]["precision"], metrics["pooled"]["recall"]) == expected


def test_an_ignored_pulse_excuses_a_box_on_it_and_not_one_nearby(tmp_path):
    annotated(tmp_path / "audio/x.wav", [(1, 1.02, "a"), (3, 3.02, "a?")])
    write_detections(tmp_path / "theirs/x.txt", [(at, at + 0.03, "a", 0.9) for at in (1, 3, 3.1)])
    assert evaluated(tmp_path)["pooled"]["precision"] == 0.5


def test_a_class_that_is_never_detected_has_an_average_precision_of_zero(tmp_path):
    annotated(tmp_path / "audio/x.wav", [(1, 19, "a")], 20)
    annotated(tmp_path / "audio/empty.wav", [], 20)
    write(tmp_path / "theirs/classes_list.json", '["a"]')
    framing = {"fs": 16_000, "clip_length": 16_000, "clip_offsets": np.arange(20) * 16_000}
    for name in ("x", "empty"):
        np.savez(tmp_path / f"theirs/{name}.wav.npz", scores=np.zeros((1, 20, 1)), **framing)
    metrics = evaluated(tmp_path)
    assert (metrics["classes"]["a"]["average_precision"], metrics["presence"]["average_precision"]) == (0, 0)
    assert set(metrics["pooled"]["curve"]["precision"]) == {None}
    assert metrics["matching"] == "windows"


def test_the_papers_grouping_is_not_held_to_tight_boxes(small, tmp_path):
    write_table(recording(tmp_path / "audio/x.wav", 0).with_suffix(".txt"), [(1, 2, "c0")], 1000, 3000)
    rules = [
        raven_katydid.evaluate(small, tmp_path / "audio", out=tmp_path / "out", grouping=grouping).metrics["matching"]
        for grouping in ("default", "paper")
    ]
    assert rules == ["default", "windows"]


def test_a_time_expansion_and_columns_can_be_named(tmp_path):
    write_audio(tmp_path / "audio/x.wav", tones(6))
    write(tmp_path / "audio/x.txt", f"{USUAL}|Species|Who\n1|Spectrogram 1|1|1|2|3000|5000|b|a\n")
    write_detections(tmp_path / "theirs/x.txt", [(1.1, 2, "a", 0.9)])
    options = "--time-expansion", 10, "--column", "label=Who"
    run("evaluate", tmp_path / "theirs", tmp_path / "audio", "--out", tmp_path / "o", *options)
    assert json.loads((tmp_path / "o/metrics.json").read_text())["pooled"]["fit"]["onset_error_s"] == 0.01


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


def test_a_folder_may_name_several_classes_or_deny_one(tmp_path):
    for name, folder, said in [("x", "a,b", "ab"), ("y", "-a", "ab"), ("z", "b", "b")]:
        write_audio(tmp_path / "audio" / folder / f"{name}.wav", tones(3))
        write_detections(tmp_path / f"theirs/{name}.txt", [(1, 2, label, 0.9) for label in said])
    metrics = evaluated(tmp_path, folder_labels=True)
    assert [(one["calls"], one["recall"], one["precision"]) for one in metrics["classes"].values()] == [
        (1, 1, 0.5),
        (2, 1, 1),
    ]
    assert metrics["files"]["accuracy"] == 1


def test_a_trained_model_finds_the_calls_in_new_recordings_and_its_stored_scores_say_the_same(model, study, tmp_path):
    metrics = raven_katydid.evaluate(model, study / "new", out=tmp_path / "a", matching="windows").metrics
    assert min(metrics["pooled"]["precision"], metrics["pooled"]["recall"], metrics["segments"]["auroc"]) >= 0.8
    assert not metrics["warnings"]
    detected = raven_katydid.detect(model, study / "new", out=tmp_path / "d", scores=True)
    assert sum(detected.detections.values()) == metrics["pooled"]["detections"]
    assert (
        raven_katydid.evaluate(tmp_path / "d/scores", study / "new", out=tmp_path / "b", matching="windows").metrics[
            "classes"
        ]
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


def test_thresholds_for_a_precision_reach_detect(small, tmp_path):
    """The annotations are the model's own best detections, so only a threshold that drops the rest is precise."""
    audio = [recording(tmp_path / f"audio/{number}.wav", number) for number in range(12)]

    def detected(model, out, **options):
        raven_katydid.detect(model, audio, out=tmp_path / out, **options)
        return raven_katydid.read_results(tmp_path / out).detections.query("label == 'c0'")

    found = detected(small, "all", threshold=0.5)
    least = found.score.median()
    for path in audio:
        own = found[(found.file == str(path)) & (found.score >= least)]
        write_table(path.with_suffix(".txt"), own[["begin_s", "end_s", "label"]].to_numpy(), 0, 4000)
    before = (small / "model.json").read_bytes()
    result = raven_katydid.calibrate(small, tmp_path / "audio", precision=0.8, out=tmp_path / "model")
    assert (small / "model.json").read_bytes() == before and result.changed == ["c0"]
    kept = detected(result.model, "kept")
    assert len(kept) < len(found) and (kept.score >= least).mean() >= 0.8


def test_calibrate_says_when_it_changes_nothing_and_why(small, tmp_path):
    model = shutil.copytree(small, tmp_path / "model")
    write_table(recording(tmp_path / "audio/x.wav", 0).with_suffix(".txt"), [(1, 2, "c0")], 1000, 3000)
    said = run("calibrate", model, tmp_path / "audio").stdout
    assert "No threshold changed" in said and "too thin: 1 annotated calls" in said and "now use" not in said
    assert (model / "model.json").read_bytes() == (small / "model.json").read_bytes()


@pytest.mark.parametrize(
    ("kind", "fully_annotated", "evidence"),
    [("focal", True, None), ("field", False, None), ("field", True, "7 annotated calls")],
)
def test_train_calibrates_only_from_fully_annotated_field_recordings(tmp_path, kind, fully_annotated, evidence):
    for take in "xy":
        annotated(tmp_path / kind / f"{take}.wav", [(n, n + 0.5, "a") for n in range(1, 20, 3)], 21)
    raven_katydid.init(tmp_path, **{kind: tmp_path / kind}, fully_annotated=fully_annotated)
    append_settings(tmp_path, "segments_per_epoch = 800\nbatch_size = 8")
    card = read_card(raven_katydid.train(tmp_path, epochs=1).model)
    assert (card.classes[0].calibration and card.classes[0].calibration.evidence) == evidence
    assert ("0.50 (uncalibrated)" in model_card_text(card, "raven")) == (not evidence)
