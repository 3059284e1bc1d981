"""What every section of a report draws on."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

import pandas as pd

from ntma.errors import InputError
from ntma.report.contacts import mask_contacts
from ntma.report.options import ReportOptions, chosen_columns
from ntma.report.wording import topic_titles

if TYPE_CHECKING:
    from ntma.study import Findings, Study

_MOST_GROUPS = 30  # in a chosen column that is not a segment


def _attempt(question: Callable[[], "Findings"]) -> "Findings | str":
    try:
        return question()
    except InputError as reason:
        return str(reason)


class Material:
    """The study within the user's choices, with each finding computed once.

    In place of a finding that the study cannot give stands the reason, as a string.
    """

    def __init__(self, study: "Study", options: ReportOptions) -> None:
        self.study, self.options = study, options
        self.columns = chosen_columns(study, options)
        self.filters = options.filters
        self.titles = topic_titles(study)
        self.largest = study.topics.sort_values("share", ascending=False, kind="stable")

    @cached_property
    def topic_quality(self) -> pd.DataFrame:
        """With stability, measured now if the report has topic cards and nobody has yet."""
        if "topics" in self.options.sections and self.study.quality().stability is None:
            with suppress(InputError):  # too few documents to refit
                self.study.measure_stability()
        return self.study.topic_quality()

    @cached_property
    def drivers(self) -> "Findings | str | None":
        if self.study.task is None or "drivers" not in self.options.sections:
            return None
        return _attempt(self.study.drivers)

    @cached_property
    def comparisons(self) -> "dict[str, Findings | str]":
        if "groups" not in self.options.sections:
            return {}
        return {
            name: _attempt(partial(self.study.compare, name))
            for name, column in self.study.columns.iterrows()
            if name in self.columns
            if column["role"] == "segment"
            or (not column["role"] and column["kind"] == "category" and column["n_values"] <= _MOST_GROUPS)
        }

    @cached_property
    def trend(self) -> "Findings | str | None":
        if self.study.corpus.roles.date not in self.columns or "trends" not in self.options.sections:
            return None
        return _attempt(self.study.trend)

    def masked(self, text: str) -> str:
        return mask_contacts(text) if self.options.mask_contacts else text

    def quotes(self, topic: int, n: int) -> list[tuple[str, str]]:
        if not self.options.include_text:
            return []
        quotes = self.study.quotes(topic, n)["quote"]
        return [(self._passage(row, quote), f"Document {row + 1:,}") for row, quote in quotes.items()]

    def _passage(self, row: int, quote: str) -> str:
        if not self.options.mask_contacts:
            return quote
        # Masked within its document, since the quote's edge may cut through a phone number.
        text, passage = " ".join(self.study.documents["text"].iloc[row].split()), quote.strip("… ")
        start = text.find(passage)
        if start < 0:
            return mask_contacts(quote)
        return quote.replace(passage, mask_contacts(text, start, start + len(passage)), 1)
