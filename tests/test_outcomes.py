import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import accuracy_score, f1_score, r2_score
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from ntma.outcomes import Classes, Number, Outcome, Tags, guess_task

RATINGS = Counter([1.0, 2.0, 3.0, 4.0, 5.0] * 8)
NAMES = ["a", "b", "c"]


@pytest.mark.parametrize(
    ("counts", "name", "task"),
    [
        (RATINGS, "rating", "regression"),
        (RATINGS, "Calidad y servicio (1-5)", "regression"),
        (RATINGS, "Rate this type of visit", "regression"),
        (RATINGS, "y", "classification"),
        (RATINGS, "intentIDs", "classification"),
        ({0.0: 3, 1.0: 9}, "rating", "classification"),
        (Counter([*range(77)] * 3), "label", "classification"),
        (Counter([*range(18, 80)] * 20), "target", "regression"),
        (Counter(range(500)), "id", "regression"),
        ({"1": 2, "x": 3}, "", "classification"),
        ({("a", "b"): 1, (): 2}, "", "multilabel"),
    ],
)
def test_the_task_is_guessed(counts, name, task):
    assert guess_task(counts, name) == task


@pytest.mark.parametrize(
    ("names", "are_subjects"),
    [
        ("Very poor|Poor|Fair|Good|Very good", False),
        ("Strongly disagree|Disagree|Agree|Strongly agree|Don't know", False),
        ("very negative|negative|neutral|positive|very positive", False),
        ("muy malo|malo|regular|bueno|muy bueno", False),
        ("1 star|2 stars|3 stars|4 stars", False),
        ("★|★★|★★★|★★★★", False),
        ("1 - Not likely|2|3|4|5 - Very likely", False),
        ("1 - Billing|2 - Delivery|3 - Staff|4 - Website", True),
        ("Good food|Poor service|Bad parking|Fair price", True),
        ("Billing|Delivery|Staff|Good|Bad", True),
        ("|".join(map(str, range(12))), True),
    ],
)
def test_the_steps_of_a_scale_name_no_subjects(names, are_subjects):
    assert Classes(names.split("|")).names_subjects == are_subjects


@pytest.mark.parametrize("seed", range(5))
def test_metrics_and_losses_agree_with_the_libraries(seed):
    rng = np.random.default_rng(seed)
    scores, classes, tags = rng.normal(size=(40, 3)), rng.integers(3, size=40), rng.random((40, 3)) < 0.4
    one_hot, logits = np.eye(3)[classes], torch.tensor(scores)
    found = Classes(NAMES).metrics(one_hot, scores)
    assert found["accuracy"] == pytest.approx(accuracy_score(classes, scores.argmax(1)))
    assert found["macro_f1"] == pytest.approx(f1_score(classes, scores.argmax(1), average="macro"))
    assert Tags(NAMES).score(1.0 * tags, scores) == pytest.approx(f1_score(tags, scores > 0, average="micro"))
    truth = 1e6 + scores[:, :1] + scores[:, 1:2]
    assert Number().score(truth, 1e6 + scores[:, :1]) == pytest.approx(r2_score(truth, 1e6 + scores[:, :1]))

    expected = cross_entropy(logits, torch.tensor(classes), reduction="none")
    torch.testing.assert_close(Classes(NAMES).loss(logits, torch.tensor(one_hot)), expected)
    expected = binary_cross_entropy_with_logits(logits, torch.tensor(1.0 * tags), reduction="none").sum(1)
    torch.testing.assert_close(Tags(NAMES).loss(logits, torch.tensor(1.0 * tags)), expected)


def test_a_prediction_stays_in_range_and_its_error_is_the_shown_ones():
    outcome, scores = Number(low=1, high=10), np.array([[-0.5], [4.0], [12.3]])
    assert outcome.decode(scores).tolist() == [1, 4, 10]
    assert outcome.mistakes([1, 5, 10], scores)["error"].tolist() == [0, -1, 0]


def test_a_tag_is_found_whole_in_a_cell():
    cells = Tags(NAMES).cells([["a", "bb"], ["b"], [], None])
    assert Tags(NAMES).has_label(cells, "b").tolist() == [False, True, False, False]
    assert [*map(Tags(NAMES).labels_in, cells)] == [["a", "bb"], ["b"], [], []]
    assert pd.isna(cells[3])


@pytest.mark.parametrize(
    "outcome",
    [Classes([1, 2], "queue"), Tags(NAMES, threshold=-0.4), Number(scale=["bad", "good"], low=1, high=2)],
)
def test_an_outcome_survives_json(outcome):
    assert Outcome.from_json(json.loads(json.dumps(outcome.to_json()))) == outcome


def test_outcomes_settings_and_the_hub_need_no_torch():
    modules = "ntma.outcomes, ntma.model.settings, ntma.model.hub, ntma.model.texts"
    script = (
        f"import sys; sys.modules['torch'] = None; import {modules}; ntma.model.settings.check_parameters()"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
