"""The file picker and the views that it opens, in headless Chromium."""

import html

import openpyxl
import pytest
from calculator_driver import fill_fields, locate_field, open_view

pytestmark = pytest.mark.full

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def open_picker(page, repository):
    """A function that opens a path, or the name of an example, and waits for its preview."""

    def open_file(path):
        page.set_input_files("#file", repository / "examples" / path)
        page.wait_for_selector("#picker[open] form[aria-busy=false]")

    return open_file


def submit_picker(page):
    page.click("#picker .primary")
    page.wait_for_selector("#picker", state="hidden")


def download_report(page):
    with page.expect_download() as download:
        page.click("#save-report")
    return html.unescape(download.value.path().read_text(encoding="utf-8"))


def test_dropped_file_replaces_old_settings_and_error(page, expect, expect_headline, repository):
    open_view(page, "compare")
    locate_field(page, "lower_is_better").check()
    expect_headline("A is best with probability 99.02%. Lower is better.")
    fill_fields(page, level="x")
    page.wait_for_selector("main.stale")
    data_transfer = page.evaluate_handle(
        """text => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], "signups.csv"));
            return transfer;
        }""",
        (repository / "examples" / "signups.csv").read_text(encoding="utf-8"),
    )
    page.dispatch_event("main", "drop", {"dataTransfer": data_transfer})
    expect(page.locator("#preview th.selected")).to_have_text(["page", "signed_up"])
    page.select_option("#picker [name=control]", "short_form")
    submit_picker(page)
    expect_headline("short_form is best")
    expect(locate_field(page, "lower_is_better")).not_to_be_checked()
    expect(page.locator("main.stale, #controls .error")).to_have_count(0)
    expect(page.locator("#sentences")).to_contain_text("The control is short_form.")
    report = download_report(page)
    assert "Read 240 rows for 2 arms from signups.csv." in report
    assert "Metric: signed_up." in report
    page.get_by_label("Trials of arm 1").fill("130")
    expect(page.locator("#source")).to_be_hidden()


def test_malformed_files_lose_no_rows(page, expect, open_picker, tmp_path):
    for content, message in (
        ("name,passed\nAl,1\nBo,0\nDoe, Jo,1\nCy,0\n", "line 4: 3 cells"),
        ("A,10,100\nB,12,100\n", "the first row looks like data"),
    ):
        (tmp_path / "data.csv").write_text(content)
        open_picker(tmp_path / "data.csv")
        expect(page.locator("#file-error")).to_contain_text(message)
        expect(page.locator("#picker .primary")).to_be_disabled()
        page.click("#cancel")


def test_message_names_field_that_resolves_it(page, expect, expect_headline, open_picker, tmp_path):
    (tmp_path / "data.csv").write_text(f"arm,orders,visits\n{MARKUP},,50\nB,12,50\n")
    open_picker(tmp_path / "data.csv")
    expect(page.locator("#file-error")).to_contain_text('the option "Count missing values as zero"')
    assert "--" not in page.inner_text("#file-error")
    page.get_by_label("Count missing values as zero").check()
    submit_picker(page)
    expect_headline("B is best")
    expect(page.locator("#tables")).to_contain_text(MARKUP)
    expect(page.locator(":is(main, dialog) img")).to_have_count(0)


def test_sheets_are_listed_and_keep_selected_columns(page, expect, expect_headline, open_picker, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.title = "March"
    for sheet, row in ((workbook.active, [1, 2, 10]), (workbook.create_sheet("April"), [3, 7, 20])):
        for cells in (["orders", "refunds", "visits"], row):
            sheet.append(cells)
    workbook.save(tmp_path / "data.xlsx")
    open_picker(tmp_path / "data.xlsx")
    expect(page.locator("#picker [name=sheet] option")).to_have_text(["March", "April"])
    page.select_option("#picker [name=layout]", "counts")
    page.select_option("#picker [name=successes]", "refunds")
    page.select_option("#picker [name=trials]", "visits")
    page.select_option("#picker [name=sheet]", "April")
    expect(page.locator("#preview td")).to_have_text(["3", "7", "20"])
    submit_picker(page)
    expect_headline("After 7 of 20")


def test_dates_open_monitoring(page, expect, expect_headline, open_picker):
    open_picker("daily.csv")
    submit_picker(page)
    expect_headline("one-step beats control")
    expect(page.locator("[aria-current=page]")).to_have_text("Monitor")
    expect(page.locator("#charts .band")).to_have_count(1)
    expect(page.locator("#copy-link")).to_be_disabled()
    assert page.inner_text("#headline") in download_report(page)
    locate_field(page, "lower_is_better").check()
    expect_headline("control beats one-step")
    page.click("#change-columns")
    expect(page.locator("#picker [name=over]")).to_have_value("day")
    page.select_option("#picker [name=analysis]", "compare")
    submit_picker(page)
    expect_headline("one-step is best")
    page.go_back()
    expect_headline("control beats one-step")
    page.reload()
    expect(page.locator("#banner")).to_contain_text("open the file again")


def test_items_open_paired_comparison_and_groups_open_ranking(page, expect, expect_headline, open_picker):
    page.set_viewport_size({"width": 360, "height": 700})
    open_picker("evals.jsonl")
    submit_picker(page)
    expect_headline("candidate is best")
    expect(page.locator("#sentences")).to_contain_text("Paired on 80 items")
    open_picker("sellers.csv")
    submit_picker(page)
    expect_headline("The highest estimate is for Willow")
    fill_fields(page, top="3", bottom="1")
    expect(page.locator("#charts .label")).to_have_text(["1. Willow", "2. Yew", "3. Pine", "24. Birch"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_strata_open_stratified_comparison(page, expect, open_picker):
    open_picker("sites.csv")
    page.select_option("#picker [name=analysis]", "strata")
    page.select_option("#picker [name=by]", "site")
    submit_picker(page)
    expect(page.locator("#charts .title")).to_contain_text("within each site")
