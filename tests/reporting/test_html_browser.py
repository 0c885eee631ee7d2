"""Each command's HTML report in headless Chromium, at desktop and phone width."""

import io
import re
from base64 import b64decode

import pytest
from calculator_driver import launch_chromium
from matplotlib.image import imread
from report_commands import REPORT_COMMANDS

pytestmark = pytest.mark.full

PHONE_WIDTH, DESKTOP_WIDTH = 375, 1280
MIN_FONT_PIXELS = 10
LONG_NAME = "checkout_page_variant_with_a_very_long_name_" * 2
COMMANDS = REPORT_COMMANDS | {
    "long-names": "compare " + " ".join(f"{LONG_NAME}{arm}={arm}000000/99000000" for arm in range(1, 9))
}


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def open_report(browser, run, repository, tmp_path, monkeypatch):
    monkeypatch.chdir(repository / "examples")
    path, page = tmp_path / "report.html", browser.new_page()

    def write_and_open(command):
        assert run(*command.split(), "--report", path, "--title", "Weekly review").status == 0
        page.goto(path.as_uri())
        return page

    yield write_and_open
    page.close()


def measure_smallest_plot_font(page):
    """Return the smallest font size of the displayed plot, in CSS pixels."""
    url, width = page.locator("img").evaluate("image => [image.currentSrc, image.clientWidth]")
    svg = b64decode(url.partition(",")[2]).decode()
    view_box_width = float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1])
    return min(map(float, re.findall(r"font(?:-size)?:[^;\"]*?([\d.]+)px", svg))) * width / view_box_width


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_report_is_legible_and_fits_viewport(open_report, command):
    page = open_report(command)
    assert page.inner_text("h1") == "Weekly review"
    assert page.inner_text("footer code").startswith(f"betabayes {command.split()[0]} ")
    if re.search("--(outcome|successes) ", command):
        assert re.search("(Metric|Outcome): ", page.inner_text("main"))
    for width in (PHONE_WIDTH, DESKTOP_WIDTH):
        page.set_viewport_size({"width": width, "height": 800})
        page.reload()
        assert measure_smallest_plot_font(page) >= MIN_FONT_PIXELS
        right_edges = page.locator("td, p, h1, img").evaluate_all(
            "elements => elements.map(element => element.getBoundingClientRect().right)"
        )
        assert max(right_edges) <= width


@pytest.mark.parametrize(("color_scheme", "expected_brightness"), [("light", 1.0), ("dark", 0.1)])
def test_plot_background_follows_color_scheme(open_report, color_scheme, expected_brightness):
    page = open_report(COMMANDS["compare"])
    page.emulate_media(color_scheme=color_scheme)
    pixels = imread(io.BytesIO(page.locator("img").screenshot()))
    assert pixels[3, 3, :3].mean() == pytest.approx(expected_brightness, abs=0.03)
