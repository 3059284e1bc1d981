import pandas as pd
import pytest

from ntma.corpus.code_columns import find_code_columns

TEXTS = ["The parcel was late", "Too dear, and late", "Nothing much", "Not coded yet"]
LAYOUTS = {
    "tags": {"Codes": ["Delivery", "Delivery|Price, fees", "[]", None]},
    "numbered": {
        "Code 1": ["Delivery", "Delivery", None, None],
        "Tone 1": ["bad", "bad", None, None],
        "Code 2": [None, "Price, fees", None, None],
        "Code 3": [None] * 4,
    },
    "ticks": {"Delivery": [1, 1, 0, None], "Price, fees": ["", "x", "", None]},
}


@pytest.mark.parametrize("topics", [(), ("Delivery", "Price, fees")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_codes(layout, topics):
    frame = pd.DataFrame({"Finished": [1, 1, 0, 1], "text": TEXTS, **LAYOUTS[layout]})
    found = find_code_columns(frame, topics)[0]
    assert found.layout == layout
    first, second, third, last = found.read(frame)
    assert (first, second, last) == (["Delivery"], ["Delivery", "Price, fees"], None)
    assert not third


def test_known_topics_choose_among_sets_and_keep_their_commas():
    ticked = {"Q1_a": [1, 0, 0, 1], "Q1_b": [0, 1, 1, 1]}
    frame = pd.DataFrame({**ticked, "text": TEXTS, "Ann": ["Price, fees", "Delivery", "Price, fees", None]})
    assert [found.name for found in find_code_columns(frame)] == ["Q1_a to Q1_b"]
    best = find_code_columns(frame, ["Delivery", "Price, fees"])[0]
    assert best.read(frame) == [["Price, fees"], ["Delivery"], ["Price, fees"], None]
