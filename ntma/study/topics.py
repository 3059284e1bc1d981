"""Topics as words: as trained, and as the user has merged, split, named and hidden them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ntma.analysis import words
from ntma.analysis.quality import top_terms
from ntma.corpus.wording import listed
from ntma.errors import InputError
from ntma.study.edits import Edit
from ntma.topics.frame import CodeFrame
from ntma.topics.naming import default_name
from ntma.topics.sources import ScoredPassages

if TYPE_CHECKING:
    from ntma.model import Explanation, TopicModel

NAMING_RELEVANCE = 0.7
MOST_NAMED = 3  # topics, in the summary of an edit
_SUMMARIES = {
    "rename": "Renamed {topics} to “{name}”",
    "describe": "Described {topics}",
    "merge": "Merged {topics}",
    "split": "Split {topics}",
    "hide": "Hid {topics}",
    "show": "Showed {topics} again",
    "move": "Changed the heading of {topics}",
    "edit": "Edited {topics}",
    "kind": "Changed the kind of {topics}",
    "strictness": "Changed the strictness of {topics}",
    "lock": "Locked {topics}",
    "unlock": "Unlocked {topics}",
}


@dataclass(frozen=True)
class TrainedTopics:
    beta: np.ndarray  # (K, V)
    terms: list[str]
    term_counts: np.ndarray  # (V,)
    sizes: np.ndarray  # (K,) mean shares
    spellings: dict[str, str] = field(default_factory=dict)  # of the terms that take capitals in a name
    n_given: int = 0  # the first topics, which a code frame named and the texts may never raise

    @classmethod
    def of(cls, model: "TopicModel") -> "TrainedTopics":
        return cls(model.components_, list(model.terms_), model.term_counts_, model.topic_shares_)

    @cached_property
    def overall(self) -> np.ndarray:
        return self.term_counts / self.term_counts.sum()

    @cached_property
    def names(self) -> list[str]:
        """Each topic's most relevant words, for a model that has no passages to take a name from."""
        names: list[str] = []
        for row in self.beta:
            names.append(self.name_for(row, names))
        return names

    def name_for(self, row: np.ndarray, taken: list[str]) -> str:
        ranked = top_terms(words.relevance(row, self.overall, NAMING_RELEVANCE)[None], 20)[0]
        terms = [self.terms[term] for term in ranked]
        return default_name([self.spellings.get(term, term) for term in terms], taken)


class Topics:
    def __init__(self, trained: TrainedTopics, frame: CodeFrame, scored: ScoredPassages) -> None:
        self.trained = trained
        self.frame = frame
        self._scored = scored
        self.members: dict[int, list[int]] = {}  # of every group, also the hidden and the split
        for topic, kept in enumerate(frame.kept_as):
            self.members.setdefault(kept, []).append(topic)
        self.ids = frame.visible
        self.listed = sorted({*self.ids, *frame.hidden} - frame.retired)

    @cached_property
    def index(self) -> pd.Index:
        return pd.Index(self.ids, name="topic")

    def resolve(self, topic: int) -> int:
        """The id that a topic now goes by."""
        if not isinstance(topic, Integral) or not 0 <= topic < len(self.frame.kept_as):
            raise InputError(f"There is no topic {topic}. Ids run from 0 to {len(self.frame.kept_as) - 1}.")
        return self.frame.kept_as[topic]

    def fold(self, by_id: np.ndarray) -> np.ndarray:
        """Turn a last axis of all ids into one of visible topics, adding up the merged."""
        if len(self.ids) == by_id.shape[-1]:
            return by_id
        folded = by_id[..., self.ids]
        for position, topic in enumerate(self.ids):
            for other in self.members[topic][1:]:
                folded[..., position] += by_id[..., other]
        return folded

    def padded(self, by_trained_topic: np.ndarray, fill: float = 0) -> np.ndarray:
        """With an entry for each added or split topic too."""
        return np.append(by_trained_topic, np.full(len(self.frame.made), fill))

    @cached_property
    def _made_terms(self) -> dict[int, np.ndarray]:
        """The weight of each term in the passages of each added or split topic."""
        scored = self._scored
        return {
            topic: np.asarray(scored.features.terms[scored.counted(source).passages].sum(axis=0)).ravel()
            for topic, source in self.frame.made.items()
        }

    @cached_property
    def _words_by_id(self) -> tuple[np.ndarray, np.ndarray]:
        """β and sizes. An added or split topic has the words of its passages."""
        trained = self.trained
        scored = self._scored
        if not self.frame.made:
            return trained.beta, trained.sizes
        passages = [scored.counted(source).passages for source in self.frame.made.values()]
        counts = np.vstack([*self._made_terms.values()]) + trained.overall
        beta = np.vstack([trained.beta, counts / counts.sum(axis=1, keepdims=True)], dtype=np.float32)
        return beta, np.append(trained.sizes, [len(at) / scored.n_passages for at in passages])

    @property
    def sizes(self) -> np.ndarray:
        """By id: how much each counts in a merged topic's words."""
        return self._words_by_id[1] + 1e-12

    def distribution(self, topic: int) -> np.ndarray:
        members = self.members[topic]
        beta = self._words_by_id[0]
        return beta[topic] if len(members) == 1 else np.average(beta[members], 0, self.sizes[members])

    def exclusivity(self, topic: int) -> np.ndarray:
        """For each term, the part of its probability over all topics that lies in this one."""
        return self._words_by_id[0][self.members[topic]].sum(axis=0) / self._term_totals

    @cached_property
    def _term_totals(self) -> np.ndarray:
        return np.delete(self._words_by_id[0], sorted(self.frame.retired), axis=0).sum(axis=0) + words.TINY

    @cached_property
    def names(self) -> dict[int, str]:
        by_group = {topic: self.frame.names.get(topic) or self._default_name(topic) for topic in self.members}
        return {topic: by_group[kept] for topic, kept in enumerate(self.frame.kept_as)}

    def _default_name(self, topic: int) -> str:
        members = self.members[topic]
        defaults = self.frame.default_names
        if len(members) == 1:
            return defaults.get(topic) or self.trained.names[topic]
        if defaults:
            return defaults[max(filter(defaults.get, members), key=self.sizes.__getitem__)]
        others = [self.trained.names[other] for other in self.members if other != topic]
        return self.trained.name_for(self.distribution(topic), others)

    @cached_property
    def table(self) -> pd.DataFrame:
        """Hidden topics too."""
        frame = self.frame
        rows = {
            topic: {
                "name": self.names[topic],
                "heading": frame.headings.get(topic),
                "description": frame.descriptions.get(topic, ""),
                "words": self.words(topic, 10, "probability", 1)["term"].tolist(),
                "members": tuple(self.members[topic]),
                "origin": self._origin(topic),
                "from_frame": topic < self.trained.n_given,
                "within": self.parent(topic),
                "kind": frame.kind(topic),
                "is_subject": frame.kind(topic) == "subject",
                "named": topic in frame.names,
                "hidden": topic in frame.hidden,
            }
            for topic in self.listed
        }
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("topic")
        return table.astype({"heading": "str", "within": "Int64"})

    def _origin(self, topic: int) -> str:
        if topic in self.frame.parents:
            return "split"
        return "added" if topic in self.frame.made else "trained"

    def parent(self, topic: int) -> int | None:
        """Of a sub-code, while that is still a topic of its own."""
        if topic not in self.frame.within:
            return None
        parent = self.resolve(self.frame.within[topic])
        return parent if parent != topic and parent in self.listed else None

    @cached_property
    def beta(self) -> pd.DataFrame:
        return pd.DataFrame(
            np.stack([self.distribution(t) for t in self.ids]), self.index, self.trained.terms
        )

    def words(self, topic: int, n: int, by: str, relevance: float) -> pd.DataFrame:
        topic = self.resolve(topic)
        probability = self.distribution(topic)
        overall = self.trained.overall
        rankings = {
            "probability": lambda: probability,
            "relevance": lambda: words.relevance(probability, overall, relevance),
            "frex": lambda: words.frex(probability, self.exclusivity(topic)),
        }
        if by not in rankings:
            raise InputError(f"Words cannot be ranked by {by!r}. Choose one of: {', '.join(rankings)}.")
        score = rankings[by]()
        top = top_terms(score[None], n)[0]
        if topic in self.frame.made:  # it may have few passages or none, and the rest of β is only smoothing
            top = top[np.any([self._made_terms[member][top] for member in self.members[topic]], axis=0)]
        elif topic < self.trained.n_given and not self._scored.raised(self.frame.sources[topic]).any():
            top = top[:0]
        terms = [self.trained.terms[term] for term in top]
        return pd.DataFrame(
            {"term": terms, "probability": probability[top], "overall": overall[top], "score": score[top]}
        )

    def of_term(self, term: str) -> int | None:
        if term.lower() not in self.beta.columns:
            return None
        return int((self.beta[term.lower()] * self.fold(self.sizes)).idxmax())

    def curated(self, explanation: "Explanation") -> "Explanation":
        kept_as = self.frame.kept_as[: self.frame.n_trained]
        hidden = self.frame.hidden
        into_kept = np.eye(len(kept_as), dtype=np.float32)[kept_as]
        shown_as = np.array([-1 if kept in hidden else kept for kept in kept_as] + [-1])
        return replace(
            explanation,
            tokens=explanation.tokens.assign(topic=shown_as[explanation.tokens["topic"].to_numpy(int)]),
            shares=explanation.shares @ into_kept,
            topic_attention=explanation.topic_attention @ into_kept,
        )

    def current(self, topics: Iterable[int]) -> tuple[int, ...]:
        """The distinct ids that these go by, none of which may have been split."""
        ids = tuple(dict.fromkeys(map(self.resolve, topics)))
        if gone := self.frame.retired.intersection(ids):
            raise InputError(
                f"“{self.names[min(gone)]}” has been split. Choose among its parts, or undo the split."
            )
        return ids

    def in_words(self, ids: Sequence[int]) -> str:
        if len(ids) > MOST_NAMED:
            return f"{len(ids)} topics"
        return listed(f"“{self.names[topic]}”" for topic in ids)

    def edit(self, action: str, topics: Iterable[int], name: str | None = None, /, **details: Any) -> Edit:
        """An edit of these topics as they now are, if it can be made."""
        ids = self.current(topics)
        if action == "merge" and len(ids) < 2:
            raise InputError("Choose at least two different topics to merge.")
        if not ids:
            raise InputError(f"Choose a topic to {action}.")
        if action == "hide" and set(ids) >= set(self.ids):
            raise InputError("At least one topic must stay visible, so nothing was hidden.")
        if name:
            self.check_free(name, ids)
        summary = _SUMMARIES[action].format(topics=self.in_words(ids), name=name)
        return Edit(action, ids, summary, name, details)

    def named(self, name: str) -> list[int]:
        return [topic for topic in self.listed if self.names[topic].casefold() == name.casefold()]

    def check_free(self, name: str, own: Sequence[int] = ()) -> None:
        if set(self.named(name)) - set(own):
            raise InputError(
                f"There is already a topic called “{name}”. Give another name, or rename that one."
            )
