import errno
import json
import os
import shutil
from contextlib import suppress
from itertools import count

import numpy as np
import pytest

from ntma import InputError, Study
from ntma.analysis import projection
from ntma.model.progress import Reporter
from ntma.study import store, training
from ntma.study.edits import Log
from tests.study.surveys import QUICK, corpus_of, survey

NEW = {store.EDITS: Log("New")}.copy


@pytest.fixture
def quick_map(monkeypatch):
    monkeypatch.setattr(projection, "project", lambda shares, **_: shares[:, :2])


@pytest.mark.parametrize("name", [store.MANIFEST, *store.FIXED, store.EDITS])
def test_a_truncated_file_is_named(editable, name):
    path = editable.folder / name
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match=f"damaged: {name}"):
        _ = Study.open(editable.folder).topics


@pytest.mark.usefixtures("quick_map")
def test_one_changed_bit_in_any_file_is_noticed(editable):
    editable.rename(0, "A name")
    editable.build_map()
    editable.measure_stability(runs=1)
    editable.save_report_choices({"conclusion": "Fix the billing."})
    rng, paths = np.random.default_rng(0), sorted(editable.folder.glob("[!.]*"))
    assert len(paths) == 11
    for path in paths:
        whole = path.read_bytes()
        for place in rng.integers(0, len(whole) - 40, 5):
            path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
            with pytest.raises(InputError, match=f"damaged: {path.name}|not an ntma study"):
                Study.open(editable.folder).verify()
        path.write_bytes(whole)
    Study.open(editable.folder).verify()


def test_foreign_and_newer_folders_are_refused(editable, tmp_path):
    with pytest.raises(InputError, match="not an ntma study"):
        Study.open(tmp_path)
    path = editable.folder / store.MANIFEST
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format": store.FORMAT + 1}))
    with pytest.raises(InputError, match="newer ntma"):
        Study.open(editable.folder)


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def contents(by_theme):
    return training.apply_model(by_theme.model, corpus_of(survey(30)), False, Reporter(None))


def test_an_overwrite_stopped_at_any_step_leaves_one_whole_study(editable, contents, tmp_path, monkeypatch):
    """From the nth change to the disk on, nothing more happens, clean-up included, as after a kill."""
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
            for name in ("rename", "replace", "rmdir", "fsync"):
                patch.setattr(os, name, until_killed(getattr(os, name)))
            contents.save(folder, NEW, overwrite=True)
            break
        sizes_found.add(len(Study.open(folder).table()))
        contents.save(folder, NEW, overwrite=True)
        assert (folder / "notes.txt").exists()
        assert list(folder.parent.glob("*[!k]")) == [folder]
    assert sizes_found == {360, 30}


def test_overwriting_replaces_the_study_but_not_other_files(editable, contents):
    editable.rename(0, "Old")
    (editable.folder / "report.html").write_text("mine", encoding="utf-8")
    contents.save(editable.folder, NEW, overwrite=True)
    assert Study.open(editable.folder).history == []
    assert (editable.folder / "report.html").read_text(encoding="utf-8") == "mine"


def test_a_finished_study_whose_folder_was_taken_meanwhile_is_kept(editable, contents):
    with pytest.raises(InputError, match="the new study is in"):
        contents.save(editable.folder, NEW, overwrite=False)
    titles = {Study.open(folder).title for folder in editable.folder.parent.iterdir()}
    assert titles == {editable.title, "New"}


@pytest.mark.parametrize("moment", ["project", "fsync"])
@pytest.mark.usefixtures("quick_map")
def test_work_on_an_overwritten_study_never_reaches_the_new_one(editable, contents, monkeypatch, moment):
    owner = projection if moment == "project" else os
    step, revision = getattr(owner, moment), editable.revision

    def overwritten_meanwhile(argument, **_):
        monkeypatch.setattr(owner, moment, step)
        contents.save(editable.folder, NEW, overwrite=True)
        return step(argument)

    monkeypatch.setattr(owner, moment, overwritten_meanwhile)
    for stale in (editable.build_map, lambda: editable.hide(0), lambda: editable.topics):
        with pytest.raises(InputError, match="replaced or deleted"):
            stale()
    new = Study.open(editable.folder)
    assert (editable.replaced, new.replaced, new.map, new.history) == (True, False, None, [])
    with pytest.raises(InputError, match="changed since"):
        new.hide(0, seen=revision)


@pytest.mark.usefixtures("quick_map")
def test_a_read_only_study_keeps_its_results_in_memory(editable, monkeypatch):
    def refused(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(store, "replacing", refused)
    editable.build_map()
    assert len(editable.map.points) == 358
    with pytest.raises(InputError, match="read-only"):
        editable.hide(0)
    assert Study.open(editable.folder).map is None


def test_words_given_as_a_set_are_saved(tmp_path):
    study = Study.train(
        corpus_of(survey(60)), tmp_path / "study", n_topics=2, ignore_words={"van", "fee"}, **QUICK
    )
    assert study.options["ignore_words"] == ["fee", "van"]
    assert "van" not in study.terms
