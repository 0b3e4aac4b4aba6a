"""The stored folder is of `creek` and then the whole archive, so that it has each of creek's recordings twice."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, edit, files_in, occupancy, recording, run

import raven_katydid
from raven_katydid import detect, read_results

NAMES = ["creek/C_20240528_220000.wav", "creek/C_20240529_220000.wav", "río/R_20240528_220000.wav"]
OPTIONS = {"scores": True, "timezone": "America/Panama", "combine": True}


@pytest.fixture(autouse=True)
def old(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "tests/stored/results-format-1", "old")
    for number, name in enumerate(NAMES):
        stored_ns = 1_717_000_000_123_456_789 + number
        os.utime(path := recording(Path("archive", name), number), ns=(0, stored_ns))
        if path.stat().st_mtime_ns != stored_ns:  # Windows counts in steps of 100 ns
            restamp(str(stored_ns), str(path.stat().st_mtime_ns))


def restamp(stored, ours):
    edit("old/journal/run.jsonl", stored, ours)
    for path in Path("old/scores").rglob("*.npz"):
        with np.load(path) as file:
            arrays = dict(file)
        np.savez(path, **arrays | {"raven_katydid": str(arrays["raven_katydid"]).replace(stored, ours)})


def put_audio_where_it_was():
    for name in [*NAMES, "río/empty.wav"]:
        edit(
            "old/journal/run.jsonl",
            *map(json.dumps, [f"/tmp/study/archive/{name}", str(Path("archive", name).absolute())]),
        )


def test_it_opens_whole_and_counts_each_recording_once():
    results = read_results("old")
    assert results.recordings.outcome.tolist() == ["analysed", "analysed", "failed", "analysed"]
    assert results.detections.label.value_counts().to_dict() == {"c1": 7, "c0": 3} and results.detections.id.is_unique
    assert results.recordings.utc_offset_s[0] == -5 * 3600
    assert occupancy("old", timezone="UTC-5") == {
        (name, site): nights for name in ("c0", "c1") for site, nights in [("creek", "11"), ("río", "1-")]
    }


def test_merge_and_review_work_on_it():
    assert raven_katydid.review("old", out="r", audio="archive", clips=True).selections == 10
    merged = raven_katydid.merge("old")
    assert (merged.recordings, merged.detections, len(merged.failures)) == (4, {"c1": 7, "c0": 3}, 1)
    assert len(Path("old/detections.csv").read_text("utf-8").splitlines()) == 11


@pytest.mark.parametrize(("audio", "analysed"), [("in place", 0), ("moved", 0), ("copied", 3)])
def test_a_rerun_gives_what_a_fresh_run_gives(small, audio, analysed):
    if audio == "in place":
        put_audio_where_it_was()
    for name in NAMES * (audio == "copied"):
        Path("archive", name).touch()
    again = detect(small, "archive", out="old", **OPTIONS)
    detect(small, "archive", out="fresh", **OPTIONS)
    assert (again.analysed, again.failures) == (analysed, []) and files_in("old").keys() == files_in("fresh").keys()
    for name in (name for name in files_in("fresh") if "scores" not in name):
        # Stored scores are from another FFT, so their last digit may be rounded the other way.
        old, fresh = (re.split(rb"(?<=[,\t])(0\.\d{1,4})(?=[,\t])", files_in(out)[name]) for out in ("old", "fresh"))
        assert old[::2] == fresh[::2]
        assert list(map(float, old[1::2])) == pytest.approx(list(map(float, fresh[1::2])), abs=1.1e-4)
    assert detect(small, "archive", out="old", threshold=0.5).regrouped == 3


def test_its_edited_csvs_still_count_after_a_rerun(small):
    edit("old/recordings.csv", ",río,", ",river,", "cp1252")
    edit("old/detections.csv", ",c0,0.9727,", ",frog,0.9727,")
    assert run("detect", small, "archive", "--out", "old").exit_code == 1
    results = read_results("old")
    assert len(results.detections) == 10 and results.detections.query("label == 'frog'").site.tolist() == ["river"]


def test_a_rerun_takes_back_zeros_at_a_sample_rate_that_the_model_cannot_judge(small):
    put_audio_where_it_was()
    edit("old/journal/run.jsonl", '"sample_rate":8000', '"sample_rate":5000')
    edit("old/detections.csv", "temperature_c", "Temperature_c")  # so that its detections are not made afresh
    detect(small, "archive", out="old")
    assert set(occupancy("old", timezone="UTC-5").values()) == {"--"} and not list(Path("old").rglob("*.wav.*.txt"))
