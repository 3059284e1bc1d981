from argparse import ArgumentParser, Namespace
from pathlib import Path

from ntma.commands.terminal import show

SUMMARY = "take a study's last wave out again"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study's folder, which is changed")
    parser.add_argument("--alone", action="store_true", help="leave the study's linked questions as they are")


def run(arguments: Namespace) -> None:
    from ntma.study import Study
    from ntma.study.linked import sharing_last_wave

    study = Study.open(arguments.study)
    for each in [study] if arguments.alone else sharing_last_wave(study):
        name = each.remove_wave()
        show(f"Removed “{name}” from “{each.title}”, which has {len(each.corpus):,} rows now.")
