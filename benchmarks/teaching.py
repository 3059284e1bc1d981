"""What added codes count, and what one correction moves."""

import argparse
import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.model.coded import NAMED
from ntma import Study, read_corpus

N_RULINGS = 60
# A name, a description, examples, and the wording by which a review is taken to say it.
NARROW_CODES = [
    (
        "Food ran out",
        "The food had run out or was not refilled",
        ["The buffet was empty and nobody refilled it", "They ran out of hot food"],
        r"(ran|run|running|runs) out|replenish|refill|re-?stock|topped up|(nothing|food) left"
        r"|empty (tray|dish|plate|buffet|contain)",
    ),
    ("Slow wifi", "The internet connection was slow", ["The wifi was very slow"], r"\bslow|weak|sluggish"),
    (
        "Rude staff",
        "",
        [],
        r"\brude|unfriendly|surly|arrogant|unhelpful|grumpy|impolite|not (very )?friendly",
    ),
    ("Stale food", "", [], r"stale|dried (out|up)|not fresh|soggy|days? old"),
    ("Champagne", "", [], r"champagne|sparkling|bubbly|prosecco|\bcava\b"),
    # These took no part in choosing the constants.
    ("Cold food", "Hot dishes had gone cold", ["The food was lukewarm"], r"(was|were) cold|luke ?warm|tepid"),
    ("No seats", "Nowhere to sit", ["Could not find a seat"], r"find a (seat|place)|no seat|nowhere to sit"),
    (
        "Warm beer",
        "",
        [],
        r"warm (beer|drink|wine)|(beer|drinks|wine)s? (was|were) warm|not cold|not chilled",
    ),
    ("Wifi password", "", [], r"password|access code|voucher|log ?in|log on"),
    ("Comfortable seats", "", [], r"comf\w+ (\w+ )?(seat|chair|sofa|armch)|(seat|chair)\w* (\w+ ){1,2}comf"),
]


def trained(texts: list[str], folder: Path, **options: object) -> Study:
    corpus = read_corpus(pd.DataFrame({"text": texts}), text="text", label=None, non_answers=[])
    return Study.train(corpus, folder, **options)  # type: ignore[arg-type]


def narrow_codes(study: Study) -> pd.DataFrame:
    texts = study.documents["text"].fillna("")
    figures = []
    for name, description, examples, wording in NARROW_CODES:
        says = np.array([bool(re.search(wording, text, re.I)) for text in texts])
        counted = study.preview_topic(name, description, examples)["row"].unique()
        figures.append((name, says.sum(), len(counted), says[counted].sum()))
    return pd.DataFrame(figures, columns=["Code", "Say it", "Counted", "Both"])


def single_rulings(data: Path, name: str, folder: Path) -> dict[str, object]:
    """The coders' answer for one row is saved and undone. Its effect is on the other rows."""
    table = pd.read_parquet(data / "coded" / f"{name}.parquet").head(1_200)
    codes = table["codes"].fillna("").str.get_dummies("|").drop(columns="", errors="ignore").astype(bool)
    codes = codes.loc[:, codes.mean() >= 0.02]
    names = [code.replace("_", " ") for code in codes]
    study = trained(table["text"].tolist(), folder / name, code_frame=names, n_topics=len(names))
    truth = codes.to_numpy()
    before = study.mentioned.to_numpy()
    confirmed = []
    gains = []
    moved = []
    for row in np.flatnonzero(study.documents["status"] == "ok")[:N_RULINGS].tolist():
        n_moved = study.review(row, np.flatnonzero(truth[row]).tolist())
        if (truth[row] == before[row]).all():
            confirmed.append(n_moved)
        else:
            changes = study.moved_by_last_edit()
            gains.append(np.where(truth[changes["row"], changes["topic"]] == changes["raised"], 1, -1).sum())
            moved.append(n_moved)
        study.undo()
    return {
        "Corpus": name,
        "Most moved by a confirmation": max(confirmed, default=0),
        "Mean moved by a correction": np.mean(moved),
        "Corrections that do net harm": np.mean(np.array(gains) < 0),
        "Mean gain in right codes": np.mean(gains),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of reference corpora")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        reviews = pd.read_parquet(data / "lounge_reviews.parquet")["text"].tolist()
        print(narrow_codes(trained(reviews, Path(scratch, "lounge"))).to_string(index=False))
        rulings = pd.DataFrame([single_rulings(data, name, Path(scratch)) for name in NAMED])
        print(rulings.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
