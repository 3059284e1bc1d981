"""What exactly people fault or praise in a subject: "stale", "no hot food", "rude".

A specific is a few phrases, in passages that count for the subject and have its tone. The common ways of
saying one thing are listed in `specifics.toml`. What is missing ("no showers") is found in the passages.
"""

import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.study import making
from ntma.study.edits import Edit
from ntma.study.feelings import LEANING, counts_as
from ntma.study.snapshot import Snapshot
from ntma.text.language import stop_words
from ntma.topics.sources import Kept, Source, Worded
from ntma.topics.wording import NOT, Phrase, Wording, phrases_in, plain_form, said_in

COLUMNS = ["name", "tone", "mentions", "rows", "quote"]
MOST_OF_A_TONE = 5
_TONES = {"complaint": (-1.0, -LEANING), "praise": (LEANING, 1.0)}  # between which a passage has each
_LEAST_MENTIONS = 4
_LEAST_SHARE = 0.03  # of those who raise the subject in that tone
_MOST_OVERLAP = 0.5  # of a specific's passages with those listed before it
_MOST_SHARE = 0.8  # of the subject's mentions: one that nearly all make is the subject itself
_OPENINGS = (f"{NOT} ", "only ", "too ")  # of the complaints that need no list
_OWN_WORDS = 20
_QUOTE_CHARACTERS = 40  # a passage of about this length can be read by itself


@dataclass(frozen=True)
class Specific:
    name: str
    tone: str
    wording: Wording
    passages: np.ndarray  # places among the subject's passages


def table(snapshot: Snapshot, topic: int) -> pd.DataFrame:
    """Complaints and then praise, each with the largest first."""
    subject = _Subject(snapshot, topic)
    records = []
    for specific in subject.specifics():
        rows = np.unique(subject.rows[specific.passages])
        records.append((specific.name, specific.tone, len(rows), rows, subject.quote(specific)))
    return pd.DataFrame(records, columns=COLUMNS)


def addition(snapshot: Snapshot, topic: int, name: str, tone: str) -> Edit:
    """The edit that makes a specific a sub-code. It counts new texts by the same words."""
    subject = _Subject(snapshot, topic)
    specific = next((each for each in subject.specifics() if (each.name, each.tone) == (name, tone)), None)
    if specific is None:
        raise InputError(f"“{subject.name}” has no specific {tone} “{name}”. Choose one of its `specifics`.")
    scored = snapshot.store.scored
    source: Source = Worded(snapshot.coding.sources[subject.topic], specific.wording)
    worded = np.flatnonzero(scored.raised(source))
    in_another_tone = np.setdiff1d(worded, subject.rows[specific.passages])
    if len(in_another_tone):
        source = Kept(source, frozenset(), frozenset(scored.digests[in_another_tone].tolist()))
    return making.addition(snapshot, f"{subject.name}: {name[0].lower()}{name[1:]}", source, subject.topic)


class _Subject:
    """The passages that count for a topic, and the phrases in them."""

    def __init__(self, snapshot: Snapshot, topic: int) -> None:
        store = snapshot.store
        self.topic = snapshot.topics.resolve(topic)
        self.name = snapshot.topics.names[self.topic]
        self.feelings = snapshot.coding.feelings_of(self.topic)
        self.languages = tuple(store.manifest.provenance["languages"])
        places = snapshot.coding.counted(self.topic).passages if snapshot.has_tone else np.empty(0, int)
        self.rows = store.scored.rows[places]
        self.written, self.tone = said_in(store.texts, store.passages, store.tone, places)
        listed = _listed_phrases(self.languages)
        own_words, other_words = _subject_words(snapshot, self.topic)
        self.own_words = own_words - listed
        self.other_words = other_words - listed
        wanted = listed | own_words | other_words
        self.phrases = [
            [phrase for phrase in phrases if phrase.words in wanted or phrase.words.startswith(_OPENINGS)]
            for phrases in phrases_in(self.written)
        ]
        self.uses: dict[str, dict[int, Phrase]] = defaultdict(dict)  # by a phrase's words, and by passage
        for place, phrases in enumerate(self.phrases):
            for phrase in phrases:
                self.uses[phrase.words][place] = phrase

    def specifics(self) -> Iterator[Specific]:
        for tone in _TONES:
            is_felt = counts_as(self.feelings, tone)
            least = max(_LEAST_MENTIONS, _LEAST_SHARE * is_felt.sum())
            listed = _listed(tone, self.languages).items()
            candidates = [self._specific(name, tone, wording, is_felt) for name, wording in listed]
            candidates.sort(key=self._mentions, reverse=True)
            if tone == "complaint":  # after the listed ones, which have the better names
                candidates += [self._specific(name, tone, each, is_felt) for name, each in self._lacks(least)]
            yield from self._distinct(candidates, least)

    def quote(self, specific: Specific) -> str:
        """A whole remark in a clear tone, about this subject alone."""
        written = [self.written[place] for place in specific.passages]
        merit = np.abs(self.tone[specific.passages])
        merit += [0.5 * (not text[0].islower()) for text in written]
        merit -= [
            sum(each.words in self.other_words for each in self.phrases[at]) for at in specific.passages
        ]
        merit -= 0.5 * np.abs(np.log([len(text) / _QUOTE_CHARACTERS for text in written]))
        return written[int(merit.argmax())]

    def _specific(self, name: str, tone: str, wording: Wording, is_felt: np.ndarray) -> Specific:
        wording = replace(wording, own_words=self.own_words, other_words=self.other_words)
        holders = {place for words in wording.phrases for place in self.uses.get(words, ())}
        said = [place for place in sorted(holders) if wording.is_said(self.phrases[place], self.tone[place])]
        places = np.array(said, int)
        return Specific(name, tone, wording, places[is_felt[self.rows[places]]])

    def _lacks(self, least: float) -> Iterator[tuple[str, Wording]]:
        """Phrases such as "no hot food" and "only one shower". Of two that overlap, the longer says more."""
        vague = stop_words("en") | set(_entries(_lists()["verdicts"]))
        listed = _listed_phrases(self.languages)
        common = [words for words, uses in self.uses.items() if len(uses) >= least]
        common = [words for words in common if words.startswith(_OPENINGS) and words not in listed]
        common.sort(key=lambda words: len(self.uses[words]) * 2 ** words.count(" "), reverse=True)
        for words in common if "en" in self.languages else ():
            if words.split()[-1] not in vague:
                yield self._spelling(words), Wording(*_TONES["complaint"], frozenset([words]))

    def _spelling(self, words: str) -> str:
        """As it is most often written."""
        uses = self.uses[words].items()
        spellings = Counter(self.written[place][use.start : use.end] for place, use in uses)
        return spellings.most_common(1)[0][0].capitalize()

    def _mentions(self, specific: Specific) -> int:
        return len(np.unique(self.rows[specific.passages]))

    def _distinct(self, candidates: list[Specific], least: float) -> list[Specific]:
        most = _MOST_SHARE * len(np.unique(self.rows))
        is_taken = np.zeros(len(self.rows), bool)
        kept = []
        for specific in candidates:
            if self._mentions(specific) >= least and is_taken[specific.passages].mean() <= _MOST_OVERLAP:
                is_taken[specific.passages] = True
                kept.append(specific)
        kept = [specific for specific in kept if self._mentions(specific) <= most]
        return sorted(kept, key=self._mentions, reverse=True)[:MOST_OF_A_TONE]


def _subject_words(snapshot: Snapshot, topic: int) -> tuple[frozenset[str], frozenset[str]]:
    """The topic's leading words, and the others'. Sub-codes stay out, so that adding one moves no count."""
    table = snapshot.visible_topics
    own = frozenset(map(plain_form, snapshot.topics.words(topic, _OWN_WORDS, "relevance", 0.6)["term"]))
    others = frozenset(map(plain_form, table.loc[table["within"].isna(), "words"].explode().dropna()))
    return own, others - own


@cache
def _listed(tone: str, languages: tuple[str, ...]) -> dict[str, Wording]:
    """With the phrases of all these languages, and by its name in the first, or else in English."""
    wordings = {}
    for name, by_language in _lists()[tone].items():
        phrases = _phrases(by_language, languages)
        longer = _listed_phrases(languages) - phrases
        unless = frozenset(other for other in longer if any(f" {own} " in f" {other} " for own in phrases))
        if languages[0] != "en" and languages[0] in by_language:
            name = _entries(by_language[languages[0]])[0]
        wordings[name] = Wording(*_TONES[tone], phrases, unless)
    return wordings


@cache
def _listed_phrases(languages: tuple[str, ...]) -> set[str]:
    phrases = set(map(plain_form, _entries(_lists()["unrelated"])))
    for tone in _TONES:
        for by_language in _lists()[tone].values():
            phrases.update(_phrases(by_language, languages))
    return phrases


def _phrases(by_language: dict[str, str], languages: tuple[str, ...]) -> frozenset[str]:
    return frozenset(plain_form(entry) for code in languages for entry in _entries(by_language.get(code, "")))


def _entries(text: str) -> list[str]:
    return [entry.strip() for entry in text.replace("\n", "|").split("|") if entry.strip()]


@cache
def _lists() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
