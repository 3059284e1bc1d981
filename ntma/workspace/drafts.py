"""Texts that were read but not yet trained on, with the choices made for them."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ntma.corpus import NON_ANSWERS, Corpus, Profile, Upload, profile, read_corpus
from ntma.corpus.code_columns import CodeColumns, find_code_columns
from ntma.corpus.matching import questions_of, same_text
from ntma.corpus.reading import Source
from ntma.corpus.table import as_text
from ntma.errors import InputError
from ntma.files import creating, read_json, replacing, to_json, write_json
from ntma.model import hub
from ntma.model.settings import PRESETS
from ntma.outcomes import Outcome
from ntma.study.store import MODEL
from ntma.text.language import as_languages
from ntma.topics.questions import guess_tone

CHOICES = "draft.json"
WORKBOOK = "workbook"
_SAVED = ("options", "questions", "tones", "is_text_unclear", "is_applied", "replaces", "source")
GONE = "This set-up is no longer kept. Choose the file again."


class Expected(NamedTuple):
    """What a trained model looks for in a new file, in place of guesses."""

    text: Sequence[str] = ()
    outcome: dict[str, Any] | None = None  # as `Outcome.to_json` gives it
    non_answers: Sequence[str] = NON_ANSWERS
    questions: Mapping[str, str] = {}  # the wording of each of its study's columns

    @classmethod
    def of(cls, corpus: Corpus) -> "Expected":
        return cls(corpus.roles.text, None, corpus.roles.non_answers, questions_of(corpus))

    def read(self, source: Source, sheet: str | None = None) -> Corpus:
        corpus = read_corpus(source, sheet=sheet, label=None, non_answers=self.non_answers)
        if text := self.text_in(corpus):
            corpus = corpus.with_roles(text=text)
        if self.outcome is None:
            return corpus
        outcome = Outcome.from_json(self.outcome)
        return corpus.with_outcome(outcome.column, outcome.task, outcome.scale)

    def text_in(self, corpus: Corpus) -> tuple[str, ...] | None:
        return same_text(corpus, self.text, self.questions)


@dataclass
class Draft:
    corpus: Corpus
    workbook: Upload | None = None  # kept so that another sheet can be read
    expected: Expected | None = None
    model: bytes | None = None  # a saved model to use in place of training
    options: dict[str, Any] = field(default_factory=dict)  # keywords for `Study.train` or `from_model`
    questions: list[str] = field(default_factory=list)  # further text columns, each for a study of its own
    tones: dict[str, str] = field(default_factory=dict)  # the setting that was chosen, by text column
    is_text_unclear: bool = False  # the file lacks the expected text, and has several that might be it
    is_applied: bool = False  # it is scored by the study `source`, and trains nothing
    replaces: str | None = None  # the failed job that it was made from
    source: str | None = None  # the study that it was made from
    id: str = field(default_factory=lambda: secrets.token_hex(5))
    folder: Path | None = None  # None while it is in memory only

    @classmethod
    def read(cls, uploads: Sequence[Upload], expected: Expected | None = None) -> "Draft":
        corpus = expected.read(uploads) if expected else read_corpus(uploads)
        has_sheets = len(corpus.sheets) > 1 and len(uploads) == 1
        draft = cls(corpus, uploads[0] if has_sheets else None, expected)
        draft.is_text_unclear = expected is not None and expected.text_in(corpus) is None
        return draft

    @classmethod
    def of_studies(cls, planned: Sequence[tuple[Corpus, dict[str, Any]]]) -> "Draft":
        """The reverse of `studies`."""
        corpus, options = planned[0]
        shared = {name: value for name, value in options.items() if name != "tone"}
        shared["title"] = options["title"].removesuffix(f": {corpus.text_column}")
        questions = [other.text_column for other, _ in planned[1:]]
        tones = {each.text_column: own["tone"] for each, own in planned if "tone" in own}
        return cls(corpus, options=shared, questions=questions, tones=tones)

    @classmethod
    def for_model(cls, uploads: Sequence[Upload], model: bytes) -> "Draft":
        from ntma.model import load

        loaded = load(model, device="cpu")
        outcome = loaded.outcome_.to_json() if loaded.outcome_ else None
        draft = cls.read(uploads, Expected(loaded.text_columns_, outcome))
        draft.model = model
        return draft

    @cached_property
    def profile(self) -> Profile:
        return profile(self.corpus)

    @cached_property
    def code_columns(self) -> list[CodeColumns]:
        """The runs of several columns that could be the outcome."""
        return [found for found in find_code_columns(self.corpus.table) if len(found.columns) > 1]

    def guessed_tone(self, column: str) -> str:
        """For the text, or for one of `questions`."""
        if column not in self._guessed_tones:
            is_text = column == self.corpus.text_column
            answers = self.corpus.text_series if is_text else as_text(self.corpus.table[column])
            self._guessed_tones[column] = guess_tone(self.corpus.descriptions.get(column, column), answers)
        return self._guessed_tones[column]

    @cached_property
    def _guessed_tones(self) -> dict[str, str]:
        return {}

    def use(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.questions = [name for name in self.questions if name in self.free_columns()]
        vars(self).pop("profile", None)

    def use_text(self, column: str) -> None:
        self.use(self.corpus.with_roles(text=column))
        self.is_text_unclear = False

    def use_sheet(self, sheet: str) -> None:
        read = self.expected.read if self.expected else read_corpus
        self.use(read(self.workbook or [], sheet=sheet))
        self.is_text_unclear = self.expected is not None and self.expected.text_in(self.corpus) is None
        for stale in ("code_columns", "_guessed_tones"):
            vars(self).pop(stale, None)
        if self.folder:
            self.corpus.save(self.folder)

    def use_true_values(self, column: str | None) -> None:
        """Read a column as the saved model's outcome, whatever it is called in this file."""
        saved = self.expected.outcome if self.expected else None
        if saved and column:
            outcome = Outcome.from_json(saved)
            self.use(self.corpus.with_outcome(column, outcome.task, outcome.scale))
        else:
            self.use(self.corpus.with_roles(label=column))

    def free_columns(self) -> list[str]:
        """Those that could be read as another text."""
        roles = self.corpus.roles
        taken = {*roles.text, roles.label, roles.date, roles.unit, roles.weight, *roles.segments}
        return [name for name in self.corpus.table if name not in taken]

    def studies(self) -> list[tuple[Corpus, dict[str, Any]]]:
        """The corpus and keywords of each study to make: one a question, linked if there are several."""
        if self.is_text_unclear:
            raise InputError("Choose the column that holds the texts.")
        options = self.options | {"title": self.options.get("title") or self.corpus.name}
        if self.questions:
            options["link"] = options.get("link") or self.id
        planned = []
        for corpus in (self.corpus, *(self.corpus.with_roles(text=name) for name in self.questions)):
            own = dict(options)
            if own.get("link"):
                own["title"] += f": {corpus.text_column}"
            if corpus.text_column in self.tones:
                own["tone"] = self.tones[corpus.text_column]
            planned.append((corpus, own))
        return planned

    def keep_in(self, parent: Path) -> None:
        with creating(parent / self.id) as scratch:
            self.corpus.save(scratch)
            for name, data in ((MODEL, self.model), (WORKBOOK, self.workbook and self.workbook.data)):
                if data:
                    with replacing(scratch / name) as path:
                        path.write_bytes(data)
            write_json(scratch / CHOICES, self._choices())
        self.folder = parent / self.id

    def save_choices(self) -> None:
        if self.folder and (self.folder / CHOICES).read_text("utf-8") != to_json(self._choices()):
            write_json(self.folder / CHOICES, self._choices())

    @classmethod
    def load(cls, folder: Path) -> "Draft":
        saved = read_choices(folder)
        corpus = Corpus.load(folder)
        if to_json(saved["roles"]) != to_json(corpus.roles.options()):
            corpus = corpus.with_roles(**saved["roles"])
        workbook = saved["workbook"] and Upload(saved["workbook"], (folder / WORKBOOK).read_bytes())
        model = (folder / MODEL).read_bytes() if (folder / MODEL).exists() else None
        choices = {name: saved[name] for name in _SAVED if name in saved}
        expected = saved["expected"] and Expected(*saved["expected"])
        return cls(corpus, workbook, expected, model, **choices, id=folder.name, folder=folder)

    def _choices(self) -> dict[str, Any]:
        return {
            "name": self.corpus.name,
            "roles": self.corpus.roles.options(),
            "workbook": self.workbook and self.workbook.name,
            "expected": self.expected,
        } | {name: getattr(self, name) for name in _SAVED}


def wanted_encoder(options: Mapping[str, Any], detected: Sequence[str]) -> hub.Encoder | None:
    """The one that a training with these keywords would use, on texts in the `detected` languages."""
    settings = PRESETS.get(options.get("preset", "default"), {}) | (options.get("settings") or {})
    name = settings.get("encoder")
    if name == "auto":
        return hub.encoder_for(as_languages(options.get("language")) or detected)
    return hub.encoder_named(str(name)) if name else None


def read_choices(folder: Path) -> dict[str, Any]:
    try:
        return read_json(folder / CHOICES)
    except (OSError, ValueError) as error:
        raise InputError(GONE) from error
