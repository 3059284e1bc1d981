"""What a question's answers are likely to be: complaints, praise, or some of each."""

import re
from collections.abc import Iterable
from typing import Final

import numpy as np

from ntma.errors import InputError
from ntma.text.language import detect_languages
from ntma.text.tokens import tokenize
from ntma.topics.tone_examples import roles
from ntma.topics.tone_reader import CUE_SIGNS, cues_of, roles_of

TONE_SETTINGS: Final = ("complaints", "praise", "varied", "off")

_SAMPLE = 1000  # answers
_FEELING = 0.3  # the least tone of a passage that takes a side
_ONE_SIDED = 0.85  # of those that take a side, for the answers alone to decide
_DOUBT = 10  # passages added to each side, so that a few decide nothing

# The lines after the English are German and Dutch, French, Spanish, Portuguese and Italian, and Chinese and
# Japanese. "At least" and "best describes" ask for neither.
_ASKS_FOR_FAULTS = re.compile(
    r"""(?<!at\ )\bleast\b | \b(worst|dislike|improve|complain|frustrat|annoy)
    | \b(disappoint|dissatisf|unhappy)
    | \b(do|done|doing|be|been|it|this|us|\w*things?|experience)\ (better|differently)\b
    | (not|n't)\ (\w+\ )?(like|enjoy|work|go\ well|good|satisf|happy)
    | \b(went|was|is|go|gone)\ (wrong|bad)\b
    | \b(cons|negatives?|weakness\w*|drawbacks?|downsides?|pain\ points?|criticisms?|grievances?)\b
    | \b(problems?|issues|difficult\w+|obstacles)\b.*\byou\ (\w+\ )?(have|had|face|encounter|experienc)
    | \b(would|could)\ you\ change | \bstop\ doing | \bis\ missing
    | verbesser | besser\ machen | \bnicht\ (\w+\ )?gefall | gefällt\ \w+\ nicht | gestört | beschwerde
    | \bkritik\b | am\ wenigsten | verbeter | \bbeter\b | klacht | minpunt
    | amélior | le\ moins | déplu | réclamation | points?\ faibles? | inconvénient
    | mejorar | melhorar | migliorar | menos\ (le\ |te\ )?(gust|gost) | (gust|gost)\w+\ menos
    | queja | reclama[çc]
    | 改进 | 改進 | 改善 | 不满 | 不滿 | 不満 | 不喜欢 | 投诉 | 缺点 | 不足""",
    re.VERBOSE,
)
_ASKS_FOR_MERITS = re.compile(
    r"""\b(like|love|enjoy|appreciate|value)d?\ (\w+\ )?(most|best|about)\b
    | \bmost\ (like|enjoy|valu|useful|helpful)
    | \bwhat\ (did|do)\ you\ (like|love|enjoy)\b
    | \b(do|did|does|doing|done|went|works?|worked|working|going)\ well\b
    | \b(was|is)\ (good|great|best)\b(?!\ (way|descri)) | \bbest\ (thing|part|aspect|feature)
    | \bkeep\ doing
    | \b(pros|likes|positives?|strengths?|praise|compliments?)\b | \b(particularly|most)\ satisfied
    | gut\ gefall | am\ besten\ gefall | gefällt\ \w+\ (besonders|gut|am\ besten) | \blob\b
    | ging\ er\ goed | pluspunt
    | (aimé|apprécié|plu)\ le\ plus | le\ plus\ (aimé|apprécié|plu) | points?\ forts?
    | m[áa]i?s\ (le\ |te\ )?(gust|gost) | (gust|gost)\w+\ m[áa]i?s | piaciuto\ di\ più
    | 最喜欢 | 最满意 | 优点 | 優點 | 良かった""",
    re.VERBOSE,
)


def checked_tone(setting: str) -> str:
    if setting not in TONE_SETTINGS:
        raise InputError(f"There is no tone {setting!r}. Choose complaints, praise, varied or off.")
    return setting


def guess_tone(
    question: str, answers: Iterable[str | None], tone: np.ndarray | None = None, holds_opinions: bool = True
) -> str:
    """One of `TONE_SETTINGS`.

    Once an encoder has read the answers, it gives their passages' `tone` and whether they hold opinions.
    Until then, their English words stand in for it.
    """
    asked = _asked_for(question)
    if not asked and not holds_opinions:
        return "off"
    tone = _word_tone(answers) if tone is None else tone
    n_complaints = np.count_nonzero(tone <= -_FEELING) + _DOUBT
    n_praise = np.count_nonzero(tone >= _FEELING) + _DOUBT
    shares = {"complaints": n_complaints / (n_complaints + n_praise)}
    shares["praise"] = 1 - shares["complaints"]
    if len(asked) == 1:
        # Where most answer "How could we improve?" with thanks, most plain remarks are no complaints either.
        return asked[0] if shares[asked[0]] >= 0.5 else "varied"
    return next((side for side, share in shares.items() if share >= _ONE_SIDED), "varied")


def _asked_for(question: str) -> list[str]:
    wording = re.sub(r"[\s_]+", " ", question.lower().replace("’", "'"))
    asked = ["complaints"] if _ASKS_FOR_FAULTS.search(wording) else []
    # "What did you not like about it?" holds the words that ask for praise.
    wording = re.sub(r"(not|n't) (\w+ )?\w+|\w+ (the )?least", "", wording)
    return [*asked, "praise"] if _ASKS_FOR_MERITS.search(wording) else asked


def _word_tone(answers: Iterable[str | None]) -> np.ndarray:
    """For each of a sample of the answers, its words of praise less its words of complaint and its wishes."""
    written = [answer for answer in answers if isinstance(answer, str) and answer.strip()]
    sample = written[:: len(written) // _SAMPLE + 1]
    tokens = tokenize(sample if detect_languages(sample) == ["en"] else [])
    offsets = np.unique(tokens.offsets)
    cues = cues_of(roles_of(tokens, roles(multilingual=False)), tokens, offsets)
    return tokens.total(cues @ CUE_SIGNS)
