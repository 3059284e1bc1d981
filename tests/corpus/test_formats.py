import gzip
import io
import json
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import docx
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pypdfium2
import pytest
import typst
import xlsxwriter

from ntma import InputError, read_corpus
from ntma.corpus import Upload, read_chunks, reading, sources


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(cells=(), **sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine="xlsxwriter") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
            writer.sheets[name].merge_range("B1:D1", "A title")
            for address, value in cells:
                writer.sheets[name].write(address, value)
    return buffer.getvalue()


def test_a_workbook_is_read_from_its_wordiest_sheet(survey, assert_is_survey, read):
    content = workbook(Cover=pd.DataFrame({"note": ["see the next sheet"], "id": [7]}), Answers=survey)
    corpus = read(content, "book.xlsx")
    assert_is_survey(corpus)
    assert (corpus.sheet, corpus.sheets) == ("Answers", ["Cover", "Answers"])
    for choice in ("cover", 1):
        assert read(content, "book.xlsx", sheet=choice).table.to_numpy().tolist() == [
            ["see the next sheet", 7]
        ]
    with pytest.raises(InputError, match=r"no sheet “Data”.*“Answers”"):
        read(content, "book.xlsx", sheet="Data")


def test_a_binary_xls_workbook():
    """The fixture was written by xlwt, and counts its days from 1904 as Excel for Mac did."""
    path = Path(__file__).with_name("survey.xls")
    corpus = read_corpus(path)
    assert (corpus.sheet, corpus.sheets) == ("Réponses", ["Cover", "Réponses"])
    assert corpus.table.to_numpy().tolist() == [
        ["007", pd.Timestamp("2024-02-01"), "The café was 很好", 4.5, 3],
        ["008", pd.Timestamp("2024-03-02 13:07:09"), "Nobody called me back", 1, 10**12],
    ]
    with pytest.raises(InputError, match=r"sheet “Cover” has no rows.*“Réponses”"):
        read_corpus(path, sheet=1)


def test_a_value_in_the_far_corner_of_a_sheet_is_refused(survey, read):
    with pytest.raises(InputError, match="200,000,000 cells"):
        read(workbook([("XFD1048576", 1)], Answers=survey), "book.xlsx")


def test_opendocument(read):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = [("text", "label"), ("good food", "pos"), ("bad food", "neg"), ("nice view", "pos")]
    body = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="A">{body}</table:table>',
    }
    assert read(zipped(members), "book.ods").labels.tolist() == ["pos", "neg", "pos"]


@pytest.mark.parametrize("orient", ["records", "columns", "split", "index", "table", "lines"])
def test_json_layouts(survey, assert_is_survey, read, orient):
    options = {"orient": "records", "lines": True} if orient == "lines" else {"orient": orient, "indent": 1}
    assert_is_survey(read(survey.to_json(date_format="iso", **options), "data.json"))


@pytest.mark.parametrize(
    "value",
    [
        ["good food", "bad food"],
        {"text": ["good food", "bad food"], "stars": [5, 1]},
        [["text", "stars"], ["good food", 5], ["bad food", 1]],
        {"ok": True, "result": {"items": [{"body": {"text": "good food"}}, {"body": {"text": "bad food"}}]}},
        {"doc1": "good food", "doc2": "bad food"},
        {"pos": ["good food", "bad food"], "neg": []},
        {"train": [{"text": "good food"}], "test": [{"text": "bad food"}]},
    ],
)
def test_other_json_shapes(read, value):
    assert read(json.dumps(value), "data.json").texts == ["good food", "bad food"]


def test_json_lines_keep_nested_fields_long_ids_and_broken_lines(read):
    lines = [
        '{"id": 920061541986250758, "text": "half emoji \\ud83d", "meta": {"by": "x"}, "tags": ["a", "b"]}',
        '{"text": "cut sho',
        "",
        '{"text": "no more", "tags": []}',
    ]
    corpus = read("\n".join(lines), "data.jsonl")
    assert corpus.texts == ["half emoji ?", "", "no more"]
    assert corpus.table.loc[0, ["id", "meta.by"]].tolist() == ["920061541986250758", "x"]
    assert corpus.labels.tolist() == [["a", "b"], None, []]
    assert "1 line (2)" in corpus.notes[0]


@pytest.mark.parametrize("depth", [40, 100_000])
@pytest.mark.parametrize(("opening", "closing"), [('{"a":', "}"), ("[", "]")])
def test_deep_json_names_the_limit(read, depth, opening, closing):
    with pytest.raises(InputError, match="32 levels"):
        read(opening * depth + '"words"' + closing * depth, "data.json")


def test_parquet_with_nested_columns(survey, assert_is_survey, read, tmp_path):
    assert_is_survey(read(survey.to_parquet(), "data.parquet"))
    columns = {"post": [{"text": "good food"}, None], "tags": [["a"], ["a", "b"]], "id": [2**60 + 1, None]}
    pq.write_table(pa.table(columns), tmp_path / "nested.parquet")
    corpus = read_corpus(tmp_path / "nested.parquet")
    assert (corpus.texts, corpus.labels.tolist()) == (["good food", ""], [["a"], ["a", "b"]])
    assert corpus.table["id"][0] == 2**60 + 1


def test_a_dataframe_is_left_as_it_was(survey, assert_is_survey):
    frame = survey.astype({"region": "category", "comment": object}).set_index("id")
    before = frame.copy()
    assert_is_survey(read_corpus(frame))
    pd.testing.assert_frame_equal(frame, before)


@pytest.fixture(scope="module")
def documents():
    word, buffer = docx.Document(), io.BytesIO()
    word.add_paragraph("A paragraph")
    word.add_table(1, 1).cell(0, 0).text = "and a table"
    word.save(buffer)
    return {
        "all/neg/page.html": b"<p>Caf&eacute; <b>no</b>ir</p><p>two\nlines</p><script>x()</script>",
        "all/neg/scan.pdf": typst.compile(b"#rect()"),
        "all/neg/torn.docx": b"PK\x03\x04",
        "all/pos/10.txt": "Grüße aus Köln, schöne Straße".encode("cp1252"),
        "all/pos/2.md": b"# Two\r\nlines",
        "all/pos/letter.docx": buffer.getvalue(),
        "all/pos/paper.pdf": typst.compile(b"Printed words"),
        "all/pos/photo.jpg": b"\xff\xd8\xff",
        "all/.DS_Store": b"\0",
        "__MACOSX/all/._2.md": b"\0",
    }


@pytest.mark.parametrize("packing", ["zip", "folder", "uploads"])
def test_documents_are_labelled_by_folder_and_bad_ones_are_named(documents, packing, tmp_path):
    for name, content in documents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    uploads = [Upload(name, content) for name, content in documents.items()]
    corpus = read_corpus(
        {"zip": Upload("a.zip", zipped(documents)), "folder": tmp_path, "uploads": uploads}[packing]
    )
    assert dict(zip(corpus.texts, corpus.labels, strict=True)) == {
        "Café noir\ntwo lines": "neg",
        "# Two\nlines": "pos",
        "Grüße aus Köln, schöne Straße": "pos",
        "A paragraph\nand a table": "pos",
        "Printed words": "pos",
    }
    notes = " ".join(corpus.notes)
    assert "scan.pdf” has no text" in notes and "torn.docx” cannot be read" in notes and "photo.jpg" in notes


def test_train_and_test_folders_are_a_split_and_not_a_label(read):
    members = {f"{split}/{label}/1": "some words" for split in ("test", "train") for label in ("neg", "pos")}
    corpus = read(zipped(members), "a.zip")
    assert (corpus.labels.tolist(), corpus.table["split"][0]) == (["neg", "pos"] * 2, "test")


def test_a_damaged_member_is_named_and_the_rest_are_read(read):
    content = zipped({"a.txt": "first text", "../b.txt": "second text"}).replace(b"first", b"f1rst")
    corpus = read(content, "a.zip")
    assert corpus.texts == ["second text"]
    assert "“a.txt” cannot be read" in corpus.notes[-1]


def test_tables_are_stacked_and_unpacked(survey, assert_is_survey, read):
    parts = {
        "1.csv": survey[:25].to_csv(index=False),
        "2.xlsx": workbook(A=survey[25:]),
        "README.txt": "Two waves",
    }
    corpus = read(zipped(parts), "waves.zip")
    assert_is_survey(corpus)
    assert corpus.table["file"].tolist() == ["1.csv"] * 25 + ["2.xlsx"] * 15
    assert_is_survey(read(gzip.compress(survey.to_csv(index=False).encode()), "data.csv.gz"))


@pytest.mark.parametrize(
    ("module", "limit", "upload"),
    [
        (sources, "MAX_MEMBERS", Upload("a.zip", zipped({f"{n}.txt": "" for n in range(11)}))),
        (sources, "MAX_UNPACKED_BYTES", Upload("a.zip", zipped({"a.txt": "x" * 11}))),
        (sources, "MAX_UNPACKED_BYTES", Upload("a.xlsx", zipped({"a.xml": "x" * 11}))),
        (sources, "MAX_UNPACKED_BYTES", Upload("a.csv.gz", gzip.compress(b"x" * 11))),
        (reading, "MAX_UPLOAD_BYTES", Upload("a.txt", b"x" * 11)),
    ],
)
def test_limits_are_named(monkeypatch, module, limit, upload):
    monkeypatch.setattr(module, limit, 10)
    with pytest.raises(InputError, match="limit"):
        read_corpus(upload)


def test_missing_and_foreign_files_name_the_remedy(read, tmp_path):
    with pytest.raises(InputError, match="no file or folder"):
        read_corpus(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="no readable file"):
        read_corpus(tmp_path)
    with pytest.raises(InputError, match="as CSV"):
        read(b"RDX3", "survey.rds")
    with pytest.raises(InputError, match="as xlsx"):
        read("<?xml version='1.0'?><Workbook><Table><Row><Cell>text</Cell></Row></Table>", "old.xls")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_chunks_add_up_to_the_whole_with_the_same_columns(survey, name):
    frame = survey.assign(late=[None] * 39 + ["new"], count=pd.array([1] * 39 + [None]), date="x")
    records = (json.dumps(row.dropna().to_dict()) for _, row in frame.iterrows())
    content = {
        "a.csv": (frame.to_csv(index=False).rstrip() + ",surplus").encode(),
        "a.jsonl": "\n".join(records).encode(),
        "a.parquet": frame.to_parquet(),
    }[name]
    chunks = list(read_chunks(Upload(name, content), rows=16))
    assert [len(chunk) for chunk in chunks] == [16, 16, 8]
    assert all(chunk.table.dtypes.equals(chunks[0].table.dtypes) for chunk in chunks)
    stacked = pd.concat([chunk.table for chunk in chunks], ignore_index=True)
    pd.testing.assert_frame_equal(stacked, read_corpus(Upload(name, content)).table)


def test_chunks_prefer_the_likely_text_column(survey):
    assert next(read_chunks(survey, likely_text=["region"])).text_column == "region"
    assert next(read_chunks(survey, likely_text=["absent"])).text_column == "comment"


@pytest.mark.parametrize("name", ["export.xls", "export.html"])
def test_a_page_that_is_a_table(survey, assert_is_survey, read, name):
    assert_is_survey(read("\ufeff<h1>Cases</h1>" + survey.to_html(index=False), name))


def test_a_page_with_a_small_table_is_a_document(survey, read):
    corpus = read(f"<p>{'Long prose. ' * 50}</p>{survey[:3].to_html()}", "page.html")
    assert len(corpus) == 1 and survey["comment"][2] in corpus.texts[0]


def test_a_stray_value_far_below_the_table_is_named(survey, assert_is_survey, read):
    corpus = read(workbook([("Z1048576", "oops")], Answers=survey), "book.xlsx")
    assert_is_survey(corpus)
    assert list(corpus.table) == list(survey) and "“oops”" in corpus.notes[-1]


def test_a_date_outside_the_calendar_names_the_cause(read):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        book.add_worksheet().write("A1", -1e15, book.add_format({"num_format": "yyyy-mm-dd"}))
    with pytest.raises(InputError, match="formatted as a date"):
        read(buffer.getvalue(), "book.xlsx")


def test_pdfs_are_read_by_one_thread_at_a_time(documents, read, monkeypatch):
    inside, overlaps, get_text = [], [], pypdfium2.PdfTextPage.get_text_bounded

    def slowly(page):
        inside.append(page)
        time.sleep(0.02)
        overlaps.append(len(inside) > 1)
        return get_text(inside.pop())

    monkeypatch.setattr(pypdfium2.PdfTextPage, "get_text_bounded", slowly)
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda _: read(documents["all/pos/paper.pdf"], "a.pdf").texts, range(4)))
    assert (texts, overlaps) == ([["Printed words"]] * 4, [False] * 4)
