"""A methods paragraph, ready to paste."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from ntma.report.content.blocks import Block, Paragraph
from ntma.report.content.material import Material
from ntma.report.wording import counted, listed, quoted
from ntma.study import Study
from ntma.study.training import SPLIT_OPTIONS

_STARTS = {
    "meaning": "The topics came from clustering passages, as vectors from {encoder}.",
    "characters": "The topics came from clustering passages, as character n-grams.",
    "words": "The topics came from factorising word counts, and the network refined them.",
    "random": "The network learned the topics from a random start.",
}
# An entry of the code frame in the command, quoted for a shell: its name, description and closing mark.
_CODE_OPTION = re.compile(r"""(--code (["'])[^|]*?\| )(.*?)(\2)(?= --|$)""")
_STATED_ELSEWHERE = {
    "n_topics",
    "preset",
    "random_state",
    "device",
    "language",
    "settings",
    "code_frame",
    *SPLIT_OPTIONS,
}


def _data(facts: dict[str, Any]) -> Iterator[str]:
    columns = listed(map(quoted, facts["text_columns"]))
    yield f"We analysed the text in {columns} of {quoted(facts['source'])} ({counted(facts['rows'], 'row')})."
    if waves := [f"{quoted(name)} ({size:,})" for name, size in facts["waves"].items()]:
        yield f"The rows came in waves, {listed(waves)}, and the later ones were scored without retraining."
    if unused := [f"{n:,} {status}" for status, n in facts["row_counts"].items() if n and status != "ok"]:
        yield f"Rows without a topic were kept and flagged ({', '.join(unused)})."
    removed = [f"{reason} ({count:,})" for reason, count in facts["removed_words"].items() if count]
    yield (
        f"The texts held {counted(facts['n_tokens'], 'word')} (language code {quoted(facts['language'])}). "
        f"The topics' vocabulary has {counted(facts['n_terms'], 'term')}"
        + (f", after leaving out {listed(removed)}." if removed else ".")
    )


def _topics(study: Study, facts: dict[str, Any]) -> Iterator[str]:
    options, method = facts["options"] | (facts["options"].get("settings") or {}), facts["method"]
    settings = [
        f"{name} = {value}"
        for name, value in options.items()
        if value not in (None, [], "auto") and name not in _STATED_ELSEWHERE
    ]
    details = [f"preset {quoted(facts['preset'])}", f"seed {facts['seed']}", f"device {facts['device']}"]
    topics = counted(facts["n_topics"], "topic")
    opening = f"We fitted {topics}" if facts["command"] else f"We applied a saved model of {topics}, fitted"
    yield (
        f"{opening} with ntma's version of the topic attention model of Wang and Yang (2020) "
        f"({'; '.join([*details, *settings])})."
    )
    yield _STARTS[method["start"]].format(encoder=method["encoder"])
    if frame := options.get("code_frame"):
        yield f"The first {len(frame)} of them started from our own names."
    if study.outcome:
        yield f"Labels {'also shaped' if facts['labels_shaped_topics'] else 'did not shape'} the topics."
    yield study.mention_rule
    if study.has_tone:
        yield "Tone is a passage's place between example sentences of praise and complaint. It uses no label."


def _prediction(study: Study, facts: dict[str, Any]) -> Iterator[str]:
    if study.outcome is None:
        return
    column, method = study.outcome.column or facts["label_column"], facts["method"]
    outcome = f"{study.outcome.noun} in {quoted(column) if column else 'its training data'}"
    reads_vectors = method["start"] == "meaning" and not method.get("fine_tuned")
    features = ["words", "word pairs", "character n-grams", *["the encoder's vector"] * reads_vectors]
    parts = {
        "attention": "topic attention",
        "evidence": f"{study.outcome.linear_model} on {listed(features)}",
    }
    if not method["has_word_evidence"]:
        yield f"Topic attention predicts {outcome}."
    elif weights := method["weights"]:
        shares = (f"{name} (weight {weights[part]:.2f})" for part, name in parts.items())
        yield f"The model predicts {outcome} by blending {listed(shares)}."
    else:
        yield f"The model predicts {outcome} by blending {listed(parts.values())}."
    if facts["n_test"] and not facts["command"]:
        yield "It was declared never to have trained on these rows."
    elif facts["n_test"]:
        rows = f"trained on {facts['n_train']:,} rows and tested on {facts['n_test']:,}"
        yield f"It was {rows}, split {facts['split']}."


def _edits(study: Study, facts: dict[str, Any]) -> Iterator[str]:
    topics = study.all_topics
    if facts["merged"]:
        yield "After training we merged topics " + "; ".join(listed(group) for group in facts["merged"]) + "."
    if facts["hidden"]:
        yield f"We hid {'topics' if len(facts['hidden']) > 1 else 'topic'} {listed(facts['hidden'])}."
    for origin, done in (("added", "We added {}."), ("split", "We made {} by splitting.")):
        if len(names := topics["name"][topics["origin"] == origin]):
            yield done.format(listed(map(quoted, names)))
    if n_reviewed := facts["n_reviewed"]:
        yield f"A person reviewed the topics of {counted(n_reviewed, 'document')}, and those rulings stand."
    if n_checked := int(topics["checked"].sum()):
        yield (
            "Reviewed documents that were drawn at random taught no topic. They give corrected counts of "
            f"{counted(n_checked, 'topic')}, by prediction-powered inference."
        )


def _inference(facts: dict[str, Any]) -> Iterator[str]:
    yield f"Basis of associations, tests and intervals: {facts['findings_basis']}"
    yield "Intervals are at 95%, and p-values are adjusted by the Benjamini–Hochberg method."
    if facts["unit"]:
        yield f"Errors are clustered by {quoted(facts['unit'])}."
    if facts["weight"]:
        yield f"Estimates are weighted by {quoted(facts['weight'])}."
    yield f"Software: {', '.join(f'{name} {version}' for name, version in facts['versions'].items())}."
    yield f"The data's SHA-256 hash is {facts['data_hash']}."


def _paragraphs(study: Study, facts: dict[str, Any]) -> list[str]:
    parts = (
        _data(facts),
        _topics(study, facts),
        _edits(study, facts),
        _prediction(study, facts),
        _inference(facts),
    )
    return [paragraph for sentences in parts if (paragraph := " ".join(sentences))]


def methods_paragraph(study: Study) -> str:
    """The paragraph, then the citation and the command that reproduces the study."""
    facts = study.methods()
    command = [f"To reproduce: {facts['command']}"] if facts["command"] else []
    return "\n\n".join([" ".join(_paragraphs(study, facts)), facts["citation"], *command])


def safeguards(material: Material) -> str:
    options = material.options
    sentences = []
    if not options.include_text:
        sentences.append("This report quotes no document text.")
    elif options.mask_contacts:
        names = "People's names, postal addresses, e-mail" if options.mask_names else "E-mail"
        sentences.append(f"{names} addresses and phone numbers are masked where they were recognised.")
    if options.smallest_group > 1:
        sentences.append(f"No group of fewer than {options.smallest_group} answers is shown.")
    return " ".join(sentences)


def _disclosed_code(material: Material, entry: re.Match[str]) -> str:
    description = material.masker.text(entry[3]) if material.options.include_text else "…"
    return f"{entry[1]}{description}{entry[4]}"


def methods(material: Material) -> Iterator[Block]:
    facts = material.study.methods()
    yield from map(Paragraph, _paragraphs(material.study, facts))
    yield Paragraph(f"Reference: {facts['citation']}.")
    if facts["command"]:
        yield Paragraph(_CODE_OPTION.sub(partial(_disclosed_code, material), facts["command"]), "code")
    yield Paragraph(safeguards(material), "note")
