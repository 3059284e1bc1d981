"""What a report hides of the people who wrote, and of those whom they wrote about."""

import re
from functools import cached_property

from ntma.report.options import ReportOptions
from ntma.study import Study
from ntma.text.contacts import Contact, contacts_to_mask, masked
from ntma.text.people import NAME_MASK, People

# Surnames are learned from so much text, which takes about a second.
_TEXTS_READ = 5000
_LETTERS_READ = 1_500_000
_WORD = re.compile(r"[^\W\d_]+")
_RUN_OF_MASKS = re.compile(rf"{re.escape(NAME_MASK)}(?:[ '’-]{re.escape(NAME_MASK)})+")


class Masker:
    def __init__(self, study: Study, options: ReportOptions) -> None:
        self._study = study
        self._masks_contacts = options.mask_contacts or not options.include_text
        self._masks_names = options.mask_names and self._masks_contacts

    @cached_property
    def _people(self) -> People:
        texts = self._study.documents["text"].dropna()
        texts = texts.sample(min(len(texts), _TEXTS_READ), random_state=0)
        openings = texts.str[: _LETTERS_READ // 100]
        return People(openings[openings.str.len().cumsum() <= _LETTERS_READ].tolist(), self._study.languages)

    def find(self, text: str) -> list[Contact]:
        if self._masks_names:
            return self._people.find(text)
        return contacts_to_mask(text) if self._masks_contacts else []

    def text(self, text: str) -> str:
        return masked(text, self.find)

    def is_name(self, term: str) -> bool:
        return self._masks_names and self._people.is_name(term)

    def terms(self, terms: str) -> str:
        """For words out of their sentences, such as a topic's name: the corpus tells which are people's."""
        hidden = _WORD.sub(lambda word: NAME_MASK if self.is_name(word[0]) else word[0], terms)
        return _RUN_OF_MASKS.sub(NAME_MASK, hidden)
