import pandas as pd
import pytest


@pytest.mark.parametrize(
    "above",
    [
        "Customer survey\n",
        "\n\nCustomer survey, spring 2024\n\n",
        "Customer survey,,,,\n,,,,\n",
        ",,Customer survey,,\n",
        "# Exported: 2024-02-20\n# Source: Shop\n",
        "Report:,Survey\nExported:,2024-02-20\n",
        "Report,Survey,,,\nRows,40,,,\n,,,,\n",
        "About,,,Answers,\n",
        "From,2024-01-01,To,2024-12-31,\n\n",
        "sep=,\n",
    ],
)
def test_titles_above_the_header(survey, assert_is_survey, read, above):
    assert_is_survey(read(above + survey.to_csv(index=False)))


@pytest.mark.parametrize("above", ["Survey\n", "Survey\n\n", "# Source: Shop\n", "Survey, spring\n\n"])
@pytest.mark.parametrize("columns", [["comment"], ["comment", "region"]])
def test_titles_above_a_narrow_table(survey, read, above, columns):
    corpus = read(above + survey[columns].to_csv(index=False))
    assert (list(corpus.table), corpus.texts) == (columns, survey["comment"].tolist())


def test_rows_that_are_not_data_are_skipped_with_a_note(survey, assert_is_survey, read):
    header, *rows = survey.to_csv(index=False).splitlines()
    corpus = read("\n".join([header, ",,,,pts", *rows[:9], ",,,,", header, *rows[9:], "Total,,,,115"]))
    assert_is_survey(corpus)
    assert corpus.notes == [
        "The header takes 2 rows.",
        "Skipped 1 empty row.",
        "Skipped 1 repeat of the header.",
        "Skipped a last row of totals.",
    ]


@pytest.mark.parametrize("import_ids", [True, False])
def test_qualtrics(read, import_ids):
    rows = [
        ["StartDate", "Progress", "Q1", "Q2"],
        ["Start Date", "Progress", "Would you come back?", "Why is that?\nPlease explain."],
        *[['{"ImportId":"startDate"}'] * 4] * import_ids,
        *([f"2024-03-0{n} 10:00:00", "100", "Yes", f"because of reason {n}"] for n in range(1, 6)),
    ]
    corpus = read(pd.DataFrame(rows).to_csv(index=False, header=False))
    assert (len(corpus), corpus.text_column) == (5, "Q2")
    assert corpus.descriptions["Q2"] == "Why is that? Please explain."
    assert corpus.with_roles(label="Would you come back?").roles.label == "Q1"


def test_surveymonkey(read):
    corpus = read(
        "Respondent ID,Which did you use?,,Anything else?,Age\n,Web,Phone,Open-Ended Response,Response\n"
        "101,Web,,it was slow,18-29\n102,,Phone,long wait,30-44\n103,Web,Phone,,18-29\n"
    )
    assert list(corpus.table)[1:] == [
        "Which did you use? - Web",
        "Which did you use? - Phone",
        "Anything else?",
        "Age",
    ]
    assert corpus.texts == ["it was slow", "long wait", ""]


@pytest.mark.parametrize(
    "columns",
    [["id", "region", "comment"], ["comment", "rating"], ["region", "comment"], ["comment"]],
    ids=str,
)
def test_without_a_header_the_first_row_is_kept(survey, read, columns):
    assert read(survey[columns].to_csv(index=False, header=False)).texts == survey["comment"].tolist()


def test_a_sparse_first_row_is_data(read):
    corpus = read("id,text,label,age\n1,,,\n2,good food,pos,30\n3,bad food,neg,41\n")
    assert corpus.texts == ["", "good food", "bad food"]
    corpus = read("it was really rather good,\nit was really very bad,neg\nnot what I had hoped for,neg\n")
    assert len(corpus) == 3


@pytest.mark.parametrize(
    "header",
    [
        ["Timestamp", "Tell us in your own words what we could do better", "Rate the visit from one to five"],
        ["when", "answer", "2024"],
        ["日期", "意见", "分数"],
        ["0", "1", "2"],
    ],
)
def test_unusual_headers_are_still_headers(survey, read, header):
    corpus = read(survey[["date", "comment", "rating"]].to_csv(index=False, header=header))
    assert (list(corpus.table), len(corpus)) == (header, 40)


@pytest.mark.parametrize(
    "questions",
    [
        {"comment": "Please add any comments you have."},
        {"comment": "What did you think of the visit?"},
        {
            "region": "I would come here again next year.",
            "comment": "One thing that you would change about it",
        },
    ],
)
def test_a_header_of_whole_sentences(survey, read, questions):
    corpus = read(survey[list(questions)].rename(columns=questions).to_csv(index=False))
    assert (corpus.text_column, len(corpus)) == (questions["comment"], 40)


def test_blank_and_repeated_names(read):
    corpus = read(",Q1,Q1, Q1 (2)\n0,a,b,c\n1,d,e,f\n")
    assert list(corpus.table) == ["Column 1", "Q1", "Q1 (3)", "Q1 (2)"]
    assert list(read(",text\n0,good food\n1,bad food\n").table) == ["Column 1", "text"]


def test_export_details_below_the_table(survey, assert_is_survey, read):
    corpus = read(survey.to_csv(index=False) + '\n\n"Cases report"\n"Generated 1/2/2024"\n')
    assert_is_survey(corpus)
    assert corpus.notes == ["Skipped 2 rows below the table: “Cases report”, “Generated 1/2/2024”."]


@pytest.mark.parametrize("rows", ["a,1,x\nb,2,y\nlast\n", "a,1,x\nbare\nb,2,y\n\nlast\n"])
def test_last_rows_with_only_a_text_are_data(read, rows):
    assert read("text,rating,region\n" + rows).texts[-1] == "last"


@pytest.mark.parametrize("quote", ["", '"'])
def test_files_joined_end_to_end_with_their_byte_order_marks(read, quote):
    part = f"\ufeff{quote}text{quote},rating\ngood food,5\nbad food,1\n"
    assert read(part * 2).texts == ["good food", "bad food"] * 2


@pytest.mark.parametrize(
    ("rule", "count"), [("--|-------|------", "\n(4 rows affected)"), ("---+-------+------", "(4 rows)")]
)
def test_the_output_of_sql_clients(read, rule, count):
    rows = "1|good food|5\n2|bad food|1\n3|no opinion|\\N\n4|so so|3"
    corpus = read(f"id|comment|rating\n{rule}\n{rows}\n{count}\n")
    assert corpus.texts == ["good food", "bad food", "no opinion", "so so"]
    assert corpus.labels[[0, 1, 3]].tolist() == [5, 1, 3]


def test_repeated_label_columns_are_one_set_of_tags(read):
    corpus = read("Summary,Labels,Labels,Labels\nit is slow,app,,\nit broke,urgent,app,ui\nno reply,,,\n")
    assert (list(corpus.table), corpus.labels.tolist()) == (
        ["Summary", "Labels"],
        [["app"], ["urgent", "app", "ui"], None],
    )


@pytest.mark.parametrize("types", ["d\tstring", "app staff\tstring"])
def test_the_three_header_rows_of_orange(read, types):
    corpus = read(
        f"Source\tText\n{types}\nclass\tmeta include=True\napp\tit is slow\nstaff\tso rude\n", "a.tab"
    )
    assert (corpus.texts, corpus.labels.tolist()) == (["it is slow", "so rude"], ["app", "staff"])


@pytest.mark.parametrize(
    "header",
    [
        "Please tell us what you think of our service.,Which shop did you visit and why?",
        "Describe the visit in a few words.,Please share your reasons for choosing it.",
    ],
)
def test_a_header_of_questions_with_full_stops(read, header):
    corpus = read(
        f"{header}\nIt came two days late.,The one by the station.\nThey were kind.,The big old one.\n"
    )
    assert (list(corpus.table), len(corpus)) == (header.split(","), 2)


def test_a_dash_alone_is_a_row_of_units(read):
    assert read("id,comment,rating\n,,-\n1,it was late,2\n2,kind staff,5\n").texts[0] == "it was late"
    assert read("comment,rating\n-,\nit was late,2\nkind staff,5\n").texts[0] == "-"
