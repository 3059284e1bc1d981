"""Chats, transcripts and mail as their apps export them, and text files that are none of these."""

import io
import json
from email.message import EmailMessage

import docx
import pytest

from ntma import InputError
from tests.corpus.test_records import zipped

TURNS = [("Ann Lee", "It was slow."), ("Bo Wu", "One thing: I liked it.")] * 3


def word_file(paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    "form",
    [
        "[{}] 10:00:04\n{}\n\n",
        "10:00:04\t From {} : {}\n",
        "10:00:04 From {} to Everyone:\n\t{}\n",
        '2024-03-14 10:00:04 From {} To Cy Ng(privately):\n\tReplying to "So"\n\t{}\n',
        "10:00:04\t{}:\t{}\n",
        "{}  0:04\n{}\n\n",
        "{} (00:04):\n{}\n\n",
        "0:0:4.0 --> 0:0:6.5\n{}\n{}\n",
        "[10:00:04] {}: {}\n",
        "2024-03-14 10:00:04 {}: {}\n",
        "3/13/16, 09:00:10: {}: {}\n",
        "[3/13/2567 BE, 09:00:10] {}: {}\n",
        "10:00:04 발신자 {} 수신자 모두에게:\n\t{}\n",
        "21:04, 13/03/2024 - {}: {}\n",
        "2024-03-13 21 h 04 - {}: {}\n",
        "[13.03.24 г., 21:04:00 ч.] {}: {}\n",
    ],
)
def test_names_and_times_leave_the_text(read, form):
    corpus = read("".join(form.format(*turn) for turn in TURNS), "saved.txt")
    assert list(zip(corpus.table["speaker"], corpus.texts, strict=True)) == TURNS
    assert (corpus.roles.label, corpus.roles.segments) == (None, ())


def test_long_messages_in_a_zoom_chat(read):
    chat = "".join(f"10:00:04 From {name} to Everyone:\n" + f"\t{text}\n" * 15 for name, text in TURNS)
    assert len(read(chat, "chat.txt")) == len(TURNS)


@pytest.mark.parametrize(
    ("name", "form"), [("a.csv", "{}"), ("a.csv", '"{}"'), ("a.csv", "{},,"), ("a.xls", "<tr><td>{}<td>")]
)
def test_a_chat_that_was_saved_as_a_table(read, name, form):
    lines = [form.format(f"13/03/2024, 09:00 - {speaker}: {text}") for speaker, text in TURNS]
    corpus = read("<table>" * (name == "a.xls") + "\n".join(lines), name)
    assert list(zip(corpus.table["speaker"], corpus.texts, strict=True)) == TURNS


@pytest.mark.parametrize("line", ["Open until 18:00", "Wi-Fi: too slow", "PROS:kind staff"])
def test_answers_that_resemble_stamps_or_headers_are_read(read, line):
    assert read(f"{line}\n" * 9, "a.txt").texts == [line] * 9


def test_transcripts_in_word(read):
    transcript = word_file(["Weekly call", *(f"\n{name}   0:04\n{text}" for name, text in TURNS)])
    assert read(transcript, "call.docx").texts == [text for _, text in TURNS]
    assert len(read(zipped({"a.docx": transcript, "b.docx": transcript}), "calls.zip")) == 12
    assert len(read(word_file(["Agenda", "Welcome  9:00", "Budget  9:30", "Close  10:00"]), "a.docx")) == 1


@pytest.mark.parametrize("sender", ['Bo "B" Wu', "Bo „B“ Wu", "\u200e", "~\u202fB"])
def test_any_sender_keeps_their_messages_after_many_joins(read, sender):
    joins = "12/03/2024, 08:00 - A member joined using this group's invite link\n" * 90
    assert read(joins + f"13/03/2024, 09:00 - {sender}: At 9:30: slow\n", "a.txt").texts == ["At 9:30: slow"]


def test_a_chat_outranks_what_was_sent_in_it(read):
    chat = (
        "[13/3/2567, 09:00:10] Bo: \u200fلم يتم إدراج الصورة\n[14/3/2567, 09:00:10] Bo: \u200fالسعر مرتفع\n"
    )
    sent = {"a.docx": word_file(["A menu"]), "b.docx": word_file(["A bill"]), "c.txt": "A note"}
    corpus = read(zipped({"_chat.txt": chat, **sent}), "chat.zip")
    assert (corpus.texts, corpus.dates[0].year) == (["", "\u200fالسعر مرتفع"], 2024)


def test_slack_attachments(read):
    day = [
        {"ts": "1", "text": "", "attachments": [{"title": "2 stars", "text": "Slow", "fallback": "Review"}]},
        {
            "ts": "2",
            "text": "Look",
            "attachments": [{"text": "A site's blurb", "from_url": "https://a.example"}],
        },
        {"ts": "3", "blocks": [{"type": "section", "text": {"text": "Cold food"}}]},
    ]
    export = zipped({"users.json": [], "help/2024-03-02.json": day})
    assert read(export, "a.zip").texts == ["2 stars\nSlow", "Look", "Cold food"]


def test_telegram_and_messenger(read):
    messages = [{"text": ["It was ", {"type": "bold", "text": "slow"}]}, {"text": "Très froid"}]
    for export in ({"messages": messages}, {"chats": {"list": [{"name": "Club", "messages": messages}]}}):
        assert read(json.dumps(export), "result.json").texts == ["It was slow", "Très froid"]
    garbled = {"sender_name": "Bo", "content": "Le café est très froid 👍".encode().decode("latin-1")}
    export = {"participants": [{"name": "Bo"}, {"name": "Ann"}], "messages": [garbled]}
    assert read(json.dumps(export), "message_1.json").texts == ["Le café est très froid 👍"]


def test_subtitles_keep_signs_that_are_no_markup(read):
    cue = "1\n00:00:01,000 --> 00:00:02,000\n<i>It was</i> < 5 min but <font color=red>price</font> > 10\n"
    assert read(cue, "a.srt").texts == ["It was < 5 min but price > 10"]


def mail(body, subtype="plain"):
    message = EmailMessage()
    message["From"] = "Zoé <zoe@example.org>"
    message["Subject"] = "Café"
    message["Date"] = "Thu, 14 Mar 2024 09:00:00 +0000"
    message.set_content(body, subtype=subtype, cte="base64")
    message.add_attachment(bytes(range(256)) * 20, "image", "png", filename="a.png")
    return message.as_bytes()


def test_mail_gives_each_senders_own_words(read):
    reply = (
        "Café was slow.\n\nOn Wed, 13 Mar 2024 at 09:00, Bo <b@example.org> wrote:\n> How was it?\n\n-- \nZoé"
    )
    mails = [mail(reply), mail("<p>Café <b>was</b> slow.</p><style>p {}</style>", "html")]
    box = b"".join(b"From zoe@example.org Thu Mar 14 09:00:00 2024\n" + one + b"\n" for one in mails)
    for content, name in (
        (box, "a.mbox"),
        (box, "Inbox"),
        (zipped({"a.eml": mails[0], "b.eml": mails[1]}), "a.zip"),
    ):
        corpus = read(content, name)
        assert (corpus.texts, corpus.roles.label) == (["Café was slow."] * 2, None)
        assert corpus.table[["time", "subject"]].iloc[0].tolist() == ["2024-03-14 09:00:00", "Café"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("Ann — 03/14/2024 9:00 AM\nIt was slow\n", "time stamps"),
        ("2024-03-14 09:00:00 INFO started the server\n", "time stamps"),
        ("QUJDREVGR0hJSktMTU5PUFFSU1RVVldYWVphYmNkZWZnaGlqa2xtbm9wcXJzdHV2d3h5ejAxMjM0\n", "encoded data"),
        ("BEGIN:VCARD\nFN:Ann Lee\nEND:VCARD\n", "headers"),
        ("<answer>\n<text>It was slow</text>\n</answer>\n", "markup"),
    ],
)
def test_lines_that_are_no_answers_are_refused(read, lines, cause):
    with pytest.raises(InputError, match=f"{cause}.*Export it as CSV"):
        read(lines * 6, "saved.txt")


def test_answers_that_only_look_so_are_read(read):
    lines = [
        "Parking: awful",
        "9:30 was too early",
        "Staff: kind",
        "Check-in: slow",
        "<3 the food",
        "Till 10:30",
    ]
    assert read("\n".join(lines * 4), "pasted.txt").texts == lines * 4


@pytest.mark.parametrize("gap", ["  ", " "])
def test_an_abstract_is_whole_and_ends_before_its_notice(read, gap):
    notice = "Copyright of Ocean Letters is the property of Letters Press."
    record = f"TY  - JOUR\nAB  - Care for\nHIV - positive adults.\nAB  - {notice}\nER  - \n"
    other = "TY  - JOUR\nAB  - Copyright of music is lax. Few mind. © 2020 A Press Ltd.\nER  - \n"
    corpus = read((record + other).replace("  -", f"{gap}-"), "a.ris")
    assert corpus.texts == ["Care for HIV - positive adults.", "Copyright of music is lax. Few mind."]
    assert corpus.table["copyright"][0] == notice
