"""A made-up customer survey whose themes, drivers, group differences and trend are known."""

import numpy as np
import pandas as pd

from ntma import read_corpus

THEMES = {
    "delivery": "parcel courier delivery driver package tracking doorstep shipping depot van postage arrival",
    "billing": "invoice refund payment charge fee receipt overcharged discount price debit tariff voucher",
    "staff": "staff friendly helpful polite manager assistant smile advice greeting cashier patient welcome",
    "website": "website login password browser checkout page link crash menu button account screen",
}
RATING_EFFECT = np.array([-4.0, 0.0, 4.0, 0.0])
BLANK, NON_ANSWER = 3, 4
QUICK = {"preset": "offline", "settings": {"max_steps": 40}}


def survey(n=360, seed=0):
    """Delivery lowers the rating and staff raises it; the North writes of billing; the website grows."""
    rng, words = np.random.default_rng(seed), [theme.split() for theme in THEMES.values()]
    north, year = rng.random(n) < 0.5, rng.integers(2018, 2024, n)
    odds = np.column_stack([np.ones(n), 0.4 + 2 * north, np.ones(n), 0.1 + 0.5 * (year - 2018)])
    main = np.array([rng.choice(4, p=row / row.sum()) for row in odds])
    shares = 0.85 * np.eye(4)[main] + 0.15 * rng.dirichlet([0.2] * 4, n)
    texts = [" ".join(rng.choice(words[k]) for k in rng.choice(4, 12, p=row)) + "." for row in shares]
    texts[BLANK], texts[NON_ANSWER] = " ", "n/a"
    names = np.array(list(THEMES))
    return pd.DataFrame(
        {
            "id": [f"{row:04}" for row in range(n)],
            "comment": texts,
            "theme": names[main],
            "tags": [f"{names[k]}|{'south' if k % 2 else 'odd'}" if k else names[k] for k in main],
            "rating": (6 + shares @ RATING_EFFECT + rng.normal(0, 1, n)).round().clip(0, 10),
            "region": np.where(north, "North", "South"),
            "wave": rng.choice(["wave 1", "wave 2", "wave 10"], n),
            "year": year,
            "household": [f"h{unit}" for unit in rng.integers(0, n // 2, n)],
            "weight": rng.uniform(0.5, 2, n).round(2),
        }
    )


def corpus_of(table, **roles):
    defaults = {"text": "comment", "label": None, "date": None, "unit": None, "segments": []}
    return read_corpus(table, **defaults | roles)


def topic_of(study, theme):
    words = set(THEMES[theme].split())
    return study.topics["words"].map(lambda top: len(words & set(top))).idxmax()
