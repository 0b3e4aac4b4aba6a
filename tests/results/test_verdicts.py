"""Verdicts and new names, wherever results are read."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import occupancy, recording, run
from reviewing import give_verdicts, results_of

import raven_katydid
from raven_katydid import read_results
from raven_katydid.annotations.verdicts import read_verdicts


def after_new_boxes(folder, old, verdicts, new, **columns):
    """The begin, class and verdict of each call that counts, once other detections have replaced those reviewed."""
    give_verdicts(results_of(folder, [("a/1", *call) for call in old]), verdicts)
    found = read_results(results_of(folder, [("a/1", *call) for call in new], **columns)).judged().detections
    return sorted(zip(found.begin_s.round(4), found.label, found.verdict, strict=True))


def test_among_dense_pulses_a_verdict_stays_with_its_own(tmp_path):
    old = [("bat", 1 + n * 0.004, 1.001 + n * 0.004) for n in range(3)]
    new = [("bat", 1.0011 + n * 0.004, 1.0021 + n * 0.004) for n in range(-1, 4)]
    assert after_new_boxes(tmp_path, old, ["yes", "no", "unsure"], new) == [
        (0.9971, "bat", ""),
        (1.0011, "bat", "confirmed"),
        (1.0091, "bat", "unsure"),
        (1.0131, "bat", ""),
    ]


def test_a_verdict_says_nothing_of_another_band_or_class(tmp_path):
    new = [("bat", 1.1, 2), ("bat", 1.1, 2.1), ("cricket", 1, 2)]
    bands = {"low_hz": [39_000, 10_000, 38_000], "high_hz": [43_000, 15_000, 42_000]}
    assert after_new_boxes(tmp_path, [("bat", 1, 2)], ["no"], new, **bands) == [(1, "cricket", ""), (1.1, "bat", "")]


def test_a_verdict_on_a_wide_box_holds_for_the_calls_in_it(tmp_path):
    new = [("bat", at, at + 0.01) for at in (0.2, 0.6, 1.2, 2.2, 2.6)]
    found = after_new_boxes(tmp_path, [("bat", 0, 1), ("bat", 2, 3)], ["no", "yes"], new)
    assert found == [(1.2, "bat", ""), (2.2, "bat", "confirmed"), (2.6, "bat", "confirmed")]


def test_a_long_box_is_confirmed_by_a_call_in_it_and_not_made_false_by_a_piece(tmp_path):
    found = after_new_boxes(
        tmp_path, [("bat", 0.2, 0.3), ("bat", 2.2, 2.3)], ["no", "yes"], [("bat", 0, 1), ("bat", 2, 3)]
    )
    assert found == [(0, "bat", ""), (2, "bat", "confirmed")]


def test_a_confirmed_call_counts_once_whether_or_not_it_is_still_detected(tmp_path):
    old, new = [("bat", 0, 1), ("bat", 2, 3), ("cricket", 3.5, 4)], [("bat", 2, 2.9), ("cricket", 2.1, 3)]
    found = after_new_boxes(tmp_path, old, ["yes", "cricket", ""], new)
    assert found == [(0, "bat", "confirmed"), (2.1, "cricket", "confirmed")]


@pytest.fixture
def nights(tmp_path):
    """Two bats on each of five nights, and last a cricket."""
    bats = [(f"a/{night}", "bat", at, at + 0.1) for night in range(1, 6) for at in (1, 2)]
    return results_of(tmp_path, [*bats, ("a/1", "cricket", 3, 3.5)])


def test_what_is_false_is_dropped_and_what_is_relabelled_moves(nights):
    give_verdicts(nights, ["", "", "no", "no", "cricket", "no", "new: frog", "bat, cricket"])
    assert occupancy(nights) == {("bat", "a"): "10011", ("cricket", "a"): "10110", ("frog", "a"): "---1-"}


def test_confirmed_only_leaves_a_night_open_until_its_verdicts_settle_it(nights):
    give_verdicts(nights, ["yes", "", "no", "no", "no", "", "no", "unsure", "yes", "yes"])
    assert occupancy(nights, confirmed_only=True) == {("bat", "a"): "10--1", ("cricket", "a"): "-0000"}
    assert occupancy(nights, confirmed_only=True, min_detections=2)["bat", "a"] == "-0001"
    assert occupancy(nights, min_score=1)["bat", "a"] == "10001"


def test_a_class_that_is_changed_in_the_table_is_relabelled_and_one_that_is_respelt_is_not(nights):
    table = raven_katydid.read_annotations(path := give_verdicts(nights, ["yes"] * 4))
    raven_katydid.write_annotations(table.assign(label=["Bat.", "BAT", "cricket", "cricket"]), path, overwrite=True)
    assert occupancy(nights, confirmed_only=True) == {("bat", "a"): "10---", ("cricket", "a"): "-1000"}


def test_tables_from_elsewhere_count_beside_the_folders_own(nights, tmp_path):
    give_verdicts(nights, ["no", "no", "yes", "no"])
    theirs = give_verdicts(nights, ["", "", "no", "no", "no", "no"], tmp_path / "theirs.txt")
    table = raven_katydid.read_annotations(theirs).drop(columns="Detection ID")
    moved = table.assign(file=["E:/copy/" + "/".join(Path(file).parts[-2:]) for file in table.file])
    raven_katydid.write_annotations(moved, theirs, overwrite=True)
    assert run("activity", nights, "--out", tmp_path / "out", "--verdicts", theirs).exit_code == 0
    assert "bat,a,0,1,0,1,1" in (tmp_path / "out/occupancy.csv").read_text()


def test_verdicts_outlive_a_new_threshold_and_a_move(small, season):
    raven_katydid.detect(small, "ar", out="d")
    before = read_results("d").detections
    give_verdicts("d", ["false" if site == "siteA" else "confirmed" for site in before.site])
    shutil.move("ar", "elsewhere")
    raven_katydid.detect(small, "elsewhere", out="d", threshold=0.55)
    results, table = read_results("d"), occupancy("d", confirmed_only=True)
    assert len(results.verdicts) == len(before) and all("elsewhere" in file for file in results.verdicts.file)
    assert (table["c1", "siteA"], table["c1", "siteB"]) == ("00", "11")
    assert len(read_verdicts([Path("d").absolute()]).verdict) == len(before)


def test_verdicts_do_not_pass_to_other_audio_at_the_same_path(small, season):
    raven_katydid.detect(small, "ar", out="d")
    give_verdicts("d", ["confirmed"])
    recording(Path(read_results("d").verdicts.file[0]), 99)
    raven_katydid.detect(small, "ar", out="d")
    result = run("activity", "d", "--out", "a")
    assert "Verdicts do not count on recordings that these results lack" in result.stderr
    assert set(read_results("d").judged().detections.verdict) == {""}


def test_merged_classes_count_as_one_everywhere_and_each_call_once(tmp_path):
    calls = [("a/1", "type 1", 1, 2), ("a/1", "type 2", 1.1, 2), ("a/2", "type 2", 1, 2), ("a/3", "type 2", 1, 2)]
    folder = results_of(tmp_path, calls)
    give_verdicts(folder, ["yes", "", "no"])
    (folder / "class-names.json").write_text(json.dumps({"type 1": "cricket", "type 2": "cricket"}))
    results = read_results(folder)
    assert (results.classes, results.detections.begin_s.tolist()) == (["cricket"], [1, 1, 1])
    assert occupancy(folder, confirmed_only=True) == {("cricket", "a"): "10-"}
    assert read_verdicts([folder]).as_annotations()["denied"].tolist() == ["", "", "cricket"]
