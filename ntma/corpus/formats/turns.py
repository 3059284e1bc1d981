"""What every reader of talk returns: a row for each turn, with its time and speaker."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ntma.corpus.table import Table


@dataclass
class Turn:
    time: str
    speaker: str | None
    text: str


def table_of_turns(turns: Sequence[Turn], notes: list[str]) -> Table:
    frame = pd.DataFrame(list(map(vars, turns)), columns=["time", "speaker", "text"], dtype="str")
    frame = frame.replace("", None)
    if frame["speaker"].isna().all():
        del frame["speaker"]
    return Table(frame, notes, roles={"text": "text", "label": None})
