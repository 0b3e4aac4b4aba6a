import numpy as np
import pytest
import soundfile
from chirping import FAST, HIGH, RATE, SLOW, archive_in, example_in, night
from helpers import edit, files_in, occupancy, run, run_python, small_model, write_audio
from reviewing import give_verdicts

import raven_katydid
from raven_katydid import KatydidError, read_results
from raven_katydid.project.folder import load_project


def best(out, least=0.5):
    return read_results(out).detections.query(f"score > {least}")


def test_a_loose_box_finds_its_calls_boxed_and_measured_and_not_its_chorus(tmp_path):
    archive = archive_in(tmp_path)
    night(archive / "creek" / "chorus.wav", [], chorus_hz=10_500)
    result = run("search", example_in(tmp_path, chorus_hz=10_500), archive, "--out", tmp_path / "out")
    assert result.exit_code == 0 and "Matches: slow" in result.output
    found = best(tmp_path / "out")
    assert found.begin_s.tolist() == pytest.approx([1, 5] * 3, abs=0.005)
    assert found.duration_s.tolist() == pytest.approx([0.26] * 6, abs=0.03)
    assert found.pulse_rate_hz.tolist() == pytest.approx([20] * 6, rel=0.1)
    assert (found.high_hz - found.low_hz).max() < 2500 and found.score.max() <= 1


def test_whole_files_stand_for_their_calls_or_their_song_at_any_rate(tmp_path):
    archive = archive_in(tmp_path, 1)
    night(archive / "creek" / "chorus.wav", [], chorus_hz=7000)
    night(tmp_path / "examples/high/a.wav", [(2, HIGH)], rate=96_000)
    night(tmp_path / "examples/drone/b.wav", [], chorus_hz=7000, rate=44_100)
    raven_katydid.search(tmp_path / "examples", archive, out=tmp_path / "out", folder_labels=True, count=1)
    found = best(tmp_path / "out").set_index("label")
    assert found.begin_s["high"] == pytest.approx(4, abs=0.02) and found.file["drone"].endswith("chorus.wav")


def test_a_long_box_is_of_its_song_and_not_of_a_call_that_interrupts_it(tmp_path):
    archive, example = archive_in(tmp_path, 1), example_in(tmp_path, (3, 4.9, "drone"), (0, 24_000), chorus_hz=7000)
    night(archive / "creek" / "chorus.wav", [], chorus_hz=7000)
    raven_katydid.search(example, archive, out=tmp_path / "out", count=1)
    assert read_results(tmp_path / "out").detections.peak_hz.tolist() == pytest.approx([7000], abs=100)


def test_a_table_means_the_recording_that_it_names_and_not_a_namesake_in_the_archive(tmp_path):
    boxes = raven_katydid.read_annotations(example_in(tmp_path), audio=tmp_path / "examples")
    raven_katydid.write_annotations(boxes, tmp_path / "elsewhere.txt")
    night(tmp_path / "archive/one.wav", [(1, FAST), (3, SLOW)])
    raven_katydid.search(tmp_path / "elsewhere.txt", tmp_path / "archive", out=tmp_path / "out", count=1)
    assert best(tmp_path / "out").begin_s.tolist() == pytest.approx([3], abs=0.005)


def test_calls_where_blocks_meet_are_found_once_on_their_channel(tmp_path):
    times_s = [0.0, 15.9, 17.9, 19.9, 33.8, 36.7]
    path = night(tmp_path / "archive/long.wav", [(at, SLOW) for at in times_s], duration_s=37.1)
    samples = soundfile.read(path)[0]
    write_audio(path, np.column_stack([np.zeros(len(samples)), samples]), RATE)
    raven_katydid.search(example_in(tmp_path), path, out=tmp_path / "out")
    found = best(tmp_path / "out")
    assert found.begin_s.tolist() == pytest.approx(times_s, abs=0.005) and set(found.channel) == {2}


def test_verdicts_are_learnt_from_without_listening_again_and_make_a_project(tmp_path):
    archive, out, example = archive_in(tmp_path), tmp_path / "out", example_in(tmp_path)
    raven_katydid.search(example, archive, out=out)
    before = read_results(out).detections
    assert before.begin_s.round(1).tolist()[:3] == [1, 2.5, 5]
    table = give_verdicts(out, ["y", "n", "y"]).read_bytes()
    assert raven_katydid.search(example, archive, out=out).analysed == 0
    after = read_results(out).detections
    assert after.score[after.begin_s.round(1) == 2.5].sum() < before.score[before.begin_s.round(1) == 2.5].sum() / 3
    assert after.score[0] > before.score[0] and (out / "verdicts.selections.txt").read_bytes() == table

    assert raven_katydid.init(tmp_path / "study", verdicts=out).classes == ["slow"]
    assert load_project(tmp_path / "study").settings.source[0].verdicts == (out,)
    for number, confirmed in enumerate([out, out / "verdicts.selections.txt"]):
        raven_katydid.search(confirmed, archive, out=tmp_path / f"again-{number}")
        assert set(best(tmp_path / f"again-{number}").begin_s.round(1)) == {1, 5}


def test_what_was_cut_off_or_is_unconfirmed_is_never_absent(tmp_path):
    archive, out = archive_in(tmp_path), tmp_path / "out"
    assert raven_katydid.search(example_in(tmp_path), archive, out=out, count=1).detections == {"slow": 1}
    assert occupancy(out) == {("slow", "creek"): "---"}
    give_verdicts(out, ["n"])
    assert occupancy(out) == {("slow", "creek"): "---"}
    give_verdicts(out, ["y"])
    assert sorted(occupancy(out)["slow", "creek"]) == ["-", "-", "1"]
    assert occupancy(out, min_detections=2) == {("slow", "creek"): "---"}


def test_a_label_is_not_analysed_above_nyquist_and_refused_if_that_is_everywhere(tmp_path):
    archive, example = archive_in(tmp_path, 1), example_in(tmp_path, (3.9, 4.2, "high"), (17_000, 21_000))
    low = night(archive / "creek" / "low.wav", [(1, SLOW)], rate=32_000)
    raven_katydid.search(example, archive, out=tmp_path / "out")
    assert read_results(tmp_path / "out").recordings.outcome.tolist() == ["analysed", "not analysed"]
    with pytest.raises(KatydidError, match=r'one.wav: the example of "high" at 3.9 s .* at most 16 kHz'):
        raven_katydid.search(example, low, out=tmp_path / "refused")


@pytest.mark.parametrize(
    ("box", "band_hz", "reason"),
    [
        ((8, 9, "slow"), (10_000, 14_000), "lies outside its audio, which lasts 7 s"),
        ((1, 2, "slow"), (30_000, 40_000), "up to 24000 Hz"),
        ((6.2, 6.4, "slow"), (10_000, 14_000), "is silent"),
        ((1, 2, "slow?"), (10_000, 14_000), "holds no example"),
    ],
)
def test_a_useless_example_is_refused_with_the_reason(tmp_path, box, band_hz, reason):
    result = run("search", example_in(tmp_path, box, band_hz), tmp_path / "examples", "--out", tmp_path / "out")
    assert result.exit_code and reason in result.output and not (tmp_path / "out").exists()


def test_digital_silence_is_no_example(tmp_path):
    with pytest.raises(KatydidError, match="is silent"):
        raven_katydid.search(write_audio(tmp_path / "a.wav", np.zeros(9000)), tmp_path, out=tmp_path / "out")


def test_bad_files_are_named_and_the_rest_is_done_once_even_in_shards(tmp_path):
    archive, example = archive_in(tmp_path), example_in(tmp_path)
    (archive / "creek" / "empty.wav").touch()
    write_audio(archive / "creek" / "tiny.wav", np.full(3, 0.1), RATE)
    whole = raven_katydid.search(example, archive, out=tmp_path / "whole")
    assert whole.analysed == 4 and len(whole.failures) == 1 and "empty.wav" in whole.failures[0]
    shards = [raven_katydid.search(example, archive, out=tmp_path / "out", shard=(number, 2)) for number in (1, 2)]
    assert sum(one.analysed for one in shards) == 4
    for _ in range(2):
        assert raven_katydid.search(example, archive, out=tmp_path / "out").analysed == 0
        assert files_in(tmp_path / "out") == files_in(tmp_path / "whole")


def test_an_archive_of_only_bad_files_fails_without_matches(tmp_path):
    (tmp_path / "empty.wav").touch()
    result = raven_katydid.search(example_in(tmp_path), tmp_path / "empty.wav", out=tmp_path / "out")
    assert result.detections == {"slow": 0} and len(result.failures) == 1


def test_a_time_expanded_example_is_read_as_raven_shows_it(tmp_path):
    table = example_in(tmp_path, (9, 14, "slow"), (1000, 1400))
    path = write_audio(tmp_path / "examples/one.wav", soundfile.read(tmp_path / "examples/one.wav")[0], RATE // 10)
    raven_katydid.search(table, path, out=tmp_path / "out", time_expansion=10)
    assert best(tmp_path / "out").begin_s.tolist() == pytest.approx([1, 5], abs=0.005)


def test_a_cluster_gives_the_same_results(tmp_path):
    import distributed

    archive, example = archive_in(tmp_path, 2), example_in(tmp_path)
    raven_katydid.search(example, archive, out=tmp_path / "here")
    with distributed.LocalCluster(
        n_workers=1, processes=False, dashboard_address=None, protocol="inproc://"
    ) as cluster:
        raven_katydid.search(example, archive, out=tmp_path / "there", scheduler=cluster.scheduler_address)
    assert files_in(tmp_path / "there") == files_in(tmp_path / "here")


def test_an_edited_table_and_the_results_of_detect_are_kept(tmp_path):
    archive, example, out = archive_in(tmp_path, 1), example_in(tmp_path), tmp_path / "out"
    raven_katydid.search(example, archive, out=out, count=2)
    edit(table := next(out.rglob("*.selections.txt")), "\tslow\t", "\tmine\t")
    edited = table.read_bytes()
    assert not raven_katydid.search(example, archive, out=out, count=1).failures
    assert table.read_bytes() == edited
    raven_katydid.detect(small_model(tmp_path / "model"), archive, out=tmp_path / "detected")
    with pytest.raises(KatydidError, match="results that `search` did not write"):
        raven_katydid.search(example, archive, out=tmp_path / "detected")


def test_neither_command_loads_tensorflow(tmp_path):
    night(path := tmp_path / "a.wav", [(1, FAST)], duration_s=2)
    calls = "k.search(sys.argv[1], sys.argv[1], out='a'); k.discover(sys.argv[1], out='b')"
    code = f"import sys, raven_katydid as k; {calls}; print('tensorflow' in sys.modules)"
    assert run_python("-c", code, path, cwd=tmp_path).strip() == "False"


def test_init_points_unlabelled_audio_to_both_commands(tmp_path):
    result = run("init", tmp_path / "study", "--field", archive_in(tmp_path, 1))
    assert result.exit_code and "raven-katydid discover" in result.output and "`search`" in result.output
