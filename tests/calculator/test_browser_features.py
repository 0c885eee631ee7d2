"""The features for teaching and for deciding, in headless Chromium."""

import re

import pytest
from calculator_driver import fill_fields, locate_field, open_view

pytestmark = pytest.mark.full


def test_digits_scale_fractions_and_formulas(page, expect, expect_headline):
    page.locator("#explore .presets").select_option("6,2")
    fill_fields(page, value="1/2")
    expect_headline("above 50% with probability 93.8%")
    locate_field(page, "digits").select_option("4")
    expect_headline("93.75%")
    locate_field(page, "scale").select_option("decimal")
    expect_headline("above 0.50 with probability 0.9375")
    expect(page.locator(".x-tick").last).to_have_text("1")
    expect(page.locator("#formulas")).to_contain_text("6 / 8 = 0.7500")
    page.get_by_label("Mark the mean, median and mode").first.check()
    expect(page.locator(".legend")).to_have_text(["mean 0.7500", "median 0.7715", "mode 0.8333"])


def test_weight_keeps_exact_mean(page, expect):
    fill_fields(page, alpha="1", beta="2")
    expect(locate_field(page, "mean")).to_have_value("33.3%")
    fill_fields(page, weight="300")
    expect(page.locator("#charts .title")).to_have_text("Beta(100, 200)")


def test_only_plot_area_moves_tail(page, expect, expect_headline):
    page.locator("#charts .title").click()
    assert locate_field(page, "value").input_value() == "75%"
    page.locator("#charts").click()
    expect(locate_field(page, "value")).not_to_have_value("75%")


def test_probability_between_cdf_and_readout(page, expect, expect_headline):
    fill_fields(page, alpha="2", beta="1", value="50%")
    page.get_by_text("Between", exact=True).first.click()
    expect_headline("between 50% and 75% with probability 31.")
    fill_fields(page, upper="90%")
    expect_headline("between 50% and 90% with probability 56.0%")
    page.get_by_label("Upper boundary").press("Home")
    expect_headline("between 50% and 50.5%")
    page.get_by_text("Cumulative", exact=True).click()
    expect(page.locator("#charts .marker")).to_have_count(2)
    tick = page.locator(".x-tick", has_text="30%").bounding_box()
    page.mouse.move(tick["x"] + tick["width"] / 2, tick["y"] - 100)
    expect(page.get_by_role("tooltip")).to_have_text(
        re.compile(r"rate 30.0%\s+density 0.6\s+P\(below\) 9.0%")
    )


def test_likelihood_is_on_top_and_narrow_prior_is_zoomed(page, expect, expect_headline):
    open_view(page, "update")
    fill_fields(page, alpha="1", beta="1", successes="1", failures="3")
    expect_headline("1 of 4, the rate is about 33.3%")
    expect(page.locator("#charts .line").last).to_have_class("line dashed")
    fill_fields(page, alpha="20", beta="400")
    expect(page.locator(".x-tick").last).to_have_text("10%")
    locate_field(page, "whole").select_option("yes")
    expect(page.locator(".x-tick").last).to_have_text("100%")


def test_simulated_coin_has_ghost_transition_and_reveal(page, expect, expect_headline):
    page.evaluate(
        """() => {
            const { animate } = Element.prototype;
            window.animatedClasses = [];
            Element.prototype.animate = function (...parameters) {
                animatedClasses.push(this.getAttribute("class"));
                return animate.apply(this, parameters);
            };
        }"""
    )
    open_view(page, "update")
    expect(page.get_by_label("Reveal the bias")).to_be_disabled()
    y_ticks = page.locator(".y-tick").all_text_contents()
    page.get_by_text("Toss 1", exact=True).click()
    expect_headline(" of 1,")
    assert page.locator(".y-tick").all_text_contents() == y_ticks
    expect(page.locator(".line.ghost")).to_have_count(1)
    assert "line filled" in page.evaluate("animatedClasses")
    for count in (10, 100):
        page.get_by_text(f"Toss {count}", exact=True).click()
    expect_headline(" of 111,")
    assert "bias" not in page.inner_text("#figure")
    page.get_by_label("Reveal the bias").check()
    expect_headline("The true bias is")
    expect(page.locator("#charts")).to_contain_text(re.compile(r"true bias \d\d%"))
    page.click("#undo")
    expect_headline(" of 11,")
    page.keyboard.press("h")  # The counts are no longer the coin's.
    expect_headline(" of 12,")
    expect(page.get_by_label("Reveal the bias")).to_be_disabled()


def test_undecided_comparison_leads_into_plan(page, expect, expect_headline):
    open_view(page, "compare")
    expect(page.locator(".badge")).to_have_attribute("data-state", "winner")
    expect(page.locator("#how-much-longer")).to_be_hidden()
    expect(page.locator("td[data-heading=observed]")).to_have_text(["12.0%", "15.6%"])
    page.get_by_label("Successes of arm 2").fill("135")
    expect(page.locator(".badge")).to_have_attribute("data-state", "undecided")
    page.click("#how-much-longer")
    expect_headline("more trials an arm after the 1,000 trials an arm so far")
    fill_fields(page, baseline="10%", target="+5%", completed="")
    expect(page.locator("#statistics")).to_contain_text("+0.50 points, or +5.0% relative")
    expect(page.locator("#statistics dt")).to_contain_text(["power", "false-winner rate"])
    page.get_by_text("A duration").click()
    fill_fields(page, daily_trials="1000", days="10")
    expect(page.locator("#statistics dd").first).to_have_text("5,000")
