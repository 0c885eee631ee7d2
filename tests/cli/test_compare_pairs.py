"""`betabayes compare --pair`, on each layout of a file."""

import json

import pytest
from scipy import stats

import betabayes as bb

OUTCOMES = {"old": [1] * 45 + [0] * 55, "new": [1] * 40 + [0] * 5 + [1] * 18 + [0] * 37}
PROB_NEW_BETTER = stats.beta(5.5, 18.5).cdf(0.5)
LONG_OPTIONS = ("--arm", "model", "--outcome", "ok")
LONG = "item,model,ok\n" + "".join(
    f"q{item},{arm},{ok}\n" for arm, values in OUTCOMES.items() for item, ok in enumerate(values)
)
WIDE = "item,topic,old,new\n" + "".join(
    f"q{item},math,{old},{new}\n" for item, (old, new) in enumerate(zip(*OUTCOMES.values(), strict=True))
)


def get_arm_record(output, name="new"):
    assert not output.stderr
    [test] = output.json["tests"]
    return next(arm for arm in test["arms"] if arm["name"] == name)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (LONG, LONG_OPTIONS),
        (LONG + LONG.partition("\n")[2], LONG_OPTIONS),
        (
            LONG.replace(",1\n", ",3,3\n").replace(",0\n", ",0,2\n").replace("ok", "ok,n"),
            ("--arm", "model", "--successes", "ok", "--trials", "n"),
        ),
        (WIDE, ()),
        (WIDE, ("--pair", "topic")),
        (WIDE, ("--arm-columns", "old,new", "--where", "topic = math")),
        (WIDE, ("--arm-columns", "new", "--arm-columns", "o*")),
        (WIDE.replace(",1", ",pass").replace(",0", ",fail"), ("--success", "pass")),
        (
            WIDE.replace("math", "1").replace("topic", "n"),
            ("--arm-columns", "old=old/n", "--arm-columns", "new=new/n"),
        ),
    ],
    ids=range(9),
)
def test_layouts_agree(run, csv_file, text, options):
    record = get_arm_record(run("compare", csv_file(text), "--pair", "item", *options, "--json"))
    assert record["prob_beats_control"] == pytest.approx(PROB_NEW_BETTER, abs=1e-13)
    assert (record["items_higher"], record["items_lower"], record["items_both_succeed"]) == (18, 5, 40)


@pytest.mark.parametrize("options", [(), ("--arm", "@file")])
def test_file_per_arm_is_joined_on_items(run, csv_file, options):
    paths = []
    for arm, values in OUTCOMES.items():
        records = [{"id": item, "grade": {"ok": bool(ok)}} for item, ok in enumerate(values)]
        records = records if arm == "new" else [{"id": 900, "grade": {"ok": True}}, *records[::-1]]
        paths.append(csv_file("\n".join(map(json.dumps, records)), name=f"{arm}.jsonl"))
    output = run("compare", *paths, "--pair", "id", "--outcome", "grade.ok", *options, "--json")
    assert get_arm_record(output)["prob_beats_control"] == pytest.approx(PROB_NEW_BETTER)
    assert output.json["notes"] == ["left out 1 unmatched item of 101 (900): new lacks 1."]


def test_large_files_agree_with_library(run, csv_file):
    outcomes = {"old": [i % 2 for i in range(60_000)], "new": [int(i % 201 < 101) for i in range(60_000)]}
    rows = (f"q{i},{old},{new}\n" for i, (old, new) in enumerate(zip(*outcomes.values(), strict=True)))
    path = csv_file("item,old,new\n" + "".join(rows) + "extra,1,\n")
    record = get_arm_record(run("compare", path, "--pair", "item", "--drop-missing", "--json"))
    assert record["difference"] == pytest.approx(bb.compare_paired(outcomes).difference("new").summary(0.95))
    assert record["items_missing"] == 1


def test_reference_case_from_public_file(run, public_data, repository):
    cases = json.loads((repository / "tests" / "reference" / "paired_comparison.json").read_text("utf-8"))
    [case] = [case for case in cases if "file" in case["input"]]
    path, control, arm = public_data / case["input"]["file"], case["input"]["a"], case["input"]["b"]
    options = ("--pair", "instance_id", "--arm-columns", f"{control},{arm}", "--control", control)
    record, expected = get_arm_record(run("compare", path, *options, "--json"), arm), case["expected"]
    assert record["prob_best"] == pytest.approx(expected["probability_b_better"], abs=1e-10)
    assert record["expected_loss"] == pytest.approx(expected["loss_choosing_b"], abs=1e-10)
    for name in ("difference", "lift"):
        assert list(record[name].values()) == pytest.approx(expected[f"{name}_quantiles"], abs=1e-10)
    assert "Verdict: sonnet-4-5 is best" in run("compare", path, "--pair", "instance_id").stdout


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LONG, (), "give --outcome COLUMN with --arm COLUMN"),
        (LONG, ("--outcome", "ok"), "which column names the arms"),
        (LONG + ",new,1\n", LONG_OPTIONS, "item label is blank in 1"),
        (LONG, (*LONG_OPTIONS, "--prior", "jeffreys"), "--pair cannot be combined with --prior"),
        (LONG, (*LONG_OPTIONS, "--by", "item"), "--pair cannot be combined with --by"),
        ("item,model,ok\na,old,1\nb,new,1\n", LONG_OPTIONS, "no item has an outcome in every arm"),
        (WIDE + "extra,math,1,\n", (), "line 102: column 'new' is empty"),
        (WIDE.replace("q0,math,1,1", "q0,math,1,error"), (), "line 2: column 'new' holds 'error'"),
        (WIDE, ("--arm-columns", "old,newer"), "no column is named 'newer'"),
        (WIDE, ("--arm-columns", "t*"), "no column that matches 't*' holds outcomes"),
        (WIDE.replace("old", "new"), (), "2 columns are named 'new'"),
    ],
    ids=range(11),
)
def test_invalid_input_is_rejected(run, csv_file, text, options, message):
    output = run("compare", csv_file(text), "--pair", "item", *options)
    assert output.status == 2
    assert message in " ".join(output.stderr.split())


def test_report_has_discordant_counts_and_writes_files(run, csv_file, tmp_path):
    paths = {
        "--out": tmp_path / "out.csv",
        "--plot": tmp_path / "plot.svg",
        "--report": tmp_path / "out.html",
    }
    options = [part for pair in paths.items() for part in pair]
    stdout = run("compare", csv_file(WIDE), "--pair", "item", *options).stdout
    assert "only new succeeds on 18, and only old on 5" in stdout
    assert "Read 100 rows for 100 items" in stdout
    assert "are not arms: 'topic'" in stdout
    assert "items_higher" in paths["--out"].read_text("utf-8")
    assert "Paired on 100 items" in paths["--report"].read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "options", "expected_column"),
    [
        (LONG, LONG_OPTIONS, "item"),
        (LONG + "extra,new,1\n", LONG_OPTIONS, "item"),
        (LONG, (*LONG_OPTIONS, "--by", "item"), "item"),
        (LONG.replace("item", "patient id"), LONG_OPTIONS, "'patient id'"),
        (WIDE, ("--arm-columns", "old,new"), "ITEM_COLUMN"),
        (LONG.replace(",new", "b,new"), LONG_OPTIONS, None),
        (LONG.replace("item", "day"), LONG_OPTIONS, None),
    ],
    ids=range(7),
)
def test_plain_comparison_names_pair_if_items_are_shared(run, csv_file, text, options, expected_column):
    notes = run("compare", csv_file(text), *options, "--json").json["notes"]
    columns = [note.partition("--pair ")[2].removesuffix(".") for note in notes if "--pair" in note]
    assert columns == ([expected_column] if expected_column else [])


@pytest.mark.parametrize(
    ("options", "expected_status"),
    [
        (("--require-win", "new"), 0),
        (("--require-win", "old"), 1),
        (("--require-win", "new", "--margin", "10pt"), 1),
        (("--require-noninferior", "--margin", "1pt"), 0),
        (("--require-noninferior", "--margin", "10pt", "--control", "new"), 1),
    ],
)
def test_gates(run, csv_file, options, expected_status):
    assert run("compare", csv_file(WIDE), "--pair", "item", *options).status == expected_status


def test_guardrail_is_paired(run, csv_file):
    # 8 more errors in 100 are conclusive only because no item has the opposite change.
    rows = (
        f"q{item},{arm},{ok},{int(item < (48 if arm == 'new' else 40))}\n"
        for arm, values in OUTCOMES.items()
        for item, ok in enumerate(values)
    )
    arguments = ("compare", csv_file("item,model,ok,error\n" + "".join(rows)), *LONG_OPTIONS)
    arguments += ("--guardrail", "error", "--json")
    assert run(*arguments).json["tests"][0]["winner"] == "new"
    assert run(*arguments, "--pair", "item").json["tests"][0]["blocked_by"] == ["error"]


@pytest.mark.parametrize(
    ("options", "winner"), [((), None), (("--drop-unmatched",), "new"), (("--missing-as-zero",), "old")]
)
def test_gate_fails_for_arm_that_lacks_many_items(run, csv_file, options, winner):
    path = csv_file(LONG + "".join(f"hard{item},old,{item % 2}\n" for item in range(60)))
    output = run("compare", path, "--pair", "item", *LONG_OPTIONS, "--require-win", "new", *options, "--json")
    document = json.loads(output.stdout)
    assert (document["tests"][0]["winner"], document["meets_requirement"]) == (winner, winner == "new")
