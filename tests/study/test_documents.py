import threading

import numpy as np
import pandas as pd
import pytest

from ntma import InputError, Study
from ntma.outcomes import Classes, Number
from ntma.study import Query, mapping, score_with_model
from ntma.study.predictions import confident_disagreements
from tests.study.surveys import BLANK, QUICK, THEMES, corpus_of, survey, topic_of


def test_search_conditions_combine(by_theme, by_tags):
    documents, billing = by_theme.documents, topic_of(by_theme, "billing")
    rows = by_theme.find(
        Query(text="REFUND fee", topic=billing, label="billing", filters={"region": ["North"]})
    )
    wanted = documents["text"].str.contains("refund") & documents["text"].str.contains("fee")
    wanted &= (documents["label"] == "billing") & (survey()["region"] == "North")
    assert sorted(rows) == documents.index[wanted].tolist()
    assert by_theme.passages(billing).groupby("row")["strength"].max()[rows].is_monotonic_decreasing
    assert not len(by_theme.find(Query(text="fund")))
    assert len(by_theme.find(Query(text="refu*"))) == documents["text"].str.contains("refund").sum()
    assert (
        len(by_theme.find(Query(text='"fee refund"'))) == documents["text"].str.contains("fee refund").sum()
    )
    assert by_theme.find(Query(status="blank")).tolist() == [BLANK]
    assert len(by_tags.find(Query(label="south"))) == survey(200)["tags"].str.contains("south").sum()


def test_typical_and_similar_documents_are_on_the_theme(by_theme):
    staff = topic_of(by_theme, "staff")
    typical = by_theme.documents.loc[by_theme.quotes(staff, 5).index]
    similar = by_theme.similar(typical.index[0])
    assert set(typical["label"]) == set(similar["label"]) == {"staff"}
    assert typical.index[0] not in similar.index
    assert by_theme.similar(BLANK).empty
    assert by_theme.quotes(staff, 1)["quote"].tolist() == [typical["text"].iloc[0]]
    assert by_theme.term_topic("Friendly") == staff
    with pytest.raises(InputError, match="no row 9999"):
        by_theme.explain(9999)


def test_answers_without_a_subject_are_found_and_quoted(editable):
    staff, website = (topic_of(editable, theme) for theme in ("staff", "website"))
    editable.set_kind(editable.topic_ids, "subject")
    editable.set_kind([staff, website], "general")
    expected = editable.answers & ~editable.mentioned.drop(columns=[staff, website]).any(axis=1)
    assert editable.find(Query(no_subject=True)).tolist() == expected.index[expected].tolist()
    quoted = editable.quotes_without_subject()
    assert sorted(quoted["topic"]) == sorted([staff, website]) and expected[quoted.index].all()


def test_a_selection_is_summed_up(by_theme, by_rating):
    rows = by_theme.find(Query(label="website"))
    selection = by_theme.summarise(rows)
    assert selection.topics.index[0] == topic_of(by_theme, "website")
    assert set(selection.words["term"][:8]) <= set(THEMES["website"].split())
    assert selection.labels[["label", "share"]].to_numpy().tolist() == [["website", 1.0]]
    assert by_rating.summarise([5, 6]).mean_score == survey()["rating"][[5, 6]].mean()
    assert by_theme.summarise([]).words.empty


def test_confusion_cells_open_their_documents(by_theme):
    confusion = by_theme.confusion()
    assert np.trace(confusion) / confusion.sum(axis=None) == pytest.approx(by_theme.scores.value)
    for (label, prediction), n in confusion.stack().items():
        assert len(by_theme.find(Query(label=label, prediction=prediction, split="test"))) == n
    assert by_theme.confused_pairs()["n"].sum() == by_theme.residuals()["error"].sum()


def test_wrong_labels_are_the_most_doubted_and_their_words_are_named(tmp_path):
    table = survey(100).assign(part=["train"] * 80 + ["test"] * 20)
    table.loc[[10, 90], "theme"] = "staff"
    table.loc[[10, 90], "comment"] = "depot shipping tracking postage package", "Parcel courier, and a van"
    study = Study.train(corpus_of(table, label="theme"), tmp_path, n_topics=4, split_column="part", **QUICK)
    assert study.likely_wrong_labels(1)["prediction"].to_dict() == {90: "delivery"}
    words = study.misleading_words("staff", "delivery", 3)
    assert set(words["term"]) == {"parcel", "courier", "van"}
    assert study.misleading_words("billing", "nothing").empty
    study.cross_validate()
    doubted = study.likely_wrong_labels()
    assert set(doubted.index) == {10, 90}
    shown = ["prediction", "confidence"]
    pd.testing.assert_frame_equal(study.table(doubted.index, out_of_fold=True)[shown], doubted[shown])


def test_an_ordinary_miss_or_an_unsure_guess_is_no_reason_to_doubt_a_label():
    errors = np.append(np.random.default_rng(0).uniform(-1, 1, 500), 4)
    numbers = pd.DataFrame(
        {"prediction": 5.0, "confidence": np.nan, "error": errors, "doubt": np.abs(errors)}
    )
    assert confident_disagreements(Number(), numbers, numbers).index.tolist() == [500]
    classes = pd.DataFrame(
        {"prediction": "a", "confidence": [0.36, 0.9, 0.95], "error": [1, 1, 0], "doubt": [0.1, 0.8, 0]}
    )
    assert confident_disagreements(Classes(), classes, classes).index.tolist() == [1]


def test_a_weighted_study_has_one_share(by_rating):
    rows = np.flatnonzero(by_rating.has_topics)
    expected = np.average(by_rating.shares.iloc[rows], axis=0, weights=survey()["weight"][rows])
    for table in (
        by_rating.topics,
        by_rating.mentions().table,
        by_rating.topic_quality(),
        by_rating.summarise(rows).topics,
    ):
        np.testing.assert_allclose(table["share"].sort_index(), expected, rtol=1e-5)


def test_new_texts_come_back_whole_with_predictions_and_flags(editable):
    delivery = topic_of(editable, "delivery")
    editable.rename(delivery, "Delivery")
    texts = [
        "The parcel, courier and van!",
        "",
        "quantum chromodynamics lattice",
        "parcel of gluons quarks bosons",
    ]
    new = corpus_of(pd.DataFrame({"comment": texts, "status": ["007", "NA", "x", "y"]}))
    applied = editable.apply(new)
    table = applied.table
    assert table["status"].tolist() == ["007", "NA", "x", "y"]
    assert table["ntma_status"].tolist() == ["ok", "blank", "no known words", "ok"]
    assert table["prediction"].fillna("").tolist() == ["delivery", "", "", "delivery"]
    assert table["unfamiliar"].tolist()[1:] == [False, True, True]
    assert table.loc[0, "evidence_words"].split(", ")[0] in ("parcel", "courier", "van")
    assert applied.comparison.loc[applied.comparison["difference"].idxmax(), "name"] == "Delivery"
    assert score_with_model(editable.model, new)["prediction"].equals(table["prediction"])


def test_a_map_that_is_stopped_leaves_other_threads_free_to_make_one(editable):
    def stop(progress):
        if progress.stage == "Laying out the map":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        editable.build_map(progress=stop)
    (other := threading.Thread(target=editable.build_map, daemon=True)).start()
    other.join(60)
    assert editable.map is not None


def test_stray_islands_do_not_shrink_the_map(monkeypatch):
    body = np.random.default_rng(0).random((396, 2))
    layout = np.vstack([body, [[30, 0.5], [50, 0.5], [0.5, -40], [0.5, -20]]])
    monkeypatch.setattr(mapping.projection, "project", lambda shares, **_: layout)
    points = mapping.lay_out(np.ones((400, 2)), None).to_numpy()
    np.testing.assert_allclose(points[:396], body)
    assert np.ptp(points, axis=0).max() < 1.2
    assert (points.argsort(axis=0, kind="stable") == layout.argsort(axis=0, kind="stable")).all()


def test_the_map_keeps_themes_apart_samples_fairly_and_places_new_texts(editable, monkeypatch):
    monkeypatch.setattr(mapping, "MAP_LIMIT", 200)
    assert editable.map is None
    editable.build_map(progress=(steps := []).append)
    fractions = [step.fraction for step in steps]
    assert (fractions, fractions[0], fractions[-1]) == (sorted(fractions), 0, 1)
    drawn = editable.map
    assert (len(drawn.points), drawn.n_total, drawn.sampled) == (200, 358, True)
    assert drawn.points.index.max() > 340

    def nearest_name(points):
        distances = np.linalg.norm(points.to_numpy()[:, None] - drawn.names[["x", "y"]].to_numpy(), axis=2)
        return drawn.names.index[distances.argmin(axis=1)]

    assert np.mean(nearest_name(drawn.points) == editable.documents["topic"][drawn.points.index]) > 0.85
    placed = editable.apply(corpus_of(pd.DataFrame({"comment": ["", THEMES["staff"]]}))).points
    assert dict(zip(placed.index, nearest_name(placed), strict=True)) == {1: topic_of(editable, "staff")}
