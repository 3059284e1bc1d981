"""Workbooks and slides, opened by a real office suite."""

import os
import shutil
import subprocess

import pandas as pd
import pytest
from pptx import Presentation

from ntma.model.progress import Reporter
from ntma.report import write_report
from ntma.report.colours import ACCENT, AGAINST
from ntma.report.content.blocks import Contents, Figure, Section
from ntma.report.drawing import Axis, Chart, Labels, Plot, Points
from ntma.report.formats import slides
from ntma.report.tables import write_table
from tests.report.reading import pdf_text, sheets

pytestmark = pytest.mark.integration
KINDS = ["classified", "scored", "tagged", "unlabelled", "hostile"]


@pytest.fixture(scope="session")
def convert(tmp_path_factory):
    """Has LibreOffice open a file and save it again, and returns what it saved."""
    program = shutil.which("soffice")
    if program is None and os.environ.get("CI") != "true":
        pytest.skip("LibreOffice is not installed")
    profile = tmp_path_factory.mktemp("office").as_uri()

    def run(path, suffix):
        out = path.parent / "converted"
        options = ["--headless", f"-env:UserInstallation={profile}", "--convert-to", suffix, "--outdir", out]
        subprocess.run([program, *options, path], check=True, capture_output=True, timeout=180)
        return out / f"{path.stem}.{suffix}"

    return run


@pytest.mark.parametrize("kind", KINDS)
def test_every_cell_of_a_workbook_opens_as_written(kind, request, convert, tmp_path):
    study, path = request.getfixturevalue(kind), tmp_path / "report.xlsx"
    write_report(study, path)
    written, opened = sheets(path.read_bytes()), sheets(convert(path, "xlsx").read_bytes())
    assert list(opened) == list(written)
    for name, table in written.items():
        assert list(opened[name].columns) == list(table.columns)
        assert opened[name].to_numpy().ravel().tolist() == [
            pytest.approx(cell) if isinstance(cell, float) else cell for cell in table.to_numpy().ravel()
        ]
    counts = opened["Topics"].set_index("Topic number")["Raised by"]
    assert counts.to_dict() == study.mentioned.sum().to_dict()


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_no_cell_is_calculated(suffix, convert, tmp_path):
    formulas = ["=1+1", "{=1+1}", "@SUM(1)", "+1+1"]
    write_table(pd.DataFrame({"text": formulas, "score": -1.5}), path := tmp_path / f"table.{suffix}")
    (opened,) = sheets(convert(path, "xlsx").read_bytes()).values()
    assert [cell.removeprefix("'") for cell in opened.iloc[:, 0]] == formulas
    assert list(opened["score"]) == [-1.5] * 4


def values_in(path):
    charts = [shape.chart for slide in Presentation(path).slides for shape in slide.shapes if shape.has_chart]
    return [
        value for chart in charts for series in chart.series for value in series.values if value is not None
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_slides_open_with_their_words_and_their_charts_values(kind, request, convert, tmp_path):
    study, path = request.getfixturevalue(kind), tmp_path / "deck.pptx"
    write_report(study, path)
    assert values_in(convert(path, "pptx")) == pytest.approx(values_in(path))
    shown = "".join(pdf_text(convert(path, "pdf").read_bytes()).split())
    for slide in Presentation(path).slides:
        assert "".join(slide.shapes.title.text.split()) in shown
    assert all(f"{count}of{study.n_answers}" in shown for count in study.mentioned.sum())


def test_a_scatter_chart_keeps_series_of_every_length(convert, tmp_path):
    marks = [Points([1], [5], ACCENT), Points([2, 3, 4], [6, 7, 8], AGAINST), Labels([1], [5], ["Food"])]
    figure = Figure(Chart("Gaps", "", pd.DataFrame(), Plot(marks, Axis("x"), Axis("y"))))
    contents = Contents("Title", "", "", "en", [Section("any", "Section", [figure])], [])
    (path := tmp_path / "deck.pptx").write_bytes(slides.render(contents, Reporter()))
    assert values_in(convert(path, "pptx")) == [5, 6, 7, 8]
