"""The `ntma` command. Each command imports what it needs when it runs, so `--help` is instant."""

import argparse
import errno
import io
import os
import sys
from collections.abc import Sequence

from ntma import __version__
from ntma.commands import (
    add_wave,
    agreement,
    app,
    code,
    frame,
    import_codes,
    inspect,
    models,
    predict,
    remove_wave,
    report,
    summarise,
    train,
    undo,
)
from ntma.commands.terminal import warn
from ntma.errors import InputError, TrainingError
from ntma.memory import spare_full_collections

_COMMANDS = {
    "app": app,
    "inspect": inspect,
    "train": train,
    "predict": predict,
    "add-wave": add_wave,
    "remove-wave": remove_wave,
    "models": models,
    "frame": frame,
    "code": code,
    "summarise": summarise,
    "import-codes": import_codes,
    "agreement": agreement,
    "undo": undo,
    "report": report,
}
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a console may lack the corpus's script
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "app")
    arguments = _parser().parse_args(words)
    if arguments.command != "app":  # a server lives long enough to need them
        spare_full_collections()
    try:
        _COMMANDS[arguments.command].run(arguments)
    except KeyboardInterrupt:
        warn("\nStopped.")
        return _INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has gone. Python would fail again on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, TrainingError, OSError, MemoryError) as error:
        warn(f"ntma: {_explain(error)}")
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ntma",
        description="Find the topics in texts, and how they bear on an outcome.",
        epilog="With no command, ntma opens the app. `ntma COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"ntma {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in _COMMANDS.items():
        command.add_arguments(commands.add_parser(name, help=command.SUMMARY, description=command.SUMMARY))
    return parser


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or use fewer rows or topics."
    if not isinstance(error, OSError):
        return str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "The disk is full. Free some space or write elsewhere. Earlier files are unchanged."
    where = error.filename2 or error.filename
    cause = str(error.strerror or error)
    if where:
        cause += f": {where}"
    return f"{cause}. Check the path and your permissions."
