"""Fetching what a study was shipped without: its encoder, and the vectors of its passages."""

import streamlit as st

from app import state
from app.address import Link, follow, href
from app.parts.jobs import study_job
from app.parts.text import draw, heading, link, links
from ntma.study import Study


def show(study: Study) -> None:
    back = st.query_params.get("back", "")
    if not back.startswith("./"):  # so that a link cannot lead out of the app
        back = href("overview")
    if study.wanted_encoder is None:
        follow(Link(back, replace=True, words="The study is ready."))
        return
    heading(
        "Get the study ready",
        "Adding, correcting and explaining need the encoder, which reads texts by their meaning. ntma "
        "fetches it from Hugging Face unless it is here, and reads the texts with it. No text is sent.",
    )
    jobs = state.workspace().jobs(state.study_id(), "encoder")
    if not jobs or jobs[0].status().state == "done":  # the link that led here was the user's yes
        state.workspace().start("encoder", state.study_id())
    study_job("encoder", "Start again", "It was cancelled before it finished.")
    draw(links(link("The other pages work meanwhile →", "overview")))
