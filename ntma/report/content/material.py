"""What every section of a report draws on."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Literal

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.model.progress import Callback
from ntma.report.charts.topics import topic_counts
from ntma.report.options import ReportOptions, chosen_columns, default_columns
from ntma.report.wording import listed, quoted, topic_titles
from ntma.study import Findings, Query, Study
from ntma.text.contacts import mask_contacts

MOST_TOPICS_REFITTED = 100  # with more, ten refits would take longer than the rest of the report


def _attempt(question: Callable[[], Findings]) -> Findings | str:
    try:
        return question()
    except InputError as reason:
        return str(reason)


class Material:
    """The study within the user's choices, with each finding computed once.

    In place of a finding that the study cannot give stands the reason, as a string.
    """

    def __init__(self, study: Study, options: ReportOptions) -> None:
        self.study, self.options, self.filters = study, options, options.filters
        self.columns, self.titles = chosen_columns(study, options), topic_titles(study)
        self.rows: np.ndarray = study.find(Query(filters=self.filters))
        if not len(self.rows):
            raise InputError("No row passes the filter. Loosen it.")
        self.warnings: list[str] = []
        self._by_tone: dict[tuple[object, ...], Findings] = {}
        asked = default_columns(study) if options.columns is None else options.columns
        if withheld := [name for name in asked if name not in (*self.columns, *study.corpus.roles.text)]:
            self.warnings.append(f"Left out with the text, as open answers: {listed(map(quoted, withheld))}.")

    @property
    def lacks_stability(self) -> bool:
        return len(self.study.topics) <= MOST_TOPICS_REFITTED and self.study.quality().stability is None

    def measure_stability(self, progress: Callback) -> None:
        with suppress(InputError):  # too few documents to refit
            self.study.measure_stability(progress=progress)

    def build_map(self, progress: Callback) -> None:
        with suppress(InputError):  # the map's section gives the reason
            self.study.build_map(progress=progress)

    @cached_property
    def largest(self) -> pd.DataFrame:
        """The topics with their counts, the most raised first."""
        return topic_counts(self.study, self.filters)

    @cached_property
    def drivers(self) -> Findings | str | None:
        if self.study.outcome is None or "drivers" not in self.options.sections:
            return None
        return _attempt(partial(self.study.drivers, filters=self.filters))

    @cached_property
    def comparisons(self) -> dict[str, Findings | str]:
        """By every segment, even one unfit to compare by, so that none goes missing without a word."""
        if "groups" not in self.options.sections:
            return {}
        columns, segments = self.study.columns, self.study.corpus.roles.segments
        categories = columns.index[(columns["kind"] == "category") & (columns["role"] == "")]
        return {
            name: _attempt(partial(self.study.compare, name, filters=self.filters))
            for name in self.columns
            if name in segments or name in categories
        }

    @cached_property
    def trend(self) -> Findings | str | None:
        if self.study.corpus.roles.date not in self.columns or "trends" not in self.options.sections:
            return None
        return _attempt(partial(self.study.trend, filters=self.filters))

    def by_tone(
        self, found: Findings | str | None, measure: Literal["complaints", "praise"]
    ) -> Findings | None:
        """A comparison or trend again, of complaints or praise alone, where there is tone."""
        if not isinstance(found, Findings) or found.measure != "mentions" or not self.study.has_tone:
            return None
        if (key := (found.question, found.column, measure)) not in self._by_tone:
            ask = (
                self.study.trend
                if found.question == "trend"
                else partial(self.study.compare, str(found.column))
            )
            self._by_tone[key] = ask(measure=measure, filters=self.filters)
        return self._by_tone[key]

    def masked(self, text: str) -> str:
        return mask_contacts(text) if self.options.mask_contacts else text
