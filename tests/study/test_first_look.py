"""The subjects of a sample, shown while a long training runs."""

import pytest

from ntma import Study
from ntma.study import first_look as looking
from ntma.study.first_look import first_look
from tests.study.surveys import QUICK, corpus_of, survey


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(looking, "SAMPLE_BYTES", 20_000)


def test_a_first_look_is_near_the_study_and_ignores_how_that_is_split_and_saved(small_samples, tmp_path):
    table = survey(1_200)
    corpus = corpus_of(table, label="rating", date="year")
    options = QUICK | {"n_topics": 4, "split_by_time": True, "link": "upload"}
    look = first_look(corpus, options)
    assert 150 < look.n_texts < 300
    study = Study.train(corpus, tmp_path / "study", **options)
    shares = (study.mentioned.sum() / study.n_answers).sort_values(ascending=False)
    assert list(look.shares.values()) == pytest.approx(shares.tolist(), abs=0.1)
    assert look == first_look(corpus, options)


def test_there_is_none_of_a_small_corpus_a_few_long_texts_or_a_sample_that_cannot_be_fitted(small_samples):
    table = survey(1_200)
    assert first_look(corpus_of(table.head(600)), QUICK) is None
    assert first_look(corpus_of(table.assign(comment=table["comment"] * 5)), QUICK) is None
    assert first_look(corpus_of(table.assign(comment=table["comment"][0])), QUICK) is None
