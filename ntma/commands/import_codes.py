from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from ntma.commands.terminal import shortened, show, show_table

SUMMARY = "take codes from a file into a study"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("study", type=Path, metavar="STUDY", help="the study's folder, which is changed")
    add("file", type=Path, metavar="FILE", help="a corrected export, or anyone's coded file")
    add("--coder", metavar="NAME", help="who coded it (default: the file's name)")
    add("--on", metavar="COL", help="match rows by this column (default: by their order, or their text)")
    add("--columns", metavar="COLS", help='the column of tags, or a run such as "Code 1 to Code 3"')
    add("--blanks", choices=["uncoded", "no topic"], help="what a row without a code means")
    add("--hide-others", action="store_true", help="hide the topics that the file does not use")
    add("--sheet", help="a workbook's sheet")
    add("--outcome-seen", action=BooleanOptionalAction, help="default: if the sheet shows the outcome")
    add("--dry-run", action="store_true", help="only say what would change")


def run(arguments: Namespace) -> None:
    from ntma.study import Study

    study = Study.open(arguments.study)
    options = {
        name: getattr(arguments, name)
        for name in ("on", "columns", "blanks", "sheet", "outcome_seen", "hide_others")
    }
    preview = study.preview_import(arguments.file, arguments.coder or arguments.file.stem, **options)
    show(str(preview))
    if preview.edit is None:
        return
    rows = [(shortened(name, 50), f"{was:>7,}", f"{now:>7,}") for name, was, now in preview.counts.to_numpy()]
    show_table([("", " Before", "  After"), *rows])
    if not arguments.dry_run:
        study.import_codes(preview)
        show(f"{study.history[-1]}. `ntma undo` takes it back.")
