"""Carrying the names that a user gave over to the topics of a new fit."""

from typing import TYPE_CHECKING

import numpy as np

from ntma.analysis.matching import match, similarity
from ntma.study.edits import Edit, new_edit

if TYPE_CHECKING:
    from ntma.model import TopicModel
    from ntma.study.study import Study


def carried_names(old: "Study", model: "TopicModel") -> list[Edit]:
    """Renames, each of which can be undone. Topics are compared on the new vocabulary."""
    topics = old.curated
    position = {term: index for index, term in enumerate(old.terms)}
    columns = np.array([position.get(term, -1) for term in model.terms_])
    ids = list(topics.members)
    before = np.stack([topics.distribution(topic)[columns] * (columns >= 0) for topic in ids])
    before = before / before.sum(axis=1, keepdims=True).clip(1e-12)
    overall = model.term_counts_ / model.term_counts_.sum()
    pairs = match(similarity(before, model.components_, overall))
    names = {new: topics.curation.names.get(ids[row]) for row, new in pairs.items()}
    return [
        new_edit("rename", [new], f"Carried over the name “{name}”", name)
        for new, name in names.items()
        if name
    ]
