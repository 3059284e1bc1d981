"""What the user chooses to put in a report, and which columns that lets out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ntma.errors import InputError
from ntma.report.wording import listed
from ntma.study import Filters, Study
from ntma.study.anonymity import SMALLEST_GROUP

SECTIONS = {
    "summary": "Summary",
    "topics": "The topics",
    "drivers": "What goes with the outcome",
    "groups": "Differences between groups",
    "trends": "Change over time",
    "map": "Map of the documents",
    "ldavis": "Topic explorer",
    "banner": "Banner tables",
    "scores": "How well the model predicts",
    "examples": "Highlighted examples",
    "data": "The data",
    "documents": "Table of all documents",
    "methods": "Methods",
}
MOST_QUOTES = 3  # of one topic
ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid)$)|[a-z](?:ID|Id)$")
_MOST_GROUPS_PRINTED = 12
_CODE = r"\S*[\d@]\S*"  # a number, an id or an address


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    sections: Sequence[str] = tuple(SECTIONS)
    columns: Sequence[str] | None = None  # besides the text and the label; None means `default_columns`
    include_text: bool = True
    mask_contacts: bool = True  # False shows all text as it was typed
    mask_names: bool = True  # people's names and postal addresses
    smallest_group: int = SMALLEST_GROUP
    title: str | None = None
    filters: Filters | None = None
    controls: Sequence[str] = ()
    weighted: bool = True
    banner: Sequence[str] | None = None  # the columns across its top; None means `default_banner`
    appendix: bool = False  # of the slides
    template: str | Path | bytes | None = field(default=None, repr=False)  # a .pptx or .potx, for the slides
    # For these, None means what was saved on the study's Export page.
    conclusion: str | None = None
    quotes: Mapping[int, Sequence[int]] | None = None  # for a topic, the rows to quote
    struck: Sequence[int] | None = None  # rows whose text must appear nowhere
    labels: Mapping[str, str] | None = None  # short names for columns that hold long questions

    def __post_init__(self) -> None:
        if unknown := [repr(section) for section in self.sections if section not in SECTIONS]:
            raise InputError(f"A report has no section {listed(unknown)}. Choose from {', '.join(SECTIONS)}.")
        if not self.sections:
            raise InputError("The report would be empty. Choose at least one section.")
        if self.smallest_group < 1:
            raise InputError("The smallest group must be 1 or more. Give 1 to show every group.")
        if any(len(rows) > MOST_QUOTES for rows in (self.quotes or {}).values()):
            raise InputError(f"A report has room for {MOST_QUOTES} quotes of a topic. Choose fewer.")


def default_columns(study: Study) -> list[str]:
    """The date and the segments. Document numbers link back to the rest."""
    roles = study.corpus.roles
    shown = {roles.date, *roles.segments} - {*roles.text, roles.label}
    return [name for name in study.corpus.table.columns if name in shown]


def default_banner(study: Study, columns: Sequence[str]) -> list[str]:
    """The segments among these columns that have few enough groups to print, and the waves."""
    offered = study.columns
    is_few = (offered["n_values"] <= _MOST_GROUPS_PRINTED) | (offered["kind"] != "category")
    segments = offered.index[(offered["role"] == "segment") & is_few]
    chosen = [name for name in segments if name in columns and name != study.wave_column]
    return [*chosen, study.wave_column] if study.wave_column else chosen


def holds_open_answers(study: Study, name: str) -> bool:
    """Words that one row alone has are somebody's own, where a category's are shared."""
    roles = study.corpus.roles
    if name in (roles.label, roles.date) or study.columns["kind"].get(name, "category") != "category":
        return False
    cells = study.corpus.table[name].dropna().astype("str").str.strip()
    cells = cells[cells != ""]
    own = cells[~cells.duplicated(keep=False) & ~cells.str.fullmatch(_CODE)]
    return len(own) > 0.1 * len(cells) or bool((own.str.len() > 40).any())


def chosen_columns(study: Study, options: ReportOptions) -> list[str]:
    """Every corpus column that the report may hold, in the corpus's order."""
    names = list(study.corpus.table.columns)
    roles = study.corpus.roles
    chosen = default_columns(study) if options.columns is None else options.columns
    if unknown := [
        repr(name) for name in (*chosen, *options.controls) if name not in (*names, study.wave_column)
    ]:
        raise InputError(
            f"The study has no column {listed(unknown)}. Its columns are {listed(map(repr, names))}."
        )
    allowed = [name for name in names if name in (*chosen, *roles.text, roles.label)]
    if options.include_text:
        return allowed
    return [name for name in allowed if name not in roles.text and not holds_open_answers(study, name)]
