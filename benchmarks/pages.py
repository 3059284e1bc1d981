"""How long the app takes to answer in a real browser.

    python benchmarks/pages.py STUDY [--repeats 5]

A time runs from the click until the server has finished and the browser has drawn it, charts included.
"First" is a page's first visit after launch; "again" is the median of later ones. A control gets a new value
each time, so that no cache answers for it.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from ntma.study import Study, Workspace

# Notes the last click or key, and the first frame after it on which the app had run and was at rest.
STOPWATCH = """() => {
  const app = document.querySelector("[data-testid=stApp]");
  const watch = (window.stopwatch = { ran: false });
  const start = () => watch.ran || (watch.start = performance.now());
  for (const kind of ["click", "keydown"]) addEventListener(kind, start, true);
  const running = new MutationObserver(() => (watch.ran = true));
  running.observe(app, { attributeFilter: ["data-test-script-state"] });
}"""
AT_REST = """() => {
  const app = document.querySelector("[data-testid=stApp]");
  const charts = [...document.querySelectorAll("[data-testid=stPlotlyChart]")];
  return stopwatch.ran && app.dataset.testScriptState === "notRunning"
    && !document.querySelector("[data-stale=true], [data-testid=stSkeleton]")
    && charts.every((chart) => chart.querySelector(".nsewdrag"))
    && (performance.now() - stopwatch.start) / 1000;
}"""
Control = Callable[[Page, int], None]


def timed(page: Page, action: Callable[[], None]) -> float:
    page.evaluate(STOPWATCH)
    action()
    return float(page.wait_for_function(AT_REST).json_value())


def choose(label: str) -> Control:
    def control(page: Page, turn: int) -> None:
        page.get_by_role("combobox", name=re.compile(rf"(^|\. ){label}$")).click()
        options = page.get_by_role("option", selected=False)
        options.first.wait_for()
        options.nth(turn % min(options.count(), 6)).click()

    return control


def search(words: list[str]) -> Control:
    def control(page: Page, turn: int) -> None:
        page.get_by_role("textbox", name="Search").fill(words[turn % len(words)])
        page.keyboard.press("Enter")

    return control


def controls(study: Study) -> dict[str, dict[str, Control]]:
    words = [words[0] for words in study.topics["words"]]
    found: dict[str, dict[str, Control]] = defaultdict(dict)
    found["Topics"]["another topic"] = lambda page, turn: page.locator(".n-ranking a").nth(turn + 1).click()
    found["Topics"]["relevance"] = lambda page, turn: page.get_by_role("slider").press("ArrowLeft")
    found["Documents"]["next page"] = lambda page, turn: page.get_by_role("link", name="Next →").click()
    found["Documents"]["topic"] = choose("Topic")
    found["Documents"]["search"] = search(words)
    found["Explain"]["next document"] = lambda page, turn: page.get_by_test_id("stNumberInputStepUp").click()
    found["Map"]["search"] = search(words)
    if study.classes:
        found["Drivers"]["label"] = choose("Label")
    if study.task:
        found["Map"]["colour"] = choose("Colour by")
    if len(study.columns):
        found["Groups"]["reference"] = choose("Compare each with")
    if (study.columns["kind"] == "date").any():
        found["Over time"]["split"] = choose("Split by")
    return found


@contextmanager
def launched(workspace: Path) -> Iterator[str]:
    command = [
        sys.executable,
        "-m",
        "ntma",
        "app",
        "--no-browser",
        "--port",
        "0",
        "--workspace",
        str(workspace),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            assert server.stdout is not None
            yield next(line.strip() for line in server.stdout if "token=" in line)
        finally:
            server.kill()


def measure(page: Page, study: Study, workspace: Path, repeats: int, pause: float) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = defaultdict(list)
    start = time.perf_counter()
    with launched(workspace) as address:
        page.goto(address)
        page.get_by_role("button", name="Open the demo").wait_for()
        seconds["Launch to first page"].append(time.perf_counter() - start)
        seconds["Open the study"].append(timed(page, page.locator("a[href*='overview?study=']").first.click))
        time.sleep(pause)

        menu = page.get_by_role("navigation", name="Pages").locator("p ~ a")
        titles = [link.evaluate("link => link.lastChild.textContent") for link in menu.all()]
        for _ in range(repeats):
            for title in [*titles[1:], titles[0]]:
                seconds[title].append(timed(page, menu.nth(titles.index(title)).click))
        for title, named in controls(study).items():
            timed(page, menu.nth(titles.index(title)).click)
            for name, control in named.items():
                for turn in range(repeats):
                    seconds[f"{title}: {name}"].append(timed(page, partial(control, page, turn)))
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", type=Path, help="a study folder; a copy of it is used")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--pause", type=float, default=20, help="seconds spent reading the overview")
    arguments = parser.parse_args()
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        workspace = Workspace(folder)
        study = Study.open(shutil.copytree(arguments.study, workspace.folder / "studies" / "timed"))
        study.build_map()
        page = playwright.chromium.launch(executable_path=browser).new_page()
        page.set_default_timeout(300_000)
        seconds = measure(page, study, workspace.folder, arguments.repeats, arguments.pause)
        print(f"{len(study.documents):,} documents, {len(study.topics)} topics\n")

    print("| Step | First (s) | Again (s) |\n|---|---|---|")
    for step, (first, *again) in seconds.items():
        print(f"| {step} | {first:.2f} | {f'{statistics.median(again):.2f}' if again else ''} |")


if __name__ == "__main__":
    main()
