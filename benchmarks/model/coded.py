"""The sections that judge topics against texts that people coded, or whose themes are known."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.stats import beta

from benchmarks.model.bench import Bench
from benchmarks.model.quality import Row
from ntma import Study, TopicModel, read_corpus
from ntma.analysis.checking import checked_count
from ntma.topics.features import unit

CODED = (
    "nhs_feedback",
    "anes_problems",
    "airline_complaints",
    "banking26",
    "restaurant_sentences",
    "restaurant_reviews",
)
SURVEYS = ("climate_en", "poverty", "concerns_de")  # no default was chosen on the last two
N_LEADING = 8
NAMED = ("nhs_feedback", "airline_complaints", "restaurant_sentences", "banking26")  # their codes have names
N_ROWS = 1_200
N_FEW_ROWS = 300
N_REVIEWED = 100
N_SIMULATIONS = 200
# As reviewers word each subject of a lounge.
SUBJECTS = {
    "food": r"\bfoods?\b|\bmeals?\b|\bsnacks?\b",
    "drinks": r"\bdrinks?\b|\bbeverages?\b",
    "staff": r"\bstaff\b",
    "wifi": r"\bwi[- ]?fi\b",
    "seating": r"\bseat(?:s|ing)?\b",
    "washrooms": r"\btoilets?\b|\b(?:wash|bath|rest) ?rooms?\b",
}


@dataclass(frozen=True)
class Coded:
    texts: list[str]
    codes: list[str]  # those that at least 2% of the texts carry
    truth: np.ndarray  # texts × codes

    @classmethod
    def read(cls, bench: Bench, name: str, n_rows: int = N_ROWS) -> "Coded":
        table = pd.read_parquet(bench.data / "coded" / f"{name}.parquet").head(n_rows)
        given = [set(filter(None, codes.split("|"))) for codes in table["codes"].fillna("")]
        uses = Counter(code for codes in given for code in codes)
        codes = sorted(code for code, n in uses.items() if n >= 0.02 * len(table))
        return cls(table["text"].tolist(), codes, np.array([[c in own for c in codes] for own in given]))

    @property
    def n_topics(self) -> int:
        return max(12 if len(self.texts) <= N_FEW_ROWS else 20, len(self.codes))

    @property
    def names(self) -> list[str]:
        return [code.replace("_", " ") for code in self.codes]

    def agreement(self, mentioned: np.ndarray) -> float:
        return float(matthews(self.truth, mentioned).max(axis=1).mean())

    def leading_agreement(self, subjects: np.ndarray) -> float:
        """Of the largest subjects, each paired with a code of its own. Junk and repeats find none."""
        leading = np.argsort(-subjects.sum(axis=0), kind="stable")[: min(N_LEADING, len(self.codes))]
        correlations = matthews(self.truth, subjects[:, leading])
        return float(correlations[linear_sum_assignment(correlations, maximize=True)].mean())


def matthews(truth: np.ndarray, mentioned: np.ndarray) -> np.ndarray:
    """Of each column of one with each column of the other."""
    left, right = (unit((side - side.mean(axis=0)).T) for side in (truth, mentioned))
    return left @ right.T


def own_agreement(
    bench: Bench, name: str, n_rows: int, preset: str, fixed: bool, seed: int
) -> dict[str, float]:
    coded = Coded.read(bench, name, n_rows)
    model = TopicModel(coded.n_topics if fixed else None, preset=preset, random_state=seed).fit(coded.texts)
    return {"agreement": coded.agreement(model.mentions(coded.texts)), "n_topics": model.n_topics_}


def _with_mean(figures: dict[str, float]) -> Row:
    return figures | {"Mean": float(np.mean(list(figures.values())))}


def agreement(bench: Bench) -> Iterator[Row]:
    systems = {
        "ntma": ("default", True),
        "ntma, choosing K": ("default", False),
        "ntma `offline`": ("offline", True),
    }
    for system, options in systems.items():
        found = {name: bench.mean(own_agreement, name, N_ROWS, *options) for name in CODED}
        few = [bench.mean(own_agreement, name, N_FEW_ROWS, *options)["agreement"] for name in CODED]
        row = _with_mean({name: figures["agreement"] for name, figures in found.items()})
        most = max(round(figures["n_topics"]) for figures in found.values())
        yield {"System": system} | row | {"Mean at 300": float(np.mean(few)), "Largest K": most}
    if bench.peers_python:
        yield from _peer_agreement(bench)


def _peer_agreement(bench: Bench) -> Iterator[Row]:
    """A peer with several rules for a mention gets, for each corpus, the one that scores best."""
    corpora = {f"{name} {n}": Coded.read(bench, name, n) for name in CODED for n in (N_ROWS, N_FEW_ROWS)}
    job = {key: {"texts": coded.texts, "n_topics": coded.n_topics} for key, coded in corpora.items()}
    found = bench.run_peer("coded", {"method": "coded", "arguments": [job, bench.seeds]})
    for system in ("BERTopic", "k-means on texts", "Turftopic SensTopic"):
        scores = {
            key: float(np.mean([max(map(coded.agreement, rules)) for rules in found[f"{system} {key}"]]))
            for key, coded in corpora.items()
        }
        few = float(np.mean([scores[f"{name} {N_FEW_ROWS}"] for name in CODED]))
        row = _with_mean({name: scores[f"{name} {N_ROWS}"] for name in CODED})
        yield {"System": system} | row | {"Mean at 300": few}


def _trained(texts: list[str], folder: str, **options: Any) -> Study:
    corpus = read_corpus(pd.DataFrame({"text": texts}), text="text", label=None, non_answers=[])
    return Study.train(corpus, Path(folder) / "study", **options)


def page_one_fit(bench: Bench, name: str, seed: int) -> dict[str, float]:
    """With default settings. The same texts are also read with the next seed."""
    coded = Coded.read(bench, name)

    def subjects(seed: int) -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            study = _trained(coded.texts, folder, random_state=seed)
            return study.mentioned.loc[:, study.topics["is_subject"]].to_numpy()

    first = subjects(seed)
    return {
        "Leading subjects, one to one": coded.leading_agreement(first),
        "Subjects a text, against the coders'": float(first.sum() / coded.truth.sum()),
        "Leading counts that another seed moves": _moved(first, subjects(seed + 1)),
    }


def _moved(first: np.ndarray, second: np.ndarray) -> float:
    """The share of the leading counts whose best match differs by more than their sampling error."""
    leading = first[:, np.argsort(-first.sum(axis=0), kind="stable")[:N_LEADING]]
    counts = leading.sum(axis=0)
    others = second.sum(axis=0)[matthews(leading, second).argmax(axis=1)]
    return float(np.mean(np.abs(counts - others) > 1.96 * np.sqrt(counts * (1 - counts / len(first)))))


def page_one(bench: Bench) -> Iterator[Row]:
    found = {name: bench.mean(page_one_fit, name) for name in CODED}
    for measure in found[CODED[0]]:
        yield {"Measure": measure} | _with_mean({name: figures[measure] for name, figures in found.items()})


def surveys(bench: Bench) -> Iterator[Row]:
    found = {name: bench.mean(own_agreement, name, N_ROWS, "default", True) for name in SURVEYS}
    yield {"System": "ntma"} | _with_mean({name: figures["agreement"] for name, figures in found.items()})


def reviewed_frame(bench: Bench, name: str, seed: int) -> dict[str, float]:
    """The coders' answers stand in for a reviewer's. Then the reviewed rows are left out of the score."""
    coded = Coded.read(bench, name)
    with tempfile.TemporaryDirectory() as folder:
        study = _trained(
            coded.texts, folder, code_frame=coded.names, n_topics=len(coded.codes), random_state=seed
        )
        proposed = study.mentioned.to_numpy()
        for _ in range(N_REVIEWED // 20):
            for row in study.to_review(20).tolist():
                study.review(row, np.flatnonzero(coded.truth[row]).tolist())
        rest = ~study.reviewed.to_numpy()
        taught = study.mentioned.to_numpy()
    return {
        "Names alone": float(np.diag(matthews(coded.truth, proposed)).mean()),
        "After 100 rows": float(np.diag(matthews(coded.truth[rest], taught[rest])).mean()),
    } | _simulated_checks(coded.truth[rest], taught[rest], seed)


def _simulated_checks(truth: np.ndarray, proposed: np.ndarray, seed: int) -> dict[str, float]:
    """The sample alone gets Jeffreys' interval too, for the same unreviewed rows."""
    rng = np.random.default_rng(seed)
    found = {}
    for n in (20, 100):
        covered = []
        widths = []
        plain = []
        for code in np.resize(np.arange(truth.shape[1]), N_SIMULATIONS):
            sample = rng.choice(len(truth), n, replace=False)
            hits = truth[sample, code]
            count = checked_count(proposed[:, code], sample, hits)
            covered.append(count.low <= truth[:, code].sum() <= count.high)
            widths.append(count.high - count.low)
            draws = rng.binomial(len(truth) - n, beta.rvs(hits.sum() + 0.5, n - hits.sum() + 0.5, size=4_000))
            plain.append(np.ptp(np.quantile(draws, [0.025, 0.975])))
        found[f"Coverage, {n} checked"] = float(np.mean(covered))
        found[f"Width against the sample alone, {n} checked"] = float(np.mean(widths) / np.mean(plain))
    return found


def code_frames(bench: Bench) -> Iterator[Row]:
    found = {name: bench.mean(reviewed_frame, name) for name in NAMED}
    for measure in found[NAMED[0]]:
        yield {"Measure": measure} | _with_mean({name: figures[measure] for name, figures in found.items()})


def planted_fit(bench: Bench, preset: str, seed: int) -> dict[str, float]:
    table = pd.read_csv(bench.data / "planted_survey.csv", keep_default_na=False)
    with tempfile.TemporaryDirectory() as folder:
        corpus = read_corpus(table.drop(columns="theme"), text="comment", label="score")
        study = Study.train(corpus, Path(folder) / "study", preset=preset, random_state=seed)
        mentioned = study.mentioned.to_numpy()
        answers = study.answers.to_numpy()
    truth = pd.get_dummies(table["theme"][answers]).to_numpy()
    counts = mentioned.sum(axis=0)[matthews(truth, mentioned[answers]).argmax(axis=1)]
    return {
        "Topics": mentioned.shape[1],
        "Worst count error": float(np.abs(counts / truth.sum(axis=0) - 1).max()),
    }


def planted(bench: Bench) -> Iterator[Row]:
    for preset in ("default", "offline"):
        yield {"Preset": preset} | bench.mean(planted_fit, preset)


def lounge_fit(bench: Bench, seed: int) -> dict[str, float]:
    texts = pd.read_parquet(bench.data / "lounge_reviews.parquet")["text"].tolist()
    mentioned = TopicModel(random_state=seed).fit(texts).mentions(texts)
    named = np.array([[bool(re.search(words, text, re.I)) for words in SUBJECTS.values()] for text in texts])
    found = mentioned[:, matthews(named, mentioned).argmax(axis=1)]
    return dict(zip(SUBJECTS, ((found & named).sum(axis=0) / named.sum(axis=0)).tolist(), strict=True))


def lounge(bench: Bench) -> Iterator[Row]:
    yield {"Of the reviews that name it": "counted under one topic"} | bench.mean(lounge_fit)


def one_model_fit(bench: Bench, path: str, column: str, seed: int) -> dict[str, float]:
    table = pd.read_parquet(bench.data / path).dropna(subset=[column])
    (train, y), (test, test_y) = (
        (part["text"].tolist(), part[column].astype(float).tolist())
        for part in (table[:N_ROWS], table[N_ROWS : N_ROWS + 1_800])
    )
    model = TopicModel(task="regression", random_state=seed).fit(train, y)
    read = model.read(test)
    mentioned = model.mentions(read)
    largest = model.transform(read).argmax(axis=1)
    return {
        "R²": model.score(read, test_y),
        "Largest share is mentioned": float(
            mentioned[np.arange(len(test)), largest][mentioned.any(axis=1)].mean()
        ),
    }


def one_model(bench: Bench) -> Iterator[Row]:
    for path, column in (("coded/nhs_feedback.parquet", "tone"), ("lounge_reviews.parquet", "rating")):
        yield {"Outcome": f"`{Path(path).stem}`, {column}"} | bench.mean(one_model_fit, path, column)
