"""Results go to standard output, and progress and warnings to standard error."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ntma.model import Progress

# A label or column name could otherwise send commands to the terminal.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def show(text: str = "") -> None:
    print(_CONTROL_CHARACTERS.sub(" ", text), flush=True)


def warn(text: str) -> None:
    print(_CONTROL_CHARACTERS.sub(" ", text), file=sys.stderr)


def shortened(value: object, width: int) -> str:
    text = " ".join(str(value)[: 10 * width].split())
    return text if len(text) <= width else f"{text[: width - 1]}…"


def show_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        show("  " + "  ".join(map(str.ljust, row, widths)).rstrip())


def show_notes(notes: Sequence[str]) -> None:
    if notes:
        show("".join(f"\nNote: {note}" for note in notes))


@contextmanager
def progress_bar() -> Iterator[Callable[["Progress"], None]]:
    """In a log file the bar is redrawn seldom."""
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    interval = 0.1 if sys.stderr.isatty() else 10
    with tqdm(
        desc="Starting", total=1.0, bar_format=layout, mininterval=interval, miniters=0, smoothing=0
    ) as bar:

        def update(progress: "Progress") -> None:
            is_new = progress.stage != bar.desc and sys.stderr.isatty()  # it may be the last word for a while
            bar.set_description_str(progress.stage, refresh=False)
            bar.set_postfix_str("" if progress.loss is None else f"loss {progress.loss:.3f}", refresh=False)
            bar.n = min(progress.fraction, 1.0)
            if not bar.update(0) and is_new:
                bar.refresh()

        yield update
        bar.n = 1.0
