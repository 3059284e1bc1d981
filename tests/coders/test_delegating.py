"""A study and a coder: who reads what, what is counted, and what is kept."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from ntma import InputError, LanguageModel, Study, read_corpus
from tests.coders.mock import MODEL, material_of
from tests.toned import reviews, word_tone

# Unlike the detectors, which go by the subject, this coder gives a topic only to its complaints.
COMPLAINTS = {
    "food": "stale|bland|greasy",
    "staff": "rude|unhelpful|surly",
    "wifi": "slow|unreliable|broken",
    "showers": "dirty|smelly|cramped",
}


class Reader:
    name = "reader"

    def __init__(self, words=COMPLAINTS, dies_after=None):
        self.words = words
        self.dies_after = dies_after
        self.read = []
        self.offered = set()

    def code(self, texts, frame):
        if self.dies_after is not None and len(self.read) >= self.dies_after:
            raise ConnectionError
        self.read += texts
        self.offered |= set(frame["name"])
        return [self.codes(text, frame) for text in texts]

    def codes(self, text, frame):
        hits = {topic: re.search(self.words[name], text) for topic, name in frame["name"].items()}
        return [{"topic": topic, "quote": hit[0], "tone": "mixed"} for topic, hit in hits.items() if hit]


def truth_of(study):
    texts = study.documents["text"]
    return pd.DataFrame({topic: texts.str.contains(words) for topic, words in enumerate(COMPLAINTS.values())})


def review_at_random(study, n):
    truth = truth_of(study)
    rows = study.to_review(n, checking=True)
    for row in rows:
        study.review(row, truth.columns[truth.loc[row]])
    return rows


def test_a_run_codes_lights_its_quotes_reads_copies_once_and_is_one_undo(study):
    before = study.mentioned
    reader = Reader()
    plan = study.plan_coding(reader)
    assert not reader.read
    study.code_with(reader)
    assert plan.texts == len(reader.read) == study.documents["text"].nunique() < 300

    reopened = Study.open(study.folder)
    assert (reopened.mentioned == truth_of(study)).all(axis=None)
    assert set(reopened.coded_by) == {"language model"}
    assert set(reopened.feelings.stack().dropna()) == {"mixed"}
    for lit in reopened.passages(0).itertuples():
        assert re.search(COMPLAINTS["food"], reopened.documents["text"][lit.row][lit.start : lit.end])
    assert reopened.coders == [{"name": "reader", "kind": "language model", "rows": 300, "failed": 0}]
    study.undo()
    assert study.mentioned.equals(before) and not study.history


def test_a_share_is_never_exceeded_and_teaches_the_rest(study):
    truth = truth_of(study)
    before = study.mentioned
    study.code_with(Reader(), share=0.3)
    unread = study.coded_by == "detector"
    assert 80 <= (~unread).sum() <= 90
    errors = [(mentioned != truth)[unread].sum(axis=None) for mentioned in (before, study.mentioned)]
    assert errors[1] < errors[0] / 4


def test_a_stopped_run_changes_nothing_and_resumes_without_reading_twice(study):
    first = Reader(dies_after=50)
    with pytest.raises(ConnectionError):
        study.code_with(first)
    assert not study.history
    with (study.folder / "journal.jsonl").open("a") as journal:
        journal.write('\n["reader", 12')  # as a kill leaves it
    second = Reader()
    assert study.plan_coding(second).read_before == 50
    Study.open(study.folder).code_with(second)
    assert sorted(first.read + second.read) == sorted(study.documents["text"].unique())
    assert (study.mentioned == truth_of(study)).all(axis=None)
    assert not (study.folder / "journal.jsonl").exists()


def test_a_new_wave_or_a_changed_topic_needs_only_the_new_reading(study):
    study.code_with(Reader())
    known = set(study.documents["text"])
    wave = pd.concat([reviews(300).head(5), reviews(30, seed=1)])
    with word_tone():
        study.add_wave(read_corpus(wave, text="review", label="rating"))
    reader = Reader()
    study.code_with(reader)
    assert sorted(reader.read) == sorted(set(wave["review"]) - known)
    assert (study.mentioned == truth_of(study)).all(axis=None)

    study.describe(1, "Only the rude")
    reader = Reader(COMPLAINTS | {"staff": "rude"})
    study.code_with(reader)
    assert reader.offered == {"staff"}
    assert study.mentioned[1].equals(study.documents["text"].str.contains("rude"))
    n_edits = len(study.history)
    study.code_with(Reader(dies_after=0))
    assert len(study.history) == n_edits


def test_a_row_that_fails_stays_with_the_detector_and_is_counted(study):
    class Patchy(Reader):
        def codes(self, text, frame):
            return [{"topic": 99}] if "greasy" in text else super().codes(text, frame)

    study.code_with(Patchy())
    failed = study.documents["text"].str.contains("greasy")
    assert study.coded_by.eq("detector").equals(failed)
    assert study.coders[0]["failed"] == failed.sum() > 0


def test_topics_may_be_merged_while_it_reads(study):
    class Interrupted(Reader):
        def code(self, texts, frame):
            if not self.read:
                study.merge([0, 1])
            return super().code(texts, frame)

    study.code_with(Interrupted())
    assert study.mentioned[3].equals(truth_of(study)[3])
    assert study.plan_coding(Reader()).topics == 1


@pytest.mark.parametrize("share", [0, 1.5, "half", float("nan"), 0.001])
def test_a_share_that_cannot_be_is_refused(study, share):
    with pytest.raises(InputError, match="share"):
        study.code_with(Reader(), share)


def test_a_person_wins_and_the_coders_are_compared_on_the_random_rows(study):
    with pytest.raises(InputError, match="Review at least 10"):
        study.try_coder(Reader())
    rows = review_at_random(study, 25)
    counted = study.mentioned
    wrong = Reader(dict(zip(COMPLAINTS, ["wifi", "shower", "food", "staff"], strict=True)))
    wrong.name = "wrong"
    assert study.try_coder(Reader()).verdict == "better"
    assert "would make the counts worse" in str(study.try_coder(wrong))
    assert study.mentioned.equals(counted)

    study.code_with(wrong)
    truth = truth_of(study).loc[rows]
    assert (study.mentioned.loc[rows] == truth).all(axis=None)
    figures = study.agreement().set_index(["coder", "against", "topic"])
    said = study.documents["text"][rows].str.contains("wifi")
    assert figures.at[("wrong", "person", 0), "kappa"] == pytest.approx(cohen_kappa_score(said, truth[0]))
    assert figures.at[("wrong", "person", 0), "precision"] == pytest.approx(truth[0][said].mean())
    assert figures.at[("reader", "person", 0), "kappa"] == 1
    assert figures.at[("detector", "person", 0), "rows"] == 25


def test_random_rows_teach_nothing(study):
    drawn = set(study.documents["text"][study.to_review(60, checking=True)])

    class Contrary(Reader):
        def codes(self, text, frame):
            return [{"topic": 0}] if text in drawn else super().codes(text, frame)

    learned = []
    for reader in (Reader(), Contrary()):
        study.code_with(reader)
        learned.append(study._snapshot.curation.outside[-1].learned[0].weights)
        study.undo()
    np.testing.assert_array_equal(*learned)


def test_from_a_frame_to_summaries_only_texts_are_sent_and_no_key_is_kept(study, mock):
    model = LanguageModel(mock.address, MODEL, key="sesame", texts_at_once=10)
    mock.keywords = {"Dirt": "dirty|smelly", "food": "food"}
    frame = study.suggest_frame(model, wishes="Be brief.")
    assert list(frame.columns) == ["name", "description", "heading"] and not study.history
    study.use_frame(frame)
    assert study.code_frame.loc[[4, 0]].reset_index(drop=True).equals(frame)
    study.code_with(model)
    assert study.mentioned[4].equals(study.documents["text"].str.contains("dirty|smelly"))
    study.summarise_with(model)

    summary = Study.open(study.folder).summaries.loc[4]
    assert summary["text"] == "People speak of Dirt. Some of them want it changed."
    assert summary["facts"].startswith(f"{study.mentioned[4].sum()} of 300 answers")
    assert study.mentioned[4][summary["rows"]].all() and len(summary["quotes"]) == 2
    assert not re.search(
        "North|South|20[12][0-9]|rating", "".join(str(material_of(r)) for r in mock.requests)
    )
    assert not any(b"sesame" in path.read_bytes() for path in study.folder.iterdir())
    study.undo()
    study.undo()
    assert study.topic_ids == [0, 1, 2, 3]


def test_a_summary_goes_stale_with_its_topic_and_an_edited_one_is_kept(study, mock, model):
    study.summarise_with(model)
    study.edit_summary(1, "My own words.")
    with word_tone():
        study.add_wave(read_corpus(reviews(4, seed=1), text="review", label="rating"))
    study.rename(2, "Internet")
    study.review(study.summaries.at[3, "rows"][0], [])
    assert study.summaries["stale"][[2, 3]].all()
    n_requests = len(mock.requests)
    n_stale = (study.summaries["stale"] & ~study.summaries["edited"]).sum()
    study.summarise_with(model)
    assert len(mock.requests) - n_requests == n_stale < 4
    assert not study.summaries["stale"][[2, 3]].any()
    assert study.summaries.loc[1, ["text", "edited"]].tolist() == ["My own words.", True]
    study.code_with(Reader(COMPLAINTS | {"Internet": "slow"}))
    assert study.summaries["stale"].all()


def test_naming_keeps_the_names_that_a_person_gave(study, model):
    parts = study.split(0, 2)
    study.name_with(model)
    assert study.topics["name"][parts].str.startswith("On ").all()
    assert study.topics["name"][[1, 2, 3]].tolist() == ["staff", "wifi", "showers"]
    assert set(study.topics["description"]) == {"Described."}
    study.undo()
    assert set(study.topics["description"]) == {""}
