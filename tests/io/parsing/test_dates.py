import pytest

import betabayes as bb


def parse_dates(texts, name="date", **options):
    return bb.tally({name: texts, "won": [1] * len(texts)}, outcome="won", over=name, **options).dates


@pytest.mark.parametrize(
    ("texts", "dates"),
    [
        (["Week 10", "Week 2"], ("2", "10")),
        (["2026/03", "2025/12", "2026/1", "202602"], ("2025-12", "2026-01", "2026-02", "2026-03")),
        (["01/2026", "4/2025"], ("2025-04", "2026-01")),
        (["Q1 2026", "Q4 2025"], ("2025-Q4", "2026-Q1")),
        (["2026-W10", "2026-W9"], ("2026-W09", "2026-W10")),
        (["2026030110", "20260302T101500"], ("2026-03-01", "2026-03-02")),
        (["14/03/26", "15/03/26"], ("2026-03-14", "2026-03-15")),
    ],
)
def test_periods_are_sorted_chronologically(texts, dates):
    assert parse_dates(texts) == dates


@pytest.mark.parametrize("texts", [["2026-03-01", "2026-03-02", "5"], ["2026-03-01", "2026-04"], ["010326"]])
def test_mixed_period_formats_are_rejected(texts):
    with pytest.raises(ValueError, match="write every date the same way"):
        parse_dates(texts)


def test_two_digit_year_requires_date_order():
    texts = ["26-03-01", "26-03-02"]
    with pytest.raises(ValueError, match="could be 2001-03-26 or 2026-03-01"):
        parse_dates(texts)
    assert parse_dates(texts, date_order="ymd") == ("2026-03-01", "2026-03-02")


@pytest.mark.parametrize("texts", [["26.03.30", "26.04.01"], ["14/03/26"], ["25.12.31", "26.01.01"]])
def test_ambiguous_two_digit_year_is_rejected(texts):
    with pytest.raises(ValueError, match="date_order"):
        parse_dates(texts)


@pytest.mark.parametrize(
    ("texts", "year", "expected"),
    [
        (["1775001600123456", "1775088000123456789"], None, ("2026-04-01", "2026-04-02")),
        (["Mar 14", "2 March"], None, ("03-02", "03-14")),
        (["3/14", "3/2"], 2026, ("2026-03-02", "2026-03-14")),
        (["Dec 30", "Jan 2"], 2025, ("2025-12-30", "2026-01-02")),
        (["Feb", "January"], None, ("01", "02")),
        (["Week 51", "Week 52", "Week 1"], "2025", ("2025-W51", "2025-W52", "2026-W01")),
    ],
)
def test_dates_without_a_year_are_ordered(texts, year, expected):
    assert parse_dates(texts, year=year) == expected


@pytest.mark.parametrize(
    "texts",
    [
        ["51", "52", "1"],
        ["Week 2", "Week 1", "Week 48"],
        ["Nov", "Dec", "Jan"],
        ["Dec 30", "Jan 2"],
        [*range(30, 53), *range(1, 30)],
    ],
)
def test_periods_that_wrap_require_year(texts):
    with pytest.raises(ValueError, match=r"span several years.*year="):
        parse_dates(texts)


def test_year_column_orders_weeks():
    data = {"Year": [2025, 2026, 2026], "week": [2, 1, 2], "won": [1, 0, 0]}
    with pytest.raises(ValueError, match=r"row 1: .*year='Year'"):
        bb.tally(data, outcome="won", over="week")
    assert bb.tally(data, outcome="won", over="week", year="year").dates == (
        "2025-W02",
        "2026-W01",
        "2026-W02",
    )


def test_weeks_that_restart_within_a_group_require_year():
    data = {"week": [*range(1, 53)] * 2, "won": [1] * 104}
    with pytest.raises(ValueError, match="span several years"):
        bb.tally(data, outcome="won", over="week")
    assert len(bb.tally(data | {"arm": ["A"] * 52 + ["B"] * 52}, outcome="won", over="week").dates) == 52
    assert parse_dates([0, 1, 7, 52], "day") == ("0", "1", "7", "52")


def test_month_with_two_digits_requires_date_order():
    texts = ["Nov-25", "Dec-25"]
    with pytest.raises(ValueError, match="could be 2025-11 or 11-25; give date_order"):
        parse_dates(texts)
    assert parse_dates(texts, date_order="dmy") == ("2025-11", "2025-12")
    assert parse_dates(texts, date_order="mdy") == ("11-25", "12-25")
    assert parse_dates(["Jan '26", "Dec '25"]) == ("2025-12", "2026-01")


@pytest.mark.parametrize(("name", "texts"), [("date", ["Q3", "Q4", "Q1"]), ("quarter", [3, 4, 1])])
def test_quarters_that_wrap_require_year(name, texts):
    with pytest.raises(ValueError, match="span several years"):
        parse_dates(texts, name)
    assert parse_dates(texts, name, year=2025) == ("2025-Q3", "2025-Q4", "2026-Q1")
