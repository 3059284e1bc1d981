"""The report as a PowerPoint deck: a slide for each finding, and for each main topic."""

import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
from pptx import Presentation
from pptx.enum.shapes import MSO_SHAPE
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from ntma.model.progress import Reporter
from ntma.report.colours import ACCENT, INK, MUTED, WASH, Colour, mix, of_shade
from ntma.report.content.blocks import (
    Bullets,
    Card,
    Cards,
    Contents,
    Figure,
    Heading,
    Panels,
    Paragraph,
    Quote,
    Section,
    Table,
)
from ntma.report.drawing import Cells, Chart, native
from ntma.report.drawing.lettering import FONT_SIZE, printable, runs_leftward, shorten, text_width
from ntma.report.typesetting import TEMPLATES

_COVER, _WITH_TEXT, _TITLE_ONLY = range(3)  # the layouts of slides.pptx
_TABLE_ROWS = 12
_TEXT_SHARE = 0.32  # of the width, beside a chart
_TEXT_SIZES = range(18, 11, -1)
_LEADING, _PARAGRAPH_GAP, _GUTTER = 1.22, 10, 28
_SENTENCE = re.compile(r"(?s).+?(?:[.!?]\s+|[。！？]|$)")
_PLAIN_TABLE = "{2D5ABB26-0587-4C30-8999-92F81FD0307C}"  # Office's "No Style, No Grid"


class _Box(NamedTuple):
    """In points, on a slide of 960 by 540."""

    left: float
    top: float
    width: float
    height: float

    @property
    def lengths(self) -> tuple[int, ...]:
        return tuple(map(Pt, self))

    def split(self, fraction: float) -> tuple["_Box", "_Box"]:
        left = (self.width - _GUTTER) * fraction
        right = self._replace(left=self.left + left + _GUTTER, width=self.width - _GUTTER - left)
        return self._replace(width=left), right

    def below(self, gap: float) -> "_Box":
        return self._replace(top=self.top + gap, height=self.height - gap)


_KICKER, _TITLE = _Box(48, 20, 864, 16), _Box(48, 40, 864, 64)
_BODY, _FOOTER = _Box(48, 112, 864, 366), _Box(48, 484, 810, 40)


class _Text(NamedTuple):
    words: str
    bullet: bool = False


@dataclass
class _Slide:
    title: str
    texts: list[_Text] = field(default_factory=list)
    exhibit: Figure | Table | Panels | None = None
    quotes: Sequence[Quote] = ()
    notes: list[str] = field(default_factory=list)


def _height(texts: Sequence[str], width: float, size: float) -> float:
    """An estimate that allows for the ragged ends of lines."""
    lines = sum(math.ceil(text_width(text) * size / FONT_SIZE / (0.94 * width)) or 1 for text in texts)
    return lines * size * _LEADING + _PARAGRAPH_GAP * (len(texts) - 1)


def _size_that_fits(texts: Sequence[str], box: _Box, sizes: Sequence[int]) -> int:
    return next((size for size in sizes if _height(texts, box.width, size) <= box.height), sizes[-1])


def _topic_slide(card: Card) -> _Slide:
    facts = [*card.facts, *(f"Flagged: {flag}" for flag in card.flags)]
    return _Slide(
        f"{card.title}: raised by {card.count}",
        [_Text(fact, bullet=True) for fact in facts],
        Figure(card.chart()),
        card.quotes,
        [f"Top words: {card.words}."],
    )


def _cut(section: Section) -> Iterator[_Slide]:
    """A lead sentence titles a slide, which takes the words after it and one exhibit."""
    slide = _Slide(section.title)
    for block in section.blocks:
        match block:
            case Paragraph(text, "lead"):
                yield slide
                slide = _Slide(text)
            case Heading(text) if slide.exhibit or slide.texts:
                yield slide
                slide = _Slide(text)
            case Paragraph(text, "note"):
                slide.notes.append(text)
            case Paragraph(text):
                slide.texts.append(_Text(text))
            case Bullets(items):
                slide.texts += [_Text(item, bullet=True) for item in items]
            case Figure(chart) if not native.is_drawable(chart.plot):
                pass
            case Figure() | Table() | Panels():
                charts = [one.chart for one in (block, slide.exhibit) if isinstance(one, Figure)]
                title = charts[0].title if charts else slide.title
                if slide.exhibit:
                    yield slide
                    slide = _Slide(title)
                elif slide.title == section.title:
                    slide.title = title
                slide.exhibit = block
            case Cards(_, card, main):
                yield slide
                yield from (_topic_slide(card(topic)) for topic in main)
                slide = _Slide(section.title)
    yield slide


def _pages_of(texts: list[_Text]) -> Iterator[list[_Text]]:
    """As many full slides as the texts need. One that is longer than a slide is cut between sentences."""

    def fits(page: list[_Text]) -> bool:
        return _height([text.words for text in page], _BODY.width, _TEXT_SIZES[-1]) <= _BODY.height

    page: list[_Text] = []
    for text in texts:
        for number, part in enumerate([text.words] if fits([text]) else _SENTENCE.findall(text.words)):
            longer = (
                [*page[:-1], text._replace(words=page[-1].words + part)]
                if number
                else [*page, text._replace(words=part)]
            )
            if page and not fits(longer):
                yield page
                longer = [text._replace(words=part)]
            page = longer
    yield page


def _continued(slide: _Slide) -> Iterator[_Slide]:
    """What does not fit runs on to further slides."""
    words, exhibit = [text.words for text in slide.texts], slide.exhibit
    narrow = isinstance(exhibit, Figure) and not exhibit.chart.plot.of_kind(Cells)
    beside = narrow and _height(words, _BODY.split(_TEXT_SHARE)[0].width, _TEXT_SIZES[-1]) <= _BODY.height
    if words and not beside:
        yield from (replace(slide, texts=page, exhibit=None) for page in _pages_of(slide.texts))
        slide = replace(slide, texts=[])
    if isinstance(exhibit, Table):
        for start in range(0, len(exhibit.rows), _TABLE_ROWS):
            yield replace(slide, exhibit=replace(exhibit, rows=exhibit.rows[start : start + _TABLE_ROWS]))
    elif exhibit:
        yield slide


def _write(paragraph: Any, words: str, size: float, colour: Colour = INK, bold: bool | None = None) -> Any:
    if not paragraph.runs and runs_leftward(words):
        paragraph.alignment = PP_ALIGN.RIGHT
        paragraph._pPr.set("rtl", "1")
    run = paragraph.add_run()
    run.text = printable(words).replace("\n", " ")
    run.font.size, run.font.bold, run.font.color.rgb = Pt(size), bold, native.rgb(colour.light)
    return run


def _text_box(shapes: Any, box: _Box, anchor: MSO_ANCHOR = MSO_ANCHOR.TOP) -> Any:
    frame = shapes.add_textbox(*box.lengths).text_frame
    frame.word_wrap, frame.vertical_anchor = True, anchor
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    return frame


def _add_texts(placeholder: Any, texts: list[_Text], box: _Box, sizes: Sequence[int]) -> None:
    placeholder.left, placeholder.top, placeholder.width, placeholder.height = box.lengths
    size, frame = _size_that_fits([text.words for text in texts], box, sizes), placeholder.text_frame
    for place, text in enumerate(texts):
        paragraph = frame.add_paragraph() if place else frame.paragraphs[0]
        paragraph.level = int(text.bullet)
        _write(paragraph, text.words, size)


def _add_quotes(shapes: Any, quotes: Sequence[Quote], box: _Box) -> None:
    box = box._replace(height=min((box.height + _PARAGRAPH_GAP) / len(quotes) - _PARAGRAPH_GAP, 170))
    room = box._replace(width=box.width - 28, height=box.height - 36)
    size = min(_size_that_fits([quote.highlight.text], room, range(18, 8, -1)) for quote in quotes)
    for quote in quotes:
        panel = shapes.add_shape(MSO_SHAPE.RECTANGLE, *box.lengths)
        native.paint(panel.fill, WASH.light)
        panel.line.fill.background()
        frame = panel.text_frame
        frame.word_wrap, frame.margin_left, frame.margin_right = True, Pt(14), Pt(14)
        words, source = frame.paragraphs[0], frame.add_paragraph()
        words.alignment, source.alignment, source.space_before = PP_ALIGN.LEFT, PP_ALIGN.LEFT, Pt(5)
        for piece in quote.highlight.pieces:
            run, (colour, opacity) = _write(words, piece.text, size), quote.highlight.tint(piece)
            if opacity:
                tint = f'<a:srgbClr val="{mix(WASH.light, colour, opacity)[1:]}"/>'
                run.font._element.append(parse_xml(f"<a:highlight {nsdecls('a')}>{tint}</a:highlight>"))
        _write(source, quote.source, 11, MUTED)
        box = box._replace(top=box.top + box.height + _PARAGRAPH_GAP)


def _add_table(shapes: Any, table: Table, box: _Box, fills: dict[tuple[int, int], str] | None = None) -> None:
    """`fills` are the colours of a grid's cells, by row and column. Without them, rows are striped."""
    rows = [[shorten(cell, 150) for cell in row] for row in (table.header, *table.rows)]
    written = np.array([[text_width(cell) + 16 for cell in row] for row in rows])
    widths = np.maximum(written[1:].max(axis=0), np.clip(written[0], 0, 90))  # a header may wrap
    header_lines = int(np.ceil(1.15 * written[0] / widths).max())
    height = min((box.height - 16 * header_lines) / len(rows), 44)
    lines = max(int(height / 15), 1)  # so may a long cell, where rows are few
    widths = np.where(widths > 300, np.maximum(widths / lines, 300), widths)
    size = round(np.clip(min(FONT_SIZE * box.width / widths.sum(), height / 1.5), 8, 15))
    widths *= min(box.width / widths.sum(), 2.2)
    grid = shapes.add_table(*np.shape(rows), *box._replace(height=height * len(rows)).lengths).table
    grid._tbl.tblPr[0].text = _PLAIN_TABLE
    grid.rows[0].height = Pt(height + 15 * (header_lines - 1))
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Pt(width)
    for (y, x), words in np.ndenumerate(np.array(rows, dtype=object)):
        cell = grid.cell(y, x)
        cell.vertical_anchor = MSO_ANCHOR.MIDDLE if y else MSO_ANCHOR.BOTTOM
        cell.margin_top = cell.margin_bottom = Pt(1)
        cell.margin_left = cell.margin_right = Pt(3 if fills else 7)
        if fill := fills.get((y, x)) if fills else WASH.light if y % 2 else None:
            native.paint(cell.fill, fill)
        paragraph = cell.text_frame.paragraphs[0]
        paragraph.alignment = (
            PP_ALIGN.LEFT if x < table.worded else PP_ALIGN.CENTER if fills else PP_ALIGN.RIGHT
        )
        _write(paragraph, words or " ", size, bold=y == 0)


def _add_chart(shapes: Any, chart: Chart, box: _Box, *, titled: bool, size: float = 13) -> None:
    if titled:
        title = shorten(chart.title, round(box.width / size * 1.8))
        _write(_text_box(shapes, box._replace(height=20)).paragraphs[0], title, size, MUTED, bold=True)
        box = box.below(20)
    plot, names = chart.plot, list((chart.plot.y.ticks or {}).values())
    for cells in plot.of_kind(Cells):
        header = [plot.y.title, *(plot.x.ticks or {}).values()]
        rows = [[name, *[""] * (len(header) - 1)] for name in names]
        fills = {}
        for x, y, text, shade in zip(cells.x, cells.y, cells.texts, cells.shades, strict=True):
            rows[y][x + 1], fills[y + 1, x + 1] = text, of_shade(shade).light
        _add_table(shapes, Table(header, rows), box, fills)
        return
    if names:
        box = box._replace(height=min(box.height, 90 + 56 * len(names)))
        widest = max(map(text_width, names)) + 70  # with the figure after it
        size = max(min(size, (box.height - 70) // len(names) - 3, 0.5 * box.width * FONT_SIZE // widest), 8)
    shape = native.add_chart(shapes, plot, box.lengths, size)
    shape._element.nvGraphicFramePr.cNvPr.set("descr", printable(chart.title))  # for screen readers


def _add_panels(shapes: Any, charts: Sequence[Chart], box: _Box) -> None:
    across = 2 if len(charts) == 4 else min(len(charts), 3)
    width, height = box.width / across, box.height / math.ceil(len(charts) / across)
    for place, chart in enumerate(charts):
        panel = _Box(box.left + place % across * width, box.top + place // across * height, width - 8, height)
        _add_chart(shapes, chart, panel, titled=True, size=11)


def _add_footer(page: Any, notes: list[str]) -> None:
    """As many whole sentences as fit. The speaker's notes hold them all."""
    footer = ""
    for sentence in _SENTENCE.findall(" ".join(notes)):
        if _height([footer + sentence], _FOOTER.width, 10) > _FOOTER.height:
            break
        footer += sentence
    _write(_text_box(page.shapes, _FOOTER, MSO_ANCHOR.BOTTOM).paragraphs[0], footer.strip(), 10, MUTED)
    page.notes_slide.notes_text_frame.text = printable("\n".join(notes))


def _add_slide(deck: Any, slide: _Slide, kicker: str) -> None:
    page = deck.slides.add_slide(deck.slide_layouts[_WITH_TEXT if slide.texts else _TITLE_ONLY])
    shapes, box, notes = page.shapes, _BODY, slide.notes
    size = _size_that_fits([slide.title], _TITLE._replace(width=0.93 * _TITLE.width), range(24, 11, -1))
    _write(shapes.title.text_frame.paragraphs[0], slide.title, size)
    if kicker != slide.title:
        _write(_text_box(shapes, _KICKER).paragraphs[0], shorten(kicker, 120), 11, ACCENT, bold=True)
    if slide.quotes:
        left, right = box.split(0.42)
        _add_quotes(shapes, slide.quotes, right)
        box = left._replace(height=0.7 * left.height)
        words = left.below(box.height + _PARAGRAPH_GAP)
    else:
        words, box = box.split(_TEXT_SHARE) if slide.texts and slide.exhibit else (box, box)
    if slide.texts:
        _add_texts(
            page.placeholders[1], slide.texts, words, range(14, 8, -1) if slide.quotes else _TEXT_SIZES
        )
    match slide.exhibit:
        case Figure(chart):
            _add_chart(shapes, chart, box, titled=chart.title != slide.title)
            notes = [chart.caption, *notes]
        case Panels(charts):
            _add_panels(shapes, charts, box)
        case Table() as table:
            _add_table(shapes, table, box)
    if notes := [note for note in notes if note]:
        _add_footer(page, notes)


def render(contents: Contents, report: Reporter) -> bytes:
    deck = Presentation(str(TEMPLATES / "slides.pptx"))
    about = deck.core_properties
    about.title, about.created, about.modified = printable(contents.title)[:255], *[datetime.now(UTC)] * 2
    title, subtitle = deck.slides.add_slide(deck.slide_layouts[_COVER]).placeholders
    size = _size_that_fits([contents.title], _Box(0, 0, 720, 150), range(40, 13, -2))
    _write(title.text_frame.paragraphs[0], contents.title, size)
    _write(subtitle.text_frame.paragraphs[0], contents.byline, 18, MUTED)
    if contents.scope:
        _write(subtitle.text_frame.add_paragraph(), contents.scope, 18)
    for done, section in enumerate(contents.sections):
        report("Making the slides", done / len(contents.sections))
        kicker = f"Appendix · {section.full_title}" if section.appendix else section.full_title
        for slide in _cut(section):
            if not slide.texts and not slide.exhibit:  # a finding with nothing to draw is still said
                words = [slide.title, *slide.notes] if slide.title != section.title else slide.notes
                slide = _Slide(section.title, list(map(_Text, words)))
            for page in _continued(slide):
                _add_slide(deck, page, kicker)
    deck.save(file := io.BytesIO())
    return file.getvalue()
