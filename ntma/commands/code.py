from argparse import ArgumentParser, Namespace
from pathlib import Path

from ntma.commands import model_options
from ntma.commands.terminal import progress_bar, show

SUMMARY = "have a language model code a study's answers"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("study", type=Path, metavar="STUDY", help="the study's folder, which is changed")
    add("--share", type=float, help="read at most this part of the answers, such as 0.5 (default: by size)")
    step = parser.add_mutually_exclusive_group().add_argument
    step("--dry-run", action="store_true", help="only say how many texts and tokens, and how long")
    step("--trial", action="store_true", help="only compare it with you, on rows that you reviewed at random")
    model_options.add_model(parser)


def run(arguments: Namespace) -> None:
    from ntma.study import Study

    model = model_options.model_of(arguments)
    study = Study.open(arguments.study)
    if arguments.trial:
        with progress_bar() as progress:
            trial = study.try_coder(model, progress=progress)
        show(str(trial))
        return
    plan = study.plan_coding(model, arguments.share)
    if plan.texts and plan.seconds is None:
        model.try_out()
        plan = study.plan_coding(model, arguments.share)
    show(str(plan))
    if not arguments.dry_run and (plan.texts or plan.waiting):
        with progress_bar() as progress:
            study.code_with(model, arguments.share, progress=progress)
        show(f"{study.history[-1]}.")
    unchecked = "Nobody has checked it. Review rows at random in the app, then add --trial."
    show(str(study.trials().get(model.name, unchecked)))
