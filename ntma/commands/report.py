from argparse import ArgumentParser, Namespace
from pathlib import Path

from ntma.commands.terminal import show, warn
from ntma.files import check_output

SUMMARY = "write a study's report"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("study", type=Path, metavar="STUDY", help="a study's folder")
    add("--out", required=True, type=Path, help="a .html, .pdf, .xlsx or .zip file")
    add("--overwrite", action="store_true", help="replace a file that is already there")
    add("--title", help="default: the study's title")
    add("--sections", nargs="+", metavar="NAME", help="only these, such as: summary topics methods")
    add(
        "--columns", nargs="*", metavar="COL", help="the columns it may hold (default: id, date and segments)"
    )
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
    )
    study = Study.open(arguments.study)
    warn("Writing the report. A study's first takes longer than the rest.")
    for warning in write_report(study, arguments.out, options):
        warn(f"Warning: {warning}")
    show(f"Wrote {arguments.out}.")
