import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ntma.model.splits import folds, hold_out, linked_rows
from ntma.text import tokenize

ROWS = st.lists(
    st.tuples(st.integers(0, 60), st.integers(0, 40), st.sampled_from("aaabbc")), min_size=1, max_size=40
)


def links(texts, units=None):
    return linked_rows(tokenize([f"text {text}" for text in texts]).digests, units)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(ROWS)
def test_units_stay_together_whatever_the_order_of_the_rows(rows):
    texts, units, labels = map(np.array, zip(*rows, strict=True))
    for split in (hold_out, folds):
        sides = split(links(texts, units), labels.tolist())
        assert all(len(set(sides[units == unit])) == 1 for unit in units)
        assert np.array_equal(split(links(texts[::-1], units[::-1]), labels[::-1].tolist()), sides[::-1])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(ROWS)
def test_every_class_keeps_a_row_to_train_on(rows):
    texts, units, labels = map(np.array, zip(*rows, strict=True))
    assert set(labels[~hold_out(links(texts, units), labels.tolist(), fraction=0.5)]) == set(labels)


def test_identical_texts_link_their_units():
    linked = links([*range(20), 0], [*range(20), 1])
    assert linked[0] == linked[1] == linked[20] != linked[2]


def test_a_stock_answer_does_not_chain_every_unit_together():
    linked = links([*range(1, 51), *[0] * 50], [*range(50)] * 2)
    assert hold_out(linked, None).sum() == 20


def test_classes_numbers_and_tags_are_stratified():
    linked, classes = links(range(200)), ["a"] * 150 + ["b"] * 40 + ["c"] * 10
    for labels in (classes, [[name, "x"] for name in classes]):
        held = hold_out(linked, labels)
        assert [held[:150].sum(), held[150:190].sum(), held[190:].sum()] == [30, 8, 2]
    held = hold_out(linked, np.arange(200.0).tolist())
    assert abs(np.flatnonzero(held).mean() - 100) < 4
