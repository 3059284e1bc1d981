"""The pages for a language model, against a mock server, and for imported codes."""

import threading
from types import SimpleNamespace

import pytest

from app.parts import connection
from ntma import InputError, LanguageModel
from tests.app.serving import wait_until
from tests.app.survey import HOSTILE, survey
from tests.coders.mock import MODEL, completion, mock_server


@pytest.fixture
def mock():
    with mock_server() as running:
        running.keywords = {"Refunds": "refund", "Parcels": "parcel"}
        yield running


def test_connect_edit_a_frame_cancel_and_continue_coding(visitor, server, add_study, mock):
    study = add_study()
    visitor.open("language-model", study=study.folder.name)
    visitor.type("Address", mock.address)
    visitor.type("Key", "sesame")
    visitor.press("List its models")
    visitor.choose("Model", MODEL)
    visitor.press("Try it")
    visitor.see("It works")
    assert "parcel" not in mock.sent

    visitor.follow("Have it propose topics")
    visitor.button("Propose a frame").dblclick()
    visitor.see("It proposes 2 topics")
    assert not study.history
    visitor.press("Use this frame")
    visitor.see("It will read 238 of 238")

    n_before = len(mock.requests)
    released = threading.Event()
    mock.faults = [None] * 20 + [lambda _: released.wait() and "hang up"]
    visitor.press("Start coding")
    wait_until(lambda: not mock.faults)
    visitor.press("Cancel")
    visitor.see("beside the 20 that it has read")
    released.set()
    visitor.press("Continue")
    visitor.see("All 238 answers are coded by a language model")
    assert len(mock.requests) - n_before == 238 + 1
    assert study.mentioned[4].equals(survey()["comment"].str.contains("refund"))
    assert {headers["authorization"] for headers in mock.headers} == {"Bearer sesame"}
    own_files = [*server.workspace.glob("*.json"), *server.workspace.glob("jobs/*/*"), server.log]
    assert not any(b"sesame" in path.read_bytes() for path in own_files if path.is_file())


def test_a_summary_stays_text_links_its_documents_and_can_be_edited(visitor, add_study, mock):
    study = add_study()
    hostile = HOSTILE.replace("1", "")  # a sentence with a number would be dropped
    sentences = [{"quotes": [1], "sentence": hostile}, {"quotes": [2], "sentence": "So they say."}]
    mock.always = completion({"sentences": sentences})
    study.summarise_with(LanguageModel(mock.address, MODEL), [0])
    visitor.open("language-model", study=study.folder.name, tab="summaries")
    visitor.see(hostile)
    visitor.see(f"Written by {MODEL}")
    visitor.press("Edit")
    visitor.type("Summary", "In my words.")
    visitor.press("Save")
    visitor.see("and edited")
    visitor.follow(f"Document {study.summaries.at[0, 'rows'][0] + 1}")
    visitor.arrive("explain")


def test_importing_shows_the_changes_first_and_lists_the_differences(visitor, add_study):
    study = add_study()
    table = survey()
    study.import_codes(table["team"].rename("codes"), "Ann")
    codes = table[["comment"]].assign(codes=table["tags"].str.removesuffix("|urgent"))
    visitor.open("coders", study=study.folder.name)
    visitor.upload(("Bo.csv", codes[::-1].to_csv(index=False).encode()))
    visitor.see("adds 24 mentions and removes 24")
    assert len(study.history) == 1
    visitor.button("Import").dblclick()
    visitor.see("24 documents, of which 24 wait")
    assert len(study.history) == 2
    visitor.follow("Correct document 4")
    visitor.press("Save")
    visitor.see("23 wait")


def test_texts_go_off_this_computer_only_after_a_tick_beside_the_host(monkeypatch):
    """No job is started, so nothing connects to the made-up host."""
    started = []

    def start(kind, study_id, options, environment):
        started.append(options)
        return SimpleNamespace(options=options)

    monkeypatch.setattr("app.state.workspace", lambda: SimpleNamespace(start=start))
    monkeypatch.setattr("app.state.study_id", lambda: "study")
    current = connection.Connection("https://models.invalid/v1", "large")
    monkeypatch.setattr(connection, "connection", lambda: current)
    ticks = {"study/send to other.invalid": True, "another/send to models.invalid": True}
    monkeypatch.setattr("streamlit.session_state", ticks)
    with pytest.raises(InputError, match=r"confirm that models\.invalid"):
        connection.start("code_with", current.address, "large")
    assert not started
    ticks["study/send to models.invalid"] = True
    connection.start("code_with", current.address, "large")
    assert started[0]["coder"]["send_to"] == "models.invalid"


def test_on_a_shared_server_only_its_starter_sets_the_address(monkeypatch):
    monkeypatch.delenv("NTMA_LM_URL", raising=False)
    for bound, public, fixed in [
        ("127.0.0.1", "", None),
        ("0.0.0.0", "", ""),
        ("127.0.0.1", "https://a.invalid", ""),
    ]:
        monkeypatch.setattr("streamlit.get_option", lambda _, bound=bound: bound)
        monkeypatch.setenv("NTMA_URL", public)
        assert connection.fixed_address() == fixed
    monkeypatch.setenv("NTMA_LM_URL", "http://localhost:1/v1")
    assert connection.fixed_address() == "http://localhost:1/v1"


def test_a_few_documents_in_common_give_no_verdict_on_agreement(visitor, add_study):
    study = add_study()
    study.import_codes(survey()["team"].rename("codes"), "Ann")
    study.import_codes(survey()["team"].rename("codes").where(lambda codes: codes.index < 4), "Bo")
    visitor.open("coders", study=study.folder.name, tab="agreement")
    visitor.see("They have 4 documents in common. It takes 30 or more")
