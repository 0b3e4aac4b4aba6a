import numpy as np
import pytest
from koogu.utils.detections import assess_annotations_and_clips_match

from raven_katydid.dataset.labels import soft_labels
from raven_katydid.spans import Spans, covered_s


def segments(starts_s):
    return Spans.of([(start, start + 0.8) for start in starts_s])


def test_a_call_labels_each_segment_by_its_share():
    labels = soft_labels(segments(np.arange(0.6, 2.1, 0.2)), Spans.of([(1.5, 1.9)]), [0], 1)
    assert labels[:, 0] == pytest.approx([0, 0.25, 0.75, 1, 1, 0.75, 0.25, 0])


@pytest.mark.parametrize(
    ("call", "label"), [((0.05, 0.1), 0.25), ((0.19, 0.21), 0.525), ((0.2, 0.22), 1), ((0.7, 0.9), 0.125)]
)
def test_a_short_call_away_from_the_centre_is_penalised(call, label):
    assert soft_labels(segments([0]), Spans.of([call]), [0], 1, centralize=True)[0, 0] == pytest.approx(label)


def test_a_class_takes_its_best_call_and_a_point_counts_whole():
    labels = soft_labels(segments([0]), Spans.of([(0.7, 1.1), (0.6, 1.0), (0.3, 0.3)]), [0, 0, 1], 2)
    assert labels[0] == pytest.approx([0.5, 1])


@pytest.mark.parametrize("centralize", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_labels_equal_koogus_on_random_cases(seed, centralize):
    random = np.random.default_rng(seed)
    begins = random.integers(0, 900_000, 12)
    calls = np.column_stack([begins, begins + random.integers(2000, 38_000 if centralize else 200_000, 12)])
    classes, offsets = random.integers(3, size=12), np.arange(0, 960_000, 19_200)
    expected, _ = assess_annotations_and_clips_match(offsets, 76_800, 3, calls - [0, 1], classes, 1e-9, centralize)
    labels = soft_labels(segments(offsets / 96_000), Spans.of(calls / 96_000), classes, 3, centralize=centralize)
    np.testing.assert_allclose(labels, expected, atol=2e-3)


def test_covered_time_counts_overlapping_cover_once():
    assert covered_s(Spans.of([(0, 10), (2.5, 5.5)]), Spans.of([(1, 3), (2, 4), (5, 6)])) == pytest.approx([4, 2])
