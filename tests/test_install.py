"""Installation into a fresh environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

pytestmark = pytest.mark.full

ARRAY_SCRIPT = """
import sys, betabayes as bb
print(bb.Beta(2, 1).cdf([0.5] * 1_000_000).mean(), "llvmlite" in sys.modules)"""


def run_checked_command(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    process = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def test_wheel_installs_and_runs_compiled(repository, tmp_path):
    run_checked_command(sys.executable, "-m", "build", "--outdir", tmp_path, repository, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert "betabayes/py.typed" in archive.namelist()

    run_checked_command(sys.executable, "-m", "venv", "fresh", cwd=tmp_path)
    bin_directory = tmp_path / "fresh" / "bin"
    run_checked_command(bin_directory / "pip", "install", "--quiet", "--no-compile", wheel, cwd=tmp_path)

    shutil.copy(repository / "examples" / "checks.csv", tmp_path)
    arguments = ["rate", "checks.csv", "--successes", "passed", "--trials", "run", "--json"]
    (rate,) = json.loads(run_checked_command(bin_directory / "betabayes", *arguments, cwd=tmp_path))["rates"]
    assert (rate["alpha"], rate["beta"]) == (298, 12)

    mean, is_compiled = run_checked_command(
        bin_directory / "python", "-c", ARRAY_SCRIPT, cwd=tmp_path
    ).split()
    assert (float(mean), is_compiled) == (pytest.approx(0.25), "True")


@pytest.mark.skipif(sys.platform != "linux", reason="the cuda extra needs Linux")
def test_all_extras_resolve_together(repository, tmp_path):
    project = tomllib.loads((repository / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirement = f"{repository}[{','.join(project['optional-dependencies'])}]"
    command = [sys.executable, "-m", "pip", "install", "--dry-run", "--quiet", "--report", "-", requirement]
    report = json.loads(run_checked_command(*command, cwd=tmp_path))
    assert "betabayes" in [entry["metadata"]["name"] for entry in report["install"]]
