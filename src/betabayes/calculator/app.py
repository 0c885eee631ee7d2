"""The ASGI application: routes, error responses and same-origin checks."""

import asyncio
import logging
import re
import threading
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import Future
from functools import partial
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from betabayes.calculator.coin import toss_coin
from betabayes.calculator.files.fields import READER_FIELDS
from betabayes.calculator.form import LINK_FORMAT, FieldError
from betabayes.calculator.sliders import format_slider_stops
from betabayes.calculator.views import render_link, render_readout, render_report
from betabayes.calculator.views.compare import MAX_ARMS
from betabayes.calculator.views.explore import MAX_PINS
from betabayes.kernels.backends.dispatch import avoid_compilation
lazy from betabayes.calculator.files.endpoints import process_upload

MAX_LINK_BYTES = 2**16
MAX_FILE_BYTES = 200 * 10**6
_LINK_SIZE_MESSAGE = f"a link can have at most {MAX_LINK_BYTES:,} characters"
_FILE_SIZE_MESSAGE = (
    f"the calculator accepts files of up to {MAX_FILE_BYTES // 10**6} MB; "
    "betabayes rate and betabayes compare accept any size"
)
_LINK_ENDPOINTS: Mapping[str, Callable[[str], Mapping[str, Any]]] = frozendict(
    view=render_link, readout=render_readout, report=render_report, toss=toss_coin
)
_LOOPBACK_HOST_PATTERN = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app() -> ASGIApp:
    static_files = (files("betabayes.calculator") / "static").iterdir()
    routes = [
        Route("/api/config", _handle_config),
        *(
            Route(f"/api/{name}", partial(_handle_link, function), methods=["POST"])
            for name, function in _LINK_ENDPOINTS.items()
        ),
        *(
            Route(f"/api/file/{action}", partial(_handle_upload, action), methods=["POST"])
            for action in ("preview", "counts", "view", "report")
        ),
        *(
            _create_static_route(file.name, file.read_bytes(), media_type)
            for file in static_files
            if (media_type := _MEDIA_TYPES.get(Path(file.name).suffix))
        ),
    ]
    handlers = dict.fromkeys((ValueError, HTTPException, ClientDisconnect, Exception), _handle_error)
    return _add_security_middleware(Starlette(routes=routes, exception_handlers=handlers))


def _create_static_route(file_name: str, content: bytes, media_type: str) -> Route:
    """Serve `content` from memory, so that no request path is resolved on the file system."""

    async def handle_request(request: Request) -> Response:
        return Response(content, media_type=media_type)

    return Route(f"/{file_name}".removesuffix("index.html"), handle_request)


def _add_security_middleware(app: ASGIApp) -> ASGIApp:
    """Reject cross-origin requests and DNS rebinding, and add `_SECURITY_HEADERS` to every response."""

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        headers = Headers(raw=scope.get("headers", []))
        host = headers.get("host", "")
        is_same_origin = headers.get("origin") in (None, f"http://{host}")
        if scope["type"] == "lifespan" or (_LOOPBACK_HOST_PATTERN.fullmatch(host) and is_same_origin):
            await app(scope, receive, send_with_headers)
        else:
            message = "the Host header must be 127.0.0.1 or localhost, and the Origin header must match it"
            await JSONResponse({"message": message}, 403)(scope, receive, send_with_headers)

    return handle_request


async def _handle_config(request: Request) -> Response:
    limits = {
        "maxArms": MAX_ARMS,
        "maxPins": MAX_PINS,
        "maxFileBytes": MAX_FILE_BYTES,
        "fileSizeMessage": _FILE_SIZE_MESSAGE,
    }
    return JSONResponse(
        {
            "linkFormat": LINK_FORMAT,
            "sliderStops": format_slider_stops(),
            "readerFields": [field._asdict() for field in READER_FIELDS],
            "limits": limits,
        }
    )


async def _handle_link(process_link: Callable[[str], Mapping[str, Any]], request: Request) -> Response:
    link = b"".join([chunk async for chunk in _stream_body(request, MAX_LINK_BYTES, _LINK_SIZE_MESSAGE)])
    return await _run_in_thread(process_link, link.decode(errors="replace"))


async def _handle_upload(action: str, request: Request) -> Response:
    """Process the file in the request body. The page sends it with each request, so no state is kept."""
    with TemporaryDirectory(prefix="betabayes-") as directory:
        path = Path(directory) / "upload"
        with path.open("wb") as file:
            async for chunk in _stream_body(request, MAX_FILE_BYTES, _FILE_SIZE_MESSAGE):
                file.write(chunk)
        return await _run_in_thread(lambda: process_upload(action, path, request.url.query))


async def _handle_error(request: Request, error: Exception) -> Response:
    """Return status 200 for invalid input, so that the browser logs no error while the user types."""
    match error:
        case FieldError():
            return JSONResponse({"message": str(error), "field": error.field, "row": error.row})
        case ValueError() | ClientDisconnect():
            return JSONResponse({"message": str(error)})
        case HTTPException():
            return JSONResponse({"message": error.detail}, error.status_code)
    logging.getLogger(__name__).error("Unhandled exception in the calculator.", exc_info=error)
    return JSONResponse({"message": "internal error; the calculator's terminal shows the traceback"}, 500)


async def _stream_body(request: Request, max_bytes: int, error_message: str) -> AsyncIterator[bytes]:
    """Yield the request body, and respond with status 413 if it exceeds `max_bytes`."""
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise HTTPException(413, error_message)
    byte_count = 0
    async for chunk in request.stream():
        byte_count += len(chunk)
        if byte_count > max_bytes:
            raise HTTPException(413, error_message)
        yield chunk


async def _run_in_thread(function: Callable[..., Mapping[str, Any]], *arguments: Any) -> Response:
    """Run `function` in a daemon thread, which blocks neither other requests nor exit on Ctrl-C."""
    future: Future[Response] = Future()
    future.set_running_or_notify_cancel()

    def compute_response() -> None:
        try:
            with avoid_compilation():
                future.set_result(JSONResponse(function(*arguments)))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=compute_response, daemon=True).start()
    return await asyncio.wrap_future(future)
