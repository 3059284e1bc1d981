"""A chart is described once, as marks on two axes, and drawn by Plotly or as SVG."""

from ntma.report.drawing.chart import Chart
from ntma.report.drawing.marks import Axis, Band, Bars, Cells, Labels, Line, Mark, Plot, Points

__all__ = ["Axis", "Band", "Bars", "Cells", "Chart", "Labels", "Line", "Mark", "Plot", "Points"]
