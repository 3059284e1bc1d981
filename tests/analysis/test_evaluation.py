import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score, r2_score

from ntma.analysis.evaluation import bootstrap, clear_lead
from ntma.outcomes import Classes, Number, Tags


def accuracy_width(correct, units):
    draws = bootstrap(Classes(), np.ones((len(correct), 1)), {"model": correct[:, None]}, units)["model"]
    return np.ptp(np.quantile(draws, [0.025, 0.975]))


def test_the_interval_is_as_wide_as_the_number_of_units_allows():
    correct = (np.arange(5000) // 50 % 2).astype(float)
    assert accuracy_width(correct, np.arange(5000)) == pytest.approx(2 * 1.96 * 0.5 / 5000**0.5, rel=0.1)
    assert accuracy_width(correct, np.arange(5000) // 50) == pytest.approx(2 * 1.96 * 0.5 / 10, rel=0.1)


def test_resampled_metrics_centre_on_scikit_learns():
    rng, units = np.random.default_rng(0), np.arange(800)
    numbers = rng.normal(1000, 1, (800, 1))
    guesses = numbers + rng.normal(0, 0.5, (800, 1))
    draws = bootstrap(Number(), numbers, {"model": guesses}, units)["model"]
    assert draws.mean() == pytest.approx(r2_score(numbers, guesses), abs=0.005)
    tags, claimed = (rng.random((2, 800, 5)) < 0.3).astype(float)
    draws = bootstrap(Tags(), tags, {"model": claimed}, units)["model"]
    assert draws.mean() == pytest.approx(f1_score(tags, claimed, average="micro"), abs=0.005)


@pytest.mark.parametrize(("won", "lost"), [(4, 0), (5, 0), (7, 0), (9, 3), (30, 10), (10, 30), (0, 0)])
def test_a_lead_is_clear_only_when_the_exact_sign_test_says_so(won, lost):
    rows, right = np.arange(200), np.ones((200, 1))
    first, second = right.copy(), right.copy()
    second[:won], first[won : won + lost] = 0, 0
    is_clear = won + lost > 0 and binomtest(won, won + lost).pvalue < 0.05
    assert clear_lead(Classes(), right, first, second, rows) == np.sign(won - lost) * is_clear
    assert clear_lead(Classes(), right, first, second, rows // 40) == 0
