"""What the user chooses to put in a report."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ntma.errors import InputError
from ntma.report.wording import listed
from ntma.study import Filters, Study

SECTIONS = {
    "summary": "Summary",
    "data": "The data",
    "scores": "How well the model predicts",
    "topics": "The topics",
    "drivers": "What goes with the outcome",
    "groups": "Differences between groups",
    "trends": "Change over time",
    "map": "Map of the documents",
    "ldavis": "Topic explorer",
    "examples": "Highlighted examples",
    "documents": "Table of all documents",
    "methods": "Methods",
}
ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid)$)|[a-z](?:ID|Id)$")


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    sections: Sequence[str] = tuple(SECTIONS)
    columns: Sequence[str] | None = None  # besides the text and the label; None means `default_columns`
    include_text: bool = True
    mask_contacts: bool = True
    title: str | None = None
    filters: Filters | None = None

    def __post_init__(self) -> None:
        if unknown := [repr(section) for section in self.sections if section not in SECTIONS]:
            raise InputError(f"A report has no section {listed(unknown)}. Choose from {', '.join(SECTIONS)}.")
        if not self.sections:
            raise InputError("The report would be empty. Choose at least one section.")


def default_columns(study: "Study") -> list[str]:
    """The date and the segments. Document numbers link back to the rest."""
    roles = study.corpus.roles
    shown = {roles.date, *roles.segments} - {*roles.text, roles.label}
    return [name for name in study.corpus.table.columns if name in shown]


def chosen_columns(study: "Study", options: ReportOptions) -> list[str]:
    """Every corpus column that the report may hold, in the corpus's order."""
    names, roles = list(study.corpus.table.columns), study.corpus.roles
    chosen = default_columns(study) if options.columns is None else options.columns
    if unknown := [repr(name) for name in chosen if name not in names]:
        raise InputError(
            f"The study has no column {listed(unknown)}. Its columns are {listed(map(repr, names))}."
        )
    return [
        name
        for name in names
        if (options.include_text if name in roles.text else name in (*chosen, roles.label))
    ]
