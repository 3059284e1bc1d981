"""The rows behind a finding, and the words that say what it rests on."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.analysis.regression import Sample
from ntma.errors import InputError
from ntma.study.columns import Filters, control_matrix, passing

if TYPE_CHECKING:
    from ntma.study.study import Study

MOST_ROWS = 100_000


@dataclass(frozen=True)
class Findings:
    table: pd.DataFrame
    n: int
    n_units: int
    basis: str
    note: str
    measure: str
    reference: str | None = None
    tests: pd.DataFrame | None = None

    def _repr_html_(self) -> str:
        words = html.escape(f"{self.measure}. Basis: {self.basis} {self.note}")
        return f"{self.table._repr_html_()}<p>{words}</p>"


def survey_weights(study: "Study", weighted: bool) -> np.ndarray:
    weights = study.corpus.weights if weighted else None
    return np.ones(len(study.results)) if weights is None else weights


class Evidence:
    """The honest rows that have topics, pass the filters and have a value in every column needed."""

    def __init__(
        self,
        study: "Study",
        needed: Sequence[pd.Series],
        controls: Sequence[str],
        filters: Filters | None,
        weighted: bool,
    ) -> None:
        if study.finding_rows.empty:
            raise InputError(study.findings_basis)
        self.study, controls = study, [controls] if isinstance(controls, str) else controls
        weights = survey_weights(study, weighted) * study.finding_rows.reindex(
            study.results.index, fill_value=0
        )
        eligible = (
            (study.results["finding_weight"] > 0).to_numpy() & study.has_topics & passing(study, filters)
        )
        complete = eligible & (weights > 0).to_numpy()
        for values in (*needed, *map(study.values, controls)):
            complete &= values.notna().to_numpy()
        self.rows = np.flatnonzero(complete)
        if len(self.rows) < 3:
            raise InputError(
                "Fewer than three rows pass the filters and have every value needed. Loosen them."
            )

        self._remarks = self._describe(controls, weighted, int(eligible.sum()) - len(self.rows))
        if len(self.rows) > MOST_ROWS:
            self._remarks.append(f"A random {MOST_ROWS:,} of {len(self.rows):,} rows are used.")
            self.rows = np.sort(np.random.default_rng(0).choice(self.rows, MOST_ROWS, replace=False))
        self.sample = Sample(weights.to_numpy()[self.rows], study.results["unit"].to_numpy()[self.rows])
        self.shares = study.shares.to_numpy()[self.rows].astype(float)
        self.controls = control_matrix(study, controls, self.rows)

    def named(self, table: pd.DataFrame, first: Sequence[str]) -> pd.DataFrame:
        """Swap positions in `shares` for topic ids and names, and put the `first` columns before them."""
        topics = self.study.topics.iloc[table["topic"]]
        table = table.assign(topic=topics.index.to_numpy(), name=topics["name"].array).reset_index(drop=True)
        keys = [*first, "topic", "name"]
        return table[[*keys, *table.columns.drop(keys)]]

    def findings(
        self,
        table: pd.DataFrame,
        measure: str,
        reference: str | None = None,
        tests: pd.DataFrame | None = None,
    ) -> Findings:
        tested = table if tests is None else tests
        correction = (
            f"Adjusted p-values hold the false-discovery rate at 5% over {tested['p'].count():,} tests."
        )
        note = " ".join([self._remarks[0], correction, *self._remarks[1:]])
        basis = self.study.findings_basis
        return Findings(table, len(self.rows), self.sample.n_units, basis, note, measure, reference, tests)

    def _describe(self, controls: Sequence[str], weighted: bool, incomplete: int) -> list[str]:
        roles = self.study.corpus.roles
        clustered = f", clustered by “{roles.unit}”" if roles.unit else ""
        remarks = [
            f"95% intervals cover the sampling of documents{clustered}. They take the topics and each "
            "document's shares as given, and show association, not cause."
        ]
        if weighted and roles.weight:
            remarks.append(f"Weighted by “{roles.weight}”.")
        if controls:
            remarks.append(f"Adjusted for {', '.join(f'“{name}”' for name in controls)}.")
        if incomplete:
            remarks.append(f"Rows left out for a missing value or weight: {incomplete:,}.")
        return remarks
