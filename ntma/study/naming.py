"""The code frame that a study starts with: its topics' names and headings."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.mentions.frame import CodeFrame, ScoredPassages, WholeTexts

if TYPE_CHECKING:
    from ntma.mentions.features import PassageFeatures
    from ntma.model import TopicModel


def name_passage_sets(
    model: "TopicModel",
    texts: pd.Series,
    features: "PassageFeatures",
    strengths: np.ndarray | sparse.spmatrix,
) -> list[str]:
    from ntma.analysis.naming import name_topics

    return name_topics(texts, features, sparse.csr_matrix(strengths), model.read_passages, model.language_)


def saved_frame(model: "TopicModel") -> CodeFrame | None:
    """That of the study which the model was exported from."""
    return CodeFrame.from_json(model.curation_["frame"]) if "frame" in model.curation_ else None


def first_frame(model: "TopicModel", texts: pd.Series, scored: ScoredPassages) -> CodeFrame:
    frame = CodeFrame.unedited(model.n_topics_)
    if isinstance(scored, WholeTexts):
        return frame
    frame.default_names = dict(enumerate(name_passage_sets(model, texts, scored.features, scored.strengths)))
    return frame
