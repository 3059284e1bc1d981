"""Files saved by a release open, whole, in every later one. Never regenerate these fixtures."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import ntma
from ntma.report import write_report

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text("utf-8"))
FORMAT_2 = FORMAT_1.with_name("format-2")
EXPECTED_2 = json.loads((FORMAT_2 / "expected.json").read_text("utf-8"))
FORMAT_3 = FORMAT_1.with_name("format-3")
EXPECTED_3 = json.loads((FORMAT_3 / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", EXPECTED["models"])
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_format_1_model_predicts_as_it_did(name, saved_again, tmp_path):
    model, expected = ntma.load(FORMAT_1 / f"{name}.ntma"), EXPECTED["models"][name]
    if saved_again:
        model.save(tmp_path / "again.ntma")
        model = ntma.load(tmp_path / "again.ntma")
    inference = model.infer(EXPECTED["texts"])
    np.testing.assert_allclose(inference.scores, expected["scores"], atol=1e-3)
    np.testing.assert_allclose(inference.shares, expected["shares"], atol=1e-4)
    if "predictions" in expected:  # a number is its score
        assert inference.predictions.tolist() == expected["predictions"]
    assert model.top_words(3) == expected["top_words"]


def test_a_format_1_study_opens_whole(tmp_path):
    study, expected = (
        ntma.Study.open(shutil.copytree(FORMAT_1 / "study", tmp_path / "study")),
        EXPECTED["study"],
    )
    assert study.topics["name"].tolist() == expected["names"]
    assert study.documents["prediction"].fillna("").tolist() == expected["predictions"]
    assert study.model.predict(study.corpus.texts[:20]).tolist() == expected["predictions"][:20]
    assert study.scores.value == expected["score"]
    assert study.cross_validated_scores.value == expected["cross_validated"]
    assert study.sweep.recommended == expected["recommended"]
    assert len(study.map.points) == expected["n_mapped"]
    np.testing.assert_allclose(
        study.compare("region", measure="share").table["estimate"], expected["by_region"], atol=1e-6
    )

    write_report(study, tmp_path / "report.html")
    assert expected["names"][0] in (tmp_path / "report.html").read_text("utf-8")
    study.undo()
    assert len(study.topics) == len(expected["names"]) + 1


@pytest.mark.parametrize("name", EXPECTED_2["models"])
@pytest.mark.parametrize(("folder", "results"), [(FORMAT_2, EXPECTED_2), (FORMAT_3, EXPECTED_3)], ids="23")
def test_a_model_of_a_later_format_counts_and_predicts_as_it_did(folder, results, name):
    model = ntma.load(folder / f"{name}.ntma")
    expected = results["models"][name]
    inference = model.infer(results["texts"])
    np.testing.assert_allclose(inference.scores, expected["scores"], atol=1e-3)
    np.testing.assert_allclose(inference.shares, expected["shares"], atol=1e-3)
    assert model.mentions(results["texts"]).tolist() == expected["mentions"]
    assert model.top_words(3) == expected["top_words"]


def test_a_format_2_study_opens_whole_with_its_edits(tmp_path):
    study = ntma.Study.open(shutil.copytree(FORMAT_2 / "study", tmp_path / "study"))
    expected = EXPECTED_2["study"]
    study.verify()
    assert study.topics["name"].tolist() == expected["names"]
    assert study.topics["heading"].tolist() == expected["headings"]
    assert study.mentioned.sum().tolist() == expected["mentions"]
    assert study.documents["prediction"].fillna("").tolist() == expected["predictions"]
    assert np.flatnonzero(study.reviewed).tolist() == expected["reviewed"]
    assert (len(study.history), len(study.map.points)) == (expected["n_edits"], expected["n_mapped"])
    assert study.scores.value == expected["score"]

    write_report(study, tmp_path / "report.html")
    assert "Refunds" in (tmp_path / "report.html").read_text("utf-8")
    study.undo()
    assert len(study.topics) == len(expected["names"]) + 1


def test_a_format_3_study_opens_whole_with_its_coders_tone_and_wave(tmp_path):
    study = ntma.Study.open(shutil.copytree(FORMAT_3 / "study", tmp_path / "study"))
    study.verify()
    topics = study.topics
    assert EXPECTED_3["study"] == {
        "names": topics["name"].tolist(),
        "headings": topics["heading"].fillna("").tolist(),
        "kinds": topics["kind"].tolist(),
        "within": topics["within"].fillna(-1).tolist(),
        "mentions": study.mentioned.sum().tolist(),
        "feelings": study.feelings.astype(object).stack().value_counts().to_dict(),
        "coded_by": study.coded_by.value_counts().to_dict(),
        "predictions": study.documents["prediction"].fillna("").tolist(),
        "reviewed": np.flatnonzero(study.reviewed).tolist(),
        "orders": study.orders,
        "n_edits": len(study.history),
        "n_mapped": len(study.map.points),
        "score": study.scores.value,
    }
    assert study.waves.index[-1] == "Autumn"

    write_report(study, tmp_path / "report.html")
    assert "Refunds" in (tmp_path / "report.html").read_text("utf-8")
    study.undo()
    assert len(study.topics) == len(topics) + 1
