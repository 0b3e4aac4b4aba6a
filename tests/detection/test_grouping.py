import numpy as np
import pytest
from koogu.utils.detections import postprocess_detections

from raven_katydid.dataset.labels import soft_labels
from raven_katydid.detection.grouping import Grid, find_calls
from raven_katydid.evaluation.matching import Resolution, match
from raven_katydid.spans import Spans

LENGTHS_S = [0.002, 0.01, 0.05, 0.1, 0.2, 0.3, 0.39, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.5, 2, 5, 10]


def grid(count):
    begin_s = 0.2 * np.arange(count)
    return Grid(Spans(begin_s, begin_s + 0.8), 0.2, np.arange(count) == 0, np.full(count, begin_s[-1] + 0.8))


def perfectly_detected(calls, threshold, centralize=False):
    """With the labels themselves as scores."""
    segments = grid(round(calls.end_s.max() / 0.2) + 20)
    labels = soft_labels(segments.segments, calls, np.zeros(len(calls)), 1, centralize=centralize)[:, 0]
    return find_calls(labels, segments, threshold=threshold, typical_s=calls.duration_s[0], grouping="default")[0]


def spaced(length_s, gap_s, jitter_s=0.2, count=100):
    begin_s = 3 + np.cumsum(length_s + gap_s + np.random.default_rng(0).uniform(0, jitter_s, count))
    return Spans(begin_s, begin_s + length_s)


@pytest.mark.parametrize("centralize", [False, True])
@pytest.mark.parametrize("threshold", [0.5, 0.6, 0.7, 0.8])
def test_a_perfect_classifier_is_perfect_for_calls_of_every_length_two_seconds_apart(threshold, centralize):
    for length_s in LENGTHS_S:
        calls = spaced(length_s, 2)
        detections = perfectly_detected(calls, threshold, centralize)
        matches = match(calls, detections, Resolution())
        assert len(detections) == len(calls) and matches.is_true.all() and matches.is_found.all(), length_s
        if length_s >= 1:
            assert np.abs([detections.begin_s - calls.begin_s, detections.end_s - calls.end_s]).max() <= 0.2
        if length_s <= 0.1 and not centralize:
            assert detections.duration_s.max() <= 0.4 + 1e-9


@pytest.mark.parametrize("centralize", [False, True])
@pytest.mark.parametrize("threshold", [0.5, 0.8])
@pytest.mark.parametrize("gap_s", [0.02, 0.2, 0.5, 0.8, 1.2])
def test_close_calls_that_merge_are_all_still_found(gap_s, threshold, centralize):
    for length_s in LENGTHS_S:
        calls = spaced(length_s, gap_s, count=30)
        assert match(calls, perfectly_detected(calls, threshold, centralize), Resolution()).is_found.all(), length_s


@pytest.mark.parametrize(
    ("count", "extent"),
    [(1, (1, 1.8)), (2, (1.2, 1.8)), (3, (1.4, 1.8)), (4, (1.6, 1.8)), (5, (1.6, 2)), (8, (1.6, 2.6))],
)
def test_the_papers_grouping_gives_the_time_that_most_segments_share(count, extent):
    values = np.float32((np.arange(30) >= 5) & (np.arange(30) < 5 + count))
    calls, _ = find_calls(values, grid(30), threshold=0.5, typical_s=0, grouping="paper")
    assert (calls.begin_s.item(), calls.end_s.item()) == pytest.approx(extent)


@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.5, 0.9])
def test_the_papers_grouping_has_koogus_extents_on_random_scores(threshold):
    values = np.random.default_rng(0).random(2000, np.float32)
    extents, _, _ = postprocess_detections(
        values[:, None], 19_200 * np.arange(2000), 76_800, threshold, squeeze_min_samps=19_200
    )
    calls, _ = find_calls(values, grid(2000), threshold=threshold, typical_s=0, grouping="paper")
    np.testing.assert_allclose(
        np.column_stack([calls.begin_s, calls.end_s]), np.add(extents, [0, 1]) / 96_000, atol=1e-9
    )


def test_a_run_never_crosses_from_one_recording_into_the_next():
    begin_s = np.array([0, 0.2, 10, 10.2])
    two = Grid(Spans(begin_s, begin_s + 0.8), 0.2, np.array([True, False] * 2), np.array([1, 1, 11, 11.0]))
    calls, scores = find_calls(np.float32([0.6, 0.7, 0.9, 0.8]), two, threshold=0.5, typical_s=1, grouping="default")
    assert np.allclose([calls.begin_s, calls.end_s, scores], [[0, 10], [1, 11], [0.7, 0.9]])
