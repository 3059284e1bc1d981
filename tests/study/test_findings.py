import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from ntma import InputError
from ntma.study import Between
from ntma.study.columns import levels_of
from tests.study.surveys import BLANK, NON_ANSWER, THEMES, survey, topic_of


def test_each_label_and_tag_goes_with_its_theme(by_theme, by_tags):
    for study in (by_theme, by_tags):
        strongest = study.drivers().table.groupby("label").first()
        for theme in THEMES:
            assert strongest.loc[theme, ["topic", "significant"]].tolist() == [topic_of(study, theme), True]


def test_delivery_lowers_the_rating_and_staff_raises_it(by_rating):
    table = by_rating.drivers().table
    assert table["topic"].iloc[[0, -1]].tolist() == [
        topic_of(by_rating, name) for name in ("staff", "delivery")
    ]
    assert table["low"].iloc[0] > 0.2
    assert table["high"].iloc[-1] < -0.2


@pytest.mark.parametrize("measure", ["mentions", "share"])
def test_a_weighted_clustered_comparison_equals_statsmodels(by_rating, measure):
    billing = topic_of(by_rating, "billing")
    found = by_rating.compare(
        "region",
        measure=measure,
        reference="South",
        controls=["wave", "year"],
        filters={"year": Between(2019)},
    )
    amount = (by_rating.mentioned if measure == "mentions" else by_rating.shares)[billing].astype(float)
    data = survey().assign(share=amount).drop([BLANK, NON_ANSWER]).query("year >= 2019")
    model = smf.wls("share ~ C(region, Treatment('South')) + wave + year", data, weights=data["weight"])
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": pd.factorize(data["household"])[0]})
    north = found.table.set_index(["group", "topic"]).loc["North", billing]
    assert north[["difference", "difference_error"]].tolist() == pytest.approx(
        [fit.params.iloc[1], fit.bse.iloc[1]]
    )
    assert north["significant"]
    assert (found.n, found.n_units) == (len(data), data["household"].nunique())
    assert "clustered by “household”" in found.note
    assert "Weighted by “weight”" in found.note


def test_filters_combine_and_small_bases_are_flagged(by_theme):
    found = by_theme.compare("wave", filters={"region": ["North"], "year": ["2018", "2019"]})
    data = survey().drop([BLANK, NON_ANSWER]).query("region == 'North' and year <= 2019")
    assert (
        found.table.groupby("group", sort=False)["n"].first().to_dict()
        == data["wave"].value_counts().to_dict()
    )
    assert found.table["group"].unique().tolist() == ["wave 1", "wave 2", "wave 10"]
    assert found.table["small_base"].all()
    assert by_theme.compare("wave", filters={"region": ["North"], "year": Between(high=2019)}).n == found.n


def test_the_website_grows_over_the_years(by_theme, by_rating):
    website, found = topic_of(by_theme, "website"), by_theme.trend(measure="share")
    line = found.table.query("topic == @website")
    assert line["period"].tolist() == [str(year) for year in range(2018, 2024)]
    np.testing.assert_allclose(
        line["estimate"], by_theme.shares[website].groupby(survey()["year"]).mean(), rtol=1e-5
    )
    assert found.tests.query("significant and estimate > 0")["topic"].tolist() == [website]
    assert set(by_rating.trend("year", by="region").tests["group"]) == {"North", "South"}


def test_mentions_and_net_promoter_scores(by_rating):
    data, staff = survey(), topic_of(by_rating, "staff")
    mentioning = data[by_rating.mentioned[staff]]
    row = by_rating.mentions().table.loc[staff]
    assert row[["mentions", "out_of"]].tolist() == [len(mentioning), len(data) - 2]
    assert row["mean_score"] == pytest.approx(np.average(mentioning["rating"], weights=mentioning["weight"]))
    totals = by_rating.score_totals(weighted=False)
    assert totals["n"].tolist() == [len(data), len(data) - 2, 2]
    nps = 100 * ((data["rating"] >= 9).mean() - (data["rating"] <= 6).mean())
    assert totals.loc["Everyone", "nps"] == pytest.approx(nps)


def test_questions_without_an_answer_name_the_cause(by_theme, unlabelled):
    for ask, message in [
        (unlabelled.drivers, "no label"),
        (unlabelled.trend, "no date"),
        (lambda: by_theme.trend("region"), "neither dates nor years"),
        (lambda: by_theme.compare("region", controls=["region"]), "cannot be told apart"),
        (lambda: by_theme.compare("region", reference="West"), "West"),
        (lambda: by_theme.compare("region", filters={"wave": ["wave 3"]}), "no level “wave 3”"),
        (lambda: by_theme.compare("region", filters={"year": Between(2030)}), "Loosen"),
    ]:
        with pytest.raises(InputError, match=message):
            ask()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.Series([10.0, 2, None, 2.5]), ["2", "2.5", "10"]),
        (pd.Series(np.arange(100.0)), ["0 to 19", "20 to 39", "40 to 59", "60 to 79", "80 to 99"]),
        (pd.Series([0.0] * 90 + list(range(1, 15))), ["0", "1 to 14"]),
        (pd.Series(pd.to_datetime(["2020-01-01", None, "2021-01-01"])), ["2020", "2021"]),
        (pd.Series(pd.date_range("2020-01-15", "2020-07-20")), [f"2020-0{month}" for month in range(1, 8)]),
    ],
)
def test_levels_are_few_ordered_and_readable(values, expected):
    levels = levels_of(values)
    assert levels.cat.categories.tolist() == expected
    assert levels.isna().tolist() == values.isna().tolist()


def test_a_groups_change_spans_only_its_own_dates(by_theme):
    by_year = by_theme.trend(by="year").tests  # each group lies on one date, so none can have changed
    assert by_year["estimate"].isna().all()
    late = {"year": ["2021", "2022", "2023"]}
    alone = by_theme.trend(filters=late | {"region": ["North"]}).tests["estimate"]
    among = by_theme.trend(by="region", filters=late).tests.query("group == 'North'")["estimate"]
    assert among.tolist() == pytest.approx(alone.tolist())
