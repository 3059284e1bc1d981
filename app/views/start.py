"""Where do I begin?"""

import streamlit as st
from markupsafe import Markup

from app import state
from app.address import go
from app.parts.draft import Draft, file_box, paste_box, uploads_of
from app.parts.text import draw, heading, icon, joined, link, links, mistakes_noted, section, small, tabs
from app.views.studies import entry, unfinished
from ntma.corpus import Upload, demo

TABS = {"files": "Upload files", "paste": "Paste text", "model": "Use a saved model"}
FORMATS = (
    "A table (CSV, Excel, JSON, Parquet) with one text a row, or documents (Word, PDF, text, HTML), "
    "loose or in a zip. Subfolders of a zip become labels."
)
STEPS = [
    ("upload_file", "Bring your texts", "ntma guesses which column is which, and shows you what it read."),
    (
        "category",
        "Explore the topics",
        "Name them, compare groups and years, and see why each text got its label.",
    ),
    (
        "description",
        "Hand in a report",
        "A web page, a PDF or a workbook, with how far to trust each result.",
    ),
]
RECENT = 4


def show() -> None:
    heading(
        "What are your texts about?",
        "ntma finds the topics in survey answers, reviews, tickets or papers, "
        "and shows which of them go with an outcome such as a rating.",
    )
    st.space("xsmall")
    own, ready = st.columns([3, 2], gap="large")
    with ready:
        _demo()
    with own, mistakes_noted():
        _own_texts()
    _recent()


def _own_texts() -> None:
    tab, model = tabs(TABS), None
    if tab == "paste":
        uploads = paste_box("Continue")
    elif tab == "model":
        model = st.file_uploader("A model that ntma exported", type=".ntma")
        st.caption("The texts to apply it to")
        files = file_box("texts")
        uploads = uploads_of(files) if model else []
    else:
        uploads = uploads_of(file_box("drop"))
        draw(small(FORMATS), small("Your texts are not sent to any outside service."))
    if uploads:
        _set_up(uploads, model.getvalue() if model else None)


def _set_up(uploads: list[Upload], model: bytes | None) -> None:
    st.session_state["draft"] = Draft(uploads, model=model)
    go("setup", study=None)


def _demo() -> None:
    with st.container(border=True):
        draw(
            section("No file at hand?"),
            small(
                "Try passages from US State of the Union addresses, 1933 to 2021. "
                "See what presidents spoke about, how that changed, and which words give away the era."
            ),
        )
        if st.button("Open the demo", type="primary", icon=":material/play_arrow:"):
            _open_demo()
        elif not state.workspace().studies():
            state.workspace().prepare()


def _open_demo() -> None:
    corpus = demo()
    for info in state.workspace().studies():
        if (info.title, info.rows, info.problem) == (corpus.name, len(corpus), None):
            go("overview", study=info.id)
            return
    go("training", study=None, job=state.workspace().train(corpus, split_column="split").id)


def _recent() -> None:
    studies = state.workspace().studies()
    if studies:
        draw(section("Your studies"))
        with st.grid(RECENT):
            for info in studies[:RECENT]:
                st.container(border=True, height="stretch").html(str(entry(info)))
    else:
        step = Markup("<div><b>{}{}</b>{}</div>")
        steps = joined(step.format(icon(symbol), title, small(words)) for symbol, title, words in STEPS)
        draw(Markup('<div class="n-steps">{}</div>').format(steps))
        state.prepare_first_map()
    if len(studies) > RECENT:
        draw(links(link(f"All {len(studies)} studies →", "studies")))
    unfinished()
