from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ntma.commands import corpus_options
from ntma.commands.terminal import shortened, show, show_notes, show_table

if TYPE_CHECKING:
    from ntma.corpus import Corpus

SUMMARY = "show how a file reads: rows, columns, guessed roles and notes"


def add_arguments(parser: ArgumentParser) -> None:
    corpus_options.add_source_and_roles(parser)


def run(arguments: Namespace) -> None:
    from ntma.corpus import profile

    corpus = corpus_options.read(arguments)
    facts = profile(corpus)
    corpus_options.show_corpus(corpus, facts)
    show("\nColumns")
    header = ("Name", " Filled", "First value", "Question" if corpus.descriptions else "")
    show_table([header, *_column_rows(corpus)])
    show_notes(facts.notes)


def _column_rows(corpus: "Corpus") -> list[tuple[str, str, str, str]]:
    from ntma.corpus.table import cell_text

    rows = []
    for name, cells in corpus.table.items():
        first = cells.first_valid_index()
        example = "" if first is None else shortened(cell_text(cells[first]), 40)
        question = corpus.descriptions.get(name, "")
        question = "" if name.startswith(question) else shortened(question, 60)
        # Tick-box columns differ only at their ends.
        heading = name if len(name) <= 60 else f"{name[:34]}…{name[-25:]}"
        rows.append((heading, f"{cells.count():>7,}", example, question))
    return rows
