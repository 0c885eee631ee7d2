import shlex
import tempfile
import threading
from urllib.parse import parse_qs, urlencode

import httpx
import pytest
import uvicorn
from calculator_driver import launch_chromium, run_calculator

from betabayes.calculator.app import create_app
from betabayes.calculator.server import create_listener
from betabayes.calculator.views import VIEWS


@pytest.fixture(scope="session")
def client():
    """An HTTP client for an in-process server, which tests can monkeypatch."""
    server = uvicorn.Server(uvicorn.Config(create_app(), log_level="critical", ws="none"))
    with create_listener(0) as listener:
        url = "http://{}:{}".format(*listener.getsockname())
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as http_client:
            yield http_client
        server.should_exit = True
        thread.join()


@pytest.fixture
def request_link(client):
    return lambda link: client.post("/api/view", content=link).json()


@pytest.fixture
def request_view(request_link):
    """A function that requests a view with its default fields and the given overrides."""

    def send_request(view_name, **overrides):
        fields = {"format": 1, **parse_qs(VIEWS[view_name].DEFAULT_FIELDS), **overrides, "view": view_name}
        return request_link(urlencode(fields, doseq=True))

    return send_request


@pytest.fixture
def run_snippets(run, capsys):
    """A function that runs a response's snippets.

    It returns the script's namespace and output, and the command's text and JSON output.
    """

    def run_both(response):
        namespace = {}
        exec(response["python"], namespace)
        script_output = capsys.readouterr().out
        program, *arguments = shlex.split(response["command"])
        result = run(*arguments)
        assert (program, result.status) == ("betabayes", 0), result.stderr
        return namespace, script_output, result.stdout, run(arguments[0], "--json", *arguments[1:]).json

    return run_both


@pytest.fixture
def upload_file(client, tmp_path, monkeypatch):
    """A function that uploads a file, and asserts that its temporary copy is deleted."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def send_request(endpoint, content, **query):
        response = client.post(
            f"/api/file/{endpoint}",
            params={"file": "mine.csv", "analysis": "rate", "layout": "outcomes", **query},
            content=content,
        )
        assert not list(tmp_path.iterdir())
        assert str(tmp_path) not in response.text
        return response.json()

    return send_request


# Browser tests


@pytest.fixture(scope="session")
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return expect


@pytest.fixture(scope="session")
def base_url():
    with run_calculator() as (_, base_url):
        yield base_url


@pytest.fixture(scope="module")
def browser():
    """Playwright runs an event loop in this thread, so it stops before the tests of other modules."""
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def page_errors():
    return []


@pytest.fixture
def page(browser, base_url, page_errors):
    """The Explore view. The test fails on a console error or an external request."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.on("console", lambda message: message.type == "error" and page_errors.append(message.text))
    page.on("pageerror", lambda error: page_errors.append(error))

    def check_origin(request):
        if not request.url.removeprefix("blob:").startswith(base_url):
            page_errors.append(request.url)

    page.on("request", check_origin)
    page.goto(base_url)
    page.wait_for_selector(".line", state="attached")
    yield page
    page.close()
    assert not page_errors


@pytest.fixture
def expect_headline(page, expect):
    return lambda text: expect(page.locator("#headline")).to_contain_text(text)
