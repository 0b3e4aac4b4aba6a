"""Koogu 0.7.2 doing each job with the paper's settings. Run through `common.koogu`, under tf-keras."""

import json
import sys
import time
from pathlib import Path

import koogu
import numpy as np
import tensorflow as tf
from koogu.data import augmentations
from koogu.data.annotations import Raven
from koogu.data.feeder import SpectralDataFeeder
from koogu.data.preprocess import from_selection_table_map
from koogu.data.tf_transformations import Audio2Spectral
from koogu.inference import analyze_clips
from koogu.model import TrainedModel
from koogu.model.architectures import DenseNet

AUDIO = {"desired_fs": 96_000, "clip_length": 0.8, "clip_advance": 0.2, "filterspec": [12, 6900, "highpass"]}
SPEC = {"win_len": 0.005, "win_overlap_prc": 0.5, "bandwidth_clip": [6800, 47_400]}


def network(classes, **options):
    shape = {"growth_rate": 32, "quasi_dense": True, "dense_layers": 64, "add_dense_layer_nonlinearity": True}
    return DenseNet([2] * 5, preproc=[("Conv2D", {"filters": 32})], **shape)(
        [204, 319], classes, bool(options), **options
    )


def seconds(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def pairs(folder):
    return [(path.name, f"{path.stem}.Table.1.selections.txt") for path in sorted(Path(folder).glob("*.wav"))]


def build(model):
    names = [f"class {number}" for number in range(32)]
    TrainedModel.finalize_and_save(
        network(32), model, [204, 319], ([76_800], Audio2Spectral(96_000, SPEC)), names, AUDIO, SPEC
    )
    return {}


def batch_sizes(model, *sizes):
    """Segments a second at each."""
    loaded, clips = TrainedModel(model), np.random.default_rng(0).normal(size=(32, 76_800)).astype(np.float32)
    speeds = {}
    for size in map(int, sizes):
        analyze_clips(loaded, clips[:size], size)
        speeds[size] = len(clips) / analyze_clips(loaded, clips, size)[1]
    return {"speeds": speeds}


def recognize(model, audio, short_audio, out, batch_size):
    """Less the time for one short file, which is that of loading the model and compiling the resampler."""
    options = {"output_dir": out, "threshold": 0.9, "batch_size": int(batch_size)}
    seconds(koogu.recognize, model, short_audio, **options)
    start_up = seconds(koogu.recognize, model, short_audio, **options)
    return {"seconds": seconds(koogu.recognize, model, audio, **options) - start_up}


def read(table):
    return {"seconds": min(seconds(Raven.Reader(fetch_frequencies=True), table) for _ in range(3))}


def preprocess(audio, clips):
    return {"seconds": seconds(from_selection_table_map, AUDIO, pairs(audio), audio, audio, clips)}


class AugmentingFeeder(SpectralDataFeeder):
    """Those of the paper's augmentations that Koogu has."""

    def pre_transform(self, clip, label, is_training, **kwargs):
        chain = [augmentations.AddEcho((0.001, 0.006), 96_000, (-24, -15)), augmentations.RampVolume((-6, 6))]
        chain.append(augmentations.AddGaussianNoise((-24, -15)))
        return augmentations.Temporal.apply_chain(clip, chain, [0.2, 0.33, 0.0825]), label

    def post_transform(self, spec, label, is_training, **kwargs):
        return augmentations.SpectroTemporal.apply_chain(spec, [augmentations.AlterDistance((-6, -3))], [0.33]), label


def train(clips, batch_size, steps):
    """Segments a second after the first step, with the model, loss and optimizer that koogu.train uses."""
    feeder, ends = AugmentingFeeder(clips, 96_000, SPEC, validation_split=0.1), []
    model = network(feeder.num_classes, dropout_rate=0.05)
    model.compile("adam", tf.keras.losses.BinaryCrossentropy())
    note_time = tf.keras.callbacks.LambdaCallback(on_train_batch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(feeder(True, int(batch_size)).take(int(steps) + 1), callbacks=[note_time], verbose=0)
    return {"speed": int(batch_size) * (len(ends) - 1) / (ends[-1] - ends[0])}


def assess(audio, scores):
    metric = koogu.assessments.PrecisionRecall(
        pairs(audio), scores, audio, post_process_detections=True, squeeze_min_dur=0.2
    )
    return {"seconds": seconds(metric.assess)}


if __name__ == "__main__":
    np.set_printoptions(legacy="1.25")
    print("RESULT", json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
