import shutil

import numpy as np
import pytest
import soundfile
from helpers import run, tones, with_chunk, write, write_audio

import raven_katydid
from raven_katydid.dataset.sources import survey
from raven_katydid.project.folder import load_project


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Two nights at two sites. The ridge's recorder slept from 02:00 to 05:00."""
    folder = tmp_path_factory.mktemp("archive")
    for site, hours in [("creek", range(24)), ("ridge", [0, 1, *range(5, 24)])]:
        for day in (1, 2):
            for hour in hours:
                audio = tones(7, sample_rate=1000, seed=[len(hours), day, hour])
                write_audio(folder / site / f"2024030{day}_{hour:02}1000.wav", audio, 1000)
    return folder


def drawn(result):
    return raven_katydid.read_annotations(result.table)


def test_one_recording_is_drawn_for_each_recorder_and_hour_and_the_missing_hours_are_named(archive, tmp_path):
    result = run("sample", archive, "--out", tmp_path)
    assert result.exit_code == 0 and "90 clips from 45 of 48 strata" in result.stdout
    assert "ridge hour 2 to 4" in result.stderr
    assert "ridge,3,0,0\n" in (tmp_path / "strata.csv").read_text()
    rows = raven_katydid.read_annotations(tmp_path / "sample.selections.txt")
    sources = rows.groupby(["Recorder", rows["Clock Time"].str[11:13]])["Source File"].nunique()
    assert len(sources) == 45 and set(sources) == {1}
    assert set(rows.end_s.round(6)) == {3} and set(rows.begin_s) == {0} and set(rows.label) == {""}
    for _, row in rows.iloc[::20].iterrows():
        first = round(float(row["Source Offset (s)"]) * 1000)
        assert np.array_equal(soundfile.read(row.file)[0], soundfile.read(row["Source File"])[0][first : first + 3000])


def test_the_seed_alone_decides_the_draw(archive, tmp_path):
    first, again, other = (
        drawn(raven_katydid.sample(archive, out=tmp_path / name, seed=seed))["Source File"].tolist()
        for name, seed in [("a", 1), ("b", 1), ("c", 2)]
    )
    assert first == again != other


def test_a_long_recording_serves_each_local_hour_that_it_covers(tmp_path):
    write_audio(tmp_path / "in/SWIFT7_20240301_233000Z.wav", tones(2 * 3600, sample_rate=100), 100)
    result = raven_katydid.sample(tmp_path / "in", out=tmp_path / "out", timezone="UTC-5", clip_s=10, most_s=20)
    assert result.strata.query("sampled > 0").hour.tolist() == [18, 19, 20]
    assert drawn(result)["Clock Time"].str[11:13].tolist() == ["18", "18", "19", "19", "20", "20"]


def test_recorders_in_one_folder_are_told_apart_by_name_or_serial_number(tmp_path):
    for name in ["N_20240301_010000", "S_20240301_010000", "2024-03-02/S_20240302_010000", "20240301_010000"]:
        path = write_audio(tmp_path / f"in/{name}.wav", tones(3))
    with_chunk(path, b"guan", b"GUANO|Version: 1.0\nSerial: SM4-17")
    strata = raven_katydid.sample(tmp_path / "in", out=tmp_path / "out", by="recorder").strata
    assert strata.to_numpy().tolist() == [["N", 1, 1], ["S", 2, 1], ["SM4-17", 1, 1]]


def test_files_that_cannot_be_used_are_named_and_the_rest_go_on(tmp_path):
    write_audio(tmp_path / "in/20240301_010000.wav", tones(4))
    write_audio(tmp_path / "in/undated.wav", tones(4))
    write(tmp_path / "in/20240301_020000.wav", "not audio")
    result = run("sample", tmp_path / "in", "--out", tmp_path / "out")
    assert result.exit_code == 1 and "1 clips from 1 of 24" in result.stdout
    assert "undated.wav" in result.stderr and "020000.wav: cannot be read" in result.stderr
    assert run("sample", tmp_path / "in", "--out", tmp_path / "out").exit_code == 2


def test_once_labelled_and_moved_the_table_is_read_back_for_training_and_evaluation(archive, tmp_path):
    table = raven_katydid.sample(archive / "creek", out=tmp_path / "sample", by="date", clip_s=2).table
    header, *lines = (line.split("\t") for line in table.read_text().splitlines())
    for line, label in zip(lines, ["Buzz 1", "absent", "", "Buzz 1", "Absent", "absent"], strict=True):
        line[header.index("Tags")] = label
    table.write_text("\n".join("\t".join(line) for line in [header, *lines]))
    moved = shutil.move(tmp_path / "sample", tmp_path / "moved")

    project = raven_katydid.init(tmp_path / "p", field=moved, recipe="presence")
    assert (project.classes, project.background_s) == (["Buzz 1"], 6)
    settings = load_project(tmp_path / "p").settings
    groups = [recording.group for recording in survey(settings.source, settings.classes).recordings]
    assert (len(groups), len(set(groups)), settings.training.clip_s) == (6, 2, 2)
    metrics = raven_katydid.evaluate(moved, moved, out=tmp_path / "report").metrics
    assert metrics["classes"]["Buzz 1"]["calls"] == 2 and metrics["hours"] == pytest.approx(10 / 3600, abs=1e-4)
