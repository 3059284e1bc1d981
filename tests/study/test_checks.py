"""Checked counts, with a reviewer who knows the truth. Nothing is trained."""

from dataclasses import replace

import numpy as np
import pytest

from ntma.report.counts import check_in_words, most_raised
from ntma.study import mentions
from ntma.study.checks import PAYS_FROM, Checks, lottery
from ntma.study.edits import Ruling
from ntma.study.findings import compare, drivers
from ntma.topics.sources import WholeTexts
from tests.study.test_headlines import N, at_rates, observed, said

TOPICS = [0, 1]
RANDOM = np.random.default_rng(0)
TRUTH = at_rates(RANDOM, 0.12, 0.3)
FOUND = TRUTH | at_rates(RANDOM, 0.4, 0)  # most of what the first topic lists is wrong
ORDER = lottery(np.ones(N, bool))


def reviewed(at_random, *, chosen=(), skipped=(), waves=(), digests=None):
    digests = np.arange(N, dtype=np.uint64) if digests is None else digests
    scored = WholeTexts(np.zeros((N, 2)), np.ones(N, bool), digests)
    rulings = {
        int(scored.digests[row]): Ruling(
            row, frozenset(np.flatnonzero(TRUTH[row])), frozenset(TOPICS), random
        )
        for rows, random in ((at_random, True), (chosen, False))
        for row in rows
    }
    taught = np.where(np.isin(np.arange(N), chosen)[:, None], TRUTH, FOUND)
    return Checks(
        scored=scored,
        drawn=scored.copies(scored.digests[[*at_random, *skipped]]),
        rulings=rulings,
        waves=waves,
        members={topic: [topic] for topic in TOPICS},
        listed=lambda topic: np.where(scored.copies(rulings), TRUTH[:, topic], taught[:, topic]),
        proposed=lambda topic: taught[:, topic],
        untaught=lambda topic: FOUND[:, topic],
    )


def study_with(checks, columns=None, **roles):
    listed = np.column_stack([checks.listed(topic) for topic in TOPICS])
    return observed(listed, columns or {}, fields={"checks": checks}, **roles)


def counts_of(data):
    return mentions.count(data).table.assign(may_lead=True).sort_values("count", ascending=False)


def test_a_small_check_corrects_nothing_and_says_how_many_more_to_review():
    counts = counts_of(study_with(reviewed(ORDER[:6])))
    assert not counts["checked"].any()
    assert counts["count"].equals(counts["mentions"])
    assert check_in_words(counts).endswith(f"Review {PAYS_FROM - 6} more.")
    assert reviewed(ORDER[:0], skipped=ORDER[:20]).counts(TOPICS)["more_to_check"].eq(PAYS_FROM).all()
    assert [reviewed(ORDER[:n]).is_checked(0) for n in (PAYS_FROM - 1, PAYS_FROM)] == [False, True]


def test_a_large_check_changes_the_figure_and_the_topic_that_leads():
    counts = counts_of(study_with(reviewed(ORDER[:150])))
    food = counts.loc[0]
    assert food["count_low"] < TRUTH[:, 0].sum() < food["count_high"] < food["mentions"] / 2
    assert counts["refuted"].to_dict() == {1: False, 0: True}
    sentence = most_raised(counts)
    assert sentence.index("“Staff”") < sentence.index("“Food”")
    assert f"about {food['count']} (" in sentence
    assert "refutes the listed answers of “Food”" in check_in_words(counts)
    assert f"{food['count_low']:.0f} to {food['count_high']:.0f}; {food['mentions']:,} listed" in sentence


def test_corrections_after_the_check_are_not_subtracted_twice():
    wrong = np.setdiff1d(np.flatnonzero(FOUND[:, 0] & ~TRUTH[:, 0]), ORDER[:151])
    before = reviewed(ORDER[:150]).counts(TOPICS).loc[0]
    after = reviewed(ORDER[:150], chosen=wrong[:700]).counts(TOPICS).loc[0]
    assert after["estimate"] == pytest.approx(before["estimate"])
    assert after["low"] < TRUTH[:, 0].sum() < after["high"]
    everything = reviewed(ORDER[:150], chosen=ORDER[151:], skipped=ORDER[150:151]).counts(TOPICS).loc[0]
    assert everything["estimate"] == pytest.approx(TRUTH[:, 0].sum(), abs=1)


def test_a_new_wave_is_unchecked_until_its_own_rows_are_reviewed():
    waves = [N // 2, N // 2]
    old, new = ORDER[ORDER < N // 2], ORDER[ORDER >= N // 2]
    for drawn in ([], new[:60]):
        checks = reviewed(old[:150], skipped=drawn, waves=waves)
        counts = checks.counts(TOPICS)
        assert counts[["n_checked", "more_to_check"]].to_numpy().tolist() == [[0, PAYS_FROM // 2]] * 2
        assert checks.counts(TOPICS, np.arange(N) < N // 2)["checked"].all()
        assert checks.refuted(TOPICS) == [0]
    caught_up = reviewed([*old[:150], *new[: PAYS_FROM // 2]], waves=waves)
    assert caught_up.is_checked(0)
    assert set(caught_up.sample(0)) == {*old[: PAYS_FROM // 2], *new[: PAYS_FROM // 2]}


def test_skips_do_not_end_the_sample_and_far_copies_do_not_join_it():
    digests = np.arange(N, dtype=np.uint64)
    digests[ORDER[1000:1500]] = digests[ORDER[5]]
    checks = reviewed(ORDER[3:103], skipped=[*ORDER[:3], *ORDER[103:1000]], digests=digests)
    assert checks.sample(0).tolist() == ORDER[3:103].tolist()


def test_a_group_is_corrected_only_from_its_own_random_rows():
    side = np.where((RANDOM.random(N) < 0.1 + 0.3 * TRUTH[:, 1]), "few", "many")
    found = compare(study_with(reviewed(ORDER[:200]), {"side": side}), "side")
    staff = found.table.query("topic == 1").set_index("group")
    assert staff["checked"].to_dict() == {"few": False, "many": True}
    assert staff.loc["many", "count_low"] <= TRUTH[side == "many", 1].sum() <= staff.loc["many", "count_high"]
    assert said(found)[0].startswith("“Staff” comes up more")
    assert ", unchecked)" in said(found)[0]


def test_findings_that_the_check_refutes_do_not_lead():
    mistaken = FOUND[:, 0] & ~TRUTH[:, 0]
    columns = {
        "score": RANDOM.normal(size=N) - 2 * mistaken - TRUTH[:, 1],
        "side": RANDOM.random(N) < mistaken / 2,
    }
    data = study_with(reviewed(ORDER[:150]), columns, label="score")
    for ask in (drivers, lambda data: compare(data, "side")):
        assert "“Food”" in said(ask(replace(data, checks=None)))[0]
        assert not any("“Food”" in sentence for sentence in said(ask(data)))
    assert said(drivers(data))[0].startswith("About ")


def test_a_difference_that_both_groups_own_checks_do_not_bear_out_does_not_lead():
    """The model finds the topic in one group only, although both raise it alike and the total is right."""
    side = np.arange(N) % 2 == 0
    lopsided = np.column_stack(
        [
            TRUTH[:, 0],
            np.where(side, TRUTH[:, 1] | (np.arange(N) % 10 == 0), TRUTH[:, 1] & (np.arange(N) % 4 == 1)),
        ]
    )
    masks = dict.fromkeys(["listed", "proposed", "untaught"], lambda topic: lopsided[:, topic])
    data = study_with(replace(reviewed(ORDER[:400]), **masks), {"side": side})
    assert data.refuted == []
    assert "“Staff”" in said(compare(replace(data, checks=None), "side"))[0]
    assert said(compare(data, "side"))[0].startswith("No topic differs")
