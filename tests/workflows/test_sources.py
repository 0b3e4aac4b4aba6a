"""What an archive's tables and folders are taken to say of each recording."""

import numpy as np
import pytest
from helpers import USUAL, annotated, run, tones, with_chunk, write, write_audio, write_table

import raven_katydid
from raven_katydid.dataset.building import front_end_for, prepare_audio
from raven_katydid.dataset.sources import survey
from raven_katydid.plugin.reader import AnnotationReader
from raven_katydid.project.folder import load_project
from raven_katydid.project.settings import ClassSettings, Source

BIRDNET = f"{USUAL}|Common Name|Species Code|Confidence\n1|Spectrogram 1|1|0|3|0|15000|Sweep|swe|0.8\n"
KALEIDOSCOPE = (
    "FOLDER,IN FILE,CHANNEL,OFFSET,DURATION,AUTO ID*,MANUAL ID\n"
    ",a.wav,0,0,1,PIPPIP,\n,b.wav,0,0,1,PIPPIP,PIPPYG\n,b.wav,0,2,1,PIPPIP,\n"
)
SEQUENCE = f"{USUAL}|Begin File|File Offset (s)|Species\n"


def audio(folder, *names):
    for seed, name in enumerate(names):
        write_audio(folder / f"{name}.wav", tones(3, [(1, 2)], seed=seed))


def surveyed(folder, classes=None, **options):
    found = survey([Source(kind="field", path=folder, **options)], classes or ClassSettings())
    assert not found.failures
    return {one.path.stem: one for one in found.recordings}


def labels(folder, **options):
    return {name: one.selections["label"].tolist() for name, one in surveyed(folder, **options).items()}


def test_unreviewed_detections_are_neither_calls_nor_absences(tmp_path):
    audio(tmp_path, *"abcdef")
    write(tmp_path / "id.csv", KALEIDOSCOPE)
    write(tmp_path / "c.BirdNET.selection.table.txt", BIRDNET)
    write(tmp_path / "d.BirdNET.selection.table.txt", BIRDNET.replace("Sweep", "nocall"))
    write(tmp_path / "e.BirdNET.results.txt", "")
    write(tmp_path / "f.BirdNET.selection.table.txt", BIRDNET)
    write_table(tmp_path / "f.Table.1.selections.txt", [(1, 2, "x")])
    assert labels(tmp_path, fully_annotated=True) == {"b": ["PIPPYG", ""], "f": ["x"]}


def test_naming_the_label_column_takes_detections_for_annotations(tmp_path):
    audio(tmp_path, *"abc")
    write(tmp_path / "id.csv", KALEIDOSCOPE)
    write(tmp_path / "c.BirdNET.selection.table.txt", BIRDNET)
    named = {"a": ["PIPPIP"], "b": ["PIPPIP"] * 2, "c": ["Sweep"]}
    assert labels(tmp_path, label_columns=("AUTO ID", "Common Name")) == named
    assert labels(tmp_path, label_columns=("MANUAL ID",)) == {"b": ["PIPPYG", ""]}


@pytest.mark.parametrize("to", ["raven", "csv", "kaleidoscope"])
def test_converting_detections_does_not_make_them_annotations(tmp_path, to):
    audio(tmp_path / "in", *"abcd")
    write(tmp_path / "in/id.csv", KALEIDOSCOPE)
    write(tmp_path / "in/c.BirdNET.selection.table.txt", BIRDNET)
    write(tmp_path / "in/d.BirdNET.results.txt", "")
    assert raven_katydid.convert(tmp_path / "in", to=to, out=tmp_path / "out").selections == 4
    assert labels(tmp_path / "in", tables=tmp_path / "out") == {"b": ["PIPPYG", ""]}


def test_koogu_gets_only_what_people_checked(tmp_path):
    audio(tmp_path / "in", *"abcd")
    write(tmp_path / "in/id.csv", KALEIDOSCOPE)
    detections = write(tmp_path / "in/c.BirdNET.selection.table.txt", BIRDNET)
    write_table(tmp_path / "in/d.Table.1.selections.txt", [(1, 2, "")])
    result = run("convert", tmp_path / "in", "--to", "koogu", "--out", tmp_path / "out")
    assert "unreviewed detections" in result.stderr
    assert (tmp_path / "out/audio_to_table.csv").read_text() == "b.wav,b.Table.1.selections.txt\n"
    assert AnnotationReader()(tmp_path / "in/id.csv", multi_file=True)[2] == ["PIPPYG"]
    with pytest.raises(raven_katydid.KatydidError, match="no person has checked"):
        AnnotationReader()(detections)
    assert AnnotationReader(columns=["label=Common Name"])(detections)[2] == ["Sweep"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(1, 2, "a", 1), (7, 8, "c", 1)], {"a": ["x"], "b": [], "c": ["x"]}),
        ([(7, 8, "c", 1)], {"a": [], "b": [], "c": ["x"]}),
        ([(1, 2, "a", 1), (7, 8, "d", 1)], {"a": ["x"], "d": ["x"]}),  # through b or c, but which?
        ([(2, 4, "a", 2), (7, 8, "c", 1)], {"a": ["x"], "c": ["x"]}),  # the call runs on into b
    ],
)
def test_files_that_a_sequence_runs_through_are_checked_and_empty(tmp_path, rows, expected):
    audio(tmp_path, *"abcd")
    lines = [f"1|Spectrogram 1|1|{begin}|{end}|1|2|{name}.wav|{offset}|x\n" for begin, end, name, offset in rows]
    write(tmp_path / "deployment.txt", SEQUENCE + "".join(lines))
    assert labels(tmp_path) == expected


def test_a_combined_table_does_not_claim_the_recordings_that_had_no_table(tmp_path):
    audio(tmp_path / "in", *"abc")
    for name in "ac":
        write_table(tmp_path / f"in/{name}.Table.1.selections.txt", [(1, 2, "x")])
    raven_katydid.convert(tmp_path / "in", to="raven", out=tmp_path / "one/all.txt", combine=True)
    assert labels(tmp_path / "in", tables=tmp_path / "one") == {"a": ["x"], "c": ["x"]}
    write(tmp_path / "in/b.txt", "")
    raven_katydid.convert(tmp_path / "in", to="raven", out=tmp_path / "two/all.txt", combine=True)
    assert labels(tmp_path / "in", tables=tmp_path / "two") == {"a": ["x"], "b": [], "c": ["x"]}


def test_an_empty_text_file_beside_its_audio_is_checked_and_empty(tmp_path):
    audio(tmp_path, "b")
    assert raven_katydid.read_annotations(write(tmp_path / "b.txt", "")).empty
    with pytest.raises(raven_katydid.KatydidError, match="is empty"):
        raven_katydid.read_annotations(write(tmp_path / "notes.txt", ""))
    assert surveyed(tmp_path)["b"].fully_annotated


def test_birdnets_training_folders(tmp_path):
    named = "Gryllus (Linnaeus, 1758)"
    audio(tmp_path / "in", "Sweep/a", "Sweep,Buzz/b", "-Sweep/c", "Noise/d", "silence/e", "other/f", f"{named}/g")
    project = raven_katydid.init(tmp_path / "p", focal=tmp_path / "in", folder_labels=True)
    assert (project.classes, project.background_s) == (["Buzz", named, "Sweep"], 9)
    found = surveyed(tmp_path / "in", folder_labels=True)
    assert [name for name, one in found.items() if one.fully_annotated] == ["d", "f", "e"]

    loaded = load_project(tmp_path / "p")
    (both, denial), _ = prepare_audio([found["b"], found["c"]], front_end_for(loaded.settings), loaded)
    assert set(both.calls["label"]) == {"Sweep", "Buzz"}
    said = [denial.selections[name].tolist() for name in ("begin_s", "end_s", "label", "denied")]
    assert (said, denial.fully_annotated) == ([[0], [3], ["background"], ["Sweep"]], False)


def test_denying_one_of_two_merged_labels_says_nothing_of_their_class(tmp_path):
    audio(tmp_path, "Sweep/a", "Buzz/b", "-Sweep/c")
    assert set(surveyed(tmp_path, ClassSettings(rename={"Sweep": "Buzz"}), folder_labels=True)) == {"a", "b"}


def test_a_folder_called_absent_is_background_without_folder_labels(tmp_path):
    annotated(tmp_path / "in/a.wav", [(1, 2, "x")])
    audio(tmp_path / "in", "Absent/b")
    assert raven_katydid.init(tmp_path / "p", field=tmp_path / "in").background_s == 3


def test_init_stores_the_columns_that_were_named(tmp_path):
    audio(tmp_path / "in", "a")
    write(tmp_path / "in/t.csv", "Datei,Von,Bis,Art\na.wav,1,2,x\n")
    result = run("init", tmp_path / "p", "--field", tmp_path / "in", "--column", "begin=Von", "--column", "end=Bis")
    assert 'recording is "Datei"' in result.stderr
    assert raven_katydid.audit(tmp_path / "p").classes[["class", "calls"]].values.tolist() == [["x", 1]]


@pytest.mark.parametrize("option", [[], ["--time-expansion", 10]])
def test_right_boxes_in_time_expanded_audio_are_no_faults(tmp_path, option):
    for name in "ab":
        path = annotated(tmp_path / f"in/{name}.wav", [(4, 5, "x")])
        if not option:
            with_chunk(path, b"guan", b"GUANO|Version: 1.0\nTE: 10\n")
    assert "2 recordings by 10 times" in run("init", tmp_path / "p", "--field", tmp_path / "in", *option).stderr
    result = run("audit", tmp_path / "p")
    assert "Faults: 0." in result.stdout
    page = (tmp_path / "p/audit.html").read_text("utf-8")
    assert "at 4.00 s" in page
    assert "2 recordings by 10 times" in page

    write_table(tmp_path / "in/a.Table.1.selections.txt", [(4, 7, "x")])
    assert "the recording lasts 6.000 s" in run("audit", tmp_path / "p").stdout


def test_the_time_expansion_option_replaces_the_projects(tmp_path):
    annotated(tmp_path / "in/a.wav", [(1, 5, "x")])
    raven_katydid.init(tmp_path / "p", field=tmp_path / "in")
    write_table(tmp_path / "in/a.Table.1.selections.txt", [(1, 5, "x")], 1500, 2500)
    assert np.allclose(raven_katydid.audit(tmp_path / "p", time_expansion=2).classes.median_s, 2)
    assert run("prepare", tmp_path / "p", "--time-expansion", 2).exit_code == 0
    assert "time_expansion is 0" in run("audit", tmp_path / "p", "--time-expansion", 0).stderr
