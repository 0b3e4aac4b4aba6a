import json

import numpy as np
import pytest
from helpers import append_settings, edit_settings, run, tones, write, write_audio, write_table

import raven_katydid
from raven_katydid.conversion.foreign import open_any_model
from raven_katydid.dataset.sources import survey
from raven_katydid.detection.scanning import score_recording
from raven_katydid.project.folder import load_project


def labelled(folder, *options):
    result = run("init", folder / "p", "--recipe", "presence", "--field", folder / "audio", *options)
    assert result.exit_code == 0, result.output
    settings = load_project(folder / "p").settings
    recordings = survey(settings.source, settings.classes).recordings
    return {one.path.stem: "".join(one.folder_classes) or list(one.selections["label"]) for one in recordings}


@pytest.mark.parametrize(
    "text",
    [
        "file,label\na.wav,1\nb.wav,0\n",
        "\ufeffFilename;hasbird\r\naudio\\a.wav;Yes\r\naudio\\b.WAV;no\r\n;\r\n",
        "itemid|site|label\nb|x|absent\na|x|wren\na|x|robin\n",
    ],
)
def test_a_csv_labels_whole_recordings(tmp_path, text):
    for name in "abc":
        write_audio(tmp_path / f"audio/{name}.wav", tones(1))
    assert labelled(tmp_path, "--labels", write(tmp_path / "labels.csv", text)) == {"a": "present", "b": []}


def test_a_row_about_a_namesake_elsewhere_labels_nothing_here(tmp_path):
    for name in ("audio/a", "audio/b", "audio/c", "other/c"):
        write_audio(tmp_path / f"{name}.wav", tones(1))
    rows = write(tmp_path / "labels.csv", "file,label\naudio/a.wav,1\naudio/b.wav,0\nother/c.wav,1\n")
    assert labelled(tmp_path, "--labels", rows).keys() == {"a", "b"}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a.wav,wren\n", 'needs a header with the columns "file" and "label"'),
        ("file,label\nz.wav,wren\n", "labels none of the recordings"),
        ("file,label\na.wav,wren\na.wav,robin\n", 'line 3: a.wav is already "wren"'),
    ],
)
def test_a_csv_that_cannot_be_used_is_refused(tmp_path, text, said):
    write_audio(tmp_path / "audio/a.wav", tones(1))
    result = run("init", tmp_path, "--field", tmp_path / "audio", "--labels", write(tmp_path / "labels.csv", text))
    assert result.exit_code == 1 and said in result.stderr


def test_folders_need_one_of_absence_or_else_a_target(tmp_path):
    for name in ("bird", "frog"):
        write_audio(tmp_path / f"audio/{name}/{name}.wav", tones(1))
    result = run("init", tmp_path / "p", "--recipe", "presence", "--field", tmp_path / "audio", "--folder-labels")
    assert result.exit_code == 1 and "must also hear absence" in result.stderr
    assert labelled(tmp_path, "--folder-labels", "--target", "bird") == {"bird": "bird", "frog": []}


def test_in_tables_the_targets_become_one_class_and_other_labels_background(tmp_path):
    write_audio(tmp_path / "audio/a.wav", tones(4))
    write_table(tmp_path / "audio/a.Table.1.selections.txt", [(0, 1, "wren"), (1, 2, "robin"), (2, 3, "frog")])
    assert labelled(tmp_path, "--target", "wren", "--target", "robin") == {"a": ["present", "present", "background"]}


@pytest.mark.parametrize(("network", "clips"), [("stream", 400), ("crnn", 200)])
def test_from_labels_without_times_a_network_learns_when_the_call_is(tmp_path, network, clips):
    for number in range(32):
        begin_s = np.random.default_rng(number).uniform(0, 1.1)
        calls = [(begin_s, begin_s + 0.25)] * (number % 2)
        write_audio(tmp_path / f"audio/{'bird' if calls else 'no_bird'}/{number}.wav", tones(1.4, calls, seed=number))
    labelled(tmp_path, "--folder-labels")
    edit_settings(tmp_path / "p", "sample_rate = 44100", "sample_rate = 16000")
    edit_settings(tmp_path / "p", "high_hz = 22050", "high_hz = 7000")
    append_settings(tmp_path / "p", f"segments_per_epoch = {clips}\nbatch_size = 4\n[augmentation.field]\norder = []")
    model = raven_katydid.train(tmp_path / "p", network=network, epochs=2).model

    # Stereo, with the calls on the second channel, and the last of them in a segment that is off the grid.
    stereo = np.column_stack([tones(9), tones(9, [(3.2, 3.5), (8.6, 8.9)], seed=1)])
    audio = write_audio(tmp_path / "new/a.wav", stereo)
    found = raven_katydid.read_annotations(raven_katydid.detect(model, audio, out=tmp_path / "out").tables[audio])
    assert set(found.label) == {"bird"} and set(found.channel) == {1}
    middles_s = ((found.begin_s + found.end_s) / 2).to_numpy()
    is_near = np.abs(middles_s[:, np.newaxis] - [3.35, 8.75]) < (0.2 if network == "crnn" else 0.5)
    assert is_near.any(axis=0).all() and is_near.any(axis=1).all()
    segments = score_recording(audio, open_any_model(model)).segments
    assert np.diff(segments.begin_s).min() > 0 and segments.end_s[-1] == pytest.approx(9, abs=0.03)
    assert segments.duration_s[0] == pytest.approx(0.046 if network == "crnn" else 0.8, abs=0.001)
    assert raven_katydid.export(model, to="raven", out=tmp_path / "bundle").largest_difference < 1e-4


def test_the_papers_network_keeps_the_papers_optimizer(tmp_path):
    write_audio(tmp_path / "audio/bird/a.wav", tones(1.4, [(0.2, 0.5)]))
    write_audio(tmp_path / "audio/no_bird/b.wav", tones(1.4))
    labelled(tmp_path, "--folder-labels")
    assert load_project(tmp_path / "p").settings.training.optimizer == "muon"
    assert load_project(tmp_path / "p", network="crnn").settings.training.optimizer == "adam"
    append_settings(tmp_path / "p", 'network = "crnn"\nlearning_rate = 0.005')
    training = load_project(tmp_path / "p").settings.training
    assert (training.optimizer, training.learning_rate) == ("adam", 0.005)


def test_named_sets_give_the_areas_worked_out_by_hand_and_their_gap(tmp_path):
    scores = {"clean": [0.9, 0.8, 0.3, 0.2], "field": [0.9, 0.4, 0.6, None]}
    rows = ["Selection|Begin Time (s)|End Time (s)|Begin File|File Offset (s)|Tags|Score"]
    for name, values in scores.items():
        for number, score in enumerate(values):
            write_audio(tmp_path / f"{name}/{'bird' if number < 2 else 'absent'}/{name}{number}.wav", tones(3))
            rows += [f"{len(rows)}|1|2|{name}{number}.wav|1|bird|{score}"] * bool(score)
    detections = write(tmp_path / "detections.txt", "\n".join(rows))
    sets = [f"{name}={tmp_path / name}" for name in scores]
    result = run("evaluate", detections, *sets, "--folder-labels", "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output

    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    clean, field, gap = *metrics["sets"].values(), metrics["gaps"]["field"]
    assert (clean["auroc"], field["auroc"], gap["auroc"]) == (1, 0.75, 0.25)
    assert field["average_precision"] == pytest.approx((1 + 2 / 3) / 2, abs=1e-4)
    assert gap["intervals"]["auroc"] == [0, 1]
    assert field["curve"]["false_positive_rate"] == [0, 0.5, 0.5, 1] and field["curve"]["recall"] == [0.5, 0.5, 1, 1]
    assert json.loads((tmp_path / "out/field/metrics.json").read_text())["presence"]["auroc"] == 0.75
    assert run("evaluate", detections, sets[0], tmp_path / "field", "--out", tmp_path / "out").exit_code == 2


def test_a_long_recording_is_judged_in_clips_of_ten_seconds(tmp_path):
    write_audio(tmp_path / "audio/a.wav", tones(40))
    write_table(tmp_path / "audio/a.Table.1.selections.txt", [(3, 4, "bird"), (24, 25, ""), (35, 36, "bird")])
    found = write_table(tmp_path / "found/a.selections.txt", [(6, 7, "bird"), (22, 23, "bird")])
    clips = raven_katydid.evaluate(found, tmp_path / "audio", out=tmp_path / "out").metrics["presence"]
    assert (clips["present"], clips["absent"], clips["auroc"]) == (2, 1, 0.75)
