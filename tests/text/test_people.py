import pytest

from ntma.text.contacts import masked
from ntma.text.people import People

CORPUS = [
    "My manager Dave Okonkwo-Lee shouts.",
    "Mrs Thornbury was kind.",
    "The bill was high, and the bill was late.",
    *["@airline lost my bag in Sydney."] * 10,
]


@pytest.fixture(scope="module")
def people():
    return People(CORPUS, ["en"])


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Thanks to Mark and Priya Raghunathan.", "Thanks to [name] and [name]."),
        ("Dr Brown and Mrs. O'Neil came", "Dr [name] and Mrs. [name] came"),
        ("my manager dave henderson is a bully", "my manager [name] is a bully"),
        ("JOHN SMITH WAS RUDE", "[name] WAS RUDE"),
        ("Jennifer K. Wroblewski said so", "[name] said so"),
        ("Xolani Smith helped", "[name] helped"),
        ("My name is Zbyszek", "My name is [name]"),
        ("Sarah's help", "[name]'s help"),
        ("Thornbury never listens", "[name] never listens"),
        ("I live at 14 Acacia Avenue, Leeds LS6 2AB.", "I live at [address], Leeds [address]."),
        ("@airline ask @jo_88 or jo@example.org", "@airline ask [name] or [e-mail]"),
    ],
)
def test_names_and_addresses_are_masked(people, text, shown):
    assert masked(text, people.find) == shown


@pytest.mark.parametrize(
    "text",
    [
        "Flew to Sydney in May with an English crew.",
        "Mark my words: I don't hope for a white Christmas.",
        "Bill was far too high.",
        "The Nurse Practitioner came 0830-0930.",
        "Star Alliance Gold members wait at Heathrow Terminal 5.",
    ],
)
def test_other_words_stay(people, text):
    assert masked(text, people.find) == text


def test_a_term_is_a_name_if_the_texts_use_it_as_one(people):
    terms = ["okonkwo", "manager dave", "thornbury", "manager", "bill", "sydney"]
    assert [term for term in terms if people.is_name(term)] == terms[:3]


def test_german_nouns_are_no_names():
    text = "Der Koch und das Kind hatten Angst. Frau Müller wohnt in der Hauptstraße 12."
    shown = "Der Koch und das Kind hatten Angst. Frau [name] wohnt in der [address]."
    assert masked(text, People([text], ["de"]).find) == shown
