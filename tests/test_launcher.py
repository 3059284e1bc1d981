"""The shell launcher, with stand-ins for uv and for the Python that it installs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

UV = """#!/bin/sh
echo "uv $*" >> calls
mkdir -p .venv-launcher/bin
cp python .venv-launcher/bin/python
"""
PYTHON = """#!/bin/sh
echo "python $*" >> calls
[ "$2" != "import torch" ] || [ -e torch-loads ]
"""


@pytest.mark.skipif(os.name != "posix", reason="it is a shell script")
def test_it_installs_until_torch_loads_and_then_only_starts(tmp_path):
    launcher = shutil.copy(Path(__file__).parents[1] / "start-mac.command", tmp_path)
    (tmp_path / "requirements.txt").write_text("torch\n")
    (tmp_path / ".uv").mkdir()
    for path, script in ((tmp_path / ".uv" / "uv", UV), (tmp_path / "python", PYTHON)):
        path.write_text(script)
        path.chmod(0o700)

    def start():
        (tmp_path / "calls").write_text("")
        return subprocess.run([launcher], capture_output=True, text=True), (tmp_path / "calls").read_text()

    result, calls = start()
    assert result.returncode == 1 and "does not load" in result.stdout and "-m ntma" not in calls
    (tmp_path / "torch-loads").touch()
    result, calls = start()
    assert result.returncode == 0 and "--torch-backend auto" in calls and calls.endswith("python -m ntma\n")
    assert start()[1] == "python -m ntma\n"
