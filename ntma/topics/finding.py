"""First topics from passages: clusters of passages that mean the same, each made into a detector."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform
from threadpoolctl import threadpool_limits

from ntma.text.language import language_of_each
from ntma.text.passages import Passages
from ntma.text.tfidf import inverse_document_frequency, tfidf
from ntma.text.tokens import spell
from ntma.text.vocabulary import Encoded, Vocabulary, count_ids
from ntma.topics.clusters import (
    find_themes,
    gather,
    join_alike,
    join_translations,
    neighbour_graph,
    one_hot,
)
from ntma.topics.detectors import Detectors, fit_detectors, raised
from ntma.topics.features import PassageFeatures, Space, unit
from ntma.topics.naming import Wording
from ntma.topics.shares import topic_words
from ntma.topics.spaces import fit_space
from ntma.topics.subjects import hold_to_names

SAMPLE_TOKENS = 250_000  # more of a corpus than this changes its passage topics little
_MOST_PASSAGES = 10_000  # that are clustered. With fewer, the seed has more say
_STRAY = 0.001  # of the passages: a cluster of no more is no theme
_CLEARLY = 0.6  # the cosine from which a passage is on a document topic
_COPIES = 0.75  # the power of their number that copies of a passage count as
_FEWEST_HEADINGS = 3
_MOST_HEADINGS = 9
_UNDER_ONE_HEADING = 0.12
_LABEL_WEIGHT = 0.5
_SEED_SHARE = 0.15
_WINDOW = 8
_SHORT_TEXT_TERMS = 12
_ONE_SUBJECT = 140


@dataclass(frozen=True)
class FoundTopics:
    space: Space
    detectors: Detectors
    beta: np.ndarray  # (K, V)
    headings: np.ndarray  # the heading of each topic, from 0


def find_topics(
    encoded: Encoded,
    passages: Passages,
    vocabulary: Vocabulary,
    n_topics: int | None,
    *,
    most_topics: int,
    texts: Sequence[str],
    read: Callable[[Space, list[str]], PassageFeatures],
    languages: Sequence[str],
    names: Sequence[str] = (),
    seeds: Sequence[Sequence[int]] = (),
    labels: np.ndarray | None = None,
    ignored: Collection[str] = (),
    seed: int = 0,
) -> FoundTopics:
    """The topics of `names` come first, then those of `seeds`, and then the rest from the largest.

    `read` places new texts in a space. `labels` are `Outcome.as_words` columns, zero for a row whose label
    must stay unseen. Without `n_topics`, there are as many as the texts have themes.
    """
    with threadpool_limits(1):  # one thread sums in one order
        space = fit_space(encoded, passages, vocabulary, ignored=ignored, seed=seed)
        features = space.features(encoded, passages, vocabulary.words)
        wording = Wording(texts, space, partial(read, space), languages, ignored, terms=vocabulary.terms)
        given = [*names, *(spell([vocabulary.terms[term] for term in terms]) for terms in seeds)]
        named = wording.read(given) if given else None
        detectors = _detect(features, wording, n_topics, most_topics, labels, seed, named)
        beta = topic_words(features, detectors.scores(features))
    for topic, terms in enumerate(seeds, len(names)):
        beta[topic] *= 1 - _SEED_SHARE
        beta[topic, list(terms)] += _SEED_SHARE / max(len(terms), 1)
    beta /= beta.sum(axis=1, keepdims=True)
    return FoundTopics(space, detectors, beta, headings_of(detectors.directions))


def refit_topics(
    features: PassageFeatures, wording: Wording | None, n_topics: int, labels: np.ndarray | None, seed: int
) -> Detectors:
    """From passages that are already read: the quick fit behind stability and the sweep.

    Without `wording` the topics are plain clusters, which need no encoder.
    """
    with threadpool_limits(1):
        return _detect(features, wording, n_topics, n_topics, labels, seed)


def topics_from_beta(
    beta: np.ndarray, encoded: Encoded, passages: Passages, vocabulary: Vocabulary
) -> FoundTopics:
    """For topics that were found from whole documents. A term's vector is then p(k | term)²."""
    with threadpool_limits(1):
        space = fit_space(encoded, passages, vocabulary, term_vectors=_topics_of_terms(beta) ** 2)
        features = space.features(encoded, passages, vocabulary.words)
        sample = _sample(features, _MOST_PASSAGES, 0)
        vectors = features.exact_vectors[sample]
        members = one_hot(vectors.argmax(axis=1), len(beta)) * (vectors > _CLEARLY)
        members[vectors.argmax(axis=0), np.arange(len(beta))] = 1
        detectors = fit_detectors(vectors, sparse.csr_matrix((len(sample), beta.shape[1])), members)
    return FoundTopics(space, detectors, beta, headings_of(np.sqrt(beta)))


def is_by_document(encoded: Encoded) -> bool:
    """Whether the texts are long and each keeps to one subject, as posts and abstracts do and reviews do not.

    Words that occur together then tell the subjects well. The test is how many times more the opening of a
    text shares with its own ending than with another's, times the terms that a text has to show it in.
    """
    encoded = encoded.take(np.arange(min(len(encoded), 3_000)))
    sizes = np.diff(encoded.term_counts.indptr)
    median = np.median(sizes[sizes > 0])
    if median <= _SHORT_TEXT_TERMS:
        return False
    lengths = encoded.total(encoded.counted)
    terms = encoded.terms[encoded.counted]
    ends = np.cumsum(lengths)[lengths >= 2 * _WINDOW]
    idf = inverse_document_frequency(encoded.term_counts)
    openings, endings = (
        tfidf(count_ids(terms[places].ravel(), np.arange(len(ends) + 1) * _WINDOW, len(idf)), idf)
        for places in (
            (ends - lengths[lengths >= 2 * _WINDOW])[:, None] + np.arange(_WINDOW),
            ends[:, None] - 1 - np.arange(_WINDOW),
        )
    )
    by_chance = float(openings.sum(axis=0).dot(endings.sum(axis=0).T)[0, 0]) / max(len(ends), 1)
    return bool(median * openings.multiply(endings).sum() > _ONE_SUBJECT * by_chance)


def count_themes(counts: sparse.csr_matrix, beta: np.ndarray) -> int:
    """How many of these document topics are left when twins count as one."""
    texts = tfidf(counts[:_MOST_PASSAGES], inverse_document_frequency(counts))
    members = one_hot((texts @ _topics_of_terms(beta)).argmax(axis=1), len(beta))
    sums = (texts.T @ members).T - np.outer(members.sum(axis=0), texts.mean(axis=0))
    return int(join_alike(sums[members.any(axis=0)], most=len(beta), least=2).max(initial=1)) + 1


def _topics_of_terms(beta: np.ndarray) -> np.ndarray:
    """p(k | term), (V, K)."""
    return (beta / beta.sum(axis=0).clip(1e-30)).T


def headings_of(directions: np.ndarray) -> np.ndarray:
    """By average linkage, on what sets each topic apart from the rest."""
    if len(directions) <= _FEWEST_HEADINGS:
        return np.arange(len(directions))
    apart = unit(directions - directions.mean(axis=0))
    tree = linkage(squareform((1 - apart @ apart.T).clip(min=0), checks=False), "average")
    n_headings = 1 + np.count_nonzero(tree[:, 2] > 1 - _UNDER_ONE_HEADING)
    most = _MOST_HEADINGS + len(directions) // 20
    return cut_tree(tree, n_clusters=np.clip(n_headings, _FEWEST_HEADINGS, most)).ravel()


def _detect(
    features: PassageFeatures,
    wording: Wording | None,
    n_topics: int | None,
    most_topics: int,
    labels: np.ndarray | None,
    seed: int,
    names: PassageFeatures | None = None,
) -> Detectors:
    sample = _sample(features, _MOST_PASSAGES, seed)
    vectors = features.exact_vectors[sample]
    terms = features.terms[sample]
    rows = features.passages.rows[sample]
    n_named = names.passages.n_texts if names else 0

    n_themes = min(most_topics, _most_themes(features.passages.n_texts, len(sample)))
    if n_topics:
        n_themes = max(n_themes, n_topics) if n_named else n_topics
    graph = neighbour_graph(vectors, terms, rows, n_themes, _label_vectors(labels, rows))
    themes = find_themes(vectors, graph, most=n_themes, least=n_topics or 2, seed=seed)
    if n_topics is None:
        themes = themes[:, themes.mean(axis=0) > _STRAY]
        if wording and len(wording.languages) > 1:
            spoken = language_of_each(wording.texts, wording.languages)
            themes = join_translations(vectors, themes, spoken[rows])

    members = themes
    if wording and wording.can_judge:
        members = hold_to_names(wording, features, sample, themes, exactly=n_topics is not None)
    if names:
        named = gather(vectors, names.closeness(vectors, terms), themes)
        left = members * ~named.any(axis=1, keepdims=True)
        is_new = left.sum(axis=0) > members.sum(axis=0) / 2
        order = np.lexsort((-left.sum(axis=0), ~is_new))
        members = np.hstack([named, left[:, order if n_topics else order[: np.count_nonzero(is_new)]]])
    members = members[:, : n_topics or max(most_topics, n_named)]
    members = np.pad(members, ((0, 0), (0, max((n_topics or 0) - members.shape[1], 0))))

    detectors = fit_detectors(vectors, terms, members)
    sizes = raised(features.passages, detectors.strengths(features)).getnnz(axis=0).astype(float)
    sizes[:n_named] = np.inf
    return detectors.take(np.argsort(-sizes, kind="stable"))


def _sample(features: PassageFeatures, n: int, seed: int) -> np.ndarray:
    """Passages with content. Copies of one are thinned, or a stock answer would swamp the rest."""
    places = np.flatnonzero(features.has_content)
    if len(places) < 2:
        return np.arange(min(len(features.vectors), n))
    rng = np.random.default_rng(seed)
    places = rng.permutation(places)[: 4 * n]
    # Passages of the same terms and length get the same mark.
    marks = features.terms[places] @ np.random.default_rng(0).random(features.terms.shape[1])
    marks = np.where(marks > 0, marks, -1 - np.arange(len(places))) + 1000 * features.passages.sizes[places]
    _, kinds, copies = np.unique(marks, return_inverse=True, return_counts=True)
    order = np.argsort(kinds, kind="stable")
    ranks = np.empty(len(places), int)
    ranks[order] = np.arange(len(places)) - np.repeat(np.cumsum(copies) - copies, copies)
    return places[ranks < np.round(copies[kinds] ** _COPIES)][:n]


def _most_themes(n_texts: int, n_passages: int) -> int:
    """A theme needs passages enough to be found, and a reader wants few unless the corpus is large."""
    return int(max(min(np.sqrt(n_passages) * 0.7, np.clip(np.sqrt(n_texts) / 2, 30, 60)), 2))


def _label_vectors(labels: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    """The more classes there are, the likelier they are subjects themselves, and the more they weigh."""
    if labels is None or not labels.any():
        return None
    directions = unit(labels[labels.any(axis=1)]).mean(axis=0)
    return _LABEL_WEIGHT * (1 - directions @ directions) ** 2 * unit(labels[rows])
