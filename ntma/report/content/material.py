"""What every section of a report draws on."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import filterfalse
from typing import Any, Literal

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.model.progress import Callback
from ntma.report.charts.topics import topic_counts
from ntma.report.masking import Masker
from ntma.report.options import ReportOptions, chosen_columns, default_columns
from ntma.report.sentences import filters_in_words, is_score
from ntma.report.wording import counted, listed, quoted, topic_titles
from ntma.study import Findings, Query, Study

MOST_TOPICS_REFITTED = 100  # with more, ten refits would take longer than the rest of the report
_TOP_WORDS = 30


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
    if found.question == "trend" and found.changes is not None:
        hidden = list(found.table["period"][is_small].unique())
        kept["changes"] = found.changes[~found.changes[["first", "last"]].isin(hidden).all(axis=1)]
    apart_by = {"drivers": "label", "trend": "period"}.get(found.question, "group")
    remark = f"To keep people anonymous, no {apart_by} of fewer than {smallest} answers is shown."
    if kept["table"][apart_by].nunique() < 2:
        return f"{remark} That leaves nothing to compare."
    return replace(found, note=f"{found.note} {remark}", **kept)


class Material:
    """The study within the user's choices, with each finding computed once.

    In place of a finding that the study cannot give stands the reason, as a string.
    """

    def __init__(self, study: Study, options: ReportOptions, subject_slides: int = 0) -> None:
        self.subject_slides = subject_slides  # in the short deck; 0 in any other format
        self.subjects_only = subject_slides > 0
        self.masker = Masker(study, options)
        self.study = self._with_names_masked(study)
        self.options = options
        self.filters = options.filters
        self.columns = chosen_columns(study, options)
        self.titles = topic_titles(self.study)
        self.rows: np.ndarray = study.find(Query(filters=self.filters))
        self._all_specifics = cache(study.specifics)
        self.warnings: list[str] = []
        self._by_tone: dict[tuple[object, ...], Findings | str] = {}
        self.labels: Mapping[str, str] = {
            name: label for name, label in self.choice("labels", {}).items() if label
        }
        self.name = self.labels.get(study.text_column) or study.question  # what tells it from other questions
        self.n_answers = int(study.answers.iloc[self.rows].sum())
        self._check_filter()
        asked = default_columns(study) if options.columns is None else options.columns
        if withheld := [name for name in asked if name not in (*self.columns, *study.corpus.roles.text)]:
            self.warnings.append(f"Left out with the text, as open answers: {listed(map(quoted, withheld))}.")

    def _with_names_masked(self, study: Study) -> Study:
        """A topic or a heading that ntma named may bear a person's name. The user's own names stay."""
        automatic = study.topics[~study.topics["named"]]
        changes = []
        for written in (automatic["name"], study.topics["heading"].dropna()):
            hidden = written.map(self.masker.terms)
            changes.append(hidden[hidden != written].to_dict())
        return study.renamed(*changes) if any(changes) else study

    def _check_filter(self) -> None:
        if not len(self.rows):
            raise InputError("No row passes the filter. Loosen it.")
        smallest = self.options.smallest_group
        if self.filters and self.n_answers < smallest:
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

    @property
    def scope(self) -> str:
        """The filter and the adjustments, in words."""
        words = []
        if rules := filters_in_words(self.filters):
            words.append(f"Only rows with {rules}.")
        if self.options.controls:
            words.append(f"Comparisons are adjusted for {listed(map(quoted, self.options.controls))}.")
        if self.study.corpus.roles.weight and not self.options.weighted:
            words.append("Comparisons do not use the survey weights.")
        return " ".join(words)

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

    @cached_property
    def assessed(self) -> pd.DataFrame:
        """`largest`, with each topic's quality."""
        quality = self.study.topic_quality()
        return self.largest.join(quality.drop(columns=self.largest.columns, errors="ignore"))

    def top_words(self, topic: int, ranking: str) -> pd.DataFrame:
        words = self.study.topic_words(topic, _TOP_WORDS, by=ranking)
        is_name = words["term"].map(self.masker.is_name).astype(bool)
        return words[~is_name].reset_index(drop=True)

    @cached_property
    def subjects(self) -> pd.DataFrame:
        """Those of `largest` that may lead."""
        return self.largest[self.largest["may_lead"] & (self.largest["count"] > 0)]

    def specifics(self, topic: int) -> pd.DataFrame:
        """A subject's specific complaints and praises, counted in the rows that pass the filters."""
        points = self._all_specifics(topic)
        if not self.largest.at[topic, "is_subject"]:
            return points.head(0)
        points = points.assign(
            name=points["name"].map(self.masker.terms),
            mentions=[int(np.isin(rows, self.rows).sum()) for rows in points["rows"]],
        )
        return points[points["mentions"] > 0].sort_values(["tone", "mentions"], ascending=[True, False])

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

    def shown(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Of a finding's rows, those that a chart or a table may show."""
        if not self.subjects_only or self.subjects.empty:
            return rows
        return rows[~rows["topic"].isin(self.study.never_lead)]

    def charted(self, found: Findings) -> Findings:
        return replace(found, table=self.shown(found.table))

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
