"""What goes with the outcome, ranked by how many raise a topic times the gap in their outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis import effects
from ntma.analysis.regression import LEVEL
from ntma.corpus.wording import quoted
from ntma.errors import InputError
from ntma.study.columns import Filters, kind_of
from ntma.study.findings.groups import check_identified, group_tables
from ntma.study.findings.length import length_controls, marked_for_length
from ntma.study.observations import (
    FEELINGS,
    TONE_COUNTED,
    TONES,
    Base,
    Findings,
    Measure,
    Observations,
    with_best_count,
)

FEWEST_RAISING = 10  # for a headline
MOST_LABELS_BY_TONE = 11
# The least correlation with tone at which an outcome is a verdict. Mere queues differ a little in tone too.
VERDICT_FROM = {"number": 0.1, "category": 0.3}
MIRRORS_CHECKED = 3


@dataclass(frozen=True)
class _Outcomes:
    """A score as one column, or a column of 0 and 1 for each class or tag."""

    names: pd.Index
    values: sparse.csc_matrix
    sizes: np.ndarray
    kind: str


@dataclass(frozen=True)
class _Mentions:
    """Kinds of mention, and the ways of raising a topic that they add up to."""

    kinds: np.ndarray  # (K, rows): 0 where a topic is not raised
    ways: np.ndarray  # (ways, kinds) of 0 and 1
    counts: np.ndarray  # (ways, K), among all the answers counted

    @classmethod
    def plain(cls, base: Base) -> "_Mentions":
        raised = base.data.raised
        kinds = raised[base.rows].T.toarray().astype(np.int8)
        return cls(kinds, np.array([[0, 1]]), np.array([base.counted @ raised]))

    @classmethod
    def by_tone(cls, base: Base) -> "_Mentions":
        """A mention with no feeling stays of kind 1: it counts for no tone, but is not silence either."""
        kinds = cls.plain(base).kinds
        for code, feeling in enumerate(FEELINGS, 2):
            kinds[base.data.felt[feeling][base.rows].T.nonzero()] = code
        ways = np.array([[0, 0, *(feeling in own for feeling in FEELINGS)] for own in TONES.values()])
        counts = np.array([base.counted @ raised for raised in base.data.raised_by_tone.values()])
        return cls(kinds, ways, counts)


def drivers(
    data: Observations,
    *,
    measure: Measure | None = None,
    controls: Sequence[str] = (),
    filters: Filters | None = None,
    weighted: bool = True,
) -> Findings:
    """The topics that go with each label, or with a higher or lower score."""
    column = data.outcome_name
    if column is None:
        raise InputError("This study has no label, so nothing to find drivers of. Compare groups instead.")
    if column in ([controls] if isinstance(controls, str) else controls):
        raise InputError(f"{quoted(column)} is the outcome, so it cannot be a control too. Remove it.")
    if measure in TONE_COUNTED:
        raise InputError("Drivers give complaints and praise together, in `by_tone`. Leave `measure` out.")
    base = Base(data, [column], measure, controls, filters, weighted)
    outcomes = _outcomes(base, column)
    if base.measure == "share":
        return _by_share(base, column, outcomes)
    return _by_mentions(base, column, outcomes)


def _outcomes(base: Base, column: str) -> _Outcomes:
    values = base.data.columns.values(column).iloc[base.rows]
    n = len(base.rows)
    if kind_of(values) == "number":
        varies = values.nunique() > 1
        outcomes = _Outcomes(
            pd.Index([column]), sparse.csc_matrix(values.to_frame()), np.array([n]), "number"
        )
    else:
        labels = base.data.columns.membership(column).among(base.rows)
        sizes = labels.members.getnnz(axis=0)
        varies = (sizes < n).any()
        outcomes = _Outcomes(labels.names, labels.members.tocsc().astype(float), sizes, "category")
    if not varies:
        raise InputError(
            "These rows all have the same label, so no topic can go with it. Loosen the filters."
        )
    return outcomes


def _by_share(base: Base, column: str, outcomes: _Outcomes) -> Findings:
    if outcomes.kind == "number":
        table = effects.score_slopes(
            base.amounts, outcomes.values.toarray()[:, 0], base.controls, base.sample
        )
        table["outcome"] = 0
        description = f"The difference in {quoted(column)} that goes with 10 points more of the topic"
    else:
        means, table = group_tables(base, base.data.columns.membership(column).among(base.rows), None)
        rest = means["estimate"] - table["estimate"]
        table = table.assign(share=means["estimate"], share_rest=rest, outcome=means["group"])
        description = "The topic's share of text among a label's documents, minus its share among the rest"
    check_identified(base, table["estimate"], "the label")
    table = effects.corrected(table).assign(n=outcomes.sizes[table["outcome"]])
    table["small_base"] = table["n"] < effects.SMALL_BASE
    table["length"] = False
    table["headline"] = table["significant"] & ~table["small_base"]
    table = _ranked(base, table, outcomes, table["estimate"])
    return base.findings("drivers", table, description, table["p"].count(), column=column)


def _by_mentions(base: Base, column: str, outcomes: _Outcomes) -> Findings:
    data = base.data
    pleased = _direction_of_praise(base, outcomes)
    tones = [np.empty((len(base.rows), 0))] * len(data.topics)
    mentions = [_Mentions.plain(base)]
    if data.passages is not None and pleased.any():
        tones = list(effects.other_tones(data.passages, base.rows, len(data.results)))
        mentions.append(_Mentions.by_tone(base))
        base.remarks.append(
            "Gaps allow for the tone of each text's other passages, but can still be partly general mood."
        )
    table = _all_gaps(base, outcomes, tones, mentions)
    check_identified(base, table["estimate"], "the label")
    at_equal_length = None
    if table["significant"].any() and (lengths := length_controls(base)).size:
        at_equal_length = _all_gaps(base.controlling(lengths), outcomes, tones, mentions)
    table = marked_for_length(base, table, at_equal_length)
    solid = (table["n_raising"] >= FEWEST_RAISING) & (table["n"] >= effects.SMALL_BASE)
    table["headline"] = table["significant"] & solid & ~table["length"]

    by_tone = None
    toned = table[table["tone"].notna()]
    if len(toned):  # a complaint that goes with a better outcome is nothing to fix
        expected = toned["tone"].map({"complaint": -1, "neutral": 0, "praise": 1}) * pleased[toned["outcome"]]
        toned = toned.assign(headline=toned["headline"] & (expected * toned["estimate"] >= 0))
        if outcomes.kind == "number":
            toned = _without_mirrors(base, toned, outcomes, tones, mentions[1])
        by_tone = _ranked(base, toned, outcomes, toned["impact"].abs())

    overall = table[table["tone"].isna()].drop(columns="tone")
    if data.is_checked:
        overall = with_best_count(overall, data.checked_counts(base.counted).iloc[overall["topic"]])
    if outcomes.kind == "number":
        overall = _without_mirrors(base, overall, outcomes, tones, mentions[0])
        what = quoted(column)
    else:
        overall = _with_rates_by_label(base, overall, outcomes)
        what = "the share that has the label"
    overall = _ranked(base, overall, outcomes, overall["impact"])
    description = f"The gap in {what} between answers that raise the topic and those that do not"
    return base.findings("drivers", overall, description, table["p"].count(), column=column, by_tone=by_tone)


def _with_rates_by_label(base: Base, table: pd.DataFrame, outcomes: _Outcomes) -> pd.DataFrame:
    """How many raise the topic among the label's rows, and among the rest."""
    weights = base.sample.weights
    at = (table["outcome"], table["topic"])
    inside = outcomes.values.T @ (base.amounts * weights[:, None])
    mass = (outcomes.values.T @ weights)[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        rest = (weights @ base.amounts - inside) / (weights.sum() - mass)
    return table.assign(share=(inside / mass)[at], share_rest=rest[at])


def _all_gaps(
    base: Base, outcomes: _Outcomes, tones: Sequence[np.ndarray], mentions: Sequence[_Mentions]
) -> pd.DataFrame:
    """The plain gaps, whose `tone` is missing, and any by tone, as one family of tests."""
    plain, *by_tone = (_gaps(base, outcomes, tones, each) for each in mentions)
    tables = [plain.assign(tone=None)]
    for table in by_tone:
        tables.append(table.assign(tone=np.array(list(TONES))[table["way"]]).query("n_raising > 0"))
    return effects.corrected(pd.concat(tables, ignore_index=True))


def _gaps(base: Base, outcomes: _Outcomes, tones: Sequence[np.ndarray], mentions: _Mentions) -> pd.DataFrame:
    """`tones` are each topic's own controls."""
    controls = (np.hstack([base.controls, own]) for own in tones)
    kinds = zip(mentions.kinds, controls, strict=True)
    table = effects.outcome_gaps(kinds, mentions.ways, outcomes.values, base.sample)
    n = outcomes.sizes[table["outcome"]]
    if outcomes.kind == "number":
        table["plain_gap"] = _plain_gaps(base, outcomes, mentions)[table["way"], table["topic"]]
    return table.assign(
        mentions=mentions.counts[table["way"], table["topic"]],
        out_of=int(base.counted.sum()),
        n=n,
        small_base=np.minimum(n, table["n_raising"]) < effects.SMALL_BASE,
    )


def _plain_gaps(base: Base, outcomes: _Outcomes, mentions: _Mentions) -> np.ndarray:
    """(ways, K): the gaps in a score with nothing allowed for, as a reader of the file would find them."""
    weights = base.sample.weights
    n_kinds = mentions.ways.shape[1]
    scores = weights * outcomes.values.toarray()[:, 0]
    mass = np.column_stack([np.bincount(kinds, weights, n_kinds) for kinds in mentions.kinds])
    sums = np.column_stack([np.bincount(kinds, scores, n_kinds) for kinds in mentions.kinds])
    with np.errstate(invalid="ignore"):
        return (mentions.ways @ sums) / (mentions.ways @ mass) - sums[0] / mass[0]


def _direction_of_praise(base: Base, outcomes: _Outcomes) -> np.ndarray:
    """For each outcome, 1 if it rises with the tone of texts, -1 if it falls, and 0 if it is no verdict."""
    data = base.data
    if data.passages is None or not data.felt or len(outcomes.names) > MOST_LABELS_BY_TONE:
        return np.zeros(len(outcomes.names))
    tone = data.passages.of_texts(len(data.results))
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = np.corrcoef(tone[base.rows], outcomes.values.toarray().T)[0, 1:]
    least = max(VERDICT_FROM[outcomes.kind], 3 / np.sqrt(len(base.rows)))
    return np.where(np.abs(correlation) >= least, np.sign(correlation), 0)


def _without_mirrors(
    base: Base, table: pd.DataFrame, outcomes: _Outcomes, tones: Sequence[np.ndarray], mentions: _Mentions
) -> pd.DataFrame:
    """If one topic lowers the score, raising any other goes with a higher one. That is no headline.

    So a gap on the other side from the leader's must hold when the leader's topic is held fixed.
    """
    clear = table[table["headline"]].sort_values("impact", key=abs, ascending=False)
    if clear.empty:
        return table
    leader = clear.iloc[0]
    opposite = clear[(clear["estimate"] * leader["estimate"] < 0) & (clear["topic"] != leader["topic"])]
    held = mentions.ways.T[mentions.kinds[leader["topic"]]]
    mirrors = []
    for row in opposite.head(MIRRORS_CHECKED).itertuples():
        controls = np.hstack([base.controls, tones[row.topic], held])
        kinds = [(mentions.kinds[row.topic], controls)]
        again = effects.outcome_gaps(kinds, mentions.ways, outcomes.values, base.sample).iloc[row.way]
        if not (again["p"] < LEVEL / MIRRORS_CHECKED and again["estimate"] / row.estimate > 0.5):
            mirrors.append(row.Index)
    if mirrors:  # then the weaker ones, which were not checked, are suspect too
        mirrors.extend(opposite.index[MIRRORS_CHECKED:])
    return table.assign(headline=table["headline"] & ~table.index.isin(mirrors))


def _ranked(base: Base, table: pd.DataFrame, outcomes: _Outcomes, size: pd.Series) -> pd.DataFrame:
    table = table.iloc[np.lexsort([-size, table["outcome"]])]
    table = table.assign(label=outcomes.names[table["outcome"]]).drop(
        columns=["outcome", "way"], errors="ignore"
    )
    first = ["label", "tone"] if "tone" in table else ["label"]
    return base.data.named(table, first)
