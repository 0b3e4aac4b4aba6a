import ast
import json
import re
import runpy
import shutil

import numpy as np
import pytest
import soundfile
import tensorflow as tf
from helpers import ROOT, USUAL, annotated, append_settings, run_python, tones, write, write_audio, write_table
from koogu.data.augmentations import Temporal
from koogu.model import TrainedModel

import raven_katydid

EXAMPLES = ROOT / "examples"
VIEWS = ("Waveform", "Spectrogram")


@pytest.fixture
def run_here(monkeypatch, capsys):
    """For examples that start no processes, this saves loading TensorFlow again."""

    def run_example(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run_example


def test_the_main_steps_find_the_four_calls(tmp_path, run_here):
    for name in "xy":
        annotated(tmp_path / "audio" / f"{name}.wav", [(1, 2, "cricket"), (4, 5, "cricket")])
    printed = run_here("main_steps.py", tmp_path / "audio", tmp_path / "audio", tmp_path / "p", 2)
    times_s = np.array(re.findall(r"([\d.]+) +([\d.]+) +cricket", printed), float)
    np.testing.assert_allclose(times_s, [(1, 2), (4, 5)] * 2, atol=0.1)


def test_an_augmentation_of_ones_own_clips_a_tenth_of_the_segments(tmp_path, run_here, monkeypatch):
    kept, apply = [], Temporal.__call__

    def watched(augmentation, clip, **options):
        changed = apply(augmentation, clip, **options)
        share = tf.reduce_max(tf.abs(changed)) / tf.reduce_max(tf.abs(clip))
        with tf.control_dependencies([tf.numpy_function(kept.append, [share], [])]):
            return tf.identity(changed)

    monkeypatch.setattr(Temporal, "__call__", watched)
    annotated(tmp_path / "audio/x.wav", [(1, 2, "cricket"), (4, 5, "cricket")])
    raven_katydid.init(tmp_path, field=tmp_path / "audio", fully_annotated=True)
    append_settings(tmp_path, "segments_per_epoch = 320")
    run_here("own_augmentation.py", tmp_path, 1)
    assert 16 <= len(kept) <= 56 and 0.4 <= np.nanmin(kept) < 0.6 < np.nanmax(kept) < 1


def test_our_reader_and_augmentations_in_koogu(tmp_path, run_here):
    """A call from 1.1 to 1.3 s lies whole in three clips: those that begin at 0.6, 0.8 and 1 s."""
    pitches_hz, calls = {"high": 30_000, "low": 12_000}, [(at + 0.1, at + 0.3) for at in range(1, 13)]
    for name, pitch_hz in pitches_hz.items():
        write_audio(tmp_path / f"audio/{name}.wav", tones(14, calls, 96_000, pitch_hz), 96_000)
        rows = [f"{n}|{view} 1|1|{b}|{e}|0|48000|{name}\n" for n, (b, e) in enumerate(calls, 1) for view in VIEWS]
        write(tmp_path / f"audio/{name}.Table.1.selections.txt", f"{USUAL}|Species\n" + "".join(rows))
    printed = run_python(EXAMPLES / "our_reader_in_koogu.py", tmp_path / "audio", tmp_path / "clips")
    assert ast.literal_eval(printed.splitlines()[-1]) == {"high": 3 * 12, "low": 3 * 12}

    run_here("our_augmentations_in_koogu.py", tmp_path / "clips", tmp_path / "model")
    trained = TrainedModel(str(tmp_path / "model"))
    clips = np.float32([tones(0.8, [(0.3, 0.5)], 96_000, pitch_hz, seed=1) for pitch_hz in pitches_hz.values()])
    assert [trained.class_names[best] for best in trained.infer(clips).argmax(axis=1)] == ["high", "low"]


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
    taught = json.loads((tmp_path / "model/model.json").read_text())["provenance"]
    annotations, confirmed = (
        len(raven_katydid.read_annotations(study / "field")),
        ast.literal_eval(verdicts)["confirmed"],
    )
    assert (len(taught["recordings"]), sum(taught["calls"].values())) == (6 + 2, annotations + confirmed)
    assert min(map(float, re.findall(r"\d\.\d+", before + after))) >= 0.7
