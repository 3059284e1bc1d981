"""Banner tables set for print: codes down the side, groups across the top."""

import io
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from ntma.model.progress import Reporter
from ntma.report.colours import ACCENT, GRID, MUTED, WASH
from ntma.report.content.blocks import Table
from ntma.report.workbook import workbook, write_text
from ntma.study import Study
from ntma.study.banners import Banner

_GROUPS_ON_A_PAGE = 6  # of a report, beside the total
_GROUPS_ON_A_SHEET = 16  # printed on its side
_CODES_ON_A_PAGE = 10  # at full size
_PAGE_WIDTH = 150  # in letters, as are the next two
_SIDE_WIDTH = 38
_GROUP_WIDTH = 12
_LINE_HEIGHT = 13
_TITLE_ROWS = 3


def _bases(banner: Banner) -> dict[str, np.ndarray]:
    bases = {"Base: answers": banner.across["base"].to_numpy()}
    if banner.weighted:
        bases["Weighted base"] = banner.across["weighted_base"].to_numpy()
    return bases


def _group_names(banner: Banner) -> list[str]:
    """With the letter by which the other columns refer to each."""
    names = []
    for group in banner.across.itertuples():
        letter = f" ({group.letter})" if group.letter else ""
        names.append(f"{group.group}{letter}{' †' if group.small_base else ''}")
    return names


def relabelled(banner: Banner, labels: Mapping[str, str]) -> Banner:
    """With short names for its columns."""
    return replace(banner, across=banner.across.replace({"column": dict(labels)}))


def small_print(banner: Banner) -> str:
    return f"{banner.basis} {banner.note}"


def _is_under_a_heading(code: Any) -> bool:
    return code.kind == "topic" and pd.notna(code.heading)


def _places_by_column(banner: Banner) -> Iterator[tuple[str, list[int]]]:
    """The places of each column's groups. The total, at 0, belongs to none."""
    columns = banner.across["column"].tolist()
    for column, places in groupby(range(1, len(columns)), key=columns.__getitem__):
        yield column, list(places)


def banner_tables(banner: Banner) -> Iterator[tuple[str, Table]]:
    """Tables narrow enough for a page, each with the column that it is by."""
    names = _group_names(banner)
    rates = banner.grid("rate")
    letters = banner.grid("letters")
    bases = _bases(banner)
    strong = [len(bases) + int(row) for row in np.flatnonzero(banner.down["kind"] == "heading")]
    for column, places in _places_by_column(banner):
        for part in np.array_split(places, math.ceil(len(places) / _GROUPS_ON_A_PAGE)):
            shown = [0, *part]
            rows = [[name, *(f"{sizes[at]:,.0f}" for at in shown)] for name, sizes in bases.items()]
            for row, code in enumerate(banner.down.itertuples()):
                cells = (f"{rates[row, at]:.0%} {letters[row, at]}".strip() for at in shown)
                rows.append(["\N{EM SPACE}" * _is_under_a_heading(code) + code.name, *cells])
            yield column, Table([" ", *(names[at] for at in shown)], rows, strong=strong)


class _Sheet:
    """Each code takes three rows, as in a data processor's tables: count, percentage and letters."""

    def __init__(self, banner: Banner, book: Any, sheet: Any) -> None:
        self._banner = banner
        self._book = book
        self._sheet = sheet
        self._row = 0
        self._pages_across = math.ceil(len(banner.across) / _GROUPS_ON_A_SHEET)
        self._groups_on_a_page = math.ceil(len(banner.across) / self._pages_across)
        self._edges = {places[0] for _, places in _places_by_column(banner)}

    def _style(self, **style: Any) -> Any:
        return self._book.add_format({"font_name": "Arial", "font_size": 9, "valign": "top"} | style)

    def _line(self, name: str, cells: Iterable[Any], side: dict[str, Any], **style: Any) -> None:
        write_text(self._sheet, self._row, 0, name, self._style(**side))
        plain = self._style(align="center", **style)
        edged = self._style(align="center", left=1, left_color=MUTED.light, **style)
        for place, cell in enumerate(cells):
            look = edged if place in self._edges else plain
            if isinstance(cell, str) and cell:
                write_text(self._sheet, self._row, place + 1, cell, look)
            elif isinstance(cell, str) or pd.isna(cell):
                self._sheet.write_blank(self._row, place + 1, None, look)
            else:
                self._sheet.write_number(self._row, place + 1, cell, look)
        self._row += 1

    def _paragraph(self, words: str, **style: Any) -> None:
        n_groups = self._groups_on_a_page
        letters_in_a_line = (_SIDE_WIDTH + _GROUP_WIDTH * n_groups) * 9 // style.get("font_size", 9)
        self._sheet.set_row(self._row, (_LINE_HEIGHT + 2) * (len(words) // letters_in_a_line + 1))
        look = self._style(text_wrap=True, **style)
        self._sheet.merge_range(self._row, 0, self._row, n_groups, "", look)
        write_text(self._sheet, self._row, 0, words, look)
        self._row += 1

    def _head(self) -> None:
        band = {"bold": True, "bg_color": WASH.light, "text_wrap": True}
        over = self._style(align="center", left=1, left_color=MUTED.light, **band)
        self._sheet.set_row(self._row, 2 * _LINE_HEIGHT)
        for place in (0, 1):
            self._sheet.write_blank(self._row, place, None, self._style(**band))
        for column, places in _places_by_column(self._banner):
            if len(places) > 1:
                self._sheet.merge_range(self._row, places[0] + 1, self._row, places[-1] + 1, "", over)
            write_text(self._sheet, self._row, places[0] + 1, column, over)
        self._row += 1
        names = _group_names(self._banner)
        self._sheet.set_row(self._row, _LINE_HEIGHT * (max(map(len, names)) // (_GROUP_WIDTH - 1) + 1))
        self._line(" ", names, band | {"bottom": 1}, bottom=1, **band)
        for name, sizes in _bases(self._banner).items():
            self._line(name, sizes, {"italic": True}, italic=True, num_format="#,##0")

    def _codes(self) -> None:
        banner = self._banner
        grids = (banner.grid(name) for name in ("count", "rate", "letters"))
        for code, counts, rates, letters in zip(banner.down.itertuples(), *grids, strict=True):
            is_heading = code.kind == "heading"
            rule = {"top": 1, "top_color": MUTED.light if is_heading else GRID.light}
            side = rule | {"bold": is_heading, "indent": int(_is_under_a_heading(code))}
            self._line(code.name, counts, side, num_format="#,##0", font_color=MUTED.light, **rule)
            self._line(" ", rates, {}, num_format="0%", bold=True)
            self._line(" ", letters, {}, font_color=ACCENT.light, bold=True)

    def write(self, title: str) -> None:
        sheet = self._sheet
        sheet.set_default_row(_LINE_HEIGHT)
        sheet.set_column(0, 0, _SIDE_WIDTH)
        sheet.set_column(1, len(self._banner.across), _GROUP_WIDTH)
        key = "Each cell has the unweighted count, the column percentage and the letters."
        self._paragraph(title, bold=True, font_size=12)
        self._paragraph(f"{self._banner.description}. {key}")
        self._paragraph(small_print(self._banner), font_color=MUTED.light)
        self._head()
        first_code = self._row
        self._codes()

        sheet.hide_gridlines(2)
        sheet.freeze_panes(first_code, 1)
        sheet.set_landscape()
        sheet.set_paper(9)  # A4
        sheet.set_margins(0.5, 0.5, 0.5, 0.7)
        sheet.fit_to_pages(self._pages_across, 0)
        sheet.repeat_rows(_TITLE_ROWS, first_code - 1)
        sheet.repeat_columns(0, 1)
        # Pages end between codes, and never between a percentage and its letters.
        zoom = min(_PAGE_WIDTH / (_SIDE_WIDTH + _GROUP_WIDTH * self._groups_on_a_page), 1)
        rows_on_a_page = 3 * int(_CODES_ON_A_PAGE / zoom)
        sheet.set_h_pagebreaks(list(range(first_code + rows_on_a_page - 6, self._row, rows_on_a_page)))
        sheet.set_footer("&C&P / &N")


def lay_out(banner: Banner, title: str, book: Any, sheet: Any) -> None:
    _Sheet(banner, book, sheet).write(title)


def banner_workbook(study: Study, columns: Sequence[str], **options: Any) -> bytes:
    """`options` are those of `Study.crosstab`."""
    file = io.BytesIO()
    with workbook(file, Reporter()) as book:
        book.lay_out("Banner", partial(lay_out, study.crosstab(columns, **options), study.question))
    return file.getvalue()
