"""Making names true of their counts.

A cluster is a proposal. It gets the name that fits most of it, which is a phrase of its own or a headword,
and the topic is then what that name fits: clusters of one name become one, and stray passages drop out.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ntma.text.language import word_class
from ntma.topics.features import PassageFeatures, unit
from ntma.topics.headwords import Meanings, headwords, of_kind
from ntma.topics.kinds import common_terms, fills_its_texts, is_context, is_general, restating, top_terms
from ntma.topics.naming import (
    TopicName,
    Wording,
    capitalised_words,
    distinct_names,
    possible_names,
    sample_passages,
)

# How near a passage is to a name that fits it. Fairly, it is also nearly as near as to any headword.
_FAIRLY = 0.25
_NEARLY = 0.8
# Plainly or surely, no headword is nearer.
_PLAINLY = 0.35
_SURELY = 0.45

_APT = 0.4  # the cosine with a topic's centre from which a headword may name it
_LEVEL = 0.05  # two shares that differ by less are the same
_NARROWER = 0.1  # an own phrase that is nearer by this much says more than the headword
# The share of its passages that a name must fit at all, and to be preferred to a broader one.
# A cluster is yet to be trimmed to its name, so less is asked of it than of a topic's count.
_OF_A_CLUSTER = (0.35, 0.6)
_OF_A_COUNT = (0.5, 0.8)
_PART_OF = 0.65  # a cluster is part of a headword that fits this share of it

_CORE = 0.5  # a passage at this cosine from its cluster's centre is typical of it, however it is worded
# Where this share of all passages is typical, names join whole clusters and cut none up.
_CRISP = 0.95  # real answers reach 0.3 to 0.8
_OVERLOOKED = 0.004  # of the passages
_FEWEST_OVERLOOKED = 5
_SAME_PASSAGES = 0.5  # of those in either topic
_BROAD = 2  # times the mean cluster's size
_OFTEN = 0.05  # of the texts


@dataclass(frozen=True)
class _Choice:
    headwords: list[int]  # those that name it better than its own phrase does, from the best
    part_of: int | None  # a headword that fits most of it, whichever is the better name
    own_name_fits: bool
    saying_own_name: np.ndarray  # a mask of all the passages

    @property
    def headword(self) -> int | None:
        return next(iter(self.headwords), None)


def hold_to_names(
    wording: Wording, features: PassageFeatures, sample: np.ndarray, clusters: np.ndarray, *, exactly: bool
) -> np.ndarray:
    """The members of each topic, from those of each cluster. Both have a row for each passage of `sample`.

    A passage may be in several topics, or in none. With `exactly`, there are as many topics as clusters.
    """
    clusters = clusters[:, np.argsort(-clusters.sum(axis=0), kind="stable")] > 0
    places, columns = np.nonzero(clusters)
    shape = (len(features.vectors), clusters.shape[1])
    counted = sparse.csr_matrix((np.ones(len(places)), (sample[places], columns)), shape)
    names = [possible[0] for possible in possible_names(wording, features, counted)]
    vectors = features.exact_vectors[sample]
    meanings = Meanings(wording, vectors, features.terms[sample])
    choices = _choose(meanings, clusters, names, *_OF_A_CLUSTER)
    is_core = vectors @ unit(clusters.T @ vectors).T > _CORE
    trimmed = clusters & (is_core | np.column_stack([choice.saying_own_name for choice in choices]))

    by_name: dict[str, np.ndarray] = {}

    def count_under(name: str, members: np.ndarray) -> None:
        name = next((other for other in by_name if _same_name(other, name)), name)
        by_name[name] = members | by_name.get(name, members)

    wanted = [choice.headword for choice in choices if choice.headword is not None]
    fairly = _fairly(meanings.nearness, meanings) | _cued(meanings)
    if is_core[clusters].mean() >= _CRISP:
        fairly[:] = True
    else:
        wanted += _overlooked(meanings, clusters, trimmed, choices)
        plainly = _best(meanings.nearness, meanings, _PLAINLY) | _cued(meanings)
        for headword in wanted:
            count_under(headwords()[headword].names["en"], plainly[:, headword])

    nameless = []
    for cluster, own, name, choice in zip(clusters.T, trimmed.T, names, choices, strict=True):
        broad = choice.headword if choice.headwords else choice.part_of
        if broad is not None and broad in wanted:
            count_under(headwords()[broad].names["en"], cluster & fairly[:, broad])
        elif choice.own_name_fits:
            count_under(name.text, own)
        else:
            nameless.append(cluster)

    topics = _without_repeats(by_name.values())
    unclaimed = ~np.any([np.zeros(len(sample), bool), *topics], axis=0)
    topics += [cluster & unclaimed for cluster in nameless if np.any(cluster & unclaimed)]
    if exactly:  # clusters that were joined come back, the least like any topic first
        spare = np.where([choice.own_name_fits for choice in choices], trimmed, clusters).T
        topics += sorted(spare, key=lambda members: max(_overlap(members, other) for other in topics))
        topics = topics[: clusters.shape[1]]
    return np.array(topics, np.float32).T


def _fairly(nearness: np.ndarray, meanings: Meanings) -> np.ndarray:
    return nearness >= np.maximum(_FAIRLY, _NEARLY * meanings.nearest)[:, None]


def _best(nearness: np.ndarray, meanings: Meanings, least: float) -> np.ndarray:
    return nearness >= np.maximum(least, meanings.nearest)[:, None]


def _cued(meanings: Meanings) -> np.ndarray:
    """A remark such as "the staff were rude" is nearest to "Staff", and is about their manner too."""
    return meanings.holds_a_cue & (meanings.nearness >= _SURELY)


def _without_repeats(topics: Iterable[np.ndarray]) -> list[np.ndarray]:
    """From the largest. Names of much the same passages, such as "Health" and "Health care", are one."""
    distinct: list[np.ndarray] = []
    for members in sorted(topics, key=lambda members: -members.sum()):
        overlaps = [_overlap(members, other) for other in distinct]
        if max(overlaps, default=0) < _SAME_PASSAGES:
            distinct.append(members)
        else:
            distinct[int(np.argmax(overlaps))] |= members
    return distinct


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.sum(first & second) / max(np.sum(first | second), 1))


def _overlooked(
    meanings: Meanings, clusters: np.ndarray, trimmed: np.ndarray, choices: list[_Choice]
) -> list[int]:
    """The headwords of subjects that are too small for a cluster, or lost in a mixed or a broad one."""
    is_subject = of_kind("subject")
    fairly = _fairly(meanings.nearness, meanings) | _cued(meanings)
    claimed = np.zeros(len(clusters), bool)
    for cluster, own, choice in zip(clusters.T, trimmed.T, choices, strict=True):
        if choice.headword is not None:
            claimed |= cluster & fairly[:, choice.headword] & is_subject[choice.headword]
        elif choice.own_name_fits and cluster.mean() < _BROAD * clusters.mean():
            claimed |= own
    surely = _best(meanings.nearness, meanings, _SURELY)
    n_new = surely[~claimed].sum(axis=0)
    is_common = n_new >= max(_OVERLOOKED * len(claimed), _FEWEST_OVERLOOKED)
    return np.flatnonzero(is_subject & is_common & (2 * n_new >= surely.sum(axis=0))).tolist()


def _same_name(first: str, second: str) -> bool:
    """As "Mid west" and "Midwest" are, or "BA" and "British Airways"."""
    shorter, longer = sorted((first, second), key=len)
    letters = ["".join(filter(str.isalnum, name.casefold())) for name in (shorter, longer)]
    initials = "".join(word[0] for word in longer.split())
    return letters[0] == letters[1] or (shorter.isupper() and shorter == initials)


def _choose(
    meanings: Meanings, members: np.ndarray, names: Sequence[TopicName], least: float, enough: float
) -> list[_Choice]:
    """For each column of `members`, between its own name and the headword that fits it best."""
    own_directions, own_nearness = meanings.of_names([name.phrases or [name.text] for name in names])
    fitting_own = _fairly(own_nearness, meanings)
    plainly_own = _best(own_nearness, meanings, _PLAINLY)
    fitting = _fairly(meanings.nearness, meanings) | _cued(meanings)
    general = of_kind("general")
    says_nothing = general[meanings.nearness.argmax(axis=1)]
    english = [headword.names["en"] for headword in headwords()]
    verdicts = word_class("praise", "en") | word_class("complaint", "en")

    choices = []
    for topic, (inside, name) in enumerate(zip(members.T, names, strict=True)):
        size = max(inside.sum(), 1)
        centre = unit(meanings.vectors[inside].sum(axis=0))
        shares = fitting[inside].sum(axis=0) / size
        cosines = meanings.directions @ centre
        ranked = np.argsort(-(shares + cosines), kind="stable")
        best = int(ranked[0])
        own_share = 0 if name.kind == "general" else fitting_own[inside, topic].sum() / size
        # A bare verdict, such as "Friendly", gives way to any headword that fits.
        to_beat = 0 if name.text.lower() in verdicts else own_share
        is_apt = cosines >= _APT
        is_better = is_apt & (shares >= max(least, to_beat - _LEVEL))
        is_better[best] |= general[best] and 2 * says_nothing[inside].sum() >= size
        if to_beat >= enough:
            is_better &= cosines + _NARROWER >= own_directions[topic] @ centre

        better = ranked[is_better[ranked]].tolist() if is_better[best] else []
        if own_share >= least and name.text in english:
            better.append(english.index(name.text))
        is_part = shares[best] >= _PART_OF or name.text.lower() in headwords()[best].cues
        part_of = best if is_part and is_apt[best] else None
        choices.append(_Choice(better, part_of, own_share >= least, plainly_own[:, topic]))
    return choices


def name_and_sort(
    wording: Wording,
    features: PassageFeatures,
    strengths: sparse.csr_matrix,
    beta: np.ndarray,
    taken: Collection[str] = (),
    question: str = "",
) -> tuple[list[TopicName], list[str]]:
    """A distinct name and a kind for each topic, judged by the passages that it counts."""
    possible = possible_names(wording, features, strengths)
    tops = top_terms(beta, wording.terms)
    words = sorted({term for top in tops for term in top})
    proper = capitalised_words(words, wording)
    reviewed = set(wording.understood)
    asked_about: set[str] = set()
    if wording.can_judge:
        picked, places = sample_passages(features, sparse.csc_matrix(strengths))
        meanings = Meanings(wording, features.exact_vectors[places], features.terms[places])
        members = np.column_stack([np.isin(places, own) for own in picked])
        choices = _choose(meanings, members, [names[0] for names in possible], *_OF_A_COUNT)
        possible = [_fitting(*pair, wording.languages[0]) for pair in zip(choices, possible, strict=True)]
        proper |= meanings.proper_names(words)
        reviewed |= meanings.things_reviewed(common_terms(wording.terms, features, _OFTEN))
        asked_about = meanings.fields()
    names = distinct_names(possible, taken)
    texts = [name.text for name in names]
    asked_about |= restating(question, texts, wording.languages)

    def kind(name: TopicName, top: dict[str, float]) -> str:
        if name.kind:
            return name.kind
        if is_general(name.text, top, wording.languages):
            return "general"
        return "context" if is_context(name.phrases[0], top, proper, reviewed) else "subject"

    kinds = np.array([*map(kind, names, tops)])
    is_the_point = fills_its_texts(features, strengths) | wording.has_one_subject_a_text
    kinds = np.where(is_the_point & (kinds == "context"), "subject", kinds)
    is_the_question = np.array([text in asked_about for text in texts])
    return names, np.where(is_the_question & (kinds == "subject"), "context", kinds).tolist()


def _fitting(choice: _Choice, own: list[TopicName], language: str) -> list[TopicName]:
    """A topic's possible names: its headwords first, and no phrase that is untrue of it."""
    chosen = [headwords()[headword] for headword in choice.headwords]
    if chosen and language not in chosen[0].names:  # its own phrases are then its only names
        return [replace(name, kind=name.kind or chosen[0].kind) for name in own]
    # Any headword outscores a phrase, and a topic's first choice another's second.
    given = [
        replace(TopicName.given(headword.names[language], language), score=100 - rank, kind=headword.kind)
        for rank, headword in enumerate(chosen)
    ]
    return given + (own if choice.own_name_fits else own[-1:])
