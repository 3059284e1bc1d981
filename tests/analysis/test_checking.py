import numpy as np
import pytest

from ntma.analysis.checking import checked_count


def test_the_count_is_corrected_by_the_errors_on_each_side():
    proposed = np.arange(1000) < 200
    sample, truth = np.r_[0:10, 200:220], np.r_[[1] * 8, [0] * 2, [1] * 1, [0] * 19]
    found = checked_count(proposed, sample, truth)
    assert found.estimate == pytest.approx(200 * 0.8 + 800 * 0.05)
    assert (found.precision, found.recall) == pytest.approx((0.8, 160 / 200))
    assert found.low < found.estimate < found.high


def test_a_sample_of_every_row_leaves_no_doubt():
    truth = np.arange(50) % 3 == 0
    assert checked_count(np.arange(50) < 20, np.arange(50), truth)[:3] == (17, 17, 17)


@pytest.mark.parametrize(("rate", "errors", "n"), [(0.03, 0.02, 20), (0.3, 0.1, 20), (0.15, 0.05, 100)])
def test_the_interval_covers_the_true_count(rate, errors, n):
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        truth = rng.random(1000) < rate
        sample = rng.choice(1000, n, replace=False)
        found = checked_count(truth ^ (rng.random(1000) < errors), sample, truth[sample])
        covered.append(found.low <= truth.sum() <= found.high)
    assert np.mean(covered) >= 0.93
