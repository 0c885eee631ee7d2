"""A smoke test of every view in the stock build of Firefox."""

import pytest
from calculator_driver import launch_firefox

pytestmark = pytest.mark.full

HEADLINES = {
    "update": "With no data",
    "belief": "Your prior is",
    "compare": "B is best",
    "plan": "You need 3,024 trials",
}


def test_views_render_in_firefox(base_url, repository, tmp_path):
    with launch_firefox(tmp_path) as send_command:

        def find_element(xpath):
            """Wait for the element, and return its reference."""
            [reference] = send_command("WebDriver:FindElement", using="xpath", value=xpath)["value"].values()
            return reference

        def check_figure(headline):
            find_element(f"//*[@id='headline'][contains(., '{headline}')]")
            line = find_element("//*[@id='charts']//*[starts-with(@class, 'line')]")
            assert send_command("WebDriver:GetElementRect", id=line)["width"] > 200

        send_command("WebDriver:Navigate", url=base_url)
        check_figure("The rate is above 75%")
        for view, headline in HEADLINES.items():
            send_command("WebDriver:ElementClick", id=find_element(f"//*[@data-view='{view}']"))
            check_figure(headline)
            if view == "update":
                send_command("WebDriver:ElementClick", id=find_element("//*[@data-toss-count='10']"))
                check_figure(" of 10,")
        path = str(repository / "examples" / "daily.csv")
        send_command("WebDriver:ElementSendKeys", id=find_element("//*[@id='file']"), text=path)
        find_element("//*[@id='file-summary'][contains(., '7 dates')]")
        send_command("WebDriver:ElementClick", id=find_element("//*[@class='primary']"))
        check_figure("one-step beats control")
