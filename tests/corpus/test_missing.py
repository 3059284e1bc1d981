import pandas as pd
import pytest

from ntma import read_corpus
from ntma.corpus import Corpus


@pytest.mark.parametrize(
    ("name", "values", "codes"),
    [
        ("rating", [1, 2, 3, 4, 5, 99], [99]),
        ("rating", [1, 2, 3, 4, 5, 9], [9]),
        ("rating", [*range(11), 77, 88, -9], [77, 88, -9]),
        ("rating", [-2, -1, 0, 1, 2, -99], [-99]),
        ("score", [0.5, 12.25, 7.5, -999], [-999]),
        ("label", [0, 1, 2, 3, -1], [-1]),
        ("label", [0, 1, 2, -1, -1], [-1]),
        ("label", [-1, 0, 1], []),
        ("label", [-1, -1, 1], []),
        ("label", [-1, 0, 0, 1, 2], []),
        ("rating", list(range(1, 11)), []),
        ("score", list(range(-1, 101)), []),
        ("score", [5, 10, 20, 99], []),
    ],
    ids=str,
)
def test_numbers_that_are_plainly_codes(read, name, values, codes):
    frame = pd.DataFrame({"text": "some words", name: values * 5})
    for corpus in (read_corpus(frame), read(frame.to_csv(index=False))):
        assert pd.isna(corpus.labels).tolist() == [value in codes for value in values] * 5
        assert ("counts as missing" in " ".join(corpus.notes)) == bool(codes)
        assert not pd.isna(corpus.with_roles(missing=[]).labels).any()


def test_a_guessed_code_counts_only_where_it_is_one(tmp_path):
    frame = pd.DataFrame({"text": "words", "rating": [1, 2, 3, 99] * 5, "age": range(80, 100)})
    read_corpus(frame, segments=["age"]).save(tmp_path)
    corpus = Corpus.load(tmp_path).with_roles(date=None)
    assert corpus.roles.missing == ("99",)
    assert (corpus.column("rating").max(), corpus.column("age").max()) == (3, 99)


@pytest.mark.parametrize(
    ("header", "cells", "labels"),
    [
        ('"text","label"', ['"POS"', "NA", '"NO"'], ["POS", None, "NO"]),
        ('"text","label"', ['"EU"', "NA", '"US"'], ["EU", None, "US"]),
        ('"text","label"', ['"app"', '"NA"', '"staff"'], ["app", "NA", "staff"]),
        ('"text","label"', ['"EU"', '"NA"', "NA"], ["EU", "NA", None]),
        ("text,label", ["app", "NA", "staff"], ["app", None, "staff"]),
        ("text,label", ["app", "NULL", "None"], ["app", None, "None"]),
        ("text,label", ["EMEA", "NA", "APAC"], ["EMEA", "NA", "APAC"]),
        ("text,label", ["ZA", "NA", "KE"], ["ZA", "NA", "KE"]),
    ],
    ids=str,
)
def test_a_bare_na_is_missing_unless_it_is_a_region(read, header, cells, labels):
    corpus = read("\r\n".join([header, *(f'"said ""NA"", twice",{cell}' for cell in cells * 3)]))
    assert corpus.labels.tolist() == labels * 3
    assert set(corpus.texts) == {'said "NA", twice'}


def test_na_is_a_value_in_a_format_that_has_nulls():
    assert read_corpus(pd.DataFrame({"text": "words", "label": ["a", "NA"]})).labels.tolist() == ["a", "NA"]
