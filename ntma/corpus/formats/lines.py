"""Text with a document on each line, unless its lines are plainly something else."""

import re

import pandas as pd

from ntma.corpus.sources import File, encoding_notes
from ntma.corpus.table import Table
from ntma.corpus.wording import counted, quoted
from ntma.errors import InputError

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp]\.?[Mm]\.?)?"
_DAY = r"(?:\d{1,4}[-/.] ?\w{1,3}[-/.] ?\d{1,4}|[A-Z][a-z]{2,8}\.? +\d\d?(?:, \d{4})?)"
_STAMPS = (
    rf"\W?{_DAY}[,T ]+(?:at )?{_CLOCK}|\W?\d\d?:\d\d:\d\d|[(\[]{_CLOCK}[)\]]",
    r"\W?(?=.{0,20}\d[:.]\d\d)\d.{8,34}?(?:\]| [-–]) [^:]{1,40}: ",  # a chat, however its locale writes a day
    # "Ann Lee 10:02", but not "Open until 18:00"
    rf"(?:(?:\S+ +){{0,3}}[^\sa-z]\S* +|\S+ +)?(?:[-–—] .{{0,20}})?[(\[]?{_CLOCK}[)\]]?:?$",
)
_NOT_ANSWERS = {
    "time stamps": re.compile("|".join(_STAMPS)),
    "encoded data": re.compile(r"[A-Za-z0-9+/=]{60,}$"),
    "headers": re.compile(
        r"(?:From|To|Cc|Subject|Date|Sent|Received|(?:X|Content|Message|MIME|Reply|Return)-[\w-]+): "
        r"|[A-Z][A-Z-]+(?:;[A-Z]+=[^:]+)*:\S+$"
    ),
    "markup or code": re.compile(
        r"</?[A-Za-z?!][^<>]*>$|<(\w+)[^<>]*>.*</\1>$|[\[\]{}(),;]+$|\"\w+\": |\{?\\\w"
    ),
}
_JUDGED_LINES = 2_000
_FEWEST_ODD_LINES = 4
_MOST_ODD_SHARE = 0.3  # in a transcript, each stamp has one line under it, or two


def read_lines(file: File) -> Table:
    with file.open_text() as stream:
        lines = [line.strip() for line in stream]
    texts = list(filter(None, lines))
    _check_lines(file, texts[:: len(texts) // _JUDGED_LINES * 2 + 1])  # an odd stride meets both kinds
    note = "Each line is one document."
    if len(texts) < len(lines):
        note += f" Skipped {counted(len(lines) - len(texts), 'empty line')}."
    return Table(
        pd.DataFrame({"text": pd.Series(texts, dtype="str")}), [note, *encoding_notes(file.encoding)]
    )


def _check_lines(file: File, lines: list[str]) -> None:
    odd = {kind: [line for line in lines if form.match(line[:300])] for kind, form in _NOT_ANSWERS.items()}
    count = sum(map(len, odd.values()))
    if count < max(_FEWEST_ODD_LINES, _MOST_ODD_SHARE * len(lines)):
        return
    kind = max(odd, key=lambda kind: len(odd[kind]))
    raise InputError(
        f"{quoted(file.name)} does not hold a text on each line: many of its lines have {kind}, such as "
        f"{quoted(odd[kind][0])}. Export it as CSV or xlsx with a text in each row, or as .vtt if it is a "
        "transcript. If each line is a text after all, put the lines in one column of a spreadsheet."
    )
