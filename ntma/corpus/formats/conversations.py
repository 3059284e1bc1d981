"""Transcripts and chats, as a row a turn: WebVTT, SubRip, WhatsApp and Slack."""

import html
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import regex
import webvtt

from ntma.corpus.sources import File, naming_read_errors
from ntma.corpus.table import Table, cell_text
from ntma.corpus.values import tidy
from ntma.corpus.wording import counted
from ntma.errors import InputError

SUBTITLES = re.compile(r"\s*(WEBVTT\b|\d+ *\n\d+:\d\d:\d\d[,.]\d+ *-->)")
# "Ann Lee: ", "[Ann] " or "SPEAKER 1: "
_SPEAKER = regex.compile(r"(?:>> ?|- ?)?(?:\[([^\[\]]{1,40})\]:?|([^\s:.,!?][^:!?]{0,50}):) +(?=\S)")
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…][\p{Pe}\p{Pf}\"']*$")
_LONGEST_UNPUNCTUATED = 400  # characters; automatic captions have no full stops

_DAY = r"(?P<day>\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4})\.?"
_HALF = r"[^\d\]\[,-]{0,14}?"  # AM, p. m., 下午, or a word for "at"
_CLOCK = rf"(?P<before>{_HALF})(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?(?P<after>{_HALF})"
_MESSAGE = regex.compile(
    rf"(?:\[{_DAY}[,،]? {_CLOCK}\] |\[{_CLOCK}, {_DAY}\] |{_DAY}[,،]? {_CLOCK} [-–] )"  # iOS, web, Android
    r"(?:(?P<speaker>[^:\"“«„]{1,60}):(?: |$))?"
)
_AFTERNOON = re.compile(r"\bp\.? ?m|nachm|abends|tarde|noche|下午|晚上|傍晚|中午|午後|오후|ös|م", re.I)
_MORNING = re.compile(r"\ba\.? ?m|vorm|morgens|madrugada|上午|凌晨|午前|오전|öö|ص", re.I)
_DIRECTION_MARKS = re.compile("[\ufeff\u200e\u200f\u202a-\u202e]")
# What the app wrote in place of a message or after it. iOS opens that with a left-to-right mark.
_PLACEHOLDER = re.compile(
    r"^\u200e.*|\u200e\S{1,40}( \S{1,40}){0,3}$|\u200e?<[^<>\n]{5,80}>$|^null$"
    r"|^\S+\.(jpg|webp|mp4|opus|pdf|vcf) \([^()\n]{5,30}\)$"
    r"|^(This message was deleted|You deleted this message|Se eliminó este mensaje|Mensagem apagada"
    r"|Diese Nachricht wurde gelöscht|Ce message a été supprimé|Dit bericht is verwijderd)\.?$",
    re.M,
)

_SLACK_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_SLACK_NOTICE = re.compile(r"(channel|group)_\w+|(un)?pinned_item|bot_(add|remove)|reminder_add|tombstone")


@dataclass
class _Turn:
    time: str
    speaker: str | None
    text: str


def read_subtitles(file: File) -> Table:
    """Cues are joined while one person speaks. A monologue is cut where a cue ends a sentence."""
    cues = list(_cues(file.text().strip()))
    is_dialogue = len({cue.speaker for cue in cues} - {None}) > 1
    turns: list[list[_Turn]] = []
    length = 0
    for cue in cues:
        last = turns[-1][-1] if turns else None
        cue.speaker = cue.speaker or (last.speaker if last else None)
        is_whole = last and (_SENTENCE_END.search(last.text[-9:]) or length > _LONGEST_UNPUNCTUATED)
        if not last or cue.speaker != last.speaker or (is_whole and not is_dialogue):
            turns.append([])
            length = 0
        turns[-1].append(cue)
        length += len(cue.text)
    joined = [_Turn(turn[0].time, turn[0].speaker, " ".join(cue.text for cue in turn)) for turn in turns]
    unit = "turn of a speaker" if is_dialogue else "run of cues up to the end of a sentence"
    return _table(joined, [f"Each {unit} is one row."])


def _cues(text: str) -> Iterator[_Turn]:
    kind = "vtt" if text.startswith("WEBVTT") else "srt"
    cues, previous = [], ""
    for caption in webvtt.from_buffer(map(str.rstrip, text.split("\n")), format=kind).captions:
        shown = _plain(re.sub(r"\{\\[^{}]*\}", "", caption.text))  # SubRip's positions
        lines = list(filter(None, map(str.strip, shown.split("\n"))))
        # Captions that scroll repeat the line before.
        fresh = lines[1:] if lines[:1] == [previous] and "><c>" in text[:5000] else lines
        previous = lines[-1] if lines else previous
        if fresh:
            cues.append(_Turn(caption.start[:-4], caption.voice and _plain(caption.voice), " ".join(fresh)))
    prefixes = [None if cue.speaker else _SPEAKER.match(cue.text) for cue in cues]
    openers = Counter(prefix[1] or prefix[2] for prefix in prefixes if prefix)
    for cue, prefix in zip(cues, prefixes, strict=True):
        # A sentence may have a colon too, and a bracket a sound, but seldom most cues or the same words.
        name = prefix and (prefix[1] or prefix[2])
        if prefix and (openers.total() > 0.8 * len(cues) or (prefix[2] and openers[name] > 1)):
            cue.speaker, cue.text = name, cue.text[prefix.end() :]
        yield cue


def _plain(text: str) -> str:
    return tidy(html.unescape(text).replace("\xa0", " "))


def is_whatsapp(opening: str) -> bool:
    stamps = [_stamp(line) for line in map(str.rstrip, opening.strip().split("\n"))]
    return bool(stamps[0]) and any(stamp and stamp["speaker"] for stamp in stamps)


def read_whatsapp(file: File) -> Table:
    messages: list[tuple[regex.Match[str], list[str]]] = []
    for line in map(str.rstrip, file.text().strip().split("\n")):
        if stamp := _stamp(line):
            # The text is taken from the line as written, where the marks still show what the app added.
            rest = line[line.index(":", len(stamp[0]) - 3) + 1 :] if stamp["speaker"] else ""
            messages.append((stamp, [rest.removeprefix(" ")]))
        else:
            messages[-1][1].append(line)
    turns = [
        _Turn(_sent_at(stamp), stamp["speaker"].strip("~ "), _PLACEHOLDER.sub("", "\n".join(lines)).strip())
        for stamp, lines in messages
        if stamp["speaker"]
    ]
    notes = ["Each message is one row.", *_notices_note(len(messages) - len(turns))]
    if empty := sum(not turn.text for turn in turns):
        notes.append(f"Attachments, deleted messages and the like are blank ({counted(empty, 'row')}).")
    return _table(turns, notes)


def _stamp(line: str) -> regex.Match[str] | None:
    return _MESSAGE.match(re.sub("[\xa0\u202f]", " ", _DIRECTION_MARKS.sub("", line[:200])))


def _sent_at(stamp: regex.Match[str]) -> str:
    """The day stays as written: the whole column shows whether it or the month comes first."""
    hour, half = int(stamp["hour"]), f"{stamp['before']} {stamp['after']}"
    if _AFTERNOON.search(half):
        hour += 12 * (hour < 10 or (hour < 12 and "中午" not in half))
    elif _MORNING.search(half):
        hour %= 12
    return f"{stamp['day']} {hour:02}:{int(stamp['minute']):02}:{int(stamp['second'] or 0):02}"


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
        "text": [html.unescape(cell_text(message.get("text"))) for _, message in said],
    }
    frame = pd.DataFrame(columns, dtype="str").replace("", None)
    seconds = pd.Series([message["ts"] for _, message in said], dtype=float)
    frame.insert(0, "time", pd.to_datetime(seconds.where(seconds.between(0, 5e9)) // 1, unit="s"))
    notes = ["Each message is one row. Times are in UTC.", *_notices_note(len(messages) - len(said)), *notes]
    return Table(frame, notes, roles={"text": "text", "label": None})


def _notices_note(count: int) -> list[str]:
    return [f"Skipped {counted(count, 'notice')}, such as who joined or left."] if count else []


def _table(turns: Sequence[_Turn], notes: list[str]) -> Table:
    frame = pd.DataFrame(list(map(vars, turns)), columns=["time", "speaker", "text"], dtype="str").replace(
        "", None
    )
    unnamed = [] if frame["speaker"].notna().any() else ["speaker"]
    return Table(frame.drop(columns=unnamed), notes, roles={"text": "text", "label": None})
