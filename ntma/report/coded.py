"""The coded data: a row a respondent, with the input's columns and the codes of every question."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.report.options import ReportOptions, chosen_columns
from ntma.report.wording import numbered, quoted
from ntma.study import Query, Study

FEELINGS = ("complaint", "neutral", "mixed", "praise")
CODERS = ("person", "imported", "language model", "detector")
# The heading of a column of codes: the question's number, what it holds, an id and a name.
HEADING = re.compile(
    r"(?:q(?P<question>\d+)_)?"
    r"(?:(?P<kind>mentions|tone|passage|specific|heading)_(?P<id>[\d_]+) (?P<name>.*)"
    r"|(?P<plain>other|coded_by|status|ntma_key))",
    re.DOTALL,
)


@dataclass(frozen=True)
class CodedData:
    table: pd.DataFrame  # indexed by document number
    inputs: dict[str, str]  # the columns that are the input's, with their names there
    studies: Sequence[Study]


def _marks(raised: pd.Series, answered: pd.Series) -> pd.Series:
    return raised.astype("Int8").where(answered)


def _passages(study: Study, topic: int) -> pd.Series:
    """By row, the passage that counted most."""
    best = study.passages(topic).drop_duplicates("row")
    texts = study.documents["text"].iloc[best["row"]]
    cuts = [text[start:end] for text, start, end in zip(texts, best["start"], best["end"], strict=True)]
    return pd.Series(cuts, best["row"], dtype="str")


def code_columns(
    study: Study, specifics: dict[int, pd.DataFrame], *, passages: bool, outcome_shown: bool
) -> pd.DataFrame:
    """One question's codes, for all rows. They are blank where there is no answer to code."""
    answered = study.answers
    names = study.topics["name"]
    columns = {"status": study.documents["status"]}
    for topic, name in names.items():
        columns[f"mentions_{topic} {name}"] = _marks(study.mentioned[topic], answered)
    for number, (heading, topics) in enumerate(study.headings["topics"].items(), 1):
        columns[f"heading_{number} {heading}"] = _marks(study.mentioned[topics].any(axis=1), answered)
    columns["other"] = _marks(study.other, answered)
    for topic, name in names.items() if study.has_tone else ():
        feelings = study.feelings[topic].astype(pd.CategoricalDtype(FEELINGS))
        columns[f"tone_{topic} {name}"] = feelings
    for topic, points in specifics.items():
        for number, point in enumerate(points.itertuples(), 1):
            says_it = pd.Series(np.isin(answered.index, point.rows), answered.index)
            title = f"{names[topic]}, {point.tone}: {point.name}"
            columns[f"specific_{topic}_{number} {title}"] = _marks(says_it, answered)
    for topic, name in names.items() if passages else ():
        columns[f"passage_{topic} {name}"] = _passages(study, topic)
    columns["coded_by"] = study.coded_by.astype(pd.CategoricalDtype(CODERS)).where(answered)
    columns["ntma_key"] = study.export_keys(outcome_shown)
    return pd.DataFrame(columns, answered.index)


def _with_all_rows(studies: Sequence[Study]) -> Study:
    """The study that has every respondent. Others may lack its later waves."""
    longest = max(studies, key=lambda study: len(study.corpus))
    for study in studies:
        table = study.corpus.table
        shared = [name for name in study.corpus.roles.text if name in longest.corpus.table]
        if not shared or not longest.corpus.table[shared].head(len(table)).equals(table[shared]):
            raise InputError(
                f"{quoted(study.title)} and {quoted(longest.title)} do not come from the same rows of one "
                "file, so they cannot share a row a respondent. Export each alone."
            )
    return longest


def _input_columns(whole: Study, studies: Sequence[Study], options: ReportOptions) -> list[str]:
    names = list(whole.corpus.table.columns)
    if options.columns is None and options.include_text:
        return names
    chosen = {name for study in studies for name in chosen_columns(study, options)}
    chosen |= {whole.corpus.roles.weight or "", whole.wave_column or ""}  # which the counts rest on
    return [name for name in names if name in chosen]


def coded_data(studies: Sequence[Study], options: ReportOptions) -> CodedData:
    """Nothing is masked or suppressed: these are the analyst's own data."""
    whole = _with_all_rows(studies)
    rows = whole.find(Query(filters=options.filters))
    inputs = {}
    for name in _input_columns(whole, studies, options):
        is_taken = HEADING.fullmatch(name) or name == "document"
        inputs[f"input_{name}" if is_taken else name] = name
    parts = [whole.corpus.table[list(inputs.values())].set_axis(list(inputs), axis=1)]
    for number, study in enumerate(studies, 1):
        subjects = study.topics.index[study.topics["is_subject"]]
        codes = code_columns(
            study,
            {topic: study.specifics(topic) for topic in subjects},
            passages=options.include_text,
            outcome_shown=study.label_column in inputs.values(),
        )
        parts.append(codes.add_prefix(f"q{number}_" if len(studies) > 1 else ""))
    table = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    return CodedData(numbered(table.iloc[rows]), inputs, studies)
