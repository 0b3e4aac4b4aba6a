import json
import shutil
import subprocess
import sys
import time

import keras
import numpy as np
import pytest
from helpers import USUAL, annotated, append_settings, edit_settings, run, tones, write, write_audio, write_table
from koogu.data.augmentations import SpectroTemporal

import raven_katydid
from raven_katydid.audio.filterbanks import log_bands
from raven_katydid.dataset.building import build_dataset, front_end_for
from raven_katydid.dataset.labels import UNKNOWN
from raven_katydid.dataset.power_store import PowerStore
from raven_katydid.dataset.reviewed import record_verdicts
from raven_katydid.networks.assembly import load_network
from raven_katydid.plugin.augmentations import FixedGaussianNoise, SpeedChange
from raven_katydid.plugin.band_power import Mixing, PowerMixer
from raven_katydid.plugin.chains import Step
from raven_katydid.plugin.power_feeder import PowerFeeder
from raven_katydid.plugin.segment_feeder import SegmentFeeder
from raven_katydid.project.folder import load_project
from raven_katydid.project.settings import TrainingSettings
from raven_katydid.training.fitting import learning_rate_schedule, weighted_cross_entropy


@pytest.fixture
def project(tmp_path):
    for name in "xyz":
        annotated(tmp_path / "p" / "audio" / f"{name}.wav", [(2.05, 2.1, "click"), (4, 5, "buzz")])
    raven_katydid.init(tmp_path / "p", focal=tmp_path / "p" / "audio")
    append_settings(tmp_path / "p", "segments_per_epoch = 96\nbatch_size = 8")
    return tmp_path / "p"


def weights(model):
    return np.concatenate([weight.ravel() for weight in load_network(model).get_weights()])


def test_the_papers_schedule_divides_by_ten_at_epochs_20_40_and_50():
    rate = learning_rate_schedule(TrainingSettings(schedule="steps", epochs=60, learning_rate=0.01))
    assert [rate(done) for done in (0, 19.9, 20, 39.9, 40, 50)] == pytest.approx([1e-2, 1e-2, 1e-3, 1e-3, 1e-4, 1e-5])


def test_class_weights_apply_to_each_positive_label_and_not_to_background():
    labels = np.float32([[1, 0], [0, 1], [1, 1], [0, 0]])
    losses = weighted_cross_entropy(np.float32([3, 0.5]))(labels, np.full((4, 2), 0.5, np.float32))
    assert np.asarray(losses) / np.log(2) == pytest.approx([2, 0.75, 1.75, 1], abs=1e-5)


def test_a_penalised_label_reaches_the_loss(project, seen_labels):
    append_settings(project, 'balance = "weights"\n[augmentation.overlay]\nprobability = 0')
    append_settings(
        project,
        "[segments]\nadvances_s = [0.2]\ncentralize_short_calls = true",
    )
    settings = project / "project.toml"
    settings.write_text(settings.read_text().replace("segments_per_epoch = 96", "validation_share = 0"))
    raven_katydid.train(project, epochs=1)
    assert np.isclose(np.concatenate(seen_labels)[:, 1], 0.25).any()


def test_each_epoch_is_shuffled_anew_and_repeats_from_its_seed(project):
    loaded = load_project(project)
    feeder = SegmentFeeder(build_dataset(loaded, front_end_for(loaded.settings)), loaded.settings)
    batches = feeder(True, 96)
    first, second = next(iter(batches)), next(iter(batches))
    feeder.epoch = 0
    assert np.array_equal(next(iter(batches))[0], first[0]) and not np.array_equal(first[1], second[1])


@pytest.mark.parametrize(
    "kind, merged, has_calls", [("focal", False, False), ("field", False, False), ("focal", True, True)]
)
def test_strangers_are_background_in_every_project_of_separate_classes(project, kind, merged, has_calls):
    edit_settings(project, 'kind = "focal"', f'kind = "{kind}"')
    edit_settings(project, "[classes]", '[classes]\nmerge_into = "any"' if merged else "[classes]")
    append_settings(project, "[augmentation]\nstrangers = 1\nlower_rates = 0")
    loaded = load_project(project)
    feeder = SegmentFeeder(build_dataset(loaded, front_end_for(loaded.settings)), loaded.settings)
    _, labels = next(iter(feeder(True, 96)))
    assert np.any(labels > 0) == has_calls
    # An invented call in a class's own band says nothing of that class.
    assert np.any(labels == UNKNOWN) == (kind == "field") and np.any(labels == 0)


@pytest.mark.parametrize("reclaim", [True, False])
def test_held_out_focal_recordings_join_only_once_validation_has_ended(project, reclaim):
    append_settings(project, f"epochs = 4\nreclaim_focal = {str(reclaim).lower()}")
    loaded = load_project(project)
    dataset = build_dataset(loaded, front_end_for(loaded.settings))
    feeder, heard = SegmentFeeder(dataset, loaded.settings), []
    batches = feeder(True, 96)
    for _ in range(4):
        next(iter(batches))
        heard.append(bool(dataset.split.held_out & set(feeder.training.recording)))
    assert heard == [False, False, reclaim, reclaim] and feeder.reclaims_from == (2 if reclaim else None)


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(project, tmp_path):
    unbroken = shutil.copytree(project, tmp_path / "unbroken")
    command = [sys.executable, "-m", "raven_katydid", "train", project, "--epochs", "5"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not (project / "checkpoint.npz").exists() and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert not (project / "model").exists()
    assert "Resuming after epoch" in run("train", project, "--epochs", 5).stderr
    assert np.array_equal(weights(project / "model"), weights(raven_katydid.train(unbroken, epochs=5).model))


def test_fine_tuning_adds_classes_and_keeps_the_earlier_model(project):
    first = weights(raven_katydid.train(project, epochs=1).model)
    for name in "uv":
        annotated(project / "audio" / f"{name}.wav", [(1, 2, "trill")])
    tuned = raven_katydid.train(project, epochs=1, seed=5, from_model=project / "model")
    assert np.array_equal(weights(tuned.earlier_model), first)
    assert np.corrcoef(weights(tuned.model)[:300], first[:300])[0, 1] > 0.9
    card = json.loads((tuned.model / "model.json").read_text())
    assert [one["name"] for one in card["classes"]] == ["buzz", "click", "trill"]
    assert str(project) not in json.dumps(card) and (tuned.model / "training.png").exists()


def test_a_model_that_knows_the_project_trains_on_for_half_the_epochs_unless_told_otherwise(project, tmp_path):
    edit_settings(project, "segments_per_epoch = 96", "segments_per_epoch = 8")
    append_settings(project, "validation_share = 0\nlearning_rate = 0.012")
    first = raven_katydid.train(project, epochs=1).model
    again = raven_katydid.train(project, from_model=first)
    training = json.loads((again.model / "model.json").read_text())["settings"]["training"]
    assert len(again.history["loss"]) == 10 and training["learning_rate"] == 0.012


def test_a_nan_loss_stops_with_its_cause(project):
    class Poison(SpectroTemporal):
        def build_graph(self, spectrogram, **axes):
            return spectrogram * np.nan

    with pytest.raises(raven_katydid.KatydidError, match="NaN in epoch 1: a spectrogram held NaN"):
        raven_katydid.train(project, extra_steps=[Step(Poison(), 0.5)])
    assert not (project / "model").exists()


def test_the_papers_network_trains_and_detects(project):
    assert run("train", project, "--network", "quasi-densenet", "--epochs", 1).exit_code == 0
    assert len(raven_katydid.detect(project / "model", project / "audio/x.wav", out=project / "out").tables) == 1


def test_the_preview_draws_every_augmentation_in_use(project):
    loaded = load_project(project)
    (pictures,) = (
        SegmentFeeder(build_dataset(loaded, front_end_for(loaded.settings)), loaded.settings).preview().values()
    )
    original = pictures.pop("Original")
    assert len(pictures) == 7 and not any(np.allclose(picture, original) for picture in pictures.values())
    assert raven_katydid.prepare(project, preview=True).preview.read_bytes().startswith(b"\x89PNG")


def test_power_is_mixed_with_the_ups_and_downs_of_mixed_waveforms(project):
    loaded = load_project(project)
    dataset = build_dataset(loaded, front_end_for(loaded.settings))
    made, random = dataset.front_end, np.random.default_rng(1)
    store = PowerStore(dataset.recordings, made, log_bands(made.first_bin, made.bins, 8))
    one, other = random.standard_normal((2, made.segment), np.float32)
    true = np.log(store.of_samples(one + 2 * other))
    mixed = np.log(PowerMixer(store).add(store.of_samples(one), store.of_samples(other), 4, random))
    assert (mixed.mean(), mixed.std()) == pytest.approx((true.mean(), true.std()), abs=0.06)

    read, place = store.read(dataset.training.place(3), shift=1.3)
    exact = store.of_samples(dataset.recordings[place[0]].audio.read(*place[1:], made.segment))
    np.testing.assert_allclose(read, exact, rtol=0.01)


def test_speed_and_hiss_do_to_power_what_they_do_to_the_waveform(project):
    loaded = load_project(project)
    dataset = build_dataset(loaded, front_end_for(loaded.settings))
    made, seed = dataset.front_end, np.array([0, 0])
    store = PowerStore(dataset.recordings, made, log_bands(made.first_bin, made.bins, 64))
    mixing, time_s = Mixing(PowerMixer(store), np.random.default_rng(0)), np.arange(made.segment) / made.sample_rate
    clip = np.float32(np.sin(2 * np.pi * 4000 * time_s) * np.exp(-(((time_s - 0.1) / 0.01) ** 2)))

    faster = SpeedChange(factors=[1.1])
    true, quick = store.of_samples(np.array(faster.apply(clip, seed))), faster.on_power(store.of_samples(clip), mixing)
    assert np.unravel_index(quick.argmax(), quick.shape) == pytest.approx(divmod(true.argmax(), true.shape[1]), abs=1)
    hiss = FixedGaussianNoise(deviations=[0.1])
    true, quick = store.of_samples(np.array(hiss.apply(clip, seed))), hiss.on_power(store.of_samples(clip), mixing)
    assert np.median(quick) == pytest.approx(np.median(true), rel=0.1)


@pytest.mark.parametrize("kind", [SegmentFeeder, PowerFeeder])
def test_frames_are_taught_as_inside_a_call_just_where_it_sounds(project, kind):
    append_settings(
        project, "[augmentation]\nstrangers = 0\nlower_rates = 0\noverlay.probability = 0\nfocal.order = []"
    )
    loaded = load_project(project)
    feeder = kind(build_dataset(loaded, front_end_for(loaded.settings)), loaded.settings, boxes=True)
    heard, (labels, weights, _) = keras.tree.map_structure(np.array, next(iter(feeder(True, 96))))
    power = (heard if kind is PowerFeeder else 10 ** (heard.swapaxes(1, 2) / 10)).max(axis=2)[labels.max(axis=1) > 0.5]
    is_inside = (weights > 0).any(axis=2)[labels.max(axis=1) > 0.5, :-1]
    wrong = is_inside != (power > power.max(axis=1, keepdims=True) / 4)
    assert is_inside.sum() > 1000 and wrong.sum(axis=1).max() <= 2


def test_a_box_over_all_frequencies_teaches_only_time(project):
    for name in "xyz":
        write_table(project / f"audio/{name}.Table.1.selections.txt", [(4, 5, "buzz")], 0, 8000)
    loaded = load_project(project)
    dataset = build_dataset(loaded, front_end_for(loaded.settings))
    _, (_, weights, points) = next(iter(PowerFeeder(dataset, loaded.settings, boxes=True)(True, 96)))
    assert np.max(weights) > 0 and not np.any(points) and not dataset.classes[0].has_bands


def test_verdicts_are_recorded_once_are_all_trained_on_and_deny_only_their_class(project, tmp_path):
    rows = [f"{USUAL}|Begin Path|Tags|Score|Verdict"]
    for number in range(8):
        path = write_audio(tmp_path / f"archive/{number}.wav", tones(6, [(1, 2), (4, 5)], seed=number))
        for begin_s, label, verdict in [(1, "buzz", "confirmed"), (4, "click", "false")]:
            times = f"{6 * number + begin_s}|{6 * number + begin_s + 1}"
            rows.append(f"{len(rows)}|Spectrogram 1|1|{times}|3000|5000|{path}|{label}|0.6|{verdict}|{begin_s}")
    rows[0] += "|File Offset (s)"
    table = write(tmp_path / "review/v.txt", "\n".join(rows))
    for _ in range(2):
        record_verdicts(load_project(project), table)
    loaded = load_project(project)
    dataset = build_dataset(loaded, front_end_for(loaded.settings))
    reviewed = dataset.training.subset(dataset.training.kinds == "field")
    assert len(loaded.settings.source) == 2 and len(set(reviewed.recording)) == 8
    assert set(map(tuple, np.sign(reviewed.labels).tolist())) == {(1, -1), (-1, 0)}
    assert run("train", project, "--verdicts", table, "--epochs", 1).exit_code == 0
