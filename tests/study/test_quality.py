import numpy as np
import pytest

from ntma import Study
from ntma.analysis.quality import coherence, top_terms
from ntma.study import quality


def test_planted_topics_are_coherent_exclusive_and_stable(editable):
    assert editable.topic_quality()["stability"].isna().all()
    editable.measure_stability(runs=4)
    table, overall = editable.topic_quality(), Study.open(editable.folder).quality()
    np.testing.assert_allclose(
        table["coherence"],
        coherence(top_terms(editable.beta.to_numpy()), editable.counts[editable.has_topics]),
    )
    assert table["coherence"].min() > 0.2
    assert table["exclusivity"].min() > 0.7
    assert table["flags"].tolist() == [[]] * 4
    assert overall.stability > 0.98
    assert (overall.stability_runs, overall.diversity) == (4, 1)
    assert 12 < overall.perplexity < 30
    editable.merge([0, 1])
    assert editable.topic_quality()["stability"].tolist() == pytest.approx([1] * 3, abs=0.02)


def test_quality_is_measured_once_for_each_state_of_the_topics(editable, monkeypatch):
    measured = []
    monkeypatch.setattr(quality, "coherence", lambda top, counts: measured.append(len(top)) or 0.5)
    table = editable.topic_quality()
    table.loc[:, "coherence"] = 0.0
    assert editable.quality().coherence == 0.5
    editable.merge([0, 1])
    editable.quality()
    assert measured == [4, 3]


def test_the_sweep_recommends_the_planted_number(editable):
    editable.run_sweep([2, 3, 4, 8, 12])
    sweep = Study.open(editable.folder).sweep
    assert (sweep.recommended, sweep.metric_name) == (4, "Accuracy")
    assert sweep.table.set_index("n_topics")["label_score"][4] > 0.9


@pytest.mark.parametrize("kind", ["by_rating", "by_tags", "unlabelled"])
def test_the_sweep_serves_every_kind_of_study(kind, request):
    scores = request.getfixturevalue(kind).run_sweep([2, 4]).table["label_score"]
    assert scores.isna().all() if kind == "unlabelled" else scores[1] > max(scores[0], 0.5)
