import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ntma import InputError, Study
from ntma.study import Query
from ntma.study.curation import Curation
from ntma.study.edits import Edit
from ntma.study.topics import Topics, TrainedTopics
from ntma.topics.frame import CodeFrame


def test_a_merge_adds_shares_mixes_words_and_touches_nothing_else(editable, by_theme):
    assert editable.merge([3, 1]) == 1
    before, sizes = by_theme.topics, by_theme.topics["share"]
    assert editable.topics.index.tolist() == [0, 1, 2]
    pd.testing.assert_frame_equal(editable.topics.loc[[0, 2]], before.loc[[0, 2]])
    pd.testing.assert_frame_equal(editable.topic_words(0, by="frex"), by_theme.topic_words(0, by="frex"))
    np.testing.assert_allclose(editable.shares[1], by_theme.shares[1] + by_theme.shares[3])
    mixed = (sizes[1] * by_theme.beta.loc[1] + sizes[3] * by_theme.beta.loc[3]) / (sizes[1] + sizes[3])
    np.testing.assert_allclose(editable.beta.loc[1], mixed, rtol=1e-5)
    assert editable.documents["prediction"].equals(by_theme.documents["prediction"])
    assert editable.methods()["merged"] == [[1, 3]]

    text = " ".join(before.loc[3, "words"][:5])
    merged, plain = editable.explain(text), by_theme.explain(text)
    assert set(merged.tokens["topic"]) == {1}
    assert merged.score == plain.score
    assert merged.by_topic[1] == pytest.approx(plain.by_topic[1] + plain.by_topic[3])
    assert merged.shares[3] == 0


def test_edits_show_everywhere_at_once_and_can_be_undone(editable, by_theme):
    other_tab, revision = Study.open(editable.folder), editable.revision
    assert len(other_tab.documents)
    editable.rename(2, "  Late\nparcels ")
    editable.hide(0)
    assert other_tab.revision != revision
    assert other_tab.topics["name"].loc[2] == "Late parcels"
    assert "topic_2 Late parcels" in other_tab.table()
    assert set(other_tab.documents["topic"].dropna()) == set(other_tab.drivers().table["topic"]) == {1, 2, 3}
    assert other_tab.all_topics["hidden"].tolist() == [True, False, False, False]
    assert other_tab.undo().startswith("Hid ")
    assert editable.undo().endswith("to “Late parcels”")
    assert editable.undo() is None
    pd.testing.assert_frame_equal(editable.documents, by_theme.documents)


def test_impossible_edits_are_refused_and_not_saved(editable):
    editable.merge([0, 1, 2], "Most")
    editable.hide(3)
    for edit in (
        lambda: editable.merge([1, 2]),
        lambda: editable.hide(0),
        lambda: editable.rename(4, "x"),
        lambda: editable.rename(-1, "x"),
        lambda: editable.rename(0, " "),
    ):
        with pytest.raises(InputError):
            edit()
    assert len(editable.history) == 2
    assert editable.topic_names[2] == "Most"


def test_two_processes_lose_no_edit(editable):
    code = (
        "import sys, ntma; s = ntma.Study.open(sys.argv[1]); print(flush=True); input()\n"
        "for i in range(25): s.rename(1, f'b{i}')"
    )
    arguments = [sys.executable, "-c", code, editable.folder]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as other:
        other.stdout.readline()
        other.stdin.write(b"\n")
        for i in range(25):
            editable.rename(0, f"a{i}")
    assert len(editable.history) == 50
    assert editable.topics["name"].tolist()[:2] == ["a24", "b24"]


def trained(beta):
    beta = beta / beta.sum(axis=1, keepdims=True)
    return TrainedTopics(
        beta, [f"w{i}" for i in range(beta.shape[1])], beta.sum(axis=0), np.full(len(beta), 1 / len(beta))
    )


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.lists(st.integers(0, 5), min_size=1, max_size=3), max_size=6))
def test_any_merges_keep_shares_and_words_summing_to_one(merges):
    rng = np.random.default_rng(0)
    curation = Curation(CodeFrame.unedited(6)).after(Edit("merge", tuple(ids), "") for ids in merges)
    topics = Topics(trained(rng.random((6, 30))), curation.frame, None)
    np.testing.assert_allclose(topics.fold(rng.dirichlet(np.ones(6), 4)).sum(axis=1), 1)
    np.testing.assert_allclose(topics.beta.sum(axis=1), 1)
    assert all(topic == min(members) for topic, members in topics.members.items())


def test_several_topics_are_hidden_together_or_not_at_all(editable):
    with pytest.raises(InputError, match="nothing was hidden"):
        editable.hide([0, 1, 2, 3])
    assert editable.history == []
    editable.hide([0, 2])
    assert editable.topic_ids == [1, 3]
    hid = editable.undo()
    assert (editable.topic_ids, editable.undone) == ([0, 1, 2, 3], [hid])
    assert (Study.open(editable.folder).redo(), editable.redo(), editable.topic_ids) == (hid, None, [1, 3])
    editable.undo()
    editable.rename(0, "A new branch")
    assert editable.redo() is None


def test_an_edit_acts_only_on_what_was_seen(editable):
    seen = editable.revision
    Study.open(editable.folder).merge([0, 1])
    for stale in (
        partial(editable.hide, 0),
        partial(editable.hide, 1),
        partial(editable.merge, [1, 2]),
        editable.undo,
    ):
        with pytest.raises(InputError, match="changed since you saw"):
            stale(seen=seen)
    editable.hide(2, seen=seen)
    with pytest.raises(InputError, match="changed since you saw"):
        editable.hide(2, seen=seen)
    seen = editable.revision
    editable.measure_stability(runs=1)
    assert editable.undo(seen=seen).startswith("Hid")
    assert len(editable.history) == 1


def test_a_trace_of_a_visible_topic_is_not_the_main_one_of_a_hidden_topics_documents(editable):
    rows = editable.quotes(0, 5).index
    assert editable.summarise(rows).main_topic == editable.main_topic(editable.explain(rows[0]).shares) == 0
    listed = editable.find(Query(topic=0))
    editable.hide(0)
    assert (
        editable.summarise(rows).main_topic is editable.main_topic(editable.explain(rows[0]).shares) is None
    )
    assert editable.find(Query(topic=0)).tolist() == listed.tolist()
