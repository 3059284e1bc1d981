from argparse import ArgumentParser, Namespace
from pathlib import Path

from ntma.commands import model_options
from ntma.commands.terminal import progress_bar, show

SUMMARY = "have a language model summarise each subject"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study's folder, which keeps them")
    model_options.add_language(parser)
    model_options.add_model(parser)


def run(arguments: Namespace) -> None:
    from ntma.study import Study

    model = model_options.model_of(arguments)
    study = Study.open(arguments.study)
    with progress_bar() as progress:
        study.summarise_with(model, language=arguments.language, progress=progress)
    for summary in study.summaries.query("not stale").itertuples():
        show(f"{study.topic_names[summary.Index]}. {summary.facts}\n  {summary.text}\n")
