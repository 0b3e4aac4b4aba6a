import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import annotated, append_settings, run

import raven_katydid
from raven_katydid.atomic import atomic_folder, remove_leftovers

DIE_WHILE_WRITING = """
import os, sys, pathlib
from raven_katydid.atomic import atomic_file, atomic_folder
with atomic_folder(pathlib.Path(sys.argv[1], "x")), atomic_file(pathlib.Path(sys.argv[1], "y.csv")) as partial:
    partial.touch()
    os._exit(9)
"""


def die_in(folder):
    subprocess.run([sys.executable, "-c", DIE_WHILE_WRITING, folder])
    assert len(list(Path(folder).glob(".partial*"))) == 2


@pytest.mark.parametrize("command", ["sample", "review"])
def test_what_a_killed_run_left_beside_its_folder_is_gone_after_the_next(small, season, command):
    raven_katydid.detect(small, "ar", out="d")
    die_in(".")
    assert run(command, "ar" if command == "sample" else "d", "--out", "new").exit_code == 0
    assert not list(Path().rglob(".partial*"))


@pytest.mark.parametrize("command", ["prepare", "train"])
def test_what_a_killed_run_left_in_a_project_is_gone_after_the_next(tmp_path, command):
    raven_katydid.init(tmp_path, focal=annotated(tmp_path / "audio/a.wav", [(1, 2, "cricket")]))
    append_settings(tmp_path, "epochs = 1\nsegments_per_epoch = 4\nbatch_size = 4\nshapes = false")
    for folder in (".", "prepared", "prepared/audio"):
        die_in(tmp_path / folder)
    assert run(command, tmp_path).exit_code == 0 and not list(tmp_path.rglob(".partial*"))


def test_what_a_living_process_is_writing_is_left_alone(tmp_path):
    with atomic_folder(tmp_path / "x") as partial:
        remove_leftovers(tmp_path)
        assert partial.exists()


def test_a_full_disk_in_sample_names_the_place_and_leaves_nothing(season, monkeypatch):
    def full(path, content):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", full)
    result = run("sample", "ar", "--out", "drawn")
    assert result.exit_code == 1 and "drawn: cannot be written (No space left on device)" in result.stderr
    assert [path.name for path in Path().iterdir()] == ["ar"]
