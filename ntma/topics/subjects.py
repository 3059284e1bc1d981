"""Making names true of their counts.

A cluster is a proposal. It gets the name that fits most of it, which is a phrase of its own or a headword,
and the topic is then what that name fits: clusters of one name become one, and stray passages drop out.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ntma.topics.features import PassageFeatures, unit
from ntma.topics.headwords import Meanings, headwords, of_kind
from ntma.topics.kinds import common_terms, fills_its_texts, is_context, is_general, top_terms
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
_CORE = 0.5  # a passage at this cosine from its cluster's centre stays, however it is worded
_APT = 0.4  # the cosine from which a headword may name a cluster
_LEVEL = 0.05  # two shares that differ by less are the same
_NARROWER = 0.1  # an own phrase that is nearer by this much says more than the headword
# The share of its passages that a name must fit at all, and to be preferred to a broader one.
# A cluster is yet to be trimmed to its name, so less is asked of it than of a topic's count.
_OF_A_CLUSTER = (0.35, 0.6)
_OF_A_COUNT = (0.5, 0.8)
_PART_OF = 0.65  # a cluster is part of a headword that fits this share of it
# of the passages
_OVERLOOKED = 0.004
_FEWEST_OVERLOOKED = 5
_BROAD = 2  # times the mean cluster's size
_OFTEN = 0.25  # of the texts


@dataclass(frozen=True)
class _Choice:
    headword: int | None  # if that is the better name
    part_of: int | None  # a headword that fits most of it, whichever is
    own_name_fits: bool
    saying_own_name: np.ndarray  # a mask of all the passages


def hold_to_names(
    wording: Wording, features: PassageFeatures, sample: np.ndarray, clusters: np.ndarray, *, exactly: bool
) -> np.ndarray:
    """The members of each topic, from those of each cluster. Both have a row for each passage of `sample`.

    A passage may be in several topics, or in none. With `exactly`, there are as many topics as clusters.
    """
    clusters = clusters[:, np.argsort(-clusters.sum(axis=0), kind="stable")] > 0
    places, columns = np.nonzero(clusters)
    shape = len(features.vectors), clusters.shape[1]
    counted = sparse.csr_matrix((np.ones(len(places)), (sample[places], columns)), shape)
    names = [possible[0] for possible in possible_names(wording, features, counted)]
    vectors = features.exact_vectors[sample]
    meanings = Meanings(wording, vectors, features.terms[sample])
    choices = _choose(meanings, clusters, names, *_OF_A_CLUSTER)
    cores = clusters & (vectors @ unit(clusters.T @ vectors).T > _CORE)
    trimmed = cores | clusters & np.column_stack([choice.saying_own_name for choice in choices])
    fairly = _fairly(meanings.nearness, meanings)

    wanted = [choice.headword for choice in choices if choice.headword is not None]
    wanted += _overlooked(meanings, clusters, trimmed, choices)
    plainly = _best(meanings.nearness, meanings, _PLAINLY)
    by_headword = {headword: plainly[:, headword].copy() for headword in wanted}
    by_phrase: dict[str, np.ndarray] = {}
    nameless = []
    spare = []
    for cluster, core, own, name, choice in zip(clusters.T, cores.T, trimmed.T, names, choices, strict=True):
        headword = choice.part_of if choice.headword is None else choice.headword
        if headword in by_headword:
            by_headword[headword] |= cluster & fairly[:, headword] | core
        elif choice.own_name_fits:
            phrase = next((other for other in by_phrase if _same_name(other, name.text)), name.text)
            by_phrase[phrase] = own | by_phrase.get(phrase, own)
        else:
            nameless.append(cluster)
        spare.append(own if choice.own_name_fits else cluster)

    topics = sorted([*by_headword.values(), *by_phrase.values()], key=lambda members: -members.sum())
    unclaimed = ~np.any([np.zeros(len(sample), bool), *topics], axis=0)
    topics += [cluster & unclaimed for cluster in nameless if np.any(cluster & unclaimed)]
    if exactly:  # clusters that were joined come back, the least like any topic first
        spare.sort(key=lambda members: max(_overlap(members, other) for other in topics))
        topics = [*topics, *spare][: clusters.shape[1]]
    return np.array(topics, np.float32).T


def _fairly(nearness: np.ndarray, meanings: Meanings) -> np.ndarray:
    return nearness >= np.maximum(_FAIRLY, _NEARLY * meanings.nearest)[:, None]


def _best(nearness: np.ndarray, meanings: Meanings, least: float) -> np.ndarray:
    return nearness >= np.maximum(least, meanings.nearest)[:, None]


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.sum(first & second) / max(np.sum(first | second), 1))


def _overlooked(
    meanings: Meanings, clusters: np.ndarray, trimmed: np.ndarray, choices: list[_Choice]
) -> list[int]:
    """The headwords of subjects that are too small for a cluster, or lost in a mixed or a broad one."""
    is_subject = of_kind("subject")
    fairly = _fairly(meanings.nearness, meanings)
    claimed = np.zeros(len(clusters), bool)
    for cluster, own, choice in zip(clusters.T, trimmed.T, choices, strict=True):
        if choice.headword is not None:
            claimed |= cluster & fairly[:, choice.headword] & is_subject[choice.headword]
        elif choice.own_name_fits and cluster.mean() < _BROAD * clusters.mean():
            claimed |= own
    surely = _best(meanings.nearness, meanings, _SURELY)
    n_new = surely[~claimed].sum(axis=0)
    is_common = n_new >= max(_OVERLOOKED * len(claimed), _FEWEST_OVERLOOKED)
    return np.flatnonzero(is_subject & is_common & (3 * n_new >= surely.sum(axis=0))).tolist()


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
    fitting = _fairly(meanings.nearness, meanings)
    general = of_kind("general")
    says_nothing = general[meanings.nearness.argmax(axis=1)]
    english = [headword.names["en"] for headword in headwords()]

    choices = []
    for topic, (inside, name) in enumerate(zip(members.T, names, strict=True)):
        size = max(inside.sum(), 1)
        centre = unit(meanings.vectors[inside].sum(axis=0))
        shares = fitting[inside].sum(axis=0) / size
        cosines = meanings.directions @ centre
        best = int((shares + cosines).argmax())
        own_share = 0 if name.is_mixed else fitting_own[inside, topic].sum() / size
        is_narrower = own_share >= enough and own_directions[topic] @ centre > cosines[best] + _NARROWER
        is_empty = general[best] and 2 * says_nothing[inside].sum() >= size
        fits_as_well = cosines[best] >= _APT and shares[best] >= max(least, own_share - _LEVEL)

        headword: int | None = None
        if is_empty or (fits_as_well and not is_narrower):
            headword = best
        elif own_share >= least and name.text in english:
            headword = english.index(name.text)
        is_part = shares[best] >= _PART_OF or name.text.lower() in headwords()[best].cues
        part_of = best if is_part and cosines[best] >= _APT else None
        choices.append(_Choice(headword, part_of, own_share >= least, plainly_own[:, topic]))
    return choices


def name_and_sort(
    wording: Wording,
    features: PassageFeatures,
    strengths: sparse.csr_matrix,
    beta: np.ndarray,
    terms: Sequence[str],
    taken: Collection[str] = (),
) -> tuple[list[TopicName], list[str]]:
    """A distinct name and a kind for each topic, judged by the passages that it counts."""
    possible = possible_names(wording, features, strengths)
    tops = top_terms(beta, terms)
    words = sorted({term for top in tops for term in top})
    proper = capitalised_words(words, wording)
    reviewed = set(wording.understood)
    known: list[str | None] = [None] * len(possible)  # the kinds that meaning settles
    if wording.can_judge:
        picked, places = sample_passages(features, sparse.csc_matrix(strengths))
        meanings = Meanings(wording, features.exact_vectors[places], features.terms[places])
        members = np.column_stack([np.isin(places, own) for own in picked])
        choices = _choose(meanings, members, [names[0] for names in possible], *_OF_A_COUNT)
        possible = [_fitting(*pair, wording.languages[0]) for pair in zip(choices, possible, strict=True)]
        known = [None if choice.headword is None else headwords()[choice.headword].kind for choice in choices]
        proper |= meanings.proper_names(words)
        reviewed |= meanings.things_reviewed(common_terms(terms, features, _OFTEN))

    names = distinct_names(possible, taken)
    is_the_point = fills_its_texts(features, strengths) | wording.has_one_subject_a_text

    def kind(topic: int) -> str:
        if names[topic].is_mixed:
            found = "general"
        elif settled := known[topic]:
            found = settled
        elif is_general(names[topic].text, tops[topic], wording.languages):
            found = "general"
        elif is_context(names[topic].phrases[0], tops[topic], proper, reviewed):
            found = "context"
        else:
            found = "subject"
        return "subject" if found == "context" and is_the_point[topic] else found

    return names, [kind(topic) for topic in range(len(names))]


def _fitting(choice: _Choice, own: list[TopicName], language: str) -> list[TopicName]:
    """A topic's possible names: with its headword first, and without phrases that are untrue of it."""
    names = own if choice.own_name_fits else own[-1:]
    if choice.headword is None:
        return names
    text = headwords()[choice.headword].names.get(language)
    if text is None:  # its own phrase is then the only name in this language
        return own
    return [replace(TopicName.given(text, language), score=np.inf), *names]
