import numpy as np
import pytest

from raven_katydid.evaluation.calibration import CANDIDATES, choose
from raven_katydid.evaluation.matching import Resolution, match, match_as_the_paper
from raven_katydid.evaluation.sweep import Counts
from raven_katydid.spans import Spans


def outcome(matching, calls, detections):
    matches = matching(Spans.of(calls), Spans.of(detections), Resolution())
    return matches.is_found.tolist(), matches.is_true.tolist()


@pytest.mark.parametrize(
    ("calls", "detections", "expected"),
    [
        ([(0, 0.6)], [(0, 1)], ([True], [False])),  # exactly 60% is not enough
        ([(0, 0.601)], [(0, 1)], ([True], [True])),
        ([(0, 2)], [(0, 1)], ([True], [True])),  # exactly 50% is
        ([(0, 2)], [(0, 0.999)], ([False], [True])),
        ([(0, 0.35), (0, 0.35)], [(0, 1)], ([True, True], [True])),  # overlaps are summed, not joined
        ([(0, 2)], [(0, 0.5), (1.5, 2)], ([True], [True, True])),
        ([(0.1, 0.11)], [(0, 0.2)], ([True], [False])),
        ([], [(0, 1)], ([], [False])),
        ([(0, 1)], [], ([False], [])),
    ],
)
def test_the_papers_matching_at_each_boundary(calls, detections, expected):
    assert outcome(match_as_the_paper, calls, detections) == expected


def test_a_click_accounts_for_any_segment_that_holds_it():
    assert outcome(match, [(5, 5.002)], [(4.21, 5.01), (7, 7.8)]) == ([True], [True, False])


def test_one_endless_detection_is_false_and_finds_nothing():
    assert outcome(match, [(10, 11), (30, 30.1)], [(0, 60)]) == ([False, False], [False])


def counts(found, detections, true, calls=10):
    return Counts(np.full(len(found), float(calls)), *map(np.array, (found, detections, true)))


def test_average_precision_is_the_area_under_the_best_precision_at_each_recall():
    assert counts([0, 8, 5, 0], [1, 16, 5, 0], [0, 8, 5, 0]).average_precision == pytest.approx(0.5 * 1 + 0.3 * 0.5)


def test_a_threshold_is_the_one_with_most_recall_at_the_wanted_precision():
    true = np.round(100 * (1 - CANDIDATES))
    false = np.where(CANDIDATES < 0.7, 40, 0)
    assert choose(counts(true, true + false, true, 100), 0.9, 100, "calls").threshold == 0.7


def test_of_equally_good_thresholds_the_nearest_to_a_half_is_taken_and_thin_evidence_gives_none():
    perfect = counts(*[np.full(len(CANDIDATES), 9.0)] * 3, calls=9)
    assert choose(perfect, None, 9, "calls").threshold == 0.5
    assert choose(perfect, 0.9, 9, "calls").note == "too thin: 9 calls, and 10 are needed"


def test_a_single_false_detection_does_not_drive_the_threshold_to_an_extreme():
    true = np.full(len(CANDIDATES), 5.0)
    assert choose(counts(true, true + (CANDIDATES < 0.97), true, 5), None, 5, "calls").threshold == 0.5
