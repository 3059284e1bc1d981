"""How long the app takes to answer in a real browser.

    python benchmarks/pages.py STUDY [--repeats 3] [--studies 40] [--upload FILE]

A time runs from the click until the server has finished and the browser has drawn it, charts included.
"First" is a page's first visit after launch, or a control's first use; "again" is the median of later ones.
A control gets a new value each time, so that no cache answers for it. "While training" is a visit with the
app's caches emptied by an edit, while another study trains.

A new install has an empty workspace, UMAP cache and browser cache, though the encoder may be downloaded.
On one the demo is clicked at once. On another FILE is uploaded, and trained at once as ntma guessed.
"""

import argparse
import os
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

from playwright.sync_api import Browser, Locator, Page, sync_playwright

from ntma.corpus import demo
from ntma.study import Study
from ntma.workspace import Workspace

# Notes each click or key until the server answers. A quick run never shows in the page as running.
STOPWATCH = """
window.watch = {};
for (const kind of ["mouseup", "keydown"]) {
  addEventListener(kind, () => watch.answered || (watch.start = performance.now()), true);
}
window.WebSocket = class extends WebSocket {
  constructor(...parts) {
    super(...parts);
    this.addEventListener("message", () => Object.assign(watch, { answered: true, end: 0 }));
  }
};
"""
# Runs on every frame. The time ends on the first frame of a quiet spell.
AT_REST = """() => {
  const app = document.querySelector("[data-testid=stApp]");
  const charts = [...document.querySelectorAll("[data-testid=stPlotlyChart]")];
  const quiet = watch.answered && app.dataset.testScriptState === "notRunning"
    && !document.querySelector("[data-stale=true], [data-testid=stSkeleton]")
    && charts.every((chart) => chart.querySelector(".nsewdrag"));
  watch.end = quiet ? watch.end || performance.now() : 0;
  return quiet && performance.now() - watch.end > 200 && (watch.end - watch.start) / 1000;
}"""
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
Control = Callable[[Page, int], None]
Times = dict[str, list[float]]
Steps = dict[str, Callable[[Page], None]]


def timed(page: Page, action: Callable[[], None]) -> float:
    page.evaluate("window.watch = { start: performance.now() }")
    action()
    seconds = float(page.wait_for_function(AT_REST).json_value())
    if page.get_by_text("This page met a fault").count():
        raise RuntimeError(f"{page.url} failed.")
    return seconds


def choose(label: str) -> Control:
    def control(page: Page, turn: int) -> None:
        page.get_by_role("combobox", name=re.compile(rf"(^|\. ){label}$")).click()
        options = page.get_by_role("option", selected=False)
        options.first.wait_for()
        options.nth(min(turn + 1, options.count() - 1)).click()

    return control


def enter(label: str, texts: list[str], key: str = "Enter") -> Control:
    def control(page: Page, turn: int) -> None:
        page.get_by_role("textbox", name=label).fill(texts[turn % len(texts)])
        page.keyboard.press(key)

    return control


def click(*texts: str) -> Control:
    return lambda page, turn: page.get_by_text(texts[turn % len(texts)], exact=True).first.click()


def lasso(page: Page, turn: int) -> None:
    box = page.locator(".nsewdrag").bounding_box()
    assert box is not None
    left = box["x"] + box["width"] * (0.1 + 0.05 * turn)
    top = box["y"] + box["height"] * 0.1
    page.mouse.move(left, top)
    page.mouse.down()
    for across, down in ((350, 0), (350, 300), (0, 300)):
        page.mouse.move(left + across, top + down, steps=2)
    page.mouse.up()


def add_topic(names: list[str]) -> Control:
    def control(page: Page, turn: int) -> None:
        if turn:  # the last one led to its own page
            timed(page, page.get_by_role("link", name="Add a topic").click)
        timed(page, partial(enter("Name", names), page, -1 - turn))
        page.evaluate("window.watch = {}")
        page.get_by_role("button", name="Add this topic").click()

    return control


def rule(page: Page, turn: int) -> None:
    """Changes one tick, since only a correction has anything to teach."""
    page.get_by_role("combobox", name="Find a topic").press("1")
    page.keyboard.press("Enter")


def controls(study: Study) -> dict[str, dict[str, Control]]:
    """By page, or by page and tab."""
    words = [words[0] for words in study.topics["words"]]
    found: dict[str, dict[str, Control]] = defaultdict(dict)
    found["Topics"] = {
        "another topic": lambda page, turn: page.locator(".menu a[href*='topics?']").nth(turn + 1).click(),
        "relevance": lambda page, turn: page.get_by_role("slider").press("ArrowLeft"),
        "hide or show": click("Hide", "Show again"),
        "undo": click("Undo"),
    }
    if study.by_passage:
        found["Topics / Add a topic"] = {"preview": enter("Name", words), "add": add_topic(words)}
        found["Review"]["save a ruling"] = rule
    found["Documents"] = {
        "next page": click("Next →"),
        "search": enter("Search", words),
        "topic": choose("Topic"),
    }
    found["Explain"]["next document"] = lambda page, turn: page.get_by_test_id("stNumberInputStepUp").click()
    found["Explain / Your own text"]["text"] = enter("Text to explain", words, "Control+Enter")
    found["Map"] = {"lasso": lasso, "search": enter("Search", words)}
    found["Quality"]["order"] = choose("Order")
    found["Export"]["format"] = click("PDF", "Excel")
    if study.classes:
        found["Drivers"]["label"] = choose("Label")
        found["Documents"]["label"] = choose("Label")
        found["Explain"]["label"] = choose("For and against")
    if study.task:
        found["Explain"]["highlight"] = click("One topic", "Evidence")
        found["Map"] = {"colour": choose("Colour by"), **found["Map"]}
    if len(study.columns):
        found["Groups"]["reference"] = choose("Compare each with")
        found["Groups / One topic"]["topic"] = choose("Topic")
    if len(study.columns) > 1:
        found["Groups"]["column"] = choose("Group by")
    if (study.columns["kind"] == "date").any():
        found["Over time"] = {"split": choose("Split by"), "period": choose("Period")}
    return found


@contextmanager
def launched(browser: Browser, workspace: Workspace, **env: str) -> Iterator[tuple[Page, float, int]]:
    """A new tab on a new server, the seconds from launch to its first page, and the server's process id."""
    command = [sys.executable, "-m", "ntma", "app", "--no-browser", "--port", "0"]
    env = os.environ | env | {"NTMA_WORKSPACE": str(workspace.folder)}
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(300_000)
    page.add_init_script(STOPWATCH)
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", env=env) as server:
        try:
            assert server.stdout is not None
            page.goto(next(line.strip() for line in server.stdout if "token=" in line))
            page.get_by_role("button", name="Open the demo").wait_for()
            yield page, time.perf_counter() - start, server.pid
        finally:
            page.close()
            server.kill()
            for job in workspace.jobs():
                job.dismiss()


def menu(page: Page) -> dict[str, Locator]:
    """The study's pages, ending with the one that opens first."""
    first, *rest = page.get_by_role("navigation", name="Pages").locator("p ~ a").all()
    return {link.evaluate("link => link.lastChild.textContent"): link for link in [*rest, first]}


def visit_all(page: Page, seconds: Times, before: Callable[[], None] = lambda: None) -> None:
    for title, link in menu(page).items():
        before()
        seconds[title].append(timed(page, link.click))
        for tab in page.get_by_role("navigation", name="Sections").get_by_role("link").all()[1:]:
            seconds[f"{title} / {tab.inner_text()}"].append(timed(page, tab.click))


def use_controls(page: Page, study: Study, seconds: Times, repeats: int) -> None:
    for place, named in controls(study).items():
        title, _, tab = place.partition(" / ")
        timed(page, menu(page)[title].click)
        if tab:
            timed(page, page.get_by_role("link", name=tab).click)
        for name, control in named.items():
            for turn in range(repeats):
                seconds[f"{place}: {name}"].append(timed(page, partial(control, page, turn)))


def keep_training(workspace: Workspace) -> None:
    jobs = [job for job in workspace.jobs(kind="train") if job.status().active]
    job = jobs[0] if jobs else workspace.train(demo(), preset="paper")
    while (status := job.status()).active and not status.losses:
        time.sleep(0.2)


def time_study(browser: Browser, folder: Path, source: Path, repeats: int, pause: float) -> None:
    workspace = Workspace(folder)
    study = Study.open(shutil.copytree(source, workspace.folder / "studies" / "timed"))
    study.explain("")  # a model that does not load would leave pages empty, and quick
    study.build_map()
    seconds: Times = defaultdict(list)
    busy: Times = defaultdict(list)
    with launched(browser, workspace) as (page, _, _):
        page.wait_for_timeout(500)
        seconds["Open the study"].append(timed(page, page.locator("a[href*='study=timed']").first.click))
        page.wait_for_timeout(pause * 1000)
        for _ in range(repeats):
            visit_all(page, seconds)
        use_controls(page, study, seconds, repeats)
        study.rename(study.topics.index[0], "Renamed")
        visit_all(page, busy, partial(keep_training, workspace))

    print(f"{len(study.documents):,} documents, {len(study.topics)} topics\n")
    print("| Page, tab or control | First (s) | Again (s) | While training (s) |\n|---|---|---|---|")
    for step, (first, *again) in seconds.items():
        cells = (f"{statistics.median(times):.2f}" if times else "" for times in ([first], again, busy[step]))
        print(f"| {step} | {' | '.join(cells)} |")


def measure_memory(browser: Browser, folder: Path, source: Path, n_studies: int) -> None:
    workspace = Workspace(folder)
    for copy in range(n_studies):
        shutil.copytree(source, workspace.folder / "studies" / f"copy-{copy}", copy_function=os.link)
    print("\n| Studies opened in turn | The server's memory (MB) |\n|---|---|")
    with launched(browser, workspace) as (page, _, pid):
        for copy in range(n_studies):
            for path in ("overview", "topics", "documents", "map", "explain"):
                visit = partial(page.evaluate, "address => ntmaGo(address)", f"./{path}?study=copy-{copy}")
                timed(page, visit)
            if copy == 0 or (copy + 1) % 4 == 0:
                kilobytes = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)]))
                print(f"| {copy + 1} | {kilobytes / 1024:,.0f} |", flush=True)


def open_demo(page: Page) -> None:
    page.get_by_role("button", name="Open the demo").click()
    see_topics(page)


def upload(file: Path, page: Page) -> None:
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_role("button", name="Train").wait_for()


def train(page: Page) -> None:
    page.get_by_role("button", name="Train").click()
    page.get_by_role("heading", name="A first look").wait_for()


def see_topics(page: Page) -> None:
    page.locator(".st-key-page-overview .n-ranking").wait_for()


def see_map(page: Page) -> None:
    menu(page)["Map"].click()
    page.locator(".st-key-page-map .nsewdrag").wait_for()


def time_new_install(browser: Browser, folder: Path, steps: Steps) -> None:
    with launched(browser, Workspace(folder), NUMBA_CACHE_DIR=str(folder / "numba")) as (page, launch, _):
        print(
            f"\n| New install, {folder.name} | Seconds |\n|---|---|\n| Launch to first page | {launch:.1f} |"
        )
        for name, step in steps.items():
            start = time.perf_counter()
            step(page)
            print(f"| {name} | {time.perf_counter() - start:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", type=Path, help="a study folder; a copy of it is used")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--pause", type=float, default=10, help="seconds spent reading the overview")
    parser.add_argument("--no-demo", action="store_true", help="skip the demo")
    parser.add_argument("--upload", type=Path, metavar="FILE", help="a corpus of over 700 kB, to train on")
    parser.add_argument("--studies", type=int, default=40, help="how many to open in turn; 0 skips this")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, BROWSERS)), None)
        browser = playwright.chromium.launch(executable_path=path)
        time_study(browser, Path(folder, "study"), arguments.study, arguments.repeats, arguments.pause)
        if arguments.studies:
            mapped = Path(folder, "study", "studies", "timed")
            measure_memory(browser, Path(folder, "many"), mapped, arguments.studies)
        if not arguments.no_demo:
            steps: Steps = {
                "Demo click to topics": open_demo,
                "Topics to the map": see_map,
            }
            time_new_install(browser, Path(folder, "the demo"), steps)
        if arguments.upload:
            steps = {
                "Upload to set-up": partial(upload, arguments.upload),
                "Train click to the first look": train,
                "From there to the study": see_topics,
                "Topics to the map": see_map,
            }
            time_new_install(browser, Path(folder, "an upload"), steps)


if __name__ == "__main__":
    main()
