"""Origin checks, size limits, and the server process."""

import os
import queue
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from calculator_driver import run_calculator

from betabayes.calculator import app
from betabayes.calculator.views import plan

SLOW_PLAN_LINK = (
    "format=1&baseline=0.5&target=0.50002&power=0.8&threshold=0.95&daily_trials=&alpha=1&beta=1&view=plan"
)


def test_static_files_have_strict_content_security_policy(client):
    for path, media_type in (("/", "text/html"), ("/main.js", "text/javascript"), ("/page.css", "text/css")):
        headers = client.get(path).headers
        assert headers["content-type"].startswith(media_type)
        assert headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
        assert "unsafe" not in headers["content-security-policy"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:9000", "origin": "http://localhost:9000"}, 200),
        ({"host": "127.0.0.1:8362", "origin": "http://127.0.0.1:8362"}, 200),
        ({"host": "example.com"}, 403),
        ({"host": "localhost.example.com:8362", "origin": "http://localhost.example.com:8362"}, 403),
        ({"origin": "http://example.com"}, 403),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_rejected(client, headers, status):
    assert client.get("/", headers=headers).status_code == status
    assert client.post("/api/view", content="format=1&view=update", headers=headers).status_code == status


def test_request_paths_are_not_read_from_disk(client, upload_file, repository):
    for path in ("/app.py", "/%2e%2e/app.py", "/page/main.js"):
        assert client.get(path).status_code == 404
    response = upload_file("preview", b"a,b\n1,2\n", file=str(repository / "examples" / "signups.csv"))
    assert response["columns"] == ["a", "b"]


def test_oversized_body_is_rejected_with_or_without_content_length(client, upload_file, monkeypatch):
    monkeypatch.setattr(app, "MAX_FILE_BYTES", 1000)
    for content in (b"x" * 70_000, iter([b"x" * 35_000] * 2)):
        assert client.post("/api/view", content=content).status_code == 413
    for content in (b"1\n" * 501, iter([b"1\n" * 501])):
        assert "up to 200 MB" in upload_file("preview", content)["message"]


def test_slow_plan_does_not_block_other_views(request_view, monkeypatch):
    started, released, original_plan = threading.Event(), threading.Event(), plan.plan

    def block_then_plan(**options):
        started.set()
        assert released.wait(30)
        return original_plan(**options)

    monkeypatch.setattr(plan, "plan", block_then_plan)
    with ThreadPoolExecutor() as pool:
        future = pool.submit(request_view, "plan")
        assert started.wait(30)
        assert request_view("explore")["view"] == "explore"
        released.set()
        assert future.result()["view"] == "plan"


def test_views_import_neither_numba_nor_scipy(tmp_path):
    arms = (
        "".join(f"arm={index}&successes={index}&trials=40&" for index in range(20))
        + "control=0&alpha=1&beta=1&level=.9"
    )
    links = ("view=explore", "view=update", "view=belief", "view=plan", f"{arms}&view=compare")
    for name in ("numba", "scipy"):
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    with run_calculator({**os.environ, "PYTHONPATH": paths}) as (_, url):
        for link in links:
            response = httpx.post(f"{url}api/view", content=f"format=1&{link}", trust_env=False, timeout=60)
            assert "headline" in response.json()


def test_port_in_use_is_reported(run):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        port = occupied_socket.getsockname()[1]
        status, _, message = run("calculator", "--port", port, "--no-browser")
    assert status == 2
    assert message.startswith(f"Error: port {port} is in use")


def test_browser_opens_printed_url(run, monkeypatch):
    opened_urls = queue.Queue()
    monkeypatch.setattr("webbrowser.open", opened_urls.put)
    monkeypatch.setattr("betabayes.cli.commands.calculator.run_server", lambda listener: None)
    stdout = run("calculator", "--port", 0).stdout
    assert stdout == f"The calculator is at {opened_urls.get(timeout=10)} (Ctrl-C stops it).\n"


@pytest.mark.parametrize("busy", [False, True])
def test_sigint_exits_without_output(busy):
    with run_calculator() as (process, url), httpx.Client(base_url=url, trust_env=False) as http_client:
        assert url.startswith("http://127.0.0.1:")
        assert "<title>betabayes" in http_client.get("/").text
        if busy:
            with pytest.raises(httpx.ReadTimeout):
                http_client.post("/api/view", content=SLOW_PLAN_LINK, timeout=0.3)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=8) == ("", "")
        assert process.returncode == 0
