"""How far can the results be trusted?"""

import math
from functools import partial

import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts import clicks
from app.parts.figures import download_table, show_block, show_chart
from app.parts.jobs import study_job
from app.parts.names import label_name, topic_links
from app.parts.scores import score_cards, show_verdict
from app.parts.text import (
    answer,
    bullets,
    draw,
    empty,
    flag,
    heading,
    joined,
    link,
    section,
    small,
    stats,
    table,
    tabs,
)
from app.views import retrain
from ntma.report import charts, wording
from ntma.study import FLAG_MEANINGS, Scores, Study

TABS = {"topics": "Topics", "scores": "Predictions", "sweep": "Number of topics"}
ORDERS = {"share": "Largest first", "coherence": "Least coherent first", "stability": "Least stable first"}


def show(study: Study) -> None:
    heading("Quality")
    {"topics": _topics, "scores": _scores, "sweep": _sweep}[tabs(TABS)](study)


def _topics(study: Study) -> None:
    overall = state.remember(study, study.quality)
    topics = state.remember(study, study.topic_quality)
    flagged = sum(map(bool, topics["flags"]))
    looks = f"{flagged} of {len(topics)} topics may need a look: they are flagged below."
    draw(answer(looks if flagged else "No topic is a duplicate, tiny or boilerplate."))
    runs = (
        f"agreement with {overall.stability_runs} refits"
        if overall.stability is not None
        else "not measured yet"
    )
    stats(
        [
            ("Coherence (NPMI)", wording.decimal(overall.coherence), "above 0, top words go together"),
            ("Diversity", wording.percent(overall.diversity), "of the top words are different"),
            (
                "Perplexity",
                wording.decimal(overall.perplexity or math.nan, 0),
                "on held-out text; lower is better",
            ),
            (
                "Stability",
                wording.percent(math.nan if overall.stability is None else overall.stability),
                runs,
            ),
        ]
    )
    if overall.stability is None:
        why = "Would topics from another sample count the same documents? Refitting tells."
        study_job("stability", "Measure stability", why)

    with st.container(horizontal=True, vertical_alignment="center"):
        draw(section("Topic by topic"))
        order = address.select(
            "Order", "order", list(ORDERS), ORDERS.__getitem__, label_visibility="collapsed", width=200
        )
        download_table("Download", lambda: topics, "topic-quality")
    rows = topics.sort_values(order, ascending=order != "share")
    figures = {
        "Share of text": map(wording.percent, rows["share"]),
        "Coherence": [wording.decimal(value) for value in rows["coherence"]],
        "Exclusivity": [wording.decimal(value) for value in rows["exclusivity"]],
    }
    if overall.stability is not None:
        figures["Stability"] = map(wording.percent, rows["stability"])
    flags = [
        joined(
            flag(
                f"duplicate of {study.topic_names[twin]}" if name == "duplicate" else name,
                FLAG_MEANINGS[name],
            )
            for name in names
        )
        for names, twin in zip(rows["flags"], rows["duplicate_of"], strict=True)
    ]
    names = [topic + " " + flagged for topic, flagged in zip(topic_links(rows), flags, strict=True)]
    draw(table({"Topic": names, **figures}, numbers=figures))
    draw(
        bullets(
            [*(f"{name.capitalize()}: {meaning}" for name, meaning in FLAG_MEANINGS.items()), overall.basis]
        )
    )
    show_chart(charts.topic_quality(study), "topic-quality")


def _scores(study: Study) -> None:
    scores = study.best_scores
    if scores is None:
        why = "Scores need labelled rows that the model never saw, and this study has none."
        empty("No predictions to score", why, link("Check the topics", "quality"))
        return
    show_verdict(scores)
    score_cards(study, scores)
    left, right = st.columns(2, gap="large")
    with left:
        show_chart(charts.scores(study), "scores")
        _blend(study, scores)
    with right:
        show_chart(charts.calibration(study), "calibration")

    if study.out_of_fold is None:
        why = "Predicts every labelled row with a model that never saw it, for a steadier score."
        study_job("cross_validation", "Cross-validate", why)
    else:
        download_table("Download out-of-fold predictions", lambda: study.out_of_fold, "out-of-fold")
    if len(scores.per_class):
        rows = scores.per_class.sort_values("f1")
        figures = {
            name.capitalize(): [wording.decimal(value) for value in rows[name]]
            for name in ("precision", "recall", "f1")
        }
        figures["Rows"] = [f"{n:,}" for n in rows["n"]]
        names = [label_name(study, label) for label in rows["label"]]
        detail = "Weakest first. Precision is how often it is right; recall, how much of it is found."
        draw(section("Label by label", detail), table({"Label": names, **figures}, numbers=figures))


def _blend(study: Study, scores: Scores) -> None:
    weights = study.blend_weights
    parts = scores.table
    if not weights or study.outcome is None:
        return
    columns = {
        "Part": [parts["name"].get(part, part).removesuffix(" alone") for part in weights],
        "Weight": [f"{weight:.0%}" for weight in weights.values()],
        f"{scores.metric_name} alone": [
            study.outcome.write_score(parts["score"].get(part, math.nan)) for part in weights
        ],
    }
    why = small("A prediction blends these, each by how well it did on rows set aside in training.")
    show_block("blend", "What makes the prediction", table(columns, numbers=list(columns)[1:]), why)


def _sweep(study: Study) -> None:
    sweep = study.sweep
    if sweep is None:
        draw(answer(f"This study has {study.n_topics} topics. Would more or fewer be better?"))
        why = "ntma fits a range of numbers in the background and recommends one."
        study_job("sweep", "Compare numbers of topics", why)
        return
    draw(
        answer(
            Markup("<b>{} topics</b> are recommended. This study has {}.").format(
                sweep.recommended, study.n_topics
            )
        ),
        small(sweep.reason),
    )
    if sweep.recommended != study.n_topics:
        again = partial(retrain.start, n_topics=sweep.recommended)
        clicks.button(f"Retrain with {sweep.recommended} topics", again, key="retrain", type="primary")
    columns = st.columns(2, gap="large")
    for place, chart in enumerate(charts.sweep(sweep)):
        with columns[place % 2]:
            show_chart(chart, f"sweep-{place}")
