import shutil
from pathlib import Path

import pytest
from helpers import USUAL, annotated, run, tones, write, write_audio, write_table

import raven_katydid
from raven_katydid.dataset.spellings import similar_names


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("messy")
    audio = folder / "audio"
    for name in "ab":
        annotated(audio / f"{name}.wav", [(1, 2, "Gryllus"), (3, 3.5, "<b>=1+1")])
    rows = ["1|1|2|3000|5000|Gryllus"] * 2 + ["1|5|9|3000|5000|Gryllus", "1|2|3|3000|9000|Gryllus"]
    rows += ["2|3|4|3000|5000|Gryllus", "1|4|4.5|3000|5000|", "1|0|1|3000|5000|Grylus"]
    write(
        audio / "c.txt", f"{USUAL}|Species\n" + "".join(f"{n}|Spectrogram 1|{row}\n" for n, row in enumerate(rows, 1))
    )
    write_audio(audio / "c.wav", tones(6))
    shutil.copy(audio / "a.wav", audio / "copy.wav")
    write_table(audio / "copy.txt", [(1, 2, "Gryllus")])
    cut = annotated(audio / "cut.wav", [(1, 2, "Gryllus")])
    cut.write_bytes(cut.read_bytes()[:100_000])
    annotated(audio / "noise.wav", []).write_text("not audio")
    write_table(audio / "lost.txt", [(1, 2, "Gryllus")])
    write_audio(audio / "unlabelled.wav", tones(1))
    write_table(audio / "broken.txt", [(2, 1, "Gryllus")])
    raven_katydid.init(folder, field=audio)
    return folder


def test_each_fault_is_found_with_its_file_and_line(project):
    faults = raven_katydid.audit(project).faults
    found = {kind: [(Path(fault.file).name, fault.line) for fault in group] for kind, group in faults.items()}
    assert found == {
        "Duplicate selection": [("c.txt", 3)],
        "Past the end": [("c.txt", 4)],
        "Above Nyquist": [("c.txt", 5)],
        "Missing channel": [("c.txt", 6)],
        "Blank label": [("c.txt", 7)],
        "Similar spellings": [("c.txt", 8)],
        "Class from one recording": [("c.wav", None)],
        "Same audio twice": [("copy.wav", None)],
        "Truncated audio": [("cut.wav", None)],
        "Unreadable audio": [("noise.wav", None)],
        "Unreadable table": [("broken.txt", 2)],
        "Table without audio": [("lost.txt", None)],
        "Audio without a table": [("unlabelled.wav", None)],
    }


def test_copies_of_a_recording_count_once(project):
    row = raven_katydid.audit(project).classes.set_index("class").loc["Gryllus"]
    assert (row.recordings, row.median_s, row.low_hz) == (4, 1, 3000)


def test_the_page_is_offline_and_labels_stay_text(project):
    assert run("audit", project).exit_code == 1
    page = (project / "audit.html").read_text("utf-8")
    assert "&lt;b&gt;=1+1" in page and "<b>=1+1" not in page
    assert "data:image/" in page and "http" not in page


def test_numbered_and_lettered_classes_are_not_misspellings():
    names = ["Platypleura sp10", "Platypleura sp11", "type A", "type B", "N. spiza", "n spiza", "Ectemna", "Ectmena"]
    assert similar_names(names) == [("Ectemna", "Ectmena"), ("N. spiza", "n spiza")]
