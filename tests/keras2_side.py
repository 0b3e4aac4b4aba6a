"""Run with TF_USE_LEGACY_KERAS=1, the only way in which Koogu's networks and training work. Writes:

paper.npz   weights of Koogu's own quasi-DenseNet, with clips and its spectrograms and scores for them
model/      trained by koogu.train on our reader's tables, through our feeder and augmentations
audio/      its recordings
scores/     Koogu's scores for them
"""

import multiprocessing
import sys
from pathlib import Path

import koogu
import numpy as np
from helpers import tones, write_audio, write_table
from koogu.data.tf_transformations import Audio2Spectral, NormalizeAudio
from koogu.model.architectures import DenseNet

from model_bundle.verifying import probe_segments
from raven_katydid.plugin import augmentations
from raven_katydid.plugin.chains import Step
from raven_katydid.plugin.clip_feeder import ClipFeeder
from raven_katydid.plugin.labelling import from_selection_table_map
from raven_katydid.plugin.reader import AnnotationReader


def paper_network(folder):
    options = {"growth_rate": 32, "quasi_dense": True, "dense_layers": 64, "add_dense_layer_nonlinearity": True}
    network = DenseNet([2] * 5, preproc=[("Conv2D", {"filters": 32})], **options)([204, 319], 32, True)
    clips = probe_segments(76_800)[:4]
    settings = {"win_len": 0.005, "win_overlap_prc": 0.5, "bandwidth_clip": [6800, 47_400]}
    spectrograms = Audio2Spectral(96_000, settings)(NormalizeAudio()(clips))
    for layer in network.layers:
        if hasattr(layer, "momentum"):
            layer.momentum = 0.0
            layer.beta.assign(np.random.default_rng(0).normal(0, 0.2, layer.beta.shape))
    network(spectrograms, training=True)  # settles batch norm
    scores = network(spectrograms, training=False)
    np.savez(folder / "paper.npz", *network.get_weights(), clips=clips, spectrograms=spectrograms, scores=scores)


def trained_model(folder):
    audio_settings = {
        "desired_fs": 16_000,
        "clip_length": 0.8,
        "clip_advance": 0.2,
        "filterspec": [12, 1500, "highpass"],
    }
    spec_settings = {"win_len": 0.008, "win_overlap_prc": 0.5, "bandwidth_clip": [1500, 7500]}
    audio = folder / "audio"
    for number in range(6):
        # Off the segments' grid: no graph can know of a tone that starts just past its last sample.
        calls = [(1.05 + 2.1 * n, 1.35 + 2.1 * n, "ab"[number % 2]) for n in range(4)]
        hum = 0.05 * np.sin(2 * np.pi * 310 * np.arange(160_000) / 16_000)
        write_audio(audio / f"{number}.wav", hum + tones(10, calls, pitch_hz=3000 + 2000 * (number % 2), seed=number))
        write_table(audio / f"{number}.txt", [*calls, (8.5, 10, "background")])
    pairs = [(f"{number}.wav", f"{number}.txt") for number in range(6)]
    from_selection_table_map(audio_settings, pairs, audio, audio, folder / "clips", AnnotationReader())

    steps = [Step(augmentations.Echo(16_000), 0.2), Step(augmentations.VolumeRamp(), 0.3)]
    steps += [Step(augmentations.BackgroundInfusion([tones(0.8)], db=(-50, -40)), 0.3)]
    steps += [Step(augmentations.GaussianNoise(db=(-50, -40)), 0.3), Step(augmentations.AlterDistance(), 0.3)]
    steps += [Step(augmentations.VariableNoiseFloor(), 1)]
    feeder = ClipFeeder(folder / "clips", 16_000, spec_settings, validation_split=0.2, steps=steps)
    architecture = DenseNet([1, 1], growth_rate=6, preproc=[("Conv2D", {"filters": 4, "strides": (2, 2)})])
    data_settings = {"audio_settings": audio_settings, "spec_settings": spec_settings}
    config = {"batch_size": 2, "epochs": 10, "learning_rate": 0.003, "epochs_between_evals": 10}
    koogu.train(feeder, str(folder / "model"), data_settings, architecture, config, verbose=0, random_seed=0)
    koogu.recognize(
        str(folder / "model"), str(audio / "0.wav"), raw_detections_dir=str(folder / "scores"), batch_size=4
    )


if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    np.set_printoptions(legacy="1.25")
    paper_network(Path(sys.argv[1]))
    trained_model(Path(sys.argv[1]))
