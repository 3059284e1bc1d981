"""The report as a PowerPoint deck: its blocks are cut into slides, and each slide is laid out."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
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
    Digest,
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
from ntma.report.formats.template import Box, Template

_TABLE_ROWS = 12
_TEXT_SHARE = 0.32  # of the width, beside a chart
_TEXT_SIZES = range(18, 11, -1)
_LEADING = 1.22
_PARAGRAPH_GAP = 10
_INDENT = 18
_MARGIN = 150  # for labels
_NARROW_GRID = 5  # columns
_SENTENCE = re.compile(r"(?s).+?(?:[.!?]\s+|[。！？]|$)")
_PLAIN_TABLE = "{2D5ABB26-0587-4C30-8999-92F81FD0307C}"  # Office's "No Style, No Grid"


class _Text(NamedTuple):
    words: str
    bullet: bool = False
    bold: bool = False
    label: str | None = None  # in the margin


@dataclass
class _Slide:
    title: str
    texts: list[_Text] = field(default_factory=list)
    exhibit: Figure | Table | Panels | None = None
    quotes: Sequence[Quote] = ()
    base: str = ""
    notes: list[str] = field(default_factory=list)


def _height(texts: Sequence[str], width: float, size: float) -> float:
    """An estimate that allows for the ragged ends of lines."""
    lines = sum(math.ceil(text_width(text) * size / FONT_SIZE / (0.94 * width)) or 1 for text in texts)
    return lines * size * _LEADING + _PARAGRAPH_GAP * (len(texts) - 1)


def _size_that_fits(texts: Sequence[str], box: Box, sizes: Sequence[int]) -> int:
    return next((size for size in sizes if _height(texts, box.width, size) <= box.height), sizes[-1])


# From blocks to slides


def _topic_slide(card: Card) -> _Slide:
    title = f"{card.title}: raised by {card.count}"
    if card.tone:
        title += f"; {card.tone}"
    texts = [_Text(card.summary)] if card.summary else []
    texts += [_Text(fact, bullet=True) for fact in card.facts]
    checks = [*card.provenance, *(f"Flagged: {flag}" for flag in card.flags)]
    notes = [*(f"{check}." for check in checks), f"Top words: {card.words}."]
    return _Slide(title, texts, Figure(card.chart()), card.quotes, notes=notes)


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
            case Heading(text) if slide.title == section.title:
                slide.title = text
            case Paragraph(text, "base"):
                slide.base = text
            case Paragraph(text, "note"):
                slide.notes.append(text)
            case Paragraph(text, style):
                slide.texts.append(_Text(text, bold=style == "strong"))
            case Bullets(items):
                slide.texts += [_Text(item, bullet=True) for item in items]
            case Digest(points):
                for label, (first, *rest) in points.items():
                    slide.texts += [_Text(first, label=label), *(_Text(more, label="") for more in rest)]
            case Figure(chart) if not native.is_drawable(chart.plot):
                pass
            case Figure() | Table() | Panels():
                charts = [one.chart for one in (block, slide.exhibit) if isinstance(one, Figure)]
                title = charts[0].title if charts else slide.title
                if slide.exhibit:
                    yield slide
                    slide = _Slide(title, base=slide.base)
                elif slide.title == section.title:
                    slide.title = title
                slide.exhibit = block
            case Cards(topics, card):
                yield slide
                yield from (_topic_slide(card(topic)) for topic in topics)
                slide = _Slide(section.title)
    yield slide


def _pages_of(texts: list[_Text], box: Box) -> Iterator[list[_Text]]:
    """As many full slides as the texts need. One that is longer than a slide is cut between sentences."""

    def fits(page: list[_Text]) -> bool:
        return _height([text.words for text in page], box.width, _TEXT_SIZES[-1]) <= box.height

    page: list[_Text] = []
    for text in texts:
        parts = [text.words] if fits([text]) else _SENTENCE.findall(text.words)
        for number, part in enumerate(parts):
            if number:
                longer = [*page[:-1], text._replace(words=page[-1].words + part)]
            else:
                longer = [*page, text._replace(words=part)]
            if page and not fits(longer):
                yield page
                longer = [text._replace(words=part)]
            page = longer
    yield page


def _continued(slide: _Slide, body: Box) -> Iterator[_Slide]:
    """What does not fit runs on to further slides."""
    words = [text.words for text in slide.texts]
    exhibit = slide.exhibit
    is_narrow = isinstance(exhibit, Figure) and all(
        max(grid.x) < _NARROW_GRID for grid in exhibit.chart.plot.of_kind(Cells)
    )
    fits_beside = _height(words, body.split(_TEXT_SHARE)[0].width, _TEXT_SIZES[-1]) <= body.height
    if words and not slide.quotes and not (is_narrow and fits_beside):
        yield from (replace(slide, texts=page, exhibit=None) for page in _pages_of(slide.texts, body))
        slide = replace(slide, texts=[])
    if isinstance(exhibit, Table):
        for start in range(0, len(exhibit.rows), _TABLE_ROWS):
            yield replace(slide, exhibit=replace(exhibit, rows=exhibit.rows[start : start + _TABLE_ROWS]))
    elif exhibit:
        yield slide


# From slides to shapes


def _write(paragraph: Any, words: str, size: float, colour: Colour = INK, bold: bool | None = None) -> Any:
    if not paragraph.runs and runs_leftward(words):
        paragraph.alignment = PP_ALIGN.RIGHT
        paragraph._pPr.set("rtl", "1")
    run = paragraph.add_run()
    run.text = printable(words).replace("\n", " ")
    run.font.size = Pt(size)
    run.font.bold = bold
    if colour != INK:  # plain text keeps the colour that the template gives it
        native.set_theme_colour(run.font.color, colour)
    return run


def _text_box(shapes: Any, box: Box, anchor: MSO_ANCHOR = MSO_ANCHOR.TOP) -> Any:
    frame = shapes.add_textbox(*box.lengths).text_frame
    frame.word_wrap = True
    frame.auto_size = MSO_AUTO_SIZE.NONE
    frame.vertical_anchor = anchor
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    return frame


def _add_texts(placeholder: Any, texts: list[_Text], box: Box, sizes: Sequence[int]) -> None:
    placeholder.left, placeholder.top, placeholder.width, placeholder.height = box.lengths
    hanging = _INDENT if texts[0].label is None else _MARGIN
    size = _size_that_fits([text.words for text in texts], box._replace(width=box.width - hanging), sizes)
    frame = placeholder.text_frame
    for place, text in enumerate(texts):
        paragraph = frame.add_paragraph() if place else frame.paragraphs[0]
        paragraph.line_spacing = 1.0
        paragraph.space_before = Pt(_PARAGRAPH_GAP // 2 if text.label or (place and text.bold) else 0)
        paragraph.space_after = Pt(2 if text.bold else _PARAGRAPH_GAP)
        indent = Pt(hanging) if text.bullet or text.label is not None else 0
        paragraph._pPr.attrib.update({"marL": str(indent), "indent": str(-indent)})
        mark = 'buChar char="•"' if text.bullet else "buNone"
        paragraph._pPr.append(parse_xml(f"<a:{mark} {nsdecls('a')}/>"))
        if text.label is not None:
            _write(paragraph, f"{text.label}\t", size, ACCENT, bold=True)
        _write(paragraph, text.words, size, bold=text.bold)


def _add_quotes(shapes: Any, quotes: Sequence[Quote], box: Box) -> None:
    box = box._replace(height=min((box.height + _PARAGRAPH_GAP) / len(quotes) - _PARAGRAPH_GAP, 170))
    room = box._replace(width=box.width - 28, height=box.height - 30)
    size = min(_size_that_fits([quote.highlight.text], room, range(17, 8, -1)) for quote in quotes)
    for quote in quotes:
        frame = _text_box(shapes, box, MSO_ANCHOR.MIDDLE)
        frame.margin_left = frame.margin_right = Pt(14)
        _wash(shapes[-1].fill)
        for piece in quote.highlight.pieces:
            run = _write(frame.paragraphs[0], piece.text, size)
            colour, opacity = quote.highlight.tint(piece)
            if opacity:
                run.font.color.rgb = native.rgb(INK.light)  # on this pale ground, whatever the template's
                tint = f'<a:srgbClr val="{mix(WASH.light, colour, opacity)[1:]}"/>'
                run.font._element.append(parse_xml(f"<a:highlight {nsdecls('a')}>{tint}</a:highlight>"))
        source = frame.add_paragraph()
        source.space_before = Pt(5)
        _write(source, quote.source, 11, MUTED)
        box = box._replace(top=box.top + box.height + _PARAGRAPH_GAP)


def _wash(fill: Any) -> None:
    fill.solid()
    native.set_theme_colour(fill.fore_color, WASH)


def _add_table(shapes: Any, table: Table, box: Box, fills: dict[tuple[int, int], str] | None = None) -> None:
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
    figures = PP_ALIGN.CENTER if fills else PP_ALIGN.RIGHT
    for (y, x), words in np.ndenumerate(np.array(rows, dtype=object)):
        cell = grid.cell(y, x)
        cell.vertical_anchor = MSO_ANCHOR.MIDDLE if y else MSO_ANCHOR.BOTTOM
        cell.margin_top = cell.margin_bottom = Pt(1)
        cell.margin_left = cell.margin_right = Pt(3 if fills else 7)
        paragraph = cell.text_frame.paragraphs[0]
        paragraph.alignment = PP_ALIGN.LEFT if x < table.worded else figures
        run = _write(paragraph, words or " ", size, bold=y == 0)
        if fills and (y, x) in fills:
            native.paint(cell.fill, fills[y, x])
            run.font.color.rgb = native.rgb(INK.light)
        elif not fills and y % 2:
            _wash(cell.fill)


def _add_grid(shapes: Any, chart: Chart, cells: Cells, box: Box) -> None:
    header = [chart.plot.y.title, *(chart.plot.x.ticks or {}).values()]
    rows = [[name, *[""] * (len(header) - 1)] for name in (chart.plot.y.ticks or {}).values()]
    fills = {}
    for x, y, text, shade in zip(cells.x, cells.y, cells.texts, cells.shades, strict=True):
        rows[y][x + 1] = text
        fills[y + 1, x + 1] = of_shade(shade).light
    _add_table(shapes, Table(header, rows), box, fills)


def _add_chart(shapes: Any, chart: Chart, box: Box, *, titled: bool, size: float = 13) -> None:
    if titled:
        title = shorten(chart.title, round(box.width / size * 1.8))
        _write(_text_box(shapes, box._replace(height=20)).paragraphs[0], title, size, MUTED, bold=True)
        box = box.below(20)
    if grids := chart.plot.of_kind(Cells):
        _add_grid(shapes, chart, grids[0], box)
        return
    if names := list((chart.plot.y.ticks or {}).values()):
        box = box._replace(height=min(box.height, 90 + 56 * len(names)))
        widest = max(map(text_width, names)) + 70  # with the figure after it
        size = max(min(size, (box.height - 70) // len(names) - 3, 0.55 * box.width * FONT_SIZE // widest), 8)
    shape = native.add_chart(shapes, chart.plot, box.lengths, size)
    shape._element.nvGraphicFramePr.cNvPr.set("descr", printable(chart.title))  # for screen readers


def _add_panels(shapes: Any, charts: Sequence[Chart], box: Box) -> None:
    across = 2 if len(charts) == 4 else min(len(charts), 3)
    width = box.width / across
    height = box.height / math.ceil(len(charts) / across)
    for place, chart in enumerate(charts):
        panel = Box(box.left + place % across * width, box.top + place // across * height, width - 8, height)
        _add_chart(shapes, chart, panel, titled=True, size=13 if len(charts) <= 2 else 11)


def _add_footer(page: Any, words: str, box: Box) -> None:
    """As many whole sentences as fit. The speaker's notes hold them all."""
    footer = ""
    for sentence in _SENTENCE.findall(words):
        if _height([footer + sentence], box.width, 10) > box.height:
            footer = footer or shorten(sentence, round(box.width / 2))
            break
        footer += sentence
    _write(_text_box(page.shapes, box, MSO_ANCHOR.BOTTOM).paragraphs[0], footer.strip(), 10, MUTED)


def _add_slide(template: Template, slide: _Slide, kicker: str) -> None:
    page, placeholder = template.add_slide()
    shapes = page.shapes
    room = template.title._replace(width=0.9 * template.title.width)
    _write(
        shapes.title.text_frame.paragraphs[0],
        slide.title,
        _size_that_fits([slide.title], room, range(24, 11, -1)),
    )
    if kicker != slide.title:
        _write(_text_box(shapes, template.kicker).paragraphs[0], shorten(kicker, 120), 11, ACCENT, bold=True)

    words = exhibit = template.body
    sizes = _TEXT_SIZES if len(slide.texts) < 6 else _TEXT_SIZES[2:]
    if slide.quotes:
        left, right = template.body.split(0.48)
        _add_quotes(shapes, slide.quotes, right)
        sizes = range(13, 8, -1)
        needed = _height([text.words for text in slide.texts], left.width - _INDENT, sizes[0])
        exhibit = left._replace(height=max(left.height - needed - 2 * _PARAGRAPH_GAP, 0.6 * left.height))
        words = left.below(exhibit.height + _PARAGRAPH_GAP)
    elif slide.texts and slide.exhibit:
        words, exhibit = template.body.split(_TEXT_SHARE)
        sizes = _TEXT_SIZES[3:]
    if slide.texts:
        _add_texts(placeholder, slide.texts, words, sizes)

    caption = ""
    match slide.exhibit:
        case Figure(chart):
            _add_chart(shapes, chart, exhibit, titled=chart.title != slide.title)
            caption = chart.caption
        case Panels(charts):
            _add_panels(shapes, charts, exhibit)
        case Table() as table:
            _add_table(shapes, table, exhibit)
    if notes := list(filter(None, [slide.base, caption, *slide.notes])):
        says_enough = slide.base and caption
        _add_footer(page, " ".join(notes[:2] if says_enough else notes), template.footer)
        if (frame := page.notes_slide.notes_text_frame) is not None:  # a template's notes may have no text
            frame.text = printable("\n".join(notes))


def _add_cover(template: Template, contents: Contents) -> None:
    page, subtitle = template.add_slide(cover=True)
    room = template.box_of(page.shapes.title)
    size = _size_that_fits([contents.title], room._replace(width=0.9 * room.width), range(40, 13, -2))
    _write(page.shapes.title.text_frame.paragraphs[0], contents.title, size)
    frame = _text_box(page.shapes, template.footer) if subtitle is None else subtitle.text_frame
    _write(frame.paragraphs[0], contents.byline, 18)
    if contents.scope:
        _write(frame.add_paragraph(), contents.scope, 18)


def render(contents: Contents, report: Reporter) -> bytes:
    template = Template(contents.template)
    about = template.deck.core_properties
    about.title = printable(contents.title)[:255]
    about.created = about.modified = datetime.now(UTC)
    _add_cover(template, contents)
    for done, section in enumerate(contents.sections):
        report("Making the slides", done / len(contents.sections))
        kicker = f"Appendix · {section.full_title}" if section.appendix else section.full_title
        for slide in _cut(section):
            if not slide.texts and not slide.exhibit:  # a finding with nothing to draw is still said
                words = [slide.title, *slide.notes] if slide.title != section.title else slide.notes
                slide = _Slide(section.title, list(map(_Text, words)))
            for page in _continued(slide, template.body):
                _add_slide(template, page, kicker)
    return template.saved()
