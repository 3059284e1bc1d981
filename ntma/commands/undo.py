from argparse import ArgumentParser, Namespace
from pathlib import Path

from ntma.commands.terminal import show

SUMMARY = "take back a study's latest edit, such as a run or an import"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study's folder, which is changed")


def run(arguments: Namespace) -> None:
    from ntma.study import Study

    undone = Study.open(arguments.study).undo()
    show(f"Undone: {undone}." if undone else "There is nothing to undo.")
