import os
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from ntma import InputError, files


def refusing(action, times):
    tries = count()

    def refused(*arguments):
        if next(tries) < times:
            raise PermissionError
        return action(*arguments)

    return refused


def test_a_file_that_windows_is_replacing_is_waited_for(tmp_path, monkeypatch):
    files.write_json(tmp_path / "status.json", [{2, 1}])
    monkeypatch.setattr(Path, "read_bytes", refusing(Path.read_bytes, 2))
    assert files.read_json(tmp_path / "status.json") == [[1, 2]]


@pytest.mark.parametrize("refusals", [3, 10**9])
def test_a_finished_folder_outlasts_refused_renames(tmp_path, monkeypatch, refusals):
    monkeypatch.setattr(files, "PATIENCE", 0.2)
    monkeypatch.setattr(os, "rename", refusing(os.rename, refusals))
    with files.creating(tmp_path / "study") as scratch:
        (scratch / "rows").write_text("work")
    assert (tmp_path / "study" / "rows").read_text() == "work"
    assert list(tmp_path.iterdir()) == [tmp_path / "study"]


def test_what_a_killed_writer_left_goes_and_a_live_writer_is_spared(tmp_path):
    code = (
        "import os, sys, pathlib, ntma.files as f\n"
        "with f.creating(pathlib.Path(sys.argv[1])) as s: (s / 'corpus').write_text('secret'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "killed"], check=True)
    assert list(tmp_path.rglob("corpus"))
    with files.replacing(tmp_path / "alive") as scratch:
        scratch.write_text("whole")
        files.discard_abandoned(tmp_path)
    assert list(tmp_path.iterdir()) == [tmp_path / "alive"]
    assert (tmp_path / "alive").read_text() == "whole"


def test_an_unwritable_folder_is_tried_once(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "open", refusing(os.open, 1))
    with pytest.raises(PermissionError), files.replacing(tmp_path / "report"):
        pass


@pytest.mark.parametrize(
    ("name", "cause"),
    [("", "is a folder"), ("a.txt", "End it in: .csv"), ("no/a.csv", "no folder"), ("old.csv", "exists")],
)
def test_an_output_that_cannot_be_written_is_refused(tmp_path, name, cause):
    (tmp_path / "old.csv").touch()
    with pytest.raises(InputError, match=cause):
        files.check_output(tmp_path / name, suffixes=[".csv"], overwrite=False)
