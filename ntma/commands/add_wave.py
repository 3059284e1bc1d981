from argparse import ArgumentParser, Namespace
from pathlib import Path

from ntma.commands import corpus_options
from ntma.commands.terminal import progress_bar, shortened, show, show_notes, show_table

SUMMARY = "add a file to a study as its next wave, with the same topics"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study's folder, which is changed")
    parser.add_argument("--name", help="the wave's name")
    parser.add_argument("--device", default="auto", help="auto, cpu or cuda")
    corpus_options.add_source(parser).description = "The text is the study's text column, or else a guess."


def run(arguments: Namespace) -> None:
    from ntma.report.sentences import headlines
    from ntma.study import Study
    from ntma.workspace import Expected

    study = Study.open(arguments.study, device=arguments.device)
    roles = study.corpus.roles
    wave = Expected(roles.text, None, roles.non_answers).read(arguments.files, arguments.sheet)
    if "text" in arguments:
        wave = wave.with_roles(text=arguments.text)
    with progress_bar() as progress:
        study.add_wave(wave, arguments.name, progress=progress)
    name = study.waves.index[-1]
    show(f"Added “{wave.text_column}” in {len(wave):,} rows as “{name}”.\n")
    for sentence in headlines(study.compare_waves()):
        show(str(sentence))
    if study.by_passage and len(new := study.uncovered(name)):
        show("\nRaised in this wave, and covered by no topic")
        show_table([(shortened(row.name, 40), f"{row.mentions:>7,}") for row in new.itertuples()])
    show_notes(wave.notes)
