"""How often a study reports a finding that is not there, and whether it finds one that is.

    python -m benchmarks.false_findings DATA_FOLDER

The texts are real (banking77 and lounge_reviews); labels, segments, dates and the irrelevant topics are made
here, so the truth is known.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ntma import Study, read_corpus
from ntma.analysis.effects import PassageTones, corrected, group_shares
from ntma.analysis.regression import Sample
from ntma.study import Findings
from ntma.study.findings import drivers
from ntma.study.observations import Measure, Observations

Runs = Iterator[tuple[str, str, bool]]  # a row and a column of the table, and whether the run had a finding

MEASURES: tuple[Measure, ...] = ("mentions", "share")
SHUFFLES = 15  # of each kind, for each fit
QUICK = {"preset": "offline", "settings": {"max_steps": 100}}  # for the sake of many fits
PLANTED = {"fee": -1.0, "pin": 1.0}  # what the word adds to a rating whose noise has a deviation of 1
ADDED = -1  # the id of a topic that no model made
ANGRY_WORDS = r"\b(?:poor|bad|terrible|awful|worst|rude|dirty|disappoint\w*|not|no)\b"
IRRELEVANT = (  # subjects, and what is said of them
    (
        "The car park|The parking garage|The multi-storey car park",
        "had terrible narrow parking spaces|charged awful parking fees",
    ),
    (
        "The football match|The football team|The cup final",
        "was ruined by a terrible referee|ended in an awful penalty shootout",
    ),
    (
        "My dentist|The dental clinic|The dental surgeon",
        "did a terrible job on my tooth|gave me an awful toothache",
    ),
    (
        "My mortgage|My home loan|The mortgage lender",
        "has a terrible interest rate|demands awful monthly repayments",
    ),
)


def train(table: pd.DataFrame, task: str, folder: Path, seed: int, **options: Any) -> Study:
    corpus = read_corpus(table, text="text", label="outcome", task=task, date=None, unit=None, segments=[])
    return Study.train(corpus, folder, random_state=seed, overwrite=True, **options)


def has_finding(found: Findings, mark: str = "significant") -> bool:
    tables = found.table, found.by_tone, found.tests, found.changes
    return any(table[mark].any() for table in tables if table is not None and "p" in table)


def null_runs(texts: pd.Series, task: str, folder: Path, seed: int) -> Runs:
    """One fit on a label that has nothing to do with the texts, and many columns compared on it."""
    rng = np.random.default_rng(seed)
    n = len(texts)
    label = rng.choice(5, n, p=[0.05, 0.1, 0.15, 0.3, 0.4])
    segments = {}
    dates = {}
    for shuffle in range(SHUFFLES):
        tied = np.where(rng.random(n) < 0.3, label, rng.permutation(label))
        segments[f"A segment tied only to the label/{shuffle}"] = tied
        segments[f"A random segment/{shuffle}"] = rng.permutation(label)
        segments[f"A random segment of 2% of the rows/{shuffle}"] = (rng.random(n) < 0.02).astype(int)
        dates[f"Random dates: a trend, spike, turn or latest change/{shuffle}"] = rng.integers(2010, 2022, n)
    table = pd.DataFrame({"text": texts.to_numpy(), "outcome": label} | segments | dates)
    study = train(table, task, folder, seed, **QUICK)
    for measure in MEASURES:
        column = f"{n:,} texts, {measure}"
        yield "Drivers of a shuffled label", column, has_finding(study.drivers(measure=measure))
        for name in segments:
            yield name.split("/")[0], column, has_finding(study.compare(name, measure=measure))
        for name in dates:
            yield name.split("/")[0], column, has_finding(study.trend(name, measure=measure))


def planted_runs(texts: pd.Series, folder: Path, seed: int) -> Runs:
    effect = sum(size * texts.str.contains(rf"\b{word}\b", case=False) for word, size in PLANTED.items())
    rating = effect + np.random.default_rng(seed).normal(size=len(texts))
    study = train(pd.DataFrame({"text": texts, "outcome": rating}), "regression", folder, seed, **QUICK)
    for measure, (word, size) in product(MEASURES, PLANTED.items()):
        driver = study.drivers(measure=measure).table.set_index("topic").loc[study.term_topic(word)]
        found = driver["significant"] and driver["estimate"] * size > 0
        yield "A planted driver, with the right sign", f"{len(texts):,} texts, {measure}", found


def label_runs(data: Path, folder: Path, sizes: list[int], fits: int) -> Runs:
    pool = pd.read_parquet(data / "banking77.parquet")["text"]
    for size, seed in product(sizes, range(fits)):
        texts = pool.sample(size, random_state=seed)
        yield from null_runs(texts, "regression" if seed % 2 else "classification", folder, seed)
        if seed % 4 == 0:
            yield from planted_runs(texts, folder, seed)


def length_runs(data: Path, folder: Path, repeats: int = 100) -> Runs:
    """A segment, a date and a score that follow the length of real reviews, and nothing else in them."""
    texts = pd.read_parquet(data / "lounge_reviews.parquet")["text"]
    rng = np.random.default_rng(0)
    length = texts.str.split().str.len().rank(pct=True)
    columns = {"text": texts, "outcome": rng.normal(size=len(texts))}
    for repeat in range(repeats):
        score = length + rng.normal(0, 0.5, len(texts))
        columns[f"score {repeat}"] = score
        columns[f"segment {repeat}"] = pd.qcut(score, 3, labels=["a", "b", "c"])
        columns[f"year {repeat}"] = 2020 - pd.qcut(score, 10, labels=False)
    study = train(pd.DataFrame(columns), "regression", folder, 0, **QUICK)
    for repeat in range(repeats):
        scored = replace(study._observations, outcome_name=f"score {repeat}")
        questions = {
            "Groups": study.compare(f"segment {repeat}", measure="mentions"),
            "Time": study.trend(f"year {repeat}", measure="mentions"),
            "Drivers": drivers(scored, measure="mentions"),
        }
        for question, found in questions.items():
            yield question, "Any significant test", has_finding(found)
            yield question, "Any headline", has_finding(found, "headline")


def unit_runs(repeats: int = 1000, n_topics: int = 20) -> Runs:
    """Two groups of whole units, each unit with its own liking for the topics and 10 to 100 documents."""
    rng = np.random.default_rng(0)
    for sides, (effect, spread), _ in product(
        [(1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (10, 10), (30, 30), (2, 20), (5, 20)],
        [("Mild", 20), ("Strong", 0.5)],
        range(repeats),
    ):
        units = np.repeat(np.arange(sum(sides)), rng.integers(10, 101, sum(sides)))
        rates = rng.dirichlet([spread] * n_topics, sum(sides))[units]
        shares = rng.gamma(2 * rates) + 1e-12
        measures = {
            "mentions": 1.0 * (rng.random(rates.shape) < rates),
            "share": shares / shares.sum(1)[:, None],
        }
        groups = (units >= sides[0]).astype(int)
        sample = Sample(np.ones(len(units)), units)
        for measure, amounts in measures.items():
            tests = corrected(group_shares(amounts, groups, np.empty((len(units), 0)), sample, None)[1])
            yield (
                f"{sides[0]} units against {sides[1]}",
                f"{effect} unit effect, {measure}",
                tests["significant"].any(),
            )


def irrelevant_runs(data: Path, folder: Path, fits: int, repeats: int = 100) -> Runs:
    """Complaints that cannot have moved the rating, each added to a tenth of real reviews."""
    reviews = pd.read_parquet(data / "lounge_reviews.parquet").dropna(subset="rating")
    table = pd.DataFrame({"text": reviews["text"], "outcome": reviews["rating"]}).reset_index(drop=True)
    rng = np.random.default_rng(0)
    n = len(table)
    observed = train(table, "regression", folder, 0)._observations
    anger = table["text"].str.lower().str.count(ANGRY_WORDS) / table["text"].str.split().str.len()
    chances = {
        "Added at random": 0.1,
        "Added more often the angrier the wording": 0.2 * anger.rank(pct=True),
        "Added more often the lower the rating": 0.2 * (-table["outcome"]).rank(pct=True),
    }
    for (case, chance), _ in product(chances.items(), range(repeats)):
        added = with_a_complaint(observed, np.asarray(rng.random(n) < chance))
        yield case, "Counted exactly", is_driver(drivers(added), ADDED)
        yield (
            case,
            "The same, not adjusted for tone",
            is_driver(drivers(replace(added, feelings=None)), ADDED),
        )
    for seed in range(fits):
        texts = table["text"].copy()
        chosen = rng.random((len(IRRELEVANT), n)) < 0.1
        for parts, rows in zip(IRRELEVANT, chosen, strict=True):
            subjects, remarks = (part.split("|") for part in parts)
            texts[rows] += [f" {rng.choice(subjects)} {rng.choice(remarks)}." for _ in range(rows.sum())]
        study = train(table.assign(text=texts), "regression", folder, seed)
        for rows in chosen:
            topic = study.mentioned.corrwith(pd.Series(rows)).idxmax()
            yield "Added at random", "Written in, and found by training", is_driver(study.drivers(), topic)


def with_a_complaint(observed: Observations, rows: np.ndarray) -> Observations:
    """One more passage in these rows, which raises a topic of its own."""
    old = observed.passages
    new = np.flatnonzero(rows)
    assert old is not None
    topics = sparse.block_diag([old.topics, np.ones((len(new), 1), bool)], format="csr")
    return replace(
        observed,
        topics=pd.concat([observed.topics, pd.DataFrame({"name": "Irrelevant"}, [ADDED])]),
        mentioned=observed.mentioned.assign(added=rows),
        checks=None,
        feelings=pd.DataFrame(observed.feelings).assign(added=pd.Series("complaint", np.flatnonzero(rows))),
        passages=PassageTones(np.r_[old.rows, new], np.r_[old.tone, np.full(len(new), -0.8)], topics),
    )


def is_driver(found: Findings, topic: int) -> bool:
    tests = pd.concat([found.table, found.by_tone])
    return bool(tests["significant"][tests["topic"] == topic].any())


def print_table(title: str, runs: Iterable[tuple[str, str, bool]]) -> None:
    found: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for row, column, any_finding in runs:
        found[row, column].append(any_finding)
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*found, strict=True))
    print(f"\n| {title} |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for row in rows:
        cells = (f"{sum(each)} of {len(each):,}" if (each := found[row, name]) else "–" for name in columns)
        print(f"| {row} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["labels", "length", "units", "irrelevant"])
    parser.add_argument("--rows", type=int, nargs="+", default=[1200, 10_000])
    parser.add_argument(
        "--fits", type=int, default=40, help="with shuffled labels; a quarter as many of the others"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "study")
        tables = {
            "labels": (
                "Runs with a finding",
                label_runs(arguments.data, folder, arguments.rows, arguments.fits),
            ),
            "length": ("Tied only to length", length_runs(arguments.data, folder)),
            "units": ("Tables with a finding", unit_runs()),
            "irrelevant": (
                "Irrelevant complaints found",
                irrelevant_runs(arguments.data, folder, arguments.fits // 4),
            ),
        }
        for name, (title, runs) in tables.items():
            if arguments.only in (None, name):
                print_table(title, runs)


if __name__ == "__main__":
    main()
