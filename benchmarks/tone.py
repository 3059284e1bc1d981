"""How well a topic's tone follows the reviewer's own rating of that subject.

python -m benchmarks.tone DATA     # the folder with lounge_reviews.parquet
python -m benchmarks.tone --write  # learn the default encoders' probes again, after a change to the templates
"""

import argparse
import json
import tempfile
from pathlib import Path

import pandas as pd

import ntma
from ntma.model import hub
from ntma.model.pretrained import open_encoder
from ntma.topics.tone import LEARNED, Tone

# A subject's topic is the one that the most uses of these words fall in. No rating is seen in training.
SUBJECTS = {
    "catering_rating": "food",
    "wifi_connectivity_rating": "wifi internet",
    "staff_service_rating": "staff",
    "washrooms_rating": "toilet toilets shower showers",
    "comfort_rating": "seat seats seating chairs",
    "bar_beverages_rating": "drink drinks wine",
}


def write_probes() -> None:
    learned = {}
    for encoder in (hub.ENGLISH, hub.MULTILINGUAL):
        hub.download(encoder)
        tone = Tone.learn(open_encoder(encoder).embed)
        arrays = {"weights": tone.weights, "bias": tone.bias}
        learned[encoder.name] = {
            name: array.astype(float).round(4).tolist() for name, array in arrays.items()
        }
    LEARNED.write_text(json.dumps(learned) + "\n", "utf-8")


def correlations(reviews: pd.DataFrame, seed: int) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        corpus = ntma.read_corpus(reviews[["text"]], text="text")
        study = ntma.Study.train(corpus, Path(folder) / "study", random_state=seed)
        assert study.tone is not None
        rows = {}
        for column, words in SUBJECTS.items():
            uses = study.beta.filter(words.split()).sum(axis=1) * study.topics["share"]
            tone = study.tone[topic := uses.idxmax()]
            rows[column] = (study.topics.loc[topic, "name"], tone.count(), tone.corr(reviews[column]))
    return pd.DataFrame.from_dict(rows, orient="index", columns=["topic", "reviews", "correlation"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("data", nargs="?", type=Path)
    task.add_argument("--write", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.write:
        return write_probes()
    reviews = pd.read_parquet(arguments.data / "lounge_reviews.parquet")
    tables = [correlations(reviews, seed) for seed in range(arguments.seeds)]
    means = pd.concat(tables).groupby(level=0, sort=False)["correlation"].mean()
    print(f"| {' | '.join(means.index)} | Mean |\n{'|---' * (len(means) + 1)}|")
    print("|", " | ".join(f"{value:.2f}" for value in (*means, means.mean())), "|")


if __name__ == "__main__":
    main()
