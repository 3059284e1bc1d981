import csv
import errno
import io
import zipfile
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ntma import InputError
from ntma.report import workbook
from ntma.report.tables import csv_bytes, table_writer, write_table, xlsx_bytes
from tests.report.reading import sheet_rows

FORMULAS = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", "  =1+1", "{=1+1}", "- a bullet"]


def csv_rows(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def read_sheet(path):
    header, *rows = sheet_rows(path.read_bytes())["Table"]
    return pd.DataFrame(rows, columns=header)


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_csv_makes_formulas_text_and_leaves_numbers(dtype):
    typed = pd.Series(["=1+1", "-3.5", "-2+3", "+4", "@x", " =A1", "café", None], dtype=dtype)
    data = csv_bytes(pd.DataFrame({"=name": typed, "change": -1.5}))
    assert data.startswith(b"\xef\xbb\xbf")
    header, *rows = csv_rows(data)
    assert header == ["'=name", "change"]
    assert [row[0] for row in rows] == ["'=1+1", "-3.5", "'-2+3", "+4", "'@x", "' =A1", "café", ""]
    assert {row[1] for row in rows} == {"-1.5"}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text('=+-@\t\r\n",;1a é'), min_size=1, max_size=5))
def test_csv_keeps_every_text_but_for_an_apostrophe(texts):
    rows = csv_rows(csv_bytes(pd.DataFrame({"n": 1, "text": texts})))[1:]
    assert all(cell in (text, "'" + text) for (_, cell), text in zip(rows, texts, strict=True))
    assert not any(cell.lstrip().startswith(("=", "@")) for _, cell in rows)


def test_xlsx_holds_text_as_text():
    texts = [
        *FORMULAS,
        "<r><t>rich</t></r>",
        "http://example.org",
        "007",
        "naïve 中文",
        "bell\x07\r\n",
        "_x0041_ & co",
    ]
    data = xlsx_bytes({"a/b: c": pd.DataFrame({"=1+1": texts})})
    assert sheet_rows(data) == {"a b  c": [["=1+1"], *([text] for text in texts)]}
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml")


def test_xlsx_keeps_types():
    frame = pd.DataFrame(
        {
            "typed": ["-3", "2.5"],
            "id": ["007", "12"],
            "share": np.array([0.1, np.nan], dtype="float32"),
            "tags": [["a", "b"], []],
            "when": pd.to_datetime(["2020-01-02", None]),
            "long ago": pd.to_datetime([None, "1790-01-08"]),
            "flag": [True, False],
        }
    ).rename_axis("row")
    header, first, second = sheet_rows(xlsx_bytes({"t": frame}))["t"]
    assert header == ["row", *frame.columns]
    assert first == [0, -3, "007", 0.1, "a|b", pd.Timestamp("2020-01-02").date(), "", True]
    assert second == [1, 2.5, "12", "", "", "", "1790-01-08", False]


def test_xlsx_says_where_it_cut_a_cell_and_continues_on_a_new_sheet(monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 3)
    found = sheet_rows(xlsx_bytes({"T": pd.DataFrame({"text": ["😀" * 20_000, "b", "c"]})}))
    assert found["T"][1][0].endswith("[cut to fit an Excel cell]")
    assert len(found["T"][1][0].encode("utf-16-le")) <= 2 * 32_767
    assert found["T 2"] == [["text"], ["c"]]


def test_xlsx_gives_a_column_one_kind_however_its_chunks_differ(tmp_path):
    chunks = {
        "code": (["2.0", "12"], ["007", None]),
        "id": (pd.array([5, None]), pd.array([10**16 + 1, None])),
        "late": ([None, None], ["3", "4.5"]),
        "ratio": ([1, 2], [0.5, np.inf]),
        "when": (pd.to_datetime(["1950-01-02", None]), pd.to_datetime(["1950-01-02 03:04:05+09:00", None])),
        "born": (pd.to_datetime(["1990-01-02", None]), pd.to_datetime(["1790-01-08", None])),
    }
    with table_writer(path := tmp_path / "out.xlsx") as write:
        for part in (0, 1):
            write(pd.DataFrame({name: parts[part] for name, parts in chunks.items()}))
    assert sheet_rows(path.read_bytes())["Table"][1:] == [
        ["2.0", "5", "", 1, date(1950, 1, 2), "1990-01-02"],
        ["12", "", "", 2, "", ""],
        ["007", "10000000000000001", 3, 0.5, datetime(1950, 1, 2, 3, 4, 5), "1790-01-08"],
        ["", "", 4.5, "", "", ""],
    ]


def test_xlsx_keeps_repeated_headings_and_tables_without_rows():
    twice = pd.DataFrame([[1, "x"]], columns=["a", "a"])
    found = sheet_rows(xlsx_bytes({"Twice": twice, "No rows": twice[:0], "Nothing": pd.DataFrame()}))
    assert found == {"Twice": [["a", "a"], [1, "x"]], "No rows": [["a", "a"]], "Nothing": []}


def test_a_workbook_that_the_disk_cannot_hold_gives_the_systems_error(tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large") as caught:
            write_table(pd.DataFrame(np.ones((10_000, 30))), tmp_path / "out.xlsx")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert not list(tmp_path.iterdir())


def test_writing_a_workbook_can_be_interrupted():
    def interrupt(progress):
        if progress.stage == "Writing the cells":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        xlsx_bytes({"T": pd.DataFrame({"a": [1]})}, interrupt)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet", ".jsonl"])
def test_chunks_make_one_table(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    with table_writer(path) as write:
        write(pd.DataFrame({"text": [None], "score": [-1.5]}))
        write(pd.DataFrame({"score": [2.5], "text": ["é"]}))
    read = {
        ".csv": pd.read_csv,
        ".tsv": lambda file: pd.read_csv(file, sep="\t"),
        ".xlsx": read_sheet,
        ".parquet": pd.read_parquet,
        ".jsonl": lambda file: pd.read_json(file, lines=True),
    }[suffix](path)
    assert read.fillna("").to_dict("list") == {"text": ["", "é"], "score": [-1.5, 2.5]}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old", encoding="utf-8")
    with pytest.raises(InputError, match="'b' first appears"), table_writer(path) as write:
        write(pd.DataFrame({"a": [1]}))
        write(pd.DataFrame({"a": [1], "b": [2]}))
    assert [file.read_text(encoding="utf-8") for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("name", "message"), [("out.doc", "End it in: .csv"), ("no/out.csv", "no folder")])
def test_a_bad_destination_is_named(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_table(pd.DataFrame(), tmp_path / name)
