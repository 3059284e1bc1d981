"""What the rules of words come to in a trained model."""

import json
import zipfile

import ntma
from tests.corpora import planted

CONTACTS = "ring 020 7946-0958 card 4111 2222 3333 4444 or zoe.quux@frobnitz.example"


def test_a_model_holds_no_contact_and_names_the_entries_without_effect(tmp_path):
    corpus = planted(60)
    texts = [
        f"{text} {CONTACTS} {'C++' if row % 2 else 'C#'} caf&eacute;" for row, text in enumerate(corpus.texts)
    ]
    options = {
        "ignore_words": ["parcel,courier；zebra"],
        "language": ["en", "fr"],
        "settings": {"max_steps": 5},
    }
    model = ntma.TopicModel(4, preset="offline", **options).fit(texts, ["sharp", "plus"] * 30)
    assert any(note.endswith(": zebra.") for note in model.notes_)
    assert not {"parcel", "courier"} & set(model.terms_)
    assert model.predict(["C++", "C#"]).tolist() == ["plus", "sharp"]
    assert model.explain("a caf&eacute;").tokens["text"].tolist() == ["a", "caf&eacute;"]

    model.save(tmp_path / "model.ntma")
    with zipfile.ZipFile(tmp_path / "model.ntma") as archive:
        words = json.loads(archive.read("model.json"))["words"]
    assert "ring" in words
    assert not {"020", "7946", "0958", "4111", "2222", "3333", "4444"} & set(words)
    stored = (tmp_path / "model.ntma").read_bytes()
    assert b"quux" not in stored
    assert b"frobnitz" not in stored
