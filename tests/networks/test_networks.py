import keras
import numpy as np
import onnx
import pytest
from helpers import front_end, untrained_model
from numpy.lib.stride_tricks import sliding_window_view

from model_bundle.verifying import probe_segments
from raven_katydid.audio.bands import Bands
from raven_katydid.audio.front_end import FrontEnd, condition, spectrogram_db
from raven_katydid.conversion.foreign import open_any_model
from raven_katydid.networks import mobilenet
from raven_katydid.networks.assembly import build_network, load_network, score_segments, with_classes
from raven_katydid.networks.batch_norm import BatchNorm
from raven_katydid.networks.spectrogram import Spectrogram, normalise
from raven_katydid.networks.spectrogram import spectrogram_db as graph_spectrogram_db
from raven_katydid.networks.stream_layers import BandPower, Levels, LocalFloor, SharedRates, Unevenness
from raven_katydid.project.settings import AudioSettings

PAPER = front_end(per_segment=True)


def test_the_quasi_densenet_has_the_papers_parameters_and_shapes():
    network = build_network("quasi-densenet", PAPER, 32)
    assert network.count_params() == 475_744
    assert sum(np.prod(weight.shape) for weight in network.trainable_weights) == 471_456
    blocks = [layer.output.shape[1:] for layer in network.get_layer("trunk").layers if "concatenate" in layer.name]
    assert blocks == [(204, 319, 96), (68, 107, 160), (23, 36, 224), (8, 12, 288), (3, 4, 352)]


def test_the_crnn_has_the_presence_papers_frames_and_parameters():
    made = FrontEnd.for_frames(AudioSettings(sample_rate=44_100, low_hz=0, high_hz=22_050, segment_s=3))
    assert (made.window, made.hop, made.mono) == (2048, 1024, True)
    assert build_network("crnn", made, 1).count_params() == 319_553


def test_with_koogus_weights_we_give_koogus_spectrogram_and_scores(keras2):
    koogus = np.load(keras2 / "paper.npz")
    network = build_network("quasi-densenet", PAPER, 32)
    network.set_weights([koogus[f"arr_{number}"] for number in range(len(network.weights))])
    spectrograms = graph_spectrogram_db(normalise(koogus["clips"]), PAPER)
    np.testing.assert_allclose(spectrograms, koogus["spectrograms"], atol=0.02)
    assert koogus["scores"].std(axis=0).mean() > 0.05
    np.testing.assert_allclose(network(spectrograms), koogus["scores"], atol=1e-4)


@pytest.mark.parametrize("made", [PAPER, front_end(44_100, 400, 20_000)])
def test_numpy_and_the_graph_make_the_same_spectrogram(made):
    segments = probe_segments(made.segment)
    heard = condition(segments, made) if made.per_segment else segments
    expected = np.stack([spectrogram_db(segment, made).T for segment in heard])
    assert np.quantile(np.abs(Spectrogram(made)(segments) - expected), 0.9999) < 0.02


@pytest.mark.parametrize(
    ("made", "shapes"),
    [(front_end(), True), (front_end(44_100, 400, 20_000), False), (front_end(8000, 1000, 3000), True)],
)
def test_stream_along_a_recording_equals_stream_on_each_segment_alone(tmp_path, made, shapes):
    scorer = open_any_model(untrained_model(tmp_path, "stream", made, shapes=shapes))
    assert ("Conv" in [node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node]) == shapes
    samples = probe_segments(made.segment).ravel()
    segments = sliding_window_view(samples, made.segment)[:: made.advance]
    along = scorer.score(samples)
    assert onnx.load(tmp_path / "model.onnx").graph.input[0].name == "bands"
    assert along.std(axis=0).mean() > 0.01
    np.testing.assert_allclose(along, score_segments(load_network(tmp_path), segments, made), atol=1e-4)
    np.testing.assert_allclose(along, scorer.score(samples / 100), atol=1e-4)


def test_bands_share_a_rate_only_if_they_beat_in_step():
    beat = 0.5 * np.sin(2 * np.pi * 20 * np.arange(320) / 320)
    in_step, opposed = (np.float32([1 + np.column_stack([beat, 0 * beat, sign * beat])]) for sign in (1, -1))
    by_rate = np.exp(SharedRates(200)(in_step))[0, :-4]
    assert by_rate.argmax() == 20 - 2 and by_rate.max() == pytest.approx(0.25**2, rel=0.01)
    assert np.exp(SharedRates(200)(opposed)).max() < 1e-4


def test_a_song_that_is_loud_for_a_quarter_of_the_time_has_these_peaks_and_pauses():
    envelope = np.tile(np.repeat(np.float32([5, 1, 1, 1]), 4), 10)[None, :, None]  # with a mean of 2
    power, peak, level, pause, _ = np.exp(Unevenness()(envelope))[0]
    assert (power, peak, level, pause) == pytest.approx((7 / 4, 2.5, 5**0.25 / 2, 0.5), rel=1e-4)


def test_a_click_moves_the_scores_of_the_four_segments_that_hold_it_even_at_their_edge(tmp_path):
    """Segments of 0.8 s begin every 0.2 s. So at 1 s number 1 ends, and number 5 begins."""
    scorer = open_any_model(untrained_model(tmp_path, "stream", front_end()))
    quiet = np.random.default_rng(0).normal(0, 0.003, 2 * 96_000).astype(np.float32)
    for first, holders in [(96_000 - 240, [1, 2, 3, 4]), (96_000, [2, 3, 4, 5])]:
        clicking = quiet.copy()
        clicking[first : first + 240] += 0.3 * np.sin(np.arange(240))
        moved = np.abs(scorer.score(clicking) - scorer.score(quiet)).max(axis=1)
        assert moved[holders].min() > 0.003 and np.delete(moved, holders).max() < 1e-5


@pytest.mark.parametrize("made", [front_end(), front_end(44_100, 400, 20_000), front_end(8000, 1000, 2000)])
def test_numpy_and_the_layers_make_the_same_bands(made):
    time = np.arange(9 * made.advance)
    # Silence, and then a tone so far above the noise that the floor is met.
    samples = np.sin(2 * np.pi * time * (made.first_bin + 2) / made.window) * (time > 5.5 * made.advance)
    samples = (samples + np.random.default_rng(0).normal(0, 1e-4, len(time)) * (time > 2 * made.advance)).astype("f4")
    bands, frames = Bands(made, 64, 60), made.advance // made.hop
    expected = BandPower(made.first_bin, made.bins, 64)(spectrogram_db(samples, made).T[np.newaxis])
    expected = LocalFloor(frames, 60)(expected)
    np.testing.assert_allclose(bands.power(samples).T, expected[0], rtol=2e-3)
    np.testing.assert_allclose(bands.levels(bands.power(samples)), Levels(frames)(expected)[0, ..., 0], atol=0.01)


@pytest.mark.parametrize("scale", [True, False])
def test_fused_batch_norm_trains_as_keras_own_does(scale):
    inputs = np.random.default_rng(0).normal(3, 2, (8, 20, 30, 4)).astype(np.float32)
    ours, theirs = (kind(scale=scale, momentum=0.5) for kind in (BatchNorm, keras.layers.BatchNormalization))
    for training in (True, False):
        np.testing.assert_allclose(ours(inputs, training=training), theirs(inputs, training=training), atol=1e-3)


def test_classes_that_stay_keep_their_scores_when_others_are_added(model):
    network, names = load_network(model), open_any_model(model).card.class_names
    spectrograms = np.random.default_rng(0).normal(0, 6, (2, *network.input_shape[1:]))
    changed = with_classes(network, names, ["new", names[2]])
    np.testing.assert_allclose(changed(spectrograms)[:, 1], network(spectrograms)[:, 2], atol=1e-6)


def test_the_jet_picture_runs_from_blue_at_the_bottom_to_red_at_the_top():
    picture = np.asarray(mobilenet.JetPicture()(np.tile(np.linspace(-100, -20, 204)[:, None], (1, 1, 319))))[0]
    np.testing.assert_allclose(
        [picture[-1, 0], picture[112, 0], picture[0, 0]], [(0, 0, 0.5), (0.5, 1, 0.5), (0.5, 0, 0)], atol=0.02
    )


def test_mobilenet_takes_timms_weights_from_a_file(tmp_path):
    from safetensors.numpy import save_file

    features, random, tensors = mobilenet.image_features(), np.random.default_rng(0), {}
    for layer in features.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            for part in ("weight", "bias", "running_mean", "running_var"):
                tensors[f"{layer.name}.{part}"] = random.random(layer.gamma.shape, np.float32)
        elif layer.weights:
            height, width, inputs, outputs = layer.kernel.shape
            shape = (inputs, 1) if "dw" in layer.name else (outputs, inputs)
            tensors[f"{layer.name}.weight"] = random.random((*shape, height, width), np.float32)
    save_file(tensors, tmp_path / "weights.safetensors")
    mobilenet.load_imagenet_weights(features, tmp_path / "weights.safetensors")
    assert features.count_params() == 2_257_984
    assert features.get_layer("conv_stem").get_weights()[0][0, 1, 2, 5] == tensors["conv_stem.weight"][5, 2, 0, 1]
