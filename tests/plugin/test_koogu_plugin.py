import json
import pickle
from pathlib import Path

import keras
import numpy as np
import pytest
from helpers import USUAL, annotated, front_end, run, tones, write, write_audio
from koogu.model import TrainedModel

import raven_katydid
from raven_katydid.plugin.architecture import Architecture
from raven_katydid.plugin.clip_feeder import ClipFeeder
from raven_katydid.plugin.labelling import from_selection_table_map
from raven_katydid.plugin.reader import AnnotationReader
from raven_katydid.training import for_koogu

AUDIO = {"desired_fs": 16_000, "clip_length": 0.8, "clip_advance": 0.2, "filterspec": [8, 1000, "highpass"]}
SPEC = {"win_len": 0.005, "win_overlap_prc": 0.5, "bandwidth_clip": [2000, 7000]}
CALLS = [(2.05, 2.1, "click"), (4, 6, "background")]


def test_the_reader_pickles_and_gives_koogus_five_lists(tmp_path):
    write_audio(tmp_path / "night1/b.wav", tones(10))
    rows = "".join(f"1|{view} 1|2|12|13|100|900|D:\\b.wav|2|a\n" for view in ("Waveform", "Spectrogram"))
    table = write(tmp_path / "t.txt", f"{USUAL}|Begin Path|File Offset (s)|Species\n{rows}")
    reader = pickle.loads(pickle.dumps(AnnotationReader(True, audio=tmp_path)))
    assert reader(str(table), multi_file=True) == ([[2, 3]], [[100, 900]], ["a"], [1], [str(Path("night1/b.wav"))])
    assert AnnotationReader()(str(table), multi_file=False) == ([[2, 3]], None, ["a"], [1], None)


@pytest.fixture(params=["stand-in", "prepare"])
def clips(request, tmp_path):
    annotated(tmp_path / "audio/x.wav", CALLS)
    if request.param == "stand-in":
        pairs = [("x.wav", "x.Table.1.selections.txt")]
        counts = from_selection_table_map(
            AUDIO, pairs, tmp_path / "audio", tmp_path / "audio", tmp_path / "clips", centralize=True
        )
        assert counts == {"click": 4}
    else:
        raven_katydid.init(tmp_path, focal=tmp_path / "audio")
        with (tmp_path / "project.toml").open("a") as file:
            file.write("[segments]\ncentralize_short_calls = true\nadvances_s = [0.2]")
        assert run("prepare", tmp_path, "--to", "koogu", "--out", tmp_path / "clips").exit_code == 0
    return tmp_path / "clips"


def test_prepared_clips_are_in_koogus_format(clips):
    stored = np.load(clips / "x.wav.npz")
    assert json.loads((clips / "classes_list.json").read_text()) == ["click"]
    kinds = {name: str(stored[name].dtype) for name in ("clips", "labels", "channels", "clip_offsets")}
    assert kinds == {"clips": "int16", "labels": "float16", "channels": "uint8", "clip_offsets": "int64"}
    assert (stored["fs"], stored["clips"].shape) == (16_000, (11, 12_800))
    assert stored["clip_offsets"][3] == 32_000 and 800 <= np.abs(stored["clips"][3]).argmax() <= 1600


def test_penalised_and_all_zero_labels_reach_the_loss_through_koogus_clips(clips, tmp_path, seen_labels):
    feeder = ClipFeeder(clips, 16_000, SPEC)
    architecture = Architecture("stream", front_end(16_000, 2000, 7000))
    for_koogu.train(
        feeder,
        tmp_path / "m",
        {"audio_settings": AUDIO, "spec_settings": SPEC},
        architecture,
        {"batch_size": 11, "epochs": 1},
    )
    assert sorted(np.concatenate(seen_labels)[:, 0]) == pytest.approx([0] * 7 + [0.25, 0.375, 1, 1])
    assert TrainedModel(str(tmp_path / "m")).infer(np.float32([tones(0.8)] * 2)).shape == (2, 1)


def test_the_feeder_reads_koogus_compressed_clips_and_holds_out_whole_recordings(tmp_path):
    (tmp_path / "classes_list.json").write_text('["a"]')
    for number in range(4):
        clips = np.full((3, 800), 1000 * number, np.int16) + np.arange(3, dtype=np.int16)[:, None]
        np.savez_compressed(tmp_path / f"{number}.wav.npz", fs=16_000, clips=clips, labels=np.ones((3, 1), np.float16))
    feeder = ClipFeeder(tmp_path, 16_000, SPEC, validation_split=0.25)
    held_out = [round(feeder.validation[number][0] * 32767) for number in range(feeder.validation_samples)]
    assert [value - held_out[0] for value in held_out] == [0, 1, 2] and feeder.training_samples == 9


def test_our_architecture_keeps_its_own_head():
    network = Architecture("stream", front_end())([204, 319], 5, True)
    assert [layer.name for layer in network.layers if isinstance(layer, keras.layers.Dense)] == ["scores"]
    assert network.output_shape == (None, 5)
