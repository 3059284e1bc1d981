import itertools
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import typst
from hypothesis import given, settings
from hypothesis import strategies as st

from ntma.report import charts, wording
from ntma.report.colours import PAPER, of_label, of_topic, topic_colour
from ntma.report.drawing import Axis, Bars, Chart, Plot
from ntma.report.drawing.lettering import FONT_SIZE, place_labels, text_width
from ntma.report.typesetting import fonts_for, unprintable

SVG = "{http://www.w3.org/2000/svg}"
LINK = '<a href="x">a</a> & \x00b'


@pytest.fixture
def chart():
    bars = Bars([1, -3], [0, 1], [of_topic(0), of_topic(1)], name=LINK, hover=[LINK, "b"], ids=[7, 9])
    plot = Plot([bars], Axis(LINK), Axis.of_names([LINK, "b"]), height=60)
    return Chart("../Sizes: é", "", pd.DataFrame({"value": [1, -3]}), plot)


def test_both_renderers_draw_the_same_bars(chart):
    trace = chart.figure().data[0]
    assert list(trace.x) == [1, -3]
    assert list(trace.marker.color) == [topic_colour(0), topic_colour(1)]
    assert list(chart.figure(dark=True).data[0].marker.color) == [
        topic_colour(0, True),
        topic_colour(1, True),
    ]
    _, first, second = ElementTree.fromstring(chart.svg()).iter(f"{SVG}rect")
    assert float(second.get("width")) == pytest.approx(3 * float(first.get("width")), rel=0.01)
    assert float(second.get("x")) + float(second.get("width")) == pytest.approx(
        float(first.get("x")), abs=0.2
    )
    assert [first.get("fill"), second.get("fill")] == list(trace.marker.color)


def test_markup_stays_text(chart):
    figure = chart.figure()
    shown = [figure.data[0].name, figure.data[0].hovertext[0], figure.layout.xaxis.title.text]
    assert all(text.startswith("&lt;a href") for text in [*shown, figure.layout.yaxis.ticktext[0]])
    drawing = ElementTree.fromstring(chart.svg())
    assert not list(drawing.iter(f"{SVG}a"))
    assert '<a href="x">a</a> &  b' in [text.text for text in drawing.iter(f"{SVG}text")]


def test_downloads_and_notebook_display(chart):
    assert chart.png().startswith(b"\x89PNG")
    assert chart.csv().decode("utf-8-sig").split() == ['"value"', "1", "-3"]
    assert chart.file_stem == "sizes-é"
    assert chart._repr_svg_().startswith("<svg")


def test_picked_reads_ids_from_a_selection():
    points = [
        {"customdata": [0]},
        {},
        {"customdata": [0]},
        {"customdata": ["a", "b"]},
        {"customdata": [None]},
    ]
    assert charts.picked(points) == [0, ("a", "b")]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_ticks_lie_on_the_axis(low, width):
    ticks = Axis().round_ticks((low, low + width), 8)
    assert 2 <= len(ticks) == len(set(ticks.values())) <= 9
    assert all(low - width * 1e-6 <= tick <= low + width * (1 + 1e-6) for tick in ticks)


def test_crowded_labels_never_overlap():
    x, y = np.random.default_rng(0).uniform(0.3, 0.7, (2, 50))
    placed = place_labels(x, y, [[f"{n} · a rather long name", str(n)] for n in range(50)], (700, 500))
    assert placed[0] == (x[0], y[0], "0 · a rather long name")
    assert len(placed) > 20
    for (x1, y1, first), (x2, y2, second) in itertools.combinations(placed, 2):
        beside = abs(x1 - x2) * 700 >= (text_width(first) + text_width(second)) / 2
        assert beside or abs(y1 - y2) * 500 >= FONT_SIZE


@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize(("colour", "count"), [(of_topic, 27), (of_label, 21)])
def test_colours_differ_from_each_other_and_from_the_page(colour, count, dark):
    colours = {colour(index).on(dark) for index in range(count)}
    assert len(colours) == count
    page = np.array(list(bytes.fromhex(PAPER.on(dark)[1:])))
    assert all(np.abs(list(bytes.fromhex(one[1:])) - page).mean() > 45 for one in colours)


def test_numbers_are_written_plainly():
    assert [wording.number(value) for value in (0, 0.012345, -7.256, 1234567.8, np.nan)] == [
        *("0.00", "0.0123", "−7.26", "1,234,568", "–")
    ]
    assert [wording.points(-0.00001), wording.points(0.0123), wording.percent(0.5)] == [
        "+0.0",
        "+1.2",
        "50.0%",
    ]


def test_characters_without_a_font_are_found():
    missing = unprintable("café Ω 中 ع 😀", typst.Fonts(include_system_fonts=False))
    assert {"中", "😀"} <= missing <= {"中", "😀", "ع"}
    assert fonts_for("中あع😀ก") == [
        "Noto Color Emoji",
        "Noto Sans Arabic",
        "Noto Sans CJK",
        "Noto Sans Thai",
    ]
