"""Ratings written with stars or words."""

import math
import re
import unicodedata
from collections.abc import Collection

from ntma.corpus.values import is_number, parse_number

_STARS = "(?:stars?|estrell?as?|[ée]toiles?|sterne?|stell[ae]|ster(?:ren)?|星)"
_RATING = re.compile(
    rf"(\d\d?(?:[.,]\d)?) ?(?:{_STARS}|/ ?(?:5|10)|(?:(?:out )?of|de|sur?|von|van) \d+(?: {_STARS})?)", re.I
)
_WORDED_POINT = re.compile(r"(\d\d?)\s*[-–=:(\s]\s*[^\W\d]\D*|\D*[^\W\d]\s*[-–=(\s]\s*(\d\d?)\)?")

# The words of scales of satisfaction, agreement, quality and likelihood, without accents, in English,
# Spanish, Portuguese, French, Italian, German and Dutch.
_VERDICTS = {
    2.0: "excellent outstanding excelente otim[oa] eccellente ottim[oa] ausgezeichnet uitstekend",
    1.0: "satisfied agree good likely happy easy helpful satisfech[oa] acuerdo buen[oa] bien probable "
    "satisfeit[oa] concordo bom boa provavel satisfaite? accord bon(ne)? soddisfatt[oa] accordo buon[oa] "
    "probabile zufrieden zu gut wahrscheinlich tevreden eens goed waarschijnlijk",
    0.0: "neutral neither undecided fair average ok(ay)? ni neutr[oae] regular normal indiferente nem ne "
    "moyen(ne)? passable sufficiente weder teils mittel(ma..?ig)? neutraal noch matig gemiddeld",
    -1.0: "(dis|un)satisfied disagree poor bad unlikely unhappy difficult unhelpful insatisfech[oa] "
    "desacuerdo mal[oa]? improbable insatisfeit[oa] discordo ruim mau improvavel insatisfaite? desaccord "
    "mauvaise? insoddisfatt[oa] disaccordo scars[oa] cattiv[oa] improbabile unzufrieden schlecht "
    "unwahrscheinlich ontevreden oneens slecht onwaarschijnlijk",
    -2.0: "terrible awful pesim[oa] pessim[oa] horrible",
}
# Each multiplies the verdict.
_DEGREES = {
    1.7: "extremely completely totally totalmente completamente extremadamente extremement au..?erst",
    1.5: "very strongly all muy muito tres tout molto del affatto sehr voll uberhaupt gar zeer helemaal heel",
    0.7: "somewhat fairly quite rather mostly moderately algo bastante parcialmente plutot assez abbastanza "
    "eher ziemlich enigszins redelijk",
    0.4: "slightly ligeramente",
    1.0: "at i de en da d a fait du per ich stimme trifft und ganz mee",
    -1.0: "not no nao pas non nicht niet",
    -0.7: "poco pouco peu wenig",
    -1.5: "nada niente nulla",
}
_FEWEST_STEPS = 4  # good, neutral and bad are as well taken for classes


def parse_rating(value: str) -> float:
    """The number in 7, ★★★☆☆, 4/5, 4.0 out of 5 stars or 10 - Extremely likely."""
    value = value.strip().replace("\ufe0f", "")
    if value and not value.strip("★⭐☆"):
        return len(value) - value.count("☆")
    parts = _RATING.fullmatch(value) or (len(value) < 60 and _WORDED_POINT.fullmatch(value))
    return parse_number(parts[parts.lastindex or 0] if parts else value, ".")


def is_rating(values: Collection[str], *, named_so: bool = False) -> bool:
    """Stars, or numbered points with words. If all have words, like coded classes, it takes more to tell."""
    if not 2 < len(values) <= 50:
        return False
    points = [value.strip() for value in values if not math.isnan(parse_rating(value))]
    worded = [value for value in points if _WORDED_POINT.fullmatch(value) and not _RATING.fullmatch(value)]
    verdicts = sum(_strength(value) is not None for value in worded)
    return (
        len(points) >= max(3, len(values) - 1)  # one may be "Don't know"
        and (len(worded) <= min(3, len(points) - 2) or named_so or verdicts > len(worded) / 2)
        and max(map(parse_rating, points)) <= 10
        and not all(map(is_number, points))
    )


def worded_scale(answers: Collection[str]) -> list[str]:
    """The answers from worst to best, if each is another step of a familiar scale."""
    strengths = {_strength(answer): answer for answer in answers}
    steps = sorted(strength for strength in strengths if strength is not None)
    return [strengths[step] for step in steps] if _FEWEST_STEPS <= len(steps) == len(answers) else []


def _strength(answer: str) -> float | None:
    """How favourable an answer such as "muy insatisfecho" is, or None if it is no step of a scale."""
    plain = re.sub(r"[\u0300-\u036f]|[/(][ae]\b", "", unicodedata.normalize("NFKD", answer[:80].casefold()))
    words = re.findall(r"[^\W\d_]+", plain)
    verdicts = [value for word in words for value in _values_of(word, _VERDICTS)]
    degrees = [value for word in words for value in _values_of(word, _DEGREES)]
    if 0 in verdicts and (len(verdicts) > 2 or len(verdicts) + len(degrees) == len(words)):
        return 0.0  # "neither good nor bad"
    if len(verdicts) != 1 or len(degrees) != len(words) - 1:
        return None
    if words[0] == "not" and "very" in words:
        return -0.7 * verdicts[0]
    return verdicts[0] * math.prod(degrees)


def _values_of(word: str, lexicon: dict[float, str]) -> list[float]:
    return [value for value, forms in lexicon.items() if re.fullmatch(forms.replace(" ", "|"), word)]
