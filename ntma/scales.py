"""The words and stars in which ratings are written. The reader of files and the model both know them."""

import math
import re
import unicodedata
from collections.abc import Iterable

_STARS = "(?:stars?|estrell?as?|[ée]toiles?|sterne?|stell[ae]|ster(?:ren)?|星)"
STARRED = re.compile(
    rf"(\d\d?(?:[.,]\d)?) ?(?:{_STARS}|/ ?(?:5|10)|(?:(?:out )?of|de|sur?|von|van) \d+(?: {_STARS})?)", re.I
)

# The words of scales of satisfaction, agreement, quality, likelihood and sentiment, without accents, in
# English, Spanish, Portuguese, French, Italian, German and Dutch.
_VERDICTS = {
    2.0: "excellent outstanding exceptional excelente eccellente ausgezeichnet uitstekend",
    1.8: "otim[oa] ottim[oa]",
    1.0: "satisfied agree good likely happy easy helpful satisfech[oa] acuerdo buen[oa] bien probable "
    "satisfeit[oa] concordo bom boa provavel satisfaite? accord bon(ne)? soddisfatt[oa] accordo buon[oa] "
    "probabile zufrieden zu gut wahrscheinlich tevreden eens goed waarschijnlijk "
    "positiv[eoa]? positie?f",
    0.3: "satisfactory befriedigend",
    0.0: "neutral neither undecided indifferent average ok(ay)? ni neutr[oae] normal indiferente nem ne "
    "moyen(ne)? weder teils mittel(ma..?ig)? neutraal noch gemiddeld",
    -0.1: "fair regular passable sufficiente ausreichend matig",  # as often second of four as a midpoint
    -1.0: "(dis|un)satisfied disagree poor bad unlikely unhappy difficult unhelpful insatisfech[oa] "
    "desacuerdo mal[oa]? improbable insatisfeit[oa] discordo ruim mau improvavel insatisfaite? desaccord "
    "mauvaise? insoddisfatt[oa] disaccordo scars[oa] cattiv[oa] improbabile unzufrieden schlecht "
    "mangelhaft unwahrscheinlich ontevreden oneens slecht onwaarschijnlijk negativ[eoa]? negatie?f",
    -2.0: "terrible awful pesim[oa] pessim[oa] horrible ungenugend",
}
# Each multiplies the verdict.
_DEGREES = {
    1.7: "extremely completely totally totalmente completamente extremadamente extremement au..?erst",
    1.5: "very strongly all muy muito tres tout molto del affatto sehr voll uberhaupt gar zeer helemaal heel",
    1.2: "bastante",
    0.7: "somewhat fairly quite rather mostly moderately tend algo parcialmente plutot assez abbastanza "
    "eher ziemlich enigszins redelijk",
    0.4: "slightly ligeramente",
    1.0: "at to i de en da d a fait du per ich stimme trifft und ganz mee",
    -1.0: "not no nao pas non nicht niet",
    -0.7: "poco pouco peu wenig(er)?",
    -1.5: "nada niente nulla",
}
# The foot of a scale that has one unfavourable step, such as Poor, Fair, Good, Very good, Excellent.
_FEET = {
    "good": "Poor",
    "bueno": "Malo",
    "buena": "Mala",
    "bom": "Ruim",
    "boa": "Ruim",
    "bon": "Mauvais",
    "buono": "Scarso",
    "gut": "Schlecht",
    "goed": "Slecht",
    **dict.fromkeys(("slightly", "not so", "not too", "not very"), "Not at all"),
}


def is_step(answer: str) -> bool:
    """Whether it is a step of some scale, such as "Very poor", "4 stars" or ★★★☆☆."""
    answer = answer.strip().replace("\ufe0f", "")
    return not answer.strip("★⭐☆") or bool(STARRED.fullmatch(answer)) or step_of(answer) is not None


def step_of(answer: str) -> float | None:
    """How favourable an answer such as "muy insatisfecho" is, or None if it is no step of a scale."""
    words = _plain_words(re.sub("(?i)^not (so|too|that) ", "not very ", answer))
    verdicts = [value for word in words for value in _values_of(word, _VERDICTS)]
    degrees = [value for word in words for value in _values_of(word, _DEGREES)]
    if 0 in verdicts and (len(verdicts) > 2 or len(verdicts) + len(degrees) == len(words)):
        return 0.0  # "neither good nor bad"
    if len(verdicts) != 1 or len(degrees) != len(words) - 1:
        return None
    if words[0] == "not" and "very" in words:
        return -0.7 * verdicts[0]
    return verdicts[0] * math.prod(degrees)


def opposite_of(step: str, others: Iterable[str]) -> str | None:
    """The mirror of "Very good", which is "Very poor" if one of the other steps says "poor"."""
    strength = step_of(step)
    verdicts = [word for word in step.split() if _is_verdict(word)]
    if not strength or len(verdicts) != 1:
        return None
    for word in " ".join(others).split():
        mirrored = step.replace(verdicts[0], word).capitalize()
        if _is_verdict(word) and step_of(mirrored) == -strength:
            return mirrored
    return None


def foot_below(step: str) -> str | None:
    """The lowest step of the scale that has this one: "Not at all easy" for "Slightly easy"."""
    opening = re.match(rf"({'|'.join(_FEET)})\b", step.lower())
    return _FEET[opening[0]] + step[opening.end() :] if opening else None


def _is_verdict(word: str) -> bool:
    return any(any(_values_of(plain, _VERDICTS)) for plain in _plain_words(word))


def _plain_words(answer: str) -> list[str]:
    plain = re.sub(r"[\u0300-\u036f]|[/(][ae]\b", "", unicodedata.normalize("NFKD", answer[:80].casefold()))
    return re.findall(r"[^\W\d_]+", plain)


def _values_of(word: str, lexicon: dict[float, str]) -> list[float]:
    return [value for value, forms in lexicon.items() if re.fullmatch(forms.replace(" ", "|"), word)]
