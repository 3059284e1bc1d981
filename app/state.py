"""What outlives a click: the workspace, the open studies and results that are slow to compute."""

import gc
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, TypeVar

import pyarrow as pa
import streamlit as st
from streamlit.runtime import get_instance
from streamlit.runtime.scriptrunner import get_script_run_ctx

from ntma import InputError
from ntma.memory import return_free_memory
from ntma.study import Study
from ntma.workspace import Workspace, warm_up_map

Result = TypeVar("Result")

OPEN_STUDIES = 4
RESULTS_KEPT = 64  # for each open study

_has_closed = threading.Event()  # some study, since the last collection


@dataclass
class _OpenStudy:
    """Whatever is computed from a study is kept here, so that it goes when the study does."""

    study: Study
    revision: object = None
    model_asked_for: bool = False
    results: dict[str, Any] = field(default_factory=dict)
    selections: dict[str, Any] = field(default_factory=dict)
    rows_in_review: dict[str, int] = field(default_factory=dict)  # by the tab that shows each


@st.cache_resource(show_spinner=False)
def workspace() -> Workspace:
    return Workspace()


def _is_current(opened: _OpenStudy) -> bool:
    if replaced := opened.study.replaced:
        _has_closed.set()  # Streamlit drops it without a call to `on_release`
    return not replaced


@st.cache_resource(
    show_spinner=False,
    max_entries=OPEN_STUDIES,
    validate=_is_current,
    on_release=lambda _: _has_closed.set(),
)
def _opened(study_id: str) -> _OpenStudy:
    return _OpenStudy(workspace().open(study_id, download=False))  # a page offers that, as a job


def open_study(study_id: str) -> Study:
    study = _opened(study_id).study
    if _has_closed.is_set():  # full collections are otherwise rare here, and its arrays would wait for one
        _has_closed.clear()
        gc.collect()
        pa.default_memory_pool().release_unused()
        return_free_memory()
    return study


def close_study(study_id: str) -> None:
    _opened.clear(study_id)


def study_id() -> str:
    return st.query_params["study"]


def remember(study: Study, compute: Callable[..., Result], *args: Any, **kwargs: Any) -> Result:
    """`compute(*args, **kwargs)`, kept until the study changes. Arguments need a faithful `repr`."""
    opened = _opened(study.folder.name)
    revision = study.revision
    if opened.revision != revision:
        opened.results = {}
        opened.revision = revision
    results = opened.results
    call = repr((compute.__module__, compute.__qualname__, [arg for arg in args if arg is not study], kwargs))
    try:
        result = results.pop(call)
    except KeyError:
        result = compute(*args, **kwargs)
    keep_recent(results, call, result)
    return result


def selections(study: Study) -> dict[str, Any]:
    """Sets of rows that are too long for the address, which holds their keys instead."""
    return _opened(study.folder.name).selections


def hold_row(study: Study, row: int) -> None:
    """So that no other tab is given the same document to review."""
    _opened(study.folder.name).rows_in_review[_this_tab()] = row


def rows_in_other_tabs(study: Study) -> set[int]:
    held = _opened(study.folder.name).rows_in_review.copy()
    held.pop(_this_tab(), None)
    return {row for tab, row in held.items() if get_instance().is_active_session(tab)}


def _this_tab() -> str:
    context = get_script_run_ctx()
    assert context is not None
    return context.session_id


def keep_recent(kept: dict[str, Any], key: str, value: Any) -> None:
    kept[key] = value
    for oldest in list(kept)[:-RESULTS_KEPT]:
        kept.pop(oldest, None)


def lent(name: str, callback: Callable[[], None]) -> Callable[[], None]:
    """For a widget's callback that refers to a study or a draft.

    Streamlit keeps the callback of every widget that a tab has ever drawn. So it gets a weak reference, and
    the tab keeps the latest callback of each `name` for as long as it stays with the same study or draft.
    """
    subject = st.query_params.get("study"), st.query_params.get("draft")
    if st.session_state.get("callbacks", (None,))[0] != subject:
        st.session_state["callbacks"] = subject, {}
    st.session_state["callbacks"][1][name] = callback
    reference = weakref.ref(callback)
    return lambda: alive() if (alive := reference()) else None


def kept(name: str) -> dict[str, Any]:
    """Keywords for a widget that keeps its value, for this study, while other pages are open."""
    return {"key": f"{study_id()}/{name}", "persist_state": "session"}


def preload_model(study: Study) -> None:
    """Loading it takes seconds, which can pass while someone types."""

    def load() -> None:
        with suppress(InputError):  # the page that needs the model will say why
            study.passages_in("text")

    opened = _opened(study.folder.name)
    if not opened.model_asked_for:
        opened.model_asked_for = True
        threading.Thread(target=load, daemon=True).start()


@st.cache_resource(show_spinner=False)
def preload_model_code() -> None:
    """Importing torch takes seconds: do it once, before someone asks for an explanation."""

    def load() -> None:
        import_module("ntma.model.estimator")
        gc.freeze()  # or each full collection would walk torch's objects, in the middle of some click

    threading.Thread(target=load, daemon=True).start()


@st.cache_resource(show_spinner=False)
def prepare_first_map() -> None:
    """A new install compiles UMAP, which can happen while the first file is chosen."""
    warm_up_map()


def dark() -> bool:
    return st.context.theme.type == "dark"
