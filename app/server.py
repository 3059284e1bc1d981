"""The server. `ntma app` and `streamlit run app/server.py` both start this one guarded app."""

import os
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from starlette.middleware import Middleware

from app.access import Access, Guard

CONFIG = Path(__file__).parent / ".streamlit" / "config.toml"

access = Access.from_environment()


def draw_page() -> None:
    import_module("app.shell").draw_page()


def _load_pages() -> None:
    """While the browser starts. The first study's findings would otherwise wait for scipy.stats."""
    for module in ("app.shell", "scipy.stats"):
        import_module(module)


@asynccontextmanager
async def lifespan(server: st.App) -> AsyncIterator[None]:
    os.umask(0o077)  # whatever the server and its jobs write is private to their owner
    print(
        f"ntma is running. Open this address; press Ctrl+C here to stop.\n\n  {access.address()}\n",
        flush=True,
    )
    threading.Thread(target=_load_pages, daemon=True).start()
    if server.state.get("open_browser"):
        threading.Thread(target=webbrowser.open, args=[access.address()], daemon=True).start()
    yield


app = st.App(draw_page, middleware=[Middleware(Guard, access=access)], lifespan=lifespan)


def serve(*, host: str, port: int | None, browser: bool) -> None:
    options = _dotted(tomllib.loads(CONFIG.read_text(encoding="utf-8")))
    options |= {"server.address": host, "server.baseUrlPath": urlsplit(access.public_url).path.strip("/")}
    if port is not None:  # left unset, Streamlit moves on from 8501 until a port is free
        options["server.port"] = port
    app.state["open_browser"] = browser
    app.run(config=options)


def _dotted(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, value in table.items():
        options |= _dotted(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return options
