import re
from argparse import ArgumentParser, Namespace
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from ntma.commands import corpus_options
from ntma.commands.terminal import shortened, show, show_notes, show_table
from ntma.files import check_output

SUMMARY = "score a file: every row and column comes back with its prediction and topics"
_MENTIONS = "^(ntma_)*mentions_"
_SHOWN_TOPICS = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="a study's folder, or a model file")
    parser.add_argument(
        "--out", required=True, type=Path, help="a .csv, .tsv, .xlsx, .jsonl or .parquet file"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace a file that is already there")
    parser.add_argument("--device", default="auto", help="auto, cpu or cuda")
    corpus_options.add_source(parser).description = "The text is the study's text column, or else a guess."


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    import ntma
    from ntma.corpus import read_chunks
    from ntma.report.tables import table_writer
    from ntma.study import Study, score_with_model
    from ntma.study.naming import saved_frame

    check_output(arguments.out, overwrite=arguments.overwrite)
    options: dict[str, Any] = {"text": getattr(arguments, "text", None), "sheet": arguments.sheet}
    if arguments.study.is_file():
        model = ntma.load(arguments.study, device=arguments.device)
        score = partial(score_with_model, model)
        outcome = model.outcome_
        options.update(likely_text=model.text_columns_)
        frame = saved_frame(model)
        kinds = {topic: frame.kind(topic) for topic in frame.kinds} if frame else {}
    else:
        study = Study.open(arguments.study, device=arguments.device)
        score = partial(Study.score_table, study)
        outcome = study.outcome
        options.update(likely_text=study.corpus.roles.text, non_answers=study.corpus.roles.non_answers)
        kinds = study.topics["kind"].to_dict()

    mentions: Counter[str] = Counter()
    statuses: Counter[str] = Counter()
    notes: dict[str, None] = {}
    with table_writer(arguments.out) as write, tqdm(unit=" rows", disable=None, leave=False) as bar:
        for chunk in read_chunks(arguments.files, **options):
            scored = score(chunk)
            write(scored.reset_index(drop=True))  # row numbers would start again in each chunk
            added = scored.iloc[:, len(chunk.table.columns) :]
            statuses.update(added.filter(regex="^(ntma_)*status$").iloc[:, 0])
            mentions.update(added.filter(regex=_MENTIONS).sum().to_dict())
            notes |= dict.fromkeys(chunk.notes)
            bar.update(len(chunk))
    counts = ", ".join(f"{rows:,} {status}" for status, rows in statuses.most_common())
    show(f"Scored “{chunk.text_column}” in {statuses.total():,} rows: {counts}.")
    if outcome and outcome.column:
        show(f"The prediction is of “{outcome.column}”.")
    _show_topics(mentions, kinds)
    show(f"Wrote {arguments.out}.")
    show_notes(list(notes))


def _show_topics(mentions: Counter[str], kinds: dict[int, str]) -> None:
    """Subjects first. `mentions` are by column, whose name has the topic's id after its prefix."""
    kind_of = {str(topic): kind for topic, kind in kinds.items()}
    rows = []
    for column, count in mentions.most_common():
        name = re.sub(_MENTIONS, "", column)
        kind = kind_of.get(name.split()[0], "subject")
        mark = "" if kind == "subject" else f" ({kind})"
        rows.append((bool(mark), shortened(name, 50) + mark, f"{count:>9,}"))
    show("The topics that most texts raise")
    show_table([row[1:] for row in sorted(rows, key=lambda row: row[0])[:_SHOWN_TOPICS]])
