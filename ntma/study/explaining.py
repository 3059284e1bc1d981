"""The model's explanation of a text, in terms of the topics as the user has curated them."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ntma.study.search import checked_row

if TYPE_CHECKING:
    from ntma.model import Explanation
    from ntma.study.study import Study


def explain(study: "Study", text: str | int, label: str | None = None) -> "Explanation":
    """Explain a text or a row. Arrays stay indexed by topic id; a merged-away id holds zeros."""
    text = text if isinstance(text, str) else str(study.texts.iloc[checked_row(study, text)])
    explanation, curation = study.model.explain(text, label), study.curated.curation
    into_kept = np.eye(study.n_topics, dtype=np.float32)[curation.kept_as]
    shown_as = np.array([-1 if kept in curation.hidden else kept for kept in curation.kept_as] + [-1])
    return replace(
        explanation,
        tokens=explanation.tokens.assign(topic=shown_as[explanation.tokens["topic"].to_numpy(int)]),
        shares=explanation.shares @ into_kept,
        topic_attention=explanation.topic_attention @ into_kept,
    )
