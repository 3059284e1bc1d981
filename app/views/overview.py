"""What did people say, how many said it, and what stands out?"""

import streamlit as st
from markupsafe import Markup

from app import state
from app.address import href
from app.parts.bars import Bar, bars
from app.parts.coding import old_study_note
from app.parts.figures import show_block
from app.parts.findings import main_findings
from app.parts.jobs import device_name, duration
from app.parts.names import OTHER, TONES, dotted, question_links, tone_key, topic_bar
from app.parts.scores import score_cards, show_verdict
from app.parts.text import bullets, draw, heading, icon, joined, link, links, section, small
from ntma.report import charts, wording
from ntma.report.colours import NEUTRAL
from ntma.report.content.summary import by_tone, most_raised
from ntma.study import Study

TOPICS_SHOWN = 7
QUOTE_LENGTH = 90
VIEWS = [
    ("topics", "match_word", "Top words", "of each topic"),
    ("map", "scatter_plot", "The map", "of all documents"),
    ("explain", "ink_highlighter", "Highlights", "in one text"),
]


def show(study: Study) -> None:
    counts = state.remember(study, charts.topic_counts, study)
    heading(study.title, most_raised(counts), _facts(study))
    if questions := question_links(study, "overview"):
        draw(Markup('<nav class="n-tabs" aria-label="Questions">{}</nav>').format(questions))
    old_study_note(study)
    came_to_predict = wording.predicting_is_the_aim(study)
    if came_to_predict:
        _scores(study)
    left, right = st.columns([3, 2], gap="large")
    with left:
        _topics(study)
        view = Markup('<a href="{}">{}<span><b>{}</b><span class="n-small">{}</span></span></a>')
        views = joined(view.format(href(page), icon(picture), *words) for page, picture, *words in VIEWS)
        draw(Markup('<div class="n-views">{}</div>').format(views))
    with right:
        _findings(study, [*by_tone(counts), *main_findings(study)])
    if study.best_scores and not came_to_predict:
        draw(section(f"How well does the text predict “{study.label_column}”?"))
        _scores(study)
    _notes(study)


def _facts(study: Study) -> str:
    facts = [wording.counted(study.n_answers, "answer"), wording.counted(len(study.topics), "topic")]
    if study.outcome:
        facts.append(f"outcome “{study.label_column}”")
    return " · ".join(facts)


def _scores(study: Study) -> None:
    if scores := study.best_scores:
        show_verdict(scores)
        score_cards(study, scores)


def _findings(study: Study, findings: list[object]) -> None:
    items = joined(Markup("<li>{}</li>").format(finding) for finding in findings)
    nothing = small(
        "Nothing stands out from chance."
        if study.outcome or len(study.columns)
        else "With a score, a date or groups beside the texts, this would say what goes with them."
    )
    show_block(
        "findings",
        "What stands out",
        Markup('<ul class="n-findings">{}</ul>').format(items) if items else nothing,
    )


def _topics(study: Study) -> None:
    def written(count: int) -> Markup:
        return Markup("<b>{:,}</b> {:.0%}").format(count, count / study.n_answers)

    chart = state.remember(study, charts.topic_sizes, study, top=TOPICS_SHOWN, subjects_only=True)
    rows = []
    for topic, row in chart.data.iterrows():
        tones = {tone: row[tone] for tone in TONES} if study.has_tone else {}
        below = _second_line(study, topic, tones)
        rows.append(
            topic_bar(topic, row["name"], row["mentions"], written(row["mentions"]), parts=tones, below=below)
        )
    if other := int(study.other.sum()):
        to, hint = href("topics", topic=OTHER), "Answers that raise no topic"
        rows.append(Bar(dotted("Other", NEUTRAL), other, written(other), NEUTRAL, to, hint))
    onward = links(
        link(f"All {wording.counted(len(study.topics), 'topic')} →", "topics"),
        link("Check the counts →", "review") if study.by_passage else "",
        tone_key(TONES.items()) if study.has_tone else "",
    )
    show_block("sizes", "What was raised most", bars(rows, "themes"), onward, chart=chart)


def _second_line(study: Study, topic: int, tones: dict[str, int]) -> Markup:
    """A quote. Where there is tone, it is a complaint or praise, whichever is commoner."""
    felt = [tone for tone in ("complaint", "praise") if tones.get(tone)]
    tone = max(felt, key=tones.__getitem__, default=None)
    found = state.remember(study, study.quotes, topic, n=1, length=QUOTE_LENGTH, tone=tone)
    return Markup('<q class="n-small" dir="auto">{}</q><span class="n-small n-tone">{}</span>').format(
        joined(found["quote"]), f"{tones[tone] / sum(tones.values()):.0%} {tone}" if tone else ""
    )


def _notes(study: Study) -> None:
    notes: list[object] = [study.mention_rule]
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
