import json

import pytest

from betabayes.reporting.json import Document, render_json


def test_render_json_joins_chunks_into_one_list():
    chunks = iter([[{"a": 1}, {"a": 2}], [], [{"a": 3}]])
    document = json.loads("".join(render_json(Document(None, 0.9, [], {"rows": chunks, "last": 1}))))
    assert document["rows"] == [{"a": 1}, {"a": 2}, {"a": 3}]
    assert list(document) == ["format", "prior", "level", "notes", "rows", "last"]


def test_render_json_rejects_nan_before_any_output():
    with pytest.raises(ValueError, match="Out of range"):
        next(render_json(Document(None, 0.9, [], {"mean": float("nan")})))
