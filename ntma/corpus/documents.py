"""The text of a file that is one document."""

import re
from html.parser import HTMLParser

from ntma.corpus.sources import File, open_archive
from ntma.corpus.wording import quoted
from ntma.errors import InputError

_UNSEEN_TAGS = {"script", "style", "template", "noscript", "svg"}
_INLINE_TAGS = {
    "a",
    "abbr",
    "b",
    "code",
    "em",
    "font",
    "i",
    "mark",
    "small",
    "span",
    "strong",
    "sub",
    "sup",
    "u",
}
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_BREAKS = {f"{_WORD}p": "\n", f"{_WORD}br": "\n", f"{_WORD}tab": " ", f"{_WORD}noBreakHyphen": "-"}


def document_text(file: File) -> str:
    read = {".pdf": _pdf_text, ".docx": _word_text, ".html": _html_text, ".htm": _html_text}
    return re.sub(r"\r\n?", "\n", read.get(file.suffix, File.text)(file)).strip()


def _pdf_text(file: File) -> str:
    import pypdfium2

    with pypdfium2.PdfDocument(file.read()) as document:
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
    parser = _VisibleText()
    parser.feed(file.text())
    parser.close()
    return "\n".join(filter(None, (" ".join(line.split()) for line in "".join(parser.parts).split("\n"))))


class _VisibleText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unseen_depth = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._boundary(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._boundary(tag, -1)

    def handle_data(self, data: str) -> None:
        if not self._unseen_depth:
            self.parts.append(data.replace("\n", " "))

    def _boundary(self, tag: str, step: int) -> None:
        if tag in _UNSEEN_TAGS:
            self._unseen_depth = max(0, self._unseen_depth + step)
        elif tag not in _INLINE_TAGS:
            self.parts.append("\n")
