"""A made-up customer survey whose findings are known."""

import numpy as np
import pandas as pd

THEMES = {
    "delivery": "parcel courier late delivery tracking driver doorstep shipping",
    "billing": "invoice charge refund payment receipt overcharged billing account",
    "staff": "staff friendly helpful polite assistant smile welcome kind",
    "website": "website login password checkout browser page crash button",
}
SCORES = {"delivery": 2, "billing": 6, "staff": 10, "website": 7}
# What it points at is a path on the test server, so a slip would show as a request and go nowhere.
HOSTILE = "</script><img src=/leak onerror=alert(1)>![](/leak) **b**"


def survey(rows: int = 240, seed: int = 0) -> pd.DataFrame:
    """Delivery lowers the score and belongs to the North; the website grows over the years."""
    random = np.random.default_rng(seed)
    records = []
    for row in range(rows):
        year, region = 2019 + row % 5, ["North", "South"][row % 2]
        odds = np.array([3 if region == "North" else 0.3, 1.5, 1.5, 0.1 + (year - 2019)])
        theme = random.choice(list(THEMES), p=odds / odds.sum())
        words = random.choice(THEMES[theme].split(), 12)
        records.append(
            {
                "comment": f"The {' '.join(words[:6])}, and {' '.join(words[6:])}.",
                # One label in ten is wrong, so that the model has mistakes to show.
                "team": theme if row % 10 != 3 else random.choice(sorted(set(THEMES) - {theme})),
                "score": int(np.clip(SCORES[theme] + random.integers(-2, 3), 0, 10)),
                "tags": theme + ("|urgent" if theme in ("delivery", "billing") else ""),
                "region": region,
                "year": year,
            }
        )
    table = pd.DataFrame(records)
    table.loc[[rows - 2, rows - 1], "comment"] = ["", "n/a"]
    return table


def hostile_survey() -> pd.DataFrame:
    """Markup in a text, a label, a group, and the names of two columns."""
    table = survey(120)
    table["comment"] = HOSTILE + " " + table["comment"]
    table = table.replace({"team": {"delivery": HOSTILE}, "region": {"North": HOSTILE}})
    return table.rename(columns={"team": HOSTILE, "region": f"{HOSTILE} region"})


def topic_about(study, theme: str) -> int:
    return int(study.beta[THEMES[theme].split()].sum(axis=1).idxmax())
