"""`convert --to clips` and `--to kaleidoscope`."""

import numpy as np
import pytest
import soundfile
from helpers import USUAL, annotated, files_in, run, tones, write, write_audio, write_table

import raven_katydid
from raven_katydid.audio.finding import recordings_in


def cut(folder, *options):
    return run("convert", folder / "in", "--to", "clips", "--out", folder / "out", *options)


@pytest.mark.parametrize(("suffix", "subtype"), [(".wav", "PCM_16"), (".flac", "PCM_24"), (".wav", "FLOAT")])
def test_a_clip_has_the_samples_of_its_channel_unchanged(tmp_path, suffix, subtype):
    path = write_audio(tmp_path / f"in/a{suffix}", np.column_stack([tones(3), tones(3, seed=1)]), subtype=subtype)
    write(tmp_path / "in/a.txt", f"{USUAL}|Species\n1|Spectrogram 1|2|1.25|2|1|2|x\n2|Spectrogram 1|1|0|1|1|2|y\n")
    assert cut(tmp_path).exit_code == 0
    assert set(files_in(tmp_path / "out")) == {"x/a_1.250s-2.000s_ch2.wav", "y/a_0.000s-1.000s.wav"}
    clip = tmp_path / "out/x/a_1.250s-2.000s_ch2.wav"
    assert np.array_equal(soundfile.read(clip)[0], soundfile.read(path)[0][20_000:32_000, 1])
    assert soundfile.info(clip).subtype == subtype


def test_any_label_gets_a_safe_folder_of_its_own(tmp_path):
    labels = ["../up", "a/b", "a_b", "A_B", "CON", "", "bat?", "-x,y", "螽" * 200]
    annotated(tmp_path / "in/a.wav", [(1, 2, label) for label in labels])
    assert cut(tmp_path).exit_code == 0
    classes = {"_._up", "A_B", "a_b (2)", "a_b (3)", "_CON", "_x_y", "螽" * 50}
    assert {name.split("/")[0] for name in files_in(tmp_path / "out")} == {*classes, "unlabelled", "bat (unsure)"}
    assert set(raven_katydid.init(tmp_path / "p", focal=tmp_path / "out", folder_labels=True).classes) == classes


def test_namesakes_and_near_twins_do_not_collide(tmp_path):
    annotated(tmp_path / "in/s1/a.wav", [(1, 2, "x"), (1.0002, 2, "x")])
    annotated(tmp_path / "in/s2/a.wav", [(1, 2, "x")])
    cut(tmp_path)
    names = {"x/s1_a_1.000s-2.000s.wav", "x/s1_a_1.000s-2.000s (2).wav", "x/s2_a_1.000s-2.000s.wav"}
    assert set(files_in(tmp_path / "out")) == names
    assert len(recordings_in([tmp_path], [])) == 2
    assert len(recordings_in([tmp_path / "out"], [])) == 3


def test_what_cannot_be_cut_is_named_and_the_rest_goes_on(tmp_path):
    annotated(tmp_path / "in/a.wav", [(1, 1, "x"), (5, 7, "x"), (8, 9, "x")])
    write_table(tmp_path / "in/lost.txt", [(1, 2, "x")])
    result = cut(tmp_path)
    assert (result.exit_code, list(files_in(tmp_path / "out"))) == (1, ["x/a_5.000s-7.000s.wav"])
    for message in ("line 4: cannot be cut", "lost: no audio was found", "no length", "past the end"):
        assert message in result.stderr


def test_a_changed_clip_is_kept(tmp_path):
    annotated(tmp_path / "in/a.wav", [(1, 2, "x")])
    assert cut(tmp_path).exit_code == cut(tmp_path).exit_code == 0
    clip = write(tmp_path / "out/x/a_1.000s-2.000s.wav", "mine")
    assert (cut(tmp_path).exit_code, clip.read_text()) == (1, "mine")


def test_clips_of_time_expanded_audio_have_the_true_rate(tmp_path):
    annotated(tmp_path / "in/a.wav", [(1, 2, "x")])
    cut(tmp_path, "--time-expansion", 10)
    clip = soundfile.info(tmp_path / "out/x/a_1.000s-2.000s.wav")
    assert (clip.samplerate, clip.frames) == (160_000, 16_000)


def test_a_results_folder_is_cut_wherever_its_audio_lies(small, season):
    raven_katydid.detect(small, season, out="d")
    detections = raven_katydid.read_results("d").detections
    here = raven_katydid.convert("d", to="clips", out="here")
    assert len(here.written) == len(detections) > 0
    assert {path.parent.name for path in here.written} == set(detections.label)
    raven_katydid.convert("d", to="clips", out="moved", audio=season.rename("elsewhere"))
    assert files_in("moved") == files_in("here")


def test_kaleidoscopes_csv_has_annotations_as_manual_ids(tmp_path):
    annotated(tmp_path / "in/s1/a.wav", [(1, 2.5, "=x")])
    assert run("convert", tmp_path / "in", "--to", "kaleidoscope", "--out", tmp_path / "k.csv").exit_code == 0
    assert (tmp_path / "k.csv").read_text().splitlines() == [
        "INDIR,FOLDER,IN FILE,CHANNEL,OFFSET,DURATION,Fmin,Fmax,MANUAL ID",
        f"{tmp_path / 'in'},s1,a.wav,0,1.0,1.5,3000.0,5000.0,'=x",
    ]
    again = raven_katydid.read_annotations(tmp_path / "k.csv")
    assert again.iloc[0, :7].tolist() == ["s1/a.wav", 1, 1, 2.5, 3000, 5000, "=x"]


def test_kaleidoscopes_csv_has_detections_as_automatic_ids(small, season):
    raven_katydid.detect(small, season, out="d")
    raven_katydid.convert("d", to="kaleidoscope", out="k.csv", audio=season)
    again, detections = raven_katydid.read_annotations("k.csv"), raven_katydid.read_results("d").detections
    assert again["AUTO ID"].tolist() == detections.label.tolist()
    assert np.allclose(again.score, detections.score, atol=1e-3)
