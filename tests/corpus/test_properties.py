"""Whatever the input, a reader returns a whole corpus or raises InputError."""

import io
import json
import zipfile
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ntma import InputError, read_corpus
from ntma.corpus import SUFFIXES, TASKS, Upload, profile

quick = settings(derandomize=True, deadline=None, max_examples=60)
PIECES = [
    *',;\t|"\n\r\\ \0[]',
    "text",
    "label",
    "date",
    "good food",
    "1",
    "2,5",
    "1/2/24",
    "é",
    "Response",
    "Total",
]
CELLS = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.text(max_size=8), st.sampled_from(PIECES)
)
NAMES = st.sampled_from(["text", "label", "date", "rating", "user", "", "a.b", "data", "columns", "0"])
JSON = st.recursive(
    CELLS, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(NAMES, inner), max_leaves=20
)


def read_or_refuse(source, **options):
    with suppress(InputError):
        corpus = read_corpus(source, **options)
        assert len(corpus.texts) == len(corpus.status) == profile(corpus).rows == len(corpus.table) > 0
        assert all(len(corpus.column(name)) == len(corpus) for name in corpus.table)
        corpus.table.to_parquet()


@quick
@given(st.binary(max_size=200), st.sampled_from(SUFFIXES))
def test_any_bytes(data, suffix):
    read_or_refuse(Upload(f"a{suffix}", data))


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=60))
def test_any_delimited_text_is_never_called_damaged(pieces):
    upload = Upload("a.csv", "".join(pieces).encode())
    read_or_refuse(upload)
    try:
        read_corpus(upload)
    except InputError as error:
        assert "cannot be read" not in str(error)


@quick
@given(st.lists(JSON, min_size=1, max_size=3))
def test_any_json(values):
    read_or_refuse(Upload("a.json", "\n".join(map(json.dumps, values)).encode()))


@quick
@given(
    st.lists(st.tuples(*[CELLS | JSON | st.dates() | st.binary(max_size=4) | st.decimals()] * 3), max_size=5),
    st.lists(NAMES, min_size=3, max_size=3),
    st.fixed_dictionaries(
        {}, optional={"label": NAMES, "date": NAMES, "weight": NAMES, "task": st.sampled_from(TASKS)}
    ),
)
def test_any_dataframe_and_roles(rows, names, options):
    read_or_refuse(pd.DataFrame(rows, columns=names, dtype=object), **options)


@pytest.fixture(scope="module")
def binary_files(survey):
    book, archive = io.BytesIO(), io.BytesIO()
    survey.to_excel(book, engine="xlsxwriter")
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as members:
        members.writestr("a.csv", survey.to_csv())
    return {"a.xlsx": book.getvalue(), "a.zip": archive.getvalue(), "a.parquet": survey.to_parquet()}


@quick
@given(data=st.data())
def test_any_damage_to_a_good_file(binary_files, data):
    name = data.draw(st.sampled_from(sorted(binary_files)))
    content = bytearray(binary_files[name])
    start = data.draw(st.integers(0, len(content)))
    content[start : start + data.draw(st.sampled_from([1, 4, 10**6]))] = data.draw(st.binary(max_size=4))
    read_or_refuse(Upload(name, bytes(content)))


@quick
@given(
    st.lists(st.text('ab ,;"\n\t|é', max_size=20), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
)
def test_what_a_csv_writer_wrote_comes_back(texts, separator):
    assume(separator != "\t" or not any("\t" in text and "\n" in text for text in texts))  # reads two ways
    frame = pd.DataFrame({"id": range(len(texts)), "text": texts, "label": "x"})
    corpus = read_corpus(Upload("a.csv", frame.to_csv(index=False, sep=separator).encode()), text="text")
    assert corpus.table["text"].fillna("").tolist() == texts
