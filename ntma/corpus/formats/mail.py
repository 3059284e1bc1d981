"""E-mail, as a row a message: one in an .eml file, or many in an .mbox."""

import email
import email.policy
import re
from contextlib import suppress
from email.message import EmailMessage
from email.utils import parsedate_to_datetime

import pandas as pd

from ntma.corpus.formats.documents import page_text
from ntma.corpus.sources import File
from ntma.corpus.table import Table, cell_text
from ntma.corpus.wording import quoted
from ntma.errors import InputError

_NEXT_MESSAGE = re.compile(rb"^From \S+ .*\d\d:\d\d.*\n(?=[\w-]+:)", re.M)
_HEADER_LINES = re.compile(r"(?:From \S+ .*\n)?(?:[\w-]+:.*\n(?:[ \t].*\n)*)+")
_SENDER = re.compile(r"^(?:From|Return-Path|Delivered-To): .*@", re.M | re.I)
# Where a signature or an earlier message begins. Counted again in each reply, they would make topics.
_HISTORY = re.compile(
    r"^(?:-- $|-{2,} ?Original Message|_{20,}$|From: .*\n(?:Sent|Date): "
    r"|(?:On|Am|Le|El|Op|Il|Em) .{0,100}\d:\d\d.{0,100}\n?.{0,100}"
    r"(?:wrote|schrieb|a écrit|escribió|schreef|ha scritto|escreveu).{0,100}: *$(?!\s*>))",
    re.M,
)
_QUOTED = re.compile(r"^(?:.*\d:\d\d.*\n?.*: *\n\s*)?>(?!From ).*\n?", re.M)
_NOTE = "Each mail is one row, without its attachments, its signature or the mails that it quotes."


def is_mail(opening: str) -> bool:
    """One that opens with the headers of a mail program. Typed "From:" lines have no address."""
    headers = _HEADER_LINES.match(opening)
    return bool(headers and _SENDER.search(headers[0]) and headers[0].count("\n") > 2)


def read_mail(file: File) -> Table:
    content = re.sub(rb"\r\n?", b"\n", file.read().removeprefix(b"\xef\xbb\xbf"))
    parts = filter(bytes.strip, _NEXT_MESSAGE.split(content))
    messages = [email.message_from_bytes(part, policy=email.policy.default) for part in parts]
    if not any("From" in message or "Subject" in message for message in messages):
        raise InputError(f"{quoted(file.name)} holds no mail. Export it again as .eml or .mbox.")
    columns = {
        "time": [_sent_at(message) for message in messages],
        "sender": [cell_text(str(message.get("From", ""))) for message in messages],
        "subject": [cell_text(str(message.get("Subject", ""))) for message in messages],
        "text": [_own_words(_body(message)) for message in messages],
    }
    frame = pd.DataFrame(columns, dtype="str").replace("", None)
    return Table(frame, [_NOTE], roles={"text": "text", "label": None, "segments": None})


def _sent_at(message: EmailMessage) -> str:
    with suppress(ValueError):
        return parsedate_to_datetime(str(message.get("Date"))).strftime("%Y-%m-%d %H:%M:%S")
    return ""


def _body(message: EmailMessage) -> str:
    part = message.get_body(("plain", "html"))
    if part is None:
        return ""
    content = part.get_payload(decode=True)
    assert isinstance(content, bytes)
    try:
        text = content.decode(part.get_content_charset() or "utf-8", "replace")
    except LookupError:  # a name such as "unknown-8bit"
        text = content.decode("utf-8", "replace")
    return page_text(text) if part.get_content_subtype() == "html" else text.replace("\r\n", "\n")


def _own_words(body: str) -> str:
    """A mail that only forwards another keeps that one's words."""
    own = _QUOTED.sub("", _HISTORY.split(body, maxsplit=1)[0])
    return cell_text(own.strip() or body.strip())
