"""Telling the writer's prose from markup, addresses, quoted replies and signatures.

Every function keeps a text's length, so offsets hold in the original. Every repeat in a pattern is bounded
or cannot be retried, so time is linear.
"""

import html
import re

from ntma.text.contacts import mask_contacts

# A soft hyphen belongs to its word and is never shown, so it can stand in for the rest of an entity.
_PAD = "\u00ad"
_ESCAPED_TAG = r"&lt;/?[a-z]{1,10}\d? ?/?&gt;"
_ENTITY = re.compile(
    rf"{_ESCAPED_TAG}|&(?:amp;){{0,3}}(?:[a-zA-Z]{{2,8}}|#\d{{2,6}}|#[xX][\da-fA-F]{{2,5}});"
)
_BACKSLASH = re.compile(
    r"\\(?:(?<=\b[A-Z]:\\)\S*|\\{0,3}(?:(?P<line>[nr])|t(?![a-z])|(?P<code>u[\da-fA-F]{4}|x[\da-f]{2})))"
)
_PADDED = re.compile(rf"{_PAD}[\w{_PAD}'’]*")
_LETTER = re.compile(r"[^\W\d_]")
_MAY_HOLD_MARKUP = re.compile(r"[<@\[{*_`#~|/:\n]|www\.|![\w-]|Sent from|-[\da-f]{4}-")

_ATTRIBUTES = r"(?:\s+[\w:-]{1,30}=[^<>]{0,2000}+)?\s{0,9}/?>"
_BLOCK_TAG = re.compile(rf"</?(?:br|p|div|li|tr|h\d){_ATTRIBUTES}", re.IGNORECASE)
_FILE = r"[^\n!|\]]{1,200}\.(?i:png|jpe?g|gif|bmp|svg|webp|mp4|mov)"
_JIRA_MACRO = r"\{(?:color|panel|quote|code|noformat|anchor|expand)(?::[^{}\n]{0,200})?\}"


def _rules(*rules: tuple[str, str]) -> list[tuple[str, re.Pattern[str]]]:
    """A pattern is tried only on a text that holds its clue."""
    return [(clue, re.compile(pattern)) for clue, pattern in rules]


_INLINE = _rules(
    ("<", r"<(?i:style|script)\b[^<>]{0,200}>[^<]*+|<!--[^<>]*+>|<!(?i:doctype)[^<>]{0,200}>"),
    ("<", rf"</?[a-zA-Z][\w:-]{{0,30}}{_ATTRIBUTES}|<[@#!][\w^|@-]{{1,80}}>"),  # HTML; Slack's mentions
    ("](", r"!\[[^\[\]\n]{0,200}\]\([^()\n]{0,2000}\)|\]\([^()\s]{1,2000}\)|\[(?=[^\[\]\n]{1,200}\]\()"),
    ("[", r"\[(?:[~^]|cid:|image: )[^\[\]\n]{1,200}\]"),  # Jira's users and attachments; pictures in e-mails
    ("!", rf"!(?<![\w!?.]!)(?=\S){_FILE}(?:\|[^!\n]{{0,300}})?!"),
    ("{", rf"{_JIRA_MACRO}|\{{\{{|\}}\}}"),
    ("://", r"(?i:https?|ftp|file)://[!#-;=?-~]*[\w/=#&%+-]"),
    ("www.", r"www\.[!#-;=?-~]*[\w/=#&%+-]"),
    ("@", r"@(?<![\w@]@)[A-Za-z_]\w{0,40}(?:[.-]\w{1,40}){0,3}"),
    ("-", r"-(?<=\b[\da-f]{8}-)(?:[\da-f]{4}-){3}[\da-f]{12}"),  # the tail of a UUID
    ("_", r":(?<![\w]:)[a-z]{1,20}(?:_[a-z\d]{1,20}){1,5}:"),  # :slightly_smiling_face:
    ("**", r"\*(?<!\w\*)\*{1,2}(?=\w)|\*{2,3}(?!\w|\*)"),
    ("`", r"`{1,3}"),
    ("#", r"\n#{1,6} "),
    ("\nh", r"\nh[1-6]\. "),
)

_LINE = r"[^\n]{0,300}+"
_END = r"[ \t\r]{0,9}(?=\n)"
_REST = r"(?s:.*)"
_QUOTED = r"[ \t]{0,3}(?:[A-Za-z]{1,3}|[|:])?>(?![=\d]| \d)"
_FROM = r"\*{0,2}(?:From|Von|De|Van|Da|Från|Fra|От|发件人) ?[:：]"
_SENT = (
    r"\*{0,2}(?:Sent|Date|Gesendet|Envoyé|Enviado(?: el)?|Verzonden|Inviato|Skickat|Sendt|发送时间) ?[:：]"
)
_HEADER = r"\n[A-Z][A-Za-z-]{1,30}:[^\n]*+(?:\n[ \t]+\S[^\n]*+)*+"
_SIGN_OFF = (
    r"(?i:(?:(?:with )?(?:best|kind|kindest|warm|warmest) )?(?:regards|wishes)|cheers|best|thank you"
    r"|(?:yours )?(?:sincerely|faithfully)|(?:many )?thanks(?: (?:and|&) regards| in advance)?"
    r"|(?:mit freundlichen|viele|beste) grü(?:ß|ss)en?|(?:bien )?cordialement|(?:un )?saludos?|atentamente"
    r"|(?:met vriendelijke )?groet(?:en)?|cordiali saluti|atenciosamente|с уважением)"
)
_ORIGINAL = r"(?i:original message|ursprüngliche nachricht|message d'origine|mensaje original)"
_ON_A_DATE = rf"On (?=[^\n]{{0,40}}\d:\d\d){_LINE}(?:\n{_LINE})??(?:(?<=wrote:)|(?<=wrote:\r))"
_BEFORE_A_QUOTE = rf"(?={_LINE}(?:(?<=:)|(?<=:\r))\s{{1,9}}>)"
_DEVICE = r"(?:iP|Samsung|Galaxy|Android|BlackBerry|mobile|phone)[\w ]{0,30}"
_NAME = r"[^\W\da-z][\w'’.-]{0,20}(?: [^\W\da-z][\w'’.-]{0,20}){0,3}"
# These may be all that a text holds, and then they stay. The text is given a line break at each end.
_BLOCKS = _rules(
    ("```", r"```(?:(?<=\n```)|(?=\w{0,20}\r?\n))[^`]*+(?:`{1,2}[^`]++)*+```"),
    ("{code", r"\{code(?::[^{}\n]{0,200})?\}(?:[^{]++|\{(?!code))*+\{code\}"),
    ("{noformat}", r"\{noformat\}(?:[^{]++|\{(?!noformat))*+\{noformat\}"),
    ("--", rf"\n-{{2,9}} ?{_ORIGINAL}{_REST}"),
    ("\nOn ", rf"\n{_ON_A_DATE}(?:(?!\s{{0,9}}>){_REST})?"),
    (">", rf"\n{_BEFORE_A_QUOTE}[^\n]*?(?:@|wr[io]te|schr[ie]|écrit|escri|scritto)[^\n]*"),
    (">", rf"\n{_QUOTED}[^\n]*+(?:\n{_QUOTED}[^\n]*+)*+"),
    ("\n--", rf"\n--{_END}(?:\n[^\n]{{0,100}}+){{1,12}}\s{{0,99}}\Z"),
    ("Sent from", rf"Sent from my {_DEVICE}(?=\.?\r?\n)"),
)
_HEADERS = re.compile(rf"(?:{_HEADER}){{2,}}")
_MAIL_HEADER = re.compile(r"\n(?:From:[^\n]*@|Subject:)")
_SUBJECT = re.compile(r"\nSubject:(?: ?(?i:re|fwd?|aw):)*([^\n]*)")
# After the writer's own words, an earlier message or a sign-off with a name ends the prose.
_ENDING = re.compile(
    rf"\n(?:{_FROM}{_LINE}\n{_SENT}|(?=[^\n]{{4,30}}+\n){_SIGN_OFF}[,.!]?{_END}\s{{1,4}}{_NAME}{_END}){_REST}"
)


def prose(text: str) -> str:
    """All but the writer's prose becomes spaces, and escapes such as `&eacute;` are written out."""
    plain = blank_markup(unescape(text))
    if "@" in plain or "＠" in plain:
        plain = mask_contacts(plain, phones=False, blank=True)
    return _PADDED.sub(lambda word: word[0].replace(_PAD, "").ljust(len(word[0])), plain)


def unescape(text: str) -> str:
    """Write out HTML entities and backslash escapes. A word still spans all of its original characters."""
    if "&" in text:
        text = _ENTITY.sub(_entity, text)
    if "\\" in text:
        text = _BACKSLASH.sub(_backslashed, text)
    return text


def blank_markup(text: str) -> str:
    """Leaves e-mail addresses, which the tokeniser finds in many texts at once."""
    if not _MAY_HOLD_MARKUP.search(text):
        return text
    framed = f"\n{text}\n"
    own = _blank_inline(_blank_blocks(framed))
    return (own if _LETTER.search(own) else _blank_inline(framed))[1:-1]


def _entity(match: re.Match[str]) -> str:
    once = match[0].replace("amp;", "", match[0].count(";") - 1)  # exports often escape twice
    return _padded(html.unescape(once), match)


def _backslashed(match: re.Match[str]) -> str:
    if match["code"]:
        return _padded(chr(int(match["code"][1:], 16)), match)
    if match["line"]:
        return (" " if match["line"] == "r" else "\n").rjust(len(match[0]))
    return " " * len(match[0]) if match[0].lstrip("\\") == "t" else match[0]  # a Windows path stays


def _padded(character: str, escape: re.Match[str]) -> str:
    size = len(escape[0])
    if character == escape[0]:  # no entity after all, as in "R&D;"
        return character
    if len(character) != 1 or not character.isprintable():
        return " " * size
    if character in "'’" and escape.string[escape.end() : escape.end() + 1].isalpha():
        return character.rjust(size, _PAD)
    return character.ljust(size, _PAD if character.isalnum() else " ")


def _blank(match: re.Match[str]) -> str:
    return ("\n" if match[0][0] == "\n" else " ").ljust(len(match[0]))


def _apply(rules: list[tuple[str, re.Pattern[str]]], text: str) -> str:
    for clue, pattern in rules:
        if clue in text:
            text = pattern.sub(_blank, text)
    return text


def _blank_blocks(text: str) -> str:
    if (headers := _HEADERS.match(text)) and _MAIL_HEADER.search(headers[0]):
        blanks = _blank(headers)
        subject = _SUBJECT.search(headers[0])
        start, end = subject.span(1) if subject else (0, 0)
        text = blanks[:start] + text[start:end] + blanks[end:] + text[headers.end() :]
    text = _apply(_BLOCKS, text)
    if (first := _LETTER.search(text)) and (ending := _ENDING.search(text, first.end())):
        text = text[: ending.start()] + _blank(ending)
    return text


def _blank_inline(text: str) -> str:
    if "<" in text:
        text = _BLOCK_TAG.sub(lambda tag: "\n".rjust(len(tag[0])), text)
    return _apply(_INLINE, text)
