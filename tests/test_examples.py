import ast
import json
import runpy
import shutil

import numpy as np
import pytest
import soundfile
from helpers import ROOT, annotated, append_settings, run_python, write_audio, write_table
from koogu.model import TrainedModel

import raven_katydid

EXAMPLES = ROOT / "examples"


@pytest.fixture
def run_here(monkeypatch, capsys):
    """For examples that start no processes, this saves loading TensorFlow again."""

    def run_example(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run_example


def test_the_main_steps_and_an_augmentation_of_ones_own(tmp_path, run_here):
    for name in "xy":
        annotated(tmp_path / "audio" / f"{name}.wav", [(1, 2, "cricket"), (4, 5, "cricket")])
    printed = run_here("main_steps.py", tmp_path / "audio", tmp_path / "audio", tmp_path / "p", 2)
    assert printed.count("cricket") == 1 + 4
    append_settings(tmp_path / "p", "segments_per_epoch = 32")
    assert run_here("own_augmentation.py", tmp_path / "p", 1).strip() == str(tmp_path / "p/model")


def test_our_reader_and_augmentations_in_koogu(study, tmp_path, run_here):
    (tmp_path / "audio").mkdir()
    for path in [*(study / "focal").glob("Sweep 1-1.*"), *(study / "focal").glob("Train 1-1.*")]:
        shutil.copy(path, tmp_path / "audio")
    printed = run_python(EXAMPLES / "our_reader_in_koogu.py", tmp_path / "audio", tmp_path / "clips")
    counts = ast.literal_eval(printed.splitlines()[-1])
    assert sorted(counts) == ["Sweep 1", "Train 1"] and min(counts.values()) > 3

    losses = ast.literal_eval(run_here("our_augmentations_in_koogu.py", tmp_path / "clips", tmp_path / "model"))
    assert losses[-1] < losses[0]
    assert TrainedModel(str(tmp_path / "model")).class_names == ["Sweep 1", "Train 1"]


def test_koogu_recognize_gives_detects_scores_on_our_export(model, study, tmp_path):
    audio = write_audio(tmp_path / "audio/a.wav", soundfile.read(study / "new/night-01.wav")[0], 96_000)
    calls = raven_katydid.read_annotations(study / "new/night-01.Table.1.selections.txt")
    write_table(audio.with_suffix(".Table.1.selections.txt"), calls[["begin_s", "end_s", "label"]].values)
    raven_katydid.export(model, to="koogu", out=tmp_path / "koogu")
    printed = run_python(EXAMPLES / "our_model_in_koogu.py", tmp_path / "koogu", audio.parent, tmp_path / "theirs")
    assert float(printed.split()[-1]) > 0.5

    raven_katydid.detect(model, audio, out=tmp_path / "ours", scores=True)
    theirs, ours = (np.load(tmp_path / name / "a.wav.npz") for name in ("theirs", "ours/scores"))
    assert np.array_equal(theirs["clip_offsets"], ours["clip_offsets"])
    np.testing.assert_allclose(theirs["scores"], ours["scores"], atol=1e-3)


def test_a_round_of_review_and_retraining(model, study, tmp_path, run_here):
    shutil.copytree(model, tmp_path / "model")
    shutil.copytree(study, tmp_path / "audio")
    raven_katydid.init(tmp_path, field=tmp_path / "audio/field", fully_annotated=True)
    append_settings(tmp_path, "segments_per_epoch = 64\nlearning_rate = 0.0001")
    before, verdicts, after = run_here("review_and_retrain.py", tmp_path, 1).splitlines()
    assert before.startswith("before: precision") and after.startswith("after: precision") and "confirmed" in verdicts
    trained_on = json.loads((tmp_path / "model/model.json").read_text())["provenance"]["recordings"]
    assert len(trained_on) == 6 + 2
