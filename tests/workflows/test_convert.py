import pandas as pd
import pytest
from helpers import USUAL, annotated, run, tones, write, write_audio, write_table

import raven_katydid
from raven_katydid import read_annotations

CLEAN = (
    f"{USUAL}|Peak Freq (Hz)|Species|Notes\n"
    "1|Waveform 1|1|1.25|2.5|100.5|900||grillé|\n"
    "1|Spectrogram 1|1|1.25|2.5|100.5|900|440.5|grillé|\n"
    "2|Spectrogram 1|1|3.125|4|200|800|450|01|far away\n"
)
HEADER, BODY = CLEAN.replace("\t", "|").split("\n", 1)
LINES = [HEADER, *BODY.splitlines()]
RESAVED = {
    "commas": ("\n".join(LINES).replace("|", ","), "utf-8"),
    "semicolons and decimal commas": ("\n".join(LINES).replace("|", ";").replace(".", ","), "cp1252"),
    "decimal commas": (CLEAN.replace(".", ","), "utf-8"),
    "quoted cells": ("\n".join(",".join(f'"{cell}"' for cell in line.split("|")) for line in LINES), "utf-8"),
    "quoted lines": ("\n".join(f'"{line.replace("|", ",")}"' for line in LINES), "utf-8"),
    "byte-order mark": (CLEAN, "utf-8-sig"),
    "UTF-16": (CLEAN, "utf-16"),
    "CRLF": (CLEAN.replace("\n", "\r\n"), "cp1252"),
    "upper-case header": (f"{HEADER.upper()}\n{BODY}", "utf-8"),
    "lower-case header": (f"{HEADER.lower()}\n{BODY}", "utf-8"),
    "padded header": (f"{HEADER.replace('|', ' | ')}\n{BODY}", "utf-8"),
    "blank rows": (CLEAN.replace("\n", "\n\n|||||||||\n"), "utf-8"),
    "trailing tabs": (f"{HEADER}\n" + BODY.replace("\n", "|\n"), "utf-8"),
    "title line": (f"Site 3, May|||\n\n{CLEAN}", "utf-8"),
}


@pytest.mark.parametrize("how", RESAVED)
def test_a_resaved_table_converts_to_the_same_csv(tmp_path, how):
    write(tmp_path / "in" / "rec.txt", *RESAVED[how])
    assert run("convert", tmp_path / "in" / "rec.txt", "--to", "csv", "--out", tmp_path / "out.csv").exit_code == 0
    assert (tmp_path / "out.csv").read_text("utf-8-sig") == (
        "file,channel,begin_s,end_s,low_hz,high_hz,label,score,Peak Freq (Hz),Notes\n"
        "rec,1,1.25,2.5,100.5,900.0,grillé,,440.5,\n"
        "rec,1,3.125,4.0,200.0,800.0,01,,450,far away\n"
    )


def test_one_bad_table_is_listed_and_the_rest_of_the_tree_is_converted(tmp_path):
    write(tmp_path / "in/s1/a.Table.1.selections.txt", CLEAN)
    write(tmp_path / "in/s2/b.Table.1.selections.txt", CLEAN.replace("3.125", "soon"))
    result = run("convert", tmp_path / "in", "--to", "raven", "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert "b.Table.1.selections.txt, line 4" in result.stderr
    assert read_annotations(tmp_path / "out").Notes.tolist() == ["", "far away"]
    assert (tmp_path / "out/s1/a.Table.1.selections.txt").exists()


def test_sources_and_other_files_are_never_overwritten(tmp_path):
    source = write(tmp_path / "a.Table.1.selections.txt", CLEAN)
    before = source.read_bytes()
    assert run("convert", tmp_path, "--to", "raven", "--out", tmp_path, "--overwrite").exit_code == 1
    assert source.read_bytes() == before
    mine = write(tmp_path / "mine.csv", "mine")
    assert run("convert", source, "--to", "csv", "--out", mine).exit_code == 1
    assert mine.read_text() == "mine"


def test_a_rerun_does_not_read_its_own_output(tmp_path):
    write(tmp_path / "a.txt", CLEAN)
    for _ in range(2):
        assert run("convert", tmp_path, "--to", "csv", "--out", tmp_path / "out").exit_code == 0
    assert [path.name for path in (tmp_path / "out").rglob("*")] == ["a.csv"]


def test_combining_gives_every_recording_its_length_and_splitting_undoes_it(tmp_path):
    annotated(tmp_path / "in/a.wav", [(1, 2, "x")], duration_s=10)
    write_audio(tmp_path / "in/b.wav", tones(5))
    annotated(tmp_path / "in/c.wav", [(2, 3, "y")], duration_s=10)
    run("convert", tmp_path / "in", "--to", "raven", "--combine", "--out", tmp_path / "all.txt")
    table = pd.read_csv(tmp_path / "all.txt", sep="\t")
    assert table[["Selection", "Begin Time (s)", "File Offset (s)"]].values.tolist() == [[1, 1, 1], [2, 17, 2]]
    assert table["Begin Path"][1] == str(tmp_path / "in/c.wav")

    run("convert", tmp_path / "all.txt", "--to", "raven", "--split", "--out", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/c.Table.1.selections.txt", sep="\t")["Begin Time (s)"].tolist() == [2]


def test_combining_without_the_audio_says_that_it_is_needed(tmp_path):
    for name in "ab":
        write_table(tmp_path / f"in/{name}.txt", [(1, 2, "x")])
    result = run("convert", tmp_path / "in", "--to", "raven", "--combine", "--out", tmp_path / "all.txt")
    assert (result.exit_code, "--audio" in result.stderr) == (1, True)


def test_stale_paths_are_mended(tmp_path):
    audio = write_audio(tmp_path / "audio/deep/a.wav", tones(3))
    table = write(
        tmp_path / "t/t.txt", f"{USUAL}|Begin Path|File Offset (s)\n1|Spectrogram 1|1|61|62|1|2|D:\\x\\a.wav|1\n"
    )
    run("convert", table, "--to", "raven", "--audio", tmp_path / "audio", "--out", tmp_path / "out.txt")
    assert read_annotations(tmp_path / "out.txt")[["file", "begin_s"]].values.tolist() == [[str(audio), 1]]


def test_namesakes_from_different_sites_stay_apart_in_one_csv(tmp_path):
    for site in ("s1", "s2"):
        write_table(tmp_path / "in" / site / "rec.txt", [(1, 2, "x")])
    run("convert", tmp_path / "in", "--to", "csv", "--out", tmp_path / "all.csv")
    assert read_annotations(tmp_path / "all.csv").file.tolist() == ["s1/rec", "s2/rec"]


def test_a_map_renames_merges_and_drops(tmp_path):
    table = write_table(tmp_path / "a.txt", [(1, 2, "a"), (2, 3, "b"), (3, 4, "c"), (4, 5, "d")])
    labels = write(tmp_path / "map.csv", "from;to\na;x\nb;x\nc;\ntypo;y\n")
    result = run("convert", table, "--to", "csv", "--label-map", labels, "--out", tmp_path / "out.csv")
    assert read_annotations(tmp_path / "out.csv").label.tolist() == ["x", "x", "d"]
    assert "typo" in result.stderr


def test_it_says_what_audacity_cannot_hold(tmp_path):
    result = run("convert", write(tmp_path / "a.txt", CLEAN), "--to", "audacity", "--out", tmp_path / "out")
    assert 'the column "Notes"' in result.stderr


def test_the_koogu_target_lists_each_recording_with_a_clean_table(tmp_path):
    write_audio(tmp_path / "in/s/rec.wav", tones(5))
    write(tmp_path / "in/s/rec.txt", CLEAN, "utf-16")
    run("convert", tmp_path / "in", "--to", "koogu", "--out", tmp_path / "out")
    assert (tmp_path / "out/audio_to_table.csv").read_text() == "s/rec.wav,s/rec.Table.1.selections.txt\n"
    with (tmp_path / "out/s/rec.Table.1.selections.txt").open() as file:  # in the code page, as Koogu opens it
        table = pd.read_csv(file, sep="\t")
    assert table.Tags.tolist() == ["grillé", "01"]


def test_a_missing_source_is_a_wrong_call(tmp_path):
    assert run("convert", tmp_path / "absent", "--to", "csv", "--out", tmp_path / "out").exit_code == 2


@pytest.mark.parametrize(("to", "out"), [("csv", "all.csv"), ("raven", "clean"), ("audacity", "labels")])
def test_a_converted_copy_beside_the_tables_does_not_double_the_calls(small, tmp_path, to, out):
    for name in "ab":
        annotated(tmp_path / f"w/{name}.wav", [(1.23456, 2, "c0"), (4, 5, "c0")], sample_rate=8000)
    raven_katydid.convert(tmp_path / "w", to=to, out=tmp_path / "w" / out)
    assert raven_katydid.evaluate(small, tmp_path / "w", out=tmp_path / "report").metrics["pooled"]["calls"] == 4
    assert raven_katydid.convert(tmp_path / "w", to="csv", out=tmp_path / "again.csv").selections == 4


def test_corrected_tables_inside_a_source_are_never_replaced(tmp_path):
    write(tmp_path / "a.Table.1.selections.txt", CLEAN)
    corrected = write(tmp_path / "checked/a.Table.1.selections.txt", "my corrections")
    result = run("convert", tmp_path, "--to", "raven", "--out", tmp_path / "checked", "--overwrite")
    assert result.exit_code == 1 and "among the sources" in result.stderr and corrected.read_text() == "my corrections"


def test_a_huge_label_map_is_refused_unread(tmp_path):
    with (tmp_path / "map.csv").open("wb") as file:
        file.truncate(2 << 30)
    result = run(
        "convert", write(tmp_path / "a.txt", CLEAN), "--to=csv", "--out", tmp_path / "o", "--label-map", file.name
    )
    assert result.exit_code == 1 and "map.csv: is 2,048 MB, and the limit" in result.stderr


@pytest.mark.parametrize("label", ["biguttulus\N{MULTIPLICATION SIGN}brunneus", "♂", "蟋蟀", "сверчок"])
def test_valid_utf8_is_read_as_it_is_and_marked_for_excel(tmp_path, label):
    raven_katydid.convert(write_table(tmp_path / "a.txt", [(1, 2, label)]), to="csv", out=tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbffile,")
    assert read_annotations(tmp_path / "a.csv").label.tolist() == [label]
