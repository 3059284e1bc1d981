"""The address bar holds the page, study, topic and document, so links and the back button work."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode
from uuid import uuid4

import streamlit as st

Option = TypeVar("Option")

CARRIED = ("study", "filter", "adjust")  # from page to page


def href(page: str, /, **params: object) -> str:
    """A relative link that stays in the open study, unless `study` says otherwise."""
    now = st.query_params.to_dict()
    if params.get("study", now.get("study")) == now.get("study"):
        params = {name: now.get(name) for name in CARRIED} | params
    query = urlencode({name: value for name, value in params.items() if value is not None})
    return f"./{page}?{query}" if query else f"./{page}"


class Link(NamedTuple):
    href: str
    replace: bool = False  # take the place of this page in the browser's history
    words: str = ""  # what to say on arrival


def follow(link: Link) -> None:
    """As a click would. `st.switch_page` can neither replace nor add just one history entry."""
    call_browser("ntmaGo", link.href, link.replace)


def go(page: str, *, replace: bool = False, **params: object) -> None:
    follow(Link(href(page, **params), replace))


def call_browser(function: str, *arguments: object) -> None:
    """The browser runs a script only if it differs from the last, and drops one that holds a "<"."""
    written = json.dumps(arguments).replace("<", "\\u003c")
    run_script(f"window.{function}(...{written}) // {uuid4().hex}")


def run_script(script: str) -> None:
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


def number(name: str) -> int | None:
    value = st.query_params.get(name, "")
    return int(value) if value.isdecimal() and len(value) < 12 else None


def chosen(name: str, options: Sequence[Option]) -> Option:
    """The option that the address names, or else the first."""
    wanted = st.query_params.get(name)
    return next((option for option in options if option is not None and str(option) == wanted), options[0])


def select(
    label: str,
    name: str,
    options: Sequence[Option],
    show: Callable[[Any], str] = str,
    *,
    current: Option | None = None,
    **widget: Any,
) -> Option:
    """A select box kept in the address by value. Streamlit's own binding stores the shown text instead."""
    current = chosen(name, options) if current is None else current
    # A changed name or option needs a fresh widget, since the browser remembers the shown text.
    key = f"{name}-{hash(tuple(map(show, options)))}"
    st.session_state[key] = current
    if None in options:  # Streamlit shows None as an empty box
        widget["placeholder"] = show(None)
    st.selectbox(label, options, format_func=show, key=key, on_change=keep, args=(name, key), **widget)
    return current


def toggle(label: str, name: str, **widget: Any) -> bool:
    key = f"address-{name}"
    st.session_state[key] = name in st.query_params
    return st.toggle(
        label, key=key, on_change=lambda: change(**{name: st.session_state[key] or None}), **widget
    )


def search_box(label: str, name: str, **widget: Any) -> str:
    key = f"address-{name}"
    st.session_state[key] = st.query_params.get(name, "")
    return st.text_input(
        label, key=key, icon=":material/search:", on_change=keep, args=(name, key), **widget
    ).strip()


def keep(name: str, key: str, *forget: str) -> None:
    """Copy a widget's value into the address."""
    change(**{name: st.session_state[key]} | dict.fromkeys(forget))


def change(**changes: object) -> None:
    """A changed list starts again from its first page."""
    params = st.query_params.to_dict() | {"page": None} | changes
    st.query_params.from_dict({name: str(value) for name, value in params.items() if value not in (None, "")})


def here(**changes: object) -> str:
    """A link to this page with some parameters changed."""
    return href(st.session_state["page"], **(st.query_params.to_dict() | changes))
