import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from ntma import InputError, Study
from ntma.study import folder as files
from ntma.study import training
from tests.study.surveys import corpus_of, survey


@pytest.mark.parametrize("name", [files.MANIFEST, *files.FIXED, files.EDITS])
def test_a_truncated_file_is_named(editable, name):
    path = editable.folder / name
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match=f"damaged: {name}"):
        _ = Study.open(editable.folder).topics


def test_foreign_and_newer_folders_are_refused(editable, tmp_path):
    with pytest.raises(InputError, match="not an ntma study"):
        Study.open(tmp_path)
    files.write_json(editable.folder / files.MANIFEST, editable.manifest | {"format": files.FORMAT + 1})
    with pytest.raises(InputError, match="newer ntma"):
        Study.open(editable.folder)


def test_a_failed_overwrite_leaves_the_old_study(editable):
    with pytest.raises(OSError, match="full"), files.creating(editable.folder, overwrite=True):
        raise OSError("full")
    assert len(Study.open(editable.folder).documents) == 360
    assert [path.name for path in editable.folder.parent.iterdir()] == [editable.folder.name]


class Killed(BaseException):
    pass


def test_an_overwrite_stopped_at_any_step_leaves_one_whole_study(editable, tmp_path, monkeypatch):
    """From the nth change to the disk on, nothing more happens, clean-up included, as after a kill."""
    draft = training.apply_model(editable.model, corpus_of(survey(30)), False, None)
    (editable.folder / "notes.txt").write_text("mine", encoding="utf-8")
    sizes_found = set()
    for steps in count():
        folder, allowed = (
            shutil.copytree(editable.folder, tmp_path / str(steps) / "study"),
            iter(range(steps)),
        )

        def until_killed(change, allowed=allowed):
            def changed(*arguments, **keywords):
                if next(allowed, None) is None:
                    raise Killed
                return change(*arguments, **keywords)

            return changed

        with monkeypatch.context() as patch, suppress(Killed):
            for name in ("rename", "replace", "unlink", "rmdir", "mkdir", "fsync"):
                patch.setattr(os, name, until_killed(getattr(os, name)))
            draft.save(folder, None, None, overwrite=True)
            break
        sizes_found.add(len(Study.open(folder).table()))
        draft.save(folder, None, None, overwrite=True)
        assert (folder / "notes.txt").exists()
        assert list(folder.parent.iterdir()) == [folder]
    assert sizes_found == {360, 30}


def test_overwriting_replaces_the_study_but_not_other_files(editable):
    editable.rename(0, "Old")
    (editable.folder / "report.html").write_text("mine", encoding="utf-8")
    new = Study.from_model(editable.model, editable.corpus, editable.folder, overwrite=True)
    assert new.history == []
    assert (new.folder / "report.html").read_text(encoding="utf-8") == "mine"


def test_words_given_as_a_set_are_saved(tmp_path):
    options = {"n_topics": 2, "ignore_words": {"van", "fee"}, "settings": {"max_steps": 10}}
    study = Study.train(corpus_of(survey(60)), tmp_path / "study", **options)
    assert study.options["ignore_words"] == ["fee", "van"]
    assert "van" not in study.terms


def test_a_file_that_windows_is_replacing_is_waited_for(tmp_path, monkeypatch):
    files.write_json(tmp_path / "status.json", [1])
    read_text, tries = Path.read_text, count()

    def refused_twice(path, **options):
        if next(tries) < 2:
            raise PermissionError
        return read_text(path, **options)

    monkeypatch.setattr(Path, "read_text", refused_twice)
    assert files.read_json(tmp_path / "status.json") == [1]


def test_saving_a_study_spares_one_of_a_longer_name(tmp_path):
    with files.creating(tmp_path / "run.2") as scratch:
        (scratch / "rows").touch()
        with files.creating(tmp_path / "run") as other:
            files.discard_unfinished(tmp_path / "run")
            assert not other.exists()
            other.mkdir()
    assert (tmp_path / "run.2" / "rows").exists()
