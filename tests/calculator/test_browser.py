"""The page in headless Chromium: its forms, links, state, exports and layout."""

import html
import io
import json
import re
from pathlib import Path
from urllib.parse import parse_qs
from xml.etree import ElementTree

import pytest
from calculator_driver import fill_fields, locate_field, open_view
from matplotlib.image import imread

from betabayes.calculator.views import VIEWS

pytestmark = pytest.mark.full

MARKUP = '<img src=x onerror="document.title=1">'
HAS_NO_CLIPPED_TEXT_SCRIPT = """() => {
    const boxes = document.querySelectorAll("html, #tables, #controls, #arms input, #arms textarea");
    const fitsChart = (text) => {
        const inner = text.getBoundingClientRect(), outer = text.closest(".chart").getBoundingClientRect();
        return inner.left >= outer.left - 2 && inner.right <= outer.right + 2;
    };
    return [...boxes].every((box) => box.scrollWidth <= box.clientWidth + 1)
        && [...document.querySelectorAll(".chart text")].every(fitsChart);
}"""


def test_explore_synchronizes_fields_sliders_and_tail(page, expect, expect_headline):
    locate_field(page, "alpha").fill("2")
    locate_field(page, "beta").fill("1")
    locate_field(page, "value").fill("50%")
    expect(locate_field(page, "probability")).to_have_value("75.0%")
    locate_field(page, "probability").fill("36%")
    expect(locate_field(page, "value")).to_have_value("80.0%")
    page.get_by_text("Below", exact=True).click()
    expect_headline("below 60.0% with probability 36%")

    tick = page.locator("#charts text", has_text="30%").first.bounding_box()
    page.locator(".handle").hover()
    page.mouse.down()
    page.mouse.move(tick["x"] + tick["width"] / 2, tick["y"] - 40, steps=4)
    page.mouse.up()
    expect_headline("below 30% with probability 9.0%")
    page.locator(".handle").focus()
    for expected in ("30.5%", "31%"):
        page.keyboard.press("ArrowRight")
        expect_headline(f"below {expected} ")

    page.get_by_label("Alpha slider").first.press("ArrowRight")
    expect(locate_field(page, "weight")).to_have_value("3.1")
    locate_field(page, "mean").fill("25%")
    locate_field(page, "weight").fill("40")
    expect(locate_field(page, "beta")).to_have_value("30")


def test_link_restores_pins_and_fields(page, expect, expect_headline):
    page.click("#pin")
    locate_field(page, "alpha").fill("300")
    page.wait_for_url("**alpha=300*")
    headline = page.inner_text("#headline")
    page.reload()
    expect_headline(headline)
    expect(page.locator("#charts .line")).to_have_count(2)
    expect(locate_field(page, "weight")).to_have_value("303")
    page.get_by_label("Unpin Beta(6, 3)").click()
    expect(page.locator("#charts .line")).to_have_count(1)
    open_view(page, "plan")
    page.go_back()
    expect_headline(headline)


def test_update_supports_buttons_keys_counts_and_undo(page, expect, expect_headline):
    open_view(page, "update")
    page.click("[data-toss=successes]")
    page.keyboard.type("hHt")
    expect_headline("After 3 of 4, the rate is about 62.5%.")
    expect(page.locator("#charts .label")).to_have_text(["prior", "previous", "posterior", "likelihood"])
    locate_field(page, "successes").fill("1,000")
    page.keyboard.press("h")
    expect_headline("After 1,001 of 1,002")
    for expected in ("1,000 of 1,001", "3 of 4", "3 of 3"):
        page.keyboard.press("u")
        expect_headline(expected)
    page.click("#clear")
    expect_headline("With no data")
    page.click("#undo")
    expect_headline("3 of 3")


@pytest.mark.parametrize("view", ["explore", "update", "compare", "plan"])
def test_elicited_prior_is_copied_to_other_views(page, expect, expect_headline, view):
    open_view(page, "belief")
    for name, text in (("low", "5%"), ("high", "95%"), ("level", "90%")):
        locate_field(page, name).fill(text)
    expect_headline("Beta(1, 1)")
    locate_field(page, "level").fill("98.55%")  # 1 - 2 (3 x² - 2 x³) at x = 0.05
    expect_headline("Beta(2, 2)")
    page.click(f"#belief [data-target-view={view}]")
    page.wait_for_selector(f"#{view}")
    expect(page.locator("#command")).to_contain_text("--prior 2,2")


def test_compare_adds_and_removes_arms_and_escapes_names(page, expect, expect_headline):
    open_view(page, "compare")
    page.click("#add-arm")
    for text in (MARKUP, "300", "1000"):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    expect_headline(f"Verdict: {MARKUP} is best with probability >99.9999%.")
    expect(page.locator("tbody tr")).to_have_count(3)
    expect(page.locator("main img")).to_have_count(0)
    locate_field(page, "control").select_option(label="B")
    page.get_by_label("Remove arm 1").click()
    locate_field(page, "lower_is_better").check()
    expect_headline("Verdict: B is best")
    expect(page.locator("#sentences")).to_contain_text(f"{MARKUP} against B")


def test_plan_shows_sample_size(page, expect_headline):
    open_view(page, "plan")
    locate_field(page, "target").fill("15%")
    locate_field(page, "threshold").fill("97.5%")
    expect_headline("You need 683 trials an arm")


def test_invalid_input_shows_field_error_and_keeps_charts(page, expect):
    charts_html = page.inner_html("#charts")
    locate_field(page, "beta").fill("-3")
    expect(locate_field(page, "beta")).to_have_accessible_description(
        "must be positive, from 1e-300 to 1e+15, not -3"
    )
    assert page.inner_html("#charts") == charts_html
    expect(page.get_by_role("status")).to_have_text("Showing the last valid input.")
    locate_field(page, "beta").fill("4")
    expect(page.locator("#controls .error")).to_have_count(0)


def test_stale_response_is_discarded(page, expect):
    blocked_routes = []
    page.route(
        "**/api/view",
        lambda route: (
            blocked_routes.append(route) if "alpha=50" in route.request.post_data else route.continue_()
        ),
    )
    locate_field(page, "alpha").fill("50")
    locate_field(page, "alpha").fill("7")
    expect(locate_field(page, "weight")).to_have_value("10")
    page.evaluate(
        """() => {
            const parseJson = Response.prototype.json;
            window.isHandled = new Promise((resolve) => {
                Response.prototype.json = function () {
                    return parseJson.call(this).finally(() => setTimeout(resolve));
                };
            });
        }"""
    )
    blocked_routes[0].continue_()
    page.evaluate("isHandled")
    expect(page.locator("#charts .title")).to_have_text("Beta(7, 3)")
    assert locate_field(page, "weight").input_value() == "10"


def test_newer_or_invalid_link_shows_banner(page, expect, base_url):
    page.goto(f"{base_url}#format=2&view=explore")
    expect(page.get_by_role("alert")).to_contain_text("needs a newer betabayes")
    page.goto(f"{base_url}#format=1&successes=3")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("invalid or truncated")
    expect(page.locator("#explore")).to_be_visible()


def test_pending_hash_change_is_not_overwritten(page, expect_headline):
    page.evaluate(
        """() => {
            location.hash = "format=1&view=plan";
            document.querySelector("#copy-link").click();  // updates the URL before hashchange fires
        }"""
    )
    expect_headline("You need")


@pytest.mark.parametrize("view", VIEWS)
def test_view_exports_svg_png_and_report(page, view):
    def download_figure(extension):
        with page.expect_download() as download:
            page.click(f"[data-save={extension}]")
        assert download.value.suggested_filename == f"betabayes-{view}.{extension}"
        return download.value.path().read_bytes()

    open_view(page, view)
    assert page.inner_text("#headline") in ElementTree.fromstring(download_figure("svg")).itertext()
    pixels = imread(io.BytesIO(download_figure("png")))
    assert (pixels[..., 2] - pixels[..., 0] > 0.5).sum() > 2000  # the blue curve
    with page.expect_download() as download:
        page.click("#save-report")
    assert page.inner_text("#headline") in html.unescape(download.value.path().read_text(encoding="utf-8"))


@pytest.mark.parametrize(("width", "scheme"), [(360, "light"), (1280, "dark")])
def test_view_fits_viewport_and_has_accessible_names(page, expect, width, scheme):
    page.set_viewport_size({"width": width, "height": 740})
    page.emulate_media(color_scheme=scheme)
    for view in VIEWS:
        open_view(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert not re.findall(
            r"- (?:textbox|combobox|button|slider|checkbox|radio)\b(?! \")",
            page.locator("body").aria_snapshot(),
        )
    background_color = "rgb(23, 30, 39)" if scheme == "dark" else "rgb(255, 255, 255)"
    expect(page.locator("#figure")).to_have_css("background-color", background_color)
    page.click("#theme")
    expect(page.locator("#figure")).not_to_have_css("background-color", background_color)


def test_actions_are_disabled_while_a_field_has_an_error(page, expect):
    fill_fields(page, alpha="x")
    for selector in ("#pin", "#copy-link", "#save-report", "[data-copy=python]"):
        expect(page.locator(selector)).to_be_disabled()
    open_view(page, "belief")
    expect(page.locator("#copy-link")).to_be_enabled()
    fill_fields(page, low="1")
    expect(locate_field(page, "low")).to_have_accessible_description(re.compile("write 1% or 0.01"))
    expect(page.get_by_label("Use this prior in Update")).to_be_disabled()


def test_pin_waits_for_the_response_to_the_current_values(page, expect):
    blocked_routes = []
    page.route("**/api/view", lambda route: blocked_routes.append(route), times=1)
    with page.expect_request("**/api/view"):
        fill_fields(page, alpha="9")
    page.click("#pin")
    blocked_routes[0].continue_()
    expect(page.locator("#pins")).to_have_text("Beta(9, 3) \N{MULTIPLICATION SIGN}")


def test_reload_keeps_other_views_pins_and_theme(page, expect, expect_headline):
    page.click("#theme")
    page.click("#pin")
    page.wait_for_url("**pin=6*")
    open_view(page, "update")
    page.keyboard.type("hht")
    expect_headline("2 of 3")
    open_view(page, "plan")
    page.reload()
    expect_headline("You need")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    open_view(page, "update")
    expect_headline("2 of 3")
    open_view(page, "explore")
    expect(page.get_by_label("Unpin Beta(6, 3)")).to_be_visible()


def test_result_catches_up_when_the_server_returns(page, page_errors, expect, expect_headline):
    page.route("**/api/view", lambda route: route.abort())
    fill_fields(page, alpha="2", beta="1", value="50%")
    expect(page.locator("#banner")).to_contain_text("does not respond")
    page.unroute("**/api/view")
    expect_headline("above 50% with probability 75.0%")
    expect(page.locator("#banner")).to_be_hidden()
    page_errors[:] = [error for error in page_errors if "ERR_FAILED" not in str(error)]


def test_removing_a_pin_or_an_arm_keeps_the_other_colors(page, expect):
    for alpha in "234":
        fill_fields(page, alpha=alpha)
        page.click("#pin")
        page.get_by_label(f"Unpin Beta({alpha}, 3)").wait_for()
    page.get_by_label("Unpin Beta(2, 3)").click()
    expect(page.locator(".legend")).to_have_text(["Beta(3, 3)", "Beta(4, 3)"])
    expect(page.locator(".legend").first).to_have_attribute("data-color", "c2")
    expect(page.locator("#pins li").first).to_have_attribute("data-color", "c2")
    open_view(page, "compare")
    page.click("#add-arm")
    page.get_by_label("Trials of arm 3").fill("9")
    page.get_by_label("Remove arm 1").click()
    expect(page.locator(".legend")).to_have_text(["B", "C"])
    for selector in (".legend", "#arms > *", "tbody tr"):
        expect(page.locator(selector).first).to_have_attribute("data-color", "c1")


def test_format_1_links_restore(page, expect, expect_headline, base_url):
    links = json.loads(Path(__file__).with_name("links_format_1.json").read_text(encoding="utf-8"))
    for link, headline in links.items():
        page.goto(f"{base_url}#{link}")
        fields = {name: texts for name, texts in parse_qs(link).items() if name not in ("format", "pin")}
        page.wait_for_function(
            """({ view: [view], ...fields }) => {
                const data = new FormData(document.forms[view]);
                return Object.entries(fields).every(([name, texts]) => `${data.getAll(name)}` === `${texts}`);
            }""",
            arg=fields,
        )
        expect_headline(headline)


def test_phone_keeps_chart_visible_and_text_unclipped(page, expect, expect_headline):
    name = "Spring campaign 2026, for returning customers on mobile"
    page.set_viewport_size({"width": 360, "height": 700})
    locate_field(page, "level").focus()
    expect(locate_field(page, "level")).to_be_in_viewport()
    expect(page.locator("#charts")).to_be_in_viewport(ratio=0.99)
    open_view(page, "compare")
    page.get_by_label("Name of arm 1").fill(name)
    page.get_by_label("Trials of arm 1").fill("123,456,789,012")
    page.get_by_label("Successes of arm 1").fill("12,345,678,901")
    expect(page.locator("#tables")).to_contain_text("12,345,678,901")
    expect(page.locator("#other-charts .title")).to_have_text(
        f"Lift over {name}, with its 95% credible interval"
    )
    expect(page.locator(f".legend[data-color={page.get_attribute('#arms > *', 'data-color')}]")).to_have_text(
        name
    )
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 700})
        page.wait_for_function(HAS_NO_CLIPPED_TEXT_SCRIPT)
