"""The HTTP server, which listens on the loopback interface only."""

import errno
import socket
import sys
from contextlib import suppress

import uvicorn

from betabayes.calculator.app import create_app

HOST = "127.0.0.1"
_SWITCH_INTERVAL_SECONDS = 0.0005
_SHUTDOWN_TIMEOUT_SECONDS = 1


def create_listener(port: int) -> socket.socket:
    """Bind `port`, or any free port if it is 0. Connections queue until `run_server` starts."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise ValueError(f"cannot listen on port {port}: {error.strerror}; pass another --port") from None
        raise ValueError(
            f"port {port} is in use; if the calculator is already running, open http://{HOST}:{port}/, "
            "or else pass another --port, or --port 0 for any free port"
        ) from None
    # Nagle's algorithm would delay a response body by about 40 ms, until its headers are acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_server(listener: socket.socket) -> None:
    """Serve requests on `listener` until the process is interrupted."""
    # A thread with a long computation then releases the GIL ten times more often than by default.
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    config = uvicorn.Config(
        create_app(),
        log_level="critical",  # the application logs its own errors
        ws="none",
        lifespan="off",
        proxy_headers=False,
        timeout_keep_alive=600,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
