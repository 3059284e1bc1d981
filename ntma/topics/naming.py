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

_PASSAGES_A_TOPIC, _MOST_PASSAGES, _OTHER_PASSAGES = 250, 7_000, 1_000
_SHORTLIST, _PAIRED = 14, 6
_FEWEST_TO_NAME = 3  # passages in the names' language, or a topic is named in its own
_HALF_SAID, _MOSTLY_SAID = 0.4, 0.7
_SYNONYMS = 0.65  # the cosine from which a second phrase adds nothing
_RELATED = 0.4  # and below which "X and Y" starts to read as two things
_MOST_WORDS, _MOST_HEADING_WORDS, _HEADING_PARTS = 3, 5, 3  # a pair's words; a heading's, and its topics
# A grab-bag: few of its passages hold its best name, and they are far less alike than a usual topic's.
_FEW_HOLD, _SCATTERED = 0.15, 0.7
# What counts for a name, beside the cosine of its meaning with the topic's.
_COVERAGE, _NOUN, _PRECISION, _WHOLE, _PHRASE, _FREQUENCY = 0.7, 0.5, 0.25, 0.15, 0.08, 0.08
# What counts against it: nearness to another topic, and being a pair, bare sentiment, rare or no noun.
_RIVAL, _PAIR, _SENTIMENT, _RARE, _NO_NOUN = 0.5, 0.09, 0.6, 0.3, 0.1
_UNRELATED, _LONG_PAIR, _VAGUE = 0.7, 0.05, 0.1
_SURE_NOUN = 0.55

WORDS_IN_A_NAME = 3
_SPELLED = 2_000  # texts, and characters of each, that show how words are written
_ENDING = re.compile(r"(?<=..)(?:ings?|ie[ds]|ed|[ey]s?|s)$")
_STEM_LENGTH, _SHORTEST_ROOT = 5, 4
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

    @property
    def can_judge(self) -> bool:
        """Whether a name can be checked against a passage.

        That takes an encoder. And where each text keeps to one subject, few of its passages say which.
        """
        return self.space.kind == "meaning" and bool(self.space.context[0] < 1)


@dataclass(frozen=True)
class _Name:
    text: str
    words: frozenset[int]  # two names of the same words are one name
    holders: np.ndarray  # for each of the topic's passages, the share of the name's words that it holds
    merit: float  # all that counts but its meaning and its holders
    nounness: float
    can_pair: bool = False
    is_vague: bool = False
    uses: int = 0  # passages with this very phrase, if it is one or two content words
    parts: tuple["_Name", ...] = ()


@dataclass(frozen=True)
class TopicName:
    text: str
    short: str  # as it stands in a heading: half of a pair, with no capital for coming first
    words: frozenset[int] = frozenset()  # of `short`
    is_mixed: bool = False  # the topic has no one subject, and the name only lists some of its words
    phrases: tuple[str, ...] = ()  # the one, or the pair, that it is made of
    listing: str = ""  # some of the topic's phrases, for where no one name fits

    def as_mixed(self) -> "TopicName":
        return replace(self, text=self.listing or self.text, is_mixed=True)

    @classmethod
    def given(cls, text: str, language: str) -> "TopicName":
        """One that is not from the texts."""
        short = re.split(rf" {_conjunction([language])} |[和と]", text)[0]
        return cls(text, short if language == "de" else short[:1].lower() + short[1:])


def name_topics(
    wording: Wording, features: PassageFeatures, strengths: sparse.csr_matrix, taken: Collection[str] = ()
) -> list[TopicName]:
    """A distinct name for each column of `strengths`, such as "Waiting time" or "Showers and toilets".

    A name is a noun phrase of the topic's passages that many of them hold, few others do, and whose meaning
    lies near the topic's.
    """
    languages = wording.languages
    passages = features.passages
    counted = sparse.csc_matrix(strengths > 0)
    picked, places = sample_passages(features, counted)
    position = pd.Index(places)
    whole = pd.Series(wording.texts).iloc[passages.rows[places]]
    in_first_language = places[language_of_each(whole, languages) == languages[0]]
    spans = zip(whole, passages.starts[places], passages.ends[places], strict=True)
    phrases = Phrases(
        [text[start:end] for text, start, end in spans], languages, split_words(wording.ignored)
    )

    inside = (counted.tocsr()[places].T.astype(np.float32) @ phrases.in_texts).tocsr()
    everywhere = phrases.in_texts.getnnz(axis=0)
    is_understood = phrases.holding(wording.understood)
    shortlists = [
        _shortlist(
            phrases,
            position.get_indexer(_preferring(own, in_first_language)),
            inside[topic].toarray()[0] / (everywhere + 1),
            is_understood,
            languages[0],
        )
        for topic, own in enumerate(picked)
    ]
    distinct = sorted({name.text for names in shortlists for name in names})
    meanings = dict(zip(distinct, wording.read(distinct).document_vectors(), strict=True)) if distinct else {}
    sums = np.array([features.vectors[own].sum(axis=0, dtype=np.float32) for own in picked])
    directions, conjunction = unit(sums), _conjunction(languages)
    scattered = _scattered(sums, np.array([*map(len, picked)]))

    # Few clauses of a long text hold any one phrase, and a rare one such as "Italy" would name the war.
    coverage_weight = 3 if wording.space.kind == "terms" else 1

    def score(name: _Name, topic: int) -> float:
        nearness = directions @ meanings[name.text]
        lead = nearness[topic] - np.delete(nearness, topic).max(initial=0)
        return (
            nearness[topic]
            + _RIVAL * min(lead - 0.1, 0)
            + _COVERAGE * coverage_weight * np.sqrt(name.holders.mean())
            + name.merit
        )

    options, mixed, listings = [], {}, []
    for topic, names in enumerate(shortlists):
        names.sort(key=lambda name: -score(name, topic))
        listings.append(_mixed(names, languages[0]).text if names else "")
        if names and names[0].holders.mean() < _FEW_HOLD and (scattered[topic] or names[0].is_vague):
            mixed[topic] = _mixed(names, languages[0])
            continue
        for first, second in combinations(names[:_PAIRED], 2):
            likeness = float(meanings[first.text] @ meanings[second.text])
            if pair := _paired(first, second, likeness, conjunction):
                meanings[pair.text] = unit(meanings[first.text] + meanings[second.text])
                names.append(pair)
        options += [(score(name, topic), topic, name) for name in names]
    options += [(-np.inf, topic, name) for topic, name in mixed.items()]
    chosen = _distinct(options, len(picked), mixed, taken)
    return [replace(name, listing=listing) for name, listing in zip(chosen, listings, strict=True)]


def name_heading(members: Sequence[TopicName], languages: Sequence[str] | str) -> str:
    """Its first few topics, as in "Food, drinks and bar". Any one phrase would be a single member's."""
    parts: list[TopicName] = []
    for member in members:
        said = frozenset().union(*(part.words for part in parts))
        fits = len(parts) < 2 or len(said | member.words) <= _MOST_HEADING_WORDS
        repeats = said & member.words or any(_shared_words(part.short, member.short) for part in parts)
        if len(parts) < _HEADING_PARTS and fits and not repeats:
            parts.append(member)
    if len(parts) == 1:
        return parts[0].text
    *firsts, second, last = (part.short for part in parts)
    ending = spell([second, _conjunction(split_words(languages)), last])
    return _capitalised((", " if " " in ending else "、").join([*firsts, ending]))


def _conjunction(languages: Sequence[str]) -> str:
    return next(iter(word_class("and", languages[0])), "/")


def _scattered(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """From each topic's summed unit vectors, by the mean cosine of two of its passages."""
    likeness = np.sqrt((((sums**2).sum(axis=1) - sizes) / (sizes * (sizes - 1)).clip(min=1)).clip(min=0))
    return likeness < _SCATTERED * np.median(likeness)


def _mixed(names: list[_Name], language: str) -> _Name:
    listed: list[_Name] = []
    for name in names:
        if len(listed) < WORDS_IN_A_NAME and not any(_shared_words(name.text, old.text) for old in listed):
            listed.append(name)
    words = frozenset().union(*(name.words for name in listed))
    opening = next(iter(word_class("mixed", language)), "mixed").capitalize()
    return _Name(f"{opening}: {', '.join(name.text for name in listed)}", words, listed[0].holders, 0, 0)


def _preferring(places: np.ndarray, preferred: np.ndarray) -> np.ndarray:
    kept = places[np.isin(places, preferred)]
    return kept if len(kept) >= _FEWEST_TO_NAME else places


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


def _shortlist(
    phrases: Phrases, own: np.ndarray, precision: np.ndarray, is_understood: np.ndarray, language: str
) -> list[_Name]:
    """`own` are the topic's passages, and `precision` is the share of each phrase's uses that lie in them."""
    holds, words = phrases.in_texts[own].tocsc(), phrases.words_in_texts[own].tocsc()
    counts = holds.getnnz(axis=0)
    if not counts.any():
        return []
    is_rare = counts < max(2, 0.025 * len(own))
    typical = counts * precision * np.where(is_rare, 0.1, 1)
    top = np.argsort(-typical * (phrases.sizes == 1), kind="stable")[:10]
    emptiness = np.average(phrases.is_empty[top], weights=typical[top] + 1e-9)
    sentiment = phrases.is_empty * np.clip((0.6 - emptiness) / 0.2, 0, 1)
    sentiment = np.maximum(sentiment, phrases.is_one_character / 2)
    rough = typical * (0.2 + phrases.nounness) * phrases.sizes**1.2 * (1 - 0.95 * sentiment)
    rough[is_understood & (phrases.sizes > 1)] = 0
    can_join = (
        (phrases.nounness > NOUN_FROM)
        & ~(phrases.is_empty | phrases.is_vague | is_understood)
        & (sentiment == 0)
    )
    merits = (
        _NOUN * phrases.nounness.clip(max=0.65) * (1 - emptiness)
        + _WHOLE * phrases.wholeness
        + _PRECISION * precision
        + _PHRASE * (phrases.sizes > 1)
        + _FREQUENCY * np.log(counts.clip(min=1) / counts.max())
        - _SENTIMENT * sentiment
        - _RARE * is_rare
        - _VAGUE * phrases.is_vague
        - _NO_NOUN * ((phrases.sizes == 1) & (phrases.nounness < NOUN_FROM))
    )

    def name(phrase: int) -> _Name:
        holders = words[:, sorted(phrases.words[phrase])].toarray().mean(axis=1) ** 2
        written = phrases.written(phrase, own, as_noun=not phrases.is_empty[phrase])
        is_short = len(phrases.words[phrase]) == phrases.sizes[phrase] <= 2
        return _Name(
            written,
            phrases.words[phrase],
            holders,
            merits[phrase],
            phrases.nounness[phrase],
            can_pair=can_join[phrase] and is_short and not is_rare[phrase] and counts[phrase] >= 3,
            is_vague=phrases.is_vague[phrase],
            uses=counts[phrase] * (is_short and not phrases.is_empty[phrase]),
        )

    def overstates(phrase: int) -> bool:
        """As "comfortable seating" does, where most passages only say "seating"."""
        shares = words[:, sorted(phrases.words[phrase])].getnnz(axis=0) / len(own)
        if phrases.has_verdict[phrase] and phrases.sizes[phrase] > 1:
            return shares.min() < _MOSTLY_SAID
        return shares.min() < _HALF_SAID * shares.max()

    ranked = np.argsort(-rough, kind="stable")[: np.count_nonzero(rough > 0)]
    best = [*islice(filterfalse(overstates, ranked), _SHORTLIST)]
    names = [*map(name, best)]
    nouns = can_join & (phrases.sizes == 1)
    for phrase, quality in zip(best[:3], names[:3], strict=True):
        says_something = not (phrases.is_empty[phrase] or is_understood[phrase])
        if quality.nounness < NOUN_FROM and phrases.sizes[phrase] == 1 and says_something:
            # "Declined" says less than "Declined card", though the texts say "my card was declined".
            together = holds[holds[:, phrase].indices].getnnz(axis=0) * nouns
            said = phrases.written(phrase, own, as_noun=False)
            # Neither the unit in "20 pounds" nor the verb in "I asked the clerk" describes a noun.
            is_active = said.endswith("ed") and not phrases.follows_copula[phrase]
            misfits = language == "en" and (said.endswith("s") or is_active)
            if together.max() >= max(3, 0.18 * counts[phrase]) and not misfits:
                noun = name(together.argmax())
                said = phrases.gerund(said) if phrases.takes_object[phrase] else said
                text = spell([said, noun.text] if language == "en" else [noun.text, said])
                both = quality.words | noun.words
                written = (old for old in names if old.words == both and old.nounness > NOUN_FROM)
                usual = max(written, key=lambda old: old.uses, default=None)
                uses = usual.uses if usual else 0
                text = usual.text if usual and uses >= together.max() / 4 else text
                holders = quality.holders * (3 + noun.holders) / 4
                merit = (
                    quality.merit + _PHRASE + _NO_NOUN + _NOUN * (0.65 - quality.nounness) * (1 - emptiness)
                )
                names.append(_Name(text, both, holders, merit, noun.nounness, uses=uses))
    return names


def _paired(first: _Name, second: _Name, likeness: float, conjunction: str) -> _Name | None:
    """Two noun phrases, each of which speaks for a fair part of the topic."""
    words, holders = first.words | second.words, np.maximum(first.holders, second.holders)
    if len(words) > _MOST_WORDS:
        return None
    merit = (first.merit + second.merit) / 2
    smaller, larger = sorted((first.holders.sum(), second.holders.sum()))
    if (
        first.words & second.words
        or not (first.can_pair and second.can_pair)
        or likeness > _SYNONYMS
        or min(first.nounness, second.nounness) < _SURE_NOUN
        or smaller < larger / 4
        or first.text[:5].replace("-", " ").startswith(second.text[:5].replace("-", " "))
    ):
        return None
    merit -= _PAIR + _UNRELATED * max(_RELATED - likeness, 0) + _LONG_PAIR * (len(words) > 2)
    text = spell([first.text, conjunction, second.text])
    return _Name(text, words, holders, merit, first.nounness, parts=(first, second))


def _distinct(
    options: list[tuple[float, int, _Name]], n_topics: int, mixed: Collection[int], taken: Collection[str]
) -> list[TopicName]:
    """A name goes to the topic that it fits best. A topic with no phrase left is numbered."""
    chosen: dict[int, TopicName] = {}
    used: set[object] = {name.lower() for name in taken}
    for _, topic, name in sorted(options, key=lambda option: -option[0]):
        if topic not in chosen and used.isdisjoint((name.words, name.text.lower())):
            short = name.parts[0] if name.parts else name
            phrases = tuple(part.text for part in name.parts or [name])
            chosen[topic] = TopicName(
                _capitalised(name.text), short.text, short.words, topic in mixed, phrases
            )
            used.update((name.words, name.text.lower()))
    numbered = (f"Unnamed topic {number + 1}" for number in range(n_topics + len(taken)))
    spare = (TopicName(text, text.lower()) for text in numbered if text.lower() not in used)
    return [chosen.get(topic) or next(spare) for topic in range(n_topics)]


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
