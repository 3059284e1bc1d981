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
from pathlib import Path

import ntma
from benchmarks.scale import measured
from benchmarks.synthetic import spliced
from ntma.study import Query


def in_python(file: Path, folder: Path) -> dict[str, Callable[[], object]]:
    """In order, on one study, so that each figure is a first call."""
    study = ntma.Study.open(folder)
    _ = study.model
    return {
        "`read_corpus`": lambda: ntma.read_corpus(file),
        "`topics`, `quotes`": lambda: (study.topics, study.quotes(0)),
        "`drivers`": study.drivers,
        "`compare`": lambda: study.compare("division"),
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


def editing(folder: Path) -> dict[str, Callable[[], object]]:
    """Each with the new counts, on a copy, so that reports and pages are timed on the study as trained."""
    study = ntma.Study.open(shutil.copytree(folder, f"{folder}-edited"))
    _ = study.model, study.topics

    def rename(times: int) -> None:
        for n in range(times):
            study.rename(1, f"Name {n}")
        _ = study.topics

    return {
        "`add_topic`": lambda: (study.add_topic("Visits to museums", query="museum"), study.topics),
        "`add_topic`, again": lambda: (study.add_topic("Papers of the past"), study.topics),
        "`split`": lambda: (study.split(0), study.topics),
        "`to_review`": study.to_review,
        "`review`": lambda: (study.review(0, [1]), study.topics),
        "`checked_counts`": study.checked_counts,
        "5,000 renames": lambda: rename(5000),
        "`rename` after those": lambda: rename(1),
        "`add_wave` of 300 rows": lambda: study.add_wave(
            ntma.read_corpus(study.corpus.table.head(300), text="text")
        ),
    }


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
    for name, call in (in_python(file, study) | editing(study)).items():
        started = time.perf_counter()
        call()
        seconds[name] = time.perf_counter() - started
    shutil.rmtree(f"{study}-edited")
    for suffix in ("html", "pdf", "xlsx", "zip"):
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
