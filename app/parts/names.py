"""Topics and labels as they appear everywhere: one colour each, always with a name."""

from collections.abc import Callable, Iterable

import pandas as pd
from markupsafe import Markup

from app import address
from app.address import href
from app.parts.bars import Bar, bars, coloured
from app.parts.text import joined
from ntma.report.colours import NEUTRAL, Colour, of_label, of_topic
from ntma.report.wording import decimal, number, topic_titles
from ntma.study import Study

OTHER = "other"  # in the address, in place of a topic's id
TONES = {"complaint": "Complaint", "mixed": "Mixed", "neutral": "Neutral", "praise": "Praise"}
KINDS = {"subject": "Subject", "context": "Context", "general": "General"}
KIND_MEANINGS = {
    "subject": "What people talk about. Only subjects reach headlines, findings and slides.",
    "context": "Brands, places or the thing under review. It stays out of headlines, findings and slides.",
    "general": "Sentiment, filler or narrative. It stays out of headlines, findings and slides.",
}


def topic_namer(study: Study) -> Callable[[int | None], str]:
    """Plain text, for select boxes."""
    titles = topic_titles(study)
    return lambda topic: "Any topic" if topic is None else titles[topic]


def topic_in_address(study: Study) -> int | None:
    """A link to a topic that has since been merged leads to the merged topic. It may be hidden."""
    wanted = address.number("topic")
    return next(
        (int(topic) for topic, members in study.all_topics["members"].items() if wanted in members), None
    )


def dotted(name: object, colour: Colour) -> Markup:
    return Markup('<i class="n-dot" style="{}"></i><bdi>{}</bdi>').format(coloured(colour), name)


def topic_name(topic: int, name: str) -> Markup:
    """Without its id, which in a sorted list would read as a broken rank."""
    return dotted(name, of_topic(int(topic)))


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


def raised_links(study: Study, raised: pd.Series) -> list[Markup]:
    """The topics of one answer, from its row of `mentioned`."""
    names = study.topic_names
    return [topic_link(topic, names[topic]) for topic in raised.index[raised]] or [
        Markup("<span>{}</span>").format(dotted("Other", NEUTRAL))
    ]


def label_name(study: Study, label: object) -> Markup:
    """A class, several tags or a number, as a label or a prediction holds it."""
    if study.outcome is None or pd.isna(label) or label == "":
        return Markup("–")
    if not study.outcome.has_classes:
        return Markup("{}").format(_amount(float(label), study.outcome.scale))  # type: ignore[arg-type]
    dot = Markup('<i class="n-dot label" style="{}"></i>')
    return joined(
        (
            Markup('<span class="n-label">{}<bdi>{}</bdi></span>').format(
                dot.format(coloured(of_label(study.classes.index(name)))) if name in study.classes else "",
                Markup("_<wbr>").join(name.split("_")),  # so that a long code can wrap
            )
            for name in study.outcome.labels_in(label)
        ),
        ", ",
    )


def _amount(value: float, scale: list[str] | None) -> str:
    """On a worded scale, with the nearest step."""
    if not scale:
        return decimal(value, 0) if value.is_integer() else number(value)
    step = scale[min(max(round(value), 1), len(scale)) - 1]
    return step if value.is_integer() else f"{step} ({number(value)})"


def topic_bar(topic: int, name: str, value: float, written: object, **style: object) -> Bar:
    to = href("topics", topic=topic)
    return Bar(topic_name(topic, name), value, written, of_topic(topic), to, name, **style)  # type: ignore[arg-type]


def ranking(topics: pd.DataFrame) -> Markup:
    """Topics with a bar for the number of documents that raise each."""
    counts = topics[["name", "mentions"]].itertuples()
    return bars(topic_bar(topic, name, count, f"{count:,}") for topic, name, count in counts)


def tone_key(words: Iterable[tuple[str, object]]) -> Markup:
    """Each tone's colour, with words that go with it."""
    entry = Markup('<span><i class="n-dot label {}"></i>{}</span>')
    return Markup('<div class="n-links n-small n-key">{}</div>').format(
        joined(entry.format(*pair) for pair in words)
    )


def question_links(study: Study, page: str) -> Markup:
    """To one page of each study that was made from the same upload. Nothing for a study on its own."""
    entry = Markup('<a dir="auto" href="{0}" title="{1}" aria-current="{2}">{1}</a>')
    return joined(
        entry.format(href(page, study=folder.name), question, "page" if folder == study.folder else "false")
        for folder, question in study.questions
    )
