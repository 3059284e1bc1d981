import numpy as np
import pytest

from ntma.topics.questions import guess_tone

PLAIN = ["Documentation", "Pricing", None, "The search"] * 30
THANKS = ["Nothing, it was excellent", "Lovely staff", "Parking"] * 60
FAULTS = ["They lost my bag", "No reply for a week", "Rude agent", "The form"] * 30


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What do you like least?", "complaints"),
        ("What did you like least about the course?", "complaints"),
        ("What didn’t you like about it?", "complaints"),
        ("What could we do better?", "complaints"),
        ("What problems did you encounter?", "complaints"),
        ("Was können wir verbessern?", "complaints"),
        ("您有什么不满意的地方？", "complaints"),
        ("What did you like most?", "praise"),
        ("what_went_well", "praise"),
        ("¿Qué es lo que más le gusta?", "praise"),
        ("What do you like and dislike?", "varied"),
        ("Why did you give this score?", "varied"),
        ("Name at least one brand", "varied"),
        ("What is the most important problem facing the country?", "varied"),
        ("", "varied"),
    ],
)
def test_the_wording_decides_for_plain_answers(question, expected):
    assert guess_tone(question, PLAIN) == expected


def test_the_answers_can_decide_or_gainsay_the_wording():
    assert guess_tone("comment", FAULTS) == "complaints"
    assert guess_tone("comment", THANKS) == "praise"
    assert guess_tone("comment", FAULTS + THANKS) == "varied"
    assert guess_tone("comment", FAULTS[:4]) == "varied"
    assert guess_tone("How could we improve?", THANKS) == "varied"
    assert guess_tone("comment", ["No hay nada mejor que este hotel", "No puedo pedir más"] * 60) == "varied"
    assert guess_tone("comment", []) == "varied"


def test_the_encoders_reading_comes_before_the_words():
    assert guess_tone("comment", THANKS, np.array([-0.9, np.nan] * 100)) == "complaints"
    assert guess_tone("abstract", PLAIN, np.zeros(100), holds_opinions=False) == "off"
    assert guess_tone("What do you like least?", PLAIN, np.zeros(100), holds_opinions=False) == "complaints"
