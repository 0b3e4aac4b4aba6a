from pathlib import Path

import pytest
from helpers import USUAL, write, write_table

from raven_katydid import KatydidError
from raven_katydid.annotations.gathering import read_archive
from raven_katydid.annotations.pairing import AudioIndex


def index(*paths):
    return AudioIndex(map(Path, paths))


@pytest.mark.parametrize(
    "ending",
    [
        ".Table.1.selections.txt",
        ".selections.txt",
        ".BirdNET.selection.table.txt",
        ".wav.chan1.Table.1.selections.txt",
        ".Band.Limited.Energy.Detector.selections.txt",
        ".txt",
    ],
)
def test_a_table_is_paired_by_ravens_naming(ending):
    audio = index("/a/site 1.v2.WAV", "/a/site 1.wav")
    assert audio.for_table(Path(f"/a/site 1.v2{ending}")) == Path("/a/site 1.v2.WAV")


def test_a_numbered_recording_that_is_missing_is_not_taken_for_its_stem():
    assert index("/a/rec.wav").for_table(Path("/a/rec.2.Table.1.selections.txt")) is None


def test_a_path_from_another_machine_is_found_by_name_and_then_by_folder():
    audio = index("/a/site1/x.wav", "/a/site2/x.wav", "/a/site2/y.flac")
    assert audio.find(r"D:\old\Y.WAV", Path("/t/t.txt")) == Path("/a/site2/y.flac")
    assert audio.find(r"D:\old\site2\x.wav", Path("/t/t.txt")) == Path("/a/site2/x.wav")


def test_two_candidates_are_an_error_that_lists_them():
    with pytest.raises(KatydidError, match=r"(?s)site1.x\.wav.*site2.x\.wav"):
        index("/a/site1/x.wav", "/a/site2/x.wav").find(r"D:\old\x.wav", Path("/t/t.txt"))


@pytest.mark.parametrize("table", ["/a/audio/s2/x.txt", "/tables/s2/x.txt"])
def test_namesakes_are_told_apart_by_the_tables_own_folder(table):
    assert index("/a/audio/s1/x.wav", "/a/audio/s2/x.wav").for_table(Path(table)) == Path("/a/audio/s2/x.wav")


def test_what_has_no_partner_is_reported(tmp_path):
    for table in ("s1/x.txt", "s2/x.txt"):
        write_table(tmp_path / table, [(1, 2, "a")])
    write(tmp_path / "s1/notes.txt", "Recorded in May.")
    write(tmp_path / "s1/y.wav.selections.txt", f"{USUAL}|Tags|raven-katydid Model\n")
    archive = read_archive([tmp_path], audio=index(tmp_path / "s1/x.wav", tmp_path / "s1/y.wav"))
    assert archive.missing_audio == {tmp_path / "s2/x.txt": ["x"]}
    assert archive.recordings_without_table == [tmp_path / "s1/y.wav"]
    assert archive.our_detections == [tmp_path / "s1/y.wav.selections.txt"]
    assert archive.not_tables == [tmp_path / "s1/notes.txt"]
    assert len(archive.leftovers()) == 4


def test_a_readme_and_a_recorders_settings_draw_no_warning(tmp_path):
    write_table(tmp_path / "x.txt", [(1, 2, "a")])
    write(tmp_path / "README.txt", "Recorded in May.")
    write(tmp_path / "CONFIG.TXT", "Device ID                       : 24E144085F256163\nGain : Medium\n")
    archive = read_archive([tmp_path], audio=index(tmp_path / "x.wav"))
    assert len(archive.not_tables) == 2 and not archive.leftovers() and not archive.failures
