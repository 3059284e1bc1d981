"""Topics and labels as they appear everywhere: one colour each, always with a name."""

from collections.abc import Callable

import pandas as pd
from markupsafe import Markup

from app.address import href
from app.parts.bars import Bar, bars, coloured
from app.parts.text import joined, link
from ntma.report.colours import of_label, of_topic
from ntma.report.wording import number, percent, topic_titles
from ntma.study import Study


def topic_namer(study: Study) -> Callable[[int | None], str]:
    """Plain text, for select boxes."""
    titles = topic_titles(study)
    return lambda topic: "Any topic" if topic is None else titles[topic]


def topic_name(topic: int, name: str) -> Markup:
    return Markup('<span class="n-id"><i class="n-dot" style="{}"></i>{}</span><bdi>{}</bdi>').format(
        coloured(of_topic(int(topic))), topic, name
    )


def topic_link(topic: int, name: str) -> Markup:
    if pd.isna(topic):
        return Markup("–")
    return Markup('<a class="n-topic" href="{}">{}</a>').format(
        href("topics", topic=topic), topic_name(topic, name)
    )


def topic_links(frame: pd.DataFrame, name: str = "name") -> list[Markup]:
    """One for each row of a table whose topic ids are a column, or else the index."""
    ids = frame.get("topic", frame.index)
    return [topic_link(*pair) for pair in zip(ids, frame[name], strict=True)]


def label_name(study: Study, label: object) -> Markup:
    """A class, several tags or a number, as a label or a prediction holds it."""
    if pd.isna(label) or label == "":
        return Markup("–")
    if study.task == "regression":
        return Markup("{}").format(number(float(label)))  # type: ignore[arg-type]
    names = str(label).split("|") if study.task == "multilabel" else [str(label)]
    dot = Markup('<i class="n-dot label" style="{}"></i>')
    return joined(
        (
            Markup('<span class="n-label">{}<bdi>{}</bdi></span>').format(
                dot.format(coloured(of_label(study.classes.index(name)))) if name in study.classes else "",
                Markup("_<wbr>").join(name.split("_")),  # so that a long code can wrap
            )
            for name in names
        ),
        ", ",
    )


def topic_bar(topic: int, name: str, value: float, written: str, *, current: bool = False) -> Bar:
    to = href("topics", topic=topic)
    return Bar(topic_name(topic, name), value, written, of_topic(topic), to, name, current=current)


def ranking(topics: pd.DataFrame, *, current: int | None = None) -> Markup:
    """Topics with a bar for their share of text. With a `current` topic it is a menu, without bars."""
    rows = (
        topic_bar(topic, name, share, percent(share), current=topic == current)
        for topic, name, share in topics[["name", "share"]].itertuples()
    )
    return bars(rows, "" if current is None else "menu")


def quotes(study: Study, topic: int, found: pd.DataFrame, *, named: bool = False) -> Markup:
    """Passages from `Study.quotes`, each leading to its explanation."""
    quote = Markup(
        '<blockquote class="n-quote" style="{}"><p dir="auto">{}</p>'
        '<footer class="n-small">{}</footer></blockquote>'
    )
    labels = study.documents["label"].loc[found.index].dropna() if study.task else pd.Series()
    return joined(
        quote.format(
            coloured(of_topic(topic)),
            passage,
            link(f"Document {row + 1}", "explain", document=row + 1, topic=topic)
            + f" · {share:.0%} "
            + (topic_link(topic, study.topic_names[topic]) if named else "this topic")
            + (" · " + label_name(study, labels[row]) if row in labels.index else ""),
        )
        for row, passage, share in found[["quote", "share"]].itertuples()
    )
