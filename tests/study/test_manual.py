import re
from pathlib import Path

from ntma.analysis import projection
from ntma.model.settings import PRESETS
from tests.study.surveys import survey

DOCS = Path(__file__).parents[2] / "docs"


def test_the_python_examples_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(PRESETS, "default", PRESETS["offline"] | {"max_steps": 40})
    monkeypatch.setattr(projection, "project", lambda shares, **_: shares[:, :2])  # UMAP has its own test
    survey(150).to_csv("survey.csv", index=False)
    survey(150, seed=1).to_csv("autumn.csv", index=False)
    names = {}
    manual = "".join((DOCS / page).read_text(encoding="utf-8") for page in ("python.md", "reports.md"))
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, names)
    assert [names["study"].topic_names[topic] for topic in (0, 1, 4)] == ["Delivery", "Money", "Refunds"]
    assert names["applied"].table["prediction"].notna().all()
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
    assert names["chart"]._repr_svg_().startswith("<svg")
