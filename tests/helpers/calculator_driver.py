"""A calculator subprocess, headless browsers and page actions, shared by tests and benchmarks."""

import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

COMMAND = [sys.executable, "-m", "betabayes", "calculator", "--no-browser"]
OFFLINE_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
FIREFOX_PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0}
FIREFOX_TIMEOUT_SECONDS = 120


@contextmanager
def run_calculator(env=None):
    """Yield the process and its URL, and stop it with SIGINT on exit."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "--port", "0"], env=env, **pipes) as process:
        try:
            yield process, re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(20)
            finally:
                process.kill()


@contextmanager
def launch_chromium():
    from playwright.sync_api import sync_playwright

    executable_path = shutil.which("chromium")
    assert executable_path, "chromium is not on the PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable_path, args=OFFLINE_FLAGS)
        yield browser
        browser.close()


@contextmanager
def launch_firefox(profile_directory):
    """Yield a function that sends a command to the stock Firefox, through its Marionette protocol."""
    executable_path = shutil.which("firefox-esr") or shutil.which("firefox")
    assert executable_path, "firefox-esr is not on the PATH"
    lines = [
        f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in FIREFOX_PREFERENCES.items()
    ]
    (profile_directory / "user.js").write_text("\n".join(lines))
    command = [executable_path, "--headless", "--marionette", "--no-remote", "--profile", profile_directory]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            address = "127.0.0.1", _wait_for_port(profile_directory / "MarionetteActivePort", process)
            with (
                socket.create_connection(address, FIREFOX_TIMEOUT_SECONDS) as connection,
                connection.makefile("rb") as stream,
            ):

                def send_command(name, **parameters):
                    body = json.dumps([0, 0, name, parameters]).encode()
                    connection.sendall(b"%d:%s" % (len(body), body))
                    _, _, error, result = _read_message(stream)
                    assert error is None, error
                    return result

                _read_message(stream)  # the greeting
                send_command("WebDriver:NewSession")
                send_command("WebDriver:SetTimeouts", implicit=30_000)
                yield send_command
        finally:
            process.terminate()


def _wait_for_port(path, process):
    deadline = time.monotonic() + FIREFOX_TIMEOUT_SECONDS
    while not (path.exists() and (text := path.read_text())):
        assert process.poll() is None, "Firefox exited"
        assert time.monotonic() < deadline, f"Firefox did not write {path.name}"
        time.sleep(0.05)
    return int(text)


def _read_message(stream):
    """Read a message in the format LENGTH:JSON."""
    length = b""
    while (byte := stream.read(1)).isdigit():
        length += byte
    return json.loads(stream.read(int(length)))


def open_view(page, view):
    page.click(f"[data-view={view}]")
    page.wait_for_selector(f"#{view}")


def locate_field(page, name):
    return page.locator(f"#controls form:visible [name={name}]")


def fill_fields(page, **texts):
    for name, text in texts.items():
        locate_field(page, name).fill(text)
