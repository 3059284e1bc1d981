from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ntma.commands import corpus_options
from ntma.commands.terminal import shortened, show, show_notes, show_table

if TYPE_CHECKING:
    from ntma.corpus import Corpus

SUMMARY = "show how a file reads: rows, columns, guessed roles and notes"
_SHOWN_LABELS = 20


def add_arguments(parser: ArgumentParser) -> None:
    corpus_options.add_source_and_roles(parser)


def run(arguments: Namespace) -> None:
    from ntma.corpus import profile

    corpus = corpus_options.read(arguments)
    facts = profile(corpus)
    lengths = "median {median:,}, from {shortest:,} to {longest:,}".format_map(facts.lengths)
    show(f"{corpus.name}: {facts.rows:,} rows")
    show_table(
        [
            *corpus_options.role_rows(corpus),
            ("Texts", f"{facts.usable:,} usable, {facts.blank:,} blank, {facts.non_answers:,} non-answers"),
            ("Duplicates", f"{facts.duplicate:,}"),
            (facts.length_unit.capitalize(), lengths),
            ("Language", facts.language),
        ]
    )
    if facts.balance:
        show(f"\nLabels of {facts.labelled:,} rows")
        shown = list(facts.balance.items())[:_SHOWN_LABELS]
        show_table([(shortened(name, 50), f"{n:>7,}", f"{n / facts.labelled:6.1%}") for name, n in shown])
        if len(facts.balance) > len(shown):
            show(f"  and {len(facts.balance) - len(shown):,} more")
    show("\nColumns")
    show_table(
        [("Name", " Filled", "First value", "Question" * bool(corpus.descriptions)), *_column_rows(corpus)]
    )
    if facts.notes:
        show()
        show_notes(facts.notes)


def _column_rows(corpus: "Corpus") -> list[tuple[str, str, str, str]]:
    rows = []
    for name, cells in corpus.table.items():
        first = cells.first_valid_index()
        example = "" if first is None else shortened(cells[first], 40)
        question = corpus.descriptions.get(name, "")
        question = "" if name.startswith(question) else shortened(question, 60)
        rows.append((shortened(name, 60), f"{cells.count():>7,}", example, question))
    return rows
