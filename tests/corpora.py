"""Corpora whose true topics are known."""

from dataclasses import dataclass

import numpy as np

THEMES = {
    "delivery": "parcel courier van depot shipping tracking doorstep driver box postage",
    "price": "cost expensive cheap discount invoice refund voucher budget fee bargain",
    "staff": "friendly rude manager cashier polite helpful waiter trained smile attitude",
    "website": "login password browser checkout page button loading crash menu search",
}
FILLERS = ["the", "and", "was", "very", "not", "my", "it"]


@dataclass
class Planted:
    texts: list
    themes: list
    ratings: list
    tags: list


def planted(n=240, words=20, seed=0):
    """Each text is mostly one theme with a little of a second. Its rating follows the first."""
    rng, names = np.random.default_rng(seed), list(THEMES)
    corpus = Planted([], [], [], [])
    for _ in range(n):
        first, second = rng.choice(len(names), 2, replace=False)
        pools = [THEMES[names[first]].split(), THEMES[names[second]].split(), FILLERS]
        mixed = rng.random() < 0.3
        picks = rng.choice(3, words, p=[0.55, 0.25, 0.2] if mixed else [0.8, 0, 0.2])
        corpus.texts.append(" ".join(rng.choice(pools[pick]) for pick in picks).capitalize() + ".")
        corpus.themes.append(names[first])
        corpus.ratings.append(float(2 * first + rng.normal(0, 0.3)))
        corpus.tags.append(sorted(names[theme] for theme in (first, second)[: 1 + mixed]))
    return corpus
