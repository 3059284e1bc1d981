"""Prints the tables of docs/benchmarks.md."""

import argparse
import warnings
from pathlib import Path

import torch

from benchmarks.model import coded, highlights, paper, quality, sizes, speed
from benchmarks.model.bench import Bench

USUAL = (
    coded.agreement,
    coded.page_one,
    coded.surveys,
    coded.planted,
    coded.lounge,
    coded.one_model,
    coded.code_frames,
    quality.prediction,
    quality.what_attention_adds,
    highlights.masking,
    highlights.brightest_tokens,
    quality.topics,
    quality.topics_of_articles,
    sizes.agreement_by_size,
    paper.paper,
    speed.speed_by_meaning,
    speed.cost_of_meaning,
    speed.speed_offline,
)
ON_REQUEST = (quality.small, quality.ablations, paper.paper_on_few_rows, quality.fine_tuning)
SECTIONS = {section.__name__: section for section in (*USUAL, *ON_REQUEST)}


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 10 else f"{value:.3f}"
    return "" if value is None else str(value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of reference corpora")
    parser.add_argument(
        "--peers", type=Path, help="a Python with benchmarks/model/requirements.txt installed"
    )
    parser.add_argument(
        "--cache", type=Path, default=Path(".benchmark-cache"), help="delete it to measure afresh"
    )
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=[each.__name__ for each in USUAL])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")  # scikit-learn's, about rare classes in the small samples
    bench = Bench(arguments.data, arguments.cache, arguments.peers, torch.get_num_threads(), arguments.seeds)
    for name in arguments.sections:
        print(f"\n## {name}\n")
        titles: list[str] = []
        for row in SECTIONS[name](bench):
            if not titles:
                titles = list(row)
                print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
            print(f"| {' | '.join(cell(row.get(title)) for title in titles)} |", flush=True)


if __name__ == "__main__":
    main()
