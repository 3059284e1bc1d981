import io
import shutil
import zipfile

import pytest
from pptx import Presentation
from pptx.util import Inches

from ntma import InputError, LanguageModel, Study
from ntma.report import ReportOptions, methods_paragraph, render_report, report_quotes
from tests.coders.mock import mock_server
from tests.report.reading import contents, sheet_rows
from tests.toned import topic_about, word_tone


def deck_of(study, **options):
    return Presentation(io.BytesIO(render_report(study, "pptx", ReportOptions(**options)).data))


def words_on(slide):
    return " ".join(shape.text_frame.text for shape in slide.shapes if shape.has_text_frame)


@pytest.fixture(scope="module")
def deck(toned):
    return deck_of(toned)


def test_the_short_deck_tells_what_was_planted(toned, deck):
    _, summary, frame, *subjects, fix, differs, changed, methods = deck.slides
    assert len(subjects) == 4
    assert "Most complained of" in words_on(summary)
    food = topic_about(toned, "food")
    name = toned.topic_names[food]
    feelings = toned.feelings[food].value_counts()
    assert feelings["mixed"] > 0
    (slide,) = [slide for slide in subjects if slide.shapes.title.text.startswith(f"{name}:")]
    complaints = feelings["complaint"] + feelings["mixed"]
    assert f"{complaints} complain and {feelings['praise'] + feelings['mixed']} praise" in words_on(slide)
    (chart,) = [shape.chart for shape in slide.shapes if shape.has_chart]
    assert chart.plots[0].categories[0].lower() == "stale"
    assert "complain about" in fix.shapes.title.text
    assert f"Complaints about “{name}” come up more where “region” is “North”" in differs.shapes.title.text
    assert "Wave 2, n = 120" in words_on(changed)
    assert all("Base: " in words_on(slide) for slide in (summary, frame, fix, differs, changed))
    assert "weighted by “weight”" in words_on(methods)


def test_the_appendix_adds_to_the_deck_and_repeats_no_subject(toned):
    slides = list(deck_of(toned, appendix=True, sections=["topics", "scores"]).slides)
    in_appendix = ["Appendix" in words_on(slide) for slide in slides]
    assert in_appendix[:7] == [False] * 6 + [True]
    assert all(in_appendix[7:])
    assert sum("raised by" in slide.shapes.title.text for slide in slides) == 4


def test_the_notes_master_is_registered(deck):
    (link,) = deck.element.xpath("p:sldMasterIdLst/following-sibling::*[1]/p:notesMasterId/@r:id")
    assert deck.part.related_part(link) is deck.notes_master.part


def test_every_quote_can_be_seen_before_export(toned, deck):
    quotes = report_quotes(toned, "pptx")
    said = " ".join(map(words_on, deck.slides))
    assert len(quotes) == said.count("Document ") > 0
    assert all(quote.text in said and f"Document {quote.row + 1}" in said for quote in quotes.itertuples())


def test_two_questions_stand_side_by_side_under_their_short_labels(toned, scored):
    labels = {"review": "Like best", "text": "Like least", "rating": "Stars"}
    slides = list(deck_of([toned, scored], labels=labels, sections=["summary", "topics"]).slides)
    assert len(slides) == 1 + 2 + 1 + 4
    left, right = (shape for shape in slides[3].shapes if shape.has_chart)
    assert (left.top, left.chart.value_axis.maximum_scale) == (
        right.top,
        right.chart.value_axis.maximum_scale,
    )
    assert "517 answers to “Like best” and 238 answers to “Like least”" in words_on(slides[3])
    said = " ".join(map(words_on, slides))
    assert "“Stars”" in said
    assert "“rating”" not in said


def company_template(width, height):
    """PowerPoint's own layouts, with a slide that must not come through, saved as a .potx."""
    deck = Presentation()
    deck.slides.add_slide(deck.slide_layouts[1]).shapes.title.text = "Last year's secrets"
    for holder in (deck.slide_master, *deck.slide_layouts):
        for offset in holder._element.xpath(".//a:off | .//a:ext[@cx]"):
            for name, value in offset.attrib.items():
                offset.set(name, str(round(int(value) * (width / 10 if "x" in name else height / 7.5))))
    deck.slide_width = Inches(width)
    deck.slide_height = Inches(height)
    deck.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as pptx, zipfile.ZipFile(file := io.BytesIO(), "w") as potx:
        for name in pptx.namelist():
            potx.writestr(name, pptx.read(name).replace(b".presentation.main+xml", b".template.main+xml"))
    return file.getvalue()


def test_the_users_template_gives_the_layouts_and_the_size(toned, deck):
    size = (8, 5.625)
    data = render_report(toned, "pptx", ReportOptions(template=company_template(*size))).data
    own = Presentation(io.BytesIO(data))
    assert (own.slide_width, own.slide_height) == tuple(map(Inches, size))
    assert [slide.shapes.title.text for slide in own.slides] == [s.shapes.title.text for s in deck.slides]
    assert {slide.slide_layout.name for slide in own.slides} == {"Title Slide", "Title and Content"}
    for shape in (shape for slide in own.slides for shape in slide.shapes):
        assert 0 <= shape.left <= own.slide_width - shape.width
        assert 0 <= shape.top <= own.slide_height - shape.height
    archive = zipfile.ZipFile(io.BytesIO(data))
    assert not any(b"secrets" in archive.read(name) for name in archive.namelist())


@pytest.mark.parametrize(
    ("template", "message"), [(b"plain", "no PowerPoint file"), ("no.pptx", "no template")]
)
def test_a_wrong_template_is_named(toned, template, message):
    with pytest.raises(InputError, match=message):
        deck_of(toned, template=template, sections=["methods"])


def test_the_workbook_leads_with_what_people_read_and_its_banner_is_the_studys(toned):
    read = ["summary", "topics", "banner", "documents"]
    found = sheet_rows(render_report(toned, "xlsx", ReportOptions(sections=read)).data)
    assert list(found)[:5] == ["About", "Topics", "Specifics", "Banner", "Documents"]
    assert found["About"][2][1].startswith("Of 517 answers")
    banner = toned.crosstab(["region", "Wave"])
    names, bases, weighted, *cells = (row[1:] for row in found["Banner"][4:])
    assert names == ["Total", "North (A)", "South (B)", "Wave 1 (C)", "Wave 2 (D)"]
    assert bases == list(banner.across["base"])
    assert weighted == pytest.approx(list(banner.across["weighted_base"]))
    assert cells[0::3] == banner.grid("count").tolist()
    assert cells[1::3] == [pytest.approx(rates) for rates in banner.grid("rate").tolist()]
    complaints = toned.crosstab(["region", "Wave"], measure="complaints").grid("letters").tolist()
    assert [row[1:] for row in found["Banner of complaints"][9::3]] == complaints
    assert any("B" in row for row in complaints)


def test_reports_follow_adjust(toned):
    options = {"controls": ["year"], "weighted": False}
    page = contents(toned, "html", sections=["groups"], **options)
    assert "Comparisons are adjusted for “year”. Comparisons do not use the survey weights." in page
    header, *rows = sheet_rows(
        render_report(toned, "xlsx", ReportOptions(sections=["groups"], **options)).data
    )["Groups by region"]
    expected = toned.compare("region", **options).table.query("group != 'Legal'")["estimate"]
    assert [row[header.index("Estimate")] for row in rows] == pytest.approx(list(expected))
    assert list(expected) != pytest.approx(list(toned.compare("region").table.query("n > 1")["estimate"]))


def test_a_models_work_is_marked_and_a_stale_summary_is_left_out(toned, tmp_path):
    study = Study.open(shutil.copytree(toned.folder, tmp_path / "copy"))
    with mock_server() as server:
        model = LanguageModel(server.address, "mock-1")
        study.code_with(model, share=0.1)
        study.summarise_with(model)
    topic = study.summaries.index[0]
    study.edit_summary(topic, "Priya Raghunathan found it stale.")
    marked = "[name] found it stale. (Model-written by mock-1 from documents"
    for format in ("pptx", "zip"):
        assert marked in contents(study, format, sections=["topics"])
    assert marked not in contents(study, "zip", sections=["topics"], include_text=False)
    paragraph = methods_paragraph(study)
    assert f"a language model for {(study.coded_by == 'language model').sum()}" in paragraph
    assert "The language model “mock-1” coded" in paragraph
    assert "took no part in the topics or the counts" in paragraph
    study.merge([topic, study.summaries.index[1]])
    assert marked not in contents(study, "zip", sections=["topics"])


def test_a_sub_code_is_on_its_parents_slide_and_in_the_methods(toned, tmp_path):
    study = Study.open(shutil.copytree(toned.folder, tmp_path / "copy"))
    food = topic_about(study, "food")
    name = study.topic_names[food]
    with word_tone():
        stale = study.add_topic("Gone stale", query="stale", within=food, strictness=1.2)
    (slide,) = [slide for slide in deck_of(study).slides if slide.shapes.title.text.startswith(f"{name}:")]
    assert f"Includes “Gone stale” ({study.mentioned[stale].sum()})" in words_on(slide)
    methods = methods_paragraph(study)
    assert f"“Gone stale” is counted only within “{name}”" in methods
    assert "1.2 for “Gone stale”" in methods
    assert "To reproduce the study as first trained: ntma" in methods


def test_what_to_fix_has_the_base_of_its_title_when_some_answers_are_not_compared(toned, tmp_path):
    study = Study.open(shutil.copytree(toned.folder, tmp_path / "copy"))
    study.review(10, [], outcome_seen=True)
    (slide,) = [slide for slide in deck_of(study, sections=["drivers"]).slides if "Base: " in words_on(slide)]
    assert f" of {study.n_answers} (" in slide.shapes.title.text
    assert f"Base: {study.n_answers} answers, of which {study.drivers().n} could be" in words_on(slide)
