"""A code frame: a model's topics as a person has named, merged, split, added to and corrected them.

Each topic has a source, a small tree that says which passages count for it. The frame holds no document, so
it can travel in a model file. A ruled text is known only by a hash of its words.
"""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial, reduce
from typing import Any, NamedTuple, NoReturn

import numpy as np
from scipy import sparse

from ntma.errors import InputError
from ntma.topics.features import PassageFeatures, unit
from ntma.topics.teaching import Detector, Parts

WHOLE_TEXT_SHARE = 0.2  # a model without passages raises a topic that has this much of a text
_DIRECTION_SAMPLE = 500

ReadRows = Callable[[np.ndarray | None], PassageFeatures]


def features_at(features: PassageFeatures, rows: np.ndarray | None) -> PassageFeatures:
    return features if rows is None else features.take(rows)


class Counted(NamedTuple):
    passages: np.ndarray  # ascending
    strengths: np.ndarray  # from 1 up

    @classmethod
    def of(cls, dense: np.ndarray) -> "Counted":
        passages = np.flatnonzero(dense)
        return cls(passages, dense[passages].astype(np.float32))


class ScoredPassages:
    """The passages of some texts, with each trained topic's strength in them."""

    def __init__(
        self,
        offsets: np.ndarray,
        strengths: sparse.spmatrix,
        digests: np.ndarray,
        features: ReadRows,
        answered: np.ndarray | None = None,
    ) -> None:
        """`features` gives those of some rows, or of all. Rows not `answered` raise nothing."""
        self.offsets, self.strengths, self.digests = offsets, strengths, digests
        self.features_of = features
        self.n_rows, self.n_passages = len(offsets) - 1, int(offsets[-1])
        self.answered = np.ones(self.n_rows, bool) if answered is None else answered
        # An edit changes few sources, so the others are not worked out again.
        self.counted = lru_cache(maxsize=8 * strengths.shape[1] + 200)(self._count)

    @classmethod
    def of(
        cls,
        inference: Any,
        digests: np.ndarray,
        answered: np.ndarray | None = None,
        read: ReadRows | None = None,
    ) -> "ScoredPassages":
        """From a model's `Inference`. A very large corpus's keeps no features, which `read` then gives."""
        if inference.strengths is None:
            return WholeTexts(inference.shares * (inference.n_terms > 0)[:, None], answered, digests)
        features = read if read and inference.features is None else partial(features_at, inference.features)
        return cls(inference.passages.offsets, inference.strengths, digests, features, answered)

    @cached_property
    def features(self) -> PassageFeatures:
        """Counts need these only once a topic has been added, split or taught."""
        return self.features_of(None)

    def check_teachable(self) -> None:
        """Raise if topics cannot be added, split or taught."""

    @cached_property
    def rows(self) -> np.ndarray:
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), np.diff(self.offsets))

    @cached_property
    def _by_topic(self) -> sparse.csc_matrix:
        return self.strengths.tocsc()

    @cached_property
    def _digest_order(self) -> np.ndarray:
        return np.argsort(self.digests, kind="stable")

    def trained(self, topics: Sequence[int]) -> Counted:
        """Each passage's greatest strength among these trained topics."""
        columns = self._by_topic[:, list(topics)]
        strongest = columns if len(topics) == 1 else columns.max(axis=1).tocsc()
        return Counted(strongest.indices, strongest.data.astype(np.float32))

    def dense(self, source: "Source") -> np.ndarray:
        counted, dense = self.counted(source), np.zeros(self.n_passages, np.float32)
        dense[counted.passages] = counted.strengths
        return dense

    def raised(self, source: "Source") -> np.ndarray:
        raised = np.zeros(self.n_rows, bool)
        raised[self.rows[self.counted(source).passages]] = True
        return raised

    def raised_as_trained(self) -> np.ndarray:
        """Rows by trained topics, whatever was edited."""
        return np.array([self.raised(Trained((topic,))) for topic in range(self.strengths.shape[1])]).T

    def copies(self, digests: Iterable[int]) -> np.ndarray:
        """A mask of the rows whose texts have these digests."""
        wanted, order = np.fromiter(digests, np.uint64), self._digest_order
        firsts, lasts = (np.searchsorted(self.digests, wanted, side, order) for side in ("left", "right"))
        sizes, copies = lasts - firsts, np.zeros(self.n_rows, bool)
        copies[order[np.repeat(lasts - np.cumsum(sizes), sizes) + np.arange(sizes.sum())]] = True
        return copies

    def direction(self, passages: np.ndarray) -> np.ndarray:
        """The unit mean of these passages' vectors."""
        sample = passages[:: len(passages) // _DIRECTION_SAMPLE + 1]
        return unit(self.features.vectors[sample].sum(axis=0, dtype=np.float32))

    def _count(self, source: "Source") -> Counted:
        passages, strengths = (
            self.trained(source.topics) if isinstance(source, Trained) else Counted.of(source.strengths(self))
        )
        kept = self.answered[self.rows[passages]]
        return Counted(passages[kept], strengths[kept])


class WholeTexts(ScoredPassages):
    """For a format-1 model, which has no passages. Merged topics add their shares."""

    def __init__(
        self, shares: np.ndarray, answered: np.ndarray | None = None, digests: np.ndarray | None = None
    ) -> None:
        self._shares = shares
        digests = np.arange(len(shares), dtype=np.uint64) if digests is None else digests
        offsets = np.arange(len(shares) + 1)
        super().__init__(
            offsets, sparse.csc_matrix(shares.shape), digests, lambda _: self.check_teachable(), answered
        )

    def trained(self, topics: Sequence[int]) -> Counted:
        share = self._shares[:, list(topics)].sum(axis=1)
        return Counted.of(np.where(share >= WHOLE_TEXT_SHARE, share / WHOLE_TEXT_SHARE, 0))

    def check_teachable(self) -> NoReturn:
        raise InputError(
            "This needs topics that were found passage by passage, which an earlier ntma could not do. "
            "Retrain the study: its names, merges and hidden topics carry over."
        )


# Sources. A trained topic's strengths are stored. The others work theirs out for every passage.


@dataclass(frozen=True)
class Trained:
    topics: tuple[int, ...]

    def to_json(self) -> dict[str, Any]:
        return {"kind": "trained", "topics": list(self.topics)}


@dataclass(frozen=True, eq=False)
class Detected:
    """An added topic or, with a `base`, a topic that rulings have taught."""

    detector: Detector
    base: "Source | None" = None

    def strengths(self, scored: ScoredPassages) -> np.ndarray:
        return self.detector.strengths(scored.features, scored.dense(self.base) if self.base else None)

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": "detected",
            "detector": self.detector.to_json(),
            "base": self.base and self.base.to_json(),
        }


@dataclass(frozen=True, eq=False)
class Part:
    parent: "Source"
    parts: Parts
    index: int

    def strengths(self, scored: ScoredPassages) -> np.ndarray:
        return self.parts.strengths(scored.features, scored.dense(self.parent))[:, self.index]

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": "part",
            "parent": self.parent.to_json(),
            "parts": self.parts.to_json(),
            "index": self.index,
        }


@dataclass(frozen=True)
class Either:
    sources: tuple["Source", ...]

    def strengths(self, scored: ScoredPassages) -> np.ndarray:
        return reduce(np.maximum, map(scored.dense, self.sources))

    def to_json(self) -> dict[str, Any]:
        return {"kind": "either", "sources": [source.to_json() for source in self.sources]}


@dataclass(frozen=True)
class Ruled:
    """A person's word is final for a text and its copies. Texts are named by their digests."""

    base: "Source"
    raising: frozenset[int]
    not_raising: frozenset[int]

    def strengths(self, scored: ScoredPassages) -> np.ndarray:
        dense = scored.dense(self.base) * ~scored.copies(self.not_raising)[scored.rows]
        missed = (scored.copies(self.raising) & ~scored.raised(self.base))[scored.rows]
        if len(candidates := np.flatnonzero(missed)):  # the passage nearest the topic stands for the text
            nearness = scored.features.vectors[candidates] @ scored.direction(np.flatnonzero(dense))
            ranked = candidates[np.argsort(-nearness, kind="stable")]
            dense[ranked[np.unique(scored.rows[ranked], return_index=True)[1]]] = 1
        return dense

    def to_json(self) -> dict[str, Any]:
        texts = {"raising": sorted(self.raising), "not_raising": sorted(self.not_raising)}
        return {"kind": "ruled", "base": self.base.to_json()} | texts


Source = Trained | Detected | Part | Either | Ruled


def either(sources: Sequence[Source]) -> Source:
    if all(isinstance(source, Trained) for source in sources):
        return Trained(tuple(sorted(topic for source in sources for topic in source.topics)))  # type: ignore[union-attr]
    return Either(tuple(sources))


def source_from_json(saved: dict[str, Any]) -> Source:
    match saved["kind"]:
        case "trained":
            return Trained(tuple(saved["topics"]))
        case "detected":
            return Detected(
                Detector.from_json(saved["detector"]), saved["base"] and source_from_json(saved["base"])
            )
        case "part":
            return Part(source_from_json(saved["parent"]), Parts.from_json(saved["parts"]), saved["index"])
        case "either":
            return Either(tuple(map(source_from_json, saved["sources"])))
    return Ruled(
        source_from_json(saved["base"]), frozenset(saved["raising"]), frozenset(saved["not_raising"])
    )


@dataclass
class CodeFrame:
    """Ids never change. Trained topics come first, and a merged group goes by its smallest id."""

    n_trained: int
    kept_as: list[int]  # for each id, its group
    sources: dict[int, Source]  # by group
    made: dict[int, Source] = field(default_factory=dict)  # each added or split topic, as it began
    parents: dict[int, list[int]] = field(default_factory=dict)  # for each part, the ids that were split
    default_names: dict[int, str] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)  # those that a person gave
    descriptions: dict[int, str] = field(default_factory=dict)
    headings: dict[int, str] = field(default_factory=dict)
    hidden: set[int] = field(default_factory=set)
    filler: set[int] = field(default_factory=set)  # topics of sentiment or filler, which are no subject
    non_answers: set[int] = field(default_factory=set)  # digests; only an exported frame needs them

    @classmethod
    def unedited(cls, n_topics: int) -> "CodeFrame":
        return cls(n_topics, list(range(n_topics)), {topic: Trained((topic,)) for topic in range(n_topics)})

    @property
    def retired(self) -> set[int]:
        """The topics that were split, whose parts now stand for them."""
        return {topic for parent in self.parents.values() for topic in parent}

    @property
    def visible(self) -> list[int]:
        return sorted(set(self.kept_as) - self.hidden - self.retired)

    def mentioned(self, scored: ScoredPassages) -> np.ndarray:
        """Rows by visible topics."""
        is_answer = ~scored.copies(self.non_answers)
        return np.array([scored.raised(self.sources[topic]) & is_answer for topic in self.visible]).T

    def copy(self) -> "CodeFrame":
        return CodeFrame(**{name: copy(value) for name, value in vars(self).items()})

    def merge(self, topics: Sequence[int]) -> int:
        topics = list(dict.fromkeys(topics))
        kept, stays_hidden = min(topics), self.hidden.issuperset(topics)
        self.kept_as = [kept if group in topics else group for group in self.kept_as]
        self.sources[kept] = either([self.sources.pop(topic) for topic in topics])
        self.hidden -= set(topics) - ({kept} if stays_hidden else set())
        for words in (self.names, self.descriptions, self.headings):
            if given := [words.pop(topic) for topic in topics if topic in words]:
                words[kept] = given[0]
        return kept

    def add(self, source: Source) -> int:
        topic = len(self.kept_as)
        self.kept_as.append(topic)
        self.sources[topic] = self.made[topic] = source
        return topic

    def to_json(self) -> dict[str, Any]:
        return {
            "n_trained": self.n_trained,
            "kept_as": self.kept_as,
            "sources": {str(topic): source.to_json() for topic, source in self.sources.items()},
            "made": {str(topic): source.to_json() for topic, source in self.made.items()},
            "parents": list(self.parents.items()),
            "default_names": list(self.default_names.items()),
            "names": list(self.names.items()),
            "descriptions": list(self.descriptions.items()),
            "headings": list(self.headings.items()),
            "hidden": sorted(self.hidden),
            "filler": sorted(self.filler),
            "non_answers": sorted(self.non_answers),
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "CodeFrame":
        return cls(
            n_trained=saved["n_trained"],
            kept_as=list(saved["kept_as"]),
            sources={int(topic): source_from_json(source) for topic, source in saved["sources"].items()},
            made={int(topic): source_from_json(source) for topic, source in saved["made"].items()},
            parents=dict(saved["parents"]),
            default_names=dict(saved["default_names"]),
            names=dict(saved["names"]),
            descriptions=dict(saved["descriptions"]),
            headings=dict(saved["headings"]),
            hidden=set(saved["hidden"]),
            filler=set(saved["filler"]),
            non_answers=set(saved.get("non_answers", ())),
        )
