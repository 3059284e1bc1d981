import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ntma import InputError
from ntma.text import tokenize
from ntma.text.tokens import as_word_ids, normalise


def spans(text):
    tokens = tokenize([text])
    return [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]


def words(text):
    tokens = tokenize([text])
    return [tokens.words[word] for word in tokens.ids]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("good.Bad, isn't it", ["good", "Bad", "isn't", "it"]),
        ("l'hôtel", ["l", "hôtel"]),
        ("酒店的房间很干净", ["酒店", "的", "房间", "很", "干净"]),
        ("東京のホテル", ["東京", "の", "ホテル"]),
        ("โรงแรมสะอาด", ["โรงแรม", "สะอาด"]),
        ("தமிழ் மொழி", ["தமிழ்", "மொழி"]),
        ("الخدمة ممتازة", ["الخدمة", "ممتازة"]),
        ("👍🏽great😀😀 𝒳 day", ["👍🏽", "great", "😀", "😀", "𝒳", "day"]),
        ('<p class="x">Late&nbsp;again</p>', ["Late", "again"]),
    ],
)
def test_words_are_found_in_any_script_at_their_own_offsets(text, expected):
    assert spans(text) == expected


def test_case_and_the_form_of_accents_make_no_difference():
    assert words(unicodedata.normalize("NFD", "Café ÉTÉ")) == words("café été") == ["café", "été"]


def test_addresses_are_marked():
    text = "see https://shop.example/returns or mail help@shop.example today"
    tokens = tokenize([text])
    assert [tokens.words[word] for word in tokens.ids[~tokens.in_markup]] == ["see", "or", "mail", "today"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=30), max_size=5))
def test_a_text_is_cut_the_same_way_beside_any_others(texts):
    tokens = tokenize(texts)
    assert len(tokens) == len(texts)
    for row, text in enumerate(texts):
        own = tokens.take([row])
        assert [tokens.words[word] for word in own.ids] == words(text) == [*map(normalise, spans(text))]
        assert own.digests[0] == tokenize([text]).digests[0]
        assert np.all(own.starts[1:] >= own.ends[:-1])


def test_missing_texts_are_empty_and_one_string_is_refused():
    assert tokenize([None, float("nan"), 12, "a\ud800b"]).lengths.tolist() == [0, 0, 1, 2]
    with pytest.raises(InputError, match="list of texts"):
        tokenize("one text")


def prose_words(text):
    tokens = tokenize([text])
    return [tokens.words[word] for word in tokens.ids[~tokens.in_markup]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C++, C# and c++11; page#top", "c++ c# and c++11 page top"),
        ("e-mail an X-ray, covid-19, A&E", "e-mail an x-ray covid-19 a&e"),
        ("credit_card _really_", "credit_card really"),
        ("self-service 1933-1945 fish&chips a--b", "self service 1933 1945 fish chips a b"),
        (r"caf&eacute;s don&#39;t\n\nOpen &amp; shut", "cafés don't open shut"),
        ("@jo [~id:7] {color:red}Late{color}\n> Why?", "late"),
    ],
)
def test_compounds_stay_whole_and_markup_is_marked(text, expected):
    assert prose_words(text) == expected.split()


def test_the_first_rules_are_unchanged():
    tokens = tokenize([r"C++ e-mail caf&eacute;\nx 555 123 4567"], 1)
    assert [tokens.words[word] for word in tokens.ids] == "c e mail caf nx 555 123 4567".split()  # noqa: SIM905
    with pytest.raises(InputError, match="other rules"):
        as_word_ids(tokens, 2)


def test_an_escaped_word_spans_its_original():
    text = r"caf&eacute;\nlate"
    tokens = tokenize([text])
    assert [text[a:b] for a, b in zip(tokens.starts, tokens.ends, strict=True)] == ["caf&eacute;", "late"]
