"""The made-up texts from which tone is learned, and the words that help to read it."""

import random
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ntma.topics.tone_reader import Role

NEUTRAL, COMPLAINT, PRAISE, FACTUAL = range(4)

_WITH_TWO_SUBJECTS = 0.15  # of the clauses
_WITH_AN_ASIDE = 0.25
_CONTRASTS = (" but ", ", but ", ", although ", ", however ", ". ", ". ", " and ")
_LINKS = (" and ", ", ", ". ", ". ")


class Clause(NamedTuple):
    text: int  # the place of its text
    start: int  # the character at which it starts, with the conjunction before it
    kind: int


def examples(repeats: int, multilingual: bool) -> tuple[list[str], list[Clause]]:
    """Texts of one to four clauses, so that a clause is learned apart from the tone of its neighbours.

    Each of the `repeats` fills the templates anew.
    """
    chance = random.Random(0)
    unused: list[list[str]] = [[] for _ in range(4)]
    for _ in range(repeats):
        for kind, templates in enumerate(_templates(chance, multilingual)):
            unused[kind] += [_filled(template, chance) for template in templates]
    for pile in unused:
        chance.shuffle(pile)

    texts: list[str] = []
    clauses: list[Clause] = []
    while any(unused):
        text = ""
        before = None
        for _ in range(min(chance.choice([1, 2, 2, 3, 4]), sum(map(len, unused)))):
            kind = chance.choices(range(4), [len(pile) for pile in unused])[0]
            clauses.append(Clause(len(texts), len(text), kind))
            links = _CONTRASTS if {before, kind} == {COMPLAINT, PRAISE} else _LINKS
            text = _continued(text, chance.choice(links), unused[kind].pop())
            before = kind
        texts.append(text + chance.choice([".", ".", ""]))
    return texts, clauses


def roles(multilingual: bool) -> dict[str, Role]:
    """English words would mislead in another language, as "bad" and "fast" do in German. Chinese cannot."""
    lists = _lists()
    listed = {
        Role.PRAISING_EMOJI: lists["praising_emoji"],
        Role.COMPLAINING_EMOJI: lists["complaining_emoji"],
    }
    if multilingual:
        listed[Role.PRAISING] = lists["chinese_praising_words"]
        listed[Role.COMPLAINING] = lists["chinese_complaining_words"]
        listed[Role.NEGATION] = lists["chinese_negations"]
        listed[Role.WISH] = lists["chinese_wishes"]
    else:
        listed[Role.PRAISING] = lists["good"] + lists["praising_words"]
        listed[Role.COMPLAINING] = lists["bad"] + lists["complaining_words"]
        listed[Role.NEGATION] = lists["negations"]
        listed[Role.WISH] = lists["wishes"]
    return {word: role for role, words in listed.items() for word in words if " " not in word}


def _templates(chance: random.Random, multilingual: bool) -> tuple[list[str], ...]:
    """By kind."""
    lists = _lists()

    def framed(qualities: str, frames: str, share: float = 1) -> list[str]:
        chosen = chance.sample(lists[qualities], round(share * len(lists[qualities])))
        return [chance.choice(lists[frames]).replace("{it}", quality) for quality in chosen]

    praised, faulted = zip(*(pair.split(" / ") for pair in lists["contrasts"]), strict=True)
    neutral = 7 * lists["neutral"] + 2 * lists["remarks"]
    complaints = [*lists["complaints"], *faulted, *faulted, *framed("bad", "frames")]
    complaints += framed("good", "negating_frames", 0.4) + framed("good", "wishing_frames", 0.3)
    praise = [*lists["praise"], *praised, *praised, *framed("good", "frames"), *framed("good", "frames", 0.3)]
    praise += framed("bad", "negating_frames", 0.2) + framed("good", "insisting_frames", 0.2)
    if multilingual:
        neutral += 3 * lists["other_remarks"]
        complaints += 2 * lists["other_complaints"]
        praise += 2 * lists["other_praise"]
    return neutral, complaints, praise, lists["factual"]


def _filled(template: str, chance: random.Random) -> str:
    lists = _lists()
    subject = chance.choice(lists["subjects"])
    if chance.random() < _WITH_TWO_SUBJECTS:
        subject += " and " + _bare(chance.choice(lists["subjects"]))
    clause = template.format(the=subject, a=_bare(subject)).rstrip(".")
    if clause[-1].isalpha() and chance.random() < _WITH_AN_ASIDE:
        clause += " " + chance.choice(lists["asides"])
    return clause


def _bare(subject: str) -> str:
    return subject.partition(" ")[2]


def _continued(text: str, link: str, clause: str) -> str:
    if not text or link == ". ":
        clause = clause[0].upper() + clause[1:]
    return text + link + clause if text else clause


@cache
def _lists() -> dict[str, list[str]]:
    source = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    entries = {name: text.replace("\n", "|").split("|") for name, text in source.items()}
    return {name: [entry.strip() for entry in listed if entry.strip()] for name, listed in entries.items()}
