"""What did people say, how many said it, and what stands out?"""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import state
from app.address import href
from app.parts.bars import Bar, bars
from app.parts.coding import old_study_note
from app.parts.figures import show_block
from app.parts.filters import current_filters, show_filters
from app.parts.findings import main_findings
from app.parts.jobs import device_name, duration
from app.parts.names import OTHER, TONES, dotted, question_links, tone_key, topic_bar, topic_link
from app.parts.scores import score_cards, show_verdict
from app.parts.text import bullets, draw, heading, icon, joined, link, links, section, small
from ntma import InputError
from ntma.report import charts, wording
from ntma.report.colours import NEUTRAL
from ntma.report.counts import by_tone, certainty_of_count, check_in_words, most_raised, tone_parts
from ntma.study import Filters, Query, Study

TOPICS_SHOWN = 7
SMALLER_SHOWN = 8
SPECIFICS_SHOWN = 3
QUOTE_LENGTH = 90
MANY_WITHOUT_SUBJECT = 0.1  # of the answers
VIEWS = [
    ("topics", "match_word", "Top words", "of each topic"),
    ("map", "scatter_plot", "The map", "of all documents"),
    ("explain", "ink_highlighter", "Highlights", "in one text"),
]


def show(study: Study) -> None:
    filters = current_filters(study) or None
    try:
        counts = state.remember(study, charts.topic_counts, study, filters)
    except InputError:  # no answer passes, and the way out must still show
        heading(study.title)
        show_filters(filters)
        raise
    heading(study.title, most_raised(counts), _facts(study, filters))
    show_filters(filters)
    if questions := question_links(study, "overview"):
        draw(Markup('<nav class="n-tabs" aria-label="Questions">{}</nav>').format(questions))
    old_study_note(study)
    came_to_predict = wording.predicting_is_the_aim(study)
    if came_to_predict:
        _scores(study, filters)
    left, right = st.columns([3, 2], gap="large")
    with left:
        _topics(study, filters)
        view = Markup('<a href="{}">{}<span><b>{}</b><span class="n-small">{}</span></span></a>')
        views = joined(view.format(href(page), icon(picture), *words) for page, picture, *words in VIEWS)
        draw(Markup('<div class="n-views">{}</div>').format(views))
    with right:
        findings, cautions = main_findings(study, filters)
        _findings(study, [*by_tone(counts), *findings], cautions)
    if study.best_scores and not came_to_predict:
        draw(section(f"How well does the text predict “{study.label_column}”?"))
        _scores(study, filters)
    _notes(study)


def _facts(study: Study, filters: Filters | None) -> str:
    facts = [wording.counted(study.n_answers, "answer"), wording.counted(len(study.topics), "topic")]
    if study.outcome:
        facts.append(f"outcome “{study.label_column}”")
    totals = state.remember(study, study.score_totals, filters=filters)
    if totals is not None and totals.at["Everyone", "n"]:
        facts.append(f"mean {wording.number(totals.at['Everyone', 'mean_score'])}")
    return " · ".join(facts)


def _scores(study: Study, filters: Filters | None) -> None:
    if scores := study.best_scores:
        show_verdict(scores)
        score_cards(study, scores)
        if filters:
            draw(small("These scores are of the whole study, whatever the filter."))


def _findings(study: Study, findings: list[object], cautions: str) -> None:
    if findings:
        items = joined(Markup("<li>{}</li>").format(finding) for finding in findings)
        body = Markup('<ul class="n-findings">{}</ul>').format(items)
    elif study.outcome or len(study.columns):
        body = small("Nothing stands out from chance.")
    else:
        body = small("With a score, a date or groups beside the texts, this would say what goes with them.")
    show_block("findings", "What stands out", body, small(cautions))


def _topics(study: Study, filters: Filters | None) -> None:
    counts = state.remember(study, charts.topic_counts, study, filters)
    chart = state.remember(
        study, charts.topic_sizes, study, TOPICS_SHOWN, filters=filters, subjects_only=True
    )
    n_answers = counts["out_of"].iloc[0]

    def written(count: int, checked: bool = False) -> Markup:
        share = wording.whole_percent(count / n_answers)
        return Markup("<b>{}{:,}</b> {}").format("≈" if checked else "", count, share)

    rows = []
    for row in counts.loc[chart.data.index].itertuples():
        style = {"parts": tone_parts(row) if study.has_tone else {}, "below": _below(study, row, filters)}
        rows.append(topic_bar(row.Index, row.name, row.count, written(row.count, row.checked), **style))
    if other := len(state.remember(study, study.find, Query(other=True, filters=filters))):
        to = href("topics", topic=OTHER)
        rows.append(Bar(dotted("Other (no topic)", NEUTRAL), other, written(other), NEUTRAL, to))
    onward = links(
        link(f"All {wording.counted(len(study.topics), 'topic')} →", "topics"),
        tone_key(TONES.items()) if study.has_tone else "",
    )
    cautions: list[object] = []
    if "weighted" in state.remember(study, study.mentions, filters=filters).estimated:
        cautions.append("Counts are not weighted, but the findings beside them are.")
    if study.by_passage:
        cautions += [check_in_words(counts), link("Check →", "review", checking=True)]
    show_block(
        "sizes",
        "The subjects raised most",
        bars(rows, "themes"),
        _smaller_subjects(counts.drop(chart.data.index)),
        _without_subject(study, filters, n_answers),
        onward,
        small(joined(cautions, " ")),
        chart=chart,
    )


def _smaller_subjects(counts: pd.DataFrame) -> Markup:
    """So that the bars are not taken for all that was said."""
    subjects = counts[counts["may_lead"] & (counts["count"] > 0)].head(SMALLER_SHOWN)
    if subjects.empty:
        return Markup()
    entry = Markup('<span class="n-unbroken">{} {}{:,}</span>')
    entries = (
        entry.format(topic_link(row.Index, row.name), "≈" if row.checked else "", row.count)
        for row in subjects.itertuples()
    )
    return small(joined([Markup('<span class="n-unbroken">Also raised:</span>'), *entries], " "))


def _without_subject(study: Study, filters: Filters | None, n_answers: int) -> Markup:
    """Where they are many, the subjects alone would pass for what everyone thinks."""
    n = len(state.remember(study, study.find, Query(no_subject=True, filters=filters)))
    if n < MANY_WITHOUT_SUBJECT * n_answers:
        return Markup()
    found = state.remember(study, study.quotes_without_subject, 4, QUOTE_LENGTH, filters=filters)
    if found.empty:  # they are all under "Other"
        return Markup()
    quote = Markup('<a class="n-topic" href="{}"><q dir="auto">{}</q></a>')
    quotes = (quote.format(href("topics", topic=row.topic), row.quote) for row in found.itertuples())
    share = wording.whole_percent(n / n_answers)
    lead = (
        f"{n:,} answers ({share}), including Other, are under no subject. Their views are not counted here: "
    )
    return small(joined([lead, joined(quotes, " · ")]))


def _below(study: Study, row: Any, filters: Filters | None) -> Markup:
    """A quote, which is a complaint or praise if that is the commoner, and what stands behind the count."""
    certainty = Markup()
    if row.checked:
        certainty = Markup('<span class="n-small n-checked">{}</span>').format(certainty_of_count(row))
    if row.refuted:  # its quotes and tones are of the listed answers, which are the wrong ones
        return certainty
    tone = None
    feelings = ""
    if study.has_tone and (row.complaint or row.praise):
        tone = "complaint" if row.complaint >= row.praise else "praise"
        feelings = f"{row.complaint:,} complain · {row.praise:,} praise"
    found = state.remember(study, study.quotes, row.Index, 1, QUOTE_LENGTH, tone=tone, filters=filters)
    lines = Markup('<q class="n-small" dir="auto">{}</q><span class="n-small n-tone">{}</span>').format(
        joined(found["quote"]), feelings
    )
    if complaints := state.remember(study, _specific_complaints, study, row.Index, filters):
        line = Markup('<span class="n-small n-specifics">Complaints include at least: {}</span>')
        lines += line.format(complaints)
    return lines + certainty


def _specific_complaints(study: Study, topic: int, filters: Filters | None) -> Markup:
    specifics = study.specifics(topic).query("tone == 'complaint'")
    passing = study.find(Query(filters=filters))
    sizes = [(np.isin(row.rows, passing).sum(), row.name) for row in specifics.itertuples()]
    largest = sorted(sizes, key=lambda size: -size[0])[:SPECIFICS_SHOWN]
    return joined((Markup("<bdi>{}</bdi> {:,}").format(name, n) for n, name in largest if n), " · ")


def _notes(study: Study) -> None:
    notes: list[object] = [study.mention_rule]
    if study.has_tone:
        notes.append("An answer that both praises a topic and complains of it counts for both.")
    if scores := study.best_scores:
        notes.append(f"Scores are measured on {scores.basis}. Rows were split {study.split_description}.")
        notes.append(f"Associations rest on: {study.findings_basis}")
    notes += [
        link(wording.counted(rows, "row"), "documents", show=status) + f": {status}."
        for status, rows in study.row_counts.items()
        if rows and status != "ok"
    ]
    notes += [*study.corpus.notes, *study.notes]
    notes.append(f"Training took {duration(study.seconds)} on {device_name(study.device)}.")
    draw(section("Good to know"), bullets(notes))
