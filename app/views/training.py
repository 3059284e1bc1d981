"""How far has training come?"""

import streamlit as st

from app import state
from app.address import go
from app.parts.figures import show_chart
from app.parts.jobs import retry_button, watch
from app.parts.text import draw, heading, link, links, note
from ntma.report import charts
from ntma.workspace import JobStatus


def show() -> None:
    job = state.workspace().job(st.query_params.get("job", ""))
    status = job.status()
    if status.state == "done":
        heading(job.title, link("Open the study →", "overview", study=job.study_id))
        go("overview", study=job.study_id, replace=True)
    elif status.active:
        heading(
            job.title,
            "Training. You can leave this page or close the tab: it carries on, and shows under Studies.",
        )
        watch(job, _loss_curve)
    else:
        heading(job.title, "Training was cancelled." if status.state == "cancelled" else "Training failed.")
        if status.error:
            note(status.error, "error")
        retry_button(job, type="primary")
        settings = link("Change the settings", "setup") if "draft" in st.session_state else ""
        draw(links(settings, link("Start another study", "")))


def _loss_curve(status: JobStatus) -> None:
    if len(status.losses) > 1:
        show_chart(charts.loss_curve(status.losses), "loss")
