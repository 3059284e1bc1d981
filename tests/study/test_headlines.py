"""Findings and their sentences on mentions made here, so that the truth is exact and nothing is trained."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import sparse

from ntma import InputError
from ntma.analysis.effects import PassageTones
from ntma.report.charts import findings as charts
from ntma.report.counts import by_tone, tone_parts
from ntma.report.sentences import filters_in_words, headlines, main_findings, outcome_moved
from ntma.study import Between, mentions
from ntma.study.columns import Columns, describe_columns
from ntma.study.findings import compare, compare_waves, drivers, trend
from ntma.study.observations import Observations
from tests.study.surveys import corpus_of

NAMES = ["Food", "Staff", "Wifi", "Seats"]
N = 2400


def observed(raised, columns, *, fields=None, n_tokens=10, **roles):
    corpus = corpus_of(pd.DataFrame({"comment": ["Some words"] * len(raised), **columns}), **roles)
    units = np.arange(len(raised)) if corpus.units is None else pd.factorize(corpus.units)[0]
    return Observations(
        columns=Columns(corpus),
        results=pd.DataFrame({"status": "ok", "unit": units, "finding_weight": 1.0, "n_tokens": n_tokens}),
        basis="",
        outcome_name=corpus.roles.label,
        topics=pd.DataFrame({"name": [*NAMES, *map(str, range(4, 30))][: raised.shape[1]]}),
        shares=pd.DataFrame(raised / raised.sum(axis=1, keepdims=True).clip(1)),
        mentioned=pd.DataFrame(raised),
        **fields or {},
    )


def at_rates(rng, *rates, n=N):
    return rng.random((n, len(rates))) < np.column_stack(np.broadcast_arrays(*rates, np.zeros(n))[:-1])


def toned(tone):
    """The fields of `Observations` for one passage a mention, whose tone is NaN where there is no mention."""
    rows, topics = np.nonzero(~np.isnan(tone))
    on = sparse.csr_matrix(np.eye(tone.shape[1], dtype=bool)[topics])
    words = np.select([tone < -0.35, tone > 0.35, ~np.isnan(tone)], ["complaint", "praise", "neutral"], None)
    return {"feelings": pd.DataFrame(words), "passages": PassageTones(rows, tone[rows, topics], on)}


def said(found, label=None):
    return [sentence.title for sentence in headlines(found, label)]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_impact_is_how_many_raise_a_topic_times_their_gap(rng):
    raised, age = at_rates(rng, 0.4, 0.05, 0.2, 0.2), rng.normal(size=N)
    columns = {
        "score": raised @ [-1, -3, 0, 0] + age + rng.normal(size=N),
        "age": age,
        "w": rng.uniform(1, 3, N),
    }
    found = drivers(observed(raised, columns, label="score", weight="w"), controls=["age"])
    food = found.table.set_index("name").loc["Food"]
    data = pd.DataFrame(columns).assign(food=raised[:, 0].astype(float))
    fit = smf.wls("score ~ food + age", data, weights=data["w"]).fit(cov_type="HC1")
    assert [food["estimate"], food["error"]] == pytest.approx([fit.params["food"], fit.bse["food"]])
    assert food["impact"] == pytest.approx(fit.params["food"] * np.average(data["food"], weights=data["w"]))
    assert food["impact_low"] < -0.4 < food["impact_high"]
    assert said(found)[0].startswith(f"{raised[:, 0].sum():,} of 2,400 (")  # counted, never weighted
    assert [each.topic.name for each in headlines(found)] == ["Food", "Staff"]
    assert "estimate: weighted, adjusted" in headlines(found)[0].detail


def test_topics_that_only_mirror_the_real_driver_do_not_lead(rng):
    raised = np.eye(4, dtype=bool)[rng.integers(0, 4, N)]
    found = drivers(observed(raised, {"score": rng.normal(8, 1, N) - 3 * raised[:, 2]}, label="score"))
    assert found.table["significant"].all()
    assert [each.topic.name for each in headlines(found)] == ["Wifi"]


def reviews(rng):
    """Food matters, and its praise and complaints cancel. The angry also complain of Wifi, which does not."""
    tone = np.where(at_rates(rng, 0.6, 1, 0, 1), rng.choice([-0.8, 0.8], (N, 4)), np.nan)
    mood = tone[:, 1] + tone[:, 3]
    tone[:, 2] = np.where(rng.random(N) < 0.3 - 0.17 * mood, -0.8, np.nan)
    return ~np.isnan(tone), 5 + np.nansum(tone[:, [0, 1, 3]], axis=1) + rng.normal(size=N), toned(tone)


def test_complaints_and_praise_are_ranked_apart_and_anger_is_no_driver(rng):
    raised, rating, fields = reviews(rng)
    plain = drivers(observed(raised, {"rating": rating}, label="rating")).table.set_index("name")
    assert plain["significant"][["Food", "Wifi"]].tolist() == [False, True]

    data = observed(raised, {"rating": rating}, fields=fields, label="rating")
    found = drivers(data)
    gaps = found.by_tone.set_index(["name", "tone"])
    assert gaps["estimate"]["Food"][["complaint", "praise"]].tolist() == pytest.approx([-0.8, 0.8], abs=0.15)
    assert not gaps["significant"]["Wifi"].any()
    assert not found.table.set_index("name")["significant"]["Wifi"]
    complaints = (fields["feelings"][0] == "complaint").sum()
    assert said(found)[0].startswith(f"{complaints} of 2,400")
    assert "complain about “Food”, and their “rating” is 0." in said(found)[0]
    seen = rating[~raised[:, 0]].mean() - rating[fields["feelings"][0] == "complaint"].mean()
    assert gaps["plain_gap"]["Food", "complaint"] == pytest.approx(-seen)
    assert said(found)[0].endswith(" lower overall).")
    assert mentions.count(data).table.loc[0, "complaint"] == complaints


def test_an_answer_with_one_remark_keeps_its_plain_gap(rng):
    topics = rng.integers(0, 4, N)
    raised, tone = np.eye(4, dtype=bool)[topics], np.array([-0.8, 0.8, 0.0, 0.5])[topics]
    score = rng.normal(np.array([3, 9, 6, 7])[topics])
    fields = toned(np.where(raised, tone[:, None], np.nan))
    first = drivers(observed(raised, {"score": score}, fields=fields, label="score")).by_tone.iloc[0]
    assert first["estimate"] == pytest.approx(score[topics == 0].mean() - score[topics != 0].mean())


@pytest.mark.parametrize(("praised", "verb"), [(0.0, "complain about"), (-1.0, "raise")])
def test_those_who_praise_are_not_counted_with_the_unhappy(rng, praised, verb):
    topics, side = rng.integers(0, 4, N), rng.choice(3, N, p=[0.2, 0.5, 0.3])
    raised, tone = np.eye(4, dtype=bool)[topics], np.array([-0.8, 0.0, 0.8])[side]
    score = rng.normal((topics == 0) * np.array([-1.0, -1.0, praised])[side], 0.5)
    fields = toned(np.where(raised, tone[:, None], np.nan))
    found = drivers(observed(raised, {"score": score}, fields=fields, label="score"))
    assert f"{verb} “Food”" in said(found)[0]


def test_complaints_lead_also_where_the_outcome_is_a_class_or_runs_backwards(rng):
    raised, rating, fields = reviews(rng)
    for outcome, ending in (
        (np.where(rating < 5, "left", "stayed"), "likely to be “left”"),
        (-rating, "higher"),
    ):
        first = said(drivers(observed(raised, {"y": outcome}, fields=fields, label="y")))[0]
        assert "complain about “Food”" in first
        assert f"{ending}, other remarks being equal" in first


def test_barred_topics_and_rows_coded_with_the_outcome_in_view_make_no_headline(rng):
    raised, score = at_rates(rng, 0.3, 0, 0.3, 0.3), rng.normal(size=N)
    raised[:, 1] = coded = score < -1.5  # a coder who saw the score gave Staff to the unhappy
    data = observed(raised, {"score": score - raised[:, 0], "side": np.arange(N) % 2}, label="score")
    assert {each.topic.name for each in headlines(drivers(data))} == {"Food", "Staff"}
    data = replace(data, saw_outcome=coded)
    found = drivers(data)
    assert [each.topic.name for each in headlines(found)] == ["Food"]
    assert (found.n, found.table.set_index("name")["mentions"]["Staff"]) == (N - coded.sum(), coded.sum())
    assert f"{coded.sum()} rows that a person coded with the outcome in view" in found.note
    assert (compare(data, "score").n, compare(data, "side").n) == (found.n, N)
    assert "clearly enough to lead with" in said(drivers(replace(data, never_lead=frozenset({0}))))[0]


def test_a_group_headline_gives_the_count_and_never_rests_on_a_handful(rng):
    region = np.array(["North", "South", "West"])[np.arange(N) % 3].astype(object)
    region[:5] = "Isles"
    raised = at_rates(rng, 0.15 + 0.24 * (region == "North"), 0.05 + (region == "Isles"), 0.2, 0.2)
    data = observed(raised, {"region": region, "member": np.arange(N) % 2 == 0})
    found = compare(data, "region")
    assert found.table.query("group == 'Isles' and name == 'Staff'")["significant"].all()
    north = raised[region == "North", 0]
    assert len(said(found)) == 1
    assert said(found)[0].startswith(
        f"“Food” comes up more where “region” is “North”: {north.sum()} of {len(north)}"
    )
    assert compare(data, "member", reference=True).reference.casefold() == "true"
    filtered = compare(data, "member", filters={"region": ["North"]})
    assert filtered.basis == f"{len(north)} of 2,400 answers, after the filter."
    assert main_findings([filtered]) == []


def test_a_summary_of_many_questions_asks_more_of_each():
    side = np.arange(N) % 2
    found = compare(observed((np.arange(N) < 480 + 105 * side)[:, None], {"side": side}), "side")
    assert 0.05 / 6 < headlines(found)[0].p < 0.05
    assert (len(main_findings([found])), main_findings([found] * 6)) == (1, [])


def test_no_difference_is_claimed_where_nothing_was_tested(rng):
    data = observed(
        at_rates(rng, 0.3, 0.3), {"shop": np.arange(N) % 4, "town": np.arange(N) % 2}, unit="shop"
    )
    assert said(compare(data, "town")) == [
        "Whether any topic differs by “town” could not be tested: too few independent units."
    ]
    assert mentions.count(data).table[["units", "out_of_units"]].to_numpy().tolist() == [[4, 4]] * 2


def test_ids_are_not_offered_and_tags_are_compared_one_by_one(rng):
    ticked = at_rates(rng, 0.5, 0.5, 0.5)
    columns = {
        "respondent": rng.integers(1000, 1500, N),
        "line": np.arange(N),
        "age": rng.integers(18, 80, N),
        "uses": [";".join(np.array(["app", "shop", "web"])[row]) for row in ticked],
        "store": [f"store {number}" for number in rng.zipf(1.3, N) % 900],
    }
    data = observed(at_rates(rng, 0.1 + 0.3 * ticked[:, 0], 0.2), columns, segments=["store"])
    assert [column["name"] for column in describe_columns(data.columns.corpus)] == ["age", "uses", "store"]
    sizes = compare(data, "uses").table.groupby("group")["n"].first()
    assert sizes.to_dict() == dict(zip(["app", "shop", "web"], ticked.sum(axis=0), strict=True))
    assert data.columns.passing({"uses": ["web"]}).tolist() == ticked[:, 2].tolist()
    stores = compare(data, "store")
    assert stores.table.query("topic == 0")["n"].agg(["size", "sum"]).tolist() == [31, N]
    assert "taken together" in stores.note


MONTH = np.arange(N) * 12 // N
DATES = pd.Timestamp("2024-01-01") + pd.to_timedelta(MONTH * 30.5 + 1 + np.arange(N) % 25, "D").floor("D")


@pytest.mark.parametrize(
    ("rate", "words"),
    [
        (0.1 + 0.3 * MONTH / 11, "of answers in January–February 2024 to"),
        (0.1 + 0.01 * MONTH + 0.3 * (MONTH == 11), "of answers in December 2024, from"),
        (0.1 + 0.3 * (MONTH == 4), "of answers in May 2024, from"),
        (0.1 + 0.3 * (MONTH == 10), "spiked to"),
        (0.45 - 0.06 * abs(MONTH - 7), "rose and then fell"),
        (0.1 + 0.3 * (MONTH > 3), "rose from"),
        (0.3, "No topic changed over time by more than chance."),
    ],
)
def test_each_shape_over_time_is_named_for_what_it_is(rng, rate, words):
    found = trend(observed(at_rates(rng, rate, 0.2, 0.2), {"date": DATES}, date="date"))
    assert words in said(found)[0]


def test_a_change_in_who_answered_does_not_lead_and_is_called_that(rng):
    phone = rng.random(N) < 0.1 + 0.07 * MONTH
    raised = at_rates(rng, 0.1 + 0.6 * phone, 0.1 + 0.02 * MONTH)
    columns = {
        "date": DATES,
        "channel": np.where(phone, "phone", "web"),
        "half": np.where(MONTH < 6, "a", "b"),
    }
    real, of_mix = said(trend(observed(raised, columns, date="date", segments=["channel", "half"])))
    assert real.startswith("Mentions of “Staff” rose from")
    assert "mix" not in real
    assert of_mix.startswith("Mentions of “Food” rose from")
    assert of_mix.endswith("This may be only a change in the mix of “channel”.")


@pytest.mark.parametrize("seed", range(2))
def test_no_finding_comes_from_length_alone_and_a_real_one_survives(seed):
    """Each word raises each topic by the same chance. Later, southern and unhappy writers use fewer."""
    rng = np.random.default_rng(seed)
    south = rng.random(N) < 0.5
    score = rng.normal(size=N)
    length = np.ceil(rng.lognormal(4 - 0.12 * MONTH - 0.7 * south + 0.4 * score, 0.5))
    by_length = at_rates(rng, *(1 - (1 - chance) ** length for chance in np.geomspace(0.002, 0.03, 8)))
    real = at_rates(rng, 0.1 + 0.02 * MONTH + 0.2 * south + 0.2 * (score < 0))
    columns = {"date": DATES, "south": south, "score": score, "wave": np.where(MONTH < 6, "one", "two")}
    roles = {"date": "date", "label": "score", "fields": {"wave_column": "wave"}, "n_tokens": length}
    for ask in (trend, drivers, compare_waves, partial(compare, by="south")):
        found = ask(observed(by_length, columns, **roles), measure="mentions")
        assert (found.table if found.tests is None else found.tests)["significant"].sum() >= 6
        assert said(found)[0].endswith("beyond what the length of answers explains.")
        found = ask(observed(np.hstack([real, by_length]), columns, **roles), measure="mentions")
        assert {each.topic.name for each in headlines(found)} == {"Food"}


def test_a_trend_is_given_as_the_rates_seen_at_its_ends(rng):
    raised = at_rates(rng, 0.05 + 0.6 * (MONTH > 5))  # a line through a step overshoots at both ends
    found = trend(observed(raised, {"date": DATES}, date="date"))
    assert found.tests.loc[0, "estimate"] > 0.8
    assert said(found) == [
        f"Mentions of “Food” rose from {raised[:400].mean():.0%} of answers in January–February 2024 "
        f"to {raised[-400:].mean():.0%} in November–December 2024."
    ]
    few = trend(observed(raised[::5], {"date": DATES[::5]}, date="date"))
    assert f"{raised[:600:5].mean():.0%} of answers in January–March 2024" in said(few)[0]


def test_the_summary_says_when_the_outcome_itself_has_moved(rng):
    raised = at_rates(rng, 0.3)
    score = rng.normal(1.7 + 1.8 * MONTH / 11, 1)
    columns = {"date": DATES, "rating": score, "wave": np.where(MONTH < 6, "one", "two")}
    data = observed(raised, columns, date="date", label="rating", fields={"wave_column": "wave"})
    for found, early, late, n in (
        (trend(data), "January–February 2024", "November–December 2024", 400),
        (compare_waves(data), "“one”", "“two”", N // 2),
    ):
        assert main_findings([found])[0][1].title == (
            f"The mean “rating” rose from {score[:n].mean():.2f} in {early} "
            f"to {score[-n:].mean():.2f} in {late}."
        )
    steady = observed(raised, columns | {"rating": rng.permutation(score)}, date="date", label="rating")
    assert outcome_moved(trend(steady)) is None
    peaked = columns | {"rating": rng.normal(3 - abs(MONTH - 5.5) / 5)}
    turned = outcome_moved(trend(observed(raised, peaked, date="date", label="rating")))
    assert re.fullmatch(
        r"The mean “rating” fell from 2\.\d\d in .* to [12]\.\d\d in November–December 2024\.", str(turned)
    )


def test_a_code_for_the_texts_is_no_finding_and_hides_no_trend(rng):
    theme = np.where(rng.random(N) < 0.1 + 0.03 * MONTH, 0, rng.integers(1, 4, N))
    raised = np.eye(4, dtype=bool)[theme] ^ at_rates(rng, *[0.05] * 4)
    columns = {"date": DATES, "theme": np.array(NAMES)[theme]}
    data = observed(raised, columns, date="date", segments=["theme"])
    assert said(compare(data, "theme")) == ["“theme” only restates what the texts say."]
    summary = [sentence.title for _, sentence in main_findings([compare(data, "theme"), trend(data)])]
    assert summary[0].startswith("Mentions of “Food” rose from")
    assert not any("theme" in title for title in summary)


def test_a_mixed_mention_counts_as_both_and_one_with_no_tone_as_neither(rng):
    raised, rating, fields = reviews(rng)
    food = fields["feelings"][0]
    food = food.mask(food.notna() & (rng.random(N) < 0.3), "mixed").mask(rng.random(N) < 0.1)
    fields["feelings"][0] = food
    data = observed(raised, {"rating": rating}, fields=fields, label="rating")
    counts = mentions.count(data).table.loc[0]
    gaps = drivers(data).by_tone.query("topic == 0").set_index("tone")
    for tone in ("complaint", "praise"):
        has_it = food.isin([tone, "mixed"])
        assert counts[tone] == gaps.loc[tone, "mentions"] == has_it.sum()
        plain_gap = rating[has_it].mean() - rating[~raised[:, 0]].mean()
        assert gaps.loc[tone, "estimate"] == pytest.approx(plain_gap, abs=0.15)
    assert sum(tone_parts(counts).values()) == food.count() < counts["mentions"]


def test_a_subject_that_draws_more_complaints_is_not_called_praised():
    counts = pd.DataFrame({"name": NAMES[:3], "complaint": [400, 90, 2], "praise": [300, 200, 3]})
    assert list(by_tone(counts.assign(may_lead=True, refuted=False, checked=False))) == [
        "Most complained of: “Food” (400 answers) and “Staff” (90 answers, though 200 praise it).",
        "More praised than complained of: “Staff” (200 against 90).",
    ]


def test_complaints_are_compared_and_followed_on_their_own(rng):
    raised, _, fields = reviews(rng)
    site = np.where(
        (fields["feelings"][0] == "complaint") & (rng.random(N) < 0.5) | (rng.random(N) < 0.2), "A", "B"
    )
    data = observed(raised, {"site": site, "date": DATES}, fields=fields, date="date")
    complain = (fields["feelings"][0] == "complaint").to_numpy()
    assert said(compare(data, "site", measure="complaints"))[0].startswith(
        f"Complaints about “Food” come up more where “site” is “A”: {complain[site == 'A'].sum()} of"
    )
    by_complaint, steady = compare(data, "site", measure="complaints"), trend(data, measure="complaints")
    summary = [sentence.title for _, sentence in main_findings([by_complaint, steady])]
    assert [title.partition(":")[0] for title in summary] == [said(by_complaint)[0].partition(":")[0]]
    assert trend(data, measure="complaints").table.query("topic == 0")["mentions"].sum() == complain.sum()
    with pytest.raises(InputError, match="no tone"):
        compare(replace(data, feelings=None), "site", measure="praise")


def test_a_trend_is_not_carried_back_to_a_stray_early_date(rng):
    dates = DATES.where(np.arange(N) > 2, pd.Timestamp("2023-01-05"))
    found = trend(observed(at_rates(rng, 0.1 + 0.3 * MONTH / 12), {"date": dates}, date="date"))
    assert found.tests.loc[0, "start"] == "2024-01"
    assert found.tests.loc[0, "estimate"] == pytest.approx(0.3, abs=0.06)


def test_periods_stay_readable_and_the_outcome_is_followed_too(rng):
    score = rng.normal(MONTH, 1)
    data = observed(at_rates(rng, 0.3, 0.2), {"date": DATES, "score": score}, date="date", label="score")
    by_day = trend(data, period="day")
    assert by_day.table["period"].nunique() == 12
    assert "too many to read" in by_day.note
    assert by_day.outcome["estimate"].tolist() == pytest.approx(
        pd.Series(score).groupby(MONTH).mean().tolist()
    )
    few = observed(at_rates(rng, 0.3, n=200), {"date": DATES[::12]}, date="date")
    assert trend(few).table["period"].tolist() == [f"2024 Q{quarter}" for quarter in (1, 2, 3, 4)]


def test_the_last_wave_is_compared_with_the_one_before(rng):
    wave = np.repeat(["wave 1", "wave 2", "wave 10"], N // 3)
    raised = at_rates(rng, 0.4 - 0.2 * (wave == "wave 10"), 0.1 + 0.4 * (wave == "wave 1"))
    data = observed(raised, {"wave": wave})
    with pytest.raises(InputError, match="one wave"):
        compare_waves(data)
    (sentence,) = said(compare_waves(replace(data, wave_column="wave")))
    assert sentence.startswith("Mentions of “Food” fell by")
    assert f"from {raised[800:1600, 0].sum()} of 800" in sentence
    assert f"to {raised[1600:, 0].sum()} of 800" in sentence
    chosen = said(compare_waves(replace(data, wave_column="wave"), "wave 2"))[0]
    assert chosen.startswith("Mentions of “Staff” fell by")
    with pytest.raises(InputError, match="no wave before it"):
        compare_waves(replace(data, wave_column="wave"), "wave 1")


def test_a_wave_with_no_weights_is_still_compared_and_followed(rng):
    later = MONTH >= 6
    raised = at_rates(rng, 0.2 + 0.2 * later)
    weight = np.where(later, np.nan, rng.uniform(1, 3, N))
    columns = {"wave": np.where(later, "two", "one"), "w": weight, "date": DATES}
    data = observed(raised, columns, weight="w", date="date", fields={"wave_column": "wave"})
    found = compare_waves(data)
    assert found.table["estimate"].tolist() == pytest.approx([raised[~later].mean(), raised[later].mean()])
    assert "Not weighted, as there are no weights for “two”" in found.note
    first = mentions.count(data, filters={"wave": ["one"]}).table
    assert first.loc[0, "estimate"] == pytest.approx(np.average(raised[~later, 0], weights=weight[~later]))
    assert trend(data).n == N


def test_long_documents_that_raise_nearly_everything_are_measured_by_share(rng):
    columns = {"side": np.arange(N) % 2}
    assert compare(observed(at_rates(rng, *[0.8] * 10), columns), "side").measure == "share"
    assert compare(observed(at_rates(rng, *[0.2] * 10), columns), "side").measure == "mentions"


@pytest.mark.parametrize(
    ("name", "values", "task", "banded", "is_rating"),
    [
        ("rating", range(11), "regression", True, True),
        ("Would you recommend us?", range(3, 11), "classification", True, True),
        ("stars", range(1, 11), "regression", False, True),
        ("label", range(11), "classification", False, False),
    ],
)
def test_only_net_promoter_questions_get_its_bands(rng, name, values, task, banded, is_rating):
    data = observed(at_rates(rng, 0.3, n=200), {name: rng.choice(values, 200)}, label=name, task=task)
    assert mentions.is_net_promoter(data) == banded
    assert ("mean_score" in mentions.count(data).table) == is_rating
    if is_rating:
        assert ("nps" in mentions.score_totals(data)) == banded
        assert "nps" in mentions.score_totals(data, net_promoter=True)


@pytest.mark.parametrize("seed", range(12))
def test_any_small_study_gives_sentences_and_charts_or_a_reason(seed):
    rng = np.random.default_rng(seed)
    n, n_topics = [4, 12, 70][seed % 3], rng.integers(1, 4)
    raised = at_rates(rng, *rng.choice([0, 0.3, 0.6, 1], n_topics), n=n)
    tone = np.where(raised, rng.choice([-0.8, 0, 0.8], raised.shape), np.nan)
    score = np.nansum(tone, axis=1) + rng.normal(0, 0.1, n)
    columns = {
        "y": score if seed % 4 < 2 else np.where(score > 0, "good", "bad"),
        "side": rng.choice(["a", "b", None], n),
        "date": rng.choice(DATES[::300], n),
        "who": rng.integers(0, n // 2, n),
    }
    fields = toned(tone) | {"wave_column": "side"}
    roles = {"label": "y", "date": "date", "segments": ["side"], "unit": "who" if seed % 2 else None}
    data = observed(raised, columns, fields=fields, **roles)
    study = SimpleNamespace(topics=data.topics, topic_names=data.topics["name"], classes=[], label_column="y")
    for ask, draws in [
        (drivers, [charts.drivers, partial(charts.drivers, tone="praise"), charts.frequency_and_gap]),
        (partial(compare, by="side"), [charts.group_overview, partial(charts.groups, topic=0)]),
        (compare_waves, [charts.waves]),
        (trend, [partial(charts.trends, topics=[0]), charts.outcome_over_time]),
        (partial(trend, by="side"), [partial(charts.trends, topics=[0])]),
    ]:
        with suppress(InputError):
            found = ask(data)
            assert all("nan" not in str(sentence) for sentence in headlines(found))
            assert all("nan" not in draw(study, found).svg().replace("dominant", "") for draw in draws)


def test_a_filter_is_put_in_words():
    filters = {"region": ["North", "South"], "year": Between(2020.0), "plan": []}
    assert filters_in_words(filters) == "region: North or South; year: from 2020"


def test_a_topic_that_its_group_is_named_for_is_no_main_finding():
    rng = np.random.default_rng(0)
    ticket = rng.choice(["With food", "Basic", "Flexible"], N)
    raised = at_rates(rng, 0.2 + 0.5 * (ticket == "With food"), 0.2 + 0.2 * (ticket == "Basic"))
    found = compare(observed(raised, {"ticket": ticket}, segments=["ticket"]), "ticket")
    assert headlines(found)[0].topic.name == "Food"
    assert [sentence.topic.name for _, sentence in main_findings([found])] == ["Staff"]
