"""The manual's steps, from the command line."""

import pandas as pd
import pytest

from ntma.cli import main
from tests.coders.mock import MODEL


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run_command(line, status=0):
        assert main(line.split()) == status, capsys.readouterr().err
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run_command


def test_from_a_list_of_models_to_summaries_and_back(run, study, mock, monkeypatch):
    monkeypatch.setenv("NTMA_LM_URL", mock.address)
    mock.keywords = {"=Dirt": "dirty", "Slow": "slow"}
    assert MODEL in run("models")
    assert "--model" in run("code study", status=1)
    run(f"frame study --model {MODEL} --out frame.xlsx")
    run("frame study --use frame.xlsx")
    assert study.topics["name"].tolist() == ["=Dirt", "Slow"]

    assert "tokens and a minute" in run(f"code study --model {MODEL} --share 0.1 --dry-run")
    assert "wifi" not in str(mock.requests[1:])
    assert "coded 30 answers" in run(f"code study --model {MODEL} --share 0.1")
    assert "People speak of Slow" in run(f"summarise study --model {MODEL}")
    assert "Undone" in run("undo study")
    assert set(study.coded_by) == {"detector"}


def test_names_are_proposed_in_a_file(run, study, mock):
    run(f"frame study --names-only --server {mock.address} --model {MODEL} --out names.csv")
    pd.read_csv("names.csv").replace("wifi", "Internet").to_csv("names.csv", index=False)
    run("frame study --use names.csv")
    assert study.code_frame.loc[2].tolist()[:2] == ["Internet", "Described."]


def test_importing_and_agreement(run, study):
    codes = study.mentioned.set_axis(study.topics["name"], axis=1).astype(int)
    codes.to_csv("Ann.csv", index=False)
    codes.assign(food=1).to_csv("Bo.csv", index=False)
    n_differ = (codes["food"] == 0).sum()
    assert f"adds {n_differ} mentions" in run("import-codes study Bo.csv --dry-run")
    assert not study.history
    run("import-codes study Ann.csv")
    run("import-codes study Bo.csv")
    assert "Bo against Ann" in run("agreement study --out differences.csv")
    assert len(pd.read_csv("differences.csv")) == n_differ
