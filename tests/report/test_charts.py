from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from ntma import InputError
from ntma.report import charts
from ntma.report.colours import of_label, topic_colour
from ntma.study import Query, Sweep


def clickable(chart):
    """Each clickable point's id, with its place and its trace."""
    return {
        charts.picked([{"customdata": list(key)}])[0]: (x, y, trace)
        for trace in chart.figure().data
        if trace.customdata is not None
        for key, x, y in zip(trace.customdata, trace.x, trace.y, strict=True)
        if key[0] is not None
    }


def every_chart(study):
    comparison, explanation = study.compare("region"), study.explain(0)
    yield from (charts.topic_sizes(study), charts.topic_words(study, 0), charts.topic_quality(study))
    yield from (charts.groups(study, comparison, 0), charts.group_overview(study, comparison))
    yield from (
        charts.trends(study, study.trend(), [0, 1]),
        charts.trends(study, study.trend(by="region"), [0]),
    )
    yield charts.share_comparison(study, study.apply(study.corpus).comparison)
    for colour_by in [
        "topic",
        ("column", "region"),
        ("column", "year"),
        *["label", "error"] * bool(study.task),
    ]:
        yield charts.document_map(study, study.map.points, colour_by)
    if study.task:
        yield from (charts.scores(study), charts.calibration(study), charts.drivers(study, study.drivers()))
        yield charts.evidence_by_topic(study, explanation)
    if study.task == "regression":
        yield charts.residuals(study)
        yield charts.net_promoter(study.score_totals(net_promoter=True))
    elif study.task:
        yield charts.probabilities(explanation, before=study.explain(1))


@pytest.mark.parametrize("kind", ["classified", "scored", "tagged", "unlabelled"])
def test_every_chart_draws_both_ways_with_its_data(kind, request):
    for chart in every_chart(request.getfixturevalue(kind)):
        svg = chart.svg()
        assert len(ElementTree.fromstring(svg)) > 3, chart
        assert "nan" not in svg, chart
        assert chart.figure(dark=True).data, chart
        assert chart.csv().count(b"\r\n") > len(chart.data) > 0, chart


def test_topic_bars_follow_edits(editable):
    editable.merge([1, 3])
    editable.hide(0)
    editable.rename(2, "Renamed")
    chart = charts.topic_sizes(editable)
    assert {topic: x for topic, (x, _, _) in clickable(chart).items()} == (
        editable.mentioned.sum() / 238
    ).to_dict()
    figure = chart.figure()
    assert figure.layout.yaxis.ticktext[1] == "Renamed"
    assert list(figure.data[0].marker.color) == [topic_colour(1), topic_colour(2)]


def test_a_confusion_cell_opens_its_documents(classified):
    cells = clickable(charts.confusion(classified))
    trace = next(iter(cells.values()))[2]
    found = [len(classified.find(Query(label=a, prediction=b, split="test"))) for a, b in cells]
    assert list(map(int, trace.text)) == found
    assert sum(found) == classified.scores.n


def test_residuals_carry_their_rows(scored):
    errors = {row: y for row, (_, y, _) in clickable(charts.residuals(scored)).items()}
    assert errors == pytest.approx(scored.residuals()["error"].to_dict())


def test_drivers_show_the_studys_estimates(classified):
    table = classified.drivers().table.query("label == 'Money'").set_index("topic")
    drawn = clickable(charts.drivers(classified, classified.drivers(), "Money"))
    assert {topic: x for topic, (x, _, _) in drawn.items()} == (100 * table["estimate"]).to_dict()


def test_the_map_keeps_rows_places_and_colours(classified):
    points = classified.map.points
    drawn = clickable(charts.document_map(classified, points, "label"))
    assert sorted(drawn) == points.index.tolist()
    for row, (x, y, trace) in drawn.items():
        assert (x, y) == tuple(points.loc[row])
        assert trace.name == classified.documents["label"][row]
        assert trace.marker.color == of_label(classified.classes.index(trace.name)).light
    assert len({trace.marker.symbol for _, _, trace in drawn.values()}) == 4


def test_the_map_lights_matches_and_places_new_texts(classified):
    new = pd.DataFrame({"x": [0.5], "y": [0.5], "text": ["<b>new</b>"]})
    chart = charts.document_map(classified, classified.map.points, matches=np.array([3, 8]), placed=new)
    assert sorted(clickable(chart)) == [3, 8]
    assert chart.figure().data[-1].hovertext[0] == "New text<br>&lt;b&gt;new&lt;/b&gt;"
    assert len(chart.figure().layout.annotations) == 4
    assert not clickable(charts.document_map(classified, classified.map.points, matches=[]))


def test_a_crowded_map_names_only_the_most_raised_topics_and_says_so(classified, monkeypatch):
    monkeypatch.setattr(charts.documents, "_MOST_NAMES", 2)
    chart = charts.document_map(classified, classified.map.points)
    assert len(chart.figure().layout.annotations) == 2
    assert "Only the most raised of 4 topics are named" in chart.caption


def test_evidence_by_topic_adds_up_to_the_score(editable):
    editable.merge([0, 1])
    editable.hide(2)
    explanation = editable.explain(
        "The parcel was late, the refund too, the screen broke, but friendly staff."
    )
    chart = charts.evidence_by_topic(editable, explanation)
    assert set(clickable(chart)) == {0, 3}
    assert chart.data["evidence"].sum() + explanation.bias == pytest.approx(explanation.score, abs=1e-4)


def test_training_charts():
    table = pd.DataFrame(
        {"n_topics": [5, 10], "coherence": [0.1, 0.2], "diversity": 0.8, "perplexity": 900.0}
    )
    panels = charts.sweep(Sweep(table.assign(label_score=np.nan), 10, "", None))
    assert [chart.title for chart in panels] == ["Coherence", "Diversity", "Perplexity"]
    assert list(panels[0].figure().data[-1].y) == [0.2]
    assert list(charts.loss_curve([(0.1, 7.0), (0.2, 6.0)]).figure().data[0].y) == [7, 6]
    assert charts.loss_curve([]).svg().startswith("<svg")


def test_a_chart_that_cannot_exist_says_why(unlabelled):
    with pytest.raises(InputError, match="no scores"):
        charts.scores(unlabelled)


def test_the_map_by_label_leaves_out_rows_that_their_label_placed(editable):
    points = editable.map.points
    editable.finding_rows = editable.finding_rows.iloc[::3]
    fair = points.index.intersection(editable.finding_rows.index).tolist()
    for colour_by in ("label", ("column", "kind")):
        chart = charts.document_map(editable, points, colour_by)
        assert sorted(clickable(chart)) == fair
        assert f"Left out: {len(points) - len(fair)} documents" in chart.caption
    assert len(clickable(charts.document_map(editable, points, "label", shaped=True))) == len(points)
