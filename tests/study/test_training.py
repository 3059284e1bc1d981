import shlex
import subprocess
import sys
from copy import copy

import numpy as np
import pandas as pd
import pytest

from ntma import InputError, Study, TopicModel, read_corpus
from ntma.cli import main
from ntma.study import score_with_model, splitting
from tests.study.conftest import NO_LABEL
from tests.study.surveys import BLANK, NON_ANSWER, QUICK, THEMES, corpus_of, survey, topic_of


@pytest.mark.parametrize("kind", ["by_theme", "by_rating", "by_tags", "unlabelled"])
def test_every_kind_of_study_finds_the_themes_and_accounts_for_every_row(kind, request):
    study = request.getfixturevalue(kind)
    assert {topic_of(study, theme) for theme in THEMES} == {0, 1, 2, 3}
    assert study.topics["share"].sum() == pytest.approx(1)
    assert study.row_counts["ok"] == len(study.corpus) - 2
    exported = study.table()
    pd.testing.assert_frame_equal(exported[study.corpus.table.columns], study.corpus.table, check_names=False)
    silent = exported.loc[[BLANK, NON_ANSWER]].drop(columns=study.corpus.table.columns)
    assert silent[["status", "split"]].to_numpy().tolist() == [["blank", "unused"], ["non-answer", "unused"]]
    assert silent.drop(columns=["status", "split"]).isna().all(axis=None)


def test_saved_results_are_the_models_own(by_theme):
    rows = by_theme.documents.query("status == 'ok'")
    assert rows["prediction"].tolist() == list(by_theme.model.predict(rows["text"].tolist()))
    np.testing.assert_allclose(
        by_theme.shares.loc[rows.index], by_theme.model.transform(rows["text"]), atol=1e-5
    )
    assert rows.loc[NO_LABEL, "split"] == "unlabelled"
    assert pd.isna(rows.loc[NO_LABEL, "error"])


def test_scores_are_those_of_the_held_out_rows(by_theme, by_rating, by_tags, unlabelled):
    test = by_theme.documents.query("split == 'test'")
    assert by_theme.scores.value == pytest.approx((test["label"] == test["prediction"]).mean())
    assert set(by_theme.scores.table.index) == {"model", "attention", "evidence", "tfidf", "constant"}
    test = by_rating.documents.query("split == 'test'")
    r2 = 1 - (test["error"] ** 2).mean() / test["label"].var(ddof=0)
    assert by_rating.scores.low < by_rating.scores.value == pytest.approx(r2, abs=1e-4)
    assert by_tags.scores.value > 0.9
    assert unlabelled.scores is None


def test_held_out_rows_never_reach_the_fit_and_unknown_words_get_no_prediction(tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "ROWS_FOR_FINDINGS", 40)
    table = survey(200).assign(part=["train"] * 150 + ["test"] * 50)
    table.loc[150:, "comment"] += " zeppelin zeppelin"
    table.loc[199, "comment"] = "zeppelin"
    seen = []
    study = Study.train(
        corpus_of(table, label="theme"),
        tmp_path / "s",
        n_topics=4,
        split_column="part",
        progress=seen.append,
        **QUICK,
    )
    assert "zeppelin" not in study.terms
    assert study.documents.loc[199, "status"] == "no known words"
    assert study.documents.loc[199, ["prediction", "confidence", "topic"]].isna().all()
    assert study.scores.basis == "49 held-out rows (leaving out 1 with no known word)"
    fractions = [progress.fraction for progress in seen]
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)

    assert study.model.shape_topics
    assert study.finding_rows.index.tolist() == list(range(150, 200))
    assert study.drivers().n == study.compare("region").n == study.trend("year").n == 50
    assert study.mentions(filters={"region": ["North", "South"]}).n == 50 < study.mentions().n
    assert study.summarise(range(160)).labels["n"].sum() == 10

    applied = Study.from_model(study.folder / "model.ntma", study.corpus, tmp_path / "applied")
    assert applied.scores is None
    with pytest.raises(InputError, match="may have trained on these rows"):
        applied.drivers()


def test_a_saved_model_makes_a_study_of_new_rows(by_theme, tmp_path):
    study = Study.from_model(
        by_theme.folder / "model.ntma", corpus_of(survey(80, 1), label="theme"), tmp_path / "a", unseen=True
    )
    assert (study.scores.n, study.scores.verdict) == (78, "better")
    assert not study.wants_cross_validation
    bare = Study.from_model(by_theme.model, corpus_of(survey(80, 1)), tmp_path / "b")
    pd.testing.assert_series_equal(bare.documents["prediction"], study.documents["prediction"])
    assert bare.methods()["command"] is None


def test_cross_validation_predicts_each_row_without_its_label(tmp_path):
    table = survey(60)
    table["theme"] = np.random.default_rng(0).permutation(table["theme"])
    table.loc[0, "theme"] = "only once"
    study = Study.train(
        corpus_of(table, label="theme", unit="household"), tmp_path / "s", n_topics=3, **QUICK
    )
    assert study.wants_cross_validation
    scores, folds = study.cross_validate(), study.out_of_fold
    assert (scores.n, scores.verdict) == (58, "chance")
    assert scores.value == pytest.approx((folds["label"] == folds["prediction"]).mean())
    assert folds["fold"].groupby(table["household"]).nunique().max() == 1
    assert Study.open(study.folder).best_scores.basis == scores.basis
    assert study.table()["out_of_fold_prediction"].dropna().equals(folds["prediction"])
    assert not study.wants_cross_validation


def test_retraining_carries_names_to_the_topics_that_come_back(editable, tmp_path):
    editable.rename(topic_of(editable, "delivery"), "Delivery")
    again = editable.retrain(tmp_path / "again", random_state=3, ignore_words=["parcel"])
    assert "parcel" not in again.terms
    assert again.topics.query("named")["name"].to_dict() == {topic_of(again, "delivery"): "Delivery"}
    command = shlex.split(again.methods()["command"])
    assert command[command.index("--seed") + 1] == "3"
    assert again.methods()["data_hash"] == editable.methods()["data_hash"]


@pytest.mark.parametrize("n_waves", [0, 2])
def test_the_stated_command_makes_the_same_study(tmp_path, monkeypatch, n_waves):
    monkeypatch.chdir(tmp_path)
    survey(120).rename(columns={"theme": "main theme"}).to_csv("my survey.csv", index=False)
    corpus = corpus_of("my survey.csv", label="main theme", unit="household", weight="weight")
    study = Study.train(corpus, "first", n_topics=3, random_state=5, ignore_words=["van"], **QUICK)
    documents = study.documents
    for seed in range(n_waves):
        study.add_wave(corpus_of(survey(120, seed + 1)), columns={"main theme": "theme"})
    main(shlex.split(study.methods()["command"])[1:])
    again = Study.open("study")
    assert again.corpus.roles == corpus.roles
    pd.testing.assert_frame_equal(again.documents, documents)


def test_the_data_hash_follows_the_cells(by_theme, by_rating, by_tags, unlabelled):
    assert by_tags.methods()["data_hash"] == unlabelled.methods()["data_hash"]
    assert by_theme.methods()["data_hash"] != by_rating.methods()["data_hash"]


def test_nothing_is_overwritten_unasked(editable, tmp_path, monkeypatch):
    monkeypatch.setattr(TopicModel, "fit", lambda *_, **__: pytest.fail("refused too late"))
    with pytest.raises(InputError, match="already holds a study"):
        Study.train(editable.corpus, editable.folder)
    with pytest.raises(InputError, match="is not a study"):
        Study.train(editable.corpus, tmp_path, overwrite=True)


def test_reading_a_study_needs_no_torch(by_theme):
    code = (
        "import sys, ntma; s = ntma.Study.open(sys.argv[1]); s.documents, s.scores, s.drivers(), s.quality(),"
        "s.methods(), s.table(), s.quotes(0); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, by_theme.folder]).returncode == 0


def test_a_saved_model_is_scored_only_against_its_own_outcome(by_theme, tmp_path):
    new = survey(60, 1)[["comment", "theme", "rating"]]
    own = Study.from_model(by_theme.model, read_corpus(new), tmp_path / "own", unseen=True)
    unrelated = Study.from_model(
        by_theme.model, read_corpus(new.drop(columns="theme")), tmp_path / "other", unseen=True
    )
    assert (own.label_column, own.scores.value > 0.9) == ("theme", True)
    assert (unrelated.label_column, unrelated.scores, unrelated.outcome.column) == (None, None, "theme")


def test_the_questions_of_one_upload_find_each_other(tmp_path):
    table = survey(60).assign(Why=survey(60, 1)["comment"])
    first, second, alone = (
        Study.train(corpus_of(table, text=text), tmp_path / name, link=link, n_topics=2, **QUICK)
        for text, name, link in [("comment", "b", "upload"), ("Why", "a", "upload"), ("Why", "c", "another")]
    )
    assert first.questions == second.questions == [(first.folder, "comment"), (second.folder, "Why")]
    assert alone.questions == []


def test_a_check_refuses_what_training_would():
    corpus = corpus_of(survey(60), label="theme")
    Study.check(corpus, title="Fine", **QUICK)
    for options, cause in [({"split_by_time": True}, "needs a date"), ({"n_topics": 0}, "number of topics")]:
        with pytest.raises(InputError, match=cause):
            Study.check(corpus, **options)


def test_a_bare_model_names_its_columns_alike_for_any_texts(by_theme):
    model = copy(by_theme.model)
    model.curation_ = {}
    first, second = (score_with_model(model, corpus_of(survey(20, seed))).columns for seed in (1, 2))
    assert first.equals(second)


def test_a_study_trained_on_the_cpu_stays_there(tmp_path, monkeypatch):
    Study.train(corpus_of(survey(100), label="theme"), tmp_path / "s", n_topics=4, device="cpu", **QUICK)
    monkeypatch.setattr("ntma.model.load", lambda path, device, encoder_store: device)
    assert [Study.open(tmp_path / "s", device=asked)._store.model for asked in ("auto", "cuda")] == [
        "cpu",
        "cuda",
    ]
