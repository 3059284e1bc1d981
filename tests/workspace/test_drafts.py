import io
import os
import subprocess
import sys

import pandas as pd
import pytest

from ntma import InputError, Workspace
from ntma.corpus import Upload
from ntma.workspace import Draft, Job
from tests.study.surveys import survey


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setattr(Job, "launch", lambda *_: None)  # test_jobs.py runs them
    return Workspace(tmp_path / "workspace")


def kept(workspace, table, **options):
    draft = Draft.read([Upload("Spring.csv", table.to_csv(index=False).encode())])
    draft.use(draft.corpus.with_roles(text="comment", label="theme"))
    draft.options = {"preset": "offline"} | options
    workspace.keep_draft(draft)
    return draft


def copies(workspace):
    return list(workspace.folder.rglob("corpus.parquet"))


def test_the_sheet_roles_and_settings_outlive_the_server(workspace):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        survey(60).to_excel(writer, sheet_name="Old", index=False)
        survey(40).to_excel(writer, sheet_name="New", index=False)
    draft = Draft.read([Upload("book.xlsx", book.getvalue())])
    workspace.keep_draft(draft)
    draft.use_sheet("New")
    draft.use(draft.corpus.with_roles(label="rating", task="classification", date=None, missing=["2"]))
    draft.options = {"n_topics": 7, "split_column": "region"}
    draft.save_choices()

    again = Workspace(workspace.folder).draft(draft.id)
    assert (len(again.corpus), again.corpus.roles, again.options) == (40, draft.corpus.roles, draft.options)
    again.use_sheet("Old")
    assert len(again.corpus) == 60


def test_a_draft_starts_one_job_however_often_it_is_sent(workspace):
    draft = kept(workspace, survey(60))
    in_another_tab = workspace.draft(draft.id)
    started = [job.id for sent in (draft, draft, in_another_tab) for job in workspace.submit(sent)]
    assert started == [job.id for job in workspace.jobs()] * 3
    assert (workspace.drafts(), len(copies(workspace))) == ({}, 1)


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"theme": "same"}, {}, "same"),
        ({}, {"split_column": "region"}, "says “test”"),
        ({}, {"language": ["xx"]}, "no language"),
    ],
)
def test_settings_that_must_fail_start_no_job_and_lose_nothing(workspace, change, options, cause):
    draft = kept(workspace, survey(60).assign(**change), **options)
    with pytest.raises(InputError, match=cause):
        workspace.submit(draft)
    assert (workspace.jobs(), workspace.draft(draft.id).options) == ([], draft.options)


def test_a_stopped_job_is_changed_with_its_own_file_and_settings(workspace):
    [job] = workspace.submit(kept(workspace, survey(60), n_topics=3, ignore_words=["van"]))
    [later] = workspace.submit(kept(workspace, survey(80)))
    job.cancel()
    draft = workspace.draft(workspace.redraft(job))
    assert (len(draft.corpus), draft.corpus.roles.label) == (60, "theme")
    draft.options["n_topics"] = 5
    [changed] = workspace.submit(draft)
    assert (changed.title, changed.options) == (job.title, job.options | {"n_topics": 5})
    assert [found.id for found in workspace.jobs()] == [changed.id, later.id]


def test_each_question_gets_a_linked_job_with_the_same_roles(workspace):
    draft = kept(workspace, survey(60).assign(more=lambda table: table["comment"][::-1].to_numpy()))
    draft.questions = ["more"]
    first, second = workspace.submit(draft)
    assert (first.title, second.title) == ("Spring: comment", "Spring: more")
    assert first.options["link"] == second.options["link"]
    roles = workspace.draft(workspace.redraft(second)).corpus.roles
    assert (roles.text, roles.label) == (("more",), "theme")


def test_a_saved_model_takes_its_own_columns_and_no_others(by_theme):
    table = survey(60).assign(essay=lambda table: table["comment"] * 3 + table.index.astype(str))
    for file, label in ((table, "theme"), (table.drop(columns="theme"), None)):
        upload = Upload("later.csv", file.to_csv(index=False).encode())
        roles = Draft.for_model([upload], by_theme.model_file()).corpus.roles
        assert (roles.text, roles.label) == (("comment",), label)


def test_a_draft_that_is_left_alone_goes(workspace):
    draft = kept(workspace, survey(60))
    os.utime(draft.folder, (0, 0))
    assert copies(Workspace(workspace.folder)) == []


def test_no_copy_of_the_documents_outlives_a_deleted_study(workspace, editable):
    editable.folder.rename(workspace.folder / "studies" / "mine")
    workspace.draft_from("mine")
    retraining = workspace.retrain("mine")
    killed_while_writing = (
        "import os, shutil, sys, pathlib, ntma.files\n"
        "root = pathlib.Path(sys.argv[1])\n"
        "writers = [ntma.files.creating(root / name / 'new') for name in ('studies', 'jobs', 'drafts')]\n"
        "for writer in writers: shutil.copy(root / 'studies/mine/corpus.parquet', writer.__enter__())\n"
        "os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", killed_while_writing, workspace.folder], check=True)
    assert len(copies(workspace)) == 5
    with pytest.raises(InputError, match="being retrained"):
        workspace.delete("mine")
    retraining.cancel()
    workspace.delete("mine")
    assert (copies(workspace), workspace.jobs()) == ([], [])
