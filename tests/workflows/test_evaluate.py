import json
import shutil

import numpy as np
import pytest
from helpers import USUAL, annotated, append_settings, recording, run, tones, write, write_audio, write_table

import raven_katydid
from raven_katydid.evaluation.annotated import AnnotationOptions, annotated_audio
from raven_katydid.evaluation.calibration import from_annotations
from raven_katydid.evaluation.trial import try_tables
from raven_katydid.model.card import read_card
from raven_katydid.project.settings import ClassSettings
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
    assert a["curve"]["precision"][10] == 0.5
    assert {(row["annotated"], row["count"]) for row in metrics["confusions"]} == {
        ("<b>", 1),
        ("(nothing annotated)", 1),
    }
    page = (worked / "out/report.html").read_text("utf-8")
    assert result.exit_code == 0 and "fully annotated" in page and "&lt;b&gt;" in page and "http" not in page
    assert "The worst misses" in page and "The worst false alarms" in page


def evaluated(folder, **options):
    return raven_katydid.evaluate(folder / "theirs", folder / "audio", out=folder / "out", **options).metrics


def test_a_figure_has_an_interval_only_if_recordings_differ_in_it(tmp_path):
    """A draw of the two recordings finds none, half or all of the calls of `a`."""
    annotated(tmp_path / "audio/x.wav", [(1, 2, "a"), (3, 4, "b"), (4.5, 5.5, "b")])
    annotated(tmp_path / "audio/y.wav", [(1, 2, "a")])
    write_detections(tmp_path / "theirs/x.txt", [(1, 2, "a", 0.9), (3, 4, "b", 0.9)])
    write_detections(tmp_path / "theirs/y.txt", [(3, 4, "b", 0.9)])
    a, b = (one["intervals"] for one in evaluated(tmp_path)["classes"].values())
    assert (a["recall"], a["precision"]) == ([0, 1], [None, None])
    assert b["recall"] == b["precision"] == [None, None]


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


def test_classes_that_the_test_audio_says_nothing_of_share_one_line(small, tmp_path):
    write_table(recording(tmp_path / "audio/x.wav", 0).with_suffix(".txt"), [(1, 2, "c0")], 1000, 3000)
    raven_katydid.detect(small, tmp_path / "audio", out=tmp_path / "theirs", threshold=1)
    said = run("evaluate", tmp_path / "theirs", tmp_path / "audio", "--out", tmp_path / "out").stdout
    assert "\nc0 " in said and "\nc1 " not in said and "Neither calls nor detections in this audio: c1" in said


@pytest.mark.parametrize(("grouping", "matching"), [("default", "default"), ("paper", "windows")])
def test_a_model_and_its_results_are_held_to_tight_boxes_only_if_they_draw_them(small, tmp_path, grouping, matching):
    write_table(recording(tmp_path / "audio/x.wav", 0).with_suffix(".txt"), [(1, 2, "c0")], 1000, 3000)
    raven_katydid.detect(small, tmp_path / "audio", out=tmp_path / "theirs", grouping=grouping)
    of_model = raven_katydid.evaluate(small, tmp_path / "audio", out=tmp_path / "out", grouping=grouping).metrics
    assert (of_model["matching"], evaluated(tmp_path)["matching"]) == (matching, matching)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("evaluate theirs audio --out out --grouping paper", "--grouping is for a model"),
        ("calibrate model --verdicts theirs --ignore a", "--ignore says how to read annotated audio"),
        ("experiment study --column label=Who", "--column says how to read annotated audio"),
        ("review theirs --out out --tables audio", "are for --pick unmatched"),
        ("convert theirs --to csv --out out --time-expansion 10", "only for --to clips"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(worked, monkeypatch, line, said):
    monkeypatch.chdir(worked)
    result = run(*line.split())
    assert result.exit_code == 2 and said in result.stderr and not (worked / "out").exists()


def test_a_time_expansion_and_columns_can_be_named(tmp_path):
    write_audio(tmp_path / "audio/x.wav", tones(6))
    write(tmp_path / "audio/x.txt", f"{USUAL}|Species|Who\n1|Spectrogram 1|1|1|2|3000|5000|b|a\n")
    write_detections(tmp_path / "theirs/x.txt", [(1.1, 2, "a", 0.9)])
    options = "--time-expansion", 10, "--column", "label=Who"
    run("evaluate", tmp_path / "theirs", tmp_path / "audio", "--out", tmp_path / "o", *options)
    assert json.loads((tmp_path / "o/metrics.json").read_text())["pooled"]["fit"]["onset_error_s"] == 0.01


def test_a_missed_call_in_a_time_expanded_file_is_pictured_where_raven_shows_it(tmp_path):
    annotated(tmp_path / "audio/x.wav", [(1, 2, "a"), (4, 5, "a")])
    write_detections(tmp_path / "theirs/x.txt", [(1, 2, "a", 0.9)])
    evaluated(tmp_path, time_expansion=10)
    assert "x.wav at 4.00 s" in (tmp_path / "out/report.html").read_text("utf-8")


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


def test_a_threshold_that_calibrate_sets_is_the_one_that_detect_uses(small, tmp_path):
    """Twelve true detections score 0.9 and four false ones 0.7, so 0.71 is the nearest to 0.5 that keeps only those."""
    rows = [f"{n}|Spectrogram 1|1|{n}|{n}.5|1000|3000|c0|0.9|confirmed\n" for n in range(1, 13)]
    rows += [f"{n}|Spectrogram 1|1|{n}|{n}.5|1000|3000|c0|0.7|false\n" for n in range(13, 17)]
    table = write(tmp_path / "x.selections.txt", f"{USUAL}|Tags|Score|Verdict\n" + "".join(rows))
    before = (small / "model.json").read_bytes()
    result = raven_katydid.calibrate(small, verdicts=table, precision=0.9, out=tmp_path / "model")
    assert (small / "model.json").read_bytes() == before and result.changed == ["c0"]

    audio = [recording(tmp_path / f"audio/{number}.wav", number) for number in range(6)]

    def scores(model, out, **options):
        raven_katydid.detect(model, audio, out=tmp_path / out, only="c0", **options)
        return raven_katydid.read_results(tmp_path / out).detections.score.tolist()

    every = scores(small, "all", threshold=0.5)
    assert min(every) < 0.71 < max(every)
    assert scores(result.model, "kept") == [score for score in every if score >= 0.71]


def test_annotated_audio_gives_the_threshold_between_its_true_and_false_detections(worked):
    """Any threshold above the false ones' score and up to the true ones' is perfect. The nearest to 0.5 is taken."""
    annotated(worked / "audio/x.wav", [(at, at + 1, "a") for at in range(5, 35, 5)], 60)
    for true, false, threshold in [(0.6, 0.4, 0.5), (0.8, 0.6, 0.61), (0.3, 0.1, 0.3)]:
        rows = [(at, at + 1, "a", true if at < 35 else false) for at in range(5, 60, 5)]
        write_detections(worked / "theirs/x.txt", rows)
        recordings = annotated_audio(worked / "audio/x.wav", ClassSettings(), AnnotationOptions()).recordings
        trial = try_tables(worked / "theirs/x.txt", recordings)
        choice = from_annotations(trial.reference, trial.detector, None, "default")["a"]
        assert (choice.threshold, choice.calibration.precision, choice.calibration.recall) == (threshold, 1, 1)


@pytest.mark.parametrize(("weight", "precision"), [("", 0.8571), ("NA", 0.8571), ("4", 0.6), ("x", None), ("0", None)])
def test_a_verdict_stands_for_as_many_detections_as_its_weight(small, tmp_path, weight, precision):
    rows = [f"{n}|Spectrogram 1|1|{n}|{n}.5|1000|3000|c0|0.9|confirmed|1\n" for n in range(1, 7)]
    rows.append(f"7|Spectrogram 1|1|7|7.5|1000|3000|c0|0.9|false|{weight}\n")
    table = write(tmp_path / "x.selections.txt", f"{USUAL}|Tags|Score|Verdict|Sampling Weight\n" + "".join(rows))
    said = run("calibrate", small, "--verdicts", table, "--out", tmp_path / "model")
    if precision:
        assert read_card(tmp_path / "model").classes[0].calibration.precision == precision
    else:
        assert said.exit_code == 1 and 'line 8, column "Sampling Weight"' in said.stderr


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
