import pytest

from ntma import Workspace
from tests.app.serving import serving, wait_until
from tests.app.survey import survey
from tests.integration.firefox import firefox

pytestmark = pytest.mark.integration


def test_from_a_file_to_a_report(tmp_path):
    survey().to_csv(tmp_path / "Spring.csv", index=False)
    with serving(tmp_path) as server, firefox(tmp_path) as browser:
        browser.open(server.address)
        browser.upload(tmp_path / "Spring.csv")
        browser.find(".n-stats", "1 blank, 1 non-answer")
        browser.click("label", "By words only")
        browser.find(".n-small", "downloads nothing")
        browser.click("button", "Train")
        browser.find(".st-key-page-overview")
        workspace = Workspace(server.workspace)
        study = workspace.open(workspace.studies()[0].id)
        largest = study.topics.iloc[0]
        browser.click(".st-key-page-overview a", largest["name"])
        browser.find(".st-key-page-topics", largest["words"][0])
        browser.click(".n-menu a", "Map")
        browser.find(".st-key-page-map .js-plotly-plot")
        browser.click(".n-menu a", "Explain")
        browser.find(".st-key-page-explain .ntma-text")
        browser.click(".n-menu a", "Export")
        browser.click("button", "Make the report")
        browser.click("button", "Download the report")
        wait_until(
            lambda: any("</html>" in path.read_text("utf-8") for path in browser.downloads.glob("*.html"))
        )
        assert largest["name"] in next(browser.downloads.glob("*.html")).read_text("utf-8")
        for job in workspace.jobs():
            job.dismiss()
