import json

from helpers import annotated, append_settings, edit_settings, run, write_table

import raven_katydid
from raven_katydid.project.folder import load_project, scenario_project
from raven_katydid.project.scenarios import paper_scenarios


def project(folder, settings=""):
    for kind in ("field", "playback"):
        for number in range(4):
            annotated(folder / kind / f"{number}.wav", [(1, 2, "cricket")], duration_s=4)
    raven_katydid.init(folder, field=folder / "field", playback=folder / "playback", fully_annotated=True)
    append_settings(folder, f"epochs = 1\nsegments_per_epoch = 8\nbatch_size = 4\n{settings}")
    return folder


def test_the_default_scenarios_are_the_papers(tmp_path):
    base = load_project(project(tmp_path))
    runs = [scenario_project(base, one, 3, tmp_path).settings for one in paper_scenarios(base.settings.source)]
    assert [(len(one.source), bool(one.augmentation.field.order), one.training.network) for one in runs] == [
        (1, False, "stream"),
        (1, True, "stream"),
        (2, True, "stream"),
        (2, True, "mobilenet"),
    ]
    assert {one.training.seed for one in runs} == {3} and runs[0].augmentation.overlay.probability == 0
    assert [one.augmentation.strangers for one in runs] == [0, 0.15, 0.15, 0.15]


def test_runs_share_a_test_set_that_none_heard_and_only_what_changed_is_done_again(tmp_path):
    project(tmp_path, '[experiment]\nseeds = 2\n[[experiment.scenario]]\nname = "plain"\naugment = false')
    assert run("experiment", tmp_path, "--seeds", 1).exit_code == 0
    cards = [tmp_path / f"experiment/plain/seed-{seed}/model/model.json" for seed in (0, 1)]
    written = cards[0].stat().st_mtime_ns
    result = raven_katydid.experiment(tmp_path)
    assert result.results.seed.tolist() == [0, 1] and cards[0].stat().st_mtime_ns == written
    heard = [{one["audio"] for one in json.loads(card.read_text())["provenance"]["recordings"]} for card in cards]
    assert heard[0] == heard[1] and len(heard[0]) == 7
    assert json.loads((tmp_path / "experiment/plain/seed-1/metrics.json").read_text())["warnings"] == []
    assert "plain" in result.report.read_text() and not (tmp_path / "model").exists()

    edit_settings(tmp_path, "batch_size = 4", "batch_size = 2")
    raven_katydid.experiment(tmp_path, seeds=1)
    assert json.loads(cards[0].read_text())["settings"]["training"]["batch_size"] == 2

    for table in tmp_path.glob("*/*.selections.txt"):
        write_table(table, [(1, 2, "cricket")], 3500, 4500)
    raven_katydid.experiment(tmp_path, seeds=1)
    assert json.loads(cards[0].read_text())["classes"][0]["high_hz"] == 4500


def test_a_mistake_in_a_late_scenario_is_found_before_any_training(tmp_path):
    scenarios = '[[experiment.scenario]]\nname = "a"\n[[experiment.scenario]]\nname = "b"\ntraining = { epoch = 2 }'
    result = run("experiment", project(tmp_path, scenarios))
    assert result.exit_code == 1 and not (tmp_path / "experiment").exists()
    assert 'scenario "b": training.epoch is not a setting. Did you mean "epochs"?' in result.stderr
