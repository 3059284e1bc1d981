from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from ntma.report.drawing import vector
from ntma.report.drawing.interactive import figure_spec
from ntma.report.drawing.marks import Plot
from ntma.report.tables import csv_bytes
from ntma.report.typesetting import svg_to_png
from ntma.report.wording import safe_stem

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, repr=False)
class Chart:
    """A plot with the words and the numbers that go with it. The title and caption are plain text."""

    title: str
    caption: str
    data: pd.DataFrame
    plot: Plot
    scope: str = ""  # the filter and adjustments, which a saved chart must carry with it

    @property
    def file_stem(self) -> str:
        return safe_stem(self.title)

    def figure(self, dark: bool = False) -> "Figure":
        from plotly.graph_objects import Figure

        return Figure(figure_spec(self.plot, dark))

    def svg(self, width: int = vector.WIDTH, *, titled: bool = True) -> str:
        if not titled:
            return vector.svg(self.plot, width)
        return vector.svg(self.plot, width, self.title, self.scope)

    def png(self) -> bytes:
        return svg_to_png(self.svg())

    def csv(self) -> bytes:
        return csv_bytes(self.data.assign(scope=self.scope) if self.scope else self.data)

    def _repr_svg_(self) -> str:
        return self.svg()

    def __repr__(self) -> str:
        return f"Chart({self.title!r})"
