"""The worked example in CONTRIBUTING.md."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest


def test_example_analysis_runs_as_command_and_function(repository, tmp_path):
    shutil.copytree(repository / "src", tmp_path / "src", ignore=shutil.ignore_patterns("__pycache__"))
    contributing_text = (repository / "CONTRIBUTING.md").read_text(encoding="utf-8")
    for name, code in re.findall(
        r"^```python\n# (\S+)\n(.*?)^```$", contributing_text, re.DOTALL | re.MULTILINE
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        with (tmp_path / name).open("a", encoding="utf-8") as file:
            file.write(code)

    def run_python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    output = run_python("-m", "betabayes", "run", "9/9", "--length", "10", "--json", "--report", "run.html")
    assert json.loads(output)["probability"] == pytest.approx(10 / 20)  # Laplace: (n + 1) / (n + m + 1)
    assert "probability 50.0%" in (tmp_path / "run.html").read_text(encoding="utf-8")
    script = "import betabayes as bb; print(bb.predict_success_run(successes=9, trials=9, run_length=10))"
    assert "probability 50.0%" in run_python("-c", script)
