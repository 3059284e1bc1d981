"""What every section of a report draws on."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import filterfalse
from typing import Any, Literal

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.model.progress import Callback
from ntma.report.charts.topics import topic_counts
from ntma.report.masking import Masker
from ntma.report.options import ReportOptions, chosen_columns, default_columns
from ntma.report.sentences import is_score
from ntma.report.wording import counted, listed, quoted, topic_titles
from ntma.study import Findings, Query, Study

MOST_TOPICS_REFITTED = 100  # with more, ten refits would take longer than the rest of the report


def _without_small_groups(found: Findings, smallest: int) -> Findings | str:
    """A group, a period or a label of a few people would show what each of them said."""
    if found.question == "drivers" and is_score(found):
        return found
    is_small = found.table["n"].between(1, smallest - 1)
    if not is_small.any():
        return found
    names = ("table", "by_tone", "outcome")
    tables = {name: table for name in names if (table := getattr(found, name)) is not None}
    kept: dict[str, Any] = {name: table[table["n"] >= smallest] for name, table in tables.items()}
    apart_by = {"drivers": "label", "trend": "period"}.get(found.question, "group")
    remark = f"To keep people anonymous, no {apart_by} of fewer than {smallest} answers is shown."
    if kept["table"][apart_by].nunique() < 2:
        return f"{remark} That leaves nothing to compare."
    return replace(found, note=f"{found.note} {remark}", **kept)


class Material:
    """The study within the user's choices, with each finding computed once.

    In place of a finding that the study cannot give stands the reason, as a string.
    """

    def __init__(self, study: Study, options: ReportOptions) -> None:
        self.masker = Masker(study, options)
        self.study = self._with_names_masked(study)
        self.options = options
        self.filters = options.filters
        self.columns = chosen_columns(study, options)
        self.titles = topic_titles(self.study)
        self.rows: np.ndarray = study.find(Query(filters=self.filters))
        self.warnings: list[str] = []
        self._by_tone: dict[tuple[object, ...], Findings | str] = {}
        self._check_filter()
        asked = default_columns(study) if options.columns is None else options.columns
        if withheld := [name for name in asked if name not in (*self.columns, *study.corpus.roles.text)]:
            self.warnings.append(f"Left out with the text, as open answers: {listed(map(quoted, withheld))}.")

    def _with_names_masked(self, study: Study) -> Study:
        """A topic that ntma named may bear a person's name. One that the user named stays as typed."""
        automatic = study.topics["name"][~study.topics["named"]]
        hidden = automatic.map(self.masker.terms)
        changed = hidden[hidden != automatic]
        return study.renamed(changed.to_dict()) if len(changed) else study

    def _check_filter(self) -> None:
        if not len(self.rows):
            raise InputError("No row passes the filter. Loosen it.")
        smallest = self.options.smallest_group
        if self.filters and self.study.answers.iloc[self.rows].sum() < smallest:
            raise InputError(
                f"Fewer than {counted(smallest, 'answer')} pass the filter, so the report would show who "
                "said what. Loosen the filter."
            )

    def choice(self, name: str, default: Any) -> Any:
        """An option, or where that is None, what was saved on the Export page."""
        given = getattr(self.options, name)
        return self.study.report_choices.get(name, default) if given is None else given

    @cached_property
    def struck(self) -> frozenset[int]:
        """The rows whose text must appear nowhere."""
        return frozenset(self.choice("struck", ()))

    def censored(self, texts: pd.Series) -> pd.Series:
        """Texts by row, as a report may show them."""
        shown = texts.map(lambda text: self.masker.text(str(text)), na_action="ignore")
        return shown.mask(shown.index.isin(self.struck), "[struck]")

    @cached_property
    def labels(self) -> Mapping[str, str]:
        return {column: label for column, label in self.choice("labels", {}).items() if label}

    @property
    def question(self) -> str:
        return self.labels.get(self.study.text_column) or self.study.question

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
        counts = topic_counts(self.study, self.filters)
        counts["words"] = [list(filterfalse(self.masker.is_name, words)) for words in counts["words"]]
        # People paste documents into descriptions.
        counts["description"] = (
            counts["description"].map(self.masker.text) if self.options.include_text else ""
        )
        return counts

    def _ask(self, question: Callable[..., Findings], about: str | None) -> Findings | str:
        """Nothing is adjusted for the column that it is about."""
        controls = [name for name in self.options.controls if name != about]
        try:
            found = question(filters=self.filters, controls=controls, weighted=self.options.weighted)
        except InputError as reason:
            return str(reason)
        return _without_small_groups(found, self.options.smallest_group)

    @cached_property
    def drivers(self) -> Findings | str | None:
        if self.study.outcome is None or "drivers" not in self.options.sections:
            return None
        return self._ask(self.study.drivers, self.study.label_column)

    @cached_property
    def comparisons(self) -> dict[str, Findings | str]:
        """By every segment, even one unfit to compare by, so that none goes missing without a word."""
        if "groups" not in self.options.sections:
            return {}
        columns = self.study.columns
        categories = columns.index[(columns["kind"] == "category") & (columns["role"] == "")]
        grouping = {*self.study.corpus.roles.segments, *categories} - {self.study.wave_column}
        return {
            name: self._ask(partial(self.study.compare, name), name)
            for name in self.columns
            if name in grouping
        }

    @cached_property
    def trend(self) -> Findings | str | None:
        date = self.study.corpus.roles.date
        if date not in self.columns or "trends" not in self.options.sections:
            return None
        return self._ask(self.study.trend, date)

    @cached_property
    def waves(self) -> Findings | str | None:
        if self.study.wave_column is None or "trends" not in self.options.sections:
            return None
        return self._ask(self.study.compare_waves, self.study.wave_column)

    def by_tone(
        self, found: Findings | str | None, measure: Literal["complaints", "praise"]
    ) -> Findings | None:
        """A comparison or trend again, of complaints or praise alone, where there is tone."""
        if not isinstance(found, Findings) or found.measure != "mentions" or not self.study.has_tone:
            return None
        key = (found.question, found.column, measure)
        if key not in self._by_tone:
            questions: dict[str, Callable[..., Findings]] = {
                "trend": self.study.trend,
                "waves": self.study.compare_waves,
                "groups": partial(self.study.compare, str(found.column)),
            }
            self._by_tone[key] = self._ask(partial(questions[found.question], measure=measure), found.column)
        toned = self._by_tone[key]
        return toned if isinstance(toned, Findings) else None

    @cached_property
    def score_totals(self) -> pd.DataFrame | None:
        totals = self.study.score_totals(filters=self.filters, weighted=self.options.weighted)
        if totals is None:
            return None
        return totals if totals["n"].min() >= self.options.smallest_group else totals.head(1)
