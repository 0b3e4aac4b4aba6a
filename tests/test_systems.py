"""What differs on Windows, and where TensorFlow is not to be had. Most can be checked on any system."""

import errno
import locale
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import ROOT, annotated, files_in, recording, run, run_python

import raven_katydid
from raven_katydid.atomic import write_text
from raven_katydid.cli.windows import with_wildcards_expanded
from raven_katydid.results.folder import ResultsFolder

on_windows = pytest.mark.skipif(os.name != "nt", reason="only Windows behaves so")


def test_without_tensorflow_all_else_works_and_the_rest_says_what_is_missing(tmp_path):
    hidden = ["tensorflow", "keras", "koogu", "tf2onnx", "soxr", "ducc0"]
    run_python(ROOT / "tests/without_tensorflow.py", tmp_path, *hidden)


@pytest.mark.parametrize(
    ("code_page", "site", "encoding"),
    [("cp1252", "río", "cp1252"), ("cp1252", "říčka", "utf-8"), ("cp1251", "río", "utf-8"), ("UTF-8", "río", "utf-8")],
)
def test_raven_tables_are_in_the_western_code_page_where_that_holds_them(
    small, season, monkeypatch, code_page, site, encoding
):
    monkeypatch.setattr(locale, "getencoding", lambda: code_page)
    (season / "siteA").rename(season / "año")
    (season / "siteB").rename(season / site)
    raven_katydid.detect(small, "ar", out="d", combine=True)
    raven_katydid.convert(Path("d", site), to="raven", out="converted")
    for table in [Path("d/combined.selections.txt"), *Path("d", site).iterdir(), *Path("converted").iterdir()]:
        assert site.encode(encoding) in table.read_bytes()
        assert any(site in file for file in raven_katydid.read_annotations(table).file)
    assert "año".encode(encoding) in Path("d/combined.selections.txt").read_bytes()
    assert raven_katydid.detect(small, "ar", out="d", combine=True).analysed == 0


def test_audacity_labels_are_utf8_whatever_the_code_page(tmp_path, monkeypatch):
    monkeypatch.setattr(locale, "getencoding", lambda: "cp1252")
    annotated(tmp_path / "in/a.wav", [(1, 2, "criquet à ailes")])
    raven_katydid.convert(tmp_path / "in", to="audacity", out=tmp_path / "out")
    assert "à".encode() in (tmp_path / "out/a.txt").read_bytes()


def test_only_stars_and_question_marks_are_wildcards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("site 1", "site [12]", "a"):
        recording(Path(name, "x.wav"), 0)
    expanded = with_wildcards_expanded(["site [12]", "site [12]/*.wav", "a/?.wav", "?", "*.flac"])
    assert list(map(Path, expanded)) == list(map(Path, ["site [12]", "site [12]/x.wav", "a/x.wav", "?", "*.flac"]))


@on_windows
def test_the_command_takes_brackets_as_they_are_and_prints_any_name_to_a_pipe(tmp_path):
    annotated(tmp_path / "site 1/a.wav", [(1, 2, "wrong")])
    annotated(tmp_path / "site [12]/a.wav", [(1, 2, "キリギリス cricket")])
    command = [sys.executable, "-m", "raven_katydid", "init", "study", "--focal", "site [12]"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and b"cricket" in done.stdout and b"wrong" not in done.stdout


@on_windows
@pytest.mark.parametrize(("typed", "said"), [("NUL", "for a device"), ('my nights" --combine', "closing quote")])
def test_a_path_that_windows_cannot_have_is_explained(small, season, typed, said):
    result = run("detect", small, "ar", "--out", typed)
    assert result.exit_code == 2 and said in result.stderr


def test_labels_named_like_devices_get_folders_of_their_own(tmp_path):
    annotated(tmp_path / "in/a.wav", [(1, 2, "CON"), (3, 4, "aux")])
    assert run("convert", tmp_path / "in", "--to", "clips", "--out", tmp_path / "out").exit_code == 0
    assert {path.parent.name for path in (tmp_path / "out").rglob("*.wav")} == {"_CON", "_aux"}


def test_paths_of_over_260_characters_work_where_the_system_allows_them(small, tmp_path):
    deep = tmp_path.joinpath(*["Müller [2027] " + "x" * 40] * 5)
    recording(deep / "ar/a.wav", 0)
    assert run("detect", small, deep / "ar", "--out", deep / "d", "--scores").exit_code == 0
    assert run("review", deep / "d", "--out", deep / "r", "--clips").exit_code == 0 and list(deep.glob("r/**/*.wav"))


@on_windows
def test_a_path_that_is_too_long_is_not_just_said_to_be_missing(season, monkeypatch):
    def refuse(path, *_, **__):  # as Windows does until long paths are turned on
        raise OSError(errno.ENOENT, "The system cannot find the path specified", str(path))

    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert "too long" in run("sample", "ar", "--out", Path("x" * 130, "y" * 130)).stderr
    assert "too long" not in run("sample", "ar", "--out", "z").stderr


@on_windows
def test_a_csv_that_is_open_elsewhere_is_named_and_catches_up_later(small, season):
    raven_katydid.detect(small, "ar", out="d")
    recording(season / "siteC/new.wav", 9)
    with Path("d/detections.csv").open():
        result = run("detect", small, "ar", "--out", "d")
    assert result.exit_code == 1 and "detections.csv: is open in another program" in result.stderr
    assert raven_katydid.detect(small, "ar", out="d").analysed == 0 and "new.wav" in Path("d/detections.csv").read_text(
        "utf-8"
    )


@on_windows
def test_a_file_that_a_scanner_holds_for_a_moment_is_replaced(tmp_path, monkeypatch):
    (path := tmp_path / "a.txt").touch()
    with path.open() as scanner:
        monkeypatch.setattr(time, "sleep", lambda _: scanner.close())
        write_text(path, "new")
    assert path.read_text() == "new"


def test_ctrl_c_ends_detection_cleanly_and_the_next_run_goes_on(small, tmp_path, monkeypatch, request):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits none
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    for number in range(30):
        recording(tmp_path / f"ar/{number}.wav", number, 2)
    unbroken, put = (
        files_in(raven_katydid.detect(small, tmp_path / "ar", out=tmp_path / "whole").out),
        ResultsFolder.put,
    )

    def interrupted(folder, *arguments, **options):
        if not folder.journal.entries:  # Windows delivers Ctrl-C on another thread than the main one
            signal.raise_signal(signal.SIGINT)
        put(folder, *arguments, **options)
        time.sleep(0.3)

    with monkeypatch.context() as patch:
        patch.setattr(ResultsFolder, "put", interrupted)
        result = run("detect", small, tmp_path / "ar", "--out", tmp_path / "d", "--workers", 1)
    assert result.exit_code == 1 and "Aborted" in result.stderr and not list(tmp_path.rglob(".partial*"))
    assert 0 < raven_katydid.detect(small, tmp_path / "ar", out=tmp_path / "d").analysed < 30
    assert files_in(tmp_path / "d") == unbroken
