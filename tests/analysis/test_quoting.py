from hypothesis import given, settings
from hypothesis import strategies as st

from ntma.analysis.quoting import densest_span, nearly_the_same, quote

TEXT = "Nothing much here. " * 30 + "My parcel came late, and the box was wet. " + "More filler. " * 30
START, END = TEXT.index("the box"), TEXT.index(" wet") + 4


def test_a_passage_is_quoted_within_its_sentence_if_that_fits():
    assert quote(TEXT, START, END, 80) == "My parcel came late, and the box was wet."
    assert quote(TEXT, START, END, 20) == "…the box was wet."
    endless = quote(TEXT.replace(".", ","), START, END, 30)
    assert endless == "…the box was wet, More filler…"
    assert quote("Good food,\nslow wifi.", 11, 20, 80) == "Good food, slow wifi."


def test_the_densest_span_holds_the_most_words():
    assert densest_span(TEXT, [(0, 7), (START, START + 3), (END - 3, END), (900, 904)], 80) == (START, END)


def test_a_signature_with_another_date_is_the_same_quote():
    signature = "Written on {}. These opinions are mine and not those of my employer, who has none."
    assert nearly_the_same(signature.format("3 May"), signature.format("21 June"))
    assert not nearly_the_same(signature, "My employer was written to in May.")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.text("ab .。\n", max_size=200),
    st.lists(st.integers(0, 200), min_size=2, max_size=2),
    st.integers(5, 60),
)
def test_a_quote_is_a_short_piece_of_its_text(text, span, length):
    piece = quote(text, *sorted(min(end, len(text)) for end in span), length).strip("…")
    assert len(piece) <= length
    assert piece in " ".join(text.split())


def test_a_chinese_quote_keeps_to_its_own_sentence():
    text = "位置很好，离地铁站很近。房间太小，床也不舒服。早餐的品种很多，服务员也很热情，下次还会再来。"
    assert quote(text, text.index("房间"), text.index("，床"), 90) == "房间太小，床也不舒服。"
