import numpy as np
import pandas as pd

from ntma.outcomes import OUTCOMES, Classes


def has_label(cells: pd.Series, label: str, task: str | None) -> np.ndarray:
    return OUTCOMES.get(task or "", Classes)().has_label(cells, label)
