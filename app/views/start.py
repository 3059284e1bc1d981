"""Where do I begin?"""

import streamlit as st
from markupsafe import Markup

from app import state
from app.address import Link, go, href
from app.parts import clicks
from app.parts.study_list import entry, open_study_files, unfinished
from app.parts.text import (
    draw,
    heading,
    icon,
    joined,
    link,
    links,
    mistakes_noted,
    note,
    section,
    small,
    tabs,
)
from app.parts.uploads import file_box, keep_unseen, paste_box, uploads_of
from ntma.corpus import Upload
from ntma.workspace import Draft, is_study_file

TABS = {"files": "Upload files", "paste": "Paste text", "model": "Use a saved model"}
FORMATS = (
    "A table with one text a row (CSV, Excel, SPSS, Stata, JSON, Parquet); documents (Word, PDF, text, "
    "HTML), loose or in a zip, whose subfolders become labels; references (RIS, BibTeX, PubMed, Web of "
    "Science); talk (Zoom, Teams, WhatsApp, Slack, Telegram, subtitles); or mail (eml, mbox). A study that "
    "ntma downloaded opens here too."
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
        "Slides, a PDF, a web page or a workbook, with how far to trust each result.",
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
    tab = tabs(TABS)
    if tab == "paste":
        _set_up(paste_box("Continue"))
    elif tab == "model":
        model = st.file_uploader("A model that ntma exported", type=".ntma")
        st.caption("The texts to apply it to")
        files = file_box("texts")
        if model:
            _set_up(uploads_of(files), model.getvalue())
    else:
        files = file_box("drop")
        draw(
            small(FORMATS),
            small("Your texts stay on this computer, unless you send them to a language model."),
        )
        if files and all(is_study_file(file.name, file) for file in files):
            open_study_files(files)
        elif any(file.name.lower().endswith(".ntma") for file in files):
            note(link("This is a saved model. Use it on new texts →", "", tab="model"))
        else:
            _set_up(uploads_of(files))


def _set_up(uploads: list[Upload], model: bytes | None = None) -> None:
    if not uploads:
        return
    with st.spinner("Reading"):
        draft = Draft.for_model(uploads, model) if model else Draft.read(uploads)
        keep_unseen(draft)
    go("setup", study=None, draft=draft.id)


def _demo() -> None:
    with st.container(border=True):
        draw(
            section("No file at hand?"),
            small(
                "Try 2,140 reviews of airport lounges, with a rating, an airline and a date. "
                "See what travellers praise, what they complain of, and what to fix first."
            ),
        )
        clicks.button("Open the demo", _open_demo, key="demo", type="primary", icon=":material/play_arrow:")


def _open_demo() -> Link:
    return Link(href("overview", study=state.workspace().open_demo()))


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
        state.workspace().prepare()
        state.prepare_first_map()
    if len(studies) > RECENT:
        draw(links(link(f"All {len(studies)} studies →", "studies")))
    unfinished()
