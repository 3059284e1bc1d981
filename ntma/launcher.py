"""Starts the web app. The only module of `ntma` that reaches into `app`."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from ntma.files import BUNDLE


def launch(
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    browser: bool = True,
    workspace: str | Path | None = None,
) -> None:
    """Serve until interrupted. With no `port`, take the first free one from 8501."""
    if workspace is not None:
        os.environ["NTMA_WORKSPACE"] = str(Path(workspace).expanduser().resolve())
    sys.path.insert(0, str(BUNDLE))
    with suppress(KeyboardInterrupt):
        import_module("app.server").serve(host=host, port=port, browser=browser)
