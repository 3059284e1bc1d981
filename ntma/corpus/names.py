"""What a column's name says about its role, in the languages that exports commonly use."""

import re
from functools import lru_cache


def _words(words: str) -> tuple[str, ...]:
    return tuple(words.split())


TEXT = _words(
    "text comment review feedback body content message description abstract verbatim tweet post sentence "
    "document narrative transcript utterance complaint passage texte texto testo tekst kommentar commentaire "
    "comentario commento beschreibung inhalt avis 文本 内容 评论 本文 コメント текст отзыв"
)
NOT_TEXT = _words(
    "id name title subject author address url link email file filename path agent reference citation "
    "affiliation keyword tag location reply developer funding"
)
IDENTIFIER = _words("id userid uuid guid username url link email ip")
# Best first.
LABEL = _words(
    "label target class outcome sentiment polarity intent category rating star nps csat satisfaction score "
    "overall tag topic y kategorie klasse bewertung "
    "catégorie categoría categoria etiqueta valoración puntuación calificación satisfacción avaliação "
    "valutazione zufriedenheit beoordeling 标签 类别 评分 ラベル 評価"
)
# Words of a survey question that asks for a verdict, best first.
VERDICT = _words(
    "recommend overall satisfied rate empfehlen weiterempfehlen zufrieden recommander recommanderiez "
    "satisfait recomendar recomendaría recomiende satisfecho califica calificaría valora soddisfatto tevreden"
)
RATING = _words(
    "rating star nps csat satisfaction score bewertung zufriedenheit valoración puntuación calificación "
    "satisfacción avaliação valutazione beoordeling 评分 評価"
)
# Jira gives each of an issue's values a column of its own, all under one name.
TAG_SET = _words("label tag component keyword")
CODE = _words("code theme topic tag label category thema tema thème kategorie catégorie categoría")
NOT_LABEL = _words("meta confidence predicted prediction pred model recaptcha relevant average avg author")
DATE = _words("date created timestamp ts time published submitted datum fecha 日期 日付 дата")
YEAR = _words("year jahr année año anno ano jaar 年 年份 год")
UNIT = _words(
    "respondent participant customer client patient user author reviewer speaker student employee household "
    "interview conversation thread session speech ticket unit"
)
PERSONAL = UNIT + _words(
    "name username login email mail phone id file person contact by who assignee assigned owner agent "
    "reporter creator watcher follower requester requestor submitter approver resolver sender recipient "
    "from cc caller manager supervisor lead rep representative staff technician engineer operator analyst "
    "advisor adviser consultant handler interviewer coder annotator teacher instructor tutor doctor "
    "physician nurse driver bearbeiter ersteller mitarbeiter autor auteur responsable nom nombre agente "
    "asignado creador usuario nome naam medewerker 姓名 担当者 "
    "nam fname lname firstname lastname fullname surname forename vorname nachname apellido prénom srvyr "
    "copyright"
)
SEGMENT = _words(
    "region country state city market wave segment group gender sex age department division team channel "
    "source product brand plan tier store language party cohort education income "
    "district ward precinct borough county province municipality neighborhood neighbourhood zone area zip "
    "postcode branch site"
)
KIND = _words("type status category priority topic service location company airline journal")
SPLIT = _words("split fold partition subset set train test")
SPLIT_VALUES = _words("train training test testing dev val valid validation holdout eval")
OTHER_FIELDS = _words("question answer response summary headline weight index no nr")


@lru_cache(maxsize=256)  # each rule asks about the same name
def words_of(name: str) -> tuple[str, ...]:
    """`meta.userIDs` gives meta, user and id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).casefold()
    words = re.findall(r"[^\W\d_]+", spaced.replace(" y ", " "))  # there it is Spanish, and names no label
    return tuple(map(_singular, words))


def has_word(name: str, wanted: tuple[str, ...]) -> bool:
    return any(word in wanted for word in words_of(name))


def is_field_name(name: str) -> bool:
    """Whether this reads as a usual heading, such as `review_text`, and not as a value."""
    known = (*TEXT, *NOT_TEXT, *LABEL, *DATE, *YEAR, *UNIT, *SEGMENT, "split", *OTHER_FIELDS)
    words = words_of(name)
    return 0 < len(words) <= 2 and all(word in known for word in words) and not re.search(r"\d", name)


def _singular(word: str) -> str:
    if word.endswith("ies"):
        return word[:-3] + "y"
    is_plural = word.endswith("s") and not word.endswith("ss") and word not in ("nps", "avis", "ts")
    return word[:-1] if is_plural else word
