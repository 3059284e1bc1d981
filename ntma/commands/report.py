from argparse import ArgumentParser, Namespace
from pathlib import Path

from ntma.commands.terminal import progress_bar, show, warn
from ntma.files import check_output

SUMMARY = "write a study's report, or its coded data"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("studies", nargs="+", type=Path, metavar="STUDY", help="a study's folder, or one for each question")
    add(
        "--out",
        required=True,
        type=Path,
        help="a .html, .pdf, .pptx, .xlsx or .zip report, or coded data as .sav or .csv",
    )
    add("--coded", action="store_true", help="make an .xlsx file the coded data, a row a respondent")
    add("--overwrite", action="store_true", help="replace a file that is already there")
    add("--title", help="default: the study's title")
    add("--conclusion", metavar="TEXT", help="your own words, after the summary (default: the app's)")
    add("--sections", nargs="+", metavar="NAME", help="only these, such as: summary topics methods")
    add("--columns", nargs="*", metavar="COL", help="the columns it may hold (default: date and segments)")
    add("--no-text", action="store_true", help="leave out all document text")
    add("--no-mask", action="store_true", help="show all quoted text as it was typed")
    add("--keep-names", action="store_true", help="mask only e-mail addresses and phone numbers")
    add("--smallest-group", type=int, metavar="N", help="hide groups of fewer answers (default: 5)")
    add("--banner", nargs="*", metavar="COL", help="the banner's columns (default: segments and waves)")
    add("--label", nargs=2, action="append", metavar=("COL", "TEXT"), help="a long question's short name")
    add("--appendix", action="store_true", help="add every finding to the short deck")
    add("--template", type=Path, metavar="FILE", help="your own .pptx or .potx, for the slides")


def run(arguments: Namespace) -> None:
    from ntma.report import SECTIONS, ReportOptions, write_report
    from ntma.study import Study
    from ntma.study.anonymity import SMALLEST_GROUP

    check_output(arguments.out, overwrite=arguments.overwrite)
    sections = [name for given in arguments.sections or SECTIONS for name in given.split(",")]
    options = ReportOptions(
        sections=tuple(sections),
        columns=arguments.columns,
        include_text=not arguments.no_text,
        mask_contacts=not arguments.no_mask,
        mask_names=not arguments.keep_names,
        smallest_group=SMALLEST_GROUP if arguments.smallest_group is None else arguments.smallest_group,
        banner=arguments.banner,
        labels=dict(arguments.label) if arguments.label else None,
        appendix=arguments.appendix,
        template=arguments.template,
        title=arguments.title,
        conclusion=arguments.conclusion,
    )
    studies = [Study.open(folder) for folder in arguments.studies]
    with progress_bar() as progress:
        warnings = write_report(
            studies if len(studies) > 1 else studies[0],
            arguments.out,
            options,
            coded=arguments.coded,
            progress=progress,
        )
    for warning in warnings:
        warn(f"Warning: {warning}")
    show(f"Wrote {arguments.out}.")
