from argparse import ArgumentParser, Namespace
from pathlib import Path

from ntma.commands.terminal import progress_bar, show, warn
from ntma.files import check_output

SUMMARY = "write a study's report"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("studies", nargs="+", type=Path, metavar="STUDY", help="a study's folder, or one for each question")
    add("--out", required=True, type=Path, help="a .html, .pdf, .pptx, .xlsx or .zip file")
    add("--overwrite", action="store_true", help="replace a file that is already there")
    add("--title", help="default: the study's title")
    add("--conclusion", metavar="TEXT", help="your own words, after the summary (default: the app's)")
    add("--sections", nargs="+", metavar="NAME", help="only these, such as: summary topics methods")
    add("--columns", nargs="*", metavar="COL", help="the columns it may hold (default: date and segments)")
    add("--no-text", action="store_true", help="leave out all document text")
    add("--no-mask", action="store_true", help="keep e-mail addresses and phone numbers in quoted text")


def run(arguments: Namespace) -> None:
    from ntma.report import SECTIONS, ReportOptions, write_report
    from ntma.study import Study

    check_output(arguments.out, overwrite=arguments.overwrite)
    sections = [name for given in arguments.sections or SECTIONS for name in given.split(",")]
    options = ReportOptions(
        sections=tuple(sections),
        columns=arguments.columns,
        include_text=not arguments.no_text,
        mask_contacts=not arguments.no_mask,
        title=arguments.title,
        conclusion=arguments.conclusion,
    )
    studies = [Study.open(folder) for folder in arguments.studies]
    with progress_bar() as progress:
        warnings = write_report(studies, arguments.out, options, progress=progress)
    for warning in warnings:
        warn(f"Warning: {warning}")
    show(f"Wrote {arguments.out}.")
