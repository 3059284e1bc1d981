"""How far has training come?"""

from functools import partial

import streamlit as st

from app import state
from app.address import Link, go, href
from app.parts import clicks
from app.parts.bars import Bar, bars
from app.parts.figures import show_chart
from app.parts.jobs import retry_button, watch
from app.parts.text import draw, heading, link, links, note, section, small
from ntma.report import charts
from ntma.report.wording import counted, whole_percent
from ntma.study.first_look import FirstLook
from ntma.workspace import Job, JobStatus

FIRST_LOOK_WIDTH = 520  # pixels


def show() -> None:
    job = state.workspace().job(st.query_params.get("job", ""))
    status = job.status()
    if status.state == "done":
        heading(job.title, link("Open the study →", "overview", study=job.study_id))
        go("overview", study=job.study_id, replace=True)
        return
    if status.active:
        heading(
            job.title,
            "Training. You can leave this page or close the tab: it carries on, and shows under Studies.",
        )
        watch(job, _so_far)
    else:
        heading(job.title, "Training was cancelled." if status.state == "cancelled" else "Training failed.")
        if status.error:
            note(status.error, "error")
        with st.container(horizontal=True):
            retry_button(job, type="primary")
            clicks.button(
                "Change the settings", partial(_settings_of, job), key="change", icon=":material/tune:"
            )
        draw(links(link("Start another study", "")))
    if job.draft and (others := len(state.workspace().jobs_of_draft(job.draft)) - 1):
        draw(small(link(f"See the {counted(others, 'other question')} of this file →", "studies")))


def _settings_of(job: Job) -> Link:
    if job.source:
        return Link(href("topics", study=job.source, tab="retrain", job=job.id))
    return Link(href("setup", study=None, draft=state.workspace().redraft(job)))


def _first_look(look: FirstLook) -> None:
    rows = (Bar(name, share, f"about {whole_percent(share)}") for name, share in look.shares.items())
    detail = (
        f"The subjects of {look.n_texts:,} answers drawn at random. "
        "The study reads them all, so its topics and counts will differ."
    )
    with st.container(width=FIRST_LOOK_WIDTH):
        draw(section("A first look", detail), bars(rows))


def _so_far(status: JobStatus) -> None:
    if status.first_look:
        _first_look(FirstLook(**status.first_look))
    if len(status.losses) > 1:
        show_chart(charts.loss_curve(status.losses), "loss")
