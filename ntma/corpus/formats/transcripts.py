"""Transcripts and meetings' chats, as a row a turn: WebVTT, SubRip, Zoom, Teams and their like."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import regex
import webvtt

from ntma.corpus.formats.turns import Turn, table_of_turns
from ntma.corpus.sources import File
from ntma.corpus.table import Table
from ntma.corpus.values import tidy
from ntma.corpus.wording import counted, quoted_list

SUBTITLES = re.compile(r"\s*(WEBVTT\b|\d+ *\n\d+:\d\d:\d\d[,.]\d+ *-->)")
# "Ann Lee: ", "[Ann] " or "SPEAKER 1: "
_SPEAKER = regex.compile(r"(?:>> ?|- ?)?(?:\[([^\[\]]{1,40})\]:?|([^\s:.,!?][^:!?]{0,50}):) +(?=\S)")
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…][\p{Pe}\p{Pf}\"']*$")
_LONGEST_UNPUNCTUATED = 400  # characters; automatic captions have no full stops
# Only these are markup: "< 5 min but > 10" is what somebody said. Braces hold SubRip's positions.
_MARKUP = re.compile(r"</?(?:[ibucv]|font|lang|ruby|rt|span)(?:[. ][^<>]*)?>|<\d[\d:.]+>|\{\\[^{}]*\}", re.I)

_TIME = r"(?P<time>(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4},? )?\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?)"
_NAME = r"(?P<speaker>[^\s:\[\]][^:\t\n\[\]]{0,59}?)"
_FROM = r"(?:From|Von|De|Da|Van|Od|От|開始|발신자) +"
_TO = r"(?: +(?:[Tt]o|an|à|a|para|naar|do|[Кк]ому|終了|수신자) +[^:\n]{1,80}?)?"
# The line that opens a turn, and whether the turns are spoken. A speaker's captions in a row are one turn.
_OPENINGS = [
    (re.compile(rf"^{opening}", re.M), is_spoken)
    for opening, is_spoken in (
        (rf"{_TIME}\s+{_FROM}{_NAME}{_TO} ?:(?=\s)", False),  # Zoom's chat
        (rf"{_TIME}\t{_NAME}:\t", False),  # the chat of a Zoom recording
        (rf"\[{_NAME}\] {_TIME} *$", True),  # Zoom's captions
        (rf"(?P<time>\d+:\d+:\d+)\.\d+ --> [\d:.]+\s*\n{_NAME} *$", True),  # Teams, until 2023
        (rf"{_NAME}(?: {{2,}}|\t| (?=[(\[]))[(\[]?{_TIME}[)\]]?(?::(?=\s)| *$)", True),  # Teams, Otter, Rev
        (rf"\[{_TIME}\] {_NAME}:(?=\s)", False),
        (rf"(?=.{{0,14}}:\d\d:\d\d){_TIME} +{_NAME}:(?=\s)", False),
    )
]
_FEWEST_TURNS = 3
_MOST_TITLE_LINES = 10
_ADDED_BY_THE_APP = re.compile(
    r'^\s*(?:Replying to ".*"|Reacted to ".*" with \S+|Removed a \S+ reaction from ".*"'
    r"|.{1,60} (?:started|stopped) transcription) *$",
    re.M,
)


def read_subtitles(file: File) -> Table:
    return _joined(list(_cues(file.text().strip())), [])


def is_transcript(text: str) -> bool:
    return _openings(text) is not None


def read_transcript(file: File) -> Table:
    return transcript_table(file.text())


def transcript_table(text: str) -> Table:
    """Each turn runs from the line that names its speaker and time to the next such line."""
    text = text.replace("\xa0", " ")
    openings, is_spoken = _openings(text) or ([], False)
    ends = [*(opening.start() for opening in openings[1:]), len(text)]
    turns = []
    for opening, end in zip(openings, ends, strict=True):
        lines = _ADDED_BY_THE_APP.sub("", text[opening.end() : end]).split("\n")
        said = "\n".join(filter(None, map(str.strip, lines)))
        turns.append(Turn(opening["time"], opening["speaker"].strip(), said))
    notes = []
    if titles := _lines_in(text[: openings[0].start()]):
        notes.append(
            f"Skipped {counted(len(titles), 'line')} above the first turn: {quoted_list(titles, 3)}."
        )
    return _joined(turns, notes) if is_spoken else table_of_turns(turns, ["Each message is one row.", *notes])


def _openings(text: str) -> tuple[list[re.Match[str]], bool] | None:
    """Those of the first form that starts near the top and recurs, with speakers who speak again."""
    text = text.replace("\xa0", " ")
    for form, is_spoken in _OPENINGS:
        openings = list(form.finditer(text))
        if len(openings) < _FEWEST_TURNS or len(_lines_in(text[: openings[0].start()])) > _MOST_TITLE_LINES:
            continue
        speakers = {opening["speaker"] for opening in openings}
        unindented = re.findall(r"^\S", text, re.M)  # Zoom indents a message's lines, however many
        is_most_of_it = len(openings) >= len(unindented) / 10
        if is_most_of_it and (len(speakers) < len(openings) or not is_spoken):
            return openings, is_spoken
    return None


def _lines_in(text: str) -> list[str]:
    return list(filter(str.strip, text.split("\n")))


def _joined(cues: Sequence[Turn], notes: list[str]) -> Table:
    """Cues are joined while one person speaks. A monologue is cut where a cue ends a sentence."""
    is_dialogue = len({cue.speaker for cue in cues} - {None}) > 1
    turns: list[list[Turn]] = []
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
    joined = [Turn(turn[0].time, turn[0].speaker, " ".join(cue.text for cue in turn)) for turn in turns]
    unit = "turn of a speaker" if is_dialogue else "run of cues up to the end of a sentence"
    return table_of_turns(joined, [f"Each {unit} is one row.", *notes])


def _cues(text: str) -> Iterator[Turn]:
    kind = "vtt" if text.startswith("WEBVTT") else "srt"
    cues = []
    previous = ""
    for caption in webvtt.from_buffer(map(str.rstrip, text.split("\n")), format=kind).captions:
        shown = _plain(_MARKUP.sub("", caption.raw_text))
        lines = list(filter(None, map(str.strip, shown.split("\n"))))
        # Captions that scroll repeat the line before.
        fresh = lines[1:] if lines[:1] == [previous] and "><c>" in text[:5000] else lines
        previous = lines[-1] if lines else previous
        if fresh:
            cues.append(Turn(caption.start[:-4], caption.voice and _plain(caption.voice), " ".join(fresh)))
    prefixes = [None if cue.speaker else _SPEAKER.match(cue.text) for cue in cues]
    openers = Counter(prefix[1] or prefix[2] for prefix in prefixes if prefix)
    for cue, prefix in zip(cues, prefixes, strict=True):
        # A sentence may have a colon too, and a bracket a sound, but seldom most cues or the same words.
        name = prefix and (prefix[1] or prefix[2])
        if prefix and (openers.total() > 0.8 * len(cues) or (prefix[2] and openers[name] > 1)):
            cue.speaker = name
            cue.text = cue.text[prefix.end() :]
        yield cue


def _plain(text: str) -> str:
    return tidy(html.unescape(text).replace("\xa0", " "))
