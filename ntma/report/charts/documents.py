"""The map of documents."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from ntma.report import colours
from ntma.report.colours import ACCENT, AGAINST, INK, NEUTRAL, Colour
from ntma.report.drawing import Axis, Chart, Labels, Mark, Plot, Points
from ntma.report.drawing.lettering import place_labels, shorten
from ntma.report.drawing.marks import SYMBOLS
from ntma.report.wording import counted, number, numbered, topic_titles
from ntma.study import Study

ColourBy = str | tuple[str, str]
Colouring = tuple[pd.Series, dict[str, Colour]]  # each row's group, and the groups' colours in legend order

_WIDTH = 680  # the narrowest that the map is usually drawn, in pixels
GROUPS_COLOURED = 21
_MOST_NAMES = 60  # more would hide the dots
_HOVER_LENGTH = 160
_HOVER_LINE = re.compile(r"(.{1,56}(?= |$)|.{40}) ?")


def _by_names(groups: pd.Series, order: Iterable[str]) -> Colouring:
    common = set(groups.value_counts().index[:GROUPS_COLOURED])
    return groups, {name: colours.of_label(place) for place, name in enumerate(order) if name in common}


def _by_rank(groups: pd.Series) -> Colouring:
    names = groups.cat.categories
    return groups, {name: colours.of_rank(place / max(len(names) - 1, 1)) for place, name in enumerate(names)}


def _by_error(study: Study, errors: pd.Series) -> Colouring:
    if not study.classes:
        typical = errors.abs().median()
        sides = np.sign(errors).where(errors.abs() > typical, errors * 0)
        names = {-1: "Too low", 0: f"Within {number(typical)}", 1: "Too high"}
        return sides.map(names), {names[0]: NEUTRAL, names[-1]: ACCENT, names[1]: AGAINST}
    verdicts = errors.map(lambda e: {0: "Right", 1: "Wrong"}.get(e, "Partly right"), na_action="ignore")
    return verdicts, {"Right": NEUTRAL, "Partly right": ACCENT, "Wrong": AGAINST}


def _colouring(study: Study, documents: pd.DataFrame, colour_by: ColourBy) -> Colouring:
    if colour_by == "topic":
        titles = topic_titles(study)
        return documents["topic"].map(titles), {titles[t]: colours.of_topic(t) for t in study.topics.index}
    if colour_by == "error":
        return _by_error(study, documents["error"])
    column = str(study.label_column) if colour_by == "label" else colour_by[1]
    if column == study.label_column and study.classes:
        labels = documents["label"]
        return _by_names(labels, dict.fromkeys([*study.classes, *labels.dropna().unique()]))
    levels = study.levels(column).loc[documents.index]
    if study.columns["kind"].get(column) == "category":
        return _by_names(levels, levels.cat.categories)
    return _by_rank(levels)


def _preview(text: str) -> str:
    text = " ".join(text[: _HOVER_LENGTH * 10].split())
    return "\n".join(_HOVER_LINE.findall(text[:_HOVER_LENGTH])) + ("…" if len(text) > _HOVER_LENGTH else "")


def _first_terms(name: str, limit: int) -> str:
    """A name made of terms loses whole terms before it loses letters."""
    end = name.rfind(", ", 0, limit + 2)
    return name[:end] if len(name) > limit and end > 0 else shorten(name, limit)


def _names(
    study: Study, names: pd.DataFrame, corner: np.ndarray, extent: np.ndarray, height: int
) -> list[Mark]:
    most_raised = study.topics["mentions"].reindex(names.index).sort_values(ascending=False)
    names = names.loc[most_raised.index[:_MOST_NAMES]]
    x, y = ((names[["x", "y"]].to_numpy() - corner) / extent).T
    wordings = [[_first_terms(name, limit) for limit in (28, 16)] for name in names["name"]]
    placed = place_labels(x, y, wordings, (_WIDTH, height))
    places = corner + extent * np.array([label[:2] for label in placed]).reshape(-1, 2)
    return [Labels(places[:, 0], places[:, 1], [label[2] for label in placed], "centre", boxed=True)]


def document_map(
    study: Study,
    points: pd.DataFrame,
    colour_by: ColourBy = "topic",
    *,
    matches: Iterable[int] | None = None,
    placed: pd.DataFrame | None = None,
    shaped: bool = False,
    texts: bool = True,
    censor: Callable[[pd.Series], pd.Series] | None = None,
    height: int = 540,
) -> Chart:
    """Coloured by label, it leaves out documents that their own label helped to place, unless `shaped`."""
    caption = "Each dot is a document. Documents with a similar mix of topics lie close together."
    fair = points.index.isin(study.finding_rows.index)
    if colour_by in ("label", ("column", study.label_column)) and not fair.all():
        whose = f"{counted(int((~fair).sum()), 'document')} whose own label helped to place them"
        caption += f" It includes {whose}, which exaggerates the gaps." if shaped else f" Left out: {whose}."
        points = points if shaped else points[fair]
    documents = study.documents.loc[points.index]
    groups, palette = _colouring(study, documents, colour_by)
    data = points[["x", "y"]].assign(topic=documents["topic"], group=groups.astype(object))
    titles = documents["topic"].map(topic_titles(study)).fillna("No topic shown")
    heads = titles if colour_by == "topic" else data["group"].fillna("No value").astype(str) + "\n" + titles
    hover = heads.to_numpy(dtype=object)
    if texts:
        openings = documents["text"].str[: _HOVER_LENGTH * 10]
        if censor:
            openings = censor(openings)
        hover = hover + np.array(["\n" + _preview(text) for text in openings.tolist()], dtype=object)

    lit = np.ones(len(data), dtype=bool) if matches is None else data.index.isin(list(matches))
    x = data["x"].to_numpy()
    y = data["y"].to_numpy()
    rows = data.index.to_numpy()
    size = float(np.clip(round(300 / max(lit.sum(), 1) ** 0.5), 3, 9))
    opacity = 0.8 if placed is None else 0.25

    def dots(chosen: np.ndarray, colour: Colour, name: str, symbol: str = "circle") -> Points:
        listed = "" if colour_by == "topic" else name  # topics are named on the map itself
        tips = list(hover[chosen])
        ids = rows[chosen].tolist()
        return Points(
            x[chosen], y[chosen], colour, size, symbol, opacity=opacity, name=listed, hover=tips, ids=ids
        )

    places = pd.Index(list(palette)).get_indexer(data["group"])
    marks: list[Mark] = [
        Points(x[~lit], y[~lit], NEUTRAL, 3, opacity=0.3),
        dots(lit & (places < 0), NEUTRAL, "Other or none"),
    ]
    for place, (name, colour) in enumerate(palette.items()):
        symbol = "circle" if colour_by == "topic" else SYMBOLS[place % len(SYMBOLS)]
        marks.append(dots(lit & (places == place), colour, name, symbol))
    if placed is not None:
        tips = ["New text\n" + _preview(text) for text in placed["text"]]
        marks.append(Points(placed["x"], placed["y"], INK, 7, "diamond", name="New texts", hover=tips))

    # Framed by the whole map, so that filtering moves nothing.
    whole = study.map
    everything = (points if whole is None else whole.points)[["x", "y"]].to_numpy(dtype=float)
    reach = np.maximum(np.ptp(everything, axis=0), 1e-6)
    corner = everything.min(axis=0) - 0.03 * reach
    extent = 1.06 * reach
    marks = [mark for mark in marks if len(mark.x)]
    if whole is not None:
        marks += _names(study, whole.names.dropna(), corner, extent, height)
        if len(whole.names) > _MOST_NAMES:
            caption += f" Only the most raised of {len(study.topics):,} topics are named."
    across, up = (
        Axis(span=(low, low + width), visible=False) for low, width in zip(corner, extent, strict=True)
    )
    return Chart("Map of the documents", caption, numbered(data), Plot(marks, across, up, height, lasso=True))
