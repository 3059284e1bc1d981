"""HTML: its visible text, and the table that many "Excel" exports really are."""

from html.parser import HTMLParser

_UNSEEN_TAGS = {"script", "style", "template", "noscript", "svg"}
_INLINE_TAGS = {
    *("a", "abbr", "b", "code", "em", "font", "i", "mark", "small", "span", "strong", "sub", "sup", "u")
}

Grid = list[list[str]]


class Page(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self._parts: list[str] = []
        self._unseen_depth = 0
        self._tables: list[Grid] = []
        self._open_tables: list[Grid] = []
        self._cell_start: int | None = None
        self.feed(html)
        self.close()

    def text(self, start: int = 0) -> str:
        lines = "".join(self._parts[start:]).split("\n")
        return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))

    def main_table(self) -> Grid | None:
        """A table of several rows and columns that holds nearly all of the page's text."""
        grid = max(self._tables, key=_size, default=[])
        is_data = sum(len(row) > 1 for row in grid) > 2 and _size(grid) > 0.8 * _size([[self.text()]])
        return grid if is_data else None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._boundary(tag, 1)
        if tag == "table":
            self._tables.append([])
            self._open_tables.append(self._tables[-1])
        elif tag == "tr" and self._open_tables:
            self._open_tables[-1].append([])
        elif tag in ("td", "th") and self._open_tables and self._open_tables[-1]:
            self._cell_start = len(self._parts)

    def handle_endtag(self, tag: str) -> None:
        self._boundary(tag, -1)
        if tag == "table" and self._open_tables:
            self._open_tables.pop()

    def handle_data(self, data: str) -> None:
        if not self._unseen_depth:
            self._parts.append(data.replace("\n", " "))

    def _boundary(self, tag: str, step: int) -> None:
        if tag in ("table", "tr", "td", "th") and self._cell_start is not None:  # end tags are optional
            self._open_tables[-1][-1].append(self.text(self._cell_start))
            self._cell_start = None
        if tag in _UNSEEN_TAGS:
            self._unseen_depth = max(0, self._unseen_depth + step)
        elif tag not in _INLINE_TAGS:
            self._parts.append("\n")


def _size(grid: Grid) -> int:
    return sum(len(cell) - cell.count("\n") for row in grid for cell in row)
