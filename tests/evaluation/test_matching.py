import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from raven_katydid.evaluation.boxes import Boxes, time_iou
from raven_katydid.evaluation.calibration import CANDIDATES, choose
from raven_katydid.evaluation.matching import Resolution, match, match_as_the_paper, match_touching, match_windows
from raven_katydid.evaluation.pairing import pair
from raven_katydid.evaluation.sweep import Counts
from raven_katydid.evaluation.windows import window_length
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


def boxes(*rows):
    """Each is (begin, end), or (begin, end, low, high)."""
    table = np.array([(*row, np.nan, np.nan)[:4] for row in rows], float).reshape(-1, 4)
    return Boxes.drawn(dict(zip(("begin_s", "end_s", "low_hz", "high_hz"), table.T, strict=True)), 22_050)


@pytest.mark.parametrize(
    ("calls", "detections", "expected"),
    [
        ([(0, 1)], [(0, 0.3)], [(0, 0)]),
        ([(0, 1)], [(0, 0.299)], []),
        ([(0, 300)], [(60, 200)], [(0, 0)]),
        ([(1, 1.001)], [(1.005, 1.006)], [(0, 0)]),  # as boxes of 10 ms they share 5 of 15
        ([(1, 1.001)], [(1.006, 1.007)], []),
        ([(1, 1)], [(1, 1)], [(0, 0)]),
        ([(0, 1)], [(0, 0.6), (0, 0.9), (0.2, 1)], [(0, 1)]),
        ([(0, 0.4), (0.5, 1)], [(0, 1)], [(1, 0)]),
        ([(0, 1), (0.5, 1.5)], [(0.1, 1.1), (0, 0.4)], [(0, 1), (1, 0)]),  # the closest pair would leave a call out
        ([(0, 1), (0.2, 1.2)], [(0.2, 1.2), (0, 1)], [(0, 1), (1, 0)]),
        ([(0, 1, 3000, 5000)], [(0, 1, 5000, 9000)], []),
        ([(0, 1, 3000, 5000)], [(0, 1, 4900, 9000)], [(0, 0)]),
        ([(0, 1, 3000, 5000)], [(0, 1)], [(0, 0)]),
        ([(0, 1, 0, 0)], [(0, 1, 3000, 5000)], [(0, 0)]),
        ([], [(0, 1)], []),
        ([(0, 1)], [], []),
    ],
)
def test_calls_and_detections_are_paired_one_to_one(calls, detections, expected):
    assert sorted(zip(*pair(boxes(*calls), boxes(*detections)), strict=True)) == expected


@pytest.mark.parametrize("seed", range(20))
def test_there_are_as_many_pairs_as_an_assignment_over_all_boxes_finds(seed):
    random = np.random.default_rng(seed)
    begin_s, low_hz = random.uniform(0, 8, (2, 60)), random.uniform(1000, 9000, (2, 60))
    rows = np.stack([begin_s, begin_s + random.uniform(0.2, 1, (2, 60)), low_hz, low_hz + 4000], axis=-1)
    calls, detections = boxes(*rows[0]), boxes(*rows[1])
    allowed = (time_iou(calls[:, None], detections) >= 0.3) & (np.abs(low_hz[0, :, None] - low_hz[1]) < 4000)
    call, detection = pair(calls, detections)
    assert allowed[call, detection].all()
    assert len(set(call)) == len(set(detection)) == len(call) == allowed[linear_sum_assignment(allowed, True)].sum()


def test_an_unbroken_chain_of_overlapping_pulses_is_paired_whole():
    begin_s = np.arange(100_000) * 0.004
    calls, detections = (boxes(*np.column_stack([begin_s, begin_s + 0.001]) + late_s) for late_s in (0, 0.003))
    assert len(pair(calls, detections)[0]) == 100_000


@pytest.mark.parametrize(
    ("calls", "windows", "expected"),
    [
        ([(3.1, 3.4)], [(0, 3), (3, 6)], ([True], [False, True])),
        ([(2.9, 3.2)], [(0, 3), (3, 6)], ([True], [True, True])),
        ([(1, 1.1), (2, 2.1)], [(0, 3)], ([True, True], [True])),
        ([(0, 30)], [(0, 3)], ([False], [True])),
        ([(10, 11)], [(0, 60)], ([False], [False])),
        ([(1, 2, 16_000, 20_000)], [(0, 3, 0, 15_000)], ([False], [False])),
    ],
)
def test_a_fixed_window_is_true_if_it_holds_a_call(calls, windows, expected):
    matches = match_windows(boxes(*calls), boxes(*windows), Resolution(window_s=3))
    assert (matches.is_found.tolist(), matches.is_true.tolist()) == expected


def test_by_touch_one_short_detection_finds_each_piece_of_a_pulse():
    pieces = boxes((1, 1.002, 9000, 11_000), (1.014, 1.02, 9000, 11_000), (2, 2.01, 9000, 11_000))
    detections = boxes((1.007, 1.01, 8000, 10_000), (1.95, 2.06, 9000, 11_000), (2, 2.01, 12_000, 13_000))
    matches = match_touching(pieces, detections, Resolution())
    assert (matches.is_found.tolist(), matches.is_true.tolist()) == ([True, True, False], [True, False, False])


@pytest.mark.parametrize(
    ("detections", "expected_s"),
    [
        ([(3, 6, 0, 15_000)], 3),
        ([(0, 3, 150, 12_000), (6, 15, 150, 12_000), (57.5, 60, 150, 12_000)], 3),  # joined, and cut short
        ([(0, 0.96), (0.48, 1.44), (9.6, 10.56)], 0.96),
        ([(0, 60)], None),
        ([(3, 6, 0, 100)], None),
        ([(3, 6, 3000, 5000)], None),
        ([(1, 2), (4, 5), (7, 8)], None),  # as long as the calls
        ([(3, 6), (7, 7.4), (9, 10.7)], None),
    ],
)
def test_fixed_windows_are_told_from_drawn_boxes(detections, expected_s):
    tracks = Spans.of([(0, 60)] * len(detections))
    assert window_length(boxes(*detections), tracks, Spans.of([(1, 2)])) == expected_s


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
