import pytest

from ntma.report import wording, write_report
from ntma.report.ldavis import ldavis_page
from ntma.report.sentences import out_of


@pytest.fixture
def visit(browser):
    """Open a file, and afterwards check that it asked for nothing else and raised no error."""
    # With the page's own policy switched off, any attempt to fetch shows up as a request.
    context = browser.new_context(bypass_csp=True, offline=True)
    page, requests, errors = context.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))

    def open_file(path):
        page.goto(path.as_uri())
        return page

    yield open_file
    context.close()
    assert [url for url in requests[1:] if not url.startswith(("data:", "blob:"))] == []
    assert errors == []


def test_the_page_is_offline_shows_the_studys_numbers_and_keeps_markup_as_text(
    hostile, markup, visit, tmp_path
):
    write_report(hostile, tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert page.title() == page.locator("h1").text_content() == markup[:76]
    cards = zip(
        page.locator(".card h3").all_text_contents(), page.locator(".count").all_text_contents(), strict=True
    )
    titles = wording.topic_titles(hostile)
    assert dict(cards) == {
        titles[topic]: out_of(n, hostile.n_answers) for topic, n in hostile.mentioned.sum().items()
    }

    text = page.locator("main").text_content()
    assert all(f"{markup} {source}" in text for source in ("label", "outcome", "column"))
    assert page.locator(".ntma-text").first.text_content().startswith(markup)
    page.wait_for_selector(".live .annotation", state="attached")
    page.evaluate("Plotly.Fx.hover(document.querySelector('.live'), [{curveNumber: 0, pointNumber: 0}])")
    assert "</script><img" in page.locator(".hovertext").text_content()
    explorer = page.frames[1]
    assert f"{titles[0]} (circle 0)" in explorer.locator("option").all_text_contents()
    for frame in (page, explorer):
        assert frame.evaluate("[window.ran, document.images.length]") == [None, 0]


def test_ldavis_shows_the_studys_ids_after_edits(editable, visit, tmp_path):
    editable.merge([0, 1])
    editable.rename(3, "Last")
    (tmp_path / "vis.html").write_text(ldavis_page(editable, topic=3), encoding="utf-8")
    page = visit(tmp_path / "vis.html")
    assert page.locator("text.txt").all_text_contents() == ["0", "2", "3"]
    share = wording.percent(editable.topics["share"][3])
    assert page.locator(".bubble-tool").text_content().endswith(f"Last ({share} of text)")
    page.select_option("select", index=2)
    assert page.locator("text.terms").first.text_content() == editable.topics["words"][2][0]


def test_ldavis_needs_two_topics(editable):
    editable.merge([0, 1, 2, 3])
    assert "needs at least two" in ldavis_page(editable)
