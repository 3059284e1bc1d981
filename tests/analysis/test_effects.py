import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from ntma.analysis.effects import corrected, group_shares, score_slopes, share_slopes
from ntma.analysis.regression import Sample

N = 400


@pytest.fixture(params=["plain", "weighted", "weighted and clustered"])
def survey(request):
    rng = np.random.default_rng(0)
    weights = np.ones(N) if request.param == "plain" else rng.lognormal(0, 0.5, N)
    units = rng.integers(0, 60, N) if "clustered" in request.param else np.arange(N)
    return (
        rng.dirichlet([0.3] * 4, N),
        rng.integers(0, 3, N),
        rng.normal(5, 2, (N, 2)),
        Sample(weights, units),
    )


def oracle(outcome, design, sample):
    model = sm.WLS(outcome, design, weights=sample.weights)
    if sample.n_units == N:
        return model.fit(cov_type="HC1")
    return model.fit(cov_type="cluster", cov_kwds={"groups": sample.units})


def unweighted(n, units=None):
    return np.empty((n, 0)), Sample(np.ones(n), np.arange(n) if units is None else units)


def test_differences_from_a_reference_equal_statsmodels(survey):
    shares, groups, controls, sample = survey
    differences = group_shares(shares, groups, controls, sample, reference=1)[1]
    design = np.column_stack([groups == 0, groups == 2, np.ones(N), controls]).astype(float)
    for topic, rows in differences.groupby("topic"):
        fit = oracle(shares[:, topic], design, sample)
        np.testing.assert_allclose(rows["estimate"].iloc[[0, 2]], fit.params[:2], rtol=1e-8)
        np.testing.assert_allclose(rows["error"].iloc[[0, 2]], fit.bse[:2], rtol=1e-8)
        assert rows.iloc[1].drop("topic").isna().all()


def test_means_and_differences_from_the_rest_are_weighted_averages(survey):
    shares, groups, _, sample = survey
    means, differences = group_shares(shares, groups, np.empty((N, 0)), sample, None)
    inside, outside = (np.average(shares[at], 0, sample.weights[at]) for at in (groups == 0, groups != 0))
    np.testing.assert_allclose(means["estimate"][:4], inside)
    np.testing.assert_allclose(differences["estimate"][:4], inside - outside)
    np.testing.assert_allclose(means["error"][::4], oracle(shares[:, 0], np.eye(3)[groups], sample).bse)
    assert (
        (means["low"] > 0) & (means["low"] < means["estimate"]) & (means["estimate"] < means["high"])
    ).all()


def test_slopes_equal_statsmodels(survey):
    shares, _, controls, sample = survey
    x, others = controls[:, 0], controls[:, 1:]
    by_share, by_score = share_slopes(shares, x, others, sample), score_slopes(shares, x, others, sample)
    for topic, share in enumerate(shares.T):
        for table, outcome, cause in ((by_share, share, x), (by_score, x, 10 * share)):
            fit = oracle(outcome, np.column_stack([cause, np.ones(N), others]), sample)
            assert table.loc[topic, ["estimate", "error"]].tolist() == pytest.approx(
                [fit.params[0], fit.bse[0]]
            )


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_adjustment_equals_statsmodels_and_skips_untested_rows(p):
    adjusted = corrected(pd.DataFrame({"p": [np.nan, *p]}))["p_adjusted"].to_numpy()
    assert np.isnan(adjusted[0])
    np.testing.assert_allclose(adjusted[1:], multipletests(p, method="fdr_bh")[1], atol=1e-12)


def runs_with_a_finding(draw, runs=150):
    rng = np.random.default_rng(1)
    return np.mean([corrected(draw(rng))["significant"].any() for _ in range(runs)])


@pytest.mark.parametrize("small", [3, 12, 60])
def test_a_small_group_with_skewed_shares_invents_nothing(small):
    groups = (np.arange(600) < small).astype(int)

    def draw(rng):
        return group_shares(rng.dirichlet([0.02] * 20, 600), groups, *unweighted(600), None)[1]

    assert runs_with_a_finding(draw) <= 0.05


@pytest.mark.parametrize("n_units", [2, 3, 4, 5, 6, 8, 10, 40])
def test_few_units_of_unequal_size_invent_nothing(n_units):
    def draw(rng):
        units = np.repeat(np.arange(n_units), rng.integers(3, 40, n_units))
        shares = 0.6 * rng.dirichlet([0.3] * 10, n_units)[units] + 0.4 * rng.dirichlet([0.1] * 10, len(units))
        return group_shares(shares, units % 2, *unweighted(len(units), units), None)[1]

    assert runs_with_a_finding(draw) <= 0.05


@pytest.mark.parametrize(("n_units", "df"), [(2, None), (4, None), (6, 4), (10, 8)])
def test_groups_of_whole_units_get_the_t_test_of_the_units_means(n_units, df):
    rng, units = np.random.default_rng(6), np.repeat(np.arange(n_units), 40)
    shares = (rng.random(n_units)[units] + rng.random(len(units)) / 50)[:, None] / 2
    test = group_shares(shares, units % 2, *unweighted(len(units), units), 0)[1].iloc[1]
    means = shares.reshape(n_units, -1).mean(axis=1)
    if df is None:
        assert np.isnan(test["p"])
    else:
        assert test["df"] == pytest.approx(df)
        assert test["p"] == pytest.approx(stats.ttest_ind(means[::2], means[1::2]).pvalue, rel=0.05)


def test_intervals_cover_the_true_mean_of_a_small_group():
    rng, groups = np.random.default_rng(2), (np.arange(300) < 15).astype(int)
    draws = [
        group_shares(rng.dirichlet([0.03] * 20, 300), groups, *unweighted(300), None)[0] for _ in range(40)
    ]
    small = pd.concat(draws).query("group == 1")
    assert small["small_base"].all()
    assert ((small["low"] <= 0.05) & (small["high"] >= 0.05)).mean() >= 0.94


def test_a_planted_difference_is_found():
    rng, groups = np.random.default_rng(3), np.arange(600) % 2
    shares = np.stack([rng.dirichlet([0.1 + 0.15 * group] + [0.1] * 9) for group in groups])
    tests = corrected(group_shares(shares, groups, *unweighted(600), reference=0)[1]).iloc[10:]
    assert tests["significant"].iloc[0]
    assert tests["estimate"].iloc[0] == pytest.approx(0.25 / 1.15 - 0.1, abs=0.05)


def test_a_group_that_is_one_unit_is_not_tested():
    units = np.arange(200) // 10
    shares = np.random.default_rng(4).dirichlet([1] * 3, 200)
    differences = group_shares(shares, (units == 0).astype(int), *unweighted(200, units), None)[1]
    assert differences["estimate"].notna().all()
    assert differences["p"].isna().all()


def test_a_control_that_repeats_the_groups_leaves_no_estimate():
    groups = np.arange(100) % 2
    shares = np.random.default_rng(5).dirichlet([1] * 3, 100)
    differences = group_shares(shares, groups, groups[:, None] * 2.0, unweighted(100)[1], None)[1]
    assert differences["estimate"].isna().all()
