"""Bibliographies, as a row a record: RIS, PubMed, Web of Science, EndNote and BibTeX."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import pandas as pd
import rispy

from ntma.corpus.sources import File
from ntma.corpus.table import Table
from ntma.corpus.wording import counted, quoted
from ntma.errors import InputError

BIBTEX = re.compile(r"(?:.*\n){0,20}?\s*@\w+ ?\{[^,\n]*,\s*[\w-]+\s*=")
_COLUMNS = ("title", "abstract", "year", "journal", "authors", "keywords", "type", "doi")
_BIBTEX_FIELDS = (
    "title abstract year,date journal,journaltitle,booktitle author author_keywords,keywords @ doi"
)


@dataclass(frozen=True)
class _Style:
    start: str  # the tag that opens a record
    line: str  # a pattern for a tag and its value
    fields: str  # the tags for each of `_COLUMNS`, best first
    kind: str = ".*"  # a pattern for the opening tag's value

    def records(self, text: str) -> list[str]:
        lines = re.finditer(f"(?m)^(?={self.start}){self.line}", text)
        starts = [one.start() for one in lines if one[1] == self.start and re.fullmatch(self.kind, one[2])]
        return [text[start:end] for start, end in pairwise([*starts, len(text)])]


_DASH = r"[-–—](?:[ \xa0]|$)(.*)"
_DASHED = rf"([A-Z][A-Z\d]{{1,3}})(?:[ \xa0]{{1,2}}|(?<=[A-Z]{{4}})){_DASH}"
# A wrapped line of RIS may open with "HIV - " or "UK - ". A tag has two spaces after it, or else two letters.
_RIS_FIELDS = "TI,T1 AB,N2 PY,Y1,DA JF,T2,JO,JA,J2 AU,A1 KW TY DO"
_RIS_EXACT = rf"([A-Z][A-Z\d]{{1,4}}(?=[ \xa0]{{2}})|ER|DOI|PMID|A[BU]|PY|T[I1]|KW)[ \xa0]{{0,2}}{_DASH}"
_RIS_LOOSE = rf"([A-Z][A-Z\d]|DOI|PMID)[ \xa0]{{1,2}}{_DASH}"
# The publisher's words, which end many abstracts and would make a topic of their own.
_NOTICE = re.compile(
    r"(?<=[.?!)\]] )(?:\[ABSTRACT FROM|\(Psyc\w+ Database Record|(?:Copyright ?)?(?:©|\([cC]\) \d{4})"
    r"|Copyright \d{4}|(?:Crown|This article is protected by) [cC]opyright"
    r"|Copyright of [^.]{0,200}(?:property of|belongs to)).{0,900}$"
)
_WEB_OF_SCIENCE = _Style("PT", r"([A-Z][A-Z\d])(?: |$)(.*)", "TI AB PY,EA SO AF,AU DE,ID DT DI", "[A-Z] *")
_STYLES = (
    _Style("PMID", _DASHED, "TI,BTI AB,OAB DP JT,TA FAU,AU OT,MH PT LID,AID"),
    _Style("TY", _RIS_EXACT, _RIS_FIELDS),
    _Style("TY", _RIS_LOOSE, _RIS_FIELDS),
    _Style("%0", r"(%\S)[ \xa0](.*)", "%T %X %D %J,%B %A %K %0 %R"),
    _WEB_OF_SCIENCE,
)


class _Parser(rispy.RisParser):
    """rispy, taught the lines of a style. It keeps every line of the tags that make our columns."""

    def __init__(self, style: _Style) -> None:
        tags = [style.start, *re.split("[ ,]", style.fields)]
        super().__init__(mapping=dict(zip(tags, tags, strict=True)), list_tags=tags, skip_unknown_tags=True)
        self.START_TAG = style.start
        self.END_TAG = "\0"
        self._line = re.compile(style.line)

    def parse_line(self, line: str) -> tuple[str | None, str]:
        parts = self._line.fullmatch(line)
        if parts:
            return parts[1], parts[2].strip()
        if line == self.END_TAG:
            return line, ""
        return None, line.strip()


def is_tagged(opening: str) -> bool:
    return _style_of(opening) is not None


def read_tagged(file: File) -> Table:
    text = file.text().replace("\ufeff", "").replace("\0", "")  # exports are often joined end to end
    if (style := _style_of(text[:100_000])) is None:
        raise InputError(f"{quoted(file.name)} holds no RIS, PubMed, Web of Science or EndNote records.")
    # Not every style, and no export that was cut short, marks the end of a record.
    records = _Parser(style).parse("".join(f"{record}\n\0\n" for record in style.records(text)))
    for record in records:
        if isinstance(record[style.start], str):  # rispy makes no list of the opening tag
            record[style.start] = [record[style.start]]
        if style is _WEB_OF_SCIENCE:  # its lists of keywords wrap like prose
            record.update({tag: [" ".join(record[tag])] for tag in ("DE", "ID") if tag in record})
    return _table(records, style.fields, [])


def read_bibtex(file: File) -> Table:
    import bibtexparser
    from pylatexenc.latex2text import LatexNodes2Text

    latex = LatexNodes2Text(math_mode="verbatim")

    def plain(value: object) -> str:
        text = re.sub(r'^"(.*)"$', r"\1", " ".join(str(value).split()))
        if "\\" not in text:
            return text.replace("{", "").replace("}", "")
        return latex.latex_to_text(re.sub(r"(?<!\\)([%&$#])", r"\\\1", text))  # exports leave these bare

    wanted = set(re.split("[ ,]", _BIBTEX_FIELDS))
    records = []
    broken = []
    for block in bibtexparser.parse_string(file.text()).blocks:
        entry = getattr(block, "ignore_error_block", block)  # a repeated key or field does no harm here
        if isinstance(entry, bibtexparser.model.Entry):
            fields = {field.key.lower(): field.value for field in entry.fields} | {"@": entry.entry_type}
            record = {key: [plain(value)] for key, value in fields.items() if key in wanted}
            records.append(record | {"author": record.get("author", [""])[0].split(" and ")})
        elif entry is None:
            broken.append(str((block.start_line or 0) + 1))
    left_out = (
        f"Left out, as not valid BibTeX: {counted(len(broken), 'record')} (line {', '.join(broken[:10])})."
    )
    return _table(records, _BIBTEX_FIELDS, [left_out] if broken else [])


def name_tagged_columns(table: Table) -> Table:
    """Web of Science's tab-delimited export heads its columns with its tags."""
    if {"PT", "TI", "AB", "SO", "PY"} <= set(table.frame):
        tags = (tags.split(",")[0] for tags in _WEB_OF_SCIENCE.fields.split())
        table.descriptions |= {
            tag: name for tag, name in zip(tags, _COLUMNS, strict=True) if tag in table.frame
        }
        _state_roles(table, "AB", "TI", "PY")
    return table


def _style_of(opening: str) -> _Style | None:
    """That of a first record, near the top, whose next lines have tags too."""
    for style in _STYLES:
        if (records := style.records(opening)) and opening[: opening.index(records[0])].count("\n") < 20:
            tags = {line[1] for line in re.finditer(f"(?m)^{style.line}", records[0])}
            if tags.intersection(re.split("[ ,]", style.fields)) - {style.start}:
                return style
    return None


def _table(records: Sequence[Mapping[str, list[str]]], fields: str, notes: list[str]) -> Table:
    columns = {
        name: [
            _cell(name, next(filter(any, (record.get(tag, []) for tag in tags.split(","))), []))
            for record in records
        ]
        for name, tags in zip(_COLUMNS, fields.split(), strict=True)
    }
    frame = pd.DataFrame({name: cells for name, cells in columns.items() if any(cells)}, dtype="str")
    table = Table(frame, ["Each record is one row.", *notes])
    if "abstract" in frame:
        _set_notices_apart(table)
    _state_roles(table, "abstract", "title", "year")
    return table


def _set_notices_apart(table: Table) -> None:
    abstracts = table.frame["abstract"].fillna("").tolist()
    notices = [_NOTICE.search(abstract) for abstract in abstracts]
    if not any(notices):
        return
    pairs = zip(abstracts, notices, strict=True)
    kept = [abstract[: notice.start()].rstrip() if notice else abstract for abstract, notice in pairs]
    table.frame["abstract"] = pd.Series(kept, dtype="str").replace("", None)
    table.frame["copyright"] = pd.Series([notice and notice[0] for notice in notices], dtype="str")
    records = counted(sum(map(bool, notices)), "abstract")
    table.notes.append(f"The copyright notice at the end of {records} was moved to the column “copyright”.")


def _cell(column: str, lines: list[str]) -> str | None:
    text = ("; " if column in ("authors", "keywords", "type") else " ").join(filter(None, lines))
    if pattern := {"year": r"\d{4}", "doi": r"10\.\d+/\S+"}.get(column):
        return found[0] if (found := re.search(pattern, text)) else None
    return text or None


def _state_roles(table: Table, abstract: str, title: str, year: str) -> None:
    filled = table.frame.count()
    table.roles["label"] = None
    if filled.get(year):
        table.roles["date"] = year
    if filled.get(abstract, 0) > len(table.frame) / 5:
        table.roles["text"] = abstract
        if lacking := len(table.frame) - filled[abstract]:
            table.notes.append(
                f"Without an abstract: {counted(lacking, 'record')}. To keep them, join the title to it."
            )
    elif filled.get(title):
        table.roles["text"] = title
        table.notes.append("Few records or none have an abstract, so their titles are the texts.")
