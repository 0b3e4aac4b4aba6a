import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import annotated, append_settings, edit_settings, run, tones, write_audio, write_table

import raven_katydid
from raven_katydid.dataset.building import build_dataset, front_end_for
from raven_katydid.dataset.sampling import sampling_odds
from raven_katydid.project.folder import load_project

CALLS = [(1.5, 1.9, "a"), (4, 4.5, "b")]


def build(folder):
    project = load_project(folder)
    return build_dataset(project, front_end_for(project.settings))


def begins_s(segments):
    return segments.first / 16_000


def real(segments):
    return segments.subset(segments.kinds != "generated")


@pytest.fixture
def audio(tmp_path):
    for number in range(4):
        annotated(tmp_path / "audio" / f"site{number // 2}" / f"{number}.wav", CALLS)
    return tmp_path / "audio"


def test_only_long_songs_are_taught_against_choruses(tmp_path, audio):
    raven_katydid.init(tmp_path, field=audio)
    for_calls = build(tmp_path).recordings[-1].audio.length
    append_settings(tmp_path, "shapes = false")
    assert build(tmp_path).recordings[-1].audio.length > 2 * for_calls


def test_validation_shares_no_recording_with_training_or_with_added_background(tmp_path, audio):
    raven_katydid.init(tmp_path, field=audio, fully_annotated=True)
    dataset = build(tmp_path)
    assert dataset.validation.per_class.all() and dataset.training.per_class.all()
    assert not set(dataset.validation.recording) & {*dataset.training.recording, *dataset.additive.recording}


def test_a_site_and_copies_of_a_recording_stay_on_one_side(tmp_path, audio):
    raven_katydid.init(tmp_path, field=audio)
    edit_settings(tmp_path, "# keep_together", "keep_together")
    assert build(tmp_path).split.held_out in ({0, 1}, {2, 3})
    shutil.copy(audio / "site0/0.wav", audio / "site1/3.wav")
    assert not build(tmp_path).split.held_out


@pytest.mark.parametrize("seed", range(4))
def test_a_class_keeps_the_only_recording_in_which_no_doubtful_label_covers_it(tmp_path, seed):
    annotated(tmp_path / "audio/clear.wav", [(2, 2.4, "a")])
    annotated(tmp_path / "audio/covered.wav", [(2, 2.4, "a"), (1, 3, "?")])
    raven_katydid.init(tmp_path, field=tmp_path / "audio")
    append_settings(tmp_path, f"seed = {seed}")
    assert build(tmp_path).training.per_class.all()


def test_a_class_with_one_recording_is_split_by_time_with_a_gap(tmp_path, caplog):
    annotated(tmp_path / "audio/x.wav", [(n, n + 0.5, "a") for n in range(1, 29, 2)], duration_s=30)
    raven_katydid.init(tmp_path, focal=tmp_path / "audio")
    dataset = build(tmp_path)
    assert begins_s(dataset.validation).min() - (begins_s(real(dataset.training)).max() + 0.8) >= 0.8
    assert "Classes with one recording" in caplog.text


def test_unmarked_time_is_background_only_when_declared_so(tmp_path, audio):
    raven_katydid.init(tmp_path / "partly", field=audio)
    raven_katydid.init(tmp_path / "fully", field=audio, fully_annotated=True)
    partly, fully = build(tmp_path / "partly").training, build(tmp_path / "fully").training
    assert not real(partly).is_background.any() and partly.is_background.any()
    assert real(fully).is_background.any()


def test_background_comes_from_labels_folders_empty_tables_and_noise_but_not_from_missing_tables(tmp_path, audio):
    annotated(audio / "marked.wav", [(1, 3, "Background")])
    annotated(audio / "empty.wav", [])
    for seed, name in enumerate(["audio/background/x.wav", "noise/y.wav", "audio/unlabelled.wav"]):
        write_audio(tmp_path / name, tones(3, seed=seed))
    assert raven_katydid.init(tmp_path, field=audio, noise=tmp_path / "noise").background_s == pytest.approx(14)
    dataset = build(tmp_path)
    segments = real(dataset.balanced)
    names = {Path(dataset.recordings[n].name).name for n in segments.recording[segments.is_background]}
    assert names == {"marked.wav", "empty.wav", "x.wav", "y.wav"}


def test_stored_segments_hold_the_right_samples(tmp_path):
    for name in "xy":
        annotated(tmp_path / f"audio/{name}.wav", [(1.5, 1.9, "a"), (20, 20.4, "a")], duration_s=30)
    raven_katydid.init(tmp_path, field=tmp_path / "audio")
    segments = real(build(tmp_path).unbalanced)
    tone_s = [np.mean(segments[n] ** 2) * 0.8 / 0.045 for n in range(len(segments))]
    np.testing.assert_allclose(np.array(tone_s) / 0.4, segments.labels[:, 0], atol=0.02)


def test_the_pauses_of_a_folder_labelled_file_are_background(tmp_path):
    for seed in range(2):
        write_audio(tmp_path / f"audio/chirper/{seed}.wav", tones(10, [(2, 2.3), (7, 7.3)], seed=seed))
        write_audio(tmp_path / f"audio/droner/{seed}.wav", tones(4, [(0, 4)], pitch_hz=6000, seed=seed))
    raven_katydid.init(tmp_path, focal=tmp_path / "audio", folder_labels=True)
    dataset = build(tmp_path)
    segments = real(dataset.unbalanced)
    chirping = begins_s(segments)[segments.labels[:, 0] > 0.1]
    assert (np.minimum(abs(chirping - 1.75), abs(chirping - 6.75)) < 0.56).all()
    assert segments.is_background.sum() > 40
    assert segments.labels[segments.recording >= 2, 1].min() > 0.9
    assert [
        (one.low_hz < pitch < one.high_hz < pitch + 500)
        for one, pitch in zip(dataset.classes, (4000, 6000), strict=True)
    ] == [True] * 2


def test_classes_are_merged_rejected_and_ignored(tmp_path):
    for name in "xy":
        annotated(
            tmp_path / f"audio/{name}.wav", [(1, 2, "a"), (3, 4, "A."), (5, 6, "frog"), (9, 10, "?")], duration_s=12
        )
    raven_katydid.init(tmp_path, field=tmp_path / "audio", fully_annotated=True)
    edit_settings(tmp_path, "[classes]", '[classes]\nrename = {"A." = "a"}\nkeep = ["a"]\nignore = ["?"]')
    dataset = build(tmp_path)
    assert [(one.name, one.calls) for one in dataset.classes] == [("a", 4), ("other", 2)]
    assert not (abs(begins_s(real(dataset.balanced)) - 9.1) < 0.89).any()


def test_rare_classes_get_a_smaller_advance_unless_it_is_overridden(tmp_path):
    for name, count in [("rare", 2), ("usual", 8), ("common", 24)]:
        for take in "xy":
            annotated(
                tmp_path / f"audio/{name}{take}.wav",
                [(2 * n + 1, 2 * n + 1.5, name) for n in range(count)],
                2 * count + 2,
            )
    raven_katydid.init(tmp_path, focal=tmp_path / "audio", recipe="paper")
    edit_settings(tmp_path, "sample_rate = 96000", "sample_rate = 16000")
    edit_settings(tmp_path, "low_hz = 6800", "low_hz = 2000")
    edit_settings(tmp_path, "high_hz = 47400", "high_hz = 7000")
    assert build(tmp_path).advance_by_class == {"rare": 0.05, "usual": 0.2, "common": 0.6}
    append_settings(tmp_path, "[segments]\nadvance_by_class = {rare = 0.4}")
    assert build(tmp_path).advance_by_class["rare"] == 0.4


def test_only_short_focal_calls_are_centralized(tmp_path):
    for kind in ("focal", "field"):
        annotated(tmp_path / kind / "x.wav", [(2.05, 2.1, "click"), (4, 4.4, "buzz")])
    raven_katydid.init(tmp_path, focal=tmp_path / "focal", field=tmp_path / "field")
    append_settings(tmp_path, "[segments]\ncentralize_short_calls = true")
    segments = build(tmp_path).unbalanced

    def label(kind, begin_s, number):
        return segments.labels[(segments.kinds == kind) & np.isclose(begins_s(segments), begin_s), number].item()

    assert [label("focal", 2, 1), label("field", 2, 1), label("focal", 3.4, 0)] == pytest.approx([0.25, 1, 0.5])


def test_sampling_evens_out_classes_and_keeps_some_noise(tmp_path):
    for name in "xy":
        annotated(tmp_path / f"audio/{name}.wav", [(1, 1.5, "rare"), (3, 59, "common")], duration_s=60)
    raven_katydid.init(tmp_path, field=tmp_path / "audio")
    training = build(tmp_path).training
    odds = sampling_odds(training)
    common, rare = odds @ (training.labels > 0)
    assert training.per_class[0] > 8 * training.per_class[1] and common == pytest.approx(rare, rel=0.1)
    assert 0.03 < odds[training.is_background].sum() < 0.3


def test_only_changed_recordings_are_prepared_again(tmp_path, audio):
    raven_katydid.init(tmp_path, field=audio)
    before = {one.audio.path: one.audio.path.stat().st_mtime_ns for one in build(tmp_path).recordings}
    write_table(audio / "site0/0.Table.1.selections.txt", [(1, 1.2, "a")])
    after = {one.audio.path: one.audio.path.stat().st_mtime_ns for one in build(tmp_path).recordings}
    assert len(before.items() - after.items()) == 1
    assert set((tmp_path / "prepared/audio").glob("*.f16")) == set(after)


def test_poor_recordings_are_named_and_never_reach_training_as_nan(tmp_path, audio):
    for name, samples, rate in [
        ("silent", np.zeros(96_000), 16_000),
        ("clipped", (tones(6, CALLS) * 9).clip(-1, 1), 16_000),
        ("nan", np.where(np.arange(96_000) == 25_000, np.nan, tones(6, CALLS)), 16_000),
        ("slow", tones(6, CALLS, 8000, 3500), 8000),
    ]:
        write_audio(annotated(audio / f"{name}.wav", CALLS), samples, rate, "FLOAT")
    run("init", tmp_path, "--field", audio)
    result = run("prepare", tmp_path)
    for expected in [
        "silent.wav: is silent",
        "clipped.wav: is clipped",
        "nan.wav: holds 1 NaN",
        "slow.wav: was recorded at 8000",
    ]:
        assert expected in result.stderr
    segments = build(tmp_path).balanced
    assert result.exit_code == 1 and all(np.isfinite(segments[n]).all() for n in range(len(segments)))


def test_harmonics_in_boxes_of_their_own_say_nothing_of_the_gap_between_calls(tmp_path):
    calls = [(begin_s + lag_s, begin_s + 0.5, "a") for begin_s in (1, 2, 3) for lag_s in (0, 0.1)]
    annotated(tmp_path / "audio/a.wav", calls)
    raven_katydid.init(tmp_path, field=tmp_path / "audio")
    assert build(tmp_path).classes[0].gap_s == pytest.approx(0.8 * 0.5)
