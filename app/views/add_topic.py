"""Adding a topic from a name, a search, example passages or a lasso, after seeing what it would catch."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import state
from app.address import Link, here, href
from app.parts import clicks
from app.parts.coding import can_be_taught
from app.parts.forms import Form
from app.parts.lasso import Lasso, selected
from app.parts.names import OTHER, ranking, topic_in_address, topic_link, topic_namer
from app.parts.passages import quotes, strongest_by_document
from app.parts.text import answer, draw, empty, joined, link, links, mistakes_noted, note, section, small
from app.views import strictness
from ntma.report.sentences import out_of
from ntma.report.wording import counted
from ntma.study import Study

CLEAREST_SHOWN = 4
FAINTEST_SHOWN = 4
MUCH_ALIKE = 0.4  # of the documents that either of two topics has, the part that both have


def show(study: Study) -> None:
    if not can_be_taught(study, "adding a topic"):
        return
    left, right = st.columns([2, 3], gap="large")
    with left:
        form = _form(study)
    with right, mistakes_noted():
        if form["name"].strip():
            strictness.slider(1.0, form.key("strictness"))
            _preview(study, _wanted(form, selected(study)))
        else:
            _added(study)
            state.preload_model(study)


def _added(study: Study) -> None:
    added = study.topics[study.topics["origin"] == "added"]
    if added.empty:
        why = "Name it, and press Preview to see what it would catch. Nothing changes until you add it."
        empty("Is a theme missing?", why, link("Read what no topic covers", "topics", topic=OTHER))
        return
    draw(
        section("Your topics", "Reviewing documents teaches them, and checks their counts."),
        ranking(added),
        links(link("Review documents →", "review")),
    )
    parents = added["within"].dropna()
    found = study.topics.query("origin == 'trained' and not from_frame").index.difference(parents).tolist()
    if found:
        hide = partial(study.hide, found, seen=study.revision)
        clicks.button(f"Hide the {counted(len(found), 'topic')} that ntma found", hide, key="hide-found")


def _form(study: Study) -> Form:
    lasso = selected(study)
    search = st.query_params.get("q", "")
    proposed = st.query_params.get("name") or search.strip('"*').capitalize()
    if lasso:
        leave = Markup('<a href="{}">Leave them out</a>').format(here(selection=None))
        note(f"The {counted(len(lasso.rows), 'document')} that you chose are its examples. " + leave)
    if lasso and lasso.outcome_seen:
        note("You chose them with the outcome on screen, so they will leave the tests against it.")
    parents = list(study.topics.index)
    parent = topic_in_address(study) if "within" in st.query_params else None
    form = Form("add", proposed, search, parent, st.query_params.get("selection"))
    st.session_state.setdefault(form.key("within"), parent if parent in parents else None)

    def kept(field: str) -> dict[str, Any]:
        """Also during a visit to one of the previewed documents."""
        return {"key": form.key(field), "persist_state": "session"}

    def add() -> Link:
        topic = study.add_topic(**_wanted(form, lasso), outcome_seen=bool(lasso and lasso.outcome_seen))
        caught = out_of(study.topics.at[topic, "mentions"], study.n_answers)
        return Link(href("topics", tab="add"), replace=True, words=f"{study.history[-1]}: {caught}.")

    with st.form(form.id, border=False):
        name, within = st.columns(2)
        name.text_input("Name", proposed, max_chars=100, placeholder="Parking", **kept("name"))
        within.selectbox(
            "Within",
            parents,
            None,
            format_func=topic_namer(study),
            placeholder="Optional",
            help="A sub-code such as “Ran out” is looked for only among the passages of its parent, “Food”.",
            **kept("within"),
        )
        st.text_input(
            "Description",
            placeholder="Optional: what belongs in it, in people's own words",
            **kept("description"),
        )
        st.text_input(
            "Search words",
            search,
            placeholder='Optional: park* or "car park"',
            help="Passages that hold these words are taken as examples, and others like them are found too.",
            **kept("query"),
        )
        st.text_area(
            "Example passages", height=68, placeholder="Optional: one on each line", **kept("examples")
        )
        st.text_area(
            "Counterexamples",
            height=68,
            placeholder="Optional: passages that sound alike, but do not belong",
            **kept("counterexamples"),
        )
        with st.container(horizontal=True):
            st.form_submit_button("Preview", icon=":material/search:")  # the first, so Enter presses it
            form.submit_button("Add this topic", add, type="primary")
    return form


def _wanted(form: Form, lasso: Lasso | None) -> dict[str, Any]:
    """The keywords of `preview_topic` and `add_topic`."""
    return {
        "name": form["name"].strip(),
        "description": form["description"].strip() or None,
        "examples": _lines(form["examples"]),
        "counterexamples": _lines(form["counterexamples"]),
        "within": form["within"],
        "strictness": st.session_state.get(form.key("strictness"), 1.0),  # its slider comes with the preview
        "rows": lasso.rows.tolist() if lasso else [],
        "query": form["query"].strip() or None,
    }


def _lines(typed: str) -> list[str]:
    return [line.strip() for line in typed.splitlines() if line.strip()]


def _preview(study: Study, wanted: dict[str, Any]) -> None:
    with st.spinner("Reading"):
        found = strongest_by_document(state.remember(study, study.preview_topic, **wanted))
    caught = out_of(len(found), study.n_answers)
    draw(answer(Markup("<b><bdi>{}</bdi></b> would catch {}.").format(wanted["name"], caught)))
    if found.empty:
        draw(small("Try a description or an example in the words that people use."))
        return
    _overlap(study, wanted["name"], found)
    clearest, faintest = st.columns(2, gap="medium")
    with clearest:
        draw(small("The clearest"), quotes(study, None, found.head(CLEAREST_SHOWN), length=140))
    if len(rest := found.iloc[CLEAREST_SHOWN:].tail(FAINTEST_SHOWN)):
        with faintest:
            draw(small("Only just caught"), quotes(study, None, rest, length=140))


def _overlap(study: Study, name: str, found: pd.DataFrame) -> None:
    both = study.mentioned.loc[found.index].sum()
    alike = both / (study.topics["mentions"] + len(found) - both)
    words: list[object] = []
    if uncovered := study.other.loc[found.index].sum():
        words.append(f"{uncovered:,} of them are now under Other.")
    if alike.max() >= MUCH_ALIKE:
        twin = topic_link(alike.idxmax(), study.topic_names[alike.idxmax()])
        words.append(Markup("It is much like {}, which has {:,} of them.").format(twin, both[alike.idxmax()]))
    if name.casefold() in study.topics["name"].str.casefold().to_numpy():
        words.append("Another topic already has this name.")
    draw(small(joined(words, " ")))
