import io
import json
import os
import shutil
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ntma import InputError, Study
from ntma.study import store as files
from ntma.workspace import Workspace, archive
from tests.corpora import tiny_encoder
from tests.study.surveys import corpus_of, survey


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as file:
        for name, data in members.items():
            file.writestr(name, data)
    return packed.getvalue()


def members_of(study, replaced=()):
    fixed = [name for name in files.FIXED if (study.folder / name).exists()]
    members = {name: (study.folder / name).read_bytes() for name in (*fixed, files.EDITS)} | dict(replaced)
    sizes = {name: len(members[name]) for name in fixed}
    manifest = json.loads((study.folder / files.MANIFEST).read_bytes())
    manifest |= {"sizes": sizes, "checksums": {}, "checksum": None}
    return members | {files.MANIFEST: json.dumps(manifest)}


def test_a_study_travels_as_one_file(editable, workspace, tmp_path):
    editable.merge([0, 1], "Both")
    first = workspace.unpack(zipped(members_of(editable)))
    workspace.rename(first, "Spring wave")
    workspace.pack(first, tmp_path / "packed")
    second = workspace.unpack(tmp_path / "packed")
    workspace.delete(first)
    assert [(info.id, info.title, info.rows) for info in workspace.studies()] == [
        (second, "Spring wave", 360)
    ]
    pd.testing.assert_frame_equal(workspace.open(second).table(), editable.table())
    if os.name == "posix":
        paths = [workspace.folder, *workspace.folder.rglob("*")]
        assert [path for path in paths if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize("name", ["..", "../copy", "../../copy", "", ".", "a\0b", "x" * 300, "C:\\Users"])
def test_an_id_cannot_leave_the_workspace(editable, workspace, name):
    for action in (workspace.open, workspace.delete, workspace.job):
        with pytest.raises(InputError, match="no such"):
            action(name)


def test_names_and_links_in_an_archive_decide_nothing(by_theme, workspace, tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    extras = {"../../escaped": "x", str(tmp_path / "escaped"): "x", link: str(tmp_path), "link/escaped": "x"}
    study = workspace.open(workspace.unpack(zipped(members_of(by_theme) | extras)))
    assert not list(tmp_path.rglob("escaped"))
    assert {path.name for path in study.folder.iterdir()} <= set(archive.MEMBERS)


def test_bad_archives_are_refused_and_leave_nothing(by_theme, workspace, monkeypatch):
    monkeypatch.setattr(archive, "SMALL", 2**20)
    whole, repeats = zipped(members_of(by_theme)), io.BytesIO()
    one_text_often = pa.DictionaryArray.from_arrays([0] * 100_000, ["x" * 100_000])
    pq.write_table(pa.table({"comment": one_text_often}), repeats, store_schema=False)
    for data, message in [
        (whole[: len(whole) // 2], "cut short"),
        (whole[:2000] + bytes(50) + whole[2050:], "damaged"),
        (b"comment,theme\n", "another kind"),
        (zipped({"notes.txt": "hello"}), "not an ntma study"),
        (zipped({files.MANIFEST: "{}", files.ARRAYS: bytes(2**22)}), "over the limit"),
        (zipped(members_of(by_theme, {"corpus.parquet": repeats.getvalue()})), "over the limit"),
        (zipped(members_of(by_theme, {files.ARRAYS: b"nonsense"})), "damaged"),
    ]:
        with pytest.raises(InputError, match=message):
            workspace.unpack(data)
    assert [path.name for path in (workspace.folder / "studies").iterdir()] == [".encoders"]


def test_a_damaged_study_is_listed_and_can_be_deleted(by_theme, workspace):
    study_id = workspace.unpack(zipped(members_of(by_theme)))
    (workspace.open(study_id).folder / files.ROWS).unlink()
    assert "damaged" in workspace.studies()[0].problem
    workspace.delete(study_id)
    assert workspace.studies() == []


def test_studies_share_one_encoder_which_travels_with_each_and_goes_with_the_last(workspace, tmp_path):
    (tmp_path / "encoder").mkdir()
    encoder = tiny_encoder(tmp_path / "encoder")
    options = {"n_topics": 2, "settings": {"max_steps": 10, "encoder": str(encoder)}}
    first = Study.train(corpus_of(survey(60)), workspace.folder / "studies" / "first", **options)
    texts, packed = first.corpus.texts[:3], io.BytesIO()
    expected = first.model.transform(texts)
    workspace.pack("first", packed)
    second = workspace.unpack(packed.getvalue())
    assert list(workspace.folder.rglob(first.encoder_file.name)) == [first.encoder_file]
    assert not (workspace.open(second).folder / archive.ENCODER).exists()
    workspace.delete("first")
    assert first.encoder_file.exists()
    workspace.delete(second)
    assert not first.encoder_file.exists()

    shutil.rmtree(encoder)
    with zipfile.ZipFile(packed) as file:
        members = {name: file.read(name) for name in file.namelist()}
    with pytest.raises(InputError, match="damaged"):
        workspace.unpack(zipped(members | {archive.ENCODER: b"other weights"}))
    assert not first.encoder_file.exists()
    again = workspace.open(workspace.unpack(packed.getvalue()))
    assert again.model.transform(texts) == pytest.approx(expected, abs=1e-4)
