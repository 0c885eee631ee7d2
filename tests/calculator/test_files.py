"""The picker's preview and suggestions, its checks, and the views of a whole file."""

import io

import openpyxl
import pytest

COUNTS = {"layout": "counts", "successes": "orders", "trials": "n"}
DAILY = {"layout": "counts", "successes": "orders", "trials": "visits", "arm": "page", "over": "day"}
SETTINGS = {"format": 1, "level": "95%", "top": 15, "bottom": 5}


@pytest.fixture
def read_example(repository):
    return lambda name: (repository / "examples" / name).read_bytes()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("signups.csv", {"analysis": "compare", "outcome": "signed_up", "arm": "page"}),
        ("checkout.csv", {"analysis": "compare", "outcome": "ordered", "frequency": "users"}),
        ("daily.csv", {"analysis": "monitor", **DAILY}),
        ("evals.jsonl", {"analysis": "paired", "outcome": "grade.correct", "arm": "model", "by": "item"}),
        ("sellers.csv", {"analysis": "rank", "successes": "returns", "trials": "orders", "name": "seller"}),
        ("weekly.csv", {"analysis": "rate", "successes": "bought", "trials": "visitors"}),
    ],
)
def test_preview_suggests_analysis_and_columns(upload_file, read_example, name, expected):
    response = upload_file("preview", read_example(name), suggest="yes")
    assert expected.items() <= response["fields"].items()
    assert response["summary"].startswith("Read ")
    assert len(response["rows"]) == 5


def test_preview_detects_items_in_wide_and_sorted_files(upload_file):
    wide = "task,old,new\n" + "".join(f"t{i},{i % 2},{int(i % 3 > 0)}\n" for i in range(30))
    assert upload_file("preview", wide, suggest="yes")["arms"] == ["new", "old"]
    rows = "".join(f"t{i},{model},{i % 2}\n" for model in "AB" for i in range(1100))
    fields = upload_file("preview", f"task,model,passed\n{rows}", suggest="yes")["fields"]
    assert (fields["analysis"], fields["by"]) == ("paired", "task")


def test_upload_converts_groups_to_arms(upload_file, read_example):
    content = read_example("signups.csv")
    query = {"analysis": "compare", "outcome": "signed_up", "arm": "page", "control": "short_form"}
    assert upload_file("counts", content, **query) == {
        "view": "compare",
        "fields": {
            "arm": ["classic", "short_form"],
            "successes": ["18", "26"],
            "trials": ["129", "111"],
            "control": ["1"],
        },
        "context": [["source", "Read 240 rows for 2 arms from mine.csv."], ["metric", "signed_up"]],
    }
    pooled = upload_file("counts", content, outcome="signed_up")
    assert (pooled["view"], pooled["fields"]) == ("update", {"successes": ["44"], "failures": ["196"]})


def test_preview_finds_header_of_workbook_with_title_and_remark(upload_file):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    rows = [["new", 5, 9], ["old control", 1, 2, "check this"], ["Control", 3, 8]]
    for row in (["Report"], [], ["arm", "orders", "n"], *rows):
        workbook.active.append(row)
    workbook.save(buffer)
    response = upload_file("preview", buffer.getvalue(), suggest="yes")
    assert (response["columns"], response["control"]) == (["arm", "orders", "n"], "Control")


@pytest.mark.parametrize("outcomes", [("1", "0"), ("yes", "no"), ("converted", "left")])
def test_row_with_unquoted_comma_is_not_the_header(upload_file, outcomes):
    content = "name,result\nAl,{0}\nBo,{1}\nDoe, Jo,{0}\nCy,{1}\n".format(*outcomes)
    response = upload_file("preview", content, outcome="result", success=outcomes[0])
    assert response["columns"] == ["name", "result"]
    assert "line 4: 3 cells" in response["message"]


@pytest.mark.parametrize("content", ["A,10,100\nB,12,100\n", "A,yes\nB,no\nA,no\nB,yes\n", "1\n0\n1\n"])
def test_file_without_header_is_rejected(upload_file, content):
    for endpoint in ("preview", "counts"):
        response = upload_file(endpoint, content, suggest="yes")
        assert "the first row looks like data" in response["message"]
        assert response["options"] == ["has_header"]


@pytest.mark.parametrize(
    ("content", "query", "message"),
    [
        (b"orders,n\n9,3\n", COUNTS, "mine.csv: line 2"),
        (b"orders,n\n,3\n1,3\n", COUNTS, 'the option "Count missing values as zero"'),
        (b"orders,n\n1.5,3\n", COUNTS, "fractional successes"),
        (b"orders,n\n1,3\n", {**COUNTS, "trials": ""}, "select an outcome column"),
        (b"orders,n\n1,3\n", {**COUNTS, "analysis": "compare"}, 'select a column in the field "Arm"'),
        (b"orders,n\n1,3\n", {**COUNTS, "header_rows": "x"}, 'the field "Header rows" must be'),
        (b"x\nwon\nlost\n", {"outcome": "x"}, 'the field "Success is"'),
        (
            b"test,arm,orders,n\nt,A,1,3\nt,B,1,4\nu,A,2,9\nu,B,1,5\n",
            {**COUNTS, "analysis": "compare", "arm": "arm"},
            "names several tests",
        ),
        (
            b"id,x\n" + b"".join(b"%d,1\n" % index for index in range(21)),
            {"analysis": "compare", "outcome": "x", "arm": "id"},
            "mine.csv has 21",
        ),
        (b"PK\x03\x04 truncated", {"outcome": "x"}, "mine.csv: "),
        (b"", {"outcome": "x"}, "mine.csv: "),
    ],
)
def test_invalid_upload_names_fields_and_is_deleted(upload_file, content, query, message):
    actual = upload_file("counts", content, **query)["message"]
    assert message in actual
    assert "--" not in actual


@pytest.mark.parametrize("analysis", ["rate", "compare", "monitor"])
def test_running_totals_are_not_added_up(upload_file, read_example, analysis):
    content, query = read_example("snapshots.csv"), {**DAILY, "analysis": analysis}
    assert upload_file("preview", content, **query)["options"] == ["cumulative"]
    assert ("message" in upload_file("preview", content, **query, cumulative="yes")) == (
        analysis != "monitor"
    )


@pytest.mark.parametrize(
    ("name", "query", "note"),
    [
        ("ramp_up.csv", {**DAILY, "analysis": "compare"}, "varies with day"),
        (
            "evals.jsonl",
            {"analysis": "compare", "outcome": "grade.correct", "arm": "model"},
            "share 80 values",
        ),
        ("task_samples.csv", {"layout": "counts", "successes": "passed", "trials": "samples"}, "too narrow"),
    ],
)
def test_pooled_counts_carry_note_on_broken_model(upload_file, read_example, name, query, note):
    context = dict(upload_file("counts", read_example(name), **query)["context"])
    assert note in context["note"]


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("daily.csv", {"margin": "1pt", "control": "one-step"}),
        ("snapshots.csv", {"cumulative": "yes"}),
        ("evals.jsonl", {}),
        ("sites.csv", {"analysis": "strata", "by": "site"}),
        ("sellers.csv", {"above": "10%"}),
        ("reviews.csv", {"size_covariate": "yes"}),
    ],
)
def test_file_view_matches_its_snippets(upload_file, run_snippets, repository, monkeypatch, name, overrides):
    monkeypatch.chdir(repository / "examples")
    content = (repository / "examples" / name).read_bytes()
    fields = upload_file("preview", content, suggest="yes")["fields"]
    response = upload_file("view", content, **SETTINGS, **fields | overrides, file=name)
    _, script_output, text, _ = run_snippets(response)
    cells = [cell for table in response["tables"] for _, column, _ in table["columns"] for cell in column]
    for expected_text in (response["headline"], *cells):
        assert expected_text in script_output
        assert expected_text in text


def test_ranking_note_names_no_flag(upload_file, read_example):
    query = {"analysis": "rank", "layout": "counts", "successes": "positive", "trials": "reviews"}
    [note] = upload_file("view", read_example("reviews.csv"), **SETTINGS, **query)["notes"]
    assert note.endswith("use the covariate log(trials).")


def test_upload_rejects_totals_whose_winner_the_rows_do_not_support(upload_file):
    def upload_rows(lift, label_offset):
        rows = "".join(
            f"{index},A,{orders},600\n{index + label_offset},B,{orders + lift},600\n"
            for index, orders in enumerate([100, 400, 150, 350, 200, 300, 120, 380])
        )
        return upload_file("counts", f"unit,arm,orders,n\n{rows}", analysis="compare", arm="arm", **COUNTS)

    assert "would name a winner" in upload_rows(20, 100)["message"]
    assert "overstate the certainty" in str(upload_rows(0, 100)["context"])
    assert "binomial" not in str(upload_rows(20, 0)["context"])
