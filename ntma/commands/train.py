import json
from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ntma.commands import corpus_options
from ntma.commands.terminal import progress_bar, shortened, show, show_notes, show_table, warn
from ntma.errors import InputError

if TYPE_CHECKING:
    from ntma.outcomes import Outcome
    from ntma.study import Scores, Study
    from ntma.workspace import Draft

SUMMARY = "train a model on a corpus and save the study"
_STUDY_OPTIONS = (
    "title",
    "split_column",
    "split_by_time",
    "n_topics",
    "preset",
    "random_state",
    "device",
    "language",
    "ignore_words",
    "keep_words",
    "seed_words",
    "shape_topics",
    "tone",
)
_SHOWN_TOPICS = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, type=Path, metavar="STUDY", help="the folder to make")
    parser.add_argument("--overwrite", action="store_true", help="replace a study that is already there")
    parser.add_argument("--title", help="the study's title (default: the file's name)")
    parser.add_argument(
        "--also",
        action="append",
        default=[],
        metavar="COL",
        help="another text column, for a linked study in STUDY-2, STUDY-3 and so on; repeatable",
    )
    corpus_options.add_source_and_roles(parser)

    frame = parser.add_argument_group("code frame", "Your own topics come first, and ntma adds to them.")
    frame.add_argument("--code-frame", type=Path, metavar="FILE", help="a CSV or Excel file, or a study")
    frame.add_argument(
        "--code", action="append", default=[], metavar="NAME", help='or "NAME | DESCRIPTION"; repeatable'
    )

    held_out = parser.add_argument_group("held-out rows", "By default a fifth, stratified and by unit.")
    split = held_out.add_mutually_exclusive_group()
    split.add_argument("--split-column", metavar="COL", help="a column that marks rows train or test")
    split.add_argument("--split-by-time", action="store_true", help="hold out the latest rows")

    add = parser.add_argument_group("model", argument_default=SUPPRESS).add_argument
    add("--topics", dest="n_topics", type=int, metavar="K", help="default: to suit the corpus")
    add(
        "--preset",
        metavar="P",
        help="default (by meaning), offline (by words; no download), tam (long texts), pretrained or paper",
    )
    add("--seed", dest="random_state", type=int, metavar="N", help="default: 0")
    add(
        "--no-shape-topics",
        dest="shape_topics",
        action="store_false",
        help="find the topics without the labels",
    )
    add(
        "--tone",
        choices=("auto", "complaints", "praise", "varied", "off"),
        help="what the question asks for (default: auto, which guesses)",
    )
    add("--device", help="auto, cpu or cuda")
    add("--language", metavar="CODE", help="such as de, or nl,fr for a mix (default: detected)")
    add("--ignore-words", nargs="+", metavar="WORD", help="keep these out of the topics")
    add("--keep-words", nargs="+", metavar="WORD", help="let these stop words into the topics")
    add("--seed-words", action="append", metavar="A,B", help="start a topic from these; repeatable")
    add(
        "--setting", action="append", type=setting, default=[], metavar="NAME=VALUE", help="an expert setting"
    )


def setting(text: str) -> tuple[str, Any]:
    name, value = text.split("=", 1)
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def run(arguments: Namespace) -> None:
    from ntma.study import Study
    from ntma.study.store import check_destination
    from ntma.workspace import Draft

    out = arguments.out.resolve()
    folders = [out, *(out.with_name(f"{out.name}-{n + 2}") for n in range(len(arguments.also)))]
    for folder in folders:
        check_destination(folder, arguments.overwrite)
    draft = Draft(corpus_options.read(arguments), options=_options(arguments), questions=arguments.also)
    corpus_options.show_corpus(draft.corpus, draft.profile)
    show_notes(draft.profile.notes)
    show()
    planned = draft.studies()
    if len({corpus.roles.text for corpus, _ in planned}) < len(planned):
        raise InputError("--also names a column that is already a text. Give each question once.")
    for corpus, options in planned if len(planned) > 1 else ():  # or the last could fail after the first
        Study.check(corpus, **options)
    _announce_download(draft)
    for folder, (corpus, options) in zip(folders, planned, strict=True):
        with progress_bar() as progress:
            study = Study.train(corpus, folder, overwrite=arguments.overwrite, progress=progress, **options)
        _show_study(study)


def _options(arguments: Namespace) -> dict[str, Any]:
    from ntma.study.code_frames import read_code_frame
    from ntma.study.codes import typed_code_frame
    from ntma.text.tokens import split_words

    options = {name: value for name, value in vars(arguments).items() if name in _STUDY_OPTIONS}
    if "seed_words" in options:
        options["seed_words"] = [split_words(words) for words in options["seed_words"]]
    if arguments.setting:
        options["settings"] = dict(arguments.setting)
    frame = read_code_frame(arguments.code_frame) if arguments.code_frame else []
    if frame := frame + typed_code_frame("\n".join(arguments.code)):
        options["code_frame"] = frame
    return options


def _announce_download(draft: "Draft") -> None:
    from ntma.workspace import wanted_encoder

    encoder = wanted_encoder(draft.options, draft.corpus.languages)
    if encoder and not encoder.is_downloaded:
        size = f" ({encoder.megabytes} MB)" if encoder.megabytes else ""
        warn(
            f"Downloading {encoder.name}{size} from Hugging Face, once. "
            "Your texts are not sent. `--preset offline` downloads nothing."
        )


def _show_study(study: "Study") -> None:
    from ntma.report.charts.topics import topic_counts
    from ntma.report.counts import check_in_words, count_in_words

    ranked = topic_counts(study).sort_values("may_lead", ascending=False, kind="stable")
    show(f"\nThe topics that most answers to “{study.text_column}” raise, of {len(ranked)}")
    rows = []
    for topic, row in ranked.head(_SHOWN_TOPICS).iterrows():
        name = shortened(row["name"], 40)
        if not row["is_subject"]:
            name += f" ({row['kind']})"
        rows.append((f"{topic:>3}", name, count_in_words(row), shortened(", ".join(row["words"][:6]), 60)))
    show_table(rows)
    show(check_in_words(ranked))
    counts = ", ".join(f"{n:,} {status}" for status, n in study.row_counts.items() if n)
    show(f"\nRows: {counts}")
    if study.outcome and study.scores:
        _show_scores(study.outcome, study.scores)
    if study.outcome and study.wants_cross_validation:
        with progress_bar() as progress:
            scores = study.cross_validate(progress=progress)
        _show_scores(study.outcome, scores)
    show_notes(study.notes)
    show(f"\nSaved the study in {study.folder} ({study.seconds:.0f} s on {study.device}).")


def _show_scores(outcome: "Outcome", scores: "Scores") -> None:
    written = outcome.write_score
    show(f"\n{scores.metric_name} on {scores.basis}: {written(scores.value)}")
    rows = [("", scores.metric_name, "95% interval", "Macro-F1" if scores.imbalanced else "")]
    for _, row in scores.table.iterrows():
        interval = f"{written(row['low'])} to {written(row['high'])}"
        macro_f1 = f"{row['macro_f1']:.3f}" if scores.imbalanced else ""
        rows.append((row["name"], written(row["score"]), interval, macro_f1))
    show_table(rows)
    show(scores.verdict_text)
