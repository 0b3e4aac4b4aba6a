import numpy as np
import pytest
from sklearn import metrics

from raven_katydid.evaluation.areas import auroc, average_precision, macro_f1


def test_the_areas_of_a_worked_case():
    positives, negatives = np.array([0.9, 0.4]), np.array([0.1, 0.4, 0.6])
    assert auroc(positives, negatives) == pytest.approx((3 + 1.5) / 6)
    assert average_precision(positives, negatives) == pytest.approx((1 + 2 / 4) / 2)


@pytest.mark.parametrize("seed", range(5))
def test_they_equal_scikit_learns_with_ties(seed):
    random = np.random.default_rng(seed)
    truth = random.random(200) < 0.3
    scores = np.round(random.random(200) + 0.3 * truth, 1)
    assert auroc(scores[truth], scores[~truth]) == pytest.approx(metrics.roc_auc_score(truth, scores))
    assert average_precision(scores[truth], scores[~truth]) == pytest.approx(
        metrics.average_precision_score(truth, scores)
    )
    names, named = random.choice(list("abc"), 30), random.choice(list("abcd"), 30)
    assert macro_f1(names, named) == pytest.approx(metrics.f1_score(names, named, labels=list("abc"), average="macro"))
