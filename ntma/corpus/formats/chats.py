"""Exported chats, as a row a message: WhatsApp and Slack."""

import html
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import regex

from ntma.corpus.formats.turns import Turn, table_of_turns
from ntma.corpus.sources import File, naming_read_errors
from ntma.corpus.table import Table, cell_text
from ntma.corpus.wording import counted
from ntma.errors import InputError

_DAY = r"(?P<day>\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4})\.?(?: BE| พ\.ศ\.| г\.)?"
_HALF = r"[^\d\]\[,-]{0,18}?"  # AM, p. m., 下午, or a word for "at"
_DIGITS = r"(?P<hour>\d\d?)(?:[:.]| h )(?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
_CLOCK = rf"(?P<before>{_HALF}){_DIGITS}(?P<after>{_HALF})"
_STAMPS = (
    rf"\[{_DAY}[,،]? {_CLOCK}\] ",  # iOS
    rf"\[{_CLOCK},? {_DAY}\] ",  # the web, and locales that put the time first
    rf"{_CLOCK},? {_DAY} [-–] ",
    rf"{_DAY}[,،]? {_CLOCK} [-–] ",  # Android
    rf"{_DAY},? (?=[^:]*:\d\d:\d\d(?: [AaPp]\.? ?[Mm]\.?| \w+m\.)?:){_CLOCK}: ",  # iOS until 2017
)
# A name may be invisible or hold a nickname in quotes. A colon in an open quote is part of a notice.
_SENDER = r"(?P<speaker>(?:[^:\"“«„]|[\"“«„][^:\"“”»]{0,30}[\"“”»]){0,80}):(?: |$)"
_MESSAGE = regex.compile(f"(?:{'|'.join(_STAMPS)})(?:{_SENDER})?")
_BUDDHIST_YEAR = re.compile(r"\b2[56]\d\d\b")
_BUDDHIST_ERA = 543
_AFTERNOON = re.compile(
    r"\bp\.? ?m|afternoon|evening|nachm|abends|tarde|noche|下午|晚上|傍晚|中午|午後|오후|ös|م", re.I
)
_MORNING = re.compile(r"\ba\.? ?m|vorm|morgens|madrugada|上午|凌晨|午前|오전|öö|ص", re.I)
_DIRECTION_MARKS = re.compile("[\ufeff\u200e\u200f\u202a-\u202e]")
# What the app wrote in place of a message or after it. iOS opens that with a left-to-right mark.
_PLACEHOLDER = re.compile(
    r"^\u200e.*|\u200e\S{1,40}( \S{1,40}){0,3}$|[\u200e\u200f]?<[^<>\n]{5,80}>\u200f?$|^null$"
    # In Arabic and Hebrew the mark is right-to-left, as it is before many real messages.
    r"|^\u200f(لم يتم (إدراج|تضمين)|تم استبعاد)( \S+){1,3}$"
    r"|^\u200f?((تم حذف|لقد حذفت) هذه الرسالة|הודעה זו נמחקה)\W*$"
    r"|^\u200f.{1,20} הושמטה?$"
    # Copying a chat loses the marks.
    r"|^(image|video|audio|sticker|GIF) omitted$|^Messages and calls are end-to-end encrypted\..*"
    r"|^\S+\.(jpg|webp|mp4|opus|pdf|vcf) \([^()\n]{5,30}\)$"
    r"|^(This message was deleted|You deleted this message|Se eliminó este mensaje|Mensagem apagada"
    r"|Diese Nachricht wurde gelöscht|Ce message a été supprimé|Dit bericht is verwijderd)\.?$",
    re.M,
)

_SLACK_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_SLACK_NOTICE = re.compile(r"(channel|group)_\w+|(un)?pinned_item|bot_(add|remove)|reminder_add|tombstone")


def is_whatsapp(opening: str) -> bool:
    """A group's chat may open with pages of who joined, and a pasted one with a title."""
    stamps = [_stamp(line) for line in map(str.rstrip, opening.strip().split("\n"))]
    has_sender = any(stamp and stamp["speaker"] is not None for stamp in stamps)
    are_most = sum(map(bool, stamps)) > max(3, len(stamps) / 2)
    return (bool(stamps[0]) and has_sender) or (are_most and any(stamps[:3]))


def holds_chat(rows: Sequence[Sequence[Any]]) -> bool:
    """Under a header, the messages have other columns beside them, which must be kept."""
    opening = resaved_chat(rows)
    return bool(_stamp(opening)) and is_whatsapp(opening)


def resaved_chat(rows: Iterable[Sequence[Any]]) -> str:
    """The lines of a chat that a spreadsheet program cut at its commas and saved as a table."""
    return "\n".join(",".join(map(cell_text, row)).rstrip(",;\t") for row in rows)


def read_whatsapp(file: File) -> Table:
    return whatsapp_table(file.text())


def whatsapp_table(text: str) -> Table:
    titles: list[str] = []
    messages: list[tuple[regex.Match[str], list[str]]] = []
    for line in map(str.rstrip, text.strip().split("\n")):
        if stamp := _stamp(line):
            messages.append((stamp, [_after(stamp, line)]))
        else:
            (messages[-1][1] if messages else titles).append(line)
    # With no sender at all it is a diary or a log, whose every entry counts.
    said = [(stamp, lines) for stamp, lines in messages if stamp["speaker"] is not None] or messages
    turns = [
        Turn(
            _sent_at(stamp),
            (stamp["speaker"] or "").strip("~ "),
            _PLACEHOLDER.sub("", "\n".join(lines)).strip(),
        )
        for stamp, lines in said
    ]
    notices = len(messages) - len(said) + sum(map(bool, titles))
    notes = ["Each message is one row.", *_notices_note(notices)]
    if empty := sum(not turn.text for turn in turns):
        notes.append(f"Attachments, deleted messages and the like are blank ({counted(empty, 'row')}).")
    return table_of_turns(turns, notes)


def _after(stamp: regex.Match[str], line: str) -> str:
    """The rest of the line as written, where the marks of direction still show what the app added."""
    closing = stamp[0].rstrip()[-1]
    return line.split(closing, stamp[0].count(closing))[-1].removeprefix(" ")


def _stamp(line: str) -> regex.Match[str] | None:
    return _MESSAGE.match(re.sub("[\xa0\u202f]", " ", _DIRECTION_MARKS.sub("", line[:200])))


def _sent_at(stamp: regex.Match[str]) -> str:
    """The day stays as written: the whole column shows whether it or the month comes first."""
    day = _BUDDHIST_YEAR.sub(lambda year: str(int(year[0]) - _BUDDHIST_ERA), stamp["day"])
    hour = int(stamp["hour"])
    half = f"{stamp['before']} {stamp['after']}"
    if _AFTERNOON.search(half):
        hour += 12 * (hour < 10 or (hour < 12 and "中午" not in half))
    elif _MORNING.search(half):
        hour %= 12
    return f"{day} {hour:02}:{int(stamp['minute']):02}:{int(stamp['second'] or 0):02}"


def is_slack_export(files: Sequence[File]) -> bool:
    names = {file.path.name for file in files}
    return bool(names & {"channels.json", "users.json"}) and any(map(_SLACK_DAY.fullmatch, names))


def read_slack(files: Sequence[File], notes: list[str]) -> Table:
    """A folder for each channel holds a file for each day."""
    people: dict[str, str] = {}
    messages: list[tuple[str, dict[str, Any]]] = []
    for file in files:
        try:
            with naming_read_errors(file):
                if file.path.name == "users.json":
                    people = {
                        user["id"]: user.get("real_name") or user.get("name")
                        for user in json.loads(file.text())
                    }
                elif _SLACK_DAY.fullmatch(file.path.name):
                    day = [{**one, "ts": float(one["ts"])} for one in json.loads(file.text())]
                    messages += [(file.path.parent.name, message) for message in day]
        except InputError as error:
            notes.append(f"Left out: {error}")
    said = [pair for pair in messages if not _SLACK_NOTICE.fullmatch(str(pair[1].get("subtype")))]
    said.sort(key=lambda pair: pair[1]["ts"])
    senders = (cell_text(message.get("user") or message.get("username")) for _, message in said)
    columns = {
        "channel": [channel for channel, _ in said],
        "speaker": [people.get(sender) or sender for sender in senders],
        "text": [html.unescape(_slack_text(message)) for _, message in said],
    }
    frame = pd.DataFrame(columns, dtype="str").replace("", None)
    seconds = pd.Series([message["ts"] for _, message in said], dtype=float)
    frame.insert(0, "time", pd.to_datetime(seconds.where(seconds.between(0, 5e9)) // 1, unit="s"))
    notes = ["Each message is one row. Times are in UTC.", *_notices_note(len(messages) - len(said)), *notes]
    return Table(frame, notes, roles={"text": "text", "label": None})


def _slack_text(message: dict[str, Any]) -> str:
    """Apps post reviews and tickets as attachments or blocks. A link's preview is not the sender's."""
    parts = [message.get("text")]
    for attachment in message.get("attachments") or ():
        if not (message.get("text") and attachment.keys() & {"from_url", "original_url"}):
            shown = [attachment.get(key) for key in ("pretext", "title", "text")]
            shown += [field.get("value") for field in attachment.get("fields") or ()]
            shown += _block_texts(attachment)
            parts += shown if any(shown) else [attachment.get("fallback")]
    parts += _block_texts(message)
    return "\n".join(dict.fromkeys(filter(None, map(cell_text, parts))))


def _block_texts(holder: dict[str, Any]) -> list[str]:
    sections = (block.get("text") for block in holder.get("blocks") or ())
    return [section.get("text", "") for section in sections if isinstance(section, dict)]


def _notices_note(count: int) -> list[str]:
    return [f"Skipped {counted(count, 'notice')}, such as who joined or left."] if count else []
