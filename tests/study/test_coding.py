"""Counts by passage, and the edits that change them."""

import io
import json
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ntma
from ntma import InputError, Study
from ntma.corpus import demo
from ntma.study import Query, score_with_model
from tests.study.surveys import BLANK, QUICK, THEMES, corpus_of, survey, topic_of
from tests.toned import toned_study

PARKING = ["parking", "garage", "barrier", "bays", "ticket", "machine"]
N_PARKING, COPY = 24, 120


def answers(n=300, seed=0):
    """Each answer has a sentence on each of its one or two themes. The last ones also speak of parking."""
    rng, table = np.random.default_rng(seed), survey(n, seed)
    second = np.where(rng.random(n) < 0.3, rng.choice(list(THEMES), n), table["theme"])
    truth = pd.DataFrame({theme: (table["theme"] == theme) | (second == theme) for theme in THEMES})

    def sentence(words):
        return " ".join(rng.choice(words, 5)).capitalize() + "."

    texts = [
        " ".join(sentence(THEMES[theme].split()) for theme in row.index[row]) for _, row in truth.iterrows()
    ]
    texts[-N_PARKING:] = [f"{text} {sentence(PARKING)}" for text in texts[-N_PARKING:]]
    texts[BLANK], texts[COPY], truth.loc[BLANK], truth.loc[COPY] = "", texts[0].upper(), False, truth.loc[0]
    return table.assign(comment=texts), truth


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    corpus = corpus_of(answers()[0], label="rating", task="regression", segments=["region"])
    return Study.train(corpus, tmp_path_factory.mktemp("coding") / "study", n_topics=4, **QUICK)


@pytest.fixture
def study(trained, tmp_path):
    return Study.open(shutil.copytree(trained.folder, tmp_path / "study"))


def raised_by(study, row):
    return study.mentioned.columns[study.mentioned.loc[row]].tolist()


def assert_one_count(study):
    counts, exported = study.mentioned.sum(), study.table()
    assert study.topics["mentions"].tolist() == study.mentions().table["mentions"].tolist() == counts.tolist()
    assert exported.filter(regex=r"^mentions_\d").sum().tolist() == counts.tolist()
    for topic, raised in study.mentioned.items():
        assert (
            set(study.find(Query(topic=topic)))
            == set(study.passages(topic)["row"])
            == set(raised.index[raised])
        )
    for heading, row in study.headings.iterrows():
        assert len(study.find(Query(heading=heading))) == row["mentions"] <= counts[row["topics"]].sum()
    assert len(study.find(Query(other=True))) + study.mentioned.any(axis=1).sum() == study.n_answers
    assert study.documents["topic"].notna().equals(study.mentioned.any(axis=1))


def test_a_document_counts_for_every_theme_that_it_raises(study):
    truth = answers()[1].iloc[:-N_PARKING]
    for theme, raised in truth.items():
        assert (study.mentioned[topic_of(study, theme)][raised.index] == raised).mean() > 0.97
    assert_one_count(study)
    row = truth.index[truth["staff"] & truth["billing"]][0]
    passage = study.passages_of(row).set_index("topic").loc[topic_of(study, "staff")]
    text = study.documents.at[row, "text"]
    assert set(text[passage["start"] : passage["end"]].lower().strip(". ").split()) <= set(
        THEMES["staff"].split()
    )
    pd.testing.assert_frame_equal(study.passages_in(text), study.passages_of(row), atol=1e-2)


def test_an_added_topic_at_once_has_all_that_a_trained_one_has(study, trained):
    preview = study.preview_topic("Parking", query="garage")
    assert study.history == []
    topic = study.add_topic("Parking", query="garage")
    assert set(study.passages(topic)["row"]) == set(preview["row"])
    caught = study.mentioned[topic]
    assert caught.iloc[-N_PARKING:].mean() > 0.9 > 0.02 > caught.iloc[:-N_PARKING].mean()
    assert (topic, study.topics.at[topic, "origin"]) == (4, "added")
    assert set(study.topics.at[topic, "words"][:4]) <= set(PARKING)
    assert study.topics.at[topic, "share"] > 0.01
    assert study.topics["share"].sum() == pytest.approx(1)
    assert topic in study.compare("region").table["topic"].tolist()
    assert study.documents["prediction"].equals(trained.documents["prediction"])
    assert_one_count(Study.open(study.folder))
    study.undo()
    pd.testing.assert_frame_equal(study.table(), trained.table())


def test_a_split_divides_exactly_its_parents_passages(study):
    staff, billing = topic_of(study, "staff"), topic_of(study, "billing")
    before, both = study.mentioned[[staff, billing]], study.merge([staff, billing])
    share = study.topics.at[both, "share"]
    parts = study.split(both, 2)
    assert both not in study.all_topics.index
    assert study.mentioned[parts].any(axis=1).equals(before.any(axis=1))
    assert max((study.mentioned[part] == before[staff]).mean() for part in parts) > 0.95
    assert study.topics.loc[parts, "share"].sum() == pytest.approx(share, rel=1e-4)
    assert study.merge_suggestions().empty
    with pytest.raises(InputError, match="has been split"):
        study.rename(both, "Gone")


def test_a_ruling_is_final_for_a_text_and_its_copies_and_travels_without_the_text(study, trained, tmp_path):
    wrong = [topic for topic in study.topic_ids if topic not in raised_by(study, 0)][:1]
    assert study.review(0, wrong) >= 1
    study.review(1, [])
    assert raised_by(study, 0) == raised_by(Study.open(study.folder), COPY) == wrong
    assert study.other[1]
    assert study.table()["reviewed"].to_numpy().nonzero()[0].tolist() == [0, 1, COPY]
    assert study.documents["prediction"].equals(trained.documents["prediction"])
    with pytest.raises(InputError, match="blank"):
        study.review(BLANK, wrong)

    study.rename(0, "First")
    study.add_topic("Parking", "The garage and its ticket machine")
    model = ntma.load(study.model_file())
    assert np.mean(model.mentions(study.corpus.texts) == study.mentioned.to_numpy()) > 0.995
    marks = score_with_model(model, study.corpus).filter(regex="^mentions_")
    pd.testing.assert_frame_equal(
        marks.loc[[0, 1]], study.table([0, 1])[marks.columns], check_names=False, check_index_type=False
    )
    applied = Study.from_model(model, study.corpus, tmp_path / "applied")
    assert (applied.topics["name"].tolist(), raised_by(applied, 0)) == (study.topics["name"].tolist(), wrong)
    with zipfile.ZipFile(io.BytesIO(study.model_file())) as packed:
        assert not any(study.corpus.texts[0][:25].encode() in packed.read(name) for name in packed.namelist())


def test_an_exported_model_counts_no_non_answer_and_holds_no_contact(tmp_path):
    table = answers()[0]
    table.loc[200:209, "comment"] = "Parcel, courier!"
    corpus = corpus_of(table, non_answers=["parcel courier"])
    frame = [("Parking", "The garage: ring 07700 900123")]
    study = Study.train(corpus, tmp_path / "study", code_frame=frame, **QUICK)
    study.describe(1, "As jane@example.org wrote")
    assert not ntma.load(study.model_file()).mentions(corpus.texts)[200:210].any()
    assert set(score_with_model(study.model, corpus_of(table))["status"][200:210]) == {"non-answer"}
    with zipfile.ZipFile(io.BytesIO(study.model_file())) as packed:
        saved = packed.read("model.json").decode()
    assert "The garage: ring [phone]" in saved
    assert "900123" not in saved
    assert "jane" not in saved


def test_a_second_ruling_keeps_what_the_first_said_of_a_hidden_topic(study):
    (missed, *_), own = set(study.topic_ids) - set(raised_by(study, 0)), raised_by(study, 0)[0]
    study.review(0, [missed])
    study.hide([missed, own])
    study.review(0, [])
    study.show([missed, own])
    assert raised_by(study, 0) == [missed]


def test_a_row_drawn_at_random_is_no_example_even_before_its_review(study):
    (row,) = study.to_review(1, checking=True)
    assert study.preview_topic("Parking", rows=[row]).equals(study.preview_topic("Parking"))


def test_a_retrain_keeps_the_documents_of_added_and_split_topics_and_report_limits(study, tmp_path):
    study.add_topic("Garage", query="garage", strictness=1.3)
    parent = raised_by(study, 0)[0]
    study.review(0, [])
    study.review(1, [parent])
    study.split(parent, 2)
    study.save_report_choices({"include_text": False, "columns": ["region"], "quotes": {"0": [1]}})
    again = study.retrain(tmp_path / "again", random_state=1, ignore_words=["ticket"])
    before, after = (each.mentioned.rename(columns=each.topic_names) for each in (study, again))
    made = study.topics.query("origin != 'trained'")["name"]
    pd.testing.assert_frame_equal(after[made], before[made])
    assert len(again.topics) == len(study.topics)
    assert raised_by(again, 0) == []
    assert again.notes == study.notes
    assert again.report_choices == {"include_text": False, "columns": ["region"]}
    assert np.mean(again.model.mentions(again.corpus.texts) == again.mentioned.to_numpy()) > 0.995


def test_an_added_topic_carries_over_to_other_texts(study, tmp_path):
    study.add_topic("Garage", query="garage")
    study.review(0, [])
    other = Study.train(corpus_of(answers(seed=5)[0]), tmp_path / "other", names_from=study.folder, **QUICK)
    caught = other.mentioned.rename(columns=other.topic_names)["Garage"]
    assert caught.iloc[-N_PARKING:].mean() > 0.9 > 0.02 > caught.iloc[:-N_PARKING].mean()
    assert "1 of 1 rulings were on texts that are not in this study" in other.notes[-1]


def test_no_edit_gives_a_topic_the_name_of_another(study):
    taken = study.topic_names[0].upper()
    for edit in (
        lambda: study.add_topic(taken),
        lambda: study.rename(1, taken),
        lambda: study.merge([1, 2], taken),
        lambda: study.edit_topic(1, name=taken),
    ):
        with pytest.raises(InputError, match="already a topic called"):
            edit()
    study.edit_topic(0, name=taken, description="All of it", heading="", kind="context")
    assert study.topics.loc[0, ["name", "description", "kind"]].tolist() == [taken, "All of it", "context"]
    assert len(study.history) == 1


def parking_rows(study, topic):
    rows = study.documents.index[-N_PARKING:]
    return rows[~study.mentioned.loc[rows, topic]]


def test_a_confirmation_moves_nothing_and_a_correction_only_the_topic_that_it_corrects(study):
    staff = topic_of(study, "staff")
    study.split(topic_of(study, "billing"), 2)
    rows = parking_rows(study, staff)
    for row in rows[:4]:
        n_moved = study.review(row, {staff, *raised_by(study, row)})
        moved = study.moved_by_last_edit()
        assert moved["row"].nunique() == n_moved
        assert set(moved["topic"]) <= {staff}
        assert set(moved["row"]) <= set(rows)
    assert study.mentioned.loc[rows[4:], staff].any()
    assert [study.review(row, raised_by(study, row)) for row in [*range(20, 30), rows[0]]] == [0] * 11


def test_a_locked_topic_follows_rulings_and_learns_nothing(study):
    staff = topic_of(study, "staff")
    rows = parking_rows(study, staff)
    study.lock(staff)
    assert [study.review(row, {staff, *raised_by(study, row)}) for row in rows[:6]] == [0] * 6
    assert study.mentioned.loc[rows, staff].sum() == 6


def test_a_text_that_is_corrected_back_has_taught_nothing(study, trained):
    own = raised_by(study, 10)
    study.review(10, set(study.topic_ids) - set(own))
    study.review(10, own)
    pd.testing.assert_frame_equal(study.mentioned, trained.mentioned)


def test_after_reviews_a_merge_is_the_union_of_its_topics(study):
    staff, billing = topic_of(study, "staff"), topic_of(study, "billing")
    for row in [*parking_rows(study, staff)[:5], *range(20, 30)]:
        study.review(row, {staff} ^ set(raised_by(study, row)))
    added = study.add_topic("Parking", query="garage")
    study.set_strictness(billing, 1.5)
    union = study.mentioned[[staff, billing, added]].any(axis=1)
    merged = study.merge([staff, billing, added])
    assert Study.open(study.folder).mentioned[merged].equals(union)


def codes_for(study, topic, raised):
    return pd.DataFrame({study.topic_names[topic]: np.asarray(raised, int)})


class Everywhere:
    name = "everywhere"

    def code(self, texts, frame):
        return [[{"topic": 0}] for _ in texts]


def test_a_merge_brings_back_no_code_that_was_overruled(study):
    as_trained = study.mentioned[0]
    study.code_with(Everywhere())
    study.import_codes(codes_for(study, 0, as_trained))
    study.review(as_trained.idxmax(), [])
    topics = [0, 1, study.add_topic("Parking", query="garage")]
    union = study.mentioned[topics].any(axis=1)
    merged = study.merge(topics)
    assert study.mentioned[merged].equals(union)


def test_rounds_of_splitting_and_merging_each_add_about_as_much_to_the_saved_edits(study):
    study.import_codes(codes_for(study, 0, study.mentioned[[0, 1]].any(axis=1)))
    topic = 0
    sizes = []
    for row in range(10, 22):
        parts = study.split(topic, 2)
        study.review(row, parts[:1])
        study.set_strictness(parts[1], 1.02)
        topic = study.merge(parts)
        sizes.append([(study.folder / "edits.json").stat().st_size, len(json.dumps(study.model.curation_))])
        assert (np.array(sizes[-1]) < 1.5 * len(sizes) * np.array(sizes[0])).all()
    assert Study.open(study.folder).mentioned.equals(study.mentioned)


def test_a_previewed_import_is_taken_by_the_same_study_opened_again(study):
    study.merge([0, study.add_topic("Parking", query="garage")])
    previewed = study.preview_import(codes_for(study, 1, study.mentioned[2]))
    Study.open(study.folder).import_codes(previewed)
    assert study.mentioned[1].equals(study.mentioned[2])


def test_imported_codes_outlast_a_split_and_its_parts_strictness_and_a_lock_goes_to_the_parts(study):
    study.import_codes(codes_for(study, 0, study.mentioned[[0, 1]].any(axis=1)))
    imported = study.mentioned[0]
    study.lock(0)
    parts = study.split(0, 2)
    for part in parts:
        study.set_strictness(part, 1.5)
    assert study.mentioned[parts].any(axis=1).equals(imported)
    assert study.topics.loc[parts, "locked"].all()


def test_a_sub_code_loses_the_texts_that_its_parent_loses(study):
    billing = topic_of(study, "billing")
    topic = study.add_topic("Voucher", within=billing)
    assert study.mentioned[topic].any()
    study.import_codes(codes_for(study, billing, study.mentioned[billing] & ~study.mentioned[topic]))
    assert not study.mentioned[topic].any()


def test_a_removed_wave_takes_along_what_its_codes_taught(study, trained):
    study.add_wave(corpus_of(answers(150, 1)[0]))
    later = codes_for(study, 0, study.mentioned[[0, 1]].any(axis=1)).astype(float)
    later.iloc[:300] = np.nan
    study.import_codes(later)
    study.remove_wave()
    assert study.mentioned.equals(trained.mentioned)
    assert study.coders == []


def test_a_retrain_keeps_a_made_topic_whatever_coded_it(study, tmp_path):
    row = study.mentioned[0].idxmax()
    study.review(row, [])
    merged = study.merge([0, study.add_topic("Parking", query="garage")], "Both")
    study.add_topic("Refunds", query="refund")
    study.code_with(Everywhere(), share=0.4)
    again = study.retrain(tmp_path / "again")
    before, after = (each.mentioned.rename(columns=each.topic_names) for each in (study, again))
    pd.testing.assert_frame_equal(after[["Both", "Refunds"]], before[["Both", "Refunds"]])
    assert study.topic_names[merged] == "Both"


def test_many_corrections_leave_the_core_of_a_topic(study):
    rows = np.flatnonzero(study.mentioned[0])
    for row in rows[:10]:
        study.review(row, set(raised_by(study, row)) - {0})
    assert study.topics.at[0, "mentions"] > len(rows) / 2


def test_a_tone_ruling_teaches_nothing_on_a_random_row_or_a_locked_topic(tmp_path):
    study = toned_study(tmp_path / "study")
    (random,) = study.to_review(1, checking=True)
    topic = raised_by(study, random)[0]
    chosen = study.feelings.drop(random)[topic].eq("complaint").idxmax()
    before = study.feelings[topic].drop([random, chosen])
    study.rule_tone(random, topic, "neutral")
    study.lock(topic)
    study.rule_tone(chosen, topic, "praise")
    texts = study.documents["text"]
    others = before.index[~texts[before.index].isin(texts[[random, chosen]])]
    assert study.feelings.loc[[random, chosen], topic].tolist() == ["neutral", "praise"]
    assert study.feelings.loc[others, topic].equals(before[others])


def test_after_a_wave_undo_restores_every_row_and_removing_it_restores_the_study(study):
    staff = topic_of(study, "staff")
    for row in parking_rows(study, staff)[:3]:
        study.review(row, [staff])
    first = study.mentioned
    study.add_wave(corpus_of(answers(150, 1)[0]))
    both = study.mentioned
    assert both.iloc[:300].equals(first)
    study.review(440, [staff])
    study.undo()
    assert Study.open(study.folder).mentioned.equals(both)
    study.redo()
    study.remove_wave()
    assert study.mentioned.equals(first)
    assert len(study.history) == 3


def test_a_second_tab_cannot_overwrite_a_ruling_that_it_has_not_seen(study):
    seen = study.revision
    Study.open(study.folder).review(0, [])
    with pytest.raises(InputError, match="reviewed elsewhere"):
        study.review(COPY, [0], seen=seen)
    study.review(1, [0], seen=seen)
    assert raised_by(study, 0) == []


def test_skipped_random_rows_make_way_for_others(study):
    skipped = []
    for _ in range(5):
        skipped += study.to_review(1, checking=True, skip=skipped).tolist()
    assert len(set(skipped)) == 5
    assert all(map(study.is_random, skipped))


def test_strictness_narrows_and_widens_a_count_as_its_preview_showed(study, trained):
    counts = []
    for strictness in (0.25, 1, 3):
        preview = study.preview_strictness(0, strictness)
        study.set_strictness(0, strictness)
        assert set(preview["row"]) == set(np.flatnonzero(study.mentioned[0]))
        assert study.model.mentions(study.corpus.texts)[:, 0].sum() == pytest.approx(
            len(set(preview["row"])), abs=2
        )
        counts.append(study.topics.at[0, "mentions"])
    assert counts[0] >= counts[1] == trained.topics.at[0, "mentions"] > counts[2]
    with pytest.raises(InputError, match="strictness from"):
        study.set_strictness(0, 0)


def test_a_sub_code_counts_only_texts_of_its_parent(study):
    billing = topic_of(study, "billing")
    topic = study.add_topic("Voucher", within=billing)
    counted = study.mentioned[topic]
    says = study.documents["text"].str.contains("voucher", case=False)
    assert study.mentioned.loc[counted, billing].all()
    assert counted[says].mean() > 0.5
    assert counted.sum() < min(2 * says.sum(), study.topics.at[billing, "mentions"])
    assert study.topics.at[topic, "within"] == billing
    assert study.topics.at[topic, "heading"] == study.topics.at[billing, "heading"]
    assert study.preview_strictness(topic, 0.4)["row"].nunique() > counted.sum()
    row = counted.idxmax()
    assert row not in set(study.preview_topic("Voucher", within=billing, counterexamples=[row])["row"])


def test_a_ruling_outlasts_a_split_whatever_the_parts_are_taught(study):
    staff, rows = topic_of(study, "staff"), study.documents.index[-N_PARKING:]
    rows = rows[~study.mentioned.loc[rows, staff]]
    study.review(rows[0], [staff])
    parts = study.split(staff, 2)
    for row in rows[1:]:
        study.review(row, set(raised_by(study, row)) - set(parts))
    assert study.mentioned.loc[rows[0], parts].any()


def test_a_topic_merged_with_a_later_one_is_no_longer_checked(study, tmp_path, monkeypatch):
    monkeypatch.setattr("ntma.study.checks.PAYS_FROM", 20)
    for row in study.to_review(20, checking=True):
        study.review(row, raised_by(study, row))
    study.merge([0, study.add_topic("Parking", query="garage")])
    assert study.checked_counts()["n_checked"].tolist() == [0, 20, 20, 20]
    assert study.topics["checked"].tolist() == [False, True, True, True]
    checked = study.retrain(tmp_path / "again").checked_counts().set_index("name")["n_checked"]
    assert (checked["Parking"], checked.sum()) == (0, 60)


def test_a_named_topic_that_catches_nothing_has_no_top_words(study, tmp_path):
    framed = study.retrain(tmp_path / "framed", code_frame=["Zzz"], n_topics=5)
    assert framed.topics.loc[0, ["mentions", "words"]].tolist() == [0, []]
    topic = study.add_topic("Zzz")
    assert study.topics.loc[topic, ["mentions", "words"]].tolist() == [0, []]
    assert study.topic_words(topic).empty


def test_an_edit_made_while_a_wave_is_placed_on_the_map_is_kept(study, monkeypatch):
    study.build_map(pd.DataFrame(study.shares.dropna().iloc[:, :2].set_axis(["x", "y"], axis=1)))
    late = ["Late"]

    def edit_once(*_):
        if late:
            Study.open(study.folder).rename(0, late.pop())

    monkeypatch.setattr("ntma.study.mapping.extended", edit_once)
    study.add_wave(corpus_of(answers(150, 1)[0]))
    assert study.topic_names[0] == "Late"


def test_rulings_teach_similar_documents(study):
    staff, rows = topic_of(study, "staff"), study.documents.index[-N_PARKING:]
    before = study.mentioned.loc[rows[10:], staff].sum()
    for row in rows[:10]:
        study.review(row, {staff, *raised_by(study, row)})
    assert before < 12 <= study.mentioned.loc[rows[10:], staff].sum()


def test_random_rows_measure_the_error_and_teach_nothing(study, monkeypatch):
    monkeypatch.setattr("ntma.study.checks.PAYS_FROM", 4)
    rows, before = study.to_review(20), study.mentioned
    assert len(set(rows)) == 20
    assert study.answers[rows].all()
    assert study.checked_counts()["n_checked"].eq(0).all()
    for row in rows[4::5]:
        assert Study.open(study.folder).review(row, [0]) == 0
    assert study.mentioned.drop(rows[4::5]).equals(before.drop(rows[4::5]))
    later = study.add_topic("Parking", query="garage")
    checked = study.checked_counts()
    assert checked["n_checked"].tolist() == [4, 4, 4, 4, 0]
    assert checked.at[0, "recall"] < 1
    assert (checked.loc[1:3, "precision"].dropna() == 0).all()
    assert checked.at[0, "estimate"] > before[0].sum()
    assert study.topics["checked"].tolist() == [topic != later for topic in study.topic_ids]
    for row in study.to_review(3, checking=True):
        study.review(row, [])
    assert study.checked_counts()["n_checked"].tolist() == [7, 7, 7, 7, 3]
    assert not study.reviewed[study.to_review(1000)].any()


def test_rows_coded_with_the_outcome_in_view_leave_its_tests_but_not_the_counts(study):
    study.review(0, raised_by(study, 0), outcome_seen=True)
    assert study.drivers().n == study.n_answers - 2
    assert "2 rows that a person coded with the outcome in view" in study.methods()["findings_basis"]
    assert study.compare("region").n == study.mentions().n == study.n_answers


def test_a_retrain_carries_every_edit(study, tmp_path):
    delivery, billing, staff, website = (topic_of(study, theme) for theme in THEMES)
    parking = study.add_topic("Parking", "The garage and its ticket machine", query="barrier")
    study.set_heading([staff], "People")
    study.review(0, [staff, parking])
    study.merge([delivery, billing], "Orders")
    study.hide(website)
    again = study.retrain(tmp_path / "again", random_state=1)
    topics = again.all_topics
    assert topics.loc[4, ["name", "origin"]].tolist() == ["Parking", "added"]
    assert topics.set_index("name")["members"].map(len)["Orders"] == 2
    assert set(topics.loc[topics["hidden"], "words"].item()[:5]) <= set(THEMES["website"].split())
    assert again.topics.at[topic_of(again, "staff"), "heading"] == "People"
    assert raised_by(again, 0) == [topic_of(again, "staff"), 4]
    assert again.notes == study.notes

    study.rename(staff, "Our people")
    without = study.retrain(tmp_path / "without", ignore_words=THEMES["staff"].split(), n_topics=1)
    assert "“Our people” did not come back" in without.notes[-1]


def test_a_retrain_carries_the_rulings_and_strictness_that_came_with_a_model(study, tmp_path):
    rulings = {10: [0, 1, 2, 3], 11: [], 299: [1]}
    for row, topics in rulings.items():
        study.review(row, topics)
    study.set_strictness(1, 1.25)
    study.rename(1, "Strict")
    applied = Study.from_model(study.model, corpus_of(answers()[0].head(290)), tmp_path / "applied")
    applied.merge([2, 3])
    again = applied.retrain(tmp_path / "again", n_topics=4, **QUICK)
    assert raised_by(again, 10) == again.topic_ids
    assert raised_by(again, 11) == []
    assert again.topics.set_index("name").loc["Strict", "strictness"] == 1.25
    assert "1 of 3 rulings were on texts that are not in this study" in again.notes[-1]


def test_a_new_wave_keeps_the_old_rows_and_edits_and_shows_what_is_new(study):
    study.rename(0, "First")
    study.review(0, [1])
    rng, other_tab = np.random.default_rng(1), Study.open(study.folder)
    before, wave = study.table(), answers(150, 1)[0].rename(columns={"comment": "Q7"})
    wave.loc[100:, "Q7"] = [
        " ".join(rng.choice(["wheelchair", "ramp", "lift", "stairs"], 4)) for _ in range(50)
    ]
    study.add_wave(corpus_of(wave, text="Q7"), "Autumn")
    assert other_tab.replaced
    assert study.waves["rows"].to_dict() == {"Wave 1": 300, "Autumn": 150}
    pd.testing.assert_frame_equal(study.table(range(300))[before.columns], before, check_index_type=False)
    assert study.levels(study.wave_column).cat.categories.tolist() == ["Wave 1", "Autumn"]
    assert study.compare_waves().table["topic"].nunique() == 4
    assert_one_count(study)
    with pytest.raises(InputError, match="already has a wave"):
        study.add_wave(corpus_of(wave, text="Q7"), "autumn")
    (new,) = study.uncovered("Autumn").to_dict("records")
    assert set(new["name"].lower().replace(",", "").split()) & {"wheelchair", "ramp", "lift", "stairs"}
    assert set(new["rows"]) <= set(range(400, 450))
    assert new["mentions"] == len(new["rows"]) >= 48
    assert set(study.uncovered().iloc[0]["rows"]) <= set(range(400, 450))


def test_a_wave_proposes_no_stray_remarks_and_no_topic_that_only_grew(study):
    rng, wave = np.random.default_rng(2), answers(150, 2)[0]
    strays = (
        "duck morocco violin glacier pumpkin saddle lantern oyster quilt volcano badger trumpet walnut igloo "
        "kettle zebra anchor fossil jigsaw meadow"
    )
    wave.loc[:59, "comment"] += pd.Series([f" {word.capitalize()}." for word in strays.split() * 3])
    wave.loc[60:119, "comment"] = [" ".join(rng.choice(THEMES["staff"].split(), 5)) for _ in range(60)]
    study.add_wave(corpus_of(wave), "Autumn")
    assert study.uncovered("Autumn").empty


def test_a_wave_of_real_texts_from_the_same_source_proposes_nothing(tmp_path):
    table = pd.DataFrame({"comment": demo().text_series.sample(450, random_state=0).str[:300].tolist()})
    study = Study.train(corpus_of(table[:300]), tmp_path / "study", **QUICK)
    study.add_wave(corpus_of(table[300:]), "Autumn")
    assert study.uncovered("Autumn").empty


def test_a_wave_of_a_few_words_proposes_nothing(study):
    study.add_wave(corpus_of(pd.DataFrame({"comment": ["Parcel violin", ""]})), "Autumn")
    assert list(study.uncovered("Autumn").columns) == ["name", "mentions", "rows"]
    assert study.uncovered("Autumn").empty


@settings(derandomize=True, max_examples=8, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.tuples(st.sampled_from(["merge", "hide", "split", "add", "review", "undo"]), st.integers(0, 99)),
        min_size=3,
        max_size=6,
    )
)
def test_any_edits_keep_one_count_and_can_all_be_undone(study, trained, steps):
    for action, number in steps:
        ids = study.topic_ids
        topic = ids[number % len(ids)]
        edit, arguments = {
            "merge": (study.merge, [[topic, ids[0]]]),
            "hide": (study.hide, [topic]),
            "split": (study.split, [topic, 2]),
            "add": (study.add_topic, [PARKING[number % 6]]),
            "review": (study.review, [10 + number, [topic]]),
            "undo": (study.undo, []),
        }[action]
        with suppress(InputError):
            edit(*arguments)
    assert_one_count(study)
    pd.testing.assert_frame_equal(Study.open(study.folder).mentioned, study.mentioned)
    while study.undo():
        pass
    pd.testing.assert_frame_equal(study.mentioned, trained.mentioned)


def test_a_format_1_study_keeps_its_counts_and_offers_a_retrain(tmp_path):
    old = Study.open(shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1/study", tmp_path / "old"))
    assert not old.by_passage
    assert old.mentioned.equals(old.shares >= 0.2)
    assert np.array_equal(old.model.mentions(old.corpus.texts), old.mentioned)
    exported = ntma.load(old.model_file())
    assert (exported.outcome_.column, exported.text_columns_) == ("theme", ["comment"])
    assert old.quotes(0)["quote"].str.len().gt(0).all()
    for edit in (
        lambda: old.add_topic("Parking"),
        lambda: old.split(0),
        lambda: old.review(0, []),
        old.to_review,
    ):
        with pytest.raises(InputError, match="Retrain the study"):
            edit()
    new = old.retrain(tmp_path / "new", preset="offline")
    assert new.by_passage
    assert "First topic" in new.topics["name"].tolist()


def test_a_corpus_too_large_to_keep_its_features_reads_them_again(study, tmp_path, monkeypatch):
    monkeypatch.setattr("ntma.model.inference._MOST_FEATURED_TOKENS", 10)
    large = study.retrain(tmp_path / "large")
    assert not (large.folder / "features.safetensors").exists()
    for each in (study, large):
        each.add_topic("Parking", query="garage")
    pd.testing.assert_frame_equal(large.mentioned, study.mentioned)
    large.add_wave(corpus_of(answers(150, 1)[0]))
    assert large.mentioned[4].iloc[-N_PARKING:].mean() > 0.9
    assert large.measure_stability(runs=1).min() == pytest.approx(1)
