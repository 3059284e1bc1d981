"""The noun phrases of some texts, told by the function words around them, so that no tagger is needed."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np
from scipy import sparse

from ntma.text.forms import standard_forms
from ntma.text.language import stop_words, word_class
from ntma.text.tokens import spell, tokenize, word_lists
from ntma.text.vocabulary import NONE, count_ids, pair_keys
from ntma.text.word_choices import PARTICLES, is_term

# of `Phrases.nounness`
NOUN_FROM = 0.45
_NO_NOUN_BELOW = 0.3
_LONGEST = 4  # words
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_PLURAL_IN_S = {"en", "es", "fr", "pt", "ca"}
_COUNTED_SHARE = 0.15
_SET_FROM = 5  # uses of a phrase, all in one form
_SOME_USES = 0.15
_MANY_USES = 0.3
# letters
_SHORTEST_QUALITY = 6
_LONGEST_ENDING = 4
USUAL_SHARE = 0.6  # of a word's uses within a sentence, for its capitals to be kept


class Phrases:
    """Runs of one to four words that start and end with a content word. The forms of a phrase are one.

    Each public array has an entry for each phrase, and the matrices have a row for each text.
    """

    def __init__(self, texts: Sequence[str], languages: Sequence[str], ignored: Collection[str] = ()) -> None:
        self._texts = texts
        self._languages = languages
        self._tokens = (tokens := tokenize(texts))
        self._rows = tokens.rows
        self._breaks = tokens.phrase_breaks
        stops = stop_words(languages)
        self._breaks[tokens.firsts] = True
        self._word_forms = np.unique(standard_forms(tokens.words, languages, stops), return_inverse=True)[1]
        self._forms = self._word_forms[tokens.ids]

        usable = self._where(is_term) & ~tokens.in_markup & ~self._within(ignored)
        words = usable & ~self._where(stops.__contains__)
        empty = self._of_class("empty")
        content = words & ~empty
        # An answer such as "Nothing" or "Don't know" is all that its topic can be called.
        bare = usable & np.repeat((tokens.total(words) == 0) & (tokens.lengths <= 3), tokens.lengths)
        words = words | bare
        empty = empty | bare
        self._firsts, self._lasts, keys = self._runs(words)
        _, examples, self._phrase_of = np.unique(keys, return_index=True, return_inverse=True)
        firsts = self._firsts[examples]
        lasts = self._lasts[examples]

        uses = np.ones(len(keys), dtype=bool), (self._rows[self._firsts], self._phrase_of)
        self.in_texts = sparse.csr_matrix(uses, shape=(len(texts), len(examples)))
        forms = np.where(words, self._forms, NONE)
        self.words_in_texts = count_ids(forms, tokens.offsets, len(tokens.words)) > 0
        listed = forms.tolist()
        self.words = [frozenset(listed[a : b + 1]) - {NONE} for a, b in zip(firsts, lasts, strict=True)]
        self.sizes = lasts - firsts + 1
        self.is_empty = empty[firsts] | empty[lasts]
        self.is_one_character = (self.sizes == 1) & self._where(lambda word: len(word) == 1)[firsts]
        self.is_vague = (self.sizes == 1) & self.holding(word_class("vague", languages))
        self.has_verdict = self.holding(word_class("praise", languages) | word_class("complaint", languages))
        self.takes_object = self._mean(self._after(self._of_class("articles"))[self._lasts]) >= _MANY_USES
        self.follows_copula = self._mean(self._before(self._of_class("copulas"))[self._firsts]) >= _SOME_USES
        self._after_indefinite = self._before(self._of_class("indefinite"))
        self._nouns = nouns = self._nounness(content, empty)
        heads = self._lasts - ~words[self._lasts]
        self.nounness = np.maximum(self._mean(nouns[heads]), 0.6 * self._mean(nouns[self._firsts]))

    def holding(self, entries: Collection[str]) -> np.ndarray:
        """The phrases with one of these words in them."""
        seen = np.append(0, np.cumsum(self._within(entries)))
        return self._mean(seen[self._lasts + 1] > seen[self._firsts]) > 0

    def written(self, phrase: int, texts: np.ndarray, *, as_noun: bool = True) -> str:
        """Its usual form in these texts, with the capitals that it takes within a sentence."""
        uses = np.flatnonzero(self._phrase_of == phrase)
        uses = uses[np.isin(self._rows[self._firsts[uses]], texts)]
        forms = Counter[tuple[int, ...]]()
        for first, last in zip(self._firsts[uses], self._lasts[uses], strict=True):
            forms[tuple(self._tokens.ids[first : last + 1].tolist())] += self._nouns[last] if as_noun else 1
        *words, head = forms.most_common(1)[0][0]
        noun = self._as_noun(head, texts) if as_noun and not words else head
        *spelled, last = map(self._with_capitals, (*words, noun))
        is_set = bool(words) and len(forms) == 1 and len(uses) >= _SET_FROM  # as "farm income" is
        if as_noun and noun == head and not is_set and (plural := self._plural(head)):
            last = last + plural[len(last) :] if plural.startswith(last.lower()) else last[:-1] + "ies"
        return spell([*spelled, last])

    def gerund(self, verb: str) -> str:
        """Such as "changing" for "change", if the texts have it."""
        forms = (f"{verb}ing", f"{verb[:-1]}ing", f"{verb}{verb[-1]}ing")
        return next((form for form in forms if form in self._tokens.words), verb)

    def _as_noun(self, word: int, texts: np.ndarray) -> int:
        """Such as "listening" for "listened", or "efficiency" for "efficient", if these texts have it."""
        ids = self._tokens.ids
        words = self._tokens.words
        plain = words[word]
        endings = tuple(word_class("noun_endings", self._languages))
        is_quality = len(plain) >= _SHORTEST_QUALITY and self._nouns[np.argmax(ids == word)] < NOUN_FROM
        if not (is_quality or plain.endswith("ed")):
            return word
        for other, _ in Counter(ids[np.isin(self._rows, texts)].tolist()).most_common():
            form = words[other]
            is_derived = form.startswith(plain.removesuffix("ing")[:-1]) and form.endswith(endings)
            if is_quality and is_derived and len(form) <= len(plain) + _LONGEST_ENDING:
                return other
            if plain.endswith("ed") and form == plain[:-2] + "ing":
                return other
        return word

    def _plural(self, word: int) -> str | None:
        """What can be counted is named in the plural. "A" before it shows that, as its plural does."""
        ids = self._tokens.ids
        words = self._tokens.words
        plain = words[word]
        singular = ids == word
        if self._languages[0] not in _PLURAL_IN_S or self._nouns[singular.argmax()] < _NO_NOUN_BELOW:
            return None
        forms = np.flatnonzero(self._word_forms == self._word_forms[word]).tolist()
        for plural in forms:
            if words[plural] in (plain + "s", plain + "es", plain[:-1] + "ies"):
                many = np.count_nonzero(ids == plural)
                one = self._after_indefinite[singular].sum()
                if many + min(one, 4 * many) >= _COUNTED_SHARE * (many + singular.sum()):
                    return words[plural]
        return None

    def _with_capitals(self, word: int) -> str:
        tokens = self._tokens
        plain = self._tokens.words[word]
        seen = Counter[str]()
        for place in np.flatnonzero((tokens.ids == word) & ~self._breaks)[:50].tolist():
            text = self._texts[self._rows[place]]
            start = tokens.starts[place]
            if not (text.isupper() or text.istitle()):
                seen[text[start : start + len(plain)]] += 1
        capitals = Counter({form: n for form, n in seen.items() if form != plain and form.lower() == plain})
        is_usual = capitals and capitals.total() >= USUAL_SHARE * seen.total()
        return capitals.most_common(1)[0][0] if is_usual else plain

    def _runs(self, words: np.ndarray) -> tuple[np.ndarray, ...]:
        """The first and last token of each use of a phrase, and a key that the phrase's uses share."""
        particles = self._before(words) & self._where(PARTICLES.__contains__)
        closing = words | particles | (self._before(words) & self._is_glued())
        inner = np.append((closing | self._of_class("links") | self._of_class("and")) & ~self._breaks, False)
        unfinished = self._after(particles & self._is_due())  # "top", where it is always "top up"
        opening = self._of_class("light_verbs") | (self._of_class("links") & self._after(self._is_bound()))
        starts = np.flatnonzero(words | (opening & self._after(words)))
        keys = np.zeros(len(starts), np.uint64)
        found = []
        for step in range(_LONGEST):
            if step:
                goes_on = inner[starts + step]
                starts = starts[goes_on]
                keys = keys[goes_on]
                is_new = np.all(
                    [self._forms[starts + step] != self._forms[starts + i] for i in range(step)], 0
                )
                starts = starts[is_new]
                keys = keys[is_new]
            keys = keys * _MIXER + self._forms[starts + step].astype(np.uint64) + np.uint64(1)
            whole = closing[starts + step] & ~unfinished[starts + step]
            found.append((starts[whole], starts[whole] + step, keys[whole]))
        return tuple(map(np.concatenate, zip(*found, strict=True)))

    def _is_bound(self) -> np.ndarray:
        """The token's word mostly follows this same word, as "hold" can follow "on"."""
        ids = self._tokens.ids
        return self._pair_counts() >= np.maximum(0.6 * np.bincount(ids)[ids], 5)

    def _pair_counts(self) -> np.ndarray:
        keys = pair_keys(self._tokens.ids, self._tokens.firsts)
        _, pairs, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return counts[pairs]

    def _is_due(self) -> np.ndarray:
        """The token's word nearly always follows the word before it."""
        ids = self._tokens.ids
        return self._pair_counts() >= np.maximum(0.8 * np.roll(np.bincount(ids)[ids], 1), 5)

    def _is_glued(self) -> np.ndarray:
        """It does so with no space, so the two are one word."""
        tokens = self._tokens
        return self._is_due() & (tokens.starts == np.roll(tokens.ends, 1)) & self._where(str.isalpha)

    def _nounness(self, content: np.ndarray, empty: np.ndarray) -> np.ndarray:
        """For each token, from 0 to 1: how much its word behaves as a noun does in these texts."""
        articles, copulas, cues = map(self._of_class, ("articles", "copulas", "before_predicates"))
        goes_on = self._after(content)
        has_object = self._after(articles)
        is_subject = self._after(copulas)
        introduced = self._before(articles | (empty & ~cues & ~self._before(copulas | cues)))
        introduced |= self._before(content & self._before(articles))
        alone = self._breaks & np.roll(self._breaks, -1)
        is_linked = self._before(self._of_class("links")) & ~goes_on & ~has_object
        is_unit = self._before(self._where(str.isdigit))  # "minutes" is a noun, but no subject
        as_noun = ((introduced & ~goes_on) | is_subject) + 0.3 * (alone | is_linked)
        as_other = (self._before(cues | copulas) & ~is_subject) | (has_object & ~introduced)
        endings = tuple(word_class("noun_endings", self._languages))
        prior = np.where(self._where(lambda word: word[3:].endswith(endings)), 0.8, 0.35)
        ids = self._tokens.ids
        nouns, others = (
            np.bincount(ids, uses)[ids] for uses in (as_noun, as_other + 0.2 * goes_on + 2 * is_unit)
        )
        return (nouns + 1.5 * prior) / (nouns + others + 1.5)

    def _where(self, test: Callable[[str], bool]) -> np.ndarray:
        return np.array([*map(test, self._tokens.words)], dtype=bool)[self._tokens.ids]

    def _of_class(self, name: str) -> np.ndarray:
        return self._where(word_class(name, self._languages).__contains__)

    def _before(self, mask: np.ndarray) -> np.ndarray:
        """The token before is of this kind, with no punctuation between."""
        return np.roll(mask, 1) & ~self._breaks

    def _after(self, mask: np.ndarray) -> np.ndarray:
        return np.roll(mask & ~self._breaks, -1)

    def _within(self, entries: Collection[str]) -> np.ndarray:
        """The tokens that are one of these words, in any form, or part of one of these phrases."""
        form_of = dict(zip(self._tokens.words, self._word_forms.tolist(), strict=True))
        covered = np.zeros(len(self._forms), dtype=bool)
        for words in filter(None, word_lists(entries)):
            steps = [
                np.roll(self._forms == form_of.get(word, NONE), -step) for step, word in enumerate(words)
            ]
            covered |= np.any([np.roll(np.all(steps, axis=0), step) for step in range(len(words))], axis=0)
        return covered

    def _mean(self, by_use: np.ndarray) -> np.ndarray:
        return np.bincount(self._phrase_of, by_use) / np.bincount(self._phrase_of)
