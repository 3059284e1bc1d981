"""Naming topics: by the noun phrases of their passages or, where there are none, by their top words."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, filterfalse, islice

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.text.language import language_of_each, word_class
from ntma.text.phrases import NOUN_FROM, USUAL_SHARE, Phrases
from ntma.text.tokens import spell, split_words
from ntma.topics.features import PassageFeatures, Space, unit

WORDS_IN_A_NAME = 3
_WORDS_IN_A_HEADING = 5

# The passages that are read for phrases.
_PASSAGES_A_TOPIC = 250
_MOST_PASSAGES = 7_000
_OTHER_PASSAGES = 1_000
_FEWEST_TO_NAME = 3  # in the names' language, or a topic is named in its own

_SHORTLIST = 14
_PAIRED = 6  # of the best phrases, which may join as "X and Y"
_HALF_SAID = 0.4  # each word of a phrase must be this common, beside its commonest word
_MOSTLY_SAID = 0.7  # and a word of praise or complaint must be in this share of the passages
_SYNONYMS = 0.65  # the cosine from which a second phrase adds nothing
_RELATED = 0.4  # and below which "X and Y" starts to read as two things
# A grab-bag: few of its passages hold its best name, and they are far less alike than a usual topic's.
_FEW_HOLD = 0.15
_SCATTERED = 0.7

# What counts for a name, beside the cosine of its meaning with the topic's, and what counts against it.
_COVERAGE = 0.7
_NOUN = 0.5
_PRECISION = 0.25
_PHRASE = 0.08
_FREQUENCY = 0.08
_SENTIMENT = 0.6
_RARE = 0.3
_PAIR = 0.09
_UNRELATED = 0.7

_SPELLED = 2_000  # texts, and characters of each, that show how words are written
_ENDING = re.compile(r"(?<=..)(?:ings?|ie[ds]|ed|[ey]s?|s)$")
_STEM_LENGTH = 5
_SHORTEST_ROOT = 4
# Only after a small letter does a capital say something: not at a sentence's start, nor in a shouted line.
_IN_A_SENTENCE = re.compile(r"(?<=[^\W\d_]),? (?=(\w+)(?: (\w+))?)")


@dataclass(frozen=True)
class Wording:
    """What it takes to put the passages of some texts into words."""

    texts: Sequence[str] | pd.Series
    space: Space
    read: Callable[[list[str]], PassageFeatures]  # new texts, in that space
    languages: Sequence[str]  # names are in the first
    ignored: Collection[str] = ()
    understood: Collection[str] = ()  # such as "hotel" in reviews of hotels: a name, but no part of one
    terms: Sequence[str] = ()  # the vocabulary's, which it takes to judge a name

    @property
    def has_one_subject_a_text(self) -> bool:
        """As articles do. The space then weighs a passage's text above its own words."""
        return bool(self.space.context[0] >= 1)

    @property
    def can_judge(self) -> bool:
        """Whether an encoder can check a name against a passage. Few of an article's say what it is about."""
        return self.space.kind == "meaning" and not self.has_one_subject_a_text


@dataclass(frozen=True)
class TopicName:
    text: str
    phrases: tuple[str, ...]  # that it is made of, with no capital for coming first
    words: frozenset[int] = frozenset()  # two names of the same words are one name
    score: float = -np.inf
    kind: str | None = None  # of its topic, where the name settles that

    @classmethod
    def given(cls, text: str, language: str) -> "TopicName":
        """One that is not from the texts."""
        first = name_parts(text, language)[0]
        is_common_noun = first[1:].islower() and language != "de"
        return cls(text, (first.lower() if is_common_noun else first,))


def name_parts(name: str, language: str) -> list[str]:
    """A name such as "Fees and charges" has two."""
    return re.split(rf" {_conjunction(language)} |[和と]", name)


def name_topics(
    wording: Wording, features: PassageFeatures, strengths: sparse.csr_matrix, taken: Collection[str] = ()
) -> list[TopicName]:
    """A distinct name for each column of `strengths`, such as "Waiting time" or "Showers and toilets"."""
    return distinct_names(possible_names(wording, features, strengths), taken)


def possible_names(
    wording: Wording, features: PassageFeatures, strengths: sparse.csr_matrix
) -> list[list[TopicName]]:
    """For each column of `strengths`, from the best. The last says that the topic is mixed.

    A name is a noun phrase of the topic's passages that many of them hold, few others do, and whose meaning
    lies near the topic's.
    """
    language = wording.languages[0]
    counted = sparse.csc_matrix(strengths > 0)
    picked, places = sample_passages(features, counted)
    shortlists = _shortlists(wording, features, counted, picked, places)
    distinct = sorted({phrase.text for shortlist in shortlists for phrase in shortlist})
    meanings = dict(zip(distinct, wording.read(distinct).document_vectors(), strict=True)) if distinct else {}
    sums = np.array([features.vectors[own].sum(axis=0, dtype=np.float32) for own in picked])
    is_scattered = _scattered(sums, np.array([*map(len, picked)]))
    # Few clauses of a long text hold any one phrase, and a rare one such as "Italy" would name the war.
    coverage_weight = 3 * _COVERAGE if wording.space.kind == "terms" else _COVERAGE

    def name(parts: Sequence[_Phrase], direction: np.ndarray) -> TopicName:
        texts = tuple(part.text for part in parts)
        holders = np.max([part.holders for part in parts], axis=0)
        score = direction @ unit(np.sum([meanings[text] for text in texts], axis=0))
        score += coverage_weight * np.sqrt(holders.mean()) + np.mean([part.merit for part in parts])
        text = texts[0]
        if len(parts) == 2:
            score -= _PAIR + _UNRELATED * max(_RELATED - meanings[texts[0]] @ meanings[texts[1]], 0)
            text = spell([texts[0], _conjunction(language), texts[1]])
        return TopicName(_capitalised(text), texts, parts[0].words | parts[-1].words, float(score))

    possible = []
    for shortlist, direction, scattered in zip(shortlists, unit(sums), is_scattered, strict=True):
        ranked = sorted(shortlist, key=lambda phrase: -name([phrase], direction).score)
        names = []
        if ranked and (ranked[0].holders.mean() >= _FEW_HOLD or not (scattered or ranked[0].is_vague)):
            pairs = [pair for pair in combinations(ranked[:_PAIRED], 2) if _can_pair(*pair, meanings)]
            names = [name(parts, direction) for parts in [*zip(ranked), *pairs]]
        possible.append([*sorted(names, key=lambda name: -name.score), _mixed(ranked, language)])
    return possible


def distinct_names(possible: Sequence[Sequence[TopicName]], taken: Collection[str] = ()) -> list[TopicName]:
    """A name goes to the topic that it fits best. A topic with none left is numbered."""
    options = [(topic, name) for topic, names in enumerate(possible) for name in names if name.phrases]
    chosen: dict[int, TopicName] = {}
    used: set[object] = {name.lower() for name in taken}
    for topic, name in sorted(options, key=lambda option: -option[1].score):
        marks = {name.text.lower(), name.words or name.text.lower()}
        if topic not in chosen and used.isdisjoint(marks):
            chosen[topic] = name
            used |= marks
    numbered = (f"Unnamed topic {number}" for number in range(1, len(possible) + len(used) + 1))
    spare = (TopicName(text, (text.lower(),)) for text in numbered if text.lower() not in used)
    return [chosen.get(topic) or next(spare) for topic in range(len(possible))]


def name_heading(members: Sequence[TopicName], language: str) -> str:
    """Its first few topics, as in "Food, drinks and bar". Any one phrase would be a single member's."""
    parts: list[str] = []
    for member in members:
        part = member.phrases[0]
        fits = len(parts) < 2 or len(" ".join([*parts, part]).split()) <= _WORDS_IN_A_HEADING
        if len(parts) < WORDS_IN_A_NAME and fits and not any(_shared_words(part, old) for old in parts):
            parts.append(part)
    if len(parts) == 1:
        return members[0].text
    ending = spell([parts[-2], _conjunction(language), parts[-1]])
    comma = ", " if " " in ending else "、"
    return _capitalised(comma.join([*parts[:-2], ending]))


def sample_passages(
    features: PassageFeatures, counted: sparse.csc_matrix
) -> tuple[list[np.ndarray], np.ndarray]:
    """Some passages of each topic, and all of these with some others. The rows' order has no say."""
    marks = pd.util.hash_array(
        features.vectors[:, :8].sum(axis=1, dtype=np.float64) + features.passages.sizes
    )

    def first(places: np.ndarray, n: int | None = None) -> np.ndarray:
        # Copies share a mark, so they are spread through the order, lest they come all or none.
        copies = pd.Series(marks[places]).groupby(marks[places]).cumcount().to_numpy(np.uint64)
        return places[np.argsort(pd.util.hash_array(marks[places] + copies), kind="stable")[:n]]

    most = max(min(_PASSAGES_A_TOPIC, _MOST_PASSAGES // counted.shape[1]), 40)
    picked = [first(places, most) for places in np.split(counted.indices, counted.indptr[1:-1])]
    others = first(np.arange(len(marks)), _OTHER_PASSAGES)
    return picked, first(np.unique(np.concatenate([*picked, others])))


@dataclass(frozen=True)
class _Phrase:
    text: str
    words: frozenset[int]
    holders: np.ndarray  # for each of the topic's passages, the share of the phrase's words that it holds
    merit: float  # all that counts but its meaning and its holders
    can_pair: bool = False
    is_vague: bool = False


def _shortlists(
    wording: Wording,
    features: PassageFeatures,
    counted: sparse.csc_matrix,
    picked: list[np.ndarray],
    places: np.ndarray,
) -> list[list[_Phrase]]:
    passages = features.passages
    language = wording.languages[0]
    texts = pd.Series(wording.texts).iloc[passages.rows[places]]
    spans = zip(texts, passages.starts[places], passages.ends[places], strict=True)
    clauses = [text[start:end] for text, start, end in spans]
    phrases = Phrases(clauses, wording.languages, split_words(wording.ignored))
    is_understood = phrases.holding(wording.understood)
    is_in_language = language_of_each(texts, wording.languages) == language
    inside = (counted.tocsr()[places].T.astype(np.float32) @ phrases.in_texts).tocsr()
    everywhere = phrases.in_texts.getnnz(axis=0)

    shortlists = []
    for topic, own_places in enumerate(picked):
        own = pd.Index(places).get_indexer(own_places)
        if np.count_nonzero(is_in_language[own]) >= _FEWEST_TO_NAME:
            own = own[is_in_language[own]]
        if phrases.in_texts[own].nnz:
            precision = inside[topic].toarray()[0] / (everywhere + 1)
            shortlists.append(_TopicPhrases(phrases, own, precision, is_understood).shortlist(language))
        else:
            shortlists.append([])
    return shortlists


class _TopicPhrases:
    """What speaks for each phrase as the name of one topic."""

    def __init__(
        self, phrases: Phrases, own: np.ndarray, precision: np.ndarray, is_understood: np.ndarray
    ) -> None:
        """`own` are the topic's passages, which hold `precision` of each phrase's uses."""
        self.phrases = phrases
        self.own = own
        self.holds = phrases.in_texts[own].tocsc()
        self.words = phrases.words_in_texts[own].tocsc()
        self.counts = counts = self.holds.getnnz(axis=0)
        self.is_rare = counts < max(2, 0.025 * len(own))
        self.says_something = ~(phrases.is_empty | is_understood)

        # Bare sentiment may name only a topic whose typical words are nothing else.
        typical = counts * precision * np.where(self.is_rare, 0.1, 1)
        top = np.argsort(-typical * (phrases.sizes == 1), kind="stable")[:10]
        emptiness = np.average(phrases.is_empty[top], weights=typical[top] + 1e-9)
        sentiment = phrases.is_empty * np.clip((0.6 - emptiness) / 0.2, 0, 1)
        sentiment = np.maximum(sentiment, phrases.is_one_character / 2)

        self.promise = typical * (0.2 + phrases.nounness) * phrases.sizes**1.2 * (1 - 0.95 * sentiment)
        self.promise[is_understood & (phrases.sizes > 1)] = 0
        self.is_noun = self.says_something & (phrases.nounness > NOUN_FROM) & ~phrases.is_vague
        self.is_noun &= sentiment == 0
        self.as_noun = _NOUN * phrases.nounness.clip(max=0.65) * (1 - emptiness)
        self.merits = (
            _PRECISION * precision
            + _PHRASE * (phrases.sizes > 1)
            + _FREQUENCY * np.log(counts.clip(min=1) / counts.max())
            - _SENTIMENT * sentiment
            - _RARE * self.is_rare
        )

    def shortlist(self, language: str) -> list[_Phrase]:
        ranked = np.argsort(-self.promise, kind="stable")[: np.count_nonzero(self.promise > 0)]
        best = [*islice(filterfalse(self._overstates, ranked), _SHORTLIST)]
        completed = (self._with_its_noun(phrase, language) for phrase in best[:3])
        return [*map(self._written, best), *filter(None, completed)]

    def _overstates(self, phrase: int) -> bool:
        """As "comfortable seating" does, where most passages only say "seating"."""
        shares = self.words[:, sorted(self.phrases.words[phrase])].getnnz(axis=0) / len(self.own)
        if self.phrases.has_verdict[phrase] and self.phrases.sizes[phrase] > 1:
            return shares.min() < _MOSTLY_SAID
        return shares.min() < _HALF_SAID * shares.max()

    def _written(self, phrase: int) -> _Phrase:
        phrases = self.phrases
        words = phrases.words[phrase]
        is_short = len(words) == phrases.sizes[phrase] <= 2
        is_common = not self.is_rare[phrase] and self.counts[phrase] >= 3
        return _Phrase(
            phrases.written(phrase, self.own, as_noun=not phrases.is_empty[phrase]),
            words,
            self.words[:, sorted(words)].toarray().mean(axis=1) ** 2,
            self.merits[phrase] + self.as_noun[phrase],
            can_pair=self.is_noun[phrase] and is_short and is_common,
            is_vague=phrases.is_vague[phrase],
        )

    def _with_its_noun(self, word: int, language: str) -> _Phrase | None:
        """A word such as "declined" says less than "declined card", which the texts never write so."""
        phrases = self.phrases
        if phrases.sizes[word] > 1 or phrases.nounness[word] >= NOUN_FROM or not self.says_something[word]:
            return None
        if phrases.has_verdict[word] and self.counts[word] < _MOSTLY_SAID * len(self.own):
            return None
        together = self.holds[self.holds[:, word].indices].getnnz(axis=0)
        together *= self.is_noun & (phrases.sizes == 1)
        if together.max() < max(3, _HALF_SAID * self.counts[word]):
            return None
        said = phrases.written(word, self.own, as_noun=False)
        # Neither the unit in "20 pounds" nor the verb in "I asked the clerk" describes a noun.
        is_active = said.endswith("ed") and not phrases.follows_copula[word]
        if language == "en" and (said.endswith("s") or is_active):
            return None
        if phrases.takes_object[word]:
            said = phrases.gerund(said)

        quality = self._written(word)
        noun = self._written(together.argmax())
        return replace(
            quality,
            text=spell([said, noun.text] if language == "en" else [noun.text, said]),
            words=quality.words | noun.words,
            holders=quality.holders * (3 + noun.holders) / 4,
            merit=self.merits[word] + _PHRASE + self.as_noun[together.argmax()],
        )


def _can_pair(first: _Phrase, second: _Phrase, meanings: dict[str, np.ndarray]) -> bool:
    """Whether they are two different things, each of which speaks for a fair part of the topic."""
    smaller, larger = sorted((first.holders.sum(), second.holders.sum()))
    return (
        first.can_pair
        and second.can_pair
        and len(first.words | second.words) <= WORDS_IN_A_NAME
        and not (first.words & second.words or _shared_words(first.text, second.text))
        and meanings[first.text] @ meanings[second.text] <= _SYNONYMS
        and smaller >= larger / 4
    )


def _scattered(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """From each topic's summed unit vectors, by the mean cosine of two of its passages."""
    likeness = np.sqrt((((sums**2).sum(axis=1) - sizes) / (sizes * (sizes - 1)).clip(min=1)).clip(min=0))
    return likeness < _SCATTERED * np.median(likeness)


def _mixed(ranked: list[_Phrase], language: str) -> TopicName:
    listed: list[str] = []
    for phrase in ranked:
        if len(listed) < WORDS_IN_A_NAME and not any(_shared_words(phrase.text, old) for old in listed):
            listed.append(phrase.text)
    opening = next(iter(word_class("mixed", language)), "mixed").capitalize()
    return TopicName(f"{opening}: {', '.join(listed)}", tuple(listed), kind="general")


def _conjunction(language: str) -> str:
    return next(iter(word_class("and", language)), "/")


def _capitalised(name: str) -> str:
    """But "iPhone" stays."""
    return name[:1].upper() + name[1:] if name.partition(" ")[0].rstrip(",").islower() else name


def default_name(ranked_terms: Sequence[str], taken: Collection[str] = ()) -> str:
    """The first three terms that do not repeat each other, and more if that name is taken."""
    chosen: list[str] = []
    for term in ranked_terms:
        repeated = [old for old in chosen if _shared_words(old, term)]
        if not repeated:
            chosen.append(term)
        elif len(repeated) == 1 and " " in term and " " not in repeated[0]:
            chosen[chosen.index(repeated[0])] = term  # "credit card" says more than "card"
        if len(chosen) >= WORDS_IN_A_NAME and _as_name(chosen) not in taken:
            break
    return _as_name(chosen)


def usual_spellings(terms: Iterable[str], texts: Iterable[str]) -> dict[str, str]:
    """The terms that the texts mostly write with capitals, such as "ATM" or "United States"."""
    seen: Counter[str] = Counter()
    for text in texts:
        for match in _IN_A_SENTENCE.finditer(text):
            if text[match.start() - 1].islower():
                seen[match[1]] += 1
                if match[2]:
                    seen[f"{match[1]} {match[2]}"] += 1
    totals = dict.fromkeys(terms, 0)
    forms = {form: count for form, count in seen.items() if form.lower() in totals}
    for form, count in forms.items():
        totals[form.lower()] += count
    return {
        form.lower(): form
        for form, count in forms.items()
        if form != form.lower() and count >= USUAL_SHARE * totals[form.lower()]
    }


def capitalised_words(terms: Iterable[str], wording: Wording) -> set[str]:
    """Those that the texts write as proper names, such as "Heathrow" but not "TV"."""
    if "de" in wording.languages:  # which writes every noun so
        return set()
    spellings = usual_spellings(terms, (text[:_SPELLED] for text in wording.texts[:_SPELLED]))
    return {term for term, written in spellings.items() if written.istitle()}


def _shared_words(first: str, second: str) -> bool:
    return any(_same_word(a, b) for a in first.lower().split() for b in second.lower().split())


def _same_word(first: str, second: str) -> bool:
    """Roughly, "tax" and "taxes", or "free" and "freedom". A wrong guess only skips a word."""
    if not (first.isalpha() and second.isalpha()):
        return first == second
    shorter, longer = sorted((first, second), key=len)
    if len(shorter) >= _SHORTEST_ROOT and longer.startswith(shorter):
        return True
    return _ENDING.sub("", first)[:_STEM_LENGTH] == _ENDING.sub("", second)[:_STEM_LENGTH]


def _as_name(terms: Sequence[str]) -> str:
    return _capitalised(", ".join(terms))
