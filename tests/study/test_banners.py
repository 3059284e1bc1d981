"""Banner tables, against pandas and statsmodels, and the order of groups."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.multitest import multipletests

from ntma import InputError
from ntma.study.banners import crosstab
from ntma.study.columns import levels_of
from ntma.study.findings import compare
from ntma.study.orders import checked_order
from tests.study.test_headlines import NAMES, N, at_rates, observed, toned

LEVELS = ["Beginner", "Intermediate", "Expert"]


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    step = rng.integers(0, 3, N)
    region = rng.choice(["North", "South"], N).astype(object)
    region[:3] = "Isles"
    region[3:20] = "Coast"
    raised = at_rates(rng, 0.15 + 0.12 * step, 0.2 + 0.2 * (step == 0), 0.1 + 0.2 * (region == "South"), 0.3)
    columns = {"level": np.array(LEVELS)[step], "region": region, "w": rng.uniform(1, 5, N)}
    data = observed(raised, columns, weight="w")
    data = replace(data, topics=data.topics.assign(heading=["Service", "Service", None, "Seats"]))
    table = pd.DataFrame(raised, columns=NAMES).assign(
        Service=raised[:, :2].any(axis=1), Other=~raised.any(axis=1)
    )
    return data, table.astype(float).assign(**columns)


def test_counts_shares_and_letters_equal_an_independent_calculation(survey):
    data, table = survey
    banner = crosstab(data, ["level", "region"])
    assert banner.down["name"].tolist() == ["Service", "Food", "Staff", "Seats", "Wifi", "Other (no topic)"]
    assert banner.across["group"].tolist() == ["Total", *LEVELS, "Coast", "North", "South"]
    cells = banner.table.assign(name=banner.table["name"].str.removesuffix(" (no topic)"))
    for cell in cells.itertuples():
        rows = table if cell.column == "Total" else table[table[cell.column] == cell.group]
        assert (cell.base, cell.count) == (len(rows), rows[cell.name].sum())
        assert cell.rate == pytest.approx(np.average(rows[cell.name], weights=rows["w"]))
        assert cell.weighted_base == pytest.approx(rows["w"].sum() / table["w"].mean())

    letter = banner.across.set_index("group")["letter"]
    expected = dict.fromkeys(zip(cells["name"], cells["group"], strict=True), "")
    for column, groups in (("level", LEVELS), ("region", ["North", "South"])):
        tests = []
        for name in cells["name"].unique():
            fit = smf.wls(f"{name} ~ 0 + {column}", table, weights=table["w"]).fit(cov_type="HC1")
            for pair in combinations(groups, 2):
                contrast = fit.params.index.to_series().str.endswith
                test = fit.t_test(1.0 * contrast(f"[{pair[0]}]") - contrast(f"[{pair[1]}]"))
                tests.append((name, *pair[:: 1 if test.effect[0] > 0 else -1], float(test.pvalue)))
        clear = multipletests([test[-1] for test in tests], method="fdr_bh")[0]
        for name, higher, lower, _ in np.array(tests, dtype=object)[clear]:
            expected[name, higher] = "".join(sorted(expected[name, higher] + letter[lower]))
    assert dict(zip(expected, cells["letters"], strict=True)) == expected
    assert expected["Food", "Expert"] == "AB"


def test_a_group_too_small_to_be_anonymous_is_not_even_named(survey):
    banner = crosstab(survey[0], "region")
    assert "Isles" not in f"{banner.table.to_csv()} {banner.note}"
    assert "1 group of fewer than 5 answers" in banner.note
    assert banner.across.set_index("group")["small_base"]["Coast"]
    with pytest.raises(InputError, match="too few to show"):
        crosstab(survey[0], "level", filters={"region": ["Isles"]})


def test_a_banner_of_complaints_under_a_filter_counts_those_alone(survey):
    data, table = survey
    unhappy = np.arange(N) % 2 == 0
    tone = np.where(data.mentioned, np.where(unhappy, -0.8, 0.8)[:, None], np.nan)
    options = {"measure": "complaints", "filters": {"region": ["South"]}, "weighted": False}
    banner = crosstab(replace(data, **toned(tone)), "level", **options)
    south = table["region"] == "South"
    total = banner.table.query("group == 'Total'").set_index("name")
    assert total["count"].to_dict() == table.loc[south & unhappy, [*NAMES, "Service"]].sum().to_dict()
    assert total["rate"].tolist() == pytest.approx(total["count"] / south.sum())


@pytest.mark.parametrize(
    "order",
    [
        LEVELS,
        ["Low", "Medium", "High", "Don't know"],
        ["Very dissatisfied", "Dissatisfied", "Neutral", "Satisfied"],
        ["Under 18", "18-24", "25-64", "65+", "Prefer not to say"],
        ["Less than 6 months", "6-12 months", "1-2 years", "More than 2 years"],
        ["Under $9,000", "$9,000 to $49,999", "$50k+"],
        ["Mon", "Tue", "Fri"],
        ["East", "High Street", "Low Moor", "West"],
        ["wave 2", "wave 10"],
    ],
)
def test_groups_keep_the_order_of_their_scale(order):
    assert levels_of(pd.Series(order[::-1])).cat.categories.tolist() == order


def test_a_sub_code_follows_its_parent_however_small_it_is(survey):
    data = survey[0]
    topics = data.topics.assign(heading="All")
    by_size = crosstab(replace(data, topics=topics), "level").down["topic"].dropna().tolist()
    within = pd.Series({by_size[3]: by_size[0]}, dtype="Int64")
    nested = crosstab(replace(data, topics=topics.assign(within=within)), "level")
    assert nested.down["topic"].dropna().tolist() == [by_size[at] for at in (0, 3, 1, 2)]


def test_the_users_order_holds_in_comparisons_and_banners(survey):
    data = survey[0]
    order = checked_order("level", ["expert"], LEVELS)
    assert order == ["Expert", "Beginner", "Intermediate"]
    reordered = replace(data, columns=data.columns.in_order({"level": order}))
    assert crosstab(reordered, "level").across["group"].tolist()[1:] == order
    means = [
        compare(each, "level").table.query("topic == 0").set_index("group") for each in (data, reordered)
    ]
    assert means[1].index.tolist() == order
    assert means[1]["estimate"].to_dict() == pytest.approx(means[0]["estimate"].to_dict())
    with pytest.raises(InputError, match="no group “Guru”"):
        checked_order("level", ["Guru"], LEVELS)
