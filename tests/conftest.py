import json
from pathlib import Path
from typing import NamedTuple

import pytest
from backends import BACKENDS

from betabayes.cli import main

ROOT = Path(__file__).resolve().parent.parent


class CommandOutput(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout, parse_constant=lambda name: pytest.fail(f"{name} is not strict JSON"))


@pytest.fixture(scope="session")
def repository():
    return ROOT


@pytest.fixture(scope="session")
def public_data():
    """Return the directory of public data sets, which are not distributed with the project."""
    data_directory = ROOT.parent / "shared" / "public"
    if not data_directory.is_dir():
        pytest.skip("the public data sets are absent")
    return data_directory


@pytest.fixture(scope="session")
def public_answers(public_data):
    return json.loads((public_data / "answers.json").read_text(encoding="utf-8"))


@pytest.fixture
def run(capsys):
    """Run `betabayes` with the given arguments, in this process."""

    def run_command(*arguments):
        status = main([str(argument) for argument in arguments])
        return CommandOutput(status, *capsys.readouterr())

    return run_command


@pytest.fixture
def csv_file(tmp_path):
    """Return a function that writes `text` without newline translation, and returns the path."""

    def write_file(text, *, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write_file


@pytest.fixture(params=BACKENDS)
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def textbook():
    return json.loads((ROOT / "tests" / "reference" / "textbook_examples.json").read_text(encoding="utf-8"))
