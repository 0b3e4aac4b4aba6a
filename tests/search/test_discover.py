import numpy as np
import pytest
from chirping import archive_in, night
from helpers import edit, occupancy, recording, run, small_model, write_audio
from reviewing import give_verdicts

import raven_katydid
from raven_katydid import KatydidError, read_results
from raven_katydid.annotations.class_names import write_class_names
from raven_katydid.dataset.sources import survey
from raven_katydid.project.folder import load_project


def begins_by_type(out):
    return sorted(sorted(set(own.begin_s.round(1))) for _, own in read_results(out).detections.groupby("label"))


def test_calls_are_grouped_by_band_and_pulse_rate_and_named_types_make_a_project(tmp_path):
    archive, out = archive_in(tmp_path, 7), tmp_path / "out"
    (archive / "creek").rename(archive / "A&B")
    result = run("discover", archive, "--out", out)
    assert result.exit_code == 0 and "Types: 3" in result.output
    assert begins_by_type(out) == [[1, 5], [2.5], [4]]
    page = (out / "types.html").read_text("utf-8")
    assert page.count("<img") == 12 and "A&amp;B (14)" in page and "2024-05-07 (2)" in page and "sample" not in page
    assert raven_katydid.discover(archive, out=out).analysed == 0

    give_verdicts(out, ["y", "n"])
    write_class_names(out, {"type 1": "Docidocercus"})
    assert raven_katydid.init(tmp_path / "study", verdicts=out).classes == ["Docidocercus"]
    with pytest.raises(KatydidError, match="numbered differently"):
        raven_katydid.discover(archive, out=out, band=(16_000, 22_000))
    raven_katydid.discover(archive, out=tmp_path / "high", band=(16_000, 22_000))
    assert begins_by_type(tmp_path / "high") == [[4]]


def test_a_named_type_gives_its_typical_sounds_to_training_and_search_until_one_is_rejected(tmp_path):
    archive, out = archive_in(tmp_path, 7), tmp_path / "out"
    raven_katydid.discover(archive, out=out)
    write_class_names(out, {"type 3": "type 2"})
    with pytest.raises(KatydidError, match="holds no verdicts yet"):
        raven_katydid.init(tmp_path / "study", verdicts=out)
    write_class_names(out, {"type 1": "Docidocercus"})
    assert raven_katydid.init(tmp_path / "study", verdicts=out).classes == ["Docidocercus"]
    assert raven_katydid.search(out, archive, out=tmp_path / "more", count=3).detections == {"Docidocercus": 3}

    def taught():
        settings = load_project(tmp_path / "study").settings
        return sorted(filter(None, survey(settings.source, settings.classes).selections["label"]))

    assert taught() == ["Docidocercus"] * 7
    found = read_results(out).detections
    rank = found.score.where(found.label == "Docidocercus").rank(ascending=False, method="first")
    give_verdicts(out, rank.map({2: "y", 4: "n", 14: "y"}).fillna("").tolist())
    assert taught() == ["Docidocercus"] * 4 + ["background"]
    archive.rename(moved := tmp_path / "moved")
    edit(tmp_path / "study/project.toml", archive.as_posix(), moved.as_posix())
    assert taught() == ["Docidocercus"] * 4 + ["background"]


def test_a_large_archive_is_sampled_by_recorder_and_hour_and_shows_no_absence(tmp_path, caplog):
    for site, hour, count in [("creek", 20, 6), ("creek", 23, 2), ("ridge", 20, 2)]:
        for day in range(count):
            night(tmp_path / "archive" / site / f"{site}_2024050{day + 1}_{hour}0000.wav")
    raven_katydid.discover(tmp_path / "archive", out=tmp_path / "out", hours=41 / 3600)
    heard = read_results(tmp_path / "out").recordings
    assert heard.groupby([heard.site, heard.start.dt.hour]).size().tolist() == [2, 2, 2]
    assert "6 of 10 recordings" in caplog.text
    assert "6 of 10 recordings" in (tmp_path / "out/types.html").read_text("utf-8")
    assert set("".join(occupancy(tmp_path / "out").values())) == {"-"}


def test_of_a_long_recording_only_the_start_is_heard_and_counted(tmp_path):
    night(tmp_path / "long.wav", duration_s=30)
    assert not raven_katydid.discover(tmp_path / "long.wav", out=tmp_path / "out", hours=10 / 3600).failures
    heard = read_results(tmp_path / "out").recordings
    assert heard.duration_s[0] == 30 and 10 <= heard.analysed_s[0] < 12


def test_what_a_model_detects_is_left_out(tmp_path):
    for number in range(6):
        recording(tmp_path / "archive" / f"{number}.wav", number)
    plain = raven_katydid.discover(tmp_path / "archive", out=tmp_path / "all")
    rest = raven_katydid.discover(tmp_path / "archive", out=tmp_path / "new", model=small_model(tmp_path / "model"))
    assert plain.detections and not rest.detections


def test_silence_and_bad_files_give_a_page_without_types(tmp_path):
    write_audio(tmp_path / "archive/dead.wav", np.zeros(20_000))
    (tmp_path / "archive/empty.wav").touch()
    result = run("discover", tmp_path / "archive", "--out", tmp_path / "out")
    assert result.exit_code == 1 and "empty.wav" in result.output
    assert "No sound recurs" in (tmp_path / "out/types.html").read_text("utf-8")
