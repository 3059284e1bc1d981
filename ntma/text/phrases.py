"""The noun phrases of some texts, told by the function words around them, so that no tagger is needed."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse

from ntma.text.forms import standard_forms
from ntma.text.language import stop_words, word_class
from ntma.text.tokens import spell, tokenize, word_lists
from ntma.text.vocabulary import NONE, count_ids
from ntma.text.word_choices import PARTICLES, is_term

_LONGEST = 4  # words
_PLURAL_IN_S, _PLURAL_SHARE = {"en", "es", "fr", "pt", "ca"}, 0.15
_USUAL = 0.6  # of a word's uses within a sentence, for its capitals to be kept


class Phrases:
    """Runs of one to four words that start and end with a content word. The forms of a phrase are one."""

    def __init__(self, texts: Sequence[str], languages: Sequence[str], ignored: Collection[str] = ()) -> None:
        self._texts, self._tokens = texts, (tokens := tokenize(texts))
        self._rows, stops = tokens.rows, stop_words(languages)
        self._form_ids = np.unique(standard_forms(tokens.words, languages, stops), return_inverse=True)[1]
        self._forms, self._breaks = self._form_ids[tokens.ids], tokens.phrase_breaks
        self._breaks[tokens.firsts] = True

        empty = self._among(word_class("empty", languages))
        is_word = np.array([*map(is_term, tokens.words)], dtype=bool)[tokens.ids] & ~tokens.in_markup
        content = is_word & ~self._among(stops) & ~empty & ~self._in_any(ignored)
        links = self._among(word_class("links", languages))
        self._nounness = self._judge_nouns(content, empty, links, languages)
        self._gather(content | (empty & ~self._in_any(ignored) & ~tokens.in_markup), empty, links)
        self._has_plurals = languages[0] in _PLURAL_IN_S

    def _among(self, words: Collection[str]) -> np.ndarray:
        return np.array([word in words for word in self._tokens.words], dtype=bool)[self._tokens.ids]

    def _before(self, mask: np.ndarray) -> np.ndarray:
        """The token before is of this kind, with no punctuation between."""
        return np.roll(mask, 1) & ~self._breaks

    def _after(self, mask: np.ndarray) -> np.ndarray:
        return np.roll(mask & ~self._breaks, -1)

    def _in_any(self, entries: Collection[str]) -> np.ndarray:
        """The tokens that are one of these words, in any form, or part of one of these phrases."""
        form_of = dict(zip(self._tokens.words, self._form_ids.tolist(), strict=True))
        covered = np.zeros(len(self._forms), dtype=bool)
        for words in filter(None, word_lists(entries)):
            steps = [np.roll(self._forms == form_of.get(word), -step) for step, word in enumerate(words)]
            covered |= np.any([np.roll(np.all(steps, axis=0), step) for step in range(len(words))], axis=0)
        return covered

    def _judge_nouns(
        self, content: np.ndarray, empty: np.ndarray, links: np.ndarray, languages: Sequence[str]
    ) -> np.ndarray:
        """For each token, from 0 to 1: how much its word behaves as a noun does in these texts."""
        articles, copulas, cues = (
            self._among(word_class(name, languages)) for name in ("articles", "copulas", "before_predicates")
        )
        goes_on = self._after(content)
        introduced = self._before(articles | (empty & ~cues & ~self._before(copulas | cues)))
        introduced |= self._before(content) & self._before(self._before(articles))
        alone = self._breaks & np.roll(self._breaks, -1)
        as_noun = (introduced & ~goes_on) | self._after(copulas)
        as_noun = as_noun + 0.3 * (alone | (self._before(links) & ~goes_on & ~self._after(articles)))
        as_other = (self._before(cues | copulas) & ~self._after(copulas)) | (
            self._after(articles) & ~introduced
        )
        as_other = as_other + 0.2 * goes_on
        nouns, others = (np.bincount(self._tokens.ids, uses) for uses in (as_noun, as_other))
        return ((nouns + 0.4) / (nouns + others + 1))[self._tokens.ids]

    def _gather(self, content: np.ndarray, empty: np.ndarray, inner: np.ndarray) -> None:
        closing = content | (self._among(PARTICLES) & self._before(content))
        starts, keys, n = (
            np.flatnonzero(content),
            np.zeros(np.count_nonzero(content), np.uint64),
            len(content),
        )
        found = []
        for step in range(_LONGEST):
            if step:
                following = np.minimum(starts + step, n - 1)
                goes_on = (starts + step < n) & ~self._breaks[following] & (closing | inner)[following]
                starts, keys = starts[goes_on], keys[goes_on]
            keys = keys * np.uint64(0x9E3779B97F4A7C15) + self._forms[starts + step].astype(np.uint64) + 1
            whole = closing[starts + step]
            found.append((starts[whole], starts[whole] + step, keys[whole]))
        self._firsts, self._lasts, keys = map(np.concatenate, zip(*found, strict=True))
        _, example, self._of_use, uses = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )

        def mean(by_use: np.ndarray) -> np.ndarray:
            return np.bincount(self._of_use, by_use, len(uses)) / uses

        ones = np.ones(len(keys), dtype=bool)
        shape = len(self._texts), len(uses)
        self.in_texts = sparse.csr_matrix((ones, (self._rows[self._firsts], self._of_use)), shape)
        spans = zip(self._firsts[example].tolist(), (self._lasts[example] + 1).tolist(), strict=True)
        forms = np.where(content, self._forms, NONE).tolist()
        self.words = [frozenset(forms[first:end]) - {NONE} for first, end in spans]
        self.words_in_texts = count_ids(np.array(forms), self._tokens.offsets, len(self._form_ids)) > 0
        heads = self._lasts - ~content[self._lasts]
        self.nounness = np.maximum(mean(self._nounness[heads]), 0.7 * mean(self._nounness[self._firsts]))
        # "waiting" is not whole where it is mostly the start of "waiting time".
        self.wholeness = (
            1
            - mean(self._after(content & ~empty)[self._lasts]) / 2
            - mean(self._before(content & ~empty)[self._firsts]) / 2
        )
        self.is_empty = mean(empty[self._firsts] | empty[self._lasts]) > 0.5
        self.sizes = self._lasts[example] - self._firsts[example] + 1

    def written(self, phrase: int, texts: np.ndarray) -> str:
        """Its commonest form in these texts, with the capitals that it takes within a sentence."""
        uses = np.flatnonzero(self._of_use == phrase)
        uses = uses[np.isin(self._rows[self._firsts[uses]], texts)]
        spans = zip(self._firsts[uses], self._lasts[uses] + 1, strict=True)
        forms = Counter(tuple(self._tokens.ids[first:end].tolist()) for first, end in spans)
        words = forms.most_common(1)[0][0]
        if self._has_plurals and self.nounness[phrase] > 0.5:
            words = self._plural(words, forms)
        return spell([self._with_capitals(word) for word in words])

    def _plural(self, words: tuple[int, ...], forms: Counter[tuple[int, ...]]) -> tuple[int, ...]:
        """What is counted is named in the plural, as "Showers" are."""
        singular = self._tokens.words[words[-1]]
        for form, count in forms.most_common():
            other = self._tokens.words[form[-1]]
            if (
                other.endswith("s")
                and other.startswith(singular[:-1])
                and count >= _PLURAL_SHARE * forms.total()
            ):
                return form
        return words

    def _with_capitals(self, word: int) -> str:
        tokens, plain, seen = self._tokens, self._tokens.words[word], Counter[str]()
        for place in np.flatnonzero((tokens.ids == word) & ~self._breaks)[:50].tolist():
            text = self._texts[self._rows[place]]
            if not (text.isupper() or text.istitle()):
                seen[text[tokens.starts[place] :][: len(plain)]] += 1
        capitals = Counter({form: n for form, n in seen.items() if form != plain and form.lower() == plain})
        return capitals.most_common(1)[0][0] if capitals.total() >= max(_USUAL * seen.total(), 1) else plain
