"""Training under torchrun, and scoring on a Dask cluster. Both run the recipes in docs/scale.md."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import ntma

MANUAL = Path(__file__).parents[2] / "docs" / "scale.md"


def run_recipe(name, folder, *launcher, ending=""):
    recipe = re.search(rf"```python\n# {name}\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    (folder / name).write_text(recipe + ending, "utf-8")
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, *launcher, name], cwd=folder, env=environment, check=True, timeout=300)


def test_two_processes_train_one_model_as_good_as_one_process_does(corpus, unseen, tmp_path):
    pd.DataFrame({"text": corpus.texts, "label": corpus.themes}).to_parquet(tmp_path / "tickets.parquet")
    torchrun = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    run_recipe("train.py", tmp_path, *torchrun, ending="model.save(os.environ['RANK'] + '.ntma')\n")

    first, second = (ntma.load(tmp_path / name).infer(unseen.texts) for name in ("tickets.ntma", "1.ntma"))
    np.testing.assert_array_equal(first.scores, second.scores)
    alone = (
        ntma.TopicModel(preset="offline", device="cpu").fit(corpus.texts, corpus.themes).infer(unseen.texts)
    )
    assert not np.array_equal(first.parts["attention"], alone.parts["attention"])  # the work was shared
    truth = np.unique(unseen.themes, return_inverse=True)[1]
    shared, single = (np.mean(each.parts["attention"].argmax(1) == truth) for each in (first, alone))
    assert shared >= single - 0.05 and single > 0.8
    np.testing.assert_allclose(first.probabilities, alone.probabilities, atol=0.15)


def test_dask_scores_every_partition(trained, unseen, tmp_path):
    trained("themes").save(tmp_path / "tickets.ntma")
    table = pd.DataFrame({"id": range(81), "text": [*unseen.texts, ""]})
    (tmp_path / "new").mkdir()
    for part in range(3):
        table[part::3].to_parquet(tmp_path / "new" / f"{part}.parquet", index=False)
    run_recipe("score.py", tmp_path)

    scored = pd.read_parquet(tmp_path / "scored").sort_values("id")
    assert scored["prediction"].iloc[:80].tolist() == trained("themes").predict(unseen.texts).tolist()
    assert scored["status"].tolist() == ["ok"] * 80 + ["blank"]
