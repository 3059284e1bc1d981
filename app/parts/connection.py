"""Which language model the app asks, and the user's leave to send it texts."""

import os
from contextlib import suppress
from dataclasses import dataclass, field

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import state
from app.access import LOOPBACK
from app.parts.forms import Form
from app.parts.text import answer, draw, empty, link, links, note, section, small, table
from ntma import InputError, LanguageModel
from ntma.coders.server import ADDRESS_VARIABLE, KEY_VARIABLE, OLLAMA, Server, host_of, is_this_computer
from ntma.files import read_json, write_json

REMEMBERED = "language_model.json"  # in the workspace: the address and the model, and never the key


@dataclass
class Connection:
    """One for the whole app. A key that was typed lives only here, until the app is stopped."""

    address: str = ""
    model: str = ""
    key: str = field(default="", repr=False)
    listed: list[str] = field(default_factory=list)
    tried: pd.DataFrame | None = None
    seconds_a_text: float | None = None

    @property
    def host(self) -> str:
        return host_of(self.address)

    def coder(self) -> LanguageModel:
        """For made-up texts and for plans. A study's texts go by `start`."""
        coder = LanguageModel(self.address, self.model, send_to=self.host, key=self.key)
        coder.seconds_a_text = self.seconds_a_text
        return coder


def fixed_address() -> str | None:
    """None where the user may type one. Others can reach a shared server, so there its starter decides."""
    is_shared = bool(os.environ.get("NTMA_URL")) or st.get_option("server.address") not in LOOPBACK
    return os.environ.get(ADDRESS_VARIABLE) or ("" if is_shared else None)


@st.cache_resource(show_spinner=False)
def connection() -> Connection:
    with suppress(OSError, ValueError, KeyError):
        saved = read_json(state.workspace().folder / REMEMBERED)
        if fixed_address() in (None, saved["address"]):
            return Connection(saved["address"], saved["model"], seconds_a_text=saved["seconds_a_text"])
    return Connection(fixed_address() or "")


def may_send() -> bool:
    """Off this computer, each study in each tab needs a tick beside the host's name."""
    host = connection().host
    if is_this_computer(host):
        return True
    note(
        Markup(
            "<b>{}</b> is not this computer. It gets the question, the topics and the answers, with e-mail "
            "addresses and phone numbers masked. It gets no other column. People's names are not masked."
        ).format(host),
        "warning",
    )
    return st.checkbox(f"`{host}` may have this study's texts", **state.kept(f"send to {host}"))


def start(task: str, address: str, model: str, **options: object) -> None:
    """A background job that calls the study's method `task`, for the connection that the user saw."""
    current = connection()
    if (address, model) != (current.address, current.model):
        raise InputError("The model has been changed in another tab, so nothing was sent. Look again.")
    is_confirmed = st.session_state.get(state.kept(f"send to {current.host}")["key"])
    if not is_confirmed and not is_this_computer(current.host):
        raise InputError(f"Nothing was sent. First confirm that {current.host} may have the texts.")
    coder = {"address": address, "name": model, "send_to": current.host}
    environment = {KEY_VARIABLE: current.key} if current.key else None
    asked = {"task": task, "coder": coder, **options}
    job = state.workspace().start("language_model", state.study_id(), asked, environment)
    if job.options != asked:
        raise InputError("The model is busy with this study. Wait for that to end, or cancel it.")


def show() -> None:
    if fixed_address() == "":
        why = f"This server is shared, so only whoever starts it can name one, in {ADDRESS_VARIABLE}."
        empty("No language model is set up", why)
        return
    server, model = st.columns(2, gap="large")
    with server:
        _server_form(connection())
    with model:
        _model_form(connection())


def _server_form(current: Connection) -> None:
    fixed = fixed_address()
    form = Form("server", current.address)

    def connect() -> None:
        address = fixed or form["address"].strip()
        key = "" if fixed else form["key"].strip()
        if address == current.address:  # a key never follows to another address
            key = key or current.key
        listed = Server(address, send_to=host_of(address), key=key).models()
        if not listed:
            raise InputError("The server answers, but has no model. For Ollama: ollama pull qwen3:8b")
        if address != current.address:
            current.model = ""
            current.tried = None
        current.address = address
        current.key = key
        current.listed = listed

    draw(section("1. The server", "Ollama, LM Studio, llama.cpp, vLLM or a hosted one. No text is sent yet."))
    with st.form(form.id, border=False):
        if fixed:
            draw(small(f"Whoever started ntma has chosen {host_of(fixed)}."))
        else:
            st.text_input("Address", current.address or OLLAMA, key=form.key("address"))
            st.text_input(
                "Key",
                type="password",
                autocomplete="off",
                placeholder="Kept from before" if current.key else "Only for a hosted model",
                help=f"It is forgotten when ntma stops. {KEY_VARIABLE} holds one for good.",
                key=form.key("key"),
            )
        form.submit_button("List its models", connect, type="secondary" if current.listed else "primary")


def _model_form(current: Connection) -> None:
    names = current.listed or list(filter(None, [current.model]))
    draw(section("2. The model", "It is tried on three made-up answers."))
    if not names:
        return
    form = Form("model", current.address, names, current.model)
    with st.form(form.id, border=False):
        place = names.index(current.model) if current.model in names else 0
        name = st.selectbox("Model", names, place, key=form.key("name"))
        pressed = st.form_submit_button("Try it", type="secondary" if current.model else "primary")
    if pressed:  # it may take a minute, so here and not in a callback, where no spinner could show
        coder = LanguageModel(current.address, name, send_to=current.host, key=current.key)
        with st.spinner("Asking"):
            current.tried = coder.try_out()
            current.model = name
            current.seconds_a_text = coder.seconds_a_text
            kept = {"address": current.address, "model": name, "seconds_a_text": coder.seconds_a_text}
            write_json(state.workspace().folder / REMEMBERED, kept)
        st.rerun()
    if (tried := current.tried) is not None:
        n_right = (tried["given"] == tried["expected"]).sum()
        draw(
            answer(f"It works, and coded {n_right} of {len(tried)} as expected."),
            table({"Answer": tried["text"], "Expected": tried["expected"], "It gave": tried["given"]}),
            links(link("Have it propose topics →", "language-model", tab="frame")),
        )
