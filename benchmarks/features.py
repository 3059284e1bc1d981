"""Every feature through the command line and Python, at three sizes. `pages.py` times the app.

python -m benchmarks.features DATA [--rows 300 20000 200000] [--keep FOLDER]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import ntma
from benchmarks.scale import measured
from benchmarks.synthetic import spliced
from ntma.study import Query


class KeywordCoder:
    """Stands in for a language model that answers at once, so that only ntma's own work is timed."""

    name = "keywords"

    def code(self, texts: list[str], frame: pd.DataFrame) -> list[list[dict[str, Any]]]:
        words = frame["name"].str.lower().str.split().str[0]
        return [[{"topic": topic} for topic, word in words.items() if word in text] for text in texts]


def in_python(file: Path, folder: Path) -> dict[str, Callable[[], object]]:
    """In order, on one study, so that each figure is a first call."""
    study = ntma.Study.open(folder)
    _ = study.model
    return {
        "`read_corpus`": lambda: ntma.read_corpus(file),
        "`topics`, `quotes`": lambda: (study.topics, study.quotes(0)),
        "`drivers`": study.drivers,
        "`compare`": lambda: study.compare("division"),
        "`crosstab`": lambda: study.crosstab(["division", "state"]),
        "`trend`": study.trend,
        "`find`": lambda: study.find(Query(text="history")),
        "`similar`": lambda: study.similar(0),
        "`explain`": lambda: study.explain(0),
        "`topic_quality`": study.topic_quality,
        "`merge`, `undo`": lambda: (study.merge([0, 1]), study.topics, study.undo()),
        "`build_map`": study.build_map,
        "`measure_stability`": study.measure_stability,
        "`run_sweep`": study.run_sweep,
    }


def editing(folder: Path, wave: ntma.Corpus) -> dict[str, Callable[[], object]]:
    """Each with the new counts, on a copy, so that reports and pages are timed on the study as trained."""
    study = ntma.Study.open(shutil.copytree(folder, f"{folder}-edited"))
    _ = study.model, study.topics
    share = min(1, 1_000 / study.n_answers)

    def rename(times: int) -> None:
        for n in range(times):
            study.rename(1, f"Name {n}")

    def import_codes() -> None:
        texts = study.corpus.text_series.head(100)
        codes = study.topics["name"].sample(len(texts), replace=True, random_state=0)
        study.import_codes(pd.DataFrame({"text": texts, "codes": codes.array}), columns="codes")

    def with_counts(edit: Callable[[], object]) -> object:
        edit()
        return study.topics

    edits: dict[str, Callable[[], object]] = {
        "`add_topic`": lambda: study.add_topic("Visits to museums", query="museum"),
        "`add_topic`, again": lambda: study.add_topic("Papers of the past"),
        "`add_topic`, within another": lambda: study.add_topic("Old maps", within=1),
        "`set_strictness`": lambda: study.set_strictness(2, 1.2),
        "`set_tone`": lambda: study.set_tone("varied"),
        "`specifics`": lambda: study.specifics(1),
        "`rule_tone`": lambda: study.rule_tone(study.quotes(1).index[0], 1, "praise"),
        "`split`": lambda: study.split(0),
        "`to_review`": study.to_review,
        "`review`": lambda: study.review(0, [1]),
        "`checked_counts`": study.checked_counts,
        "`import_codes` of 100 rows": import_codes,
        "`agreement`": study.agreement,
        "`code_with` of up to 1,000 answers": lambda: study.code_with(KeywordCoder(), share),
        "200 renames": lambda: rename(200),
        "`rename` after those": lambda: rename(1),
        "`add_wave` of 300 rows": lambda: study.add_wave(wave),
        "`remove_wave`": study.remove_wave,
    }
    return {name: partial(with_counts, edit) for name, edit in edits.items()}


def time_all(data: Path, n_rows: int, folder: Path) -> dict[str, float]:
    file = folder / f"{n_rows}.csv"
    study = folder / f"study-{n_rows}"
    spliced(data, n_rows).to_csv(file, index=False)
    roles = ["--text", "text", "--label", "label", "--date", "year"]
    seconds = {
        "`ntma --help`": measured("--help").seconds,
        "`ntma inspect`": measured("inspect", file).seconds,
        "`ntma train`": measured("train", file, *roles, "--out", study, "--overwrite").seconds,
        "`ntma predict`": measured(
            "predict", study, file, "--out", folder / "scored.csv", "--overwrite"
        ).seconds,
    }
    wave = ntma.read_corpus(spliced(data, 300, seed=1), text="text", label="label", date="year")
    for name, call in (in_python(file, study) | editing(study, wave)).items():
        started = time.perf_counter()
        call()
        seconds[name] = time.perf_counter() - started
    shutil.rmtree(f"{study}-edited")
    for suffix in ("pptx", "html", "pdf", "xlsx", "zip", "sav"):
        seconds[f"`ntma report`, {suffix}"] = measured(
            "report", study, "--out", folder / f"report.{suffix}", "--overwrite"
        ).seconds
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder of reference corpora")
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 20_000, 200_000])
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the studies, for pages.py")
    arguments = parser.parse_args()
    subprocess.run([sys.executable, "-m", "ntma.analysis.projection"], check=True)  # compiles UMAP, once ever
    with tempfile.TemporaryDirectory() as scratch:
        columns = [
            time_all(arguments.data, n_rows, arguments.keep or Path(scratch)) for n_rows in arguments.rows
        ]
    print("| Seconds", *(f"{n_rows:,}" for n_rows in arguments.rows), sep=" | ", end=" |\n")
    print("|---" * (1 + len(columns)) + "|")
    for name in sorted(columns[0], key=lambda name: not name.startswith("`ntma")):
        cells = (f"{column[name]:.{2 if column[name] < 1 else 1}f}" for column in columns)
        print(f"| {name}", *cells, sep=" | ", end=" |\n")


if __name__ == "__main__":
    main()
