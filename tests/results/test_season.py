"""An archive as a lab treats it over a season: run in parts, renamed, copied, unplugged."""

import errno
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from helpers import can_link, edit, files_in, occupancy, recording, run, with_chunk, write, write_audio

import raven_katydid
from raven_katydid import detect, read_results
from raven_katydid.detection import archive_run
from raven_katydid.results import census
from raven_katydid.results.locking import writing_as

FIRST = "siteA/A_20240528_220000.wav"


def test_a_site_and_then_the_whole_archive_count_once(small, season):
    detect(small, "ar/siteA", out="d", scores=True)
    assert detect(small, "ar", out="d", scores=True).analysed == 2
    assert detect(small, ["ar/siteA", f"ar/{FIRST}"], out="d", scores=True).analysed == 0
    detect(small, "ar", out="fresh", scores=True)
    assert files_in("d").keys() == files_in("fresh").keys()
    assert files_in("d")["detections.csv"] == files_in("fresh")["detections.csv"]


def test_a_new_recording_in_a_part_takes_its_place_in_the_whole(small, season):
    detect(small, "ar", out="d")
    recording(season / "siteA/card2/A_20240530_220000.wav", 9)
    (table,) = detect(small, "ar/siteA/card2", out="d").tables.values()
    assert table == season.parent / "d/siteA/card2/A_20240530_220000.wav.selections.txt"
    assert set(read_results("d").recordings.site) == {"siteA", "siteB"}


@pytest.mark.parametrize("change", [shutil.copytree, shutil.move])
def test_a_moved_archive_with_a_renamed_site_is_not_scored_again_and_keeps_its_ids(small, season, change):
    detect(small, "ar", out="d", scores=True)
    before = read_results("d")
    change("ar", "elsewhere")
    Path("elsewhere/siteB").rename("elsewhere/ridge")
    again = detect(small, "elsewhere", out="d", scores=True)
    after = read_results("d")
    assert (again.analysed, again.failures, set(after.recordings.site)) == (0, [], {"siteA", "ridge"})
    assert len(before.detections) > 4 and set(after.detections.id) == set(before.detections.id)
    assert not Path("d/siteB").exists() and not Path("d/scores/siteB").exists()
    table = raven_katydid.read_annotations("d/ridge/B_20240528_220000.wav.selections.txt")
    assert set(table["Detection ID"]) < set(pd.read_csv("d/detections.csv").id) and Path(table.file[0]).exists()
    assert detect(small, "elsewhere", out="d", threshold=0.5).regrouped == 4


def test_namesakes_that_change_places_keep_their_own_results(small, season):
    for number, site in enumerate("NS"):
        os.utime(recording(Path(f"moths/{site}/20240528_220000.wav"), number), (1e9, 1e9))
    detect(small, "moths", out="d", scores=True)
    for old, new in ["NX", "SN", "XS"]:
        Path("moths", old).rename(f"moths/{new}")
    assert detect(small, "moths", out="d", threshold=0.5).regrouped == 2
    detect(small, "moths", out="fresh", threshold=0.5)
    assert files_in("fresh").items() < files_in("d").items()


@pytest.mark.parametrize(
    "copy",
    [
        f"backup/{FIRST}",
        "0/A_20240528_220000.WAV",
        "siteA/A_20240528_220000 - Copy.wav",
        "siteB/Copy of A_20240528_220000.wav",
    ],
)
def test_a_copy_counts_once_and_is_named(small, season, copy):
    detect(small, "ar", out="clean")
    (season / copy).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(season / FIRST, season / copy)
    result = run("detect", small, "ar", "--out", "d")
    assert result.exit_code == 0 and f"{Path('ar', copy)} is {Path('ar', FIRST)}" in result.stderr
    assert files_in("d")["detections.csv"] == files_in("clean")["detections.csv"]
    assert raven_katydid.activity("d", out="a").totals.recorded_s.tolist() == [16, 16]
    assert raven_katydid.sample("ar", out="s", by="recorder").strata.available.sum() == 4
    detect(small, season / copy, out="d")
    assert files_in("d")["detections.csv"] == files_in("clean")["detections.csv"]


@pytest.mark.parametrize("keeps_the_wav", [True, False])
def test_a_recording_that_was_converted_to_flac_counts_once_with_its_edits(small, season, keeps_the_wav):
    detect(small, "ar", out="d")
    count = len(read_results("d").detections)
    edit(f"d/{FIRST}.selections.txt", "\tc0\t", "\tfrog\t")
    write_audio((season / FIRST).with_suffix(".flac"), *soundfile.read(season / FIRST, dtype="int16"))
    if not keeps_the_wav:
        (season / FIRST).unlink()
    assert sum(detect(small, "ar", out="d").detections.values()) == len(pd.read_csv("d/detections.csv")) == count
    results = read_results("d")
    assert (len(results.recordings), len(results.detections), "frog" in results.classes) == (4, count, True)
    assert all(Path(file).exists() for file in results.recordings.file)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_that_is_not_valid_unicode_is_stored_and_found_again(small, season):
    (season / "siteB").rename(season / os.fsdecode(b"r\xedo"))
    assert (
        detect(small, "ar", out="d", threshold=0).analysed,
        detect(small, "ar", out="d", threshold=0.0).analysed,
    ) == (4, 0)
    assert all(Path(file).exists() for file in read_results("d").recordings.file)


def test_dead_recorders_are_not_copies_of_each_other(small, season):
    for site in "CD":
        write_audio(season / site / "20240528_220000.wav", np.zeros(32_000), 8000)
    detect(small, "ar", out="d")
    assert occupancy("d")["c0", "C"] == occupancy("d")["c0", "D"] == "--"


def test_a_rerun_opens_no_recording(small, season, monkeypatch):
    detect(small, "ar", out="d")
    monkeypatch.setattr(census, "content_of", None)
    assert not detect(small, "ar", out="d").failures


def test_a_touched_file_is_not_scored_again_but_one_edited_anywhere_is(small, season):
    detect(small, "ar", out="d")
    os.utime(season / FIRST, (1e9, 1e9))
    assert detect(small, "ar", out="d").analysed == 0
    samples, rate = soundfile.read(season / FIRST)
    samples[5000:6000] = 0
    write_audio(season / FIRST, samples, rate)
    assert detect(small, "ar", out="d").analysed == 1 and len(read_results("d").recordings) == 4


def test_other_audio_at_a_path_replaces_the_old_unless_its_header_shows_another_recorder(small, season):
    for number in (0, 1):
        recording(Path("plain/x.wav"), number)
        with_chunk(recording(Path("card/x.wav"), number), b"guan", f"Serial: {number}".encode())
        detect(small, "plain", out="p")
        detect(small, "card", out="c")
    assert (len(read_results("p").recordings), len(read_results("c").recordings)) == (1, 2)
    recording(Path("plain/x.wav"), 0)
    assert detect(small, "plain", out="p").analysed == 0 and len(read_results("p").recordings) == 1


@pytest.mark.skipif(not can_link(), reason="symbolic links cannot be made here")
@pytest.mark.parametrize("options", [{}, {"threshold": 0.5}])
def test_results_outlast_an_unplugged_drive(small, season, options):
    for path in season.rglob("*.wav"):
        (link := Path("links", path.relative_to(season))).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)
    detect(small, "links", out="d", scores=True)
    before = files_in("d")
    season.rename("unplugged")
    result = run("detect", small, "links", "--out", "d", *(f"--{key}={value}" for key, value in options.items()))
    assert files_in("d") == before and result.exit_code == (2 if options else 1)
    assert options or result.stderr.count("is out of reach") == 4
    Path("unplugged").rename(season)
    assert detect(small, "links", out="d").analysed == 0 and files_in("d") == before


def test_results_outlast_files_that_are_gone_or_emptied(small, season):
    detect(small, "ar", out="d")
    before = files_in("d")
    shutil.rmtree(season / "siteB")
    (season / FIRST).write_bytes(b"")
    said = run("detect", small, "ar", "--out", "d").stderr
    assert "out of reach, and whose results are kept (2)" in said and "earlier results are kept" in said
    assert files_in("d") == before


def test_options_stay_with_the_recordings_that_were_named_with_them(small, season):
    def starts():
        return pd.read_csv("d/recordings.csv").set_index("site").start.str[11:].groupby("site").first().tolist()

    detect(small, "ar/siteA", out="d", timezone="UTC")
    assert (
        run("detect", small, "ar/siteB", "--out", "d", "--timezone=America/Panama", "--clock-offset=-1h30m").exit_code
        == 0
    )
    assert starts() == ["22:00:00.000+00:00", "20:30:00.000-05:00"]
    assert detect(small, "ar", out="d").analysed == 0 and starts() == ["22:00:00.000+00:00", "20:30:00.000-05:00"]
    assert detect(small, "ar", out="d", timezone="", clock_offset=0).analysed == 0 and starts() == ["22:00:00.000"] * 2


def test_recorders_with_and_without_time_expansion_share_a_folder(small, season):
    detect(small, "ar/siteA", out="d", time_expansion=2)
    detect(small, "ar/siteB", out="d")
    assert detect(small, "ar", out="d").analysed == 0
    assert read_results("d").recordings.analysed_s.tolist() == [2, 2, 4, 4]


@pytest.mark.parametrize(
    ("running", "second", "status"),
    [
        ("run", [], 2),
        ("run", ["--shard=1/2"], 2),
        ("shard-1-of-2", [], 2),
        ("shard-1-of-2", ["--shard=1/2"], 2),
        ("shard-1-of-2", ["--shard=1/3"], 2),
        ("shard-1-of-2", ["--shard=2/2"], 0),
    ],
)
def test_a_second_run_into_a_folder_is_refused_at_once_unless_it_is_another_shard(
    small, season, running, second, status
):
    with writing_as(running, Path("d")):
        result = run("detect", small, "ar", "--out", "d", *second)
    assert result.exit_code == status and ("another run is writing" in result.stderr) == bool(status)
    assert run("detect", small, "ar", "--out", "d").exit_code == 0


@pytest.mark.parametrize("site", ["屋久島", "río", "♂"])
def test_a_site_in_any_script_keeps_its_name_and_its_calls(small, season, site):
    (season / "siteB").rename(season / site)
    detect(small, "ar", out="d")
    raven_katydid.activity("d", out="a")
    for path in ["d/recordings.csv", "d/detections.csv", "a/occupancy.csv"]:
        assert Path(path).read_bytes().startswith(b"\xef\xbb\xbf") and set(pd.read_csv(path).site) == {"siteA", site}
    shutil.rmtree("d/journal")
    assert occupancy("d")["c1", site] == "11"


def test_a_users_files_among_the_scores_are_kept(small, season):
    for name in ("model.json", "classes_list.json", f"{FIRST}.npz"):
        mine = write(Path(name[0], "scores", name), "mine")
        result = run("detect", small, "ar", "--out", name[0], "--scores")
        assert result.exit_code and mine.name in result.stderr and mine.read_text() == "mine"


@pytest.mark.parametrize("name", ["occupancy.csv", "activity.csv", "sites.csv"])
def test_an_edited_output_of_activity_is_kept(small, season, name):
    detect(small, "ar", out="d")
    assert (
        run("activity", "d", "--out", "a").exit_code
        == run("activity", "d", "--out", "a", "--min-score=1").exit_code
        == 0
    )
    edit(f"a/{name}", "siteA", "mine")
    result = run("activity", "d", "--out", "a")
    assert result.exit_code == 2 and f"{name}: was edited" in result.stderr and "mine" in Path("a", name).read_text()


def test_a_csv_that_excel_holds_is_named_and_misleads_nobody(small, season, monkeypatch):
    detect(small, "ar/siteA", out="d")
    replace = Path.replace

    def locked(source, target):
        if Path(target).name == "detections.csv":
            raise PermissionError(errno.EACCES, "Access is denied", str(source), None, str(target))
        return replace(source, target)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", locked)
        result = run("detect", small, "ar", "--out", "d")
    assert result.exit_code == 1 and "detections.csv: is open in another program" in result.stderr
    assert "Close it" in result.stderr and "partial" not in result.stderr and occupancy("d")["c1", "siteB"] == "11"
    assert run("detect", small, "ar", "--out", "d").exit_code == 0 and "siteB" in Path("d/detections.csv").read_text()


@pytest.mark.parametrize(
    ("folders", "site"),
    [
        ("2024-05-01/C", "C"),
        ("2024/05/01/C/Data", "C"),
        ("01.05.2024/C", "C"),
        ("2024/C", "C"),
        ("1905/x", "1905"),
        ("20240501", "in"),
    ],
)
def test_detect_and_sample_find_the_same_site(small, season, folders, site):
    recording(Path("in", folders, "20240501_220000.wav"), 0)
    detect(small, "in", out="d")
    assert read_results("d").recordings.site.tolist() == [site]
    assert raven_katydid.sample("in", out="s", by="recorder").strata.recorder.tolist() == [site]


def test_a_stereo_recorder_counts_each_call_once(small, season):
    samples, rate = soundfile.read(season / FIRST)
    write_audio(Path("two/20240528_220000.wav"), np.column_stack([samples, np.roll(samples, 8)]), rate)
    mono, stereo = (detect(small, audio, out=out) for audio, out in [(season / FIRST, "m"), ("two", "s")])
    assert sum(stereo.detections.values()) == 2 * sum(mono.detections.values())
    totals = [raven_katydid.activity(out, out=f"{out}a").totals.detections.tolist() for out in "ms"]
    assert totals[0] == totals[1] == [mono.detections["c0"], mono.detections["c1"]]


def test_a_clock_time_that_daylight_saving_skips_or_repeats_is_named(small, season):
    for number, name in enumerate(["20240310_023000", "20240310_033000", "20241103_013000"]):
        recording(Path(f"ny/{name}.wav"), number)
    detect(small, "ny", out="naive")
    for command in [("detect", small, "ny"), ("activity", "naive"), ("sample", "ny")]:
        said = run(*command, "--out", command[0], "--timezone", "America/New_York").stderr
        assert "skips or repeats" in said and "023000" in said and "013000" in said and "033000" not in said
    assert pd.read_csv("detect/recordings.csv").message.notna().tolist() == [True, False, True]


def test_a_folder_that_cannot_be_listed_is_named_and_the_rest_go_on(small, season, monkeypatch):
    scandir = os.scandir

    def shut(path):
        if str(path).endswith("siteB"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scandir(path)

    write(season / "siteA/A_20240528_220000.txt", "1|2|c0\n")
    monkeypatch.setattr(os, "scandir", shut)
    for command in [("detect", small), ("sample",), ("evaluate", small), ("convert", "--to=csv")]:
        result = run(*command, "ar", "--out", command[0])
        assert (
            result.exit_code == 1 and result.stderr.count("siteB: cannot list") == 1 and any(Path(command[0]).iterdir())
        )
    assert len(read_results("detect").recordings) == 2


def test_a_drive_that_is_pulled_out_halfway_is_not_taken_for_a_damaged_file(small, season, monkeypatch):
    whole, finish = (season / FIRST).read_bytes(), archive_run.ArchiveRun.catch_up

    def then_pulled(self, arrivals):
        waiting = finish(self, arrivals)
        (season / FIRST).write_bytes(whole[:30_000])
        return waiting

    with monkeypatch.context() as patched:
        patched.setattr(archive_run.ArchiveRun, "catch_up", then_pulled)
        assert "while it was being read" in detect(small, "ar", out="d").failures[0]
    (season / FIRST).write_bytes(whole)
    assert detect(small, "ar", out="d").analysed == 1 and set(read_results("d").recordings.outcome) == {"analysed"}


def test_only_the_classes_asked_for_are_reported_and_the_others_are_never_absent(small, season):
    assert run("detect", small, "ar", "--out", "d", "--only", "c1").exit_code == 0
    assert set(read_results("d").detections.label) == {name for name, _ in occupancy("d")} == {"c1"}
    assert run("detect", small, "ar/siteA", "--out", "d").exit_code == 2
    assert 'Did you mean "c1"' in run("detect", small, "ar", "--out", "e", "--only", "C1").stderr


def test_clips_that_we_cut_are_not_recordings_of_the_archive_around_them(small, season):
    detect(small, "ar", out="d")
    raven_katydid.sample("ar", out="ar/sampled")
    raven_katydid.review("d", out="ar/siteA/checked", clips=True)
    assert detect(small, "ar", out="d").analysed == 0
    assert raven_katydid.sample("ar", out="again", by="recorder").strata.available.sum() == 4
    assert detect(small, "ar/sampled", out="e").analysed == 2


def test_the_journal_does_not_grow_with_the_number_of_runs(small, season):
    detect(small, "ar", out="d", shard=(1, 1), scores=True)
    for threshold in np.linspace(0.3, 0.9, 25):
        detect(small, "ar", out="d", threshold=threshold)
    detect(small, "ar", out="fresh", threshold=0.9)
    assert [len(path.read_bytes().splitlines()) < 110 for path in Path("d/journal").glob("*.jsonl")] == [True]
    assert files_in("fresh").items() < files_in("d").items()
    assert not detect(small, "ar", out="d", scores=True).failures
