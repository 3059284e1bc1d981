"""What must hold after any sequence of edits. Each seed is one; widen `SEEDS` to search for faults."""

import shutil
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from ntma import InputError, Study
from tests.study.surveys import QUICK, THEMES, corpus_of
from tests.study.test_coding import PARKING, answers, raised_by

SEEDS = range(3)
N_STEPS = 20
WORDS = [*PARKING, *" ".join(THEMES.values()).split()]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    corpus = corpus_of(answers(150)[0])
    return Study.train(corpus, tmp_path_factory.mktemp("random") / "study", n_topics=4, **QUICK)


class Editor:
    """Each of `STEPS` makes a random edit, and checks what that edit promises."""

    STEPS = (
        *("review", "review", "confirm", "merge", "merge", "split", "split", "add_topic", "add_sub_code"),
        *("set_strictness", "lock", "import_codes", "add_wave", "undo", "undo", "redo"),
    )

    def __init__(self, study, seed):
        self.study = study
        self.rng = np.random.default_rng(seed)
        self.states = {0: study.mentioned}  # by the number of edits

    def step(self):
        name = self.rng.choice(self.STEPS)
        with suppress(InputError):
            getattr(self, name)()
        self.states[len(self.study.history)] = self.study.mentioned

    def topics(self, n):
        return self.rng.permutation(self.study.topic_ids)[:n].tolist()

    def row(self):
        return self.rng.choice(np.flatnonzero(self.study.answers))

    def review(self):
        row = self.row()
        topics = sorted(self.topics(self.rng.integers(3)))
        self.study.review(row, topics)
        assert raised_by(self.study, row) == topics

    def confirm(self):
        before = self.study.mentioned
        row = self.row()
        assert self.study.review(row, raised_by(self.study, row)) == 0
        assert_frame_equal(self.study.mentioned, before)

    def merge(self):
        topics = self.topics(2)
        union = self.study.mentioned[topics].any(axis=1)
        merged = self.study.merge(topics)
        assert self.study.mentioned[merged].equals(union)

    def split(self):
        (topic,) = self.topics(1)
        whole = self.study.mentioned[topic]
        parts = self.study.split(topic, 2)
        assert self.study.mentioned[parts].any(axis=1).equals(whole)

    def add_topic(self):
        word = str(self.rng.choice(WORDS))
        self.study.add_topic(word, query=word)

    def add_sub_code(self):
        word = str(self.rng.choice(WORDS))
        self.study.add_topic(word, query=word, within=self.topics(1)[0])

    def set_strictness(self):
        self.study.set_strictness(self.topics(1)[0], self.rng.choice([0.6, 0.9, 1.2]))

    def lock(self):
        before = self.study.mentioned
        self.study.lock(self.topics(1))
        assert_frame_equal(self.study.mentioned, before)

    def import_codes(self):
        (topic,) = self.topics(1)
        raised = self.study.mentioned[topic]
        is_changed = self.rng.random(len(raised)) < 0.1
        is_coded = self.rng.random(len(raised)) < 0.5
        codes = (raised ^ is_changed).astype(float).where(is_coded)
        self.study.import_codes(pd.DataFrame({self.study.topic_names[topic]: codes}), blanks="uncoded")

    def add_wave(self):
        before = self.study.mentioned
        self.study.add_wave(corpus_of(answers(130, self.rng.integers(1, 1000))[0]))
        self.assert_as(before)

    def undo(self):
        self.study.undo()
        self.assert_as(self.states[len(self.study.history)])

    def redo(self):
        self.study.redo()
        self.assert_as(self.states[len(self.study.history)])

    def assert_as(self, earlier):
        """In the rows that there were then."""
        assert_frame_equal(self.study.mentioned.head(len(earlier)), earlier)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_edits_do_what_they_say_and_can_be_reopened_exported_and_undone(trained, tmp_path, seed):
    study = Study.open(shutil.copytree(trained.folder, tmp_path / "study"))
    editor = Editor(study, seed)
    for _ in range(N_STEPS):
        editor.step()
        assert_frame_equal(Study.open(study.folder).mentioned, study.mentioned)
    while study.history:
        if not study.coders:
            np.testing.assert_array_equal(study.model.mentions(study.corpus.texts), study.mentioned)
        editor.undo()
