import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ntma.text.contacts import mask_contacts

PHONES = [
    "555-0123",
    "(212) 555-0123",
    "212.555.0123",
    "+1 (212) 555 0123",
    "+44 20 7946 0958",
    "+49 (0)30 / 123456",
    "07700900123",
    "2345-1234",
    "0800-123456",
    "0830-0930-12",
    "06 12 34 56 78",
    "06.12.34.56.78",
    "612 345 678",
    "212\u2011555\u20110123",
    "06\u202f12\u202f34\u202f56\u202f78",
    "212 555\n0123",
    "（03）1234－5678",
    "１３８１２３４５６７８",
]


@pytest.mark.parametrize("phone", PHONES)
def test_phone_numbers_are_masked(phone):
    assert mask_contacts(f"Call {phone}, or not.") == "Call [phone], or not."


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Write to <jo.o'neil+x@mail.example.org>.", "Write to <[e-mail]>."),
        ("josé@exämple.org and 5550123456@example.org", "[e-mail] and [e-mail]"),
        ("请联系li@example.org或13812345678谢谢", "请联系[e-mail]或[phone]谢谢"),
        ("li＠example.org", "[e-mail]"),
        ("home (555-0123)", "home ([phone])"),
    ],
)
def test_only_the_contact_goes(text, masked):
    assert mask_contacts(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "1933-1945",
        "(1933 - 1945)",
        "2020-01-15 10:30",
        "15.01.2020",
        "$12000000",
        "1,234,567",
        "2 500 000",
        "3.1415926",
        "@jo",
        "0830-0930",
        "0835 – 1047",
        "900-1700",
        "08.30-09.30",
        "(0900-1200 1400-1730)",
    ],
)
def test_other_numbers_stay(text):
    assert mask_contacts(f"See {text} here") == f"See {text} here"


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, 45), st.integers(0, 45))
def test_no_cut_shows_part_of_a_contact(start, length):
    cut = mask_contacts("ring 212 555 0123 or ZZZ@QQQ.XX at noon", start, start + length)
    assert not set(cut) & set("0123456789ZQX@")
