"""A methods paragraph, ready to paste."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ntma.report.content.blocks import Block, Heading, Paragraph
from ntma.report.content.material import Material
from ntma.report.wording import counted, listed, quoted
from ntma.study.training import SPLIT_OPTIONS

if TYPE_CHECKING:
    from ntma.study import Study

_OUTCOMES = {"classification": "the class", "regression": "the number", "multilabel": "the tags"}
_STATED_ELSEWHERE = {"n_topics", "preset", "random_state", "device", "language", "settings", *SPLIT_OPTIONS}


def _data(facts: dict[str, Any]) -> Iterator[str]:
    columns = listed(map(quoted, facts["text_columns"]))
    yield f"We analysed the text in {columns} of {quoted(facts['source'])} ({counted(facts['rows'], 'row')})."
    if unused := [f"{n:,} {status}" for status, n in facts["row_counts"].items() if n and status != "ok"]:
        yield f"Rows without a topic were kept and flagged ({', '.join(unused)})."
    removed = [f"{reason} ({count:,})" for reason, count in facts["removed_words"].items() if count]
    yield (
        f"The texts held {counted(facts['n_tokens'], 'word')} (language code {quoted(facts['language'])}). "
        f"The topics' vocabulary has {counted(facts['n_terms'], 'term')}"
        + (f", after leaving out {listed(removed)}." if removed else ".")
    )


def _model(facts: dict[str, Any]) -> Iterator[str]:
    options = facts["options"] | (facts["options"].get("settings") or {})
    settings = [
        f"{name} = {value}"
        for name, value in options.items()
        if value not in (None, [], "auto") and name not in _STATED_ELSEWHERE
    ]
    details = "; ".join(
        [f"preset {quoted(facts['preset'])}", f"seed {facts['seed']}", f"device {facts['device']}", *settings]
    )
    topics, trained_here = counted(facts["n_topics"], "topic"), bool(facts["command"])
    opening = f"We fitted {topics}" if trained_here else f"We applied a saved model of {topics}, fitted"
    yield (
        f"{opening} with ntma's version of the topic attention model "
        f"of Wang and Yang (2020), with these settings: {details}."
    )
    if facts["task"]:
        role = "also shaped the topics" if facts["labels_shaped_topics"] else "did not shape the topics"
        column = quoted(facts["label_column"]) if facts["label_column"] else "its training data"
        outcome = f"{_OUTCOMES[facts['task']]} in {column}"
        yield f"The model predicts {outcome}; labels {role}."
    if facts["n_test"] and not trained_here:
        yield "It was declared never to have trained on these rows."
    elif facts["n_test"]:
        rows = f"trained on {facts['n_train']:,} rows and tested on {facts['n_test']:,}"
        yield f"It was {rows}, split {facts['split']}."
    if facts["merged"]:
        yield "After training we merged topics " + "; ".join(listed(group) for group in facts["merged"]) + "."
    if facts["hidden"]:
        yield f"We hid {'topics' if len(facts['hidden']) > 1 else 'topic'} {listed(facts['hidden'])}."


def _inference(facts: dict[str, Any]) -> Iterator[str]:
    yield f"Basis of associations, tests and intervals: {facts['findings_basis']}"
    yield "Intervals are at 95%, and p-values are adjusted by the Benjamini–Hochberg method."
    if facts["unit"]:
        yield f"Errors are clustered by {quoted(facts['unit'])}."
    if facts["weight"]:
        yield f"Estimates are weighted by {quoted(facts['weight'])}."
    yield f"Software: {', '.join(f'{name} {version}' for name, version in facts['versions'].items())}."
    yield f"The data's SHA-256 hash is {facts['data_hash']}."


def _paragraph(facts: dict[str, Any]) -> str:
    return " ".join([*_data(facts), *_model(facts), *_inference(facts)])


def methods_paragraph(study: "Study") -> str:
    """The paragraph, then the citation and the command that reproduces the study."""
    facts = study.methods()
    command = [f"To reproduce: {facts['command']}"] if facts["command"] else []
    return "\n\n".join([_paragraph(facts), facts["citation"], *command])


def methods(material: Material) -> Iterator[Block]:
    facts, options = material.study.methods(), material.options
    yield Paragraph(_paragraph(facts))
    if not options.include_text:
        yield Paragraph("This report quotes no document text.", "note")
    elif options.mask_contacts:
        yield Paragraph("E-mail addresses and phone numbers in quoted text are masked.", "note")
    yield Heading("Reference")
    yield Paragraph(facts["citation"])
    if facts["command"]:
        yield Heading("To reproduce the study")
        yield Paragraph(facts["command"], "code")
