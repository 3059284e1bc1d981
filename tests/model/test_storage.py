import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import ntma
from ntma.model import storage


@pytest.mark.parametrize(
    ("outcome", "preset"),
    [
        ("themes", "offline"),
        ("ratings", "offline"),
        ("tags", "offline"),
        (None, "offline"),
        ("themes", "paper"),
    ],
)
def test_saving_and_loading_changes_nothing(trained, unseen, tmp_path, outcome, preset):
    model = trained(outcome, preset)
    model.save(tmp_path / "m.ntma")
    loaded, texts = ntma.load(tmp_path / "m.ntma"), [*unseen.texts, "unheard parcels"]
    np.testing.assert_equal(*(vars(each.infer(texts, passages=False)) for each in (loaded, model)))
    np.testing.assert_array_equal(*(each.infer(texts).strengths.toarray() for each in (loaded, model)))
    assert loaded.get_params() == model.get_params()
    assert loaded.top_words() == model.top_words()


@pytest.fixture
def saved(trained, tmp_path):
    trained("themes").save(tmp_path / "m.ntma")
    return tmp_path / "m.ntma"


def rewritten(path, compression=zipfile.ZIP_STORED, **changes):
    with zipfile.ZipFile(path) as archive:
        description, arrays = json.loads(archive.read("model.json")), archive.read("arrays.safetensors")
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("model.json", json.dumps(description | changes))
        archive.writestr("arrays.safetensors", arrays)
    return path


def test_the_file_holds_json_and_safetensors_and_no_document(saved, corpus):
    assert zipfile.ZipFile(saved).namelist() == ["model.json", "arrays.safetensors"]
    assert not any(text[:30].lower().encode() in saved.read_bytes().lower() for text in corpus.texts)


def test_a_newer_format_asks_for_an_upgrade(saved):
    with pytest.raises(ntma.InputError, match="newer ntma"):
        ntma.load(rewritten(saved, format=storage.FORMAT + 1))


@pytest.mark.parametrize(
    "changes",
    [
        {"kind": "other"},
        {"terms": ["one"]},
        {"parameters": {"colour": "red"}},
        {"facts": {}},
        {"sizes": {"n_topics": 10**6, "n_terms": 10**6, "n_words": 1, "n_outputs": 1}},
        {"compression": zipfile.ZIP_DEFLATED},
    ],
)
def test_a_foreign_or_altered_file_is_refused(saved, changes):
    with pytest.raises(ntma.InputError, match="not an ntma model"):
        ntma.load(rewritten(saved, **changes))


def test_a_file_cut_short_or_damaged_is_refused(saved):
    whole = saved.read_bytes()
    for place in np.linspace(100, len(whole) - 200, 8).astype(int):
        for broken in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            with pytest.raises(ntma.InputError, match="damaged or cut short"):
                ntma.load(broken)


def test_sets_of_words_survive_and_long_numbers_are_left_out(corpus, tmp_path):
    model = ntma.TopicModel(
        4, preset="offline", ignore_words=frozenset({"van", "box"}), seed_words={"web": ["login"]}
    )
    model.fit([*corpus.texts, "my card 4111111111111111"]).save(tmp_path / "m.ntma")
    assert ntma.load(tmp_path / "m.ntma").ignore_words == ["box", "van"]
    assert "password" in model.top_words()[0]
    assert b"4111111111111111" not in (tmp_path / "m.ntma").read_bytes()


def test_a_model_carries_its_outcomes_name_and_scale_and_a_studys_edits(corpus, tmp_path):
    model = ntma.TopicModel(4, preset="offline", settings={"max_steps": 2})
    assert model.fit(corpus.texts, pd.Series(corpus.ratings, name="Stars")).outcome_.column == "Stars"
    model.describe(column="Verdict", scale=("poor", "good"), text_columns=("Why?",))
    model.curation_ = {"names": ["Delivery"], "weights": np.arange(3.0)}
    model.save(tmp_path / "m.ntma")
    loaded = ntma.load(tmp_path / "m.ntma")
    assert (loaded.outcome_.column, loaded.outcome_.scale) == ("Verdict", ["poor", "good"])
    assert loaded.text_columns_ == ["Why?"]
    np.testing.assert_equal(loaded.curation_, model.curation_)
