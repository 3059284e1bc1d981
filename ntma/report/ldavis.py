"""pyLDAvis as one offline page, with the study's own topic ids and names."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ntma.report.typesetting import fill
from ntma.report.wording import percent, topic_titles
from ntma.study import Study

MOST_CIRCLES = 60  # more would hide each other, and take many seconds
# LDAvis needs its topics counted from 1 without gaps. These edits change only what it displays.
_RELABELLING = {
    "return d.topics;": "return d.id;",
    '" Most Relevant Terms for Topic " + topics + " (" + Freq + "% of tokens)"': '" terms of " + d.title',
}


def _layout(beta: Any) -> np.ndarray:
    """Principal components of √β. pyLDAvis's own scaling fails on near-duplicate topics."""
    roots = np.sqrt(np.asarray(beta))
    roots -= roots.mean(axis=0)
    variances, directions = np.linalg.eigh(roots @ roots.T)
    return directions[:, [-1, -2]] * np.sqrt(np.maximum(variances[[-1, -2]], 1e-12))


def _prepared(study: Study, ids: list[int], left_out: Callable[[str], bool] | None) -> dict[str, Any]:
    import pyLDAvis

    kept = [place for place, term in enumerate(study.terms) if not (left_out and left_out(term))]
    beta = np.maximum(study.beta.loc[ids].to_numpy(dtype=float)[:, kept], 1e-12)
    shares = np.maximum(study.topics["share"][ids].to_numpy(dtype=float), 1e-9)
    prepared = pyLDAvis.prepare(
        beta / beta.sum(axis=1, keepdims=True),
        # One document of average shares gives circles of the sizes that every other view reports.
        doc_topic_dists=[shares / shares.sum()],
        doc_lengths=[study.term_counts.sum() * shares.sum()],
        vocab=[study.terms[place] for place in kept],
        term_frequency=study.term_counts[kept],
        lambda_step=0.1,
        mds=_layout,
        n_jobs=1,
        sort_topics=False,
    )
    data: dict[str, Any] = json.loads(prepared.to_json())
    data["mdsDat"]["id"] = ids
    titles = map(topic_titles(study).get, ids)
    data["mdsDat"]["title"] = [f"{t} ({percent(s)} of text)" for t, s in zip(titles, shares, strict=True)]
    return data


def ldavis_page(study: Study, topic: int | None = None, left_out: Callable[[str], bool] | None = None) -> str:
    """`left_out` tells the terms that must not show."""
    from pyLDAvis.urls import D3_LOCAL, LDAVIS_CSS_LOCAL, LDAVIS_LOCAL

    d3, script, style = (
        Path(file).read_text(encoding="utf-8") for file in (D3_LOCAL, LDAVIS_LOCAL, LDAVIS_CSS_LOCAL)
    )
    for theirs, ours in _RELABELLING.items():
        script = script.replace(theirs, ours)
    largest = study.topics["share"].nlargest(MOST_CIRCLES).index
    titles = topic_titles(study)
    ids = [shown for shown in study.topics.index.sort_values().tolist() if shown in largest or shown == topic]
    names = [f"{titles[shown]} (circle {shown})" for shown in ids]
    return fill(
        "ldavis.html",
        data=_prepared(study, ids, left_out) if len(ids) > 1 else None,
        names=names,
        chosen=ids.index(topic) + 1 if topic in ids else 0,
        scripts=f"{d3};\n{script}",
        style=style,
    )
