"""What findings are made from, the rows behind each one, and the words that say what it rests on."""

import html
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis.effects import PassageTones, explained
from ntma.analysis.regression import Sample
from ntma.corpus.wording import counted, quoted, quoted_list
from ntma.errors import InputError
from ntma.study.checks import Checks, none_checked
from ntma.study.columns import MOST_CATEGORIES, Columns, Filters, kind_of
from ntma.study.predictions import UNANSWERED

Measure = Literal["mentions", "complaints", "praise", "share"]
Question = Literal["mentions", "drivers", "groups", "waves", "trend"]

MOST_ROWS = 100_000
FEELINGS = ("complaint", "neutral", "praise", "mixed")
TONES = {"complaint": ("complaint", "mixed"), "neutral": ("neutral",), "praise": ("praise", "mixed")}
TONE_COUNTED = {"complaints": "complaint", "praise": "praise"}  # by the measures that count one tone
# The part of a column that the topics account for, from which it only codes the texts. Two groups can differ
# by one large, real thing, and so need more.
RESTATES_FROM = 0.5
TWO_GROUPS_RESTATE_FROM = 0.8


@dataclass(frozen=True)
class Findings:
    """The answer to one question. A row whose `headline` is true is clear, and solid enough to lead."""

    table: pd.DataFrame
    n: int  # the rows behind the estimates
    n_units: int
    basis: str
    note: str
    description: str
    question: Question
    measure: Measure = "mentions"
    column: str | None = None  # the outcome, or what the rows are grouped or dated by
    estimated: str = ""  # how estimates differ from plain counts, such as "weighted"; empty if they do not
    filters: Filters | None = None
    controls: Sequence[str] = ()
    checked: bool = False  # whether a person has checked any of the study's counts
    reference: str | None = None
    ordered: bool = False  # groups: whether their order means something
    restates: bool = False  # groups: whether the column only codes what the texts say
    period: str | None = None  # trend: the length of its periods
    by: str | None = None  # trend: the column that splits it
    shifting: str = ""  # trend: what else changes over time and could move topics, in words
    by_tone: pd.DataFrame | None = None  # drivers: complaints, neutral mentions and praise apart
    tests: pd.DataFrame | None = None  # trend: each straight line
    changes: pd.DataFrame | None = None  # trend: the latest period, spikes and turns
    outcome: pd.DataFrame | None = None  # trend: the outcome itself in each period
    outcome_change: pd.DataFrame | None = None  # trend and waves: the outcome, from `start` to `end`

    def _repr_html_(self) -> str:
        words = html.escape(f"{self.description}. Basis: {self.basis} {self.note}")
        return f"{self.table._repr_html_()}<p>{words}</p>"


@dataclass(frozen=True, kw_only=True)
class Observations:
    """A study's rows under one state of its edits. Topics are in the same order everywhere."""

    columns: Columns
    results: pd.DataFrame  # status, unit, finding_weight, n_tokens
    basis: str  # of the finding rows; where there are none, why
    outcome_name: str | None
    topics: pd.DataFrame  # name, by id
    shares: pd.DataFrame
    mentioned: pd.DataFrame
    feelings: pd.DataFrame | None = None
    passages: PassageTones | None = None
    checks: Checks | None = None
    never_lead: frozenset[int] = field(default_factory=frozenset)
    saw_outcome: np.ndarray | None = None  # rows that a person coded with their outcome in view
    wave_column: str | None = None

    @cached_property
    def answered(self) -> np.ndarray:
        return ~self.results["status"].isin(UNANSWERED).to_numpy()

    @cached_property
    def has_shares(self) -> np.ndarray:
        return (self.results["status"] == "ok").to_numpy()

    @cached_property
    def raised(self) -> sparse.csr_matrix:
        return sparse.csr_matrix(self.mentioned.to_numpy(), dtype=np.int32)

    @cached_property
    def felt(self) -> dict[str, sparse.csr_matrix]:
        """The mentions with each of the `FEELINGS`. Those in a language that is not read have none."""
        if self.feelings is None:
            return {}
        return {
            name: sparse.csr_matrix(self.feelings.eq(name).to_numpy(), dtype=np.int32) for name in FEELINGS
        }

    @cached_property
    def raised_by_tone(self) -> dict[str, sparse.csr_matrix]:
        if not self.felt:
            return {}
        return {tone: sum(self.felt[name] for name in names) for tone, names in TONES.items()}

    def checked_counts(self, among: np.ndarray | None = None) -> pd.DataFrame:
        """By topic, from the random rows among all answers or those of a mask."""
        topics = self.topics.index.tolist()
        return none_checked(topics) if self.checks is None else self.checks.counts(topics, among)

    @cached_property
    def is_checked(self) -> bool:
        return bool(self.refuted) or bool(self.checked_counts()["checked"].any())

    @cached_property
    def refuted(self) -> list[int]:
        return [] if self.checks is None else self.checks.refuted(self.topics.index.tolist())

    def restates_texts(self, column: str) -> bool:
        """Whether the column is somebody's code for the texts, and so nothing to compare them by."""
        groups = self.columns.membership(column)
        rows = np.flatnonzero(self.answered & groups.known)
        rows = rows[:: 1 + len(rows) // MOST_ROWS]
        least = RESTATES_FROM if len(groups.names) > 2 else TWO_GROUPS_RESTATE_FROM
        is_category = kind_of(self.columns.values(column)) == "category"
        if column == self.wave_column or not is_category or len(groups.names) > MOST_CATEGORIES:
            return False
        return explained(groups.members[rows], self.raised[rows]) >= least

    @cached_property
    def default_measure(self) -> Measure:
        """Counting long documents says little when each raises most topics."""
        per_answer = self.raised.nnz / max(self.answered.sum(), 1)
        return "share" if per_answer > max(3, len(self.topics) / 2) else "mentions"

    def survey_weights(self, weighted: bool) -> np.ndarray:
        weights = self.columns.corpus.weights if weighted else None
        return np.ones(len(self.results)) if weights is None else weights

    def weighting(self, wanted: bool, among: np.ndarray) -> tuple[bool, str]:
        """Whether to weight the rows of a mask, and a remark if the study has weights that could be used.

        A wave that came without weights would drop out. Weighting only the others would pass for a change.
        """
        weights = self.columns.corpus.weights
        if weights is None or not wanted:
            return False, ""
        if self.wave_column is not None:
            waves = self.columns.membership(self.wave_column)
            lacking = waves.names[(weights @ waves.members == 0) & (among @ waves.members)]
            if len(lacking):
                return False, f"Not weighted, as there are no weights for {quoted_list(list(lacking))}."
        return True, f"Weighted by {quoted(self.columns.roles.weight)}."

    def fair_weights(self, weighted: bool, *, against_outcome: bool) -> np.ndarray:
        """Survey weights, and 0 for a row whose topics its own label could have shaped."""
        weights = self.survey_weights(weighted) * self.results["finding_weight"].to_numpy()
        if against_outcome and self.saw_outcome is not None:
            return weights * ~self.saw_outcome
        return weights

    def n_coded_in_view(self, among: np.ndarray) -> int:
        return 0 if self.saw_outcome is None else int((self.saw_outcome & among).sum())

    def named(self, table: pd.DataFrame, first: Sequence[str]) -> pd.DataFrame:
        """Swap positions of topics for their ids and names, and put the `first` columns before them."""
        topics = self.topics.iloc[table["topic"]]
        table = table.assign(topic=topics.index.to_numpy(), name=topics["name"].array).reset_index(drop=True)
        if "headline" in table:
            table["weak_topic"] = table["topic"].isin(self.never_lead)
            table["refuted"] = table["topic"].isin(self.refuted) | table.get("refuted", False)
            table["headline"] &= ~table["weak_topic"] & ~table["refuted"]
        keys = [*first, "topic", "name"]
        return table[[*keys, *table.columns.drop(keys)]]


class Base:
    """The rows behind a finding.

    `counted` marks the answers that pass the filters: plain counts are of those. `rows` are the ones among
    them that may be tested and have a value in every column needed: estimates rest on those.
    """

    def __init__(
        self,
        data: Observations,
        needed: Sequence[str],
        measure: Measure | None,
        controls: Sequence[str],
        filters: Filters | None,
        weighted: bool,
        among: np.ndarray | bool = True,
    ) -> None:
        if measure is not None and measure not in get_args(Measure):
            raise InputError(
                f"There is no measure {measure!r}. Choose among: {quoted_list(get_args(Measure))}."
            )
        if measure in TONE_COUNTED and not data.felt:
            raise InputError("This study has no tone, so it has no complaints or praise. Count mentions.")
        controls = [controls] if isinstance(controls, str) else list(controls)
        self.data = data
        self.measure = measure or data.default_measure
        self.control_names = controls
        self.filters = filters
        fair = (data.results["finding_weight"] > 0).to_numpy()
        if not fair.any():
            raise InputError(data.basis)
        readable = data.has_shares if self.measure == "share" else data.answered
        self.passing = data.columns.passing(filters) & among
        self.weighted, weighting = data.weighting(weighted, self.passing)
        self.counted = self.passing & data.answered
        eligible = self.passing & readable & fair

        against_outcome = data.outcome_name in (*needed, *controls, *(filters or ()))
        weights = data.fair_weights(self.weighted, against_outcome=against_outcome)
        n_coded = data.n_coded_in_view(eligible) if against_outcome else 0
        complete = eligible & (weights > 0)
        for name in (*needed, *controls):
            complete &= data.columns.known(name)
        self.rows = np.flatnonzero(complete)
        if len(self.rows) < 3:
            raise InputError(
                "Fewer than three rows pass the filters and have every value needed. Loosen them."
            )
        n_incomplete = int(eligible.sum()) - n_coded - len(self.rows)
        n_usable = len(self.rows)
        if n_usable > MOST_ROWS:
            self.rows = np.sort(np.random.default_rng(0).choice(self.rows, MOST_ROWS, replace=False))

        self.sample = Sample(weights[self.rows], data.results["unit"].to_numpy()[self.rows])
        self.raised = data.raised_by_tone[TONE_COUNTED[measure]] if measure in TONE_COUNTED else data.raised
        if self.measure == "share":
            self.amounts = data.shares.to_numpy()[self.rows].astype(float)
        else:
            self.amounts = self.raised[self.rows].toarray().astype(float)
        self.controls = data.columns.control_matrix(controls, self.rows)

        held_out = not fair[readable].all()
        self.basis = basis_in_words(len(self.rows), int(data.answered.sum()), filters, held_out)
        departures = [
            (weighting, "weighted" if self.weighted else "", weighting),
            (controls, "adjusted", f"Adjusted for {quoted_list(controls, len(controls))}."),
            (held_out, "from held-out rows", ""),
            (n_coded, "without coded rows", coded_in_view(n_coded)),
            (n_usable > MOST_ROWS, "from a sample", f"A random {MOST_ROWS:,} of {n_usable:,} rows are used."),
            (n_incomplete, "", f"Rows left out for a missing value or weight: {n_incomplete:,}."),
        ]
        self.estimated = ", ".join(label for holds, label, _ in departures if holds and label)
        self.remarks = [remark for holds, _, remark in departures if holds and remark]

    def controlling(self, further: np.ndarray) -> "Base":
        base = copy(self)
        base.controls = np.hstack([self.controls, further])
        return base

    def counts(self, members: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
        """For groups (all rows, G): how many answers raise each topic, flat by group, and out of how many."""
        rows = np.flatnonzero(self.counted)
        members = members[rows].astype(np.int32)
        mentions = (members.T @ self.raised[rows]).toarray()
        return mentions.ravel(), np.repeat(members.getnnz(axis=0), mentions.shape[1])

    def findings(
        self, question: Question, table: pd.DataFrame, description: str, n_tests: int, **parts: Any
    ) -> Findings:
        unit = self.data.columns.roles.unit
        clustered = f", clustered by {quoted(unit)}" if unit else ""
        remarks = [
            f"95% intervals cover the sampling of documents{clustered}. They take each document's topics as "
            "given, and show association, not cause."
        ]
        if n_tests:
            remarks.append(
                f"Adjusted p-values hold the false-discovery rate at 5% over {counted(n_tests, 'test')}."
            )
        else:
            remarks.append("Nothing could be tested.")
        remarks += self.remarks
        if self.data.is_checked:
            remarks.append("Tests are of the answers as listed, not of checked counts.")
        return Findings(
            table,
            len(self.rows),
            self.sample.n_units,
            self.basis,
            " ".join(remarks),
            description,
            question,
            self.measure,
            estimated=self.estimated,
            filters=self.filters,
            controls=self.control_names,
            checked=self.data.is_checked,
            **parts,
        )


def with_best_count(table: pd.DataFrame, checked: pd.DataFrame) -> pd.DataFrame:
    """Add `count`: the corrected count, or else `mentions`. `checked` has a row for each of the table's."""
    checked = checked.set_axis(table.index)
    return table.assign(
        checked=checked["checked"],
        count=checked["estimate"].round().fillna(table["mentions"]).astype(int),
        count_low=checked["low"].round(),
        count_high=checked["high"].round(),
    )


def basis_in_words(n: int, n_answers: int, filters: Filters | None, held_out: bool) -> str:
    words = f"All {counted(n, 'answer')}" if n == n_answers else f"{n:,} of {counted(n_answers, 'answer')}"
    if filters:
        words += ", after the filter"
    if held_out:
        return (
            f"{words}. Labels shaped the topics, so estimates use only rows that were held out or have none."
        )
    return f"{words}."


def coded_in_view(n_rows: int) -> str:
    return (
        f"Left out of comparisons with the outcome, though counted: {counted(n_rows, 'row')} that a person "
        "coded with the outcome in view, or that repeat such a text."
    )
