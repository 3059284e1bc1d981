from argparse import ArgumentParser, Namespace
from pathlib import Path

from ntma.commands.terminal import shortened, show, show_table
from ntma.files import check_output

SUMMARY = "say how far a study's coders agree"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("study", type=Path, metavar="STUDY", help="the study's folder")
    add("--out", type=Path, help="write the rows on which they differ to this .csv or .xlsx file")
    add("--overwrite", action="store_true", help="replace a file that is already there")


def run(arguments: Namespace) -> None:
    from ntma.report.tables import write_table
    from ntma.study import Study

    if arguments.out:
        check_output(arguments.out, suffixes=(".csv", ".xlsx"), overwrite=arguments.overwrite)
    study = Study.open(arguments.study)
    figures = study.agreement()
    if figures.empty:
        show("Only the detectors have coded. Review rows at random, or import a coder's file.")
    for (coder, against), pair in figures.groupby(["coder", "against"], sort=False):
        show(f"\n{coder} against {against}")
        rates = pair[["kappa", "precision", "recall"]].map("{:z.2f}".format, na_action="ignore").fillna("–")
        counts = pair[["rows", "differ"]].map("{:,}".format)
        table = pair["name"].map(lambda name: shortened(name, 50)).to_frame("").join([counts, rates])
        show_table([list(table.columns), *table.to_numpy().tolist()])
    if arguments.out:
        differences = study.disagreements().join(study.documents["text"], on="row")
        differences.insert(0, "document", differences.pop("row") + 1)
        write_table(differences, arguments.out)
        show(f"\nWrote {arguments.out}.")
