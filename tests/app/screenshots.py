"""Takes the manual's pictures from the demo: `python -m tests.app.screenshots`.

It needs Chromium, LibreOffice and pdftoppm, and downloads the encoder if that is not here.
"""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from ntma.files import ASSETS
from ntma.report import render_report
from ntma.workspace import Workspace
from tests.app.driving import Visitor
from tests.app.serving import serving
from tests.conftest import BROWSERS

PICTURES = ASSETS / "screenshots"
REVIEWS = ASSETS / "demo" / "lounge_reviews.csv"
PAGES = ("overview", "topics", "drivers", "review", "explain")
SLIDE = "3"


def picture_pages(visitor: Visitor, study_id: str) -> None:
    visitor.open()
    visitor.upload((REVIEWS.name, REVIEWS.read_bytes()))
    visitor.arrive("setup")
    visitor.page.screenshot(path=PICTURES / "setup.png")
    for page in PAGES:
        visitor.open(page, study=study_id)
        visitor.page.wait_for_load_state("networkidle")  # for charts
        visitor.settle()
        visitor.page.screenshot(path=PICTURES / f"{page}.png")


def picture_slide(slides: Path) -> None:
    subprocess.run(["soffice", "--convert-to", "pdf", "--outdir", slides.parent, slides], check=True)
    one_page = ["-f", SLIDE, "-singlefile", "-scale-to", "1280"]
    subprocess.run(
        ["pdftoppm", "-png", *one_page, slides.with_suffix(".pdf"), PICTURES / "slide"], check=True
    )


def main() -> None:
    with TemporaryDirectory() as folder, serving(Path(folder)) as server, sync_playwright() as playwright:
        workspace = Workspace(server.workspace)
        study_id = workspace.open_demo()
        workspace.open(study_id).restore_features()
        browser = playwright.chromium.launch(executable_path=next(filter(None, map(shutil.which, BROWSERS))))
        picture_pages(Visitor(browser.new_page(viewport={"width": 1280, "height": 720}), server), study_id)
        slides = Path(folder, "slides.pptx")
        slides.write_bytes(render_report(workspace.open(study_id), "pptx").data)
        picture_slide(slides)


if __name__ == "__main__":
    main()
