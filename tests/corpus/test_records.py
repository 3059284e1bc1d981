"""Bibliographies, transcripts, chats and statistics files, written as their programs export them."""

import io
import json
import re
import zipfile
from contextlib import suppress
from datetime import date, datetime

import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ntma import InputError, read_corpus
from ntma.corpus import Upload
from ntma.corpus.formats import statistics

quick = settings(derandomize=True, deadline=None, max_examples=25)
FIRST, SECOND = "Café owners spent 50% more on R&D than we expected.", "Queues grew longer."
BIBLIOGRAPHIES = {
    "zotero.ris": f"""TY  - JOUR
TI  - Costs of cafés
AU  - Lee, Ann
AU  - Wu, Bo
T2  - Urban Studies
AB  - {FIRST[:26]}
{FIRST[27:]}
DA  - 2020/03/01/
PY  - 2020
KW  - cost
ER  -{" "}

TY  - CHAP
T1  - Queues
JF  - Retail
N2  - {SECOND}
Y1  - 2021///
""",
    "pubmed-set.txt": f"""PMID- 101
OWN - NLM
DP  - 2020 Mar 1
TI  - Costs of
      cafés
LID - S01 [pii]
LID - 10.1000/a1 [doi]
AB  - {FIRST[:26]}
      {FIRST[27:]}
CI  - Copyright the authors
FAU - Lee, Ann
AU  - Lee A
AD  - A university
      in a city
FAU - Wu, Bo
PT  - Journal Article
JT  - Urban Studies

PMID- 102
DP  - 2021 Winter
TI  - Queues
AB  - {SECOND}
TA  - Retail
""",
    "savedrecs.txt": f"""FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Lee, A
   Wu, B
AF Lee, Ann
   Wu, Bo
TI Costs of
   cafés
SO Urban Studies
AB {FIRST[:26]}
   {FIRST[27:]}
CR Ng C, 1999, J THINGS, V1, P1
   Oh D, 2001, J THINGS, V2, P3
PY 2020
ER

PT J
TI Queues
SO Retail
AB {SECOND}
PY 2021
ER

EF""",
    "library.enw": f"%0 Journal Article\n%T Costs of cafés\n%A Lee, Ann\n%A Wu, Bo\n%J Urban Studies\n"
    f"%X {FIRST}\n%D 2020\n\n%0 Book\n%T Queues\n%B Retail\n%X {SECOND}\n%D 2021\n",
    "scopus.bib": r"""Scopus
EXPORT DATE: 01 March 2024
@string{us = "Urban Studies"}

@ARTICLE{Lee2020,
	author = {Lee, Ann and Wu, Bo},
	Title = {{Costs} of caf{\'e}s},
	journal = us,
	abstract = {Caf\'{e} owners spent 50% more
    on R\&D than we expected.},
	year = 2020, month = mar
}
@inproceedings{Lee2020,
	title = "Queues", booktitle = {Retail}, date = {2021-05-01}, abstract = {Queues grew longer.},
}
""",
}
TEAMS = """WEBVTT

NOTE made for a test

a1/12-0
0:0:1.5 --> 0:0:3.0
<v Zoé Lee>The café was slow.</v>

a1/12-1
00:00:03.000 --> 00:00:05.000
<v Zoé Lee>Fish &amp; chips
came cold.</v>

00:01:05.000 --> 00:01:06.000
<v Wu, Bo>One thing: I liked it.</v>
"""
CUES = ["Zoé Lee: The café was slow.", "Zoé Lee: Fish & chips\ncame cold.", "Wu, Bo: One thing: I liked it."]
TIMES = ["00:00:01,500", "00:00:03,000", "00:01:05,000"]
SUBRIP = "".join(f"{n}\n{t} --> {t}\n{cue}\n\n" for n, t, cue in zip("123", TIMES, CUES, strict=True))
TRANSCRIPTS = {"teams.vtt": TEAMS, "film.srt": SUBRIP}
TRANSCRIPTS["zoom.txt"] = "WEBVTT\n\n" + re.sub(r"(\d),(\d)", r"\1.\2", SUBRIP)
CHAT = (
    "{0}Messages and calls are end-to-end encrypted.\n{0}Zoé: The café was slow.\n\nNote: very slow\n"
    '{0}Bo changed the subject to "Plan: lunch"\n{0}+44 20 7946 0000: <Media omitted>\n'
    "{0}Bo: At 9:30: fine <This message was edited>\n"
)
SAMPLES = BIBLIOGRAPHIES | TRANSCRIPTS | {"chat.txt": CHAT.format("13/03/2024, 21:05 - ")}


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return buffer.getvalue()


@pytest.mark.parametrize("name", BIBLIOGRAPHIES)
@pytest.mark.parametrize("suffix", ["", ".txt"])
def test_a_bibliography_has_a_row_a_record(read, name, suffix):
    corpus = read(BIBLIOGRAPHIES[name], name + suffix)
    assert corpus.texts == [FIRST, SECOND]
    assert corpus.table["title"].tolist() == ["Costs of cafés", "Queues"]
    assert corpus.table["journal"].tolist() == ["Urban Studies", "Retail"]
    assert corpus.table["authors"][0] == "Lee, Ann; Wu, Bo"
    assert (corpus.dates.dt.year.tolist(), corpus.labels) == ([2020, 2021], None)


def test_web_of_science_with_tabs(read):
    rows = [f'J\tLee, A\t"Slow" queue {n}\tRetail\tShort {n}.\t{FIRST * 3}\t{2020 + n}\t' for n in range(4)]
    corpus = read("\r\n".join(["PT\tAU\tTI\tSO\tAB\tFX\tPY", *rows]).encode("utf-16"), "savedrecs.txt")
    assert (corpus.texts[3], corpus.dates[3].year, corpus.labels) == ("Short 3.", 2023, None)
    assert corpus.with_roles(text="title").texts[0] == '"Slow" queue 0'


def test_comments_that_open_like_tags_are_no_records(read):
    lines = ["PT was very helpful", "SO happy with it", "AB exercises hurt"]
    assert read("\n".join(lines), "pasted.txt").texts == lines


def test_exports_in_parts_are_stacked():
    corpus = read_corpus([Upload(name, text.encode()) for name, text in BIBLIOGRAPHIES.items()])
    assert (corpus.texts, corpus.labels) == ([FIRST, SECOND] * len(BIBLIOGRAPHIES), None)


def test_records_that_lack_an_abstract_or_are_broken_are_counted(read):
    titles = "@book{a, title={Slow queues}}\n@book{b, title={Cold food}}\n"
    assert read(titles, "a.bib").texts == ["Slow queues", "Cold food"]
    corpus = read(titles + "@book{c, title={Torn\n@book{d, abstract={It was slow.}}", "a.bib")
    assert corpus.texts == ["", "", "It was slow."]
    assert "1 record (line 3)" in corpus.notes[1] and "abstract: 2 records" in corpus.notes[2]


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_a_transcript_has_a_row_a_turn(read, name):
    assert read(TRANSCRIPTS[name], name).table.to_numpy().tolist() == [
        ["00:00:01", "Zoé Lee", "The café was slow. Fish & chips came cold."],
        ["00:01:05", "Wu, Bo", "One thing: I liked it."],
    ]


def test_subtitles_without_speakers_are_cut_at_sentences(read):
    cues = ["{\\an8}<i>It was slow,</i>", "and it was cold.", "Remember this: never again!", "[music] Bye"]
    content = "".join(f"1\n00:00:01,000 --> 00:00:02,000\n{cue}\n\n" for cue in cues)
    assert read(content, "a.srt").texts == ["It was slow, and it was cold.", *cues[2:]]


def test_captions_that_scroll_say_each_line_once(read):
    cues = ["so<00:00:01.500><c> today</c>", "so today", "so today\nwe<00:00:01.900><c> cook</c>", "we cook"]
    content = "WEBVTT\n\n" + "".join(f"00:00:01.000 --> 00:00:02.000\n{cue}\n\n" for cue in cues)
    assert read(content, "a.vtt").texts == ["so today we cook"]


@pytest.mark.parametrize(
    "stamp",
    [
        *("13/03/2024, 21:05 - ", "3/13/24, 9:05\u202fPM - ", "13.03.24, 21:05 - ", "13-03-2024 21:05 - "),
        *("13/3/24 9:05\xa0p.\xa0m. - ", "13/03/2024 à 21:05 - ", "13.3.2024 klo 21.05 - "),
        *("2024/3/13 下午9:05 - ", "2024. 3. 13. 오후 9:05 - ", "١٣\u200f/٣\u200f/٢٠٢٤، ٩:٠٥ م - "),
        *("[13/03/2024, 21:05:00] ", "\u200e[3/13/24, 9:05:00\u202fPM] ", "[21:05, 13/03/2024] "),
    ],
)
def test_whatsapp_in_any_locale(read, stamp):
    corpus = read(CHAT.format(stamp), "chat.txt")
    assert corpus.texts == ["The café was slow.\n\nNote: very slow", "", "At 9:30: fine"]
    assert corpus.table["speaker"].tolist() == ["Zoé", "+44 20 7946 0000", "Bo"]
    assert set(corpus.with_roles(date="time").dates) == {datetime(2024, 3, 13, 21, 5)}
    assert (corpus.labels, corpus.roles.segments) == (None, ())
    assert "2 notices" in corpus.notes[1]


def test_whatsapp_from_an_iphone_comes_in_a_zip(read):
    said = [
        "Club: \u200eBo joined",
        "~\u202fBo: \u200eimage omitted",
        "Bo: Look \u200eimage omitted",
        "Zoé: Nice",
    ]
    chat = "".join(f"[13.03.24, 21:05:00] {line}\r\n" for line in said)
    assert read(zipped({"_chat.txt": chat, "1.jpg": "x"}), "a.zip").texts == ["", "", "Look", "Nice"]


def test_a_slack_export(read):
    members = {
        "users.json": [{"id": "U1", "name": "zoe", "real_name": "Zoé Lee"}],
        "channels.json": [{"id": "C1", "name": "help", "purpose": {"value": "Ask us anything here"}}],
        "help/2024-03-02.json": [
            {"type": "message", "user": "U1", "text": "a &lt; b", "ts": "1709370000.01"}
        ],
        "shop/2024-03-01.json": [
            {"subtype": "channel_join", "user": "U2", "text": "<@U2> has joined", "ts": "1709270000.01"},
            {"type": "message", "user": "U2", "text": "It is slow", "ts": "1709280000.01", "blocks": [{}]},
        ],
        "shop/2024-03-03.json": "[{",
    }
    corpus = read(zipped(members), "export.zip")
    assert corpus.table.drop(columns="time").to_numpy().tolist() == [
        ["shop", "U2", "It is slow"],
        ["help", "Zoé Lee", "a < b"],
    ]
    assert corpus.dates.tolist() == [datetime(2024, 3, 1, 8), datetime(2024, 3, 2, 9)]
    assert "1 notice" in corpus.notes[1] and "2024-03-03.json" in corpus.notes[2]
    assert read(json.dumps(members["shop/2024-03-01.json"]), "day.json").dates[1].day == 1


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8-sig", " \r\n"), ("utf-16", "\r"), ("cp1252", "\r\n")]
)
def test_encodings_and_line_ends_change_nothing(read, name, encoding, line_end):
    saved = SAMPLES[name].replace("\n", line_end).encode(encoding)
    pd.testing.assert_frame_equal(read(saved, name).table, read(SAMPLES[name], name).table)


@quick
@given(
    st.lists(
        st.from_regex(r"[a-zé][a-zé:,;%&\-]{0,9}( [a-z]{1,5}){0,3}", fullmatch=True), min_size=1, max_size=4
    )
)
def test_any_texts_come_back(texts):
    forms = {
        "a.ris": "TY  - JOUR\nAB  - {}\nER  - \n",
        "a.nbib": "PMID- 1\nAB  - {}\n\n",
        "a.bib": "@book{{k, abstract={{{}}}}}\n",
        "a.txt": "13/03/2024, 21:05 - Bo: {}.\n",
        "a.vtt": "00:01.000 --> 00:02.000\n<v Bo>{}.\n\n",
    }
    for name, form in forms.items():
        content = ("WEBVTT\n\n" if name == "a.vtt" else "") + "".join(map(form.format, texts))
        read_back = read_corpus(Upload(name, content.encode("utf-8-sig"))).texts
        assert [text.removesuffix(".") for text in read_back] == texts


@pytest.fixture(scope="module")
def statistics_files(tmp_path_factory):
    frame = pd.DataFrame(
        {
            "Q1": ["It was slow", "", "Kind staff", "Cold food", "Fine by me"],
            "RATING": [1.0, 3, 9, 2, 3],
            "AREA": [1.0, 2, 1, 2, None],
            "NPS": [0.0, 5, 10, 7, 98],
            "DAY": [date(2024, 3, day) for day in range(1, 6)],
        }
    )
    questions = {"column_labels": ["What could we do better?", None, "Where do you live?", None, None]}
    words = {
        "RATING": {1: "Low", 2: "Mid", 3: "High", 4: "Top", 9: "Refused"},
        "AREA": {1: "North", 2: "South"},
    }
    labelled = questions | {"variable_value_labels": words | {"NPS": {0: "Never", 10: "Surely"}}}
    declared = labelled | {"missing_ranges": {"RATING": [9], "NPS": [{"lo": 90, "hi": 99}]}}
    folder = tmp_path_factory.mktemp("statistics")
    pyreadstat.write_sav(frame, folder / "a.sav", **declared)
    pyreadstat.write_sav(frame, folder / "a.zsav", compress=True, **declared)
    pyreadstat.write_dta(frame, folder / "a.dta", **labelled)
    pyreadstat.write_por(frame, folder / "a.por", **questions)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["a.sav", "a.zsav", "a.dta", "a.por"])
def test_statistics_files(statistics_files, read, name):
    corpus = read(statistics_files[name], name)
    assert corpus.texts == ["It was slow", "", "Kind staff", "Cold food", "Fine by me"]
    assert corpus.descriptions["Q1"] == "What could we do better?"
    assert corpus.dates.dt.day.tolist() == [1, 2, 3, 4, 5]
    if name != "a.por":  # pyreadstat writes no value labels to these
        assert corpus.roles.scale == ("Low", "Mid", "High", "Top")
        assert pd.Series(corpus.labels).fillna(0).tolist() == [1, 3, 0, 2, 3]
        assert corpus.column("Where do you live?").dropna().tolist() == ["North", "South"] * 2


def test_declared_missing_values_can_be_kept(statistics_files, read):
    corpus = read(statistics_files["a.sav"], "saved-without-a-suffix", label="NPS")
    assert pd.Series(corpus.labels).dropna().tolist() == [0, 5, 10, 7]
    assert corpus.with_roles(label="RATING", task="classification").labels[2] is None
    assert corpus.with_roles(missing=[]).labels[4] == 98


def test_a_crash_of_the_parser_is_a_message(statistics_files, read, monkeypatch, tmp_path):
    (tmp_path / "crash.py").write_text("import os; os.abort()")
    monkeypatch.setattr(statistics, "_PARSER", tmp_path / "crash.py")
    with pytest.raises(InputError, match="structure is broken"):
        read(statistics_files["a.sav"], "a.sav")


@settings(quick, max_examples=40)
@given(data=st.data())
def test_any_damage_gives_a_corpus_or_a_message(statistics_files, data):
    files = statistics_files | {name: text.encode() for name, text in SAMPLES.items()}
    name = data.draw(st.sampled_from(sorted(files)))
    content = bytearray(files[name])
    start = data.draw(st.integers(0, len(content)))
    content[start : start + data.draw(st.sampled_from([1, 4, 10**6]))] = data.draw(st.binary(max_size=4))
    with suppress(InputError):
        corpus = read_corpus(Upload(name, bytes(content)))
        assert len(corpus.texts) == len(corpus.table) > 0 and corpus.notes is not None
        corpus.table.to_parquet()


@pytest.mark.parametrize("name", ["a.bin", "a.txt", "a.csv", "a.por", "a.xpt"])
def test_a_binary_file_is_never_read_as_text(read, name):
    with pytest.raises(InputError, match=r"not a text file|cannot be read|does not read"):
        read(b"HEADER\x01\x02\x03 some words \x00\x00\x05\x10" * 40, name)
