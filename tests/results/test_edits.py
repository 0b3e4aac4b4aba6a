"""The views of a results folder, as people edit and save them."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import edit, occupancy, recording, run, write

import raven_katydid
from raven_katydid import detect, read_results

TABLE = "d/siteA/A_20240528_220000.wav.selections.txt"


@pytest.fixture
def clean(small, season):
    detect(small, "ar", out="d")
    return read_results("d")


def save_as(name, change, **options):
    change(pd.read_csv(f"d/{name}")).to_csv(f"d/{name}", index=False, **options)


def test_the_frames_hold_each_detection_with_its_recording_site_and_time(clean):
    first, csv = clean.detections.iloc[0], pd.read_csv("d/detections.csv")
    assert clean.detections.id.tolist() == csv.id.tolist() and clean.detections.id.is_unique
    assert (first.recording, first.site, first.begin_s) == (clean.recordings.id[0], "siteA", 1.174)
    assert first.time == pd.Timestamp("2024-05-28 22:00:01.174") and clean.recordings.detections.sum() == len(csv)
    assert clean.classes == ["c0", "c1"] and clean.verdicts.empty


@pytest.mark.parametrize("with_journal", [True, False])
@pytest.mark.parametrize(
    "options", [{"sep": ";", "decimal": ","}, {"sep": "\t", "encoding": "utf-16"}, {"na_rep": "NA", "quoting": 2}]
)
def test_csvs_as_spreadsheets_save_them_give_the_clean_result(clean, options, with_journal):
    expected = occupancy("d")
    for name in ("recordings.csv", "detections.csv"):
        save_as(name, lambda frame: frame.reindex(range(len(frame) + 3)), **options)
    if not with_journal:
        shutil.rmtree("d/journal")
    pd.testing.assert_frame_equal(read_results("d").detections, clean.detections)
    assert occupancy("d") == expected


def test_letters_that_excel_could_not_save_are_not_lost(small, season):
    (season / "siteB").rename(season / "屋久島")
    detect(small, "ar", out="d")
    expected = occupancy("d")
    for name in ("recordings.csv", "detections.csv"):
        save_as(name, lambda frame: frame, encoding="cp1252", errors="replace")
    assert occupancy("d") == expected


def test_paths_changed_in_recordings_csv_alone_change_nothing_or_are_named(clean):
    expected = occupancy("d")
    save_as("recordings.csv", lambda frame: frame.assign(file="E:" + frame.file))
    assert occupancy("d") == expected
    save_as("recordings.csv", lambda frame: frame.drop(columns="id"))
    result = run("activity", "d", "--out", "a")
    assert result.exit_code == 1 and "recordings.csv, line 2: no detection is of E:" in result.stderr


@pytest.mark.parametrize(
    ("name", "column", "value", "cause"),
    [
        ("detections.csv", "end_s", None, 'line 3, column "end_s": the time is missing'),
        ("detections.csv", "label", None, "line 3: its label or its file is blank"),
        ("recordings.csv", "start", "28/05/2024 22:00", 'line 3, column "start": "28/05/2024 22:00" is not like'),
    ],
)
def test_a_cell_that_cannot_be_read_is_named_with_its_line(clean, name, column, value, cause):
    save_as(name, lambda frame: frame.assign(**{column: frame[column].mask(frame.index == 1, value)}))
    result = run("activity", "d", "--out", "a")
    assert result.exit_code == 1 and f"{name}, {cause}" in result.stderr


def test_edits_to_recordings_csv_count_and_do_not_hide_what_changes_later(small, clean):
    save_as("recordings.csv", lambda frame: frame.replace({"siteA": "creek"}).assign(habitat="wet").iloc[:3])
    recording(Path("ar/siteB/B_20240530_220000.wav"), 9)
    Path("ar/siteB").rename("ar/ridge")
    assert "recordings.csv: was edited" in detect(small, "ar", out="d", clock_offset=3600).failures[0]
    recordings = read_results("d").recordings
    assert recordings[["site", "habitat"]].values.tolist() == [["ridge", "wet"], ["ridge", ""], *[["creek", "wet"]] * 2]
    assert set(recordings.start.dt.hour) == {23} and occupancy("d")["c1", "ridge"] == "1-1"


def test_an_edited_detections_csv_counts_but_says_nothing_of_later_recordings(small, clean):
    save_as("detections.csv", lambda frame: frame[frame.site == "siteA"].replace({"c0": "frog"}).assign(note="x"))
    recording(Path("ar/siteC/C_20240528_220000.wav"), 0)
    detect(small, "ar", out="d")
    table = occupancy("d")
    assert [table["c1", site] for site in ("siteA", "siteB", "siteC")] == ["11", "00", "1-"]
    assert (table["c0", "siteA"], table["frog", "siteA"], table["frog", "siteB"]) == ("00", "11", "--")
    assert read_results("d").detections.groupby("site").note.first().to_dict() == {"siteA": "x", "siteC": ""}


def test_edits_in_raven_count_beside_those_in_excel_and_outlast_a_move(small, clean):
    first, second, third = clean.detections.id[:3]
    table = raven_katydid.read_annotations(TABLE)
    drawn = table.iloc[[1]].assign(begin_s=3.0, end_s=3.5, label="frog")
    changed = pd.concat([table.iloc[1:].assign(Verdict=["yes", ""]), drawn])
    raven_katydid.write_annotations(changed, TABLE, overwrite=True)
    save_as("detections.csv", lambda frame: frame.assign(label=frame.label.mask(frame.id == third, "bird")))
    Path("ar/siteA").rename("ar/creek")
    detect(small, "ar", out="d")
    results = read_results("d")
    label_of = results.detections.set_index("id").label
    assert first not in label_of and (label_of[second], label_of[third], label_of.iloc[-1]) == (
        clean.detections.label[1],
        "bird",
        "frog",
    )
    assert results.verdicts[["id", "verdict"]].values.tolist() == [[second, "confirmed"]]
    reviewed = raven_katydid.read_annotations(raven_katydid.review("d", out="r", count=99).table)
    assert set(reviewed["Detection ID"]) == set(label_of.index)


def test_a_reviewed_table_in_the_folder_gives_its_verdicts(clean):
    table = raven_katydid.read_annotations(raven_katydid.review("d", out="r", count=99).table)
    raven_katydid.write_annotations(table.assign(Verdict="false"), "d/verdicts.selections.txt")
    verdicts = read_results("d").verdicts
    assert set(verdicts.id) == set(clean.detections.id) and set(verdicts.verdict) == {"false"}


def test_a_table_that_is_no_longer_one_is_named(clean):
    write(Path(TABLE), "my notes")
    assert "move it away" in run("activity", "d", "--out", "a").stderr


def test_columns_that_a_detector_adds_reach_tables_csvs_and_frames(small, season, monkeypatch):
    from raven_katydid.detection import archive_run

    found = archive_run.detections_in
    monkeypatch.setattr(
        archive_run, "detections_in", lambda *given: (rows := found(*given)) | {"height_m": rows["begin_s"]}
    )
    detect(small, "ar", out="d", combine=True)
    edit(TABLE, "\tc0\t", "\tfrog\t")
    for frame in (read_results("d").detections, pd.read_csv("d/detections.csv"), raven_katydid.read_annotations(TABLE)):
        assert frame.height_m.astype(float).tolist() == pytest.approx(frame.begin_s.tolist())
