"""How few people make a group too small to show."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

SMALLEST_GROUP = 5  # answers; the usual floor in staff surveys


def identifying_cells(columns: Mapping[str, pd.Series], smallest: int = SMALLEST_GROUP) -> pd.DataFrame:
    """Which cells to blank, so that at least `smallest` rows share the values that any row still shows.

    A department and a site may each be large and have one person in common, so the columns are judged
    together. The coarsest go first, and so keep the most.
    """
    codes = {name: pd.factorize(cells)[0] for name, cells in columns.items()}
    rare = {}
    alike: np.ndarray | int = 0  # rows that show the same values so far have the same number
    for name in sorted(codes, key=lambda name: codes[name].max()):
        n_codes = codes[name].max() + 2
        narrower = pd.factorize(alike * n_codes + codes[name] + 1)[0]
        rare[name] = (np.bincount(narrower)[narrower] < smallest) & (codes[name] >= 0)
        shown = np.where(rare[name], 0, codes[name] + 1)
        alike = pd.factorize(alike * n_codes + shown)[0]
    return pd.DataFrame(rare)
