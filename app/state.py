"""What outlives a click: the workspace, the open studies and results that are slow to compute."""

import gc
import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

import streamlit as st

from ntma.study import Study
from ntma.workspace import Workspace, warm_up_map

Result = TypeVar("Result")


@st.cache_resource(show_spinner=False)
def workspace() -> Workspace:
    return Workspace()


@st.cache_resource(show_spinner=False, max_entries=4, validate=lambda study: study.folder.is_dir())
def open_study(study_id: str) -> Study:
    return workspace().open(study_id)


def study_id() -> str:
    return st.query_params["study"]


def remember(study: Study, compute: Callable[..., Result], *args: Any, **kwargs: Any) -> Result:
    """`compute(*args, **kwargs)`, kept until the study changes. Arguments need a faithful `repr`."""
    call = repr((compute.__module__, compute.__qualname__, [arg for arg in args if arg is not study], kwargs))
    return _remembered((str(study.folder), repr(study.revision), call), lambda: compute(*args, **kwargs))


@st.cache_resource(show_spinner=False, max_entries=128)
def _remembered(key: tuple[str, str, str], _compute: Callable[[], Any]) -> Any:
    return _compute()


@st.cache_resource(show_spinner=False)
def preload_model_code() -> None:
    """Importing torch takes seconds: do it once, before someone asks for an explanation."""

    def load() -> None:
        import_module("ntma.model")
        gc.freeze()  # or each full collection would walk torch's objects, in the middle of some click

    threading.Thread(target=load, daemon=True).start()


@st.cache_resource(show_spinner=False)
def prepare_first_map() -> None:
    """A new install compiles UMAP for most of a minute, which can pass while the first file is chosen."""
    warm_up_map()


def dark() -> bool:
    return st.context.theme.type == "dark"
