"""Banner tables: headings and codes down the side, groups across, and letters where two groups differ."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis import effects
from ntma.corpus.wording import counted, quoted
from ntma.errors import InputError
from ntma.study.anonymity import SMALLEST_GROUP
from ntma.study.columns import Filters, Membership
from ntma.study.findings.groups import ALL_OTHERS, GROUPS_KEPT, MEASURED, few_groups
from ntma.study.observations import Base, Observations, basis_in_words

TOTAL = "Total"
OTHER = "Other (no topic)"
LETTERS = (
    "A letter says that the share is above that of the group with that letter. Each pair of a column's "
    "groups is tested as on Groups, and Benjamini and Hochberg's correction holds the false-discovery rate "
    f"at 5% over all rows and pairs of that column. Groups under {effects.SMALL_BASE} answers (†) are "
    "not tested."
)


@dataclass(frozen=True)
class Banner:
    """`table` has a row for each cell, in the order of printing."""

    down: pd.DataFrame  # kind, topic, name, heading
    across: pd.DataFrame  # column, group, letter, base, weighted_base, small_base
    table: pd.DataFrame  # those, and count, rate and letters
    weighted: bool
    description: str
    basis: str
    note: str

    def grid(self, figure: str) -> np.ndarray:
        """One column of `table`, as rows `down` by groups `across`."""
        return self.table[figure].to_numpy().reshape(len(self.down), len(self.across))


@dataclass(frozen=True)
class _Span:
    """The printed groups of one column."""

    column: str
    names: pd.Index
    members: sparse.csr_matrix  # (rows, groups)
    above: np.ndarray  # (rows down, groups, groups): whether the one is clearly above the other


def crosstab(
    data: Observations,
    columns: str | Sequence[str],
    *,
    measure: Literal["mentions", "complaints", "praise"] = "mentions",
    filters: Filters | None = None,
    weighted: bool = True,
    smallest: int = SMALLEST_GROUP,
) -> Banner:
    """Groups with fewer than `smallest` answers are left out, as their figures could identify someone."""
    if measure not in ("mentions", "complaints", "praise"):
        raise InputError("A banner counts answers. Choose the measure “mentions”, “complaints” or “praise”.")
    everyone = Base(data, [], measure, (), filters, weighted)
    n = int(everyone.counted.sum())
    if n < smallest:
        raise InputError(f"Fewer than {smallest} answers pass the filters, too few to show. Loosen them.")
    down, marks = _side(everyone)

    all_rows = sparse.csr_matrix(np.ones((len(everyone.counted), 1), bool))
    spans = [_Span(TOTAL, pd.Index([TOTAL]), all_rows, np.zeros((len(down), 1, 1), bool))]
    remarks = [LETTERS, *everyone.remarks]
    for column in dict.fromkeys([columns] if isinstance(columns, str) else columns):
        base = Base(data, [column], measure, (), filters, weighted)
        spans.append(_span(base, column, marks, smallest))
        remarks += base.remarks

    rows = np.flatnonzero(everyone.counted)
    members = sparse.hstack([span.members for span in spans], format="csr")[rows].astype(float)
    weights = data.survey_weights(everyone.weighted)[rows]
    weighted_members = sparse.diags(weights / weights.mean()) @ members
    across = _across(spans, members, weighted_members)
    with np.errstate(invalid="ignore"):
        rates = (marks[rows].T @ weighted_members).toarray() / across["weighted_base"].to_numpy()
    table = down.merge(across, how="cross").assign(
        count=(marks[rows].T @ members).toarray().ravel().astype(int),
        rate=rates.ravel(),
        letters=_letters(spans, across["letter"].to_numpy()).ravel(),
    )
    if "held-out" in everyone.estimated:
        remarks.append(
            "Labels shaped the topics, so the tests use only rows that were held out or have none."
        )
    if data.is_checked:
        remarks.append("Figures are of the answers as listed, not checked counts.")
    return Banner(
        down,
        across,
        table,
        weighted=everyone.weighted,
        description=f"{MEASURED[measure]}, in each group",
        basis=basis_in_words(n, int(data.answered.sum()), filters, held_out=False),
        note=" ".join(dict.fromkeys(remarks)),
    )


def _side(base: Base) -> tuple[pd.DataFrame, sparse.csr_matrix]:
    """The rows to print, and the answers that each counts. Subjects come first, and then the largest."""
    topics = base.data.topics.reindex(columns=["name", "heading", "is_subject", "within"]).reset_index(
        names="topic"
    )
    topics["is_subject"] = topics["is_subject"].ne(False)
    topics["size"] = base.counted @ base.raised
    topics = topics.sort_values(["is_subject", "size"], ascending=False, kind="stable")
    topics = topics.loc[list(_nested(topics, topics[~topics["within"].isin(topics["topic"])]))]
    raised = base.raised.tocsc()

    blocks = [codes for _, codes in topics.groupby("heading", sort=False)]
    blocks += [topics.loc[[position]] for position in topics.index[topics["heading"].isna()]]
    nets = [raised[:, codes.index].getnnz(axis=1) > 0 for codes in blocks]
    ranks = [
        (codes["is_subject"].any(), (net & base.counted).sum())
        for codes, net in zip(blocks, nets, strict=True)
    ]

    rows: list[tuple[object, ...]] = []
    marks = []
    for at in sorted(range(len(blocks)), key=ranks.__getitem__, reverse=True):
        codes = blocks[at]
        heading = codes["heading"].iloc[0]
        if len(codes) > 1 or (pd.notna(heading) and heading != codes["name"].iloc[0]):
            rows.append(("heading", None, heading, heading))
            marks.append(sparse.csc_matrix(nets[at][:, None]))
        else:  # a heading that only repeats its one code
            heading = None
        rows += [("topic", code.topic, code.name, heading) for code in codes.itertuples()]
        marks.append(raised[:, codes.index])
    if base.measure == "mentions":
        rows.append(("other", None, OTHER, None))
        marks.append(sparse.csc_matrix(raised.getnnz(axis=1)[:, None] == 0))
    down = pd.DataFrame(rows, columns=["kind", "topic", "name", "heading"])
    return down.astype({"topic": "Int64", "heading": "str"}), sparse.hstack(marks, format="csr", dtype=float)


def _nested(topics: pd.DataFrame, outer: pd.DataFrame) -> Iterator[Hashable]:
    """The index of `outer`, with each topic followed by its sub-codes."""
    for position, topic in outer["topic"].items():
        yield position
        yield from _nested(topics, topics[topics["within"].isin([topic])])


def _span(base: Base, column: str, marks: sparse.csr_matrix, smallest: int) -> _Span:
    groups = few_groups(base, column, GROUPS_KEPT + 1)
    sizes = groups.members[base.counted].getnnz(axis=0)
    shown = np.flatnonzero(sizes >= max(smallest, 1))
    if n_hidden := int(np.count_nonzero(sizes)) - len(shown):
        base.remarks.append(
            f"Left out of {quoted(column)}, though in the total: {counted(n_hidden, 'group')} of fewer than "
            f"{smallest} answers."
        )
    if groups.overlapping:
        base.remarks.append(
            f"An answer can be in several groups of {quoted(column)}, so they get no letters."
        )
        above = np.zeros((marks.shape[1], len(shown), len(shown)), bool)
    else:
        above = _clearly_above(base, groups, shown, marks[base.rows].toarray())
    return _Span(column, groups.names[shown], groups.members[:, shown], above)


def _clearly_above(base: Base, groups: Membership, shown: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """Each pair's test is that of `compare` with one of the two as its reference."""
    present, codes = np.unique(groups.members[base.rows].indices, return_inverse=True)
    solid = (np.bincount(codes) >= effects.SMALL_BASE) & (groups.names[present] != ALL_OTHERS)
    tested = np.flatnonzero(solid & np.isin(present, shown))
    above = np.zeros((amounts.shape[1], len(shown), len(shown)), bool)
    if len(tested) < 2:
        return above
    pairs = []
    for reference in tested[:-1]:
        means, differences = effects.group_shares(amounts, codes, base.controls, base.sample, reference)
        differences = differences.assign(group=means["group"], reference=reference)
        pairs.append(differences[means["group"].isin(tested[tested > reference])])
    clear = effects.corrected(pd.concat(pairs)).query("significant")

    places = np.searchsorted(shown, present)
    higher = np.where(clear["estimate"] > 0, clear["group"], clear["reference"])
    lower = np.where(clear["estimate"] > 0, clear["reference"], clear["group"])
    above[clear["topic"], places[higher], places[lower]] = True
    return above


def _across(spans: list[_Span], members: sparse.csr_matrix, weighted: sparse.csr_matrix) -> pd.DataFrame:
    across = pd.DataFrame(
        [(span.column, name) for span in spans for name in span.names], columns=["column", "group"]
    )
    bases = members.getnnz(axis=0)
    return across.assign(
        letter=["", *map(_letter, range(len(across) - 1))],
        base=bases,
        weighted_base=np.ones(weighted.shape[0]) @ weighted,
        small_base=bases < effects.SMALL_BASE,
    )


def _letter(place: int) -> str:
    """After Z comes A2, so that letters written together can still be told apart."""
    lap, letter = divmod(place, len(ascii_uppercase))
    return ascii_uppercase[letter] + (str(lap + 1) if lap else "")


def _letters(spans: list[_Span], letters: np.ndarray) -> np.ndarray:
    """(rows down, groups across)."""
    ends = np.cumsum([len(span.names) for span in spans])
    columns = []
    for span, own in zip(spans, np.split(letters, ends[:-1]), strict=True):
        for group in range(len(span.names)):
            columns.append(["".join(own[beaten]) for beaten in span.above[:, group]])
    return np.array(columns, dtype=object).T
