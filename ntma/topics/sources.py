"""Which passages count for a topic, and so which texts raise it.

Each topic has a source: a small tree whose leaves are detectors, and whose other nodes are what people and
coders did to them. A text raises the topic when one of its passages has a strength of 1 or more.

Trees share branches, as the parts of a split do. Whatever walks them must visit each node once, or every
round of splitting and merging would double its work.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial, reduce
from typing import Any, ClassVar, NamedTuple, NoReturn
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.errors import InputError
from ntma.topics.detectors import Detectors, raising
from ntma.topics.features import PassageFeatures, unit
from ntma.topics.teaching import Detector, Numbers, Parts, corrected
from ntma.topics.wording import Wording, said_in

WHOLE_TEXT_SHARE = 0.2  # a model without passages raises a topic that has this much of a text
OUTSIDE_PARENT = 0.75  # of a sub-code's score, in a passage that does not itself count for the parent
_DIRECTION_SAMPLE = 500
_KEPT_SCORES = 20_000_000
_JUST_SHORT = 0.999

ReadRows = Callable[[np.ndarray | None], PassageFeatures]
Said = Callable[[np.ndarray], tuple[list[str], np.ndarray]]  # the text and tone of some passages
# How a node gets its children's scores. Counting needs only those of 1 or more, the strengths, and so uses
# `ScoredPassages.dense`. A node that can lift a fainter passage asks for `ScoredPassages.scores` itself.
Scoring = Callable[["Source"], np.ndarray]
Refer = Callable[["Source"], Any]  # what stands for a child in a saved node


def features_at(features: PassageFeatures, rows: np.ndarray | None) -> PassageFeatures:
    return features if rows is None else features.take(rows)


class Counted(NamedTuple):
    passages: np.ndarray  # ascending
    strengths: np.ndarray  # from 1 up

    @classmethod
    def of(cls, strengths: np.ndarray) -> "Counted":
        passages = np.flatnonzero(strengths >= 1)
        return cls(passages, strengths[passages].astype(np.float32))


class ScoredPassages:
    """The passages of some texts, with each trained topic's strength in them."""

    def __init__(
        self,
        offsets: np.ndarray,
        strengths: sparse.spmatrix,
        digests: np.ndarray,
        answered: np.ndarray,
        features: ReadRows,
        detectors: Callable[[], Detectors],
        said: Said,
    ) -> None:
        """`features` gives those of some rows, or of all. Rows not `answered` raise nothing."""
        self.offsets = offsets
        self.strengths = strengths
        self.digests = digests
        self.answered = answered
        self.features_of = features
        self.said = said
        self._detectors = detectors
        self.n_rows = len(offsets) - 1
        self.n_passages = int(offsets[-1])
        # An edit changes few sources, so the others are not worked out again.
        self.counted = lru_cache(maxsize=8 * strengths.shape[1] + 200)(self._count)
        self.scores = lru_cache(maxsize=_KEPT_SCORES // max(self.n_passages, 1) + 2)(self._score)

    @classmethod
    def of(
        cls,
        read: Any,
        digests: np.ndarray,
        answered: np.ndarray,
        texts: pd.Series | Sequence[str],
        detectors: Detectors | None,
        read_again: ReadRows | None = None,
    ) -> "ScoredPassages":
        """`read` is an `Inference` of `texts`, or its `Results`. One without features must `read_again`."""
        if read.passages is None or detectors is None:
            return WholeTexts(read.shares * (read.n_terms > 0)[:, None], answered, digests)
        features = partial(features_at, read.features)
        said = partial(said_in, texts, read.passages, read.tone)
        offsets = read.passages.offsets
        return cls(
            offsets, read.strengths, digests, answered, read_again or features, lambda: detectors, said
        )

    @cached_property
    def features(self) -> PassageFeatures:
        """Counts need these only once a topic has been added, split or taught."""
        return self.features_of(None)

    def check_teachable(self) -> None:
        """Raise if topics cannot be added, split or taught."""

    @cached_property
    def rows(self) -> np.ndarray:
        """The row of each passage."""
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), np.diff(self.offsets))

    def dense(self, source: "Source") -> np.ndarray:
        """The strength of every passage, and 0 where it does not count."""
        counted = self.counted(source)
        dense = np.zeros(self.n_passages, np.float32)
        dense[counted.passages] = counted.strengths
        return dense

    def raised(self, source: "Source") -> np.ndarray:
        """A mask of the rows that raise the topic."""
        return raising(self.rows, self.counted(source).passages, self.n_rows)

    def raised_as_trained(self) -> np.ndarray:
        """Rows by trained topics, whatever was edited."""
        return np.array([self.raised(Trained((topic,))) for topic in range(self.strengths.shape[1])]).T

    def copies(self, digests: Iterable[int]) -> np.ndarray:
        """A mask of the rows whose texts have these digests."""
        wanted = np.fromiter(digests, np.uint64)
        firsts = np.searchsorted(self.digests, wanted, "left", self._digest_order)
        lasts = np.searchsorted(self.digests, wanted, "right", self._digest_order)
        sizes = lasts - firsts
        places = np.repeat(lasts - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
        copies = np.zeros(self.n_rows, bool)
        copies[self._digest_order[places]] = True
        return copies

    def direction(self, passages: np.ndarray) -> np.ndarray:
        """The unit mean of these passages' vectors."""
        sample = passages[:: len(passages) // _DIRECTION_SAMPLE + 1]
        return unit(self.features.vectors[sample].sum(axis=0, dtype=np.float32))

    def nearest_passages(self, rows: np.ndarray, passages: np.ndarray) -> np.ndarray:
        """For each row in a mask, the one of its own passages that is most like `passages`."""
        candidates = np.flatnonzero(rows[self.rows])
        if not len(candidates):
            return candidates
        nearness = self.features.vectors[candidates] @ self.direction(passages)
        ranked = candidates[np.argsort(-nearness, kind="stable")]
        return ranked[np.unique(self.rows[ranked], return_index=True)[1]]

    def trained(self, topics: Sequence[int]) -> Counted:
        """Each passage's greatest strength among these trained topics."""
        columns = self._by_topic[:, list(topics)]
        if len(topics) > 1:
            columns = columns.max(axis=1).tocsc()
        return Counted(columns.indices, columns.data.astype(np.float32))

    @cached_property
    def _by_topic(self) -> sparse.csc_matrix:
        return self.strengths.tocsc()

    @cached_property
    def _digest_order(self) -> np.ndarray:
        return np.argsort(self.digests, kind="stable")

    def _count(self, source: "Source") -> Counted:
        if isinstance(source, Trained):
            passages, strengths = self.trained(source.topics)
        else:
            passages, strengths = Counted.of(source.scores(self, self.dense))
        kept = self.answered[self.rows[passages]]
        return Counted(passages[kept], strengths[kept])

    def _score(self, source: "Source") -> np.ndarray:
        """As `dense`, but with how near each other passage comes to counting."""
        if isinstance(source, Trained):
            scores = self._detectors().take(np.array(source.topics)).scores(self.features).max(axis=1)
        else:
            scores = source.scores(self, self.scores)
        strengths = self.dense(source)
        return np.where(strengths > 0, strengths, scores.clip(max=_JUST_SHORT))


class WholeTexts(ScoredPassages):
    """For a format-1 model, which has no passages. Merged topics add their shares."""

    def __init__(self, shares: np.ndarray, answered: np.ndarray, digests: np.ndarray) -> None:
        self._shares = shares
        offsets = np.arange(len(shares) + 1)
        no_strengths = sparse.csc_matrix(shares.shape)
        refuse = self.check_teachable
        super().__init__(offsets, no_strengths, digests, answered, refuse, refuse, refuse)

    def trained(self, topics: Sequence[int]) -> Counted:
        share = self._shares[:, list(topics)].sum(axis=1)
        return Counted.of(np.where(share >= WHOLE_TEXT_SHARE, share / WHOLE_TEXT_SHARE, 0))

    def check_teachable(self, *_: object) -> NoReturn:
        raise InputError(
            "This needs topics that were found passage by passage, which an earlier ntma could not do. "
            "Retrain the study: its names, merges and hidden topics carry over."
        )


# Sources. A trained topic's strengths are stored. The others work theirs out for every passage.


class _MadeOnce(type):
    """Equal sources are one object, so comparing two, or looking one up, walks no tree."""

    _made: ClassVar[WeakValueDictionary[tuple[Any, ...], Any]] = WeakValueDictionary()

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        source = super().__call__(*args, **kwargs)
        return cls._made.setdefault((cls, *vars(source).values()), source)


@dataclass(frozen=True, eq=False)
class Trained(metaclass=_MadeOnce):
    topics: tuple[int, ...]

    def to_json(self, refer: Refer) -> dict[str, Any]:
        return {"kind": "trained", "topics": list(self.topics)}


@dataclass(frozen=True, eq=False)
class Detected(metaclass=_MadeOnce):
    """An added topic or, with a `base`, a topic that was learned again from coded rows."""

    detector: Detector
    base: "Source | None" = None

    def scores(self, scored: ScoredPassages, of: Scoring) -> np.ndarray:
        counted_before = scored.dense(self.base) if self.base else None
        return self.detector.scores(scored.features, counted_before)

    def to_json(self, refer: Refer) -> dict[str, Any]:
        base = self.base and refer(self.base)
        return {"kind": "detected", "detector": self.detector.to_json(), "base": base}


@dataclass(frozen=True, eq=False)
class Part(metaclass=_MadeOnce):
    """One of the topics that `base` was split into."""

    base: "Source"
    parts: Parts
    index: int

    def scores(self, scored: ScoredPassages, of: Scoring) -> np.ndarray:
        return self.parts.strengths(scored.features, of(self.base))[:, self.index]

    def to_json(self, refer: Refer) -> dict[str, Any]:
        parent = refer(self.base)
        return {"kind": "part", "parent": parent, "parts": self.parts.to_json(), "index": self.index}


@dataclass(frozen=True, eq=False)
class Either(metaclass=_MadeOnce):
    """Merged topics."""

    sources: tuple["Source", ...]

    def scores(self, scored: ScoredPassages, of: Scoring) -> np.ndarray:
        return reduce(np.maximum, map(of, self.sources))

    def to_json(self, refer: Refer) -> dict[str, Any]:
        return {"kind": "either", "sources": [refer(source) for source in self.sources]}


@dataclass(frozen=True, eq=False)
class Within(metaclass=_MadeOnce):
    """A sub-code counts only in texts that raise its parent."""

    base: "Source"
    parent: "Source"
    outside: float = OUTSIDE_PARENT

    def scores(self, scored: ScoredPassages, of: Scoring) -> np.ndarray:
        relevance = np.float32(self.outside) * scored.raised(self.parent)[scored.rows]
        relevance[scored.counted(self.parent).passages] = 1
        return of(self.base) * relevance

    def to_json(self, refer: Refer) -> dict[str, Any]:
        sources = {"base": refer(self.base), "parent": refer(self.parent)}
        return {"kind": "within", "outside": self.outside} | sources


@dataclass(frozen=True, eq=False)
class Worded(metaclass=_MadeOnce):
    """Those passages of `base` that make one specific complaint or praise."""

    base: "Source"
    wording: Wording

    def scores(self, scored: ScoredPassages, of: Scoring) -> np.ndarray:
        dense = scored.dense(self.base)
        passages = np.flatnonzero(dense)
        dense[passages] *= self.wording.is_in(*scored.said(passages))
        return dense

    def to_json(self, refer: Refer) -> dict[str, Any]:
        return {"kind": "worded", "base": refer(self.base), "wording": self.wording.to_json()}


@dataclass(frozen=True, eq=False)
class Strict(metaclass=_MadeOnce):
    """Above 1, fewer passages count."""

    base: "Source"
    strictness: float

    def scores(self, scored: ScoredPassages, of: Scoring) -> np.ndarray:
        scores = of(self.base) if self.strictness > 1 else scored.scores(self.base)
        return scores / self.strictness

    def to_json(self, refer: Refer) -> dict[str, Any]:
        return {"kind": "strict", "base": refer(self.base), "strictness": self.strictness}


@dataclass(frozen=True, eq=False)
class Corrected(metaclass=_MadeOnce):
    """Passages that are very like a corrected one follow it."""

    base: "Source"
    pull: Detector

    def scores(self, scored: ScoredPassages, of: Scoring) -> np.ndarray:
        return corrected(scored.scores(self.base), self.pull.scores(scored.features))

    def to_json(self, refer: Refer) -> dict[str, Any]:
        return {"kind": "corrected", "base": refer(self.base), "pull": self.pull.to_json()}


@dataclass(frozen=True, eq=False)
class Ruled(metaclass=_MadeOnce):
    """A person's word is final for a text and its copies. A text is known only by a hash of its words."""

    kind: ClassVar[str] = "ruled"
    base: "Source"
    raising: frozenset[int]
    not_raising: frozenset[int]

    def scores(self, scored: ScoredPassages, of: Scoring) -> np.ndarray:
        dense = of(self.base) * ~scored.copies(self.not_raising)[scored.rows]
        missed = scored.copies(self.raising) & ~scored.raised(self.base)
        dense[scored.nearest_passages(missed, np.flatnonzero(dense >= 1))] = 1
        return dense

    def to_json(self, refer: Refer) -> dict[str, Any]:
        texts = {"raising": sorted(self.raising), "not_raising": sorted(self.not_raising)}
        return {"kind": self.kind, "base": refer(self.base)} | texts


@dataclass(frozen=True, eq=False)
class Kept(Ruled):
    """The texts that a topic had before a retrain, where its new detector differs. No person chose them."""

    kind: ClassVar[str] = "kept"


@dataclass(frozen=True, eq=False)
class Answers(Numbers):
    """What an outside coder said of one topic."""

    rows: np.ndarray
    passages: np.ndarray  # those of these rows that raise it

    def laid_over(self, other: "Answers", rows_of_passages: np.ndarray) -> "Answers":
        """Both, with these deciding any row that they share."""
        standing = other.passages[~np.isin(rows_of_passages[other.passages], self.rows)]
        return Answers(np.union1d(other.rows, self.rows), np.union1d(standing, self.passages))


@dataclass(frozen=True, eq=False)
class Coded(metaclass=_MadeOnce):
    """An outside coder's word on some of a study's own rows, so it stays out of an exported model."""

    base: "Source"
    answers: Answers

    def scores(self, scored: ScoredPassages, of: Scoring) -> np.ndarray:
        detected = of(self.base)
        scores = np.where(np.isin(scored.rows, self.answers.rows), 0, detected)
        scores[self.answers.passages] = detected[self.answers.passages].clip(min=1)
        return scores

    def to_json(self, refer: Refer) -> dict[str, Any]:
        return {"kind": "coded", "base": refer(self.base)} | self.answers.to_json()


Source = Trained | Detected | Part | Either | Within | Worded | Strict | Corrected | Ruled | Coded


def either(sources: Sequence[Source]) -> Source:
    trained = [source for source in sources if isinstance(source, Trained)]
    if len(trained) == len(sources):
        return Trained(tuple(sorted(topic for source in trained for topic in source.topics)))
    return Either(tuple(sources))


def without(source: Source, *kinds: type) -> Source:
    """The tree with nodes of exactly these types left out."""
    return leaving_out(*kinds)(source)


def leaving_out(*kinds: type) -> Callable[[Source], Source]:
    """`without`, for many trees that share branches."""

    @cache
    def rebuilt(source: Source) -> Source:
        if isinstance(source, Trained):
            return source
        if isinstance(source, Either):
            return Either(tuple(map(rebuilt, source.sources)))
        if source.base is None:
            return source
        if type(source) in kinds:
            return rebuilt(source.base)
        if isinstance(source, Within):
            return Within(rebuilt(source.base), rebuilt(source.parent), source.outside)
        return replace(source, base=rebuilt(source.base))

    return rebuilt


def verdicts_in(source: Source) -> dict[int, bool]:
    """By digest: whether a person ruled that the text raises this topic, or those that it was merged from."""
    if isinstance(source, Either):
        each = [verdicts_in(member) for member in source.sources]
        answered_by_all = set.intersection(*map(set, each))
        raising = {digest: True for said in each for digest, raises in said.items() if raises}
        return dict.fromkeys(answered_by_all, False) | raising
    if isinstance(source, Trained | Part | Worded) or source.base is None:
        return {}
    said = verdicts_in(source.base)
    if type(source) is Ruled:
        said |= dict.fromkeys(source.not_raising, False) | dict.fromkeys(source.raising, True)
    return said


def strictness_in(source: Source) -> float:
    """That which a person set, however they ruled on single texts."""
    if isinstance(source, Ruled):
        return strictness_in(source.base)
    return source.strictness * strictness_in(source.base) if isinstance(source, Strict) else 1


# Saving


class SourceWriter:
    """Lists each node once, after its children. What needs a node gives its place in `nodes`."""

    def __init__(self) -> None:
        self.nodes: list[dict[str, Any]] = []
        self._places: dict[Source, int] = {}

    def refer(self, source: Source) -> int:
        if source not in self._places:
            node = source.to_json(self.refer)
            self._places[source] = len(self.nodes)
            self.nodes.append(node)
        return self._places[source]


class SourceReader:
    def __init__(self, nodes: Iterable[dict[str, Any]]) -> None:
        self._sources: list[Source] = []
        for node in nodes:
            self._sources.append(self.read(node))

    def read(self, saved: int | dict[str, Any]) -> Source:
        """A place among the nodes, or a node written out, as format 2 has them all."""
        if isinstance(saved, int):
            return self._sources[saved]
        match saved["kind"]:
            case "trained":
                return Trained(tuple(saved["topics"]))
            case "either":
                return Either(tuple(map(self.read, saved["sources"])))
            case "part":
                return Part(self.read(saved["parent"]), Parts(**saved["parts"]), saved["index"])
            case "detected" if saved["base"] is None:
                return Detected(Detector.from_json(saved["detector"]))
        base = self.read(saved["base"])
        match saved["kind"]:
            case "detected":
                return Detected(Detector.from_json(saved["detector"]), base)
            case "within":
                return Within(base, self.read(saved["parent"]), saved["outside"])
            case "worded":
                return Worded(base, Wording.from_json(saved["wording"]))
            case "strict":
                return Strict(base, saved["strictness"])
            case "corrected":
                return Corrected(base, Detector.from_json(saved["pull"]))
            case "coded":
                return Coded(base, Answers(np.array(saved["rows"], int), np.array(saved["passages"], int)))
        ruled = {"ruled": Ruled, "kept": Kept}[saved["kind"]]
        return ruled(base, frozenset(saved["raising"]), frozenset(saved["not_raising"]))
