import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from helpers import run, run_python, write_audio

import raven_katydid


@pytest.fixture(scope="module")
def night(study):
    return soundfile.read(study / "new/night-01.wav")[0]


@pytest.fixture
def audio(tmp_path, night):
    write_audio(tmp_path / "in/site/a.wav", night[:960_000], 96_000)
    write_audio(tmp_path / "in/site/a.flac", np.zeros(480_000), 96_000)
    write_audio(tmp_path / "in/z.WAV", night[960_000:], 96_000)
    return tmp_path / "in"


def table(path):
    return pd.read_csv(path, sep="\t")


def test_tables_mirror_the_folders_and_carry_class_score_band_and_place(model, audio, tmp_path):
    assert run("detect", model, audio, "--out", tmp_path / "out", "--scores").exit_code == 0
    assert table(tmp_path / "out/site/a.flac.selections.txt").empty
    found = table(tmp_path / "out/z.WAV.selections.txt")
    assert set(found["Begin Path"]) == {str(audio / "z.WAV")} and found["File Offset (s)"].equals(
        found["Begin Time (s)"]
    )
    assert found.Score.between(0, 1).all() and found.groupby("Tags")["Low Freq (Hz)"].first().nunique() > 1
    scores = np.load(tmp_path / "out/scores/site/a.wav.npz")
    assert (scores["fs"], scores["clip_length"], scores["clip_offsets"][1], scores["scores"].shape) == (
        96_000,
        76_800,
        19_200,
        (1, 47, 5),
    )


def test_in_a_combined_table_every_recording_takes_up_its_length(model, audio, tmp_path):
    raven_katydid.detect(model, audio, out=tmp_path / "out", combine=True)
    found = table(tmp_path / "out/combined.selections.txt")
    assert found.Selection.tolist() == list(range(1, len(found) + 1))
    starts = (found["Begin Time (s)"] - found["File Offset (s)"]).round(6).groupby(found["Begin File"]).unique()
    assert starts.map(list).to_dict() == {"a.wav": [5], "z.WAV": [15]}


@pytest.mark.parametrize(("gain", "rate", "name"), [(0.1, 96_000, "quiet.wav"), (1, 250_000, "fast.flac")])
def test_detections_hardly_change_with_level_or_sample_rate(model, study, tmp_path, gain, rate, name):
    samples = np.concatenate([soundfile.read(path)[0] for path in sorted((study / "new").glob("*.wav"))])
    write_audio(tmp_path / "in/plain.wav", samples, 96_000)
    write_audio(tmp_path / "in" / name, gain * soxr.resample(samples, 96_000, rate), rate)
    tables = raven_katydid.detect(model, tmp_path / "in", out=tmp_path / "out").tables
    plain, changed = (table(tables[tmp_path / "in" / one]) for one in ("plain.wav", name))
    pairs = plain.merge(changed, on="Tags")
    kept = pairs[(pairs["Begin Time (s)_x"] - pairs["Begin Time (s)_y"]).abs() < 0.21].Selection_x.nunique()
    assert len(plain) > 25 and kept > 0.95 * max(len(plain), len(changed))


def test_an_unreadable_file_is_named_and_the_others_finish(model, audio, tmp_path):
    (audio / "bad.wav").write_text("not audio")
    result = run("detect", model, audio, "--out", tmp_path / "out")
    assert result.exit_code == 1 and "bad.wav: cannot be read" in result.stderr
    tables = {path.name for path in (tmp_path / "out").rglob("*.selections.txt")}
    assert tables == {"a.flac.selections.txt", "a.wav.selections.txt", "z.WAV.selections.txt"}


def test_a_rerun_does_only_what_is_missing_or_changed(model, audio, tmp_path, night):
    def analysed(**options):
        return raven_katydid.detect(model, audio, out=tmp_path / "out", **options).analysed

    assert (analysed(), analysed()) == (3, 0)
    (tmp_path / "out/z.WAV.selections.txt").unlink()
    write_audio(audio / "site/a.wav", night[:500_000], 96_000)
    assert (analysed(), analysed(threshold=0.9), analysed(threshold=0.9, scores=True)) == (1, 3, 3)
    assert (tmp_path / "out/z.WAV.selections.txt").exists()


def test_an_edited_table_and_a_strangers_file_are_never_overwritten(model, audio, tmp_path):
    raven_katydid.detect(model, audio, out=tmp_path / "out")
    edited = tmp_path / "out/z.WAV.selections.txt"
    edited.write_text("my verdicts")
    assert not raven_katydid.detect(model, audio, out=tmp_path / "out").failures
    assert "was edited" in raven_katydid.detect(model, audio, out=tmp_path / "out", threshold=0.9).failures[0]
    (audio / "z.WAV.selections.txt").write_text("my annotations")
    assert len(raven_katydid.detect(model, audio, out=audio).failures) == 1
    assert (edited.read_text(), (audio / "z.WAV.selections.txt").read_text()) == ("my verdicts", "my annotations")


def test_other_settings_are_not_mixed_in_and_a_namesake_gets_its_own_table(model, audio, tmp_path, night):
    raven_katydid.detect(model, audio, out=tmp_path / "out")
    assert run("detect", model, audio / "z.WAV", "--out", tmp_path / "out", "--threshold", 0.9).exit_code == 2
    namesake = write_audio(tmp_path / "other/z.WAV", night, 96_000)
    assert raven_katydid.detect(model, namesake, out=tmp_path / "out").tables == {
        namesake: tmp_path / "out/other/z.WAV.selections.txt"
    }


def test_a_class_above_the_nyquist_frequency_is_reported_as_not_analysed(model, tmp_path):
    write_audio(tmp_path / "slow.wav", np.zeros(44_100), 44_100)
    assert "Click 1, in 1 recording" in run("detect", model, tmp_path / "slow.wav", "--out", tmp_path / "out").stderr


def test_our_detections_are_not_taken_for_annotations(model, study, tmp_path, caplog):
    shutil.copy(study / "new/night-01.wav", tmp_path)
    raven_katydid.detect(model, tmp_path, out=tmp_path, combine=True)
    with pytest.raises(raven_katydid.KatydidError, match="No labelled call"):
        raven_katydid.init(tmp_path / "p", field=tmp_path)
    assert "not annotations" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.onnx", "cut", "truncated"),
        ("model.json", "{", "truncated"),
        ("model.json", '{"format_version": 9}', "newer"),
        ("model.onnx", None, "missing"),
    ],
)
def test_a_damaged_model_gets_a_message_saying_which_damage(model, audio, tmp_path, name, content, message):
    damaged = shutil.copytree(model, tmp_path / "model")
    (damaged / name).unlink() if content is None else (damaged / name).write_text(content)
    result = run("detect", damaged, audio, "--out", tmp_path / "out")
    assert result.exit_code == 1 and name in result.stderr and message in result.stderr


def test_only_training_and_bundles_load_tensorflow(model, study, tmp_path):
    script = f"""
import sys, raven_katydid as rk
from raven_katydid.cli import main
assert not {{"numpy", "pandas"}} & set(sys.modules)
rk.detect({str(model)!r}, {str(study / "new")!r}, out={str(tmp_path / "out")!r})
assert not {{"pandas", "scipy"}} & set(sys.modules)
rk.init({str(tmp_path)!r}, focal={str(study / "focal")!r})
rk.audit({str(tmp_path)!r})
rk.convert({str(study / "new")!r}, to="csv", out={str(tmp_path / "a.csv")!r})
print(sorted({{"tensorflow", "keras", "koogu"}} & set(sys.modules)))
"""
    assert run_python("-c", script).strip() == "[]"
