"""Small files in the forms that real tools export. Each cases.json lists the accepted results."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("csv_engine")

EXPORTS = Path(__file__).with_name("exports")
CASES = [
    pytest.param(directory / case["file"], case, id=case["file"])
    for directory in (EXPORTS, EXPORTS / "reported")
    for case in json.loads((directory / "cases.json").read_bytes())
]


def extract_counts(document):
    records = document["rates"] if "rates" in document else document["tests"][0]["arms"]
    return {record["name"]: [record["successes"], record["trials"]] for record in records}


@pytest.mark.parametrize(("path", "case"), CASES)
def test_export_gives_expected_counts_or_error(run, path, case):
    command = case.get("command") or ["rate", "{}", *case["arguments"]]
    result = run(*(path if argument == "{}" else argument for argument in command), "--json")
    if "error_names" in case and (result.status or "counts" not in case):
        assert result.status == 2
        message = result.stderr.replace(str(path), "").lower()
        assert all(name.lower() in message for name in case["error_names"]), message
        return
    assert result.status == 0, result.stderr
    if "counts" in case:
        assert extract_counts(result.json) == case["counts"]
    assert all(name in result.stdout for name in case.get("output_names", ()))
