"""Studies that have tone, made with no encoder: a passage's tone is that of its words."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pandas as pd

from ntma import Study, read_corpus
from ntma.model.mentioning import MentionModel
from ntma.text.language import word_class
from ntma.topics.features import summing

# For each subject: what it is called, its complaints with the commonest first, and its praise.
SUBJECTS = {
    "food": (["food", "buffet food", "lunch food"], ["stale", "bland", "greasy"], ["tasty", "fresh"]),
    "staff": (["staff", "desk staff", "bar staff"], ["rude", "unhelpful", "surly"], ["friendly", "polite"]),
    "wifi": (["wifi", "wifi signal", "wifi network"], ["slow", "unreliable", "broken"], ["fast", "reliable"]),
    "showers": (["showers", "shower rooms"], ["dirty", "smelly", "cramped"], ["clean", "spotless"]),
}


@contextmanager
def word_tone():
    """Whatever is trained or applied within this, in this process, has tone."""

    def tone_of(self, texts, features):
        is_praise = texts.by_word(word_class("praise", "en").__contains__)
        is_complaint = texts.by_word(word_class("complaint", "en").__contains__)
        signs = (is_praise.astype(np.float32) - is_complaint)[texts.ids]
        return np.tanh(2 * (summing(texts.passages.token_offsets) @ signs))

    with mock.patch.multiple(MentionModel, tone_of=tone_of, holds_opinions=True):
        yield


def reviews(n=400, seed=0):
    """Complaints lower the rating. The North complains of the food, and complaints of the wifi grow.

    A column for each subject has the truth: complaint, praise, mixed, neutral or None.
    """
    rng = np.random.default_rng(seed)
    records = []
    for row in range(n):
        record = {"region": ["North", "South"][row % 2], "year": 2019 + row % 5, **dict.fromkeys(SUBJECTS)}
        odds_of_complaint = {"food": 6 - 5 * (row % 2), "wifi": 0.5 + 2 * (row % 5)}
        sentences = []
        rating = 3 + rng.normal(0, 0.5)
        for subject in rng.choice(list(SUBJECTS), 2, replace=False):
            names, faults, merits = SUBJECTS[subject]
            odds = np.array([odds_of_complaint.get(subject, 2), 3, 0.7, 0.7])
            feeling = rng.choice(["complaint", "praise", "mixed", "neutral"], p=odds / odds.sum())
            record[subject] = feeling
            if feeling in ("complaint", "mixed"):
                sentences.append(f"The {rng.choice(names)} was {rng.choice(faults, p=[0.6, 0.3, 0.1])}.")
                rating -= 1
            if feeling in ("praise", "mixed"):
                sentences.append(f"The {rng.choice(names)} was {rng.choice(merits)}.")
                rating += 1
            if feeling == "neutral":
                sentences.append(f"There was {rng.choice(names)}.")
        records.append({"review": " ".join(sentences), "rating": int(np.clip(round(rating), 1, 5)), **record})
    return pd.DataFrame(records)


def toned_study(folder, table=None, **options):
    table = reviews() if table is None else table
    corpus = read_corpus(
        table.drop(columns=list(SUBJECTS)), text="review", label="rating", date="year", segments=["region"]
    )
    with word_tone():
        return Study.train(
            corpus, folder, n_topics=4, preset="offline", settings={"max_steps": 40}, **options
        )


def topic_about(study, subject):
    return int(study.beta[subject].idxmax())
