import re
from pathlib import Path

from tests.study.surveys import survey

MANUAL = Path(__file__).parents[2] / "docs" / "python.md"


def test_the_python_examples_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey(150).to_csv("survey.csv", index=False)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL):
        exec(example, names)
    assert names["study"].topics["name"].tolist()[:2] == ["Delivery", "Money"]
    assert names["applied"].table["prediction"].notna().all()
