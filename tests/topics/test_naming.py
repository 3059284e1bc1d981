from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import ntma
from ntma.topics.naming import TopicName, Wording, name_heading, name_topics


def sentences(*parts):
    return [" ".join(words) for words in product(*(part.split("|") for part in parts))]


THEMES = {
    "Waiting times": sentences(
        "the waiting time was|the waiting times were", "awful|too long|poor|bad|a joke"
    ),
    "Showers and toilets": sentences("the showers were|the toilets were", "dirty|closed|great|smelly|cold"),
    "Declined card": sentences("my card was declined", "today|again|abroad|twice|online"),
    "ATM": sentences("I think the ATM", "was great|is bad|broke|has gone|is terrible"),
    "Nothing": ["Nothing", "nothing", "Nothing really", "nothing"],
}
TEXTS = [text for texts in THEMES.values() for text in texts]
OWNERS = np.repeat(np.arange(len(THEMES)), [len(texts) for texts in THEMES.values()])


@pytest.fixture(scope="module")
def model():
    return ntma.TopicModel(5, preset="offline", settings={"max_steps": 1}).fit(TEXTS)


def names(model, texts=TEXTS, owners=OWNERS, n_topics=5, language="en", taken=(), **keywords):
    features = model.read_passages(texts)
    strengths = sparse.csr_matrix(np.eye(n_topics)[np.asarray(owners, dtype=int)[features.passages.rows]])
    wording = Wording(texts, model.fitted_.mentions.space, model.read_passages, language.split(), **keywords)
    found = name_topics(wording, features, strengths, taken)
    return [name.text for name in found]


def test_names_are_noun_phrases_of_the_texts_in_any_order(model):
    found = names(model)
    assert found[1] in ("Showers and toilets", "Toilets and showers")
    assert [found[0], *found[2:]] == ["Waiting times", "Declined card", "ATM", "Nothing"]
    assert names(model, TEXTS[::-1], OWNERS[::-1]) == found


def test_ignored_words_and_names_in_use_are_avoided(model):
    found = names(model, ignored="toilets; waiting time", taken=["atm"])
    assert found[1] == "Showers"
    assert "aiting" not in found[0]
    assert found[3] != "ATM"


def named(themes, **keywords):
    texts = [text for theme in themes for text in theme]
    model = ntma.TopicModel(2, preset="offline", settings={"max_steps": 1}).fit(texts)
    owners = np.repeat(np.arange(len(themes)), [*map(len, themes)])
    return names(model, texts, owners, len(themes), **keywords)


def test_what_goes_without_saying_is_no_part_of_a_name():
    themes = [sentences("the hotel gym was", "shut|tiny|hot|new|dark"), THEMES["ATM"]]
    assert named(themes)[0] == "Hotel gym"
    assert named(themes, understood=["hotel"])[0] == "Gym"


def test_names_are_nouns_that_cover_their_topics():
    fares = sentences("the bus fares are|the train fares are|the tram fares are", "steep|rising|unfair|odd")
    quality = [*sentences("they were very efficient", "today|again|too|there"), "such efficiency"]
    found = named([fares, quality, THEMES["ATM"]])
    assert found[0] == "Fares"
    assert found[1] == "Efficiency"


def test_a_grab_bag_gets_no_confident_name():
    things = [
        "kettle",
        "uncle",
        "violin",
        "harbour",
        "pencil",
        "monsoon",
        "ladder",
        "quilt",
        "orchard",
        "zebra",
        "jigsaw",
        "fudge",
    ]
    bag = [f"{article} {thing}" for thing in things for article in ("the", "my")]
    found = named([bag, *(THEMES[name] for name in ("ATM", "Waiting times", "Declined card"))])
    assert [name.startswith("Mixed: ") for name in found] == [True, False, False, False]


def test_a_heading_names_several_of_its_topics():
    def heading(*shorts):
        members = [TopicName(s.title(), (s,)) for s in shorts]
        return name_heading(members, "en")

    assert heading("wifi", "newspapers") == "Wifi and newspapers"
    assert heading("cards", "virtual cards", "PIN", "fees", "limits") == "Cards, PIN and fees"
    assert heading("cards", "virtual cards") == "Cards"
    assert heading("helpfulness", "help") == "Helpfulness"


def test_no_contact_or_markup_becomes_a_name(model):
    texts = [
        f"@acme {word} zoe@frob.example 020 7946 0958 [~jsmith]" for word in ("refund", "refund", "late")
    ]
    assert names(model, texts, [0, 0, 0], 1) == ["Refund"]


def test_a_name_carries_no_verdict_that_most_of_its_passages_lack():
    comfortable = sentences("the comfortable seating was", "there|free|upstairs|taken|blue|new")
    plain = sentences("the seating was", "hard|gone|red|old|low")
    assert named([comfortable, THEMES["ATM"]])[0] == "Comfortable seating"
    assert named([comfortable + plain, THEMES["ATM"]])[0] == "Seating"


def test_a_mixed_corpus_is_named_in_its_first_language():
    english = sentences(
        "we think that the breakfast was", "served too late|rather cold|very fresh|far too small"
    )
    german = sentences(
        "ich finde, das Frühstück war", "viel zu spät|leider kalt|sehr frisch|zu klein|zu teuer"
    )
    themes = [english + german, THEMES["ATM"]]
    assert named(themes, language="en de")[0] == "Breakfast"
    assert named(themes, language="de en")[0] == "Frühstück"


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.text("ab the.房间 1", max_size=12), st.integers(0, 2)), min_size=1, max_size=6))
def test_every_topic_gets_a_name_of_its_own(model, rows):
    found = names(model, *map(list, zip(*rows, strict=True)), 3)
    assert len({name.lower() for name in found if name.strip()}) == 3
