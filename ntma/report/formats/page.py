"""One HTML file that works offline."""

import json

from ntma.model.progress import Reporter
from ntma.report.content.blocks import Contents, Figure
from ntma.report.drawing import Chart
from ntma.report.drawing.interactive import PLOTLY_CONFIG
from ntma.report.typesetting import fill
from ntma.text.shading import STYLE


def _figure_json(chart: Chart) -> str:
    figure = chart.figure().update_layout(dragmode="zoom")  # nothing here listens to a lasso
    spec = json.loads(figure.to_json()) | {
        "config": PLOTLY_CONFIG | {"modeBarButtons": [["zoom2d", "pan2d", "resetScale2d"]]}
    }
    # Without a "<", no text can end the script element that holds it.
    return json.dumps(spec, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def render(contents: Contents, report: Reporter) -> bytes:
    from plotly.offline import get_plotlyjs

    report("Writing the page", 0)
    blocks = [block for section in contents.sections for block in section.blocks]
    interactive = any(isinstance(block, Figure) and block.interactive for block in blocks)
    page = fill(
        "report.html",
        contents=contents,
        highlight_style=STYLE,
        plotly=get_plotlyjs() if interactive else "",
        figure_json=_figure_json,
    )
    return page.encode("utf-8", errors="replace")
