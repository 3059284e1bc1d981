import csv

import pandas as pd
import pytest

from ntma import InputError


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"},
        {"sep": "\t", "date_format": "%m/%d/%y %H:%M"},
        {"sep": "|", "date_format": "%d %b %Y"},
        {"lineterminator": "\r\n", "quoting": csv.QUOTE_ALL, "decimal": ","},
        {"lineterminator": "\r\n", "date_format": "%d/%m/%Y"},
        {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_NONNUMERIC},
    ],
    ids=str,
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_one_table_saved_many_ways_reads_the_same(survey, assert_is_survey, read, style, encoding):
    assert_is_survey(read(survey.to_csv(index=False, **style).encode(encoding)))


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Посылка пришла слишком поздно и никто не позвонил"),
        ("gb18030", "房间很干净，服务员的态度也非常好，下次还会再来"),
        ("shift_jis", "部屋はとてもきれいで、スタッフの対応も良かったです"),
    ],
)
def test_other_scripts_in_legacy_encodings(read, encoding, text):
    content = "id,text\n" + "".join(f"{row},{text}\n" for row in range(20))
    assert read(content.encode(encoding)).texts == [text] * 20


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_after_nine_megabytes(read, encoding):
    last = "a naïve café owner’s résumé"
    content = "id,text\n" + f"1,{'plain words ' * 100}\n" * 7500 + f"2,{last}\n"
    assert read(content.encode(encoding)).texts[-1] == last


def test_old_mac_files(survey, assert_is_survey, read):
    assert_is_survey(read(survey.to_csv(index=False, lineterminator="\r").encode("mac_roman")))


def test_values_stay_as_typed(read):
    corpus = read("id,text,label\n007,NA,None\n008,None,NA\n009,007,007\n")
    assert corpus.table.to_numpy().tolist() == [
        ["007", "NA", "None"],
        ["008", "None", "NA"],
        ["009", "007", "007"],
    ]
    assert corpus.with_roles(label="label").labels.tolist() == ["None", "NA", "007"]


@pytest.mark.parametrize("padding", [0, 300], ids=["small", "large"])
@pytest.mark.parametrize("separator", ["\t", ","])
def test_stray_quotes_swallow_no_rows(read, separator, padding):
    texts = ["plain words"] * padding + ['"opens only', "in between", '"Hi" she said', 'a 5" nail', "the end"]
    lines = [
        "id,label,text".replace(",", separator),
        *(f"{n}{separator}a{separator}{t}" for n, t in enumerate(texts)),
    ]
    assert read("\n".join(lines)).texts == texts


def test_quotes_that_pair_up_across_tab_rows_are_still_stray(read):
    texts = ['"opens here', "in between", 'closes here"', "the end"]
    assert read("id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts))).texts == texts


def test_inner_quotes_that_were_not_doubled(read):
    corpus = read(
        '"text","label"\n"so-called "fast", but late","neg"\n"fine thanks","pos"\n"poor show","neg"\n'
    )
    assert corpus.texts[0] == 'so-called "fast", but late'
    assert corpus.labels.tolist() == ["neg", "pos", "neg"]


def test_unquoted_commas_go_back_into_the_text(read):
    corpus = read(
        "id,text,label\n1,very good,pos\n2,slow, rude,and dear,neg\n3,not good,neg\n4,all fine,pos,urgent\n"
    )
    assert corpus.texts == ["very good", "slow, rude,and dear", "not good", "all fine"]
    assert corpus.labels.tolist() == ["pos", "neg", "neg", "pos"]
    assert corpus.table["Column 4"].dropna().to_dict() == {3: "urgent"}
    assert sum("more fields than the header" in note for note in corpus.notes) == 2


def test_every_row_may_have_unquoted_commas(read):
    texts = [f"item {n} was late, {'very, ' * (n % 3)}very late" for n in range(12)]
    corpus = read("id,text,label\n" + "".join(f"{n},{text},{'ab'[n % 2]}\n" for n, text in enumerate(texts)))
    assert (corpus.texts, corpus.labels.tolist()) == (texts, ["a", "b"] * 6)


def test_short_rows_trailing_separators_and_spaces(read):
    corpus = read('id, text, label,\n1, "good, really", pos,\n2, so so\n  \n3, bad food, neg,,,\n,,,\n')
    assert list(corpus.table) == ["id", "text", "label"]
    assert corpus.texts == ["good, really", "so so", "bad food"]


@pytest.mark.parametrize("header", ["comment\n", "What did you think?\n", ""])
def test_one_column_of_prose_is_not_split_at_its_commas(read, header):
    texts = ["It was good, but it was slow.", "Fine, thanks", "", "Rude, loud, and dear", "Late, again"]
    assert read(header + "\n".join(texts) + "\n\n").texts == texts


def test_row_names_from_r(read):
    corpus = read('"text","label"\n"1","good food","pos"\n"2","bad food","neg"\n"3","nice view","pos"\n')
    assert (corpus.texts[1], corpus.labels[1]) == ("bad food", "neg")


def test_a_cell_of_megabytes(read):
    text = "word, word\n" * 500_000
    content = pd.DataFrame({"id": range(400), "text": ["short one"] * 399 + [text]}).to_csv(index=False)
    assert read(content).texts[-1] == text


@pytest.mark.parametrize("separator", ",;\t")
def test_long_texts_of_many_lines(read, separator):
    texts = [f'Subject: {n}\n\n\t> "Quoted, with; marks" | and more\n' * 400 for n in range(30)]
    assert read(pd.DataFrame({"text": texts, "label": "a"}).to_csv(index=False, sep=separator)).texts == texts


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"], ids=repr)
def test_damage_far_below_the_header_is_mended(read, encoding, line_end):
    texts = [f"the café was slow, on visit {row}" for row in range(400)]
    lines = [f'{row},"{text}",{"ab"[row % 2]}' for row, text in enumerate(texts)]
    lines[310], texts[310] = '310,"never closed,a', '"never closed'
    lines[320], texts[320] = "320,slow, rude, dear,a", "slow, rude, dear"
    lines[330], texts[330] = "330,no label", "no label"
    lines[340], texts[340] = '"340,all in one cell,a"', "all in one cell"
    lines[350], texts[350] = f'350,"{"long " * 500}{line_end}end",a', f"{'long ' * 500}{line_end}end"
    content = line_end.join(["Export", "", "id,text,label", *lines, " , , ", "Exported today", "\x1a"])
    corpus = read(content.encode(encoding))
    assert corpus.texts == texts
    assert corpus.table["id"].tolist() == list(map(str, range(400)))
    assert corpus.table["label"].fillna("a").tolist() == ["a", "b"] * 200
    for note in ("1 row below the table", "1 row had more fields", "quotation marks in 1 row"):
        assert note in " ".join(corpus.notes)


def test_a_long_markdown_table_has_no_row_of_dashes(read):
    content = "| Comment | Rating |\n|---|---|\n" + "|good food|5|\n|bad food|1|\n" * 200
    assert read(content, "a.txt").texts == ["good food", "bad food"] * 200


def test_plain_text_is_a_document_a_line(read):
    corpus = read('Hello, you\r\n\r\n"Quoted", he said \nthird; last', "pasted.txt")
    assert corpus.texts == ["Hello, you", '"Quoted", he said', "third; last"]


@pytest.mark.parametrize("name", ["pasted.txt", "export.xls", "export"])
def test_a_tab_table_under_any_name(survey, assert_is_survey, read, name):
    assert_is_survey(read(survey.to_csv(index=False, sep="\t"), name))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\n\n", "no rows"),
        (b"id,text\n", "no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", "not a text file"),
    ],
)
def test_files_without_data_name_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("wrapped", [lambda line: '"' in line, lambda line: True], ids=["some", "all"])
def test_rows_that_excel_saved_as_one_cell(survey, assert_is_survey, read, wrapped):
    lines = survey.to_csv(index=False).splitlines()
    assert_is_survey(read("\n".join('"{}"'.format(x.replace('"', '""')) if wrapped(x) else x for x in lines)))


def test_a_pasted_markdown_table(read):
    corpus = read("| Comment | Rating |\n|---|---:|\n| good food | 5 |\n| bad | 1 |\n| so so | 3 |", "a.txt")
    assert corpus.labels.tolist() == [5, 1, 3]


@pytest.mark.parametrize(("name", "comma"), [("pasted.txt", ", "), ("pasted.txt", ","), ("a.csv", ", ")])
def test_lines_with_one_comma_each_are_texts(read, name, comma):
    lines = ["Good food, slow service", "Nice view, cold soup", "Cheap, but loud", "Kind staff, long wait"]
    lines = [line.replace(", ", comma) for line in lines]
    assert read("\n".join(lines), name).texts[-3:] == lines[1:]
    assert read("\n".join(lines), "pasted.txt").texts == lines


def test_short_rows_under_a_huge_header_are_refused_with_their_number(read):
    with pytest.raises(InputError, match="20,000 rows and 15,000 columns"):
        read(",".join(f"c{n}" for n in range(15_000)) + "\n" + "1,some words\n" * 20_000)
