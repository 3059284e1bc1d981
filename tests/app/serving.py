"""A real ntma server on a free loopback port."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

PATIENCE = 180  # seconds; generous, because tests share the machine with training


@dataclass
class Server:
    address: str  # as printed, token and all
    workspace: Path
    log: Path

    @property
    def root(self) -> str:
        return self.address.partition("/?")[0]

    @property
    def port(self) -> int:
        return urlsplit(self.address).port

    @property
    def token(self) -> str:
        return parse_qs(urlsplit(self.address).query)["token"][0]


def wait_until(condition: Callable[[], object]):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


@contextmanager
def serving(folder: Path, command=("ntma", "app", "--no-browser", "--port", "0"), **env) -> Iterator[Server]:
    workspace, log = folder / "workspace", folder / "server.log"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NTMA_")}
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", *command],
            env=inherited | {"NTMA_WORKSPACE": str(workspace)} | env,
            stdout=output,
            stderr=subprocess.STDOUT,
        )

    def printed_address():
        text = log.read_text(encoding="utf-8")
        assert process.poll() is None, text
        return re.search(r"(http\S+token=\S+)\s", text)

    try:
        yield Server(wait_until(printed_address)[1], workspace, log)
    finally:
        process.kill()
        process.wait()
