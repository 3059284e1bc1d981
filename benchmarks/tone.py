"""How well the tone of mentions agrees with writers' own ratings and with coders. No model sees either.

python -m benchmarks.tone DATA     # the folder of reference corpora
python -m benchmarks.tone --write  # learn the default encoders' layers again, after a change to the examples
"""

import argparse
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import save_file

import ntma
from ntma.model import hub
from ntma.model.pretrained import open_encoder
from ntma.model.tone_learning import SHIPPED, SHIPPED_REPEATS, learn_layers

# A subject's topic is the one that the most uses of these words fall in.
SUBJECTS = {
    "catering_rating": "food",
    "wifi_connectivity_rating": "wifi internet",
    "staff_service_rating": "staff",
    "washrooms_rating": "toilet toilets shower showers",
    "comfort_rating": "seat seats seating chairs",
    "bar_beverages_rating": "drink drinks wine",
}


def write_layers() -> None:
    arrays = {}
    for encoder in (hub.ENGLISH, hub.MULTILINGUAL):
        hub.download(encoder)
        with ThreadPoolExecutor(1) as pool:
            layers = learn_layers(open_encoder(encoder), pool, SHIPPED_REPEATS)
        for name, array in layers._asdict().items():
            arrays[f"{encoder.name}/{name}"] = array.astype(np.float16)
    save_file(arrays, SHIPPED)


@contextmanager
def study_of(table: pd.DataFrame, seed: int) -> Iterator[ntma.Study]:
    with tempfile.TemporaryDirectory() as folder:
        corpus = ntma.read_corpus(table[["text"]], text="text")
        yield ntma.Study.train(corpus, Path(folder) / "study", random_state=seed)


def mentions(study: ntma.Study, topic: int, rating: pd.Series) -> pd.DataFrame:
    """Of the odd rows. The cuts and the examples were chosen on the even ones."""
    assert study.tone is not None
    table = pd.DataFrame({"feeling": study.feelings[topic], "tone": study.tone[topic], "rating": rating})
    return table.iloc[1::2].dropna().assign(topic=topic, setting=study.tone_setting)


def by_subject(reviews: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Against each reviewer's own rating of the subject."""
    with study_of(reviews, seed) as study:
        tables = []
        for column, words in SUBJECTS.items():
            uses = study.beta.filter(words.split()).sum(axis=1) * study.topics["share"]
            tables.append(mentions(study, uses.idxmax(), reviews[column]))
    return pd.concat(tables)


def by_text(table: pd.DataFrame, rating: pd.Series, seed: int) -> pd.DataFrame:
    """Against a verdict on the whole text, though a good review may hold a true complaint."""
    with study_of(table, seed) as study:
        return pd.concat([mentions(study, topic, rating) for topic in study.topics.index])


def figures(table: pd.DataFrame) -> dict[str, object]:
    complains = table["feeling"].isin(["complaint", "mixed"])
    praises = table["feeling"].isin(["praise", "mixed"])
    is_low = table["rating"] <= 2
    is_high = table["rating"] >= 4
    return {
        "Guess": table["setting"].iloc[0],
        "Mentions": len(table),
        "Complaints, if rated low": complains[is_low].mean(),
        "Complaints, if rated high": complains[is_high].mean(),
        "Praise, if rated high": praises[is_high].mean(),
        "Praise, if rated low": praises[is_low].mean(),
        "Correlation": table["tone"].corr(table["rating"]) if is_high.any() else np.nan,
    }


def measured(data: Path, seed: int) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "lounge_reviews", by_subject(pd.read_parquet(data / "lounge_reviews.parquet"), seed)
    nhs = pd.read_parquet(data / "coded/nhs_feedback.parquet").head(1500)
    yield "nhs_feedback", by_text(nhs, nhs["tone"], seed)
    airline = pd.read_parquet(data / "coded/airline_complaints.parquet").head(1200)
    yield "airline_complaints", by_text(airline, pd.Series(1, airline.index), seed)
    hotels = pd.read_parquet(data / "zh_chnsenticorp.parquet").query("split == 'test'")
    hotels = hotels.sample(600, random_state=0).reset_index()
    yield "zh_chnsenticorp", by_text(hotels, hotels["label"].map({"neg": 1, "pos": 5}), seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("data", nargs="?", type=Path)
    task.add_argument("--write", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.write:
        write_layers()
        return
    rows = {name: figures(table) for name, table in measured(arguments.data, arguments.seed)}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("Corpus").reset_index().round(3)
    for row in (table.columns, ["---"] * table.shape[1], *table.to_numpy()):
        print("|", " | ".join(map(str, row)), "|")


if __name__ == "__main__":
    main()
