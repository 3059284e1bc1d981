"""The short deck: about twelve slides that answer the client's questions. The rest is its appendix."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from ntma.report import charts, sentences
from ntma.report.charts.rows import bar_rows
from ntma.report.colours import ACCENT, AGAINST, Colour
from ntma.report.content import cards, findings, methods, summary
from ntma.report.content.blocks import Block, Bullets, Digest, Figure, Panels, Paragraph, Plan
from ntma.report.content.material import Material
from ntma.report.counts import by_tone, most_raised
from ntma.report.drawing import Axis, Chart, Points
from ntma.report.sentences import Sentence
from ntma.report.wording import counted, listed, quoted, with_share
from ntma.study import Findings

SECTIONS = {"summary", "topics", "drivers", "groups", "trends", "methods"}  # of a report, that it draws on
SUBJECT_SLIDES = 5  # shared among the questions
_FRAME_ROWS = 15
_ROWS_SIDE_BY_SIDE = 10
_ROWS_CHARTED = 8
_GROUPS_BESIDE_WORDS = 4
_FIXES_SPELLED_OUT = 3


def _base(material: Material) -> str:
    return f"Base: {counted(material.n_answers, 'answer')}."


def _drivers_title(material: Material) -> str:
    return "What to fix" if material.study.has_tone else "What matters"


def _told(material: Material, question: str) -> list[tuple[Findings, Sentence]]:
    return [pair for pair in findings.summarised(material) if pair[0].question == question]


def _summary(material: Material) -> Iterator[Block]:
    """A line or two for each of the slides that follow."""

    def best(question: str, n: int) -> list[str]:
        return [sentence.title for _, sentence in _told(material, question)[:n]]

    points = {
        "Tone": list(by_tone(material.largest)),
        _drivers_title(material): best("drivers", 2),
        "Who differs": best("groups", 1),
        "What changed": best("waves" if isinstance(material.waves, Findings) else "trend", 2),
    }
    if points["What changed"]:
        points["What changed"][-1] = " ".join([points["What changed"][-1], *summary.shift(material)])
    yield Paragraph(most_raised(material.largest), "lead")
    if points := {label: said for label, said in points.items() if said}:
        yield Digest(points)
    else:
        yield Figure(_sizes(material, _ROWS_CHARTED))
    yield from summary.predictive_power(material)
    yield Paragraph(_base(material), "base")
    yield Paragraph(" ".join(summary.cautions(material)), "note")
    if points:
        yield Paragraph("These are associations, not causes.", "note")


def _sizes(material: Material, n_rows: int) -> Chart:
    chart = charts.topic_sizes(material.study, n_rows, filters=material.filters, subjects_only=True)
    is_all = len(material.subjects) <= n_rows
    return replace(chart, title="How many raise each" if is_all else f"The {n_rows} that are raised most")


def _in_one_colour(chart: Chart, colour: Colour) -> Figure:
    """These slides show topics nowhere else in their own colours, which would only distract."""
    marks = [replace(mark, colour=colour) if isinstance(mark, Points) else mark for mark in chart.plot.marks]
    return Figure(replace(chart, plot=replace(chart.plot, marks=marks)))


def _frame(material: Material) -> Iterator[Block]:
    subjects = material.subjects
    title = f"{quoted(subjects['name'].iloc[0])} is raised most, of {counted(len(subjects), 'subject')}"
    if material.study.has_tone and subjects["complaint"].any():
        criticised = subjects["complaint"].idxmax()
        which = "" if criticised == subjects.index[0] else f"{quoted(subjects.at[criticised, 'name'])} "
        title += f", and {which}draws the most complaints"
    yield Paragraph(f"{title}.", "lead")
    yield Figure(_sizes(material, _FRAME_ROWS))
    yield Paragraph(_base(material), "base")


def _side_by_side(pair: Sequence[Material]) -> Iterator[Block]:
    """Two questions on one scale, so that their bars can be compared by eye."""
    drawn = [replace(_sizes(one, _ROWS_SIDE_BY_SIDE), title=one.name) for one in pair]
    span = (0, max(chart.plot.span("x")[1] for chart in drawn))
    leaders = [f"{quoted(one.subjects['name'].iloc[0])} under {quoted(one.name)}" for one in pair]
    bases = [f"{counted(one.n_answers, 'answer')} to {quoted(one.name)}" for one in pair]
    yield Paragraph(f"Most raised: {listed(leaders)}.", "lead")
    yield Panels([replace(c, plot=replace(c.plot, x=replace(c.plot.x, span=span))) for c in drawn])
    yield Paragraph(f"Base: {listed(bases)}. An answer can raise several topics.", "base")


def _complaints_in_words(material: Material, ranked: Sequence[int]) -> Iterator[Block]:
    for topic in ranked[:_FIXES_SPELLED_OUT]:
        points = material.specifics(topic).query("tone == 'complaint'").head(_FIXES_SPELLED_OUT)
        if len(points):
            yield Paragraph(material.titles[topic], "strong")
            yield Paragraph(", ".join(f"{point.name} ({point.mentions:,})" for point in points.itertuples()))


def _commonest_complaints(material: Material) -> Iterator[Block]:
    """Without an outcome, what to fix is what most complain of."""
    if not material.study.has_tone:
        return
    top = material.subjects.query("complaint > 0 and not refuted").nlargest(_ROWS_CHARTED, "complaint")
    if top.empty:
        return
    texts = [with_share(n, material.n_answers) for n in top["complaint"]]
    axis = Axis(f"Share of {counted(material.n_answers, 'answer')}", percent=True)
    plot = bar_rows(
        list(top["name"]), top["complaint"] / material.n_answers, texts, [AGAINST] * len(top), axis
    )
    yield Paragraph(f"{texts[0]} complain about {quoted(top['name'].iloc[0])}.", "lead")
    yield from _complaints_in_words(material, list(top.index))
    yield Figure(Chart("Answers that complain of each subject", "", top[["name", "complaint"]], plot))
    yield Paragraph(_base(material), "base")


def _what_to_fix(material: Material) -> Iterator[Block]:
    found = material.drivers
    if not isinstance(found, Findings):
        yield from _commonest_complaints(material)
        return
    label = sentences.label_of_complaints(found)
    if label is None:
        yield from findings.first_exhibit(findings.drivers(material))
    elif (said := sentences.headlines_of_tone(found, label, "complaint"))[0].topic:
        yield Paragraph(said[0].title, "lead")
        yield from _complaints_in_words(material, [topic for one in said for topic in one.topics])
        chart = charts.drivers(material.study, found, label, top=_ROWS_CHARTED, tone="complaint")
        yield _in_one_colour(chart, AGAINST)
    else:
        yield from _commonest_complaints(material)
        yield Paragraph(said[0].title, "note")
        return
    yield from findings.small_print_of(found)


def _who_differs(material: Material) -> Iterator[Block]:
    """The comparison behind the summary's first finding on groups."""
    compared = [found for found in material.comparisons.values() if isinstance(found, Findings)]
    if not compared:
        return
    told = _told(material, "groups") or [(compared[0], sentences.headlines(compared[0])[0])]
    found, lead = told[0]
    yield Paragraph(lead.title, "lead")
    if found.table["group"].nunique() <= _GROUPS_BESIDE_WORDS:
        yield Bullets([sentence.title for _, sentence in told[1:3]])
    yield Figure(charts.group_overview(material.study, material.charted(found)))
    yield from findings.small_print_of(found)


def _what_changed(material: Material) -> Iterator[Block]:
    found = material.waves if isinstance(material.waves, Findings) else material.trend
    if not isinstance(found, Findings):
        return
    said = sentences.headlines(found)
    moved = list(dict.fromkeys(topic for sentence in said for topic in sentence.topics))
    yield Paragraph(said[0].title, "lead")
    others = [sentences.outcome_moved(found), *said[1:3]]
    points = [sentence.title for sentence in others if sentence and not sentence.doubtful]
    yield Bullets([*points, *summary.shift(material)] if moved else points)
    if found.question == "waves":
        yield _in_one_colour(charts.waves(material.study, material.charted(found), _ROWS_CHARTED), ACCENT)
    else:
        yield Figure(charts.trends(material.study, found, (moved or sentences.largest_topics(found))[:3]))
    yield from findings.small_print_of(found)


def _main_subjects(material: Material) -> Iterator[Block]:
    if shown := cards.main_topics(material, material.subject_slides):
        yield cards.cards(material, shown)


def _methods(materials: Sequence[Material]) -> Iterator[Block]:
    yield Bullets(methods.in_brief(materials))


def short_deck(materials: Sequence[Material], keys: Sequence[str]) -> Iterator[Plan]:
    def question(material: Material) -> str:
        return material.name if len(materials) > 1 else ""

    def of_each(key: str, title: str, build: Callable[[Material], Iterator[Block]]) -> list[Plan]:
        return [Plan(key, title, build(material), question(material)) for material in materials]

    plans = of_each("summary", "Summary", _summary)
    with_subjects = [material for material in materials if len(material.subjects)]
    for left, right in zip_longest(with_subjects[::2], with_subjects[1::2]):
        if right:
            plans.append(Plan("topics", "What people raise", _side_by_side([left, right])))
        else:
            plans.append(Plan("topics", "What people raise", _frame(left), question(left)))
    plans += of_each("topics", "The main subjects", _main_subjects)
    plans += of_each("drivers", _drivers_title(materials[0]), _what_to_fix)
    plans += of_each("groups", "Who differs", _who_differs)
    plans += of_each("trends", "What changed", _what_changed)
    plans.append(Plan("methods", "Methods", _methods(materials)))
    return (plan for plan in plans if plan.key in keys)
