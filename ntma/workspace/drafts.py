"""Texts that were read but not yet trained on, with the choices made for them."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ntma.corpus import NON_ANSWERS, Corpus, Profile, Upload, profile, read_corpus
from ntma.corpus.reading import Source
from ntma.errors import InputError
from ntma.files import creating, read_json, replacing, to_json, write_json
from ntma.model import hub
from ntma.model.settings import PRESETS
from ntma.outcomes import Outcome
from ntma.study.store import MODEL
from ntma.text.language import as_languages

CHOICES, WORKBOOK = "draft.json", "workbook"
GONE = "This set-up is no longer kept. Choose the file again."


class Expected(NamedTuple):
    """What a trained model looks for in a new file, in place of guesses."""

    text: Sequence[str] = ()
    outcome: dict[str, Any] | None = None  # as `Outcome.to_json` gives it
    non_answers: Sequence[str] = NON_ANSWERS

    def read(self, source: Source, sheet: str | None = None) -> Corpus:
        corpus = read_corpus(source, sheet=sheet, label=None, non_answers=self.non_answers)
        if self.text and set(self.text) <= set(corpus.table):
            corpus = corpus.with_roles(text=self.text)
        outcome = Outcome.from_json(self.outcome) if self.outcome else None
        return corpus.with_outcome(outcome.column, outcome.task, outcome.scale) if outcome else corpus


@dataclass
class Draft:
    corpus: Corpus
    workbook: Upload | None = None  # kept so that another sheet can be read
    expected: Expected | None = None
    model: bytes | None = None  # a saved model to use in place of training
    options: dict[str, Any] = field(default_factory=dict)  # keywords for `Study.train` or `from_model`
    questions: list[str] = field(default_factory=list)  # further text columns, each for a study of its own
    replaces: str | None = None  # the failed job that it was made from
    source: str | None = None  # the study that it was made from
    id: str = field(default_factory=lambda: secrets.token_hex(5))
    folder: Path | None = None  # None while it is in memory only

    @classmethod
    def read(cls, uploads: Sequence[Upload], expected: Expected | None = None) -> "Draft":
        corpus = expected.read(uploads) if expected else read_corpus(uploads)
        return cls(corpus, uploads[0] if len(corpus.sheets) > 1 and len(uploads) == 1 else None, expected)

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

    def use(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.questions = [name for name in self.questions if name in self.free_columns()]
        vars(self).pop("profile", None)

    def use_sheet(self, sheet: str) -> None:
        read = self.expected.read if self.expected else read_corpus
        self.use(read(self.workbook or [], sheet=sheet))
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
        title = self.options.get("title") or self.corpus.name
        if not self.questions:
            return [(self.corpus, self.options | {"title": title})]
        corpora = [self.corpus, *(self.corpus.with_roles(text=name) for name in self.questions)]
        linked = self.options | {"link": self.options.get("link") or self.id}
        return [(corpus, linked | {"title": f"{title}: {corpus.text_column}"}) for corpus in corpora]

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
        saved, corpus = read_choices(folder), Corpus.load(folder)
        if to_json(saved["roles"]) != to_json(corpus.roles.options()):
            corpus = corpus.with_roles(**saved["roles"])
        workbook = saved["workbook"] and Upload(saved["workbook"], (folder / WORKBOOK).read_bytes())
        model = (folder / MODEL).read_bytes() if (folder / MODEL).exists() else None
        choices = {name: saved[name] for name in ("options", "questions", "replaces", "source")}
        expected = saved["expected"] and Expected(*saved["expected"])
        return cls(corpus, workbook, expected, model, **choices, id=folder.name, folder=folder)

    def _choices(self) -> dict[str, Any]:
        return {
            "name": self.corpus.name,
            "roles": self.corpus.roles.options(),
            "workbook": self.workbook and self.workbook.name,
            "expected": self.expected,
            "options": self.options,
            "questions": self.questions,
            "replaces": self.replaces,
            "source": self.source,
        }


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
