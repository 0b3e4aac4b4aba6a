import os

import pytest
from helpers import annotated, append_settings, edit_settings, run, tones, write_audio

import raven_katydid
from raven_katydid.project.folder import load_project


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / ("it's é" if os.name == "nt" else 'it\'s "é"')
    annotated(folder / "x.wav", [(1, 2, "cricket")], sample_rate=96_000)
    assert run("init", tmp_path, "--field", folder).exit_code == 0
    return tmp_path


def test_the_rate_and_band_follow_the_calls(project):
    audio = load_project(project).settings.audio
    assert (audio.sample_rate, audio.low_hz, audio.high_hz) == (16_000, 2400, 6000)


def test_it_says_what_background_it_found_and_how_to_add_more(tmp_path):
    annotated(tmp_path / "audio/x.wav", [(1, 2, "a")])
    said = run("init", tmp_path / "p", "--field", tmp_path / "audio").stdout
    assert "none found" in said and "--fully-annotated" in said
    said = run("init", tmp_path / "q", "--field", tmp_path / "audio", "--fully-annotated").stdout
    assert "Background: 5 s" in said and "--noise" in said and "--fully-annotated" not in said


def test_folder_labels_go_only_to_the_folders_without_tables(tmp_path):
    write_audio(tmp_path / "focal/a/x.wav", tones(2, [(0, 2)]))
    annotated(tmp_path / "field/y.wav", [(1, 2, "b")])
    assert raven_katydid.init(
        tmp_path, focal=tmp_path / "focal", field=tmp_path / "field", folder_labels=True
    ).classes == ["a", "b"]


def test_audio_without_labels_leaves_no_project_and_suggests_the_way_out(tmp_path):
    write_audio(tmp_path / "audio/a/x.wav", tones(2))
    result = run("init", tmp_path / "p", "--focal", tmp_path / "audio")
    assert (result.exit_code, "--folder-labels" in result.stderr, (tmp_path / "p").exists()) == (1, True, False)


def test_wrong_calls_exit_with_2(project):
    assert run("init", project, "--field", project).exit_code == 2
    assert run("init", project / "new").exit_code == 2
    assert "Verdicts need none" in run("init", project / "new", "--verdicts", project, "--fully-annotated").stderr
    assert run("train", project / "absent").exit_code == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epocs = 3", 'training.epocs is not a setting. Did you mean "epochs"?'),
        ('network = "streem"', "training.network cannot be 'streem'. Did you mean \"stream\"?"),
        ("epochs = 0", "training.epochs is 0: it should be greater than or equal to 1"),
        (
            "[augmentation.focal.echo]\nprobabilty = 1",
            'augmentation.focal.echo.probabilty is not a setting. Did you mean "probability"?',
        ),
        ('[[source]]\nkind = "field"\npath = "."\nfully_anotated = true', "source[2].fully_anotated is not a setting"),
        ("[segments]\nadvance_by_class = {criket = 0.1}", 'Did you mean "cricket"?'),
        ("epochs = = 3", "line"),
    ],
)
def test_a_wrong_setting_is_named_with_its_place_and_the_nearest_valid_one(project, text, message):
    append_settings(project, text)
    result = run("prepare", project)
    assert result.exit_code == 1 and "project.toml" in result.stderr and message in result.stderr


def test_a_newer_project_format_is_refused(project):
    edit_settings(project, "format = 1", "format = 2")
    assert "newer raven-katydid" in run("prepare", project).stderr


def test_doubtful_labels_make_no_class_unless_they_are_renamed(tmp_path):
    calls = [(n, n + 0.5, label) for n, label in enumerate(["bat", "bat?", "?", "frog (?)", "?owl"])]
    annotated(tmp_path / "audio/x.wav", calls)
    result = run("init", tmp_path, "--field", tmp_path / "audio")
    assert "1 (bat)" in result.stdout and "question mark, whose time is left out (4)" in result.stderr
    edit_settings(tmp_path, "[classes]", '[classes]\nrename = { "?owl" = "owl" }')
    assert raven_katydid.audit(tmp_path).classes["class"].tolist() == ["bat", "owl"]


def test_classes_spelt_alike_are_pointed_out_before_any_training(tmp_path):
    annotated(tmp_path / "audio/x.wav", [(1, 2, "Ectemna"), (3, 4, "ectemna")])
    assert '"Ectemna" and "ectemna"' in run("init", tmp_path, "--field", tmp_path / "audio").stderr


def test_messages_name_files_as_the_user_would_type_them(tmp_path, monkeypatch):
    annotated(tmp_path / "audio/x.wav", [(1, 2, "a")])
    write_audio(tmp_path / "audio/y.wav", tones(1))
    monkeypatch.chdir(tmp_path)
    result = run("init", "my study", "--field", "audio")
    assert "y.wav" in result.stderr and str(tmp_path) not in result.stderr
    assert 'audit "my study"' in result.stdout


@pytest.mark.parametrize(
    ("kind", "song_s", "is_marked", "expected"),
    [
        ("focal", 3, True, (1.6, False)),
        ("focal", 3, False, (1.6, False)),
        ("focal", 0.5, False, (0.8, True)),
        ("field", 3, True, (0.8, True)),
    ],
)
def test_long_songs_from_focal_recordings_get_long_segments_and_no_shapes(tmp_path, kind, song_s, is_marked, expected):
    for name, calls in [("a", [(1, 1 + song_s, "a")]), ("b", [(2, 2 + song_s, "b")]), ("c", [(1, 1.3, "c")])]:
        path = tmp_path / "audio" / name / "x.wav"
        annotated(path, calls) if is_marked else write_audio(path, tones(6, calls))
    raven_katydid.init(tmp_path, **{kind: tmp_path / "audio"}, folder_labels=not is_marked)
    settings = load_project(tmp_path).settings
    assert (settings.audio.segment_s, settings.training.shapes) == expected
