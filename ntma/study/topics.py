"""Topics as trained, and as the user has merged, named and hidden them."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ntma.analysis import matching, words
from ntma.analysis.naming import default_name
from ntma.analysis.quality import top_terms
from ntma.errors import InputError
from ntma.study.edits import Curation, Edit, Layout

if TYPE_CHECKING:
    from ntma.model import Explanation, TopicModel

MENTION_THRESHOLD = 0.2
NAMING_RELEVANCE = 0.7
SUGGESTED_FROM = 0.4
_DESCRIPTIONS = {
    "rename": "Renamed {topics} to “{name}”",
    "merge": "Merged {topics}",
    "hide": "Hid {topics}",
    "show": "Showed {topics} again",
}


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
    def table(self) -> pd.DataFrame:
        """Hidden topics too."""
        rows = {
            topic: {
                "name": self.names[topic],
                "words": [self.trained.terms[term] for term in top_terms(self.distribution(topic)[None])[0]],
                "members": tuple(members),
                "named": topic in self.curation.names,
                "hidden": topic in self.curation.hidden,
            }
            for topic, members in self.members.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("topic")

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
        return int((self.beta[term.lower()] * self.fold(self.trained.sizes)).idxmax())

    def merge_suggestions(self, n: int) -> pd.DataFrame:
        first, second = np.nonzero(np.triu(self.similarities, 1) >= SUGGESTED_FROM)
        rows = []
        for pair in np.argsort(-self.similarities[first, second])[:n]:
            a, b = self.table.loc[self.ids[first[pair]]], self.table.loc[self.ids[second[pair]]]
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
                "topic_name": self.table["name"][self.ids].array.take(position, allow_fill=True),
                "topic_share": share,
            }
        )

    def main(self, shares: np.ndarray) -> int | None:
        """The largest visible topic in one set of shares by trained topic."""
        topic = self.largest(self.fold(shares)[None].copy())["topic"][0]
        return None if pd.isna(topic) else int(topic)

    def curated(self, explanation: "Explanation") -> "Explanation":
        kept_as, hidden = self.curation.kept_as, self.curation.hidden
        into_kept = np.eye(len(kept_as), dtype=np.float32)[kept_as]
        shown_as = np.array([-1 if kept in hidden else kept for kept in kept_as] + [-1])
        return replace(
            explanation,
            tokens=explanation.tokens.assign(topic=shown_as[explanation.tokens["topic"].to_numpy(int)]),
            shares=explanation.shares @ into_kept,
            topic_attention=explanation.topic_attention @ into_kept,
        )

    def moved(self, topics: int | Iterable[int], seen: Layout) -> bool:
        """Whether any of these topics has other members than it had in `seen`, or was hidden or shown."""

        def state(layout: Layout, topic: int) -> list[tuple[int, bool]]:
            return [
                (other, entry[1])
                for other, entry in enumerate(layout)
                if (entry,) == layout[topic : topic + 1]
            ]

        return any(state(seen, topic) != state(self.curation.layout, topic) for topic in _listed(topics))

    def edit(self, action: str, topics: int | Iterable[int], name: str | None = None) -> Edit:
        """An edit of these topics as they now are, if it can be made."""
        ids = tuple(dict.fromkeys(map(self.resolve, _listed(topics))))
        if len(ids) < (2 if action == "merge" else 1):
            raise InputError(
                f"Choose at least {'two different topics' if action == 'merge' else 'one topic'} to {action}."
            )
        if action == "hide" and set(ids) >= set(self.ids):
            raise InputError("At least one topic must stay visible, so nothing was hidden.")
        listed = " and ".join(f"“{self.names[topic]}”" for topic in ids)
        return Edit(action, ids, _DESCRIPTIONS[action].format(topics=listed, name=name), name)


def _listed(topics: int | Iterable[int]) -> Iterable[int]:
    return topics if isinstance(topics, Iterable) else [topics]


def carried_edits(old: Topics, new: TrainedTopics) -> tuple[list[Edit], list[str]]:
    """The merges, names and hides of `old` as edits of a new fit, and notes on those that found no topic."""
    position = {term: index for index, term in enumerate(old.trained.terms)}
    columns = np.array([position.get(term, -1) for term in new.terms])
    before = old.trained.beta[:, columns] * (columns >= 0)
    before = before / before.sum(axis=1, keepdims=True).clip(1e-12)
    return _as_edits(old, new, matching.match(matching.similarity(before, new.beta, new.overall)))


def _as_edits(old: Topics, new: TrainedTopics, partner: dict[int, int]) -> tuple[list[Edit], list[str]]:
    topics, edits, lost = Topics(new, Curation.unedited(len(new.beta))), [], []
    for topic, members in old.members.items():
        found, name = [partner[member] for member in members if member in partner], old.names[topic]
        wanted = {
            "merge": len(members) > 1,
            "rename": topic in old.curation.names,
            "hide": topic in old.curation.hidden,
        }
        if any(wanted.values()) and not found:
            lost.append(f"“{name}” did not come back")
        elif len(found) < len(members) and wanted["merge"]:
            lost.append(f"only {len(found)} of the {len(members)} topics merged as “{name}” came back")
        for action in filter(wanted.get, wanted):
            with suppress(InputError):  # too few of its topics came back, or no other would stay visible
                edits.append(topics.edit(action, found, name if action == "rename" else None))
                topics = Topics(new, topics.curation.after(edits[-1:]))
    return edits, [f"Not every edit carried over from the earlier study: {'; '.join(lost)}."] if lost else []


def packed(topics: Topics) -> dict[str, Any]:
    """What a model file keeps of a study: the state of its topics, and not the history of its edits."""
    trained = topics.trained
    edits = _as_edits(topics, trained, {topic: topic for topic in range(len(trained.beta))})[0]
    return {
        "edits": [edit.as_json for edit in edits],
        "spellings": trained.spellings,
        "sizes": trained.sizes.tolist(),
    }


def unpacked(model: "TopicModel") -> tuple[TrainedTopics, list[Edit]]:
    saved = getattr(model, "curation_", {})
    sizes, spellings = np.array(saved.get("sizes", model.topic_shares_)), saved.get("spellings", {})
    trained = TrainedTopics(model.components_, list(model.terms_), model.term_counts_, sizes, spellings)
    return trained, [Edit.from_json(edit) for edit in saved.get("edits", ())]
