import numpy as np
import pandas as pd
import pytest
import soundfile
from helpers import edit, files_in, tones, write_audio

import raven_katydid
from raven_katydid.audio.recording import Recording
from raven_katydid.audio.tracks import Track
from raven_katydid.conversion.foreign import open_any_model
from raven_katydid.detection.readout import Readout, detections_in
from raven_katydid.detection.scanning import score_recording
from raven_katydid.detection.tightening import tightened
from raven_katydid.detection.traces import boxes_of, runs_of
from raven_katydid.model.card import ModelClass
from raven_katydid.simulation.calls import invent_species, sing
from raven_katydid.spans import Spans


def boxes_in(trace, gap=0, cuts=()):
    trace, frames = np.array(trace, float), np.arange(len(trace))
    parts = [runs_of(0 * at, at, trace[at], np.zeros((len(at), 2))) for at in np.split(frames, cuts)]
    boxes = boxes_of(parts[::-1], np.array([gap]))
    return sorted(zip(boxes["first"].tolist(), boxes["stop"].tolist(), boxes["peak"].tolist(), strict=True))


@pytest.mark.parametrize("cuts", [(), (3,), (1, 2, 8, 9)])
def test_a_faint_call_is_boxed_as_tightly_as_a_clear_one_wherever_the_blocks_end(cuts):
    trace = [0, 0.2, 0.9, 1, 0.2, 0, 0, 0.05, 0.22, 0.25, 0.05, 0]
    assert boxes_in(trace, cuts=cuts) == [(2, 4, 1), (8, 10, 0.25)]


def test_only_a_gap_shorter_than_the_classs_is_closed():
    assert boxes_in([1, 0, 0, 1, 0, 0, 0, 1], gap=2) == [(0, 4, 1), (7, 8, 1)]


def test_the_audio_gives_edges_to_calls_that_segments_only_hold(tmp_path):
    calls = [(1.03, 1.13), (1.62, 1.72), (2.9, 3.1), (5, 8)]
    path = write_audio(tmp_path / "a.wav", tones(10, calls) + 0.6 * np.sin(np.arange(160_000) / 3))
    begins_s = np.arange(0, 9.3, 0.2)
    segments = Spans(begins_s, begins_s + 0.8)
    shares = [(np.minimum(segments.end_s, e) - np.maximum(begins_s, b)) / min(0.8, e - b) for b, e in calls]
    values = np.max(shares, axis=0).clip(0, 1).astype(np.float32)[:, np.newaxis]
    with Recording(path) as recording:
        one = ModelClass(name="x", low_hz=3000, high_hz=5000, duration_s=0.1)
        found = tightened(Track(recording, 1, 160_000), segments, values, [one], np.array([0.5]))
    edges = np.column_stack([found["begin_s"], found["end_s"]])[found["peak"] >= 0.5]
    np.testing.assert_allclose(np.sort(edges, axis=0), calls, atol=0.006)


@pytest.mark.parametrize("length", [1_234_567, 1_152_000])
def test_boxes_depend_on_neither_block_size_nor_workers(model, study, tmp_path, length):
    path = write_audio(tmp_path / "a.wav", soundfile.read(study / "new/night-01.wav")[0][:length], 96_000)
    scorer = open_any_model(model)
    readout = Readout.of(scorer.card, threshold=0.1)
    whole, *others = (
        pd.DataFrame(detections_in(score_recording(path, scorer, workers=workers, block_samples=block), readout))
        for workers, block in [(1, 1 << 24), (1, 1), (3, 100_000), (2, 1 << 20)]
    )
    assert len(whole) >= 4
    for other in others:
        pd.testing.assert_frame_equal(other, whole, rtol=1e-3)


def test_two_species_that_call_at_once_get_a_tight_measured_box_each(model, tmp_path):
    random, species = np.random.default_rng(1), invent_species(4)
    samples, calls = 3e-3 * random.standard_normal(5 * 96_000), {}
    for one, begin_s in [(species[3], 1.5), (species[1], 1.9)]:
        calls[one.name] = begin_s, (call := sing(one, 96_000, random))
        samples[round(begin_s * 96_000) :][: len(call.samples)] += 0.1 * call.samples
    raven_katydid.detect(model, write_audio(tmp_path / "a.wav", samples, 96_000), out=tmp_path / "d")
    found = raven_katydid.read_results(tmp_path / "d").detections
    assert sorted(found.label) == sorted(calls)
    for row in found.itertuples():
        begin_s, call = calls[row.label]
        assert (row.begin_s, row.duration_s) == pytest.approx((begin_s, len(call.samples) / 96_000), abs=0.03)
        assert (row.low_hz, row.high_hz) == pytest.approx((call.low_hz, call.high_hz), rel=0.1)
        assert (row.peak_hz, row.pulse_rate_hz) == pytest.approx((call.peak_hz, call.pulse_rate_hz), rel=0.04)


@pytest.mark.parametrize("which", ["model", "small"])
def test_a_new_threshold_needs_no_model_and_moves_no_box(request, which, study, season):
    model, audio = request.getfixturevalue(which), study / "new" if which == "model" else season
    raven_katydid.detect(model, audio, out="d", threshold=0.1, scores=True)
    low = raven_katydid.read_results("d").detections
    threshold = round(low.score.median(), 4)
    assert raven_katydid.detect(model, audio, out="d", threshold=threshold, scores=True).analysed == 0
    raven_katydid.detect(model, audio, out="fresh", threshold=threshold)
    assert files_in("fresh").items() <= files_in("d").items()
    high = raven_katydid.read_results("d").detections
    pd.testing.assert_frame_equal(high, low[low.score >= threshold].reset_index(drop=True))


def test_a_table_has_measurements_as_raven_plays_the_file_and_loses_them_with_a_moved_box(model, study, tmp_path):
    path = write_audio(tmp_path / "a.wav", soundfile.read(study / "new/night-01.wav")[0], 9600)
    (table,) = raven_katydid.detect(model, path, out=tmp_path / "d", time_expansion=10).tables.values()
    played, true = pd.read_csv(table, sep="\t"), pd.read_csv(tmp_path / "d/detections.csv")
    np.testing.assert_allclose(played["Peak Freq (Hz)"] * 10, true.peak_hz)
    np.testing.assert_allclose(played["Delta Time (s)"], played["End Time (s)"] - played["Begin Time (s)"], atol=1e-4)

    edit(table, f"\t{played['End Time (s)'][0]}\t", f"\t{played['End Time (s)'][0] + 1}\t")
    edited = raven_katydid.read_results(tmp_path / "d").detections
    assert edited.peak_hz.isna().tolist() == [True] + [False] * (len(true) - 1) and "Pulses" not in edited
