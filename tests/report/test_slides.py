import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from pptx import Presentation

from ntma.model.progress import Reporter
from ntma.report import ReportOptions, render_report
from ntma.report.charts.rows import bar_rows, interval_rows, stacked_rows
from ntma.report.colours import ACCENT, AGAINST
from ntma.report.content.blocks import Contents, Figure, Paragraph, Section, Table
from ntma.report.drawing import Axis, Band, Cells, Chart, Labels, Line, Plot, Points
from ntma.report.formats import slides
from tests.report.reading import sheets


def deck_of(study, **options):
    return Presentation(io.BytesIO(render_report(study, "pptx", ReportOptions(**options)).data))


def slides_of(*blocks):
    contents = Contents("Title", "Byline", "", "en", [Section("any", "Section", blocks)], [])
    return list(Presentation(io.BytesIO(slides.render(contents, Reporter()))).slides)[1:]


def charts_on(slide):
    return [shape.chart for shape in slide.shapes if shape.has_chart]


def drawn(plot):
    (slide,) = slides_of(Figure(Chart("Chart", "", pd.DataFrame(), plot)))
    return charts_on(slide)[0]


def workbook(chart):
    return sheets(chart.part.chart_workbook.xlsx_part.blob)["Sheet1"]


def test_the_deck_opens_with_the_counts_and_gives_each_topic_a_slide(scored):
    deck = deck_of(scored, conclusion="Fix the parcels.")
    titles = [slide.shapes.title.text for slide in deck.slides]
    assert titles[0] == scored.title
    assert titles[1].startswith("Of 238 answers")
    assert titles[2] == "Conclusion"
    assert deck.slides[2].placeholders[1].text == "Fix the parcels."
    (chart,) = charts_on(deck.slides[3])
    counts = scored.mentioned.sum().rename(scored.topic_names)
    shown = dict(zip(chart.plots[0].categories, chart.series[0].values, strict=True))
    assert shown == pytest.approx((counts / 238).to_dict())
    for name, count in counts.items():
        assert f"{name}: raised by {count} of 238 ({count / 238:.0%})" in titles


@pytest.mark.parametrize("kind", ["classified", "scored", "tagged", "unlabelled", "hostile"])
def test_every_chart_can_be_edited_and_nothing_leaves_its_slide(kind, request):
    deck = deck_of(request.getfixturevalue(kind), appendix=True)
    for slide in deck.slides:
        for shape in slide.shapes:
            assert not hasattr(shape, "image")
            assert shape.text_frame.text if shape.is_placeholder else True
            assert 0 <= shape.left <= deck.slide_width - shape.width
            assert 0 <= shape.top <= deck.slide_height - shape.height
        for chart in charts_on(slide):
            behind = workbook(chart).iloc[:, 1].replace("", np.nan).to_numpy(float)
            shown = np.array(chart.series[0].values, dtype=float)
            np.testing.assert_allclose(behind, shown)


def test_markup_stays_text_in_slides_and_their_workbooks(hostile, markup):
    deck = deck_of(hostile)
    assert deck.slides[0].shapes.title.text == markup[:76]
    charts = [chart for slide in deck.slides for chart in charts_on(slide)]
    assert any(name.startswith("=1+1 </script>") for name in workbook(charts[0]).iloc[:, 0])
    for chart in charts:
        cells = zipfile.ZipFile(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob))
        assert not re.search(b"<f[ >]|<hyperlink", cells.read("xl/worksheets/sheet1.xml"))
    assert not any(link.is_external for link in deck.part.package.iter_rels())


def test_long_text_and_tables_run_on_and_lose_nothing():
    words, rows = " ".join(f"This is sentence {n}." for n in range(400)), [[str(n), "x"] for n in range(30)]
    pages = slides_of(Paragraph(words), Table(["a", "b"], rows))
    texts = [page.placeholders[1].text for page in pages if len(page.placeholders) > 1]
    assert len(texts) > 2
    assert "".join(texts) == words
    tables = [shape.table for page in pages for shape in page.shapes if shape.has_table]
    assert [[cell.text for cell in row.cells] for table in tables for row in list(table.rows)[1:]] == rows


def test_a_finding_with_nothing_to_draw_is_still_said():
    (slide,) = slides_of(Paragraph("No group differs.", "lead"), Paragraph("Of 40 rows.", "note"))
    assert slide.placeholders[1].text == "No group differs.\nOf 40 rows."


def test_stacked_bars_hold_each_part_and_not_running_totals():
    chart = drawn(
        stacked_rows(["a", "b"], {"Bad": ([1, 0], AGAINST), "Good": ([2, 5], ACCENT)}, Axis(), ["3", "5"])
    )
    assert {series.name: series.values for series in chart.series} == {"Bad": (1, 0), "Good": (2, 5)}


def test_an_axis_has_the_decimals_of_its_step():
    chart = drawn(stacked_rows(["a"], {"Good": ([1.1], ACCENT)}, Axis(), ["1.1"]))
    assert chart.value_axis.tick_labels.number_format == "0.0"


def test_intervals_become_error_bars():
    rows = pd.DataFrame(
        {"name": ["a", "b"], "value": [-2, 3], "low": [-3, 1], "high": [-1.5, 6], "hollow": [False, True]}
    )
    chart = drawn(
        interval_rows(rows.assign(text="", detail="", colour=[ACCENT] * 2, id=0), Axis(), zero_line=True)
    )
    series = chart.series[0]
    assert series.values == (-2, 3)
    assert series._element.xpath(".//c:minus//c:v/text()") == ["1", "2"]
    assert series._element.xpath(".//c:plus//c:v/text()") == ["0.5", "3"]


def test_a_line_keeps_every_period_and_its_gaps():
    band = Band.between([0, 20], [0, 2], [2, 5], ACCENT)
    marks = [band, Line([0, 20], [1, 3], ACCENT), Points([0, 20], [1, 3], ACCENT, name="Food")]
    chart = drawn(Plot(marks, Axis.of_periods([20, 0, 10], ["March", "January", "February"]), Axis()))
    assert list(chart.plots[0].categories) == ["January", "February", "March"]
    assert (chart.series[0].name, chart.series[0].values) == ("Food", (1, None, 3))
    assert chart.series[0]._element.xpath(".//c:plus//c:v/text()") == ["1", "0", "2"]


def test_points_keep_their_names_and_twin_names_their_own_bars():
    marks = [Points([0.1, 0.5], [-1, 2], ACCENT), Labels([0.5, 0.1], [2.1, -0.9], ["Food", "Wifi"])]
    assert workbook(drawn(Plot(marks, Axis("x"), Axis("y")))).values.tolist() == [
        [0.1, -1, "Wifi"],
        [0.5, 2, "Food"],
    ]
    assert drawn(bar_rows(["a", "a"], [1, 2], ["1", "2"], [ACCENT] * 2, Axis())).series[0].values == (1, 2)


def test_a_grid_becomes_a_table():
    plot = Plot([Cells([0, 1], [1, 0], [1, -1], ["5", "7"])], Axis.of_names("xy"), Axis.of_names("ab"))
    (slide,) = slides_of(Figure(Chart("Grid", "", pd.DataFrame(), plot)))
    (table,) = [shape.table for shape in slide.shapes if shape.has_table]
    assert [[cell.text.strip() for cell in row.cells] for row in table.rows] == [
        ["", "x", "y"],
        ["a", "", "7"],
        ["b", "5", ""],
    ]
