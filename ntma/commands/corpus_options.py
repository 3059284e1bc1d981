"""The options that say how to read a corpus, and what they made of it."""

from argparse import SUPPRESS, ArgumentParser, Namespace, _ArgumentGroup
from typing import TYPE_CHECKING

from ntma.commands.terminal import shortened, show, show_table

if TYPE_CHECKING:
    from ntma.corpus import Corpus, Profile

_SHOWN_LABELS = 20


def add_source(parser: ArgumentParser) -> _ArgumentGroup:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a table, documents, a folder or a zip")
    # An option that is not given stays out of the namespace, so the reader's own default applies.
    group = parser.add_argument_group("reading", argument_default=SUPPRESS)
    group.add_argument("--text", action="append", metavar="COL", help="the text; repeat to join columns")
    group.add_argument(
        "--sheet", default=None, help="a sheet's name or number (default: the one with most text)"
    )
    return group


def add_source_and_roles(parser: ArgumentParser) -> None:
    group = add_source(parser)
    group.description = "The text, label, task, date, unit and segments are guessed unless given."
    for role, meaning in (
        ("label", 'the outcome to predict, or columns of codes such as "Code 1 to Code 3"'),
        ("date", "a date or year"),
        ("unit", "what several rows share, such as a respondent"),
    ):
        either = group.add_mutually_exclusive_group()
        either.add_argument(f"--{role}", metavar="COL", help=meaning)
        either.add_argument(
            f"--no-{role}", dest=role, action="store_const", const=None, help=f"use no {role}"
        )
    add = group.add_argument
    add(
        "--segment",
        dest="segments",
        action="append",
        metavar="COL",
        help="a column to compare by; repeatable",
    )
    add("--no-segments", dest="segments", action="store_const", const=[], help="use no segments")
    add("--weight", metavar="COL", help="survey weights")
    add("--task", choices=("classification", "regression", "multilabel"), help="classes, a number or tags")
    add("--scale", nargs="+", metavar="VALUE", help="a worded label's values, lowest first")
    add(
        "--missing",
        nargs="*",
        metavar="CODE",
        help="codes for no answer in the label and segments, besides the declared ones; may be none",
    )
    add(
        "--non-answers", nargs="*", metavar="TEXT", help="texts that say nothing (replaces the built-in list)"
    )
    add("--day-first", action="store_true", help="01/02/2024 is 1 February")
    add("--month-first", dest="day_first", action="store_false", help="01/02/2024 is 2 January")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark of numbers such as 1,234")


def read(arguments: Namespace) -> "Corpus":
    from ntma.corpus import RoleOptions, read_corpus

    given = {name: value for name, value in vars(arguments).items() if name in RoleOptions.__annotations__}
    return read_corpus(arguments.files, sheet=arguments.sheet, **given)


def show_corpus(corpus: "Corpus", facts: "Profile") -> None:
    from ntma.corpus.wording import counted

    lengths = "median {median:,}, from {shortest:,} to {longest:,}".format_map(facts.lengths)
    show(f"{corpus.name}: {counted(facts.rows, 'row')}")
    show_table(
        [
            *_role_rows(corpus),
            (
                "Texts",
                f"{facts.usable:,} usable, {facts.blank:,} blank, {counted(facts.non_answers, 'non-answer')}",
            ),
            ("Duplicates", f"{facts.duplicate:,}"),
            (facts.length_unit.capitalize(), lengths),
            ("Language", ", ".join(facts.languages)),
        ]
    )
    if facts.balance:
        show(f"\nLabels of {counted(facts.labelled, 'row')}")
        shown = list(facts.balance.items())[:_SHOWN_LABELS]
        show_table([(shortened(name, 50), f"{n:>7,}", f"{n / facts.labelled:6.1%}") for name, n in shown])
        if len(facts.balance) > len(shown):
            show(f"  and {len(facts.balance) - len(shown):,} more")


def _role_rows(corpus: "Corpus") -> list[tuple[str, str]]:
    roles = corpus.roles
    columns = {
        "Sheet": [corpus.sheet],
        "Text": roles.text,
        "Label": [f"{roles.label} ({roles.task})" if roles.label else "none"],
        "Date": [roles.date],
        "Unit": [roles.unit],
        "Weight": [roles.weight],
        "Segments": roles.segments,
    }
    return [
        (role, ", ".join(shortened(name, 120) for name in names))
        for role, names in columns.items()
        if any(names)
    ]
