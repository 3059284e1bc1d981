import numpy as np
import pytest

from ntma.analysis.novelty import new_themes
from ntma.topics.features import unit


def passages(subjects, seed):
    noise = unit(np.random.default_rng(seed).standard_normal((len(subjects), 200)))
    return unit(np.eye(200)[subjects] + 0.8 * noise)


@pytest.mark.parametrize("seed", range(5))
def test_two_sets_from_one_source_have_no_new_theme(seed):
    vectors, rows = passages(np.random.default_rng(seed).integers(60, size=900), seed), np.arange(900)
    assert not list(new_themes(vectors, rows, rows >= 600, widen=True))


@pytest.mark.parametrize("n", [15, 900])
def test_a_new_theme_holds_exactly_its_passages_however_sure_it_is(n):
    subjects = np.append(np.arange(2400) % 20, [99] * n)
    vectors, rows = passages(subjects, 0), np.arange(len(subjects))
    (theme,) = new_themes(vectors, rows, rows >= 2200, widen=True)
    assert np.array_equal(theme.nearness(vectors) > 0, subjects == 99)


def test_one_text_that_repeats_itself_is_no_theme():
    subjects, rows = np.append(np.arange(400) % 20, [99] * 30), np.arange(430).clip(max=400)
    assert not list(new_themes(passages(subjects, 0), rows, rows >= 300, widen=True))
