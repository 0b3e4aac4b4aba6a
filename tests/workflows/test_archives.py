"""Long runs: killed, sharded, on a cluster, and over odd files."""

import errno
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from distributed import Client, LocalCluster
from helpers import files_in, run, with_chunk, write_audio

import raven_katydid


@pytest.fixture(scope="module")
def night(study):
    return soundfile.read(study / "new/night-01.wav")[0]


@pytest.fixture(scope="module")
def archive(night, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    for number in range(240):
        first = number * 9000
        write_audio(
            folder / f"site{number % 3}/20240501_{number // 60:02}{number % 60:02}00.wav",
            night[first : first + 200_000],
            96_000,
        )
    return folder


@pytest.fixture(scope="module")
def unbroken(model, archive, tmp_path_factory):
    return files_in(raven_katydid.detect(model, archive, out=tmp_path_factory.mktemp("unbroken")).out)


def table_count(folder):
    return len(list(folder.glob("*/[!.]*.selections.txt")))


def test_twenty_kills_leave_no_half_written_file_and_the_same_result(model, archive, unbroken, tmp_path):
    random = np.random.default_rng(0)
    command = [sys.executable, "-m", "raven_katydid", "detect", model, archive, "--out", tmp_path]
    for _ in range(20):
        before = table_count(tmp_path)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while table_count(tmp_path) == before and process.poll() is None:
                time.sleep(0.003)
            time.sleep(random.uniform(0, 0.012))
            process.kill()
        assert process.returncode != 0 and files_in(tmp_path).items() <= unbroken.items()
    assert 0 < raven_katydid.detect(model, archive, out=tmp_path).analysed <= 220
    assert files_in(tmp_path) == unbroken and not list(tmp_path.rglob(".*"))


def test_a_full_disk_ends_with_a_message_and_loses_no_finished_work(model, archive, unbroken, tmp_path, monkeypatch):
    write_bytes = Path.write_bytes

    def fill_up(path, content):
        if table_count(tmp_path) >= 200:
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, content)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "write_bytes", fill_up)
        result = run("detect", model, archive, "--out", tmp_path)
    assert result.exit_code == 1 and "No space left on device" in result.stderr
    assert raven_katydid.detect(model, archive, out=tmp_path).analysed <= 40 and files_in(tmp_path) == unbroken


def test_three_shards_merge_into_the_same_result_once_none_is_missing(model, archive, unbroken, tmp_path):
    for shard in ("1/3", "3/3"):
        assert run("detect", model, archive, "--out", tmp_path, "--shard", shard).exit_code == 0
    assert "not done, or were done with other settings (80)" in run("merge", tmp_path).stderr
    run("detect", model, archive, "--out", tmp_path, "--shard", "2/3")
    assert run("merge", tmp_path).exit_code == 0 and files_in(tmp_path) == unbroken


def test_a_cluster_that_loses_a_worker_gives_the_same_result(model, archive, unbroken, tmp_path):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        done_at_kill = []

        def kill_a_worker():
            while table_count(tmp_path) < 20:
                time.sleep(0.01)
            done_at_kill.append(table_count(tmp_path))
            next(iter(cluster.workers.values())).process.process._process.kill()

        threading.Thread(target=kill_a_worker, daemon=True).start()
        client.wait_for_workers(2)
        assert not raven_katydid.detect(model, archive, out=tmp_path, scheduler=cluster.scheduler_address).failures
    assert done_at_kill[0] < 200 and files_in(tmp_path) == unbroken


def test_the_run_record_says_what_became_of_every_file(model, night, tmp_path):
    folder = tmp_path / "in"
    good = write_audio(folder / "río 1/SM4_20240501_220000.wav", night[:960_000], 96_000)
    (folder / "cut.wav").write_bytes(good.read_bytes()[: 44 + 960_000])
    (folder / "empty.wav").touch()
    with_chunk(good, b"guan", b"Temperature Int: 21.5")
    write_audio(folder / "dead.wav", np.zeros(9600), 96_000)
    write_audio(folder / "loud.wav", np.sign(night[:96_000]), 96_000)
    write_audio(folder / "nan.wav", np.where(np.arange(96_000) == 5, np.nan, night[:96_000]), 96_000, "FLOAT")
    assert run("detect", model, folder, "--out", tmp_path / "out", "--timezone", "UTC-5").exit_code == 1

    record = pd.read_csv(tmp_path / "out/recordings.csv").fillna({"flag": "", "duration_s": 0, "analysed_s": 0})
    assert record[["duration_s", "analysed_s", "outcome", "flag"]].round(2).values.tolist() == [
        [10, 5, "partly analysed", ""],
        [0.1, 0.1, "analysed", "dead"],
        [0, 0, "failed", ""],
        [1, 1, "analysed", "saturated"],
        [1, 1, "partly analysed", ""],
        [10, 10, "analysed", ""],
    ]
    last = pd.read_csv(tmp_path / "out/detections.csv").iloc[-1]
    assert (last.site, last.temperature_c) == ("río 1", 21.5)
    assert (pd.Timestamp(last.time) - pd.Timestamp("2024-05-02T03:00Z")).total_seconds() == pytest.approx(
        last.begin_s, abs=1e-3
    )


def test_a_time_expanded_recording_is_heard_at_true_speed_and_tabled_as_raven_plays_it(model, night, tmp_path):
    write_audio(tmp_path / "in/plain.wav", night[:960_000], 96_000)
    with_chunk(write_audio(tmp_path / "in/slow.wav", night[:960_000], 9600), b"guan", b"TE: 10")
    tables = raven_katydid.detect(model, tmp_path / "in", out=tmp_path / "out").tables.values()
    plain, slow = map(raven_katydid.read_annotations, tables)
    assert len(plain) and np.allclose(slow[["begin_s", "low_hz"]], plain[["begin_s", "low_hz"]] * [10, 0.1])
    assert pd.read_csv(tmp_path / "out/detections.csv").begin_s.tolist() == pytest.approx(2 * plain.begin_s.tolist())


def test_only_the_channels_asked_for_are_analysed(model, night, tmp_path):
    path = write_audio(tmp_path / "a.wav", np.tile(night[:960_000, None], 3), 96_000)
    run("detect", model, path, "--out", tmp_path / "out", "--channels", "1,3")
    assert set(raven_katydid.read_annotations(tmp_path / "out/a.wav.selections.txt").channel) == {1, 3}
    assert "has only 3 channel" in run("detect", model, path, "--out", tmp_path / "none", "--channels", "4").stderr


def test_stored_scores_are_grouped_again_without_the_model(model, study, tmp_path):
    raven_katydid.detect(model, study / "new", out=tmp_path / "a", scores=True)
    again = raven_katydid.detect(model, study / "new", out=tmp_path / "a", threshold=0.2, grouping="paper")
    fresh = raven_katydid.detect(model, study / "new", out=tmp_path / "b", threshold=0.2, grouping="paper")
    assert (again.analysed, again.regrouped) == (0, 3) and files_in(fresh.out).items() < files_in(again.out).items()
