from argparse import ArgumentParser, Namespace
from pathlib import Path

from ntma.commands import model_options
from ntma.commands.terminal import progress_bar, shortened, show, show_table
from ntma.errors import InputError
from ntma.files import check_output

SUMMARY = "have a language model propose topics or their names, and put a proposal in place"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("study", type=Path, metavar="STUDY", help="the study's folder")
    step = parser.add_mutually_exclusive_group(required=True).add_argument
    step("--out", type=Path, help="write a proposal to this .csv or .xlsx file; the study is not changed")
    step("--use", type=Path, metavar="FILE", help="put that file in place, once you have read and edited it")
    add("--names-only", action="store_true", help="name and describe the topics that are there")
    add("--topics", type=int, metavar="K", help="about how many to propose (default: as many as now)")
    add("--wishes", default="", metavar="TEXT", help="anything else that the model should know")
    add("--overwrite", action="store_true", help="replace a file that is already there")
    model_options.add_language(parser)
    model_options.add_model(parser)


def run(arguments: Namespace) -> None:
    if arguments.use:
        _use(arguments)
    else:
        _propose(arguments)


def _propose(arguments: Namespace) -> None:
    from ntma.report.tables import write_table
    from ntma.study import Study

    check_output(arguments.out, suffixes=(".csv", ".xlsx"), overwrite=arguments.overwrite)
    model = model_options.model_of(arguments)
    study = Study.open(arguments.study)
    with progress_bar() as progress:
        options = {"language": arguments.language, "wishes": arguments.wishes, "progress": progress}
        if arguments.names_only:
            proposal = study.suggest_names(model, **options).rename_axis("id").reset_index()
        else:
            proposal = study.suggest_frame(model, arguments.topics, **options)
    write_table(proposal, arguments.out)
    show_table([(row.heading, row.name, shortened(row.description, 60)) for row in proposal.itertuples()])
    show(f"\nNothing has changed. Edit {arguments.out}, then put it in place with --use {arguments.out}.")


def _use(arguments: Namespace) -> None:
    import pandas as pd

    from ntma.corpus.reading import read_table
    from ntma.study import Study
    from ntma.study.code_frames import read_code_frame

    study = Study.open(arguments.study)
    table = read_table(arguments.use).frame
    if arguments.names_only or list(table.columns) == ["id", "name", "description", "heading"]:
        ids = pd.to_numeric(table.get("id", pd.Series([None])), errors="coerce")
        if ids.isna().any():
            raise InputError("Each row of names needs its topic's number under “id”, as --out wrote it.")
        study.use_names(table.set_axis(ids.astype(int)))
    else:
        study.use_frame(pd.DataFrame(read_code_frame(arguments.use)))
    show(f"{study.history[-1]}.")
