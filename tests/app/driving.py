"""Using the app as a person would, through a browser."""

import re
import time
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pandas as pd
from playwright.sync_api import Locator, Page, WebSocket, expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from tests.app.serving import PATIENCE, Server

expect.set_options(timeout=PATIENCE * 1000)

# Streamlit sends a widget's value from a timer, and shows a message a frame after it arrives.
IS_DRAWN = """async () => {
    for (let frames = 0; frames < 2; frames++) {
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    }
    const isIdle = document.querySelector("[data-testid=stApp]")?.dataset.testScriptState === "notRunning";
    return isIdle && !document.querySelector("[data-stale=true], [data-testid=stSkeleton]");
}"""


class Runs:
    """Whether the server owes the tab a run. The page itself looks idle until that run has begun."""

    def __init__(self, page: Page) -> None:
        self.state = "asked"
        self.n_asked = 0
        page.on("websocket", self._listen)

    def _listen(self, socket: WebSocket) -> None:
        self.state = "done"
        socket.on("framesent", self._sent)
        socket.on("framereceived", self._received)

    def _sent(self, frame: bytes) -> None:
        message = BackMsg.FromString(frame)
        if message.HasField("rerun_script") and not message.rerun_script.is_auto_rerun:
            self.state = "asked"
            self.n_asked += 1

    def _received(self, frame: bytes) -> None:
        message = ForwardMsg.FromString(frame)
        is_over = message.HasField("script_finished")
        goes_on = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN
        if message.HasField("new_session") and self.state == "asked":
            self.state = "running"
        elif is_over and not goes_on and self.state == "running":
            self.state = "done"


class Visitor:
    """Each action first waits for the page to be still, as what is typed into a stale page can be lost."""

    def __init__(self, page: Page, server: Server) -> None:
        self.page = page
        self.server = server
        self.runs = Runs(page)
        self.main = page.get_by_test_id("stMain")
        self.requests: list[str] = []
        self.dialogs: list[str] = []
        self.script_errors: list[str] = []
        page.on("pageerror", lambda error: self.script_errors.append(error.message))
        page.set_default_timeout(PATIENCE * 1000)
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("dialog", lambda dialog: (self.dialogs.append(dialog.message), dialog.dismiss()))

    @property
    def params(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.page.url).query))

    def open(self, path: str = "", **params) -> None:
        """Only a tab's first visit loads the app, which takes longer than most tests."""
        if self.page.url.startswith(self.server.root):
            self.page.evaluate("ntmaGo('./training')")  # so that the last test's page is not taken for ours
            self.see("no such job")
            self.page.evaluate("address => ntmaGo(address)", f"./{path}?{urlencode(params)}")
        else:
            self.page.goto(f"{self.server.root}/{path}?{urlencode(params | {'token': self.server.token})}")
        self.arrive(path)

    def arrive(self, path: str) -> None:
        """Wait until the named page is drawn to its end."""
        expect(self.page.locator(f".st-key-page-{path}")).to_be_attached()
        self.settle()

    def settle(self) -> None:
        """Wait until every run that the tab has asked for is over and drawn."""
        deadline = time.monotonic() + PATIENCE
        while not self._is_still():
            assert time.monotonic() < deadline, "the page never came to rest"
            self.page.wait_for_timeout(25)
        assert "met a fault" not in self.main.inner_text(), self.server.log.read_text(encoding="utf-8")

    def _is_still(self) -> bool:
        n_asked = self.runs.n_asked
        return self.runs.state == "done" and self.page.evaluate(IS_DRAWN) and self.runs.n_asked == n_asked

    def menu(self, title: str) -> None:
        self.settle()
        link = self.page.get_by_role("navigation", name="Pages").get_by_role("link", name=title, exact=True)
        path = urlsplit(link.get_attribute("href")).path.removeprefix("./")
        link.click()
        self.arrive(path)

    def see(self, words: str | re.Pattern) -> None:
        expect(self.main).to_contain_text(words)
        self.settle()

    def follow(self, name: str | re.Pattern) -> None:
        self.settle()
        self.main.get_by_role("link", name=name).first.click()

    def button(self, name: str) -> Locator:
        """The name that a browser gives a button starts with the name of its icon."""
        return self.page.get_by_role(
            "button", name=re.compile(rf"^(\w+ )?{re.escape(name)}( expand_\w+)?$")
        ).first

    def press(self, name: str) -> None:
        self.settle()
        self.button(name).click()

    def toggle(self, label: str) -> None:
        self.settle()
        self.page.get_by_text(label, exact=True).click()

    def expand(self, title: str) -> None:
        """A list of options closes if the page moves under it, so wait for the section to stop growing."""
        self.settle()
        self.page.locator("summary", has_text=title).click()
        self.page.wait_for_function("!document.querySelector('details[style*=height]')")
        expect(self.page.locator("details[open]", has_text=title)).to_be_visible()

    def box(self, label: str) -> Locator:
        return self.page.get_by_role("combobox", name=re.compile(rf"(^|\. ){re.escape(label)}$"))

    def choose(self, label: str, *options: str) -> None:
        self.settle()
        for option in options:
            self.box(label).scroll_into_view_if_needed()
            self.box(label).click()
            self.box(label).fill(option)
            self.page.get_by_role("option", name=option).first.click()
            self.box(label).blur()
            self.settle()

    def type(self, label: str, text: str) -> None:
        box = self.page.get_by_role("textbox", name=label, exact=True)
        box.wait_for()
        self.settle()
        box.fill(text)
        expect(box).to_have_value(text)
        box.blur()

    def upload(self, *files: tuple[str, bytes], box: int = 0) -> None:
        self.settle()
        payloads = [
            {"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in files
        ]
        self.main.locator("input[type=file]").nth(box).set_input_files(payloads)

    def download(self, name: str) -> Path:
        self.settle()
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=name).first.click()
        return started.value.path()

    def download_table(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.download(name), keep_default_na=False)

    def chart(self, key: str) -> Locator:
        chart = self.main.locator(f"[class*=st-key-{key}] .js-plotly-plot")
        expect(chart.locator(".nsewdrag")).to_have_count(1)  # a replaced chart lingers for a moment
        chart.first.evaluate("chart => chart.scrollIntoView({block: 'center'})")
        return chart


def draw_around(visitor: Visitor, right: float = 0.99) -> None:
    """Lasso the map, from its left edge to a fraction of its width."""
    box, mouse = visitor.chart("map").locator(".nsewdrag").bounding_box(), visitor.page.mouse
    first, *rest = (
        (box["x"] + box["width"] * x, box["y"] + box["height"] * y)
        for x, y in ((0.01, 0.01), (0.01, 0.99), (right, 0.99), (right, 0.01))
    )
    mouse.move(*first)
    mouse.down()
    for corner in rest:
        mouse.move(*corner, steps=4)
    mouse.up()
