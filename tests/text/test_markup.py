import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ntma.text.markup import prose


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ('<p class="x">Late&nbsp;again<br/>and <b>wet</b></p><style>p {x: y}</style>', "Late again and wet"),
        ("The caf&eacute;s &amp;amp; bars don&#39;t open", "The cafés & bars don't open"),
        (r"invoice\n\nThe staff\r\nwas bad\u2019", "invoice The staff was bad’"),
        ("See https://shop.example/a?b=1, or www.example.com.", "See , or ."),
        ("@united lost it, ask jo@example.org or <@U02AB3>", "lost it, ask or"),
        ("[~accountid:12:ab0c-de0f] It crashed {color:#ff0000}badly{color}", "It crashed badly"),
        ('h2. Steps\n!image-1.png|width=600,alt="image-1.png"! [^log.txt]', "Steps"),
        ("It fails:\n{code:java}int x;{code}\n```py\nimport os\n```", "It fails:"),
        ("Dirty sofa```but a clean bed```fine", "Dirty sofa but a clean bed fine"),
        ("## **Slow** [page](docs/a.md) ![shot](a.png) `here`", "Slow page here"),
        ("No.\n\nOn Mon, 4 May 2020 at 10:02, Jo <jo@example.org> wrote:\n> Refund?\n>> Hi", "No."),
        ("No.\n\nOn Mon, 4 May 2020 at 10:02, Jo\nwrote:\nRefund?", "No."),
        ("Jo writes:\n> Refund?\nNo.\n> Why?\nToo late.\n-- \nAl Smith\nSales", "No. Too late."),
        ("No.\r\n\r\nFrom: Jo\r\nSent: Monday\r\nRefund?", "No."),
        ("No.\n-----Original Message-----\nRefund?", "No."),
        ("It is broken.\n\nKind regards,\nAl Smith\nSales | Acme\nThis e-mail is private.", "It is broken."),
        ("Broken. Sent from my iPhone", "Broken."),
        ("From: jo@example.org\nSubject: Re: Refund\nLines: 2\n\nPlease pay.", "Refund Please pay."),
    ],
)
def test_only_prose_is_left(text, left):
    assert len(prose(text)) == len(text)
    assert " ".join(prose(text).split()) == left


@pytest.mark.parametrize(
    "text",
    [
        ">5 days to wait, and <3 staff",
        "> everything was fine",
        "Good: staff\nBad: food\n> 2 hours late",
        "Thanks\nGreat Service",
        "Nice ward.\nThanks\nto all the nurses",
        "Open 10:30 @ the gate! Wow! 5* f**k R&D; A&E",
        r"Saved in C:\new\reports",
        "From: London\nTo: Paris, and late",
        "On Monday the doctor wrote:\nrest for a week",
        "Sent from my iPhone",
    ],
)
def test_ordinary_answers_stay(text):
    assert prose(text) == text


def test_words_keep_their_offsets():
    text = "<b>Late</b> at the caf&eacute; &amp; https://a.example wet"
    assert [prose(text).index(word) for word in ("Late", "caf", "wet")] == [3, 19, len(text) - 3]


PIECES = "<b> </p> &amp; &eacute; &#0; &#x1F600; &fjlig; \\n \\ud800 \\ @ a@b.co http:// {code} ``` > é ]("


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PIECES.split(), " ", "\n", "\r\n"]), max_size=12).map("".join))
def test_the_length_never_changes(text):
    assert len(prose(text)) == len(text)
