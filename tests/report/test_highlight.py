import html
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ntma import InputError
from ntma.report.highlight import excerpt, highlight
from ntma.text.contacts import contacts_to_mask

TEXT = "  The PARCEL was <b>late</b> &\n\n\tthe refund… 遅い 😀!  "


def shown(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


@pytest.mark.parametrize(("mode", "topic"), [("evidence", None), ("attention", None), ("topic", 1)])
def test_the_text_is_intact(classified, mode, topic):
    result = highlight(classified, classified.explain(TEXT), mode, topic)
    assert shown(result.html) == TEXT
    assert "<b>" not in result._repr_html_()
    assert max(abs(piece.shade) for piece in result.pieces) == 1


def test_evidence_is_signed_and_words_carry_their_merged_topic(editable):
    parcel, refund = editable.term_topic("parcel"), editable.term_topic("refund")
    kept = editable.merge([parcel, refund])
    result = highlight(editable, editable.explain("parcel refund", label="Delivery"))
    first, _, second = result.pieces
    assert first.shade > 0 > second.shade
    assert re.findall(r'data-topic="(\d+)"', result.html) == [str(kept)] * 2
    assert result.html.count("ntma-against") == 1
    assert "Pushes toward “Delivery”" in result.legend


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.text("ab <&\n.中ع", max_size=40), st.integers(1, 5), st.booleans())
def test_pages_hold_every_character_once(classified, text, page_words, mask):
    explanation = classified.explain(text)
    count = highlight(classified, explanation, page_words=page_words).pages
    pages = [
        highlight(
            classified, explanation, page=n, page_words=page_words, mask=contacts_to_mask if mask else None
        )
        for n in range(count)
    ]
    assert "".join(shown(page.html) for page in pages) == text


def test_a_contact_is_masked_across_pages(classified):
    explanation = classified.explain("late parcel, ring (212) 555-0123 or jo@example.org")
    pages = [
        highlight(classified, explanation, page=n, page_words=4, mask=contacts_to_mask) for n in range(3)
    ]
    assert (
        "".join(shown(page.html) for page in pages[: pages[0].pages])
        == "late parcel, ring [phone] or [e-mail]"
    )


def test_the_topic_mode_needs_a_topic(classified):
    with pytest.raises(InputError, match="from 0 to 3"):
        highlight(classified, classified.explain(0), "topic")


def test_attention_is_shown_as_a_share_whatever_its_scale(classified):
    explanation = classified.explain("parcel refund")
    unbounded = replace(explanation, tokens=explanation.tokens.assign(attention=[3.0, -1.0]))
    tooltips = [piece.tooltip for piece in highlight(classified, unbounded, "attention").pieces[::2]]
    assert [tooltip.split(" | ")[0] for tooltip in tooltips] == ["Attention 75.0%", "Attention 25.0%"]


def test_an_excerpt_lights_its_passage_within_whole_sentences():
    text = "Filler words here. " * 30 + "The food was <cold>,\nbut cheap. " + "More of it. " * 30
    start = text.index("The food")
    lit = excerpt(text, [(start, start + 20)], length=80)
    assert [piece.text for piece in lit.pieces if piece.shade] == ["The food was <cold>,"]
    assert (
        shown(lit.inline) == "… Filler words here. The food was <cold>, but cheap. More of it. More of it. …"
    )


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.integers(0, 60), st.integers(1, 30), st.integers(5, 70))
def test_no_edge_of_an_excerpt_or_its_passage_lets_a_contact_out(start, size, length):
    text = "Please ring (212) 555-0123 soon or write to jo@zulu.org about the late parcel, today if you can"
    lit = excerpt(text, [(start, start + size)], length=length, mask=contacts_to_mask)
    assert not re.search(r"[\d@]|zulu|jo", lit.text)
