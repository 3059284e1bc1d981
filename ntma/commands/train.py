import json
from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ntma.commands import corpus_options
from ntma.commands.terminal import progress_bar, shortened, show, show_notes, show_table
from ntma.errors import InputError

if TYPE_CHECKING:
    from ntma.study import Scores, Study

SUMMARY = "train a model on a corpus and save the study"
_MODEL_OPTIONS = (
    "n_topics",
    "preset",
    "random_state",
    "device",
    "language",
    "ignore_words",
    "keep_words",
    "seed_words",
    "shape_topics",
)
_SHOWN_TOPICS = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, type=Path, metavar="STUDY", help="the folder to make")
    parser.add_argument("--overwrite", action="store_true", help="replace a study that is already there")
    parser.add_argument("--title", help="the study's title (default: the file's name)")
    corpus_options.add_source_and_roles(parser)

    held_out = parser.add_argument_group("held-out rows", "By default a fifth, stratified and by unit.")
    split = held_out.add_mutually_exclusive_group()
    split.add_argument("--split-column", metavar="COL", help="a column that marks rows train or test")
    split.add_argument("--split-by-time", action="store_true", help="hold out the latest rows")

    add = parser.add_argument_group("model", argument_default=SUPPRESS).add_argument
    add("--topics", dest="n_topics", type=int, metavar="K", help="default: to suit the corpus")
    add("--preset", metavar="P", help="default, paper or pretrained")
    add("--seed", dest="random_state", type=int, metavar="N", help="default: 0")
    add(
        "--no-shape-topics",
        dest="shape_topics",
        action="store_false",
        help="find the topics without the labels",
    )
    add("--device", help="auto, cpu or cuda")
    add("--language", metavar="CODE", help="for stop words, such as de (default: detected)")
    add("--ignore-words", nargs="+", metavar="WORD", help="keep these out of the topics")
    add("--keep-words", nargs="+", metavar="WORD", help="let these stop words into the topics")
    add(
        "--seed-words",
        action="append",
        type=word_list,
        metavar="A,B",
        help="start a topic from these; repeatable",
    )
    add(
        "--setting", action="append", type=setting, default=[], metavar="NAME=VALUE", help="an expert setting"
    )


def word_list(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def setting(text: str) -> tuple[str, Any]:
    name, value = text.split("=", 1)
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def run(arguments: Namespace) -> None:
    from ntma.corpus import profile
    from ntma.study import Study

    if arguments.out.is_dir() and any(arguments.out.iterdir()) and not arguments.overwrite:
        raise InputError(
            f"{arguments.out} already exists. Choose another --out, or add --overwrite to replace a study."
        )
    corpus = corpus_options.read(arguments)
    facts = profile(corpus)
    corpus_options.show_corpus(corpus, facts)
    show_notes(facts.notes)
    show()

    options = {name: value for name, value in vars(arguments).items() if name in _MODEL_OPTIONS}
    if arguments.setting:
        options["settings"] = dict(arguments.setting)
    with progress_bar() as progress:
        study = Study.train(
            corpus,
            arguments.out,
            title=arguments.title,
            split_column=arguments.split_column,
            split_by_time=arguments.split_by_time,
            overwrite=arguments.overwrite,
            progress=progress,
            **options,
        )
    _show_topics(study)
    if study.scores:
        _show_scores(study.scores)
    if study.wants_cross_validation:
        with progress_bar() as progress:
            scores = study.cross_validate(progress=progress)
        _show_scores(scores)
    show_notes(study.notes)
    show(f"\nSaved the study in {arguments.out} ({study.seconds:.0f} s on {study.device}).")


def _show_topics(study: "Study") -> None:
    from ntma.report.wording import percent

    largest = study.topics.nlargest(_SHOWN_TOPICS, "share")
    show(f"\nThe largest topics, of {len(study.topics)}")
    show_table(
        [
            (f"{topic:>3}", f"{percent(row['share']):>6}", shortened(", ".join(row["words"][:8]), 90))
            for topic, row in largest.iterrows()
        ]
    )
    counts = ", ".join(f"{rows:,} {status}" for status, rows in study.row_counts.items() if rows)
    show(f"\nRows: {counts}")


def _show_scores(scores: "Scores") -> None:
    from ntma.report.wording import score

    def spelled(value: float) -> str:
        return score(scores.metric, value)

    show(f"\n{scores.metric_name} on {scores.basis}: {spelled(scores.value)}")
    rows = [("", scores.metric_name, "95% interval", "Macro-F1" * scores.imbalanced)]
    for _, row in scores.table.iterrows():
        interval = f"{spelled(row['low'])} to {spelled(row['high'])}"
        macro_f1 = score("macro_f1", row["macro_f1"]) if scores.imbalanced else ""
        rows.append((row["name"], spelled(row["score"]), interval, macro_f1))
    show_table(rows)
    show(scores.verdict_text)
