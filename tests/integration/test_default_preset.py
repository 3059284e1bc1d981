"""Real encoders, which these tests download from Hugging Face."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from ntma import TopicModel, Workspace
from ntma.model.encoding import with_states
from ntma.model.texts import TokenisedTexts
from ntma.topics.features import unit
from tests.app.driving import Visitor
from tests.app.serving import serving
from tests.app.survey import survey
from tests.corpora import planted

pytestmark = pytest.mark.integration


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def test_download_train_retrain_and_pack(browser, tmp_path):
    survey().to_csv(tmp_path / "Spring.csv", index=False)
    new_install = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "0"}
    with serving(tmp_path, **new_install) as server, browser.new_context() as context:
        visitor, workspace = Visitor(context.new_page(), server), Workspace(server.workspace)
        visitor.open()
        visitor.upload(("Spring.csv", (tmp_path / "Spring.csv").read_bytes()))
        visitor.see("downloads an encoder of 91 MB")
        assert megabytes(tmp_path / "hub") == 0
        visitor.press("Train")
        visitor.arrive("overview")
        first, with_one_study = visitor.params["study"], megabytes(server.workspace)

        visitor.open("topics", study=first, tab="retrain")
        visitor.see("nothing to download")
        visitor.press("Retrain")
        visitor.arrive("overview")
        second = workspace.open(visitor.params["study"])
        for job in workspace.jobs():
            job.dismiss()
    assert second.encoder_file == workspace.open(first).encoder_file
    encoder = second.encoder_file.stat().st_size / 1e6
    assert megabytes(server.workspace) - with_one_study < encoder / 2

    # The packed study needs neither its workspace, nor the cache, nor a connection.
    mentioned, elsewhere = second.mentioned, Workspace(tmp_path / "elsewhere")
    workspace.pack(second.folder.name, tmp_path / "packed")
    copy = elsewhere.open(elsewhere.unpack(tmp_path / "packed"))
    workspace.delete(first)
    assert second.encoder_file.exists()
    workspace.delete(second.folder.name)
    assert megabytes(server.workspace) < 1
    subprocess.run(
        [sys.executable, "-m", "ntma", "predict", copy.folder, "Spring.csv", "--out", "scored.csv"],
        env=os.environ | {"HF_HUB_CACHE": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"},
        cwd=tmp_path,
        check=True,
    )
    scored = pd.read_csv(tmp_path / "scored.csv").filter(regex="^mentions").fillna(0)
    assert (scored.to_numpy(bool) == mentioned.to_numpy()).mean() >= 0.995


def test_a_real_e5_gets_its_prefix_and_its_own_pooling():
    made, unseen = planted(), planted(80, seed=1)
    model = TopicModel(4, settings={"encoder": "intfloat/e5-small-v2"}).fit(made.texts, made.themes)
    assert model.score(unseen.texts, unseen.themes) > 0.9
    encoder, text = model.fitted_.pretrained, "The parcel never came."
    pieces = torch.tensor([encoder.tokenizer.encode(f"query: {text}").ids], device=encoder.device)
    expected = encoder.backbone(pieces)[0][0].mean(0).detach().cpu()
    texts = TokenisedTexts.of([text])
    pooled = with_states(texts, encoder, None).states.sums(texts.offsets)
    np.testing.assert_allclose(unit(pooled)[0], unit(expected.numpy()), atol=1e-4)
