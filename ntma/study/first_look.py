"""The main subjects of a sample, to read while a long training runs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ntma.corpus import Corpus, read_corpus
from ntma.errors import InputError, TrainingError
from ntma.model.progress import Reporter
from ntma.study import training
from ntma.topics.sources import Trained

SAMPLE_BYTES = 170_000  # about 30,000 words in any language, which take a second or two to encode
LEAST_SAMPLES = 4  # a smaller corpus is done almost as soon
LEAST_TEXTS = 150
N_SUBJECTS = 8
_NOT_FOR_A_SAMPLE = ("split_column", "split_by_time", *training.SAVING_OPTIONS)


@dataclass(frozen=True)
class FirstLook:
    n_texts: int
    shares: dict[str, float]  # of those texts, by subject, largest first


def first_look(corpus: Corpus, options: dict[str, Any]) -> FirstLook | None:
    """None where it would not pay, or the sample cannot be fitted. The study never depends on it."""
    texts = _sample(corpus)
    if len(texts) < LEAST_TEXTS:
        return None
    question = training.question_of(corpus)
    own = {name: value for name, value in options.items() if name not in _NOT_FOR_A_SAMPLE}
    try:
        sample = read_corpus(pd.DataFrame({question: texts}), text=question, label=None)
        contents = training.train(sample, own, Reporter())
    except (InputError, TrainingError):  # the training that follows says why, if it fails too
        return None
    frame = contents.manifest.frame
    scored = contents.results.scored(contents.model, sample.text_series)
    names = frame.default_names | frame.names
    subjects = [topic for topic in names if topic not in frame.kinds]
    shares = pd.Series({names[topic]: scored.raised(Trained((topic,))).mean() for topic in subjects})
    return FirstLook(len(texts), shares.nlargest(N_SUBJECTS).to_dict()) if subjects else None


def _sample(corpus: Corpus) -> list[str]:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(corpus.status == "ok"))
    sizes = pc.binary_length(pa.array(corpus.text_series)).to_numpy(zero_copy_only=False)[rows]
    if sizes.sum() < LEAST_SAMPLES * SAMPLE_BYTES:
        return []
    return corpus.text_series.iloc[rows[np.cumsum(sizes) <= SAMPLE_BYTES]].tolist()
