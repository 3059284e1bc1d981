"""Let your own language model draw up the topics, code the answers and summarise them."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.address import Link, href
from app.parts import clicks, connection
from app.parts.coding import can_be_taught
from app.parts.jobs import watch
from app.parts.names import topic_link
from app.parts.summaries import draw_summary
from app.parts.text import answer, draw, empty, heading, link, links, note, section, small, tabs
from app.views import coders, curate
from ntma.report.wording import counted
from ntma.study import Study
from ntma.study.agreement import FEWEST_FOR_TRIAL
from ntma.study.proposing import FIELDS, MOST_TOPICS
from ntma.study.summaries import wanting
from ntma.workspace import Job

TABS = {"connect": "Connect", "frame": "Topics", "code": "Code the answers", "summaries": "Summaries"}
SHARES = {
    None: "Chosen by the study's size",
    1.0: "Every answer",
    0.5: "The most doubtful half",
    0.25: "The most doubtful quarter",
    0.1: "The most doubtful tenth",
}


def show(study: Study) -> None:
    current = connection.connection()
    detail = "Optional. ntma counts without one, and sends nothing until you ask."
    if current.model:
        detail = f"{current.model} at {current.host}. Nothing is sent until you press a button here."
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        heading("Language model", detail=detail)
        curate.undo_and_redo(study)
    if not can_be_taught(study, "a language model"):
        return
    tab = tabs(TABS)
    job = next(iter(state.workspace().jobs(state.study_id(), "language_model")), None)
    status = job.status() if job else None
    if job and status and status.active:
        draw(answer(f"{job.options['coder']['name']} is at work. You can leave this page, or close the tab."))
        watch(job)
        return
    if job and status and status.state == "failed":
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            note(status.error, "error")
            clicks.button("Dismiss", job.dismiss, key="dismiss")
    if tab == "connect":
        connection.show()
    elif tab == "summaries":
        _summaries(study)
    elif tab == "frame" and job and job.result():
        _proposal(study, job)
    elif not current.model:
        why = "Any OpenAI-compatible server will do, such as Ollama on this computer."
        empty("No model is connected", why, link("Connect one →", "language-model", tab="connect"))
    elif tab == "frame":
        _ask_for_proposal(study)
    else:
        _coding(study)


def _starter() -> partial[None]:
    current = connection.connection()
    return partial(connection.start, address=current.address, model=current.model)


def _ask_for_proposal(study: Study) -> None:
    draw(
        answer("It reads a sample of the answers and proposes topics. You edit them before anything changes.")
    )
    disabled = not connection.may_send()
    start = _starter()
    key = partial("{}/proposal/{}".format, state.study_id())

    def ask(task: str, *fields: str) -> None:
        start(task, **{field: st.session_state[key(field)] for field in ("language", "wishes", *fields)})

    with st.form("proposal", border=False, width=720, enter_to_submit=False):
        with st.container(horizontal=True):
            n_now = min(max(len(study.topic_ids), 2), MOST_TOPICS)
            st.number_input("About how many topics", 2, MOST_TOPICS, n_now, key=key("n_topics"))
            st.text_input("Language", placeholder="That of the answers", key=key("language"))
        st.text_input("Wishes", placeholder="Optional: keep parking apart from transport", key=key("wishes"))
        with st.container(horizontal=True):
            frame = partial(ask, "suggest_frame", "n_topics")
            clicks.submit_button("Propose a frame", frame, key="frame", type="primary", disabled=disabled)
            clicks.submit_button(
                "Name the topics that are there",
                partial(ask, "suggest_names"),
                key="names",
                disabled=disabled,
                help="No count changes. Names and descriptions that you gave stay.",
            )


def _proposal(study: Study, job: Job) -> None:
    result = job.result()
    proposed = pd.DataFrame(result["data"], result["index"], FIELDS)
    is_frame = job.options["task"] == "suggest_frame"
    key = f"proposal-{job.id}"
    if is_frame:
        proposed = proposed.reset_index(drop=True)  # the editor hides only a plain range
        words = (
            f"It proposes {counted(len(proposed), 'topic')}. Click a cell to edit it, or add and delete rows."
        )
        effect = "They take the place of today's topics, which are hidden. One Undo takes it back."
    else:
        words = f"It has named {counted(len(proposed), 'topic')}. Click a cell to edit it."
        effect = "No count changes. One Undo takes it back."
        proposed.insert(0, "now", proposed.index.map(study.topic_names))

    def use() -> Link:
        edited = _edited(proposed, st.session_state[key])
        if is_frame:
            study.use_frame(edited)
        else:
            study.use_names(edited)
        job.dismiss()
        return Link(href("language-model", tab="code"), words=study.history[-1])

    draw(answer(words), small(effect))
    columns = {field: st.column_config.TextColumn(field.capitalize()) for field in ("now", *FIELDS)}
    columns["description"] = st.column_config.TextColumn("Description", width="large")
    st.data_editor(
        proposed,
        key=key,
        hide_index=True,
        num_rows="dynamic" if is_frame else "fixed",
        disabled=["now"],
        column_config=columns,
        column_order=["now", "heading", "name", "description"],
    )
    with st.container(horizontal=True):
        clicks.button("Use this frame" if is_frame else "Use these names", use, key="use", type="primary")
        clicks.button("Discard", job.dismiss, key="discard")


def _edited(shown: pd.DataFrame, changes: dict[str, Any]) -> pd.DataFrame:
    """From the editor's own state, which has the cell that was being typed when the button was pressed."""
    table = shown.copy()
    for place, cells in changes["edited_rows"].items():
        table.loc[table.index[int(place)], list(cells)] = list(cells.values())
    table = table.drop(table.index[changes["deleted_rows"]])
    return pd.concat([table, pd.DataFrame(changes["added_rows"]).dropna(how="all")])


def _coding(study: Study) -> None:
    coder = connection.connection().coder()
    draw(answer(coders.who_coded(study)))
    disabled = not connection.may_send()
    start = _starter()
    trial, run = st.columns(2, gap="large")
    with trial:
        draw(section("1. Is it better than the detectors?", "A small model is often worse. Try it first."))
        verdict = state.remember(study, study.trials).get(coder.name)
        n_reviewed = state.remember(study, study.checked_counts)["n_checked"].max()
        if verdict:
            note(str(verdict), "warning" if verdict.verdict == "worse" else "info")
        if n_reviewed >= FEWEST_FOR_TRIAL:
            clicks.button(
                "Try it on what I reviewed", partial(start, "try_coder"), key="trial", disabled=disabled
            )
        else:
            draw(small(f"You have reviewed {n_reviewed:,} at random. It needs {FEWEST_FOR_TRIAL} or more."))
        draw(links(link("Review documents at random →", "review", checking=True)))
    with run:
        draw(
            section("2. Have it code", "What it reads teaches the detectors for the rest. Your rulings win.")
        )
        share = address.select("How much it reads", "share", list(SHARES), SHARES.__getitem__)
        plan = study.plan_coding(coder, share)
        draw(Markup("<p>{}</p>").format(plan))
        if plan.texts or plan.waiting:
            label = "Use what it has read"
            if plan.texts:
                label = "Continue" if plan.waiting else "Start coding"
            is_advised = verdict is None or verdict.verdict != "worse"
            clicks.button(
                label,
                partial(start, "code_with", share=share),
                key="code",
                type="primary" if is_advised else "secondary",
                disabled=disabled,
            )
            draw(small("You can cancel, and continue later without paying twice. One Undo takes a run back."))
        else:
            draw(links(link("See the topics →", "topics"), link("Check it →", "coders", tab="agreement")))


def _summaries(study: Study) -> None:
    """They are kept in the study, so they show without a model."""
    summaries = study.summaries
    n_wanting = len(wanting(study.topics, summaries))
    draw(
        answer("It writes two or three sentences on each subject, from a sample of its passages."),
        small("Every number is the study's own. Summaries that are not stale go into reports."),
    )
    if not connection.connection().model:
        draw(links(link("Connect a model →", "language-model", tab="connect")))
    elif n_wanting:
        disabled = not connection.may_send()
        write = partial(_starter(), "summarise_with")
        label = f"Summarise {counted(n_wanting, 'subject')}"
        clicks.button(label, write, key="summarise", type="primary", disabled=disabled)
    largest_first = study.topics["mentions"][summaries.index].sort_values(ascending=False, kind="stable")
    for topic in largest_first.index:
        summary = summaries.loc[topic]
        with st.container(gap="small"):
            draw(section(topic_link(topic, study.topic_names[topic]), summary["facts"]))
            draw_summary(study, topic, summary)
