"""How well a study agrees with human coders when a language model reads all of it, half, or a quarter.

python -m benchmarks.language_model DATA                 # plays back a large model's recorded codes
python -m benchmarks.language_model DATA --server ADDRESS --model NAME --rows 60   # asks a real one
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import matthews_corrcoef

import ntma
from ntma.text.contacts import mask_contacts

CORPORA = ("nhs_feedback", "airline_complaints", "climate_en")
N_ROWS = 1_200
SHARES = {"every row": 1, "half": 0.5, "a quarter": 0.25}


class Playback:
    name = "recorded"

    def __init__(self, texts: pd.Series, recording: Path) -> None:
        recorded = pd.read_csv(recording, keep_default_na=False)["codes"].str.split("|")
        self.codes = dict(zip(map(mask_contacts, texts), recorded, strict=True))

    def code(self, texts: list[str], frame: pd.DataFrame) -> list[list[dict[str, Any]]]:
        return [[{"topic": t} for t in frame.index[frame["name"].isin(self.codes[text])]] for text in texts]


def human_codes(table: pd.DataFrame) -> pd.DataFrame:
    """Rows by the codes that at least 2% of them carry."""
    given = table["codes"].fillna("").str.split("|")
    uses = Counter(code for codes in given for code in codes if code)
    common = sorted(code for code, n in uses.items() if n >= 0.02 * len(table))
    return pd.DataFrame({code: [code in codes for codes in given] for code in common})


def trained(texts: pd.Series, names: list[str], folder: Path) -> ntma.Study:
    corpus = ntma.read_corpus(texts.to_frame(), text="text", label=None, non_answers=[])
    return ntma.Study.train(corpus, folder, code_frame=names, n_topics=len(names))


def agreement(truth: pd.DataFrame, mentioned: pd.DataFrame) -> float:
    """The mean Matthews correlation over the codes that these rows carry."""
    used = [topic for topic, code in enumerate(truth) if truth[code].any()]
    return float(np.mean([matthews_corrcoef(truth.iloc[:, topic], mentioned[topic]) for topic in used]))


def played_back(study: ntma.Study, truth: pd.DataFrame, coder: Playback) -> dict[str, float]:
    """The learner's settings were chosen on the even rows, so the odd ones are also scored alone."""
    figures = {"Names alone": agreement(truth, study.mentioned)}
    for words, share in SHARES.items():
        study.code_with(coder, share)
        figures[f"It reads {words}"] = agreement(truth, study.mentioned)
        figures[f"It reads {words}, odd rows"] = agreement(truth[1::2], study.mentioned[1::2])
        study.undo()
    return figures


def asked(study: ntma.Study, truth: pd.DataFrame, coder: ntma.LanguageModel, n_rows: int) -> dict[str, float]:
    """The model and the detectors on the same first rows. A row that fails stays with the detectors."""
    detected = study.mentioned[:n_rows]
    read = detected.copy()
    texts = study.documents["text"][:n_rows].tolist()
    coded = coder.code(texts, study.code_frame)
    for row, codes in enumerate(coded):
        if codes is not None:
            read.iloc[row] = read.columns.isin([code["topic"] for code in codes])
    return {
        "Rows": n_rows,
        "Rows failed": coded.count(None),
        "Names alone": agreement(truth[:n_rows], detected),
        coder.name: agreement(truth[:n_rows], read),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of reference corpora")
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--server", help="the address of a server on this computer")
    parser.add_argument("--model")
    parser.add_argument("--rows", type=int, default=60, help="that a real model reads")
    arguments = parser.parse_args()
    figures = {}
    for name in arguments.corpora:
        table = pd.read_parquet(arguments.data / "coded" / f"{name}.parquet").head(N_ROWS)
        truth = human_codes(table)
        with tempfile.TemporaryDirectory() as folder:
            study = trained(table["text"], list(truth), Path(folder, "study"))
            if arguments.server:
                model = ntma.LanguageModel(arguments.server, arguments.model)
                figures[name] = asked(study, truth, model, arguments.rows)
            else:
                recorded = Playback(table["text"], arguments.data / "model_labelled" / f"{name}.csv")
                figures[name] = played_back(study, truth, recorded)
    results = pd.DataFrame(figures)
    print(results.assign(Mean=results.mean(axis=1)).round(3).to_string())


if __name__ == "__main__":
    main()
