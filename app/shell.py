"""The frame around every page: style, navigation, the open study, and errors put in words."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import streamlit as st
from markupsafe import Markup

from app import state
from app.address import href, run_script
from app.parts import clicks
from app.parts.coding import correct_if_asked, retrain_link
from app.parts.names import question_links
from app.parts.text import draw, empty, icon, joined, link, mistakes_noted, note
from app.views import (
    apply,
    coders,
    documents,
    drivers,
    encoder,
    errors,
    explain,
    export,
    groups,
    language_model,
    overview,
    quality,
    review,
    setup,
    start,
    studies,
    topic_map,
    topics,
    training,
    trends,
)
from ntma import InputError
from ntma.files import ASSETS
from ntma.study import Study
from ntma.text.shading import STYLE

ICON = (ASSETS / "app" / "icon.svg").read_text(encoding="utf-8")
LOGO = (ASSETS / "app" / "logo.svg").read_text(encoding="utf-8")
STYLESHEET = (ASSETS / "app" / "style.css").read_text(encoding="utf-8") + STYLE
SCRIPT = "".join((ASSETS / "app" / name).read_text(encoding="utf-8") for name in ("links.js", "forms.js"))
# Plotly takes the browser a second to load, which can pass while the first page is read.
PRELOAD_CHARTS = "".join(
    f'setTimeout(() => import("./static/js/{chunk.name}"), 1000);'
    for chunk in Path(st.__file__).parent.glob("static/static/js/PlotlyChart.*.js")
)


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    icon: str
    show: Callable[..., None]


MENU = [
    Page("", "New study", "add_circle", start.show),
    Page("studies", "Studies", "folder_open", studies.show),
]
STEPS = [
    Page("setup", "Set up", "tune", setup.show),
    Page("training", "Training", "hourglass", training.show),
]
STUDY_MENU = {
    "": [Page("overview", "Overview", "dashboard", overview.show)],
    "What was said": [
        Page("topics", "Topics", "category", topics.show),
        Page("documents", "Documents", "article", documents.show),
        Page("map", "Map", "scatter_plot", topic_map.show),
        Page("review", "Review", "checklist", review.show),
        Page("language-model", "Language model", "smart_toy", language_model.show),
        Page("coders", "Other coders", "diversity_3", coders.show),
    ],
    "What stands out": [
        Page("drivers", "Drivers", "swap_vert", drivers.show),
        Page("groups", "Groups", "groups", groups.show),
        Page("trends", "Over time", "timeline", trends.show),
    ],
    "Check the model": [
        Page("explain", "Explain", "ink_highlighter", explain.show),
        Page("errors", "Errors", "rule", errors.show),
        Page("quality", "Quality", "verified", quality.show),
    ],
    "Use it": [
        Page("apply", "Apply", "input", apply.show),
        Page("export", "Export", "download", export.show),
    ],
}
STUDY_PAGES = [page for pages in STUDY_MENU.values() for page in pages]
STUDY_PAGES.append(Page("encoder", "Get the study ready", "download", encoder.show))  # in no menu


def draw_page() -> None:
    st.set_page_config(page_icon=ICON, layout="wide", initial_sidebar_state=208)
    st.html(f"<style>{STYLESHEET}</style>")
    run_script(SCRIPT)
    routes = [
        st.Page(
            partial(_run, page),
            title=f"{page.title} · ntma",
            url_path=page.path or "start",
            default=not page.path,
        )
        for page in MENU + STEPS + STUDY_PAGES
    ]
    st.navigation(routes, position="hidden").run()


def _run(page: Page) -> None:
    st.session_state["page"] = page.path
    clicks.show_result()
    study, problem = _study_in_address()
    _sidebar(page, study)
    try:
        # Keyed by page, so that nothing of the last page lingers in this one's place.
        with st.container(key=f"page-{page.path}"), mistakes_noted():
            if page not in STUDY_PAGES:
                page.show()
            elif study is None:
                empty("No study is open", problem, link("See your studies", "studies", study=None))
            else:
                _warn_if_by_words_only(study)
                page.show(study)
                correct_if_asked(study)
                state.preload_model_code()
                run_script(PRELOAD_CHARTS)
    except OSError as error:
        note(clicks.file_trouble(error), "error")
    except Exception:
        logging.getLogger("ntma").exception("The %s page failed", page.title)
        note(
            "This page met a fault in ntma. Saved work is unchanged. The terminal shows the details.", "error"
        )


def _warn_if_by_words_only(study: Study) -> None:
    if study.by_words_only:
        words = Markup("<b>By words only.</b> {} So the topics are rougher, and have no tone. {}")
        note(words.format(study.by_words_only, retrain_link()), "warning")


def _study_in_address() -> tuple[Study | None, str]:
    if "study" not in st.query_params:
        return None, "Start a new study, or open one that you made earlier."
    try:
        return state.open_study(state.study_id()), ""
    except InputError as error:
        return None, str(error)


def _sidebar(current: Page, study: Study | None) -> None:
    def entries(pages: list[Page]) -> Markup:
        entry = Markup('<a href="{}" aria-current="{}">{}{}</a>')
        return joined(
            entry.format(href(page.path), "page" if page is current else "false", icon(page.icon), page.title)
            for page in pages
        )

    menu = entries(MENU)
    if study is not None:
        menu += _study_title(study, current if current in STUDY_PAGES else STUDY_PAGES[0])
        for job, pages in STUDY_MENU.items():
            menu += (Markup("<h3>{}</h3>").format(job) if job else "") + entries(pages)
    st.logo(LOGO, icon_image=ICON, size="large")
    with st.sidebar:
        draw(Markup('<nav class="n-menu" aria-label="Pages">{}</nav>').format(menu))


def _study_title(study: Study, page: Page) -> Markup:
    """Where the upload had several questions, it opens into links to the same page of the others."""
    title = Markup('<p dir="auto" title="{0}">{0}</p>').format(study.title)
    if not (questions := question_links(study, page.path)):
        return title
    return Markup("<details><summary>{}{}</summary>{}</details>").format(
        title, icon("unfold_more"), questions
    )
