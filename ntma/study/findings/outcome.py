"""The outcome itself, by period or by wave. No topic is involved, so rows with no comment count too."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ntma.analysis import effects
from ntma.analysis.regression import Sample
from ntma.study.mentions import rating_of
from ntma.study.observations import MOST_ROWS, Base

MOST_LABELS = 5  # that one chart can tell apart


@dataclass(frozen=True)
class OutcomeRows:
    """A score as one column of values, or the commonest labels as columns of 0 and 1."""

    rows: np.ndarray
    values: np.ndarray
    names: pd.Index
    is_share: bool
    sample: Sample

    @classmethod
    def of(cls, base: Base, among: np.ndarray) -> "OutcomeRows | None":
        """Those of a mask that pass the base's filters. None if the study or these rows have no outcome."""
        data = base.data
        if data.outcome_name is None:
            return None
        weights = data.survey_weights(base.weighted)
        rows = np.flatnonzero(among & base.passing & data.columns.known(data.outcome_name) & (weights > 0))
        if len(rows) < 3:
            return None
        if len(rows) > MOST_ROWS:
            rows = np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False)
        sample = Sample(weights[rows], data.results["unit"].to_numpy()[rows])
        if (scores := rating_of(data)) is not None:
            return cls(rows, scores[rows, None], pd.Index([data.outcome_name]), False, sample)
        labels = data.columns.membership(data.outcome_name).among(rows)
        largest = np.sort(np.argsort(-labels.members.getnnz(axis=0), kind="stable")[:MOST_LABELS])
        values = labels.members[:, largest].toarray().astype(float)
        return cls(rows, values, labels.names[largest], True, sample)

    def means(self, groups: np.ndarray) -> pd.DataFrame:
        """`groups` are codes over all rows."""
        present, codes = np.unique(groups[self.rows], return_inverse=True)
        no_controls = np.empty((len(codes), 0))
        means = effects.group_contrasts(self.values, codes, np.eye(len(present)), no_controls, self.sample)
        if self.is_share:
            table = effects.mean_shares(means, self.values, codes, self.sample)
        else:
            n = np.bincount(codes)
            table = effects.as_tests(means)
            table = table.assign(group=np.arange(len(n)), n=n, small_base=n < effects.SMALL_BASE)
        table = table.assign(group=present[table["group"]], label=self.names[table["topic"]])
        columns = ["group", "label", "estimate", "low", "high", "n", "small_base"]
        return table[columns].assign(is_share=self.is_share)

    def change(self, earlier: np.ndarray, later: np.ndarray) -> pd.DataFrame | None:
        """From the rows of one mask to those of another. None if either has too few to read."""
        at = np.flatnonzero((earlier | later)[self.rows])
        codes = later[self.rows[at]].astype(int)
        if np.bincount(codes, minlength=2).min() < effects.SMALL_BASE:
            return None
        contrasts = np.array([[1, 0], [0, 1], [-1, 1]])
        no_controls = np.empty((len(at), 0))
        found = effects.group_contrasts(self.values[at], codes, contrasts, no_controls, self.sample.take(at))
        tests = effects.corrected(effects.as_tests(found[2:])).drop(columns="topic")
        tests.insert(0, "label", self.names)
        return tests.assign(before=found.value[0], after=found.value[1], is_share=self.is_share)
