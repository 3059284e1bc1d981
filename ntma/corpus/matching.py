"""Which of a new file's columns stands for each of a study's. Headings get reworded between waves."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ntma.corpus.corpus import LANGUAGE_COLUMN, Corpus
from ntma.corpus.names import words_of
from ntma.corpus.values import fold
from ntma.corpus.wording import quoted, quoted_list
from ntma.errors import InputError

ROLE_NAMES = {"label": "outcome", "date": "date", "weight": "weight", "unit": "source", "segment": "group"}
_NEVER_ASSUMED = ("label", "date", "weight")
_MOSTLY = 0.8


@dataclass(frozen=True)
class Match:
    role: str  # a key of `ROLE_NAMES`
    name: str  # of the study's column
    column: str | None  # of the new file
    is_sure: bool  # if not, `column` only holds similar values


def questions_of(corpus: Corpus) -> dict[str, str]:
    """Each column's whole wording, by its name."""
    return {name: corpus.descriptions.get(name, name) for name in corpus.table}


def same_text(new: Corpus, wanted: Sequence[str], questions: Mapping[str, str]) -> tuple[str, ...] | None:
    """The columns that hold a study's text, or None if a person must say.

    `questions` are the study's, as from `questions_of`. A file's only column of open answers will do under
    any heading, unless the study knows it as another question.
    """
    found = _same_columns(new, {name: name for name in wanted} | dict(questions))
    text = tuple(filter(None, (found[name] for name in wanted)))
    if text and len(text) == len(wanted):
        return text
    others = {column for name, column in found.items() if name not in wanted}
    is_only = len(new.text_columns) == 1 and new.text_columns[0] not in others
    return new.roles.text if is_only or not wanted else None


def with_same_text(new: Corpus, wanted: Sequence[str], questions: Mapping[str, str]) -> Corpus:
    """A text that the caller chose stays. A guessed one gives way to the study's question."""
    if not new.roles.text_guessed:
        return new
    text = same_text(new, wanted, questions)
    if text is None:
        raise InputError(
            f"{quoted(new.name)} has no column {quoted_list(wanted)}, and it is not clear which of "
            f"{quoted_list(new.text_columns)} asks the same. Name it with --text (text= in Python)."
        )
    return new if text == new.roles.text else new.with_roles(text=text)


def match_columns(old: Corpus, new: Corpus, skip: Collection[str] = ()) -> list[Match]:
    """One for each of the study's columns that has a role, other than its text and those to `skip`."""
    roles = old.roles
    wanted = {roles.label: "label", roles.date: "date", roles.weight: "weight", roles.unit: "unit"}
    wanted |= {name: "segment" for name in roles.segments if name not in wanted}
    found = _same_columns(new, questions_of(old))
    if roles.label and not found[roles.label] and new.has_column(roles.label):  # a run of code columns
        found[roles.label] = roles.label
    spare = [name for name in new.table if name not in (*found.values(), *new.roles.text)]
    stated = {"label": None if new.label_guessed else new.roles.label, "date": new.roles.date}
    stated |= {"weight": new.roles.weight, "unit": new.roles.unit}
    matches = []
    for name, role in wanted.items():
        if name is None or name in (*skip, LANGUAGE_COLUMN):
            continue
        column = found[name]
        if column is None and stated.get(role) in spare:
            column = stated[role]
        is_sure = column is not None
        if column is None:
            alike = [other for other in spare if _looks_alike(old, name, role, new, other)]
            column = max(alike, key=lambda other: _shared_words(name, other), default=None)
        if column in spare:
            spare.remove(column)
        matches.append(Match(role, name, column, is_sure or column is None))
    return matches


def settled(
    old: Corpus, new: Corpus, chosen: Mapping[str, str | None], skip: Collection[str] = ()
) -> list[Match]:
    """With the user's choices, by the study's column. What might be its outcome, date or weight needs one."""
    answers = {name: column and new.column_named(column) for name, column in chosen.items()}
    matches = []
    for match in match_columns(old, new, skip):
        if match.name in answers:
            match = Match(match.role, match.name, answers.pop(match.name), True)
        elif not match.is_sure and match.role in _NEVER_ASSUMED:
            raise _unclear(match, new)
        elif not match.is_sure:
            match = Match(match.role, match.name, None, True)
        matches.append(match)
    matches += [Match("segment", name, column, True) for name, column in answers.items() if column]
    used = [*new.roles.text, *(match.column for match in matches if match.column)]
    if twice := [column for column in dict.fromkeys(used) if used.count(column) > 1]:
        raise InputError(f"{quoted(twice[0])} cannot stand for two of the study's columns. Choose it once.")
    return matches


def _unclear(match: Match, new: Corpus) -> InputError:
    return InputError(
        f"{quoted(new.name)} has no column {quoted(match.name)}, the study's {ROLE_NAMES[match.role]}, but "
        f"{quoted(match.column)} looks like it. Say which it is, or that there is none: "
        f'--column "{match.name}" "{match.column}", or --no-column "{match.name}" (in Python, '
        f"columns={ {match.name: match.column}!r}, or None for none)."
    )


def _same_columns(new: Corpus, questions: Mapping[str, str]) -> dict[str, str | None]:
    """The question outranks the name, as survey tools renumber Q5 to Q6 when a question is added."""
    asking = defaultdict(list)
    for column, question in questions_of(new).items():
        asking[fold(question)].append(column)
    found: dict[str, str | None] = {}
    for name, question in questions.items():
        if len(asking[fold(question)]) == 1:
            found[name] = asking[fold(question)][0]
    taken = set(found.values())
    named = {fold(column): column for column in new.table if column not in taken}
    for name in questions.keys() - found.keys():
        found[name] = named.get(fold(name))
    return found


def _shared_words(name: str, other: str) -> int:
    return len(set(words_of(name)) & set(words_of(other)))


def _looks_alike(old: Corpus, name: str, role: str, new: Corpus, column: str) -> bool:
    ours = old.read_column(name)
    theirs = new.read_column(column)
    if role == "date":
        return theirs.holds_dates
    if role == "label" and column == new.roles.label:
        return True
    if ours.holds_numbers and theirs.holds_numbers:
        return _like_numbers(ours.numbers(old.decimal_mark), theirs.numbers(new.decimal_mark))
    values = set(map(fold, ours.filled))
    familiar = sum(rows for value, rows in theirs.filled.items() if fold(value) in values)
    return len(theirs.filled) > 1 and familiar >= _MOSTLY * sum(theirs.filled.values())


def _like_numbers(known: np.ndarray, new: np.ndarray) -> bool:
    """Mostly in the same range, and both whole or both not."""
    known = known[np.isfinite(known)]
    new = new[np.isfinite(new)]
    if len(np.unique(new)) < 2 or (known % 1).any() != (new % 1).any():
        return False
    return bool(np.mean((new >= known.min()) & (new <= known.max())) >= _MOSTLY)
