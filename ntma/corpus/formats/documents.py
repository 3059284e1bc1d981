"""Files that are one document each: PDF, Word, HTML and plain text. An HTML page may also be a table."""

import re
import threading

import lxml.etree
import lxml.html

from ntma.corpus.sources import File, open_archive
from ntma.corpus.wording import quoted
from ntma.errors import InputError

_PDFIUM = threading.Lock()  # two threads in it at once abort the process, even with different files
_UNSEEN_TAGS = ("script", "style", "template", "noscript", "svg")
_INLINE_TAGS = {
    *("a", "abbr", "b", "code", "em", "font", "i", "mark", "small", "span", "strong", "sub", "sup", "u")
}
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_BREAKS = {f"{_WORD}p": "\n", f"{_WORD}br": "\n", f"{_WORD}tab": " ", f"{_WORD}noBreakHyphen": "-"}


def document_text(file: File) -> str:
    read = {".pdf": _pdf_text, ".docx": _word_text, ".html": _html_text, ".htm": _html_text}
    return re.sub(r"\r\n?", "\n", read.get(file.suffix, File.text)(file)).strip()


def _pdf_text(file: File) -> str:
    import pypdfium2

    with _PDFIUM, pypdfium2.PdfDocument(file.read()) as document:
        text = "\n\n".join(page.get_textpage().get_text_bounded() for page in document)
    if not text.strip():
        raise InputError(f"{quoted(file.name)} has no text, so it is probably a scan. Run OCR on it first.")
    return re.sub("[\x02\ufffe]", "", text)  # PDFium's marks for a hyphen at the end of a line


def _word_text(file: File) -> str:
    """Walks the body's elements, since `Document.paragraphs` skips tables."""
    import docx

    open_archive(file).close()
    with file.open() as stream:
        body = docx.Document(stream).element.body
    for duplicate in list(body.iter("{*}Fallback")):  # a text box is stored twice
        duplicate.clear()
    elements = body.iter(f"{_WORD}t", *_WORD_BREAKS)
    return "".join(_WORD_BREAKS.get(element.tag) or element.text or "" for element in elements)


def _html_text(file: File) -> str:
    return page_text(file.text())


def page_text(html: str) -> str:
    return _visible_text(_page(html))


def html_table(file: File) -> list[list[str]] | None:
    """A table of several rows and columns that holds nearly all of the page's text."""
    page = _page(file.text())
    grids = (
        [[_visible_text(cell) for cell in row.xpath("td|th")] for row in table.xpath("tr|*/tr")]
        for table in page.xpath("//table[not(.//table)]")
    )
    grid = max(grids, key=_size, default=[])
    is_data = sum(len(row) > 1 for row in grid) > 2 and _size(grid) > 0.8 * _size([[_visible_text(page)]])
    return grid if is_data else None


def _page(html: str) -> lxml.html.HtmlElement:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    page = lxml.html.document_fromstring(f"<html>{html}".encode(), parser)
    lxml.etree.strip_elements(page, *_UNSEEN_TAGS, with_tail=False)
    return page


def _visible_text(root: lxml.html.HtmlElement) -> str:
    parts = []
    for event, element in lxml.etree.iterwalk(root, events=("start", "end")):
        if event == "end" and element is root:
            break
        text = element.text if event == "start" else element.tail
        parts += ["" if element.tag in _INLINE_TAGS else "\n", (text or "").replace("\n", " ")]
    return "\n".join(filter(None, (" ".join(line.split()) for line in "".join(parts).split("\n"))))


def _size(grid: list[list[str]]) -> int:
    return sum(len(cell) - cell.count("\n") for row in grid for cell in row)
