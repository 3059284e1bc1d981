from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ntma.commands import corpus_options
from ntma.commands.terminal import progress_bar, shortened, show, show_notes, show_table
from ntma.errors import InputError

if TYPE_CHECKING:
    from ntma.study import Study

SUMMARY = "add a file to a study as its next wave, with the same topics"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study's folder, which is changed")
    parser.add_argument("--name", help="the wave's name")
    parser.add_argument("--alone", action="store_true", help="leave the study's linked questions as they are")
    parser.add_argument("--device", default="auto", help="auto, cpu or cuda")
    reading = corpus_options.add_source(parser)
    reading.description = "Columns are matched by question or name. Say which is which if those changed."
    reading.add_argument(
        "--column",
        nargs=2,
        action="append",
        default=[],
        metavar=("OLD", "NEW"),
        help="the study's column OLD is called NEW in this file; repeatable",
    )
    reading.add_argument(
        "--no-column", action="append", default=[], metavar="OLD", help="this file lacks the column OLD"
    )


def run(arguments: Namespace) -> None:
    from ntma.corpus import read_corpus
    from ntma.study import Study
    from ntma.study.linked import other_questions

    study = Study.open(arguments.study, device=arguments.device)
    others = [] if arguments.alone else other_questions(study, arguments.device)
    columns = dict(arguments.column) | dict.fromkeys(arguments.no_column)
    non_answers = study.corpus.roles.non_answers
    file = read_corpus(arguments.files, sheet=arguments.sheet, label=None, non_answers=non_answers)
    own = file.with_roles(text=arguments.text) if "text" in arguments else file
    # All or none, so that the questions keep the same rows.
    study.check_wave(own, arguments.name, columns=columns)
    for other in others:
        try:
            other.check_wave(file, arguments.name, columns=columns)
        except InputError as error:
            raise InputError(
                f"For the linked question “{other.text_column}”: {error} For a linked question use --column "
                "in place of --text, or leave it out with --alone."
            ) from error
    planned = [(study, own), *((other, file) for other in others)]
    for each, wave in planned:
        with progress_bar() as progress:
            each.add_wave(wave, arguments.name, columns=columns, progress=progress)
        _show_change(each)
    prefix = f"{study.waves.index[-1]}: "
    show_notes([note.removeprefix(prefix) for note in study.corpus.notes if note.startswith(prefix)])


def _show_change(study: "Study") -> None:
    from ntma.report.sentences import headlines

    name = study.waves.index[-1]
    show(f"Added {study.waves['rows'].iloc[-1]:,} rows of “{study.text_column}” as “{name}”.\n")
    for sentence in headlines(study.compare_waves()):
        show(str(sentence))
    if study.by_passage and len(new := study.uncovered(name)):
        show("\nRaised in this wave, and covered by no topic")
        show_table([(shortened(row.name, 40), f"{row.mentions:>7,}") for row in new.itertuples()])
