from betabayes.distributions.beta import Beta
from betabayes.reporting.escaping import escape_control_characters, format_label
from betabayes.reporting.report import Column, Report, Table
from betabayes.reporting.sparkline import build_sparklines
from betabayes.reporting.text import render_text


def test_escape_control_characters_keeps_printable_text():
    assert escape_control_characters("a\x1b[2J\n\u202e\x9bé新") == r"a\x1b[2J\n\u202e\x9bé新"


def test_format_label_truncates_middle_and_names_blank():
    label = format_label("start" + "x" * 1000 + "end")
    assert (label[:5], label[-3:], len(label)) == ("start", "end", 59)
    assert format_label("") == "(blank)"


def test_columns_align_by_display_width():
    table = Table([Column("name", ["新商品", "e\u0301"], align_right=False), Column("n", ["1", "20"])])
    lines = render_text(Report(title="", tables=[table])).splitlines()
    assert lines == ["name     n", "新商品   1", "e\u0301       20"]


def test_sparklines_share_axis_and_accept_infinite_density():
    sparklines = build_sparklines(["a", "b"], Beta([5, 0.5], [1, 0.5]))
    rising, u_shaped, axis = render_text(Report(title="", sparklines=sparklines)).splitlines()
    assert rising.endswith("█")
    assert rising[3] == " "
    assert u_shaped[3] == u_shaped[-1] == "█"
    assert len(rising) == len(u_shaped) == len(axis)


def test_verdict_follows_messages_and_notes():
    report = Report(title="", headline=["h"], sentences=["s"], notes=["model"], verdict=["v"])
    text = render_text(report.add_context(["read"], ["input"]))
    assert text.splitlines() == ["h", "s", "read", "Note: input", "Note: model", "v"]
