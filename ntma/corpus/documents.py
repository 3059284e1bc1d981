"""The text of a file that is one document."""

import re

from ntma.corpus.markup import Page
from ntma.corpus.sources import File, open_archive
from ntma.corpus.wording import quoted
from ntma.errors import InputError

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
    return Page(file.text()).text()
