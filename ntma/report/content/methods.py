"""A methods paragraph, ready to paste."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

from ntma.report.content.blocks import Block, Paragraph
from ntma.report.content.material import Material
from ntma.report.content.summary import cautions
from ntma.report.wording import counted, listed, quoted
from ntma.study import Study
from ntma.study.training import STUDY_OPTIONS

_CLUSTERED = (
    "Texts were cut into clauses, and the clauses were clustered by {likeness}. Each cluster became a linear "
    "detector, fitted by ridge regression, and the detectors give the counts. The topic attention model "
    "(TAM) took no part in the topics or the counts."
)
_FACTORISED = (
    "Topics were found from the words that occur together in whole documents, by non-negative matrix "
    "factorisation and EM. Each became a linear detector on clauses, and the detectors give the counts."
)
_TRAINED = (
    "Topics of whole documents were trained by the ELBO of the topic attention model (TAM), from {start}."
)
_STARTS = {"words": "a factorisation of word counts", "random": "a random start"}
_PLAINLY = {
    "meaning": "The topics were found by grouping clauses that mean the same.",
    "characters": "The topics were found by grouping clauses that are worded alike.",
}
# An entry of the code frame in the command, quoted for a shell: its name, description and closing mark.
_CODE_OPTION = re.compile(r"""(--code (["'])[^|]*?\| )(.*?)(\2)(?= --|$)""")
_DECIDERS = {
    "person": "a person",
    "imported": "imported codes",
    "language model": "a language model",
    "detector": "ntma's detectors",
}
_STATED_ELSEWHERE = {
    "n_topics",
    "preset",
    "random_state",
    "device",
    "language",
    "settings",
    "code_frame",
    *STUDY_OPTIONS,
}


def _data(facts: dict[str, Any]) -> Iterator[str]:
    columns = listed(map(quoted, facts["text_columns"]))
    yield f"We analysed the text in {columns} of {quoted(facts['source'])} ({counted(facts['rows'], 'row')})."
    if waves := [f"{quoted(name)} ({size:,})" for name, size in facts["waves"].items()]:
        yield f"The rows came in waves, {listed(waves)}, and the later ones were scored without retraining."
    flags = {status: n for status, n in facts["row_counts"].items() if n and status != "ok"}
    if flagged := [f"{n:,} as {quoted(status)}" for status, n in flags.items()]:
        yield f"Every row was kept, and some were flagged: {listed(flagged)}."
    removed = [f"{reason} ({count:,})" for reason, count in facts["removed_words"].items() if count]
    yield (
        f"The texts held {counted(facts['n_tokens'], 'word')} (language code {quoted(facts['language'])}). "
        f"The topics' vocabulary has {counted(facts['n_terms'], 'term')}"
        + (f", after leaving out {listed(removed)}." if removed else ".")
    )


def _how_topics_were_made(method: dict[str, Any]) -> str:
    if method["start"] == "meaning":
        return _CLUSTERED.format(likeness=f"meaning, with the encoder {method['encoder']}")
    if method["start"] == "characters":
        return _CLUSTERED.format(likeness="spelling and shared terms")
    if not method.get("trained_by_elbo", True):
        return _FACTORISED
    return _TRAINED.format(start=_STARTS[method["start"]])


def _topics(study: Study, facts: dict[str, Any]) -> Iterator[str]:
    options = facts["options"] | (facts["options"].get("settings") or {})
    settings = [
        f"{name} = {value}"
        for name, value in options.items()
        if value not in (None, [], "auto") and name not in _STATED_ELSEWHERE
    ]
    details = [f"preset {quoted(facts['preset'])}", f"seed {facts['seed']}", f"device {facts['device']}"]
    topics = counted(facts["n_topics"], "topic")
    opening = f"We fitted {topics}" if facts["command"] else f"We applied a saved model of {topics}, fitted"
    yield f"{opening} with ntma ({'; '.join([*details, *settings])})."
    yield _how_topics_were_made(facts["method"])
    if frame := options.get("code_frame"):
        yield f"The first {len(frame)} of them started from our own names."
    if study.outcome:
        yield f"Labels {'also shaped' if facts['labels_shaped_topics'] else 'did not shape'} the topics."
    yield study.mention_rule
    if study.has_tone:
        yield "Tone is read from each passage, never from a label. A mixed mention is complaint and praise."


def _prediction(study: Study, facts: dict[str, Any]) -> Iterator[str]:
    if study.outcome is None:
        return
    column = study.outcome.column or facts["label_column"]
    method = facts["method"]
    outcome = f"{study.outcome.noun} in {quoted(column) if column else 'its training data'}"
    reads_vectors = method["start"] == "meaning" and not method.get("fine_tuned")
    features = ["words", "word pairs", "character n-grams", *["the encoder's vector"] * reads_vectors]
    parts = {
        "attention": "the topic attention of Wang and Yang (2020)",
        "evidence": f"{study.outcome.linear_model} on {listed(features)}",
    }
    if not method.get("has_attention", True):
        yield f"The model predicts {outcome} by {parts['evidence']}."
    elif not method["has_word_evidence"]:
        yield f"The model predicts {outcome} by {parts['attention']}."
    elif weights := method["weights"]:
        shares = (f"{name} (weight {weights[part]:.2f})" for part, name in parts.items())
        yield f"The model predicts {outcome} by blending {listed(shares)}."
    else:
        yield f"The model predicts {outcome} by blending {listed(parts.values())}."
    if method.get("attention") == "detectors":
        yield "The attention's topic vectors are the detectors' weights, held fixed."
    if facts["n_test"] and not facts["command"]:
        yield "It was declared never to have trained on these rows."
    elif facts["n_test"]:
        rows = f"trained on {facts['n_train']:,} rows and tested on {facts['n_test']:,}"
        yield f"It was {rows}, split {facts['split']}."
    if scores := study.cross_validated_scores:
        yield f"The scores that we report are cross-validated, on {counted(scores.n, 'row')}."


def _edits(study: Study, facts: dict[str, Any]) -> Iterator[str]:
    topics = study.all_topics
    merges = [f"{listed(group)} into {quoted(study.topic_names[group[0]])}" for group in facts["merged"]]
    if merges:
        yield f"After training we merged topics {'; '.join(merges)}."
    if facts["hidden"]:
        yield f"We hid {'topics' if len(facts['hidden']) > 1 else 'topic'} {listed(facts['hidden'])}."
    for origin, done in (("added", "We added {}."), ("split", "We made {} by splitting.")):
        if len(names := topics["name"][topics["origin"] == origin]):
            yield done.format(listed(map(quoted, names)))
    for code in topics[topics["within"].notna()].itertuples():
        yield f"{quoted(code.name)} is counted only within {quoted(study.topic_names[code.within])}."
    changed = topics[topics["strictness"] != 1]
    if thresholds := [f"{code.strictness:g} for {quoted(code.name)}" for code in changed.itertuples()]:
        yield f"We set the strictness, which is 1 by default, to {listed(thresholds)}."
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
        _coders(study),
        _prediction(study, facts),
        _inference(facts),
    )
    return [paragraph for sentences in parts if (paragraph := " ".join(sentences))]


def _to_reproduce(study: Study, facts: dict[str, Any]) -> str:
    """The command adds no wave and makes no edit."""
    return "To reproduce the study as first trained:" if facts["waves"] or study.history else "To reproduce:"


def methods_paragraph(study: Study) -> str:
    """The paragraph, then the citation and the command that reproduces the study."""
    facts = study.methods()
    command = [f"{_to_reproduce(study, facts)} {facts['command']}"] if facts["command"] else []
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


def _coders(study: Study) -> Iterator[str]:
    """Who settled each answer's topics, unless it was the detectors throughout."""
    for coder in study.coders:
        rows = counted(coder["rows"], "answer")
        if coder["kind"] == "imported":
            yield f"Codes for {rows} were imported from {quoted(coder['name'])}."
        else:
            failed = f", and failed on {coder['failed']:,}" if coder["failed"] else ""
            yield f"The language model {quoted(coder['name'])} coded {rows}{failed}."
    sizes = study.coded_by[study.answers].value_counts()
    if sizes.get("detector", 0) < study.n_answers:
        shares = (f"{words} for {sizes[kind]:,}" for kind, words in _DECIDERS.items() if sizes.get(kind, 0))
        yield f"Of the {counted(study.n_answers, 'answer')}, the last word lay with {listed(shares)}."
    summaries = study.summaries
    if len(models := summaries["model"][~summaries["stale"]].unique()):
        yield f"The summaries of subjects were written by {listed(map(quoted, models))}, and are marked so."


def _brief(material: Material) -> Iterator[str]:
    study = material.study
    facts = study.methods()
    waves = f", in {len(facts['waves'])} waves" if facts["waves"] else ""
    yield (
        f"{counted(material.n_answers, 'answer')} to {quoted(study.question)}{waves}. Blanks and non-answers "
        "are left out of every base."
    )
    yield _PLAINLY.get(facts["method"]["start"], "The topics were found from words that occur together.")
    yield "An answer can raise several topics. Context, such as places, and general remarks lead no slide."
    if study.has_tone:
        yield "Tone is read from the words, never from a rating. A mixed answer is both complaint and praise."
    yield " ".join(_coders(study))
    yield " ".join(cautions(material))


def in_brief(materials: Sequence[Material]) -> list[str]:
    """The methods in what one slide holds. What is true of every question is said once."""
    points = [point for same_kind in zip_longest(*map(_brief, materials)) for point in same_kind]
    points.append("Differences are tested at 95%, allowing for the number of tests. They do not show causes.")
    points.append(safeguards(materials[0]))
    return list(dict.fromkeys(filter(None, points)))


def _disclosed_code(material: Material, entry: re.Match[str]) -> str:
    description = material.masker.text(entry[3]) if material.options.include_text else "…"
    return f"{entry[1]}{description}{entry[4]}"


def methods(material: Material) -> Iterator[Block]:
    facts = material.study.methods()
    yield from map(Paragraph, _paragraphs(material.study, facts))
    yield Paragraph(f"Reference: {facts['citation']}.")
    if facts["command"]:
        yield Paragraph(_to_reproduce(material.study, facts))
        yield Paragraph(_CODE_OPTION.sub(partial(_disclosed_code, material), facts["command"]), "code")
    yield Paragraph(safeguards(material), "note")
