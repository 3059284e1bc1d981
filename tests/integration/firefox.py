"""Driving a stock Firefox by WebDriver BiDi, as Playwright needs a patched build."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

import pytest
from websockets.sync.client import connect

from tests.app.serving import PATIENCE, wait_until

PREFERENCES = {
    "browser.download.folderList": 2,  # the folder below
    "browser.download.alwaysOpenPanel": False,
    # It reaches the test's server by number, and nothing else.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


class Firefox:
    def __init__(self, socket, downloads):
        self.socket, self.downloads, self.numbers = socket, downloads, count()
        self.send("session.new", capabilities={})
        self.tab = self.send("browsingContext.create", type="tab")["context"]
        self.send("browsingContext.setViewport", context=self.tab, viewport={"width": 1280, "height": 900})

    def send(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv(PATIENCE))).get("id") != number:
            pass
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, address):
        self.send("browsingContext.navigate", context=self.tab, url=address, wait="complete")

    def evaluate(self, script):
        reply = self.send(
            "script.evaluate", expression=script, target={"context": self.tab}, awaitPromise=True
        )
        assert reply["type"] == "success", reply
        return reply["result"]

    def find(self, selector, words=""):
        """Waits for the element, on a page that is drawn to its end."""
        script = f"""!document.querySelector("[data-test-script-state=running], [data-stale=true]") &&
            [...document.querySelectorAll({json.dumps(selector)})]
                .find((element) => element.textContent.includes({json.dumps(words)}))"""
        return {"sharedId": wait_until(lambda: self.evaluate(script).get("sharedId"))}

    def click(self, selector, words=""):
        element = self.find(selector, words)
        scroll = "(element) => element.scrollIntoView({block: 'center'})"
        target = {"context": self.tab}
        self.send(
            "script.callFunction",
            functionDeclaration=scroll,
            arguments=[element],
            target=target,
            awaitPromise=False,
        )
        actions = [
            {"type": "pointerMove", "x": 0, "y": 0, "origin": {"type": "element", "element": element}},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerUp", "button": 0},
        ]
        self.send(
            "input.performActions",
            context=self.tab,
            actions=[{"type": "pointer", "id": "mouse", "actions": actions}],
        )

    def upload(self, path):
        self.send(
            "input.setFiles", context=self.tab, element=self.find("input[type=file]"), files=[str(path)]
        )


@contextmanager
def firefox(folder):
    program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("Firefox is not on PATH.")
    profile, downloads, log = folder / "profile", folder / "downloads", folder / "firefox.log"
    profile.mkdir()
    downloads.mkdir()
    preferences = PREFERENCES | {"browser.download.dir": str(downloads)}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            address = wait_until(lambda: re.search(r"BiDi listening on (ws://\S+)\n", log.read_text()))[1]
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Firefox(socket, downloads)
        finally:
            process.terminate()
