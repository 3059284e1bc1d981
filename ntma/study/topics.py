"""Topics as trained, and as the user has merged, named and hidden them."""

from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral

import numpy as np
import pandas as pd

from ntma.analysis import matching, words
from ntma.analysis.naming import default_name
from ntma.analysis.quality import top_terms
from ntma.errors import InputError
from ntma.study.edits import Curation

MENTION_THRESHOLD = 0.2
NAMING_RELEVANCE = 0.7
SUGGESTED_FROM = 0.4


@dataclass(frozen=True)
class TrainedTopics:
    beta: np.ndarray  # (K, V)
    terms: list[str]
    term_counts: np.ndarray  # (V,)
    sizes: np.ndarray  # (K,) mean shares
    spellings: dict[str, str] = field(default_factory=dict)  # of the terms that take capitals in a name

    @cached_property
    def overall(self) -> np.ndarray:
        return self.term_counts / self.term_counts.sum()

    @cached_property
    def names(self) -> list[str]:
        names: list[str] = []
        for row in self.beta:
            names.append(self.name_for(row, names))
        return names

    def name_for(self, row: np.ndarray, taken: list[str]) -> str:
        ranked = top_terms(words.relevance(row, self.overall, NAMING_RELEVANCE)[None], 20)[0]
        terms = [self.terms[term] for term in ranked]
        return default_name([self.spellings.get(term, term) for term in terms], taken)


class Topics:
    def __init__(self, trained: TrainedTopics, curation: Curation) -> None:
        self.trained, self.curation = trained, curation
        self.members: dict[int, list[int]] = {}
        for topic, kept in enumerate(curation.kept_as):
            self.members.setdefault(kept, []).append(topic)
        self.ids = [topic for topic in self.members if topic not in curation.hidden]
        self.index = pd.Index(self.ids, name="topic")

    def resolve(self, topic: int) -> int:
        """The id that a topic now goes by."""
        if not isinstance(topic, Integral) or not 0 <= topic < len(self.curation.kept_as):
            raise InputError(
                f"There is no topic {topic}. Ids run from 0 to {len(self.curation.kept_as) - 1}."
            )
        return self.curation.kept_as[topic]

    def fold(self, by_trained_topic: np.ndarray) -> np.ndarray:
        """Turn a last axis of trained topics into one of visible topics, adding up the merged."""
        if len(self.ids) == by_trained_topic.shape[-1]:
            return by_trained_topic
        folded = by_trained_topic[..., self.ids]
        for position, topic in enumerate(self.ids):
            for other in self.members[topic][1:]:
                folded[..., position] += by_trained_topic[..., other]
        return folded

    def distribution(self, topic: int) -> np.ndarray:
        members = self.members[topic]
        if len(members) == 1:
            return self.trained.beta[topic]
        return np.average(self.trained.beta[members], axis=0, weights=self.trained.sizes[members] + 1e-12)

    def exclusivity(self, topic: int) -> np.ndarray:
        """For each term, the part of its probability over all topics that lies in this one."""
        return self.trained.beta[self.members[topic]].sum(axis=0) / self._term_totals

    @cached_property
    def _term_totals(self) -> np.ndarray:
        return self.trained.beta.sum(axis=0) + words.TINY

    @cached_property
    def names(self) -> dict[int, str]:
        names = dict(self.curation.names)
        for topic, members in self.members.items():
            if topic not in names and len(members) > 1:
                others = [self.trained.names[other] for other in self.members if other != topic]
                names[topic] = self.trained.name_for(self.distribution(topic), others)
        return {
            topic: names.get(kept) or self.trained.names[kept]
            for topic, kept in enumerate(self.curation.kept_as)
        }

    @cached_property
    def all_table(self) -> pd.DataFrame:
        rows = {
            topic: {
                "name": self.names[topic],
                "share": float(self.trained.sizes[members].sum()),
                "words": [self.trained.terms[term] for term in top_terms(self.distribution(topic)[None])[0]],
                "members": tuple(members),
                "named": topic in self.curation.names,
                "hidden": topic in self.curation.hidden,
            }
            for topic, members in self.members.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("topic")

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.all_table.loc[self.ids].drop(columns="hidden")

    @cached_property
    def beta(self) -> pd.DataFrame:
        return pd.DataFrame(
            np.stack([self.distribution(t) for t in self.ids]), self.index, self.trained.terms
        )

    @cached_property
    def similarities(self) -> np.ndarray:
        beta = self.beta.to_numpy()
        return matching.similarity(beta, beta, self.trained.overall)

    def words(self, topic: int, n: int, by: str, relevance: float) -> pd.DataFrame:
        topic = self.resolve(topic)
        probability, overall = self.distribution(topic), self.trained.overall
        rankings = {
            "probability": lambda: probability,
            "relevance": lambda: words.relevance(probability, overall, relevance),
            "frex": lambda: words.frex(probability, self.exclusivity(topic)),
        }
        if by not in rankings:
            raise InputError(f"Words cannot be ranked by {by!r}. Choose one of: {', '.join(rankings)}.")
        score = rankings[by]()
        top = top_terms(score[None], n)[0]
        terms = [self.trained.terms[term] for term in top]
        return pd.DataFrame(
            {"term": terms, "probability": probability[top], "overall": overall[top], "score": score[top]}
        )

    def of_term(self, term: str) -> int | None:
        """The visible topic that accounts for most uses of the term."""
        if term.lower() not in self.beta.columns:
            return None
        return int((self.beta[term.lower()] * self.table["share"]).idxmax())

    def merge_suggestions(self, n: int) -> pd.DataFrame:
        first, second = np.nonzero(np.triu(self.similarities, 1) >= SUGGESTED_FROM)
        rows = []
        for pair in np.argsort(-self.similarities[first, second])[:n]:
            a, b = self.table.iloc[first[pair]], self.table.iloc[second[pair]]
            similarity = min(1.0, float(self.similarities[first[pair], second[pair]]))
            shared = [word for word in a["words"] if word in b["words"]]
            rows.append((a.name, b.name, a["name"], b["name"], similarity, shared))
        columns = ["first", "second", "first_name", "second_name", "similarity", "shared_words"]
        return pd.DataFrame(rows, columns=columns)

    def largest(self, shares: np.ndarray) -> pd.DataFrame:
        """Each row's largest visible topic, from folded shares that are NaN where it has none."""
        position = shares.argmax(axis=1)
        share = shares[np.arange(len(shares)), position]
        if self.curation.hidden:  # a trace of a visible topic does not claim a hidden one's documents
            share[(share < MENTION_THRESHOLD) & (shares.sum(axis=1) < 0.5)] = np.nan
        position[np.isnan(share)] = -1
        return pd.DataFrame(
            {
                "topic": pd.array(self.ids, dtype="Int64").take(position, allow_fill=True),
                "topic_name": self.table["name"].array.take(position, allow_fill=True),
                "topic_share": share,
            }
        )
